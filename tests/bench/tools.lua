-- The programs that the benchmark runs.
local shell = require "shell"

local tools = {}

---Each peer's conda-forge package.
local PEERS = {
  cmake = "cmake", ninja = "ninja", ccache = "ccache", sccache = "sccache", cuobjdump = "cuda-cuobjdump",
}

---@class Tools
---@field cubuild string
---@field nvcc string
---@field cc string
---@field cmake string
---@field ninja string
---@field cuobjdump string
---@field ccache string?
---@field sccache string?
---@field measure string
---@field fake_cc string
---@field cores integer

local INSTALLED = (os.getenv("XDG_CACHE_HOME") or os.getenv("HOME") .. "/.cache") .. "/cubuild-bench"

---PyPI has a newer sccache than conda-forge.
---@return string? path
local function install_sccache()
  local prefix = INSTALLED .. "/sccache"
  if not shell.find(prefix .. "/bin/sccache") then
    io.stderr:write("Installing sccache in ", prefix, "\n")
    local output, status = shell.try { "python3", "-m", "pip", "install", "-q", "--target", prefix, "sccache>=0.16" }
    io.stderr:write(status == 0 and "" or output .. "\nAn older sccache may be used instead\n")
  end
  return shell.find(prefix .. "/bin/sccache")
end

---@return string? folder of the programs
local function install_peers()
  local prefix = INSTALLED .. "/peers"
  local command = { "micromamba", "create", "-q", "-y", "--override-channels", "-c", "conda-forge", "-p", prefix }
  local complete = true
  for name, package in pairs(PEERS) do
    command[#command + 1] = package
    complete = complete and shell.find(prefix .. "/bin/" .. name) ~= nil
  end
  if not complete and not shell.find("micromamba") then
    return nil
  elseif not complete then
    io.stderr:write("Installing the peers in ", prefix, "\n")
    shell.remove(prefix)
    shell.run(command)
  end
  return prefix .. "/bin"
end

---@param options Options
---@param work string where the helpers are compiled
---@return Tools
function tools.find(options, work)
  local found = {
    cubuild = shell.find(options.cubuild) or error("there is no program " .. options.cubuild, 0),
    nvcc = shell.find(os.getenv("CUDACXX") or "nvcc") or shell.find("/usr/local/cuda/bin/nvcc"),
    cc = shell.find("cc"),
    cores = tonumber(shell.run { "nproc" }),
  }
  local folder = options.peers == "conda" and install_peers()
  for name in pairs(PEERS) do
    local named = os.getenv(name:upper()) or ""
    local newer = named == "" and name == "sccache" and options.peers == "conda" and install_sccache()
    found[name] = newer or shell.find(named ~= "" and named or folder and folder .. "/" .. name or name)
  end
  for _, name in ipairs { "nvcc", "cc", "cmake", "ninja", "cuobjdump" } do
    if not found[name] then
      error(name .. " is not on PATH", 0)
    end
  end
  for _, name in ipairs { "measure", "fake_cc" } do
    found[name] = work .. "/" .. name
    local source = options.here .. "/" .. name .. ".c"
    local command = { found.cc, "-O1", "-D_GNU_SOURCE", ('-DREAL_CC="%s"'):format(found.cc), source, "-o", found[name] }
    -- A static program starts sooner, but not every system can link one.
    if select(2, shell.try(shell.line(command) .. " -static")) ~= 0 then
      shell.run(command)
    end
  end
  return found
end

---@param self Tools
---@return string
function tools.describe(self)
  local model = shell.read("/proc/cpuinfo"):match("model name%s*: ([^\n]*)") or shell.run { "uname", "-m" }
  local parts = { ("%d cores (%s)"):format(self.cores, model) }
  for _, name in ipairs { "nvcc", "cc", "cubuild", "cmake", "ninja", "ccache", "sccache" } do
    if self[name] then
      local text = shell.run { self[name], "--version" }
      parts[#parts + 1] = name .. " " .. (text:match("V(%d[%d.]+)") or text:match("%d+%.[%d.]+") or "?")
    end
  end
  return table.concat(parts, ", ")
end

---@class Sample
---@field wall number seconds
---@field cpu number seconds, of every process
---@field own number CPU seconds of the first process alone
---@field memory integer bytes, of the largest process
---@field machine_cpu number seconds that the whole machine was busy
---@field machine_memory integer bytes by which all processes together grew, at most
---@field output string
---@field note string? what the cache did

---Runs the commands at the same time.
---@param self Tools
---@param ... Command
---@return Sample ...
function tools.time(self, ...)
  local lines, samples = {}, {}
  for i, command in ipairs { ... } do
    local result = shell.quote(self.measure .. i)
    local line = shell.line(command, shell.quote(self.measure) .. " " .. result)
    lines[i] = ("(%s) >%s.log 2>&1 || { cat %s.log; rm -f %s; }"):format(line, result, result, result)
    os.remove(self.measure .. i)
  end
  -- A pipeline, since Ctrl-C does not reach commands in the background.
  local output = shell.try("{ " .. table.concat(lines, "; } >&2 | { ") .. "; }")
  for i, command in ipairs { ... } do
    local text = shell.read(self.measure .. i)
      or error(("%s failed\n%s"):format(table.concat(command, " "), output:sub(-2000)), 0)
    local wall, cpu, own, memory, machine_cpu, machine_memory = text:match(("(%S+)%s"):rep(6))
    samples[i] = { wall = tonumber(wall), cpu = tonumber(cpu), own = tonumber(own), memory = tonumber(memory) }
    samples[i].machine_cpu, samples[i].machine_memory = tonumber(machine_cpu), tonumber(machine_memory)
    samples[i].output = shell.read(self.measure .. i .. ".log")
  end
  return table.unpack(samples)
end

return tools
