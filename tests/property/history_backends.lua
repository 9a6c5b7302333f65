-- The runner, Ninja and Make behind one interface. Each has a build folder of its own, which is
-- moved to one and the same path while in use, since outputs may hold that path.
local Folder = require("history_folder")
local project = require("history_project")

local Backend = {}
Backend.__index = Backend

Backend.BUILD = "project/out/build"
local JOBS = 3
local TOOLS = {
  ninja = ("ninja -j%d -k0 -C %s"):format(JOBS, Backend.BUILD),
  make = ("make -j%d -k -C %s"):format(JOBS, Backend.BUILD),
}

---@param name "runner"|"ninja"|"make"
---@param folder table
---@param cubuild string the program's absolute path
function Backend.new(name, folder, cubuild)
  return setmetatable({ name = name, folder = folder, cubuild = Folder.quote(cubuild) }, Backend)
end

---Moves the build folder into place, or starts an empty one.
function Backend:enter()
  self.folder:must(("mkdir -p project/out %s && mv -T %s %s"):format(self.name, self.name, Backend.BUILD))
end

---Waits for whatever a kill left running, and moves the build folder away.
function Backend:leave()
  self:await_orphans()
  self.folder:must(("mv -T %s %s"):format(Backend.BUILD, self.name))
end

function Backend:await_orphans()
  if self.orphans then
    self.orphans:read("a")
    self.orphans:close()
    self.orphans = nil
  end
end

---@param more string
---@return string command a prefix that sets every variable which steers the build
local function environment(more)
  return "env -u MAKEFLAGS -u MAKELEVEL -u CUBUILD_NO_CACHE -u CUBUILD_VERIFY "
    .. ('CUBUILD_CACHE_DIR="$PWD/cache" CUBUILD_JOBS=%d %s '):format(JOBS, more)
end

---Writes the tool's file when its configuration is new. All else is for that file to notice.
---@param state table<string, string>
---@param more string variables
---@return string command that builds
function Backend:prepare(state, more)
  local variables, options = project.configuration(state)
  local prefix = environment(variables .. " " .. more)
  local ours, where = prefix .. self.cubuild, " -C project -B out/build " .. options
  if self.name == "runner" then
    return ours .. " build -k" .. where
  end
  if self.is_blind then
    self.folder:must(("rm -rf %s/obj %s/gen"):format(Backend.BUILD, Backend.BUILD))
  end
  -- Ninja removes its own file when it is interrupted while that is written again.
  local is_lost = self.name == "ninja" and not self.folder:read(Backend.BUILD .. "/build.ninja")
  if self.is_blind or is_lost or self.configuration ~= variables .. options then
    self.folder:must(ours .. " gen " .. self.name .. where)
  end
  self.configuration, self.is_blind = variables .. options, false
  return prefix .. TOOLS[self.name]
end

---@class Kill
---@field signal "KILL"|"INT"
---@field alone boolean only the first process gets it, and not its process group

---Starts a build and signals it after `delay` seconds.
---@param command string
---@param kill Kill
---@param delay number
---@return boolean landed whether the signal is what ended the build
function Backend:kill(command, kill, delay)
  -- Make hands SIGINT on to nobody, so like Ctrl-C it goes to the group.
  local alone = kill.alone and (kill.signal == "KILL" or self.name ~= "make")
  local timeout = ("timeout --preserve-status %s -s %s %.3f"):format(alone and "--foreground" or "", kill.signal, delay)
  -- Every descendant holds descriptor 9, so the pipe ends when the last of them does.
  self.orphans = self.folder:start(("{ %s %s; } 9>&1 >killed.log 2>&1; echo $?"):format(timeout, command))
  local status = tonumber(self.orphans:read("l"))
  -- Only the runner promises to cope with the orphans of an earlier build.
  if self.name ~= "runner" then
    self:await_orphans()
  end
  if kill.signal == "KILL" then
    return status == 137
  end
  return status == 130 or self.folder:read("killed.log"):find("interrupted by user") ~= nil
end

---Builds one part in an empty folder with no cache. For a backend that has not built yet.
---@param state table<string, string>
---@param part string
---@return table<string, string>? outputs by path, or nil if it fails
---@return string log
function Backend:build_clean(state, part)
  local folder, outputs = self.folder, {}
  folder:must("mkdir -p project/out && mkdir " .. Backend.BUILD)
  local ok, log = folder:run(self:prepare(state, "CUBUILD_NO_CACHE=1") .. " " .. project.targets[part])
  local find = "cd %s && find obj lib bin -type f ! -name '*.d' -path '*%s_*'"
  for _, path in ipairs(ok and folder:lines(find:format(Backend.BUILD, part)) or {}) do
    outputs[path] = folder:read(Backend.BUILD .. "/" .. path)
  end
  folder:must("rm -r " .. Backend.BUILD)
  return ok and outputs or nil, log
end

return Backend
