-- Cross-compiling: the system that --target and --sysroot describe.
local elf = require "rules.elf"
local emulator = require "rules.emulator"
local fail = require "lua.fail"
local files = require "lua.files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local triple = require "rules.triple"

local cross = {}

---@class Cross
---@field triple string? absent when only --sysroot is given
---@field processor string? such as "aarch64"
---@field is_foreign boolean that is not this machine's processor
---@field sysroot string?
---@field emulator string[]? the words to put before a program, to run it on this machine. The list is
---empty if the program runs as it is, and absent if nothing here can run it.

---@param request Request
local function check(request)
  local named, sysroot = request.target, request.sysroot
  if named and not triple.is_linux(named) then
    local hint = named:find("^[^-]*$") and "; to build one of the project's targets, name it without --target" or ""
    fail.at(nil, "--target takes the triple of a Linux system, such as aarch64-linux-gnu, not '%s'%s", named, hint)
  elseif sysroot and files.probe(sysroot) ~= "folder" then
    fail.at(nil, "--sysroot %s: there is no such folder", sysroot)
  elseif not (named or sysroot) then
    fail.at(nil, "--emulator needs --target, which names the system that it emulates")
  end
end

---@param context Context
---@return Cross?
function cross.find(context)
  local request = context.request
  if not (request.target or request.sysroot or request.emulator) then
    return nil
  end
  check(request)
  local processor = request.target and triple.processor(request.target)
  local self = { triple = request.target, processor = processor, sysroot = request.sysroot }
  self.is_foreign = processor ~= nil and elf.is_foreign(processor)
  -- Finding the emulator takes the host compiler, and finding that takes the other fields.
  return setmetatable(self, {
    __index = function(_, key)
      return key == "emulator" and context:once("emulator", function()
        return emulator.find(context, self)
      end) or nil
    end,
  })
end

---The sysroot as it was named and as its real path, or nothing.
---@param self Cross?
---@return string[]
function cross.sysroots(self)
  local sysroot = self and self.sysroot and path.normal(self.sysroot)
  return sysroot and sysroot ~= "/" and list.unique { sysroot, native.real_path(sysroot) } or {}
end

---A path in the sysroot as the target system spells it, or nil for any other path.
---@param self Cross?
---@param file string
---@return string?
function cross.on_target(self, file)
  for _, sysroot in ipairs(cross.sysroots(self)) do
    local rest = path.under(sysroot, file .. "/")
    if rest then
      return path.normal("/" .. rest)
    end
  end
  return nil
end

---Those of `folders` whose CUDA libraries, if they have any, are for the target's processor.
---@param self Cross
---@param folders string[]
---@return string[]
function cross.fitting(self, folders)
  local wanted = elf.MACHINES[self.processor]
  return list.filter(folders, function(folder)
    local found = wanted and list.find(native.glob(folder, "libcu*.so*", true), elf.machine)
    return not found or elf.machine(found) == wanted
  end)
end

return cross
