-- Cross-compiling: the system that --target and --sysroot describe.
local quote = require "rules.quote"

local cross = {}

---@class Cross
---@field triple string? absent when only --sysroot is given
---@field processor string? such as "aarch64"
---@field sysroot string?
---@field emulator string[]? the words to put before a program, to run it on this machine

---@param request Request
---@return Cross?
function cross.find(request)
  if not (request.target or request.sysroot) then
    return nil
  end
  return {
    triple = request.target,
    processor = request.target and request.target:match("^[^-]+"),
    sysroot = request.sysroot,
    emulator = request.emulator and quote.words(request.emulator),
  }
end

return cross
