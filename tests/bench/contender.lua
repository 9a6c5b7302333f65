-- The ways to build a workload. Each has its own checkouts and its own cache.
local shell = require "shell"
local tools = require "tools"
local workload = require "workload"

---@class Contender
---@field name string
---@field bench Bench
---@field home string
---@field cache string
---@field server integer? sccache's process
local Contender = {}
Contender.__index = Contender

Contender.NAMES = { "ninja", "ccache", "sccache", "launcher", "runner" }

---A build folder in a checkout.
---@class Build
---@field tree string
---@field folder string its name
---@field arch string
---@field marks Mark[] the checkout's edits
---@field has table<string, true> the libraries that have been built, and "all"

---@param bench Bench
---@param name string
---@param folder string? of its checkouts and cache, in place of the name
---@return Contender
function Contender.new(bench, name, folder)
  local home = bench.work .. "/" .. (folder or name)
  shell.run { "mkdir", "-p", home }
  return setmetatable({ name = name, bench = bench, home = home, cache = home .. "/cache" }, Contender)
end

---@param tree string
---@param command Command
---@return Command that runs in the checkout, with the settings of every cache
function Contender:inside(tree, command)
  command.cwd = tree
  command.env = {
    CUDACXX = self.bench.tools.nvcc,
    XDG_RUNTIME_DIR = self.home,
    CUBUILD_CACHE_DIR = self.cache,
    CUBUILD_BASE_DIR = self.name == "launcher" and tree or nil,
    CCACHE_DIR = self.cache,
    CCACHE_CONFIGPATH = "/dev/null",
    CCACHE_BASEDIR = tree,
    CCACHE_DEPEND = "1",
    CCACHE_SLOPPINESS = "include_file_ctime,include_file_mtime",
    SCCACHE_DIR = self.cache,
    SCCACHE_CONF = "/dev/null",
    -- Setting SCCACHE_DIRECT to true, its default, would make every host compile of nvcc's miss.
    SCCACHE_SERVER_UDS = self.home .. "/socket",
    SCCACHE_IDLE_TIMEOUT = "3600",
  }
  return command
end

---@param build Build
---@return Command
function Contender:configure_command(build)
  local found = self.bench.tools
  if self.name == "runner" then
    return self:inside(build.tree, { found.cubuild, "-n", "-B", build.folder, "--arch", build.arch })
  end
  local command = { found.cmake, "-B" .. build.folder, "-GNinja", "-DCMAKE_BUILD_TYPE=Release" }
  table.insert(command, "-DCMAKE_MAKE_PROGRAM=" .. found.ninja)
  if self.name == "launcher" then
    table.insert(command, "-DCMAKE_CUDA_COMPILER_LAUNCHER=" .. found.cubuild)
    table.insert(command, "-DCMAKE_CXX_COMPILER_LAUNCHER=" .. found.cubuild)
  else
    table.insert(command, "-DCMAKE_CUDA_FLAGS=--threads " .. found.cores)
  end
  if self.name == "ccache" or self.name == "sccache" then
    table.insert(command, "-DCMAKE_CUDA_COMPILER_LAUNCHER=" .. found[self.name])
    table.insert(command, "-DCMAKE_CXX_COMPILER_LAUNCHER=" .. found[self.name])
  end
  table.insert(command, "-DCMAKE_CUDA_ARCHITECTURES=" .. build.arch:gsub("sm_(%w+)", "%1-real"):gsub(",", ";"))
  return self:inside(build.tree, command)
end

---A fresh build folder, configured and not built. CMake runs once for each, and later rounds get a copy.
---@param tree string a checkout with no edits
---@param folder string
---@param arch string
---@return Build
function Contender:configure(tree, folder, arch)
  local build = { tree = tree, folder = folder, arch = arch, marks = {}, has = {} }
  local kept = tree .. "." .. folder
  if shell.read(kept .. "/build.ninja") then
    shell.copy(kept, tree .. "/" .. folder)
    return build
  end
  shell.run(self:configure_command(build))
  if self.name ~= "runner" then
    shell.copy(tree .. "/" .. folder, kept)
  end
  return build
end

