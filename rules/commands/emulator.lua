-- For `cubuild run` in a cross build: the words that go before the program, each ended by a zero byte.
local Context = require "rules.context"
local emulator = require "rules.emulator"
local fail = require "lua.fail"
local list = require "lua.list"

local command = {}

---@param request Request
---@return string
function command.run(request)
  local cross = assert(Context.new(request, true):cross())
  local words = cross.emulator
    or fail.at(nil, "this machine cannot run programs for %s; %s", cross.triple, emulator.advice(cross))
  return table.concat(list.map(words, function(word)
    return word .. "\0"
  end))
end

return command