---A fresh checkout, configured and not built.
---@param name string
---@return Build
function Contender:checkout(name)
  local tree = self.home .. "/" .. name
  shell.copy(self.bench.workload.folder, tree)
  return self:configure(tree, "build", self.bench.workload.arch)
end

---What cubuild's held compilers have, in bytes.
---@return integer
function Contender:held_memory()
  local total = 0
  local json = shell.run(self:inside(self.home, { self.bench.tools.cubuild, "cache", "stats", "--json" }))
  for bytes in json:gmatch('"memory": (%d+)') do
    total = total + tonumber(bytes)
  end
  return total
end

---@return boolean
function Contender:is_ours()
  return self.name == "launcher" or self.name == "runner"
end

function Contender:stop()
  if self:is_ours() then
    shell.try(self:inside(self.home, { self.bench.tools.cubuild, "cache", "stop" }))
  end
  if self.server then
    shell.try(self:inside(self.home, { self.bench.tools.sccache, "--stop-server" }))
    self.server = nil
  end
end

---Empties the cache, and makes cubuild forget which texts it has seen.
function Contender:reset()
  self:stop()
  local socket = self.home .. "/socket"
  shell.remove(self.cache, socket, self.home .. "/cubuild-" .. shell.run { "id", "-u" })
  if self.name == "sccache" then
    local server = self:inside(self.home, { self.bench.tools.sccache })
    server.env.SCCACHE_START_SERVER, server.env.SCCACHE_NO_DAEMON = "1", "1"
    self.server = tonumber(shell.run(("(%s) >/dev/null 2>&1 & echo $!"):format(shell.line(server, "exec"))))
    shell.run { "timeout", "30", "sh", "-c", 'until [ -S "$0" ]; do sleep 0.05; done', socket }
  end
end

---What the cache did since the last call.
---@param tree string
---@return string
function Contender:take_counts(tree)
  local found, counts = self.bench.tools, {}
  local function collect(text, pattern)
    for name, count in text:gmatch(pattern) do
      counts[#counts + 1] = count ~= "0" and name .. " " .. count or nil
    end
  end
  if self.name == "ccache" then
    local text = shell.run(self:inside(tree, { found.ccache, "--print-stats", "--zero-stats" }))
    collect(text, "(%w+_cache_hit)\t(%d+)")
    collect(text, "\n(cache_miss)\t(%d+)")
  elseif self.name == "sccache" then
    collect(shell.run(self:inside(tree, { found.sccache, "--show-stats" })), "Cache (%a+ %b())%s+(%d+)\n")
    shell.run(self:inside(tree, { found.sccache, "--zero-stats" }))
  elseif self.name ~= "ninja" then
    local text = shell.run(self:inside(tree, { found.cubuild, "cache", "stats" }))
    collect(text, "%((rung %d)%) +(%d+)")
    collect(text, "Stages (resumed)[%a ]+(%d+)")
    shell.run(self:inside(tree, { found.cubuild, "cache", "stats", "--zero" }))
  end
  return table.concat(counts, ", ")
end

---Times a build, then checks its result.
---@param build Build
---@param library string? is built in place of everything
---@return Sample
function Contender:build(build, library)
  local found = self.bench.tools
  local function command(target)
    local runner = { found.cubuild, "build", "-B", build.folder, "--arch", build.arch, target }
    return self:inside(build.tree, self.name == "runner" and runner or { found.ninja, "-C", build.folder, target })
  end
  local held = self:is_ours() and self:held_memory() or 0
  local sample = tools.time(found, command(library))
  -- sccache's server and cubuild's held compilers compile, and are no children of the build.
  sample.cpu, sample.memory = sample.machine_cpu, sample.machine_memory + held
  sample.note = self:take_counts(build.tree)
  if sample.output:find("no work to do", 1, true) or sample.output:find("nothing to do", 1, true) then
    error("stale result: nothing was built", 0)
  end
  build.has[library or "all"] = true
  workload.check(self.bench.workload, found, build, library)
  if library and build.has.all then
    -- Linking is not timed, but it shows that the edit reaches the program.
    shell.run(command())
    self:take_counts(build.tree)
    workload.check(self.bench.workload, found, build)
  end
  return sample
end

return Contender
