-- Adds rules and actions to the graph.
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local quote = require "rules.quote"

local actions = {}

---A shell takes a command line of at most 128 KiB. This leaves room for quotes and flags.
local MAX_INPUT_BYTES = 96 * 1024

---@alias RuleKind "cuda"|"device_link"|"host"|"archive"|"link"|"command"
---@alias Arguments (string|integer)[] text, and placeholders such as native.INPUTS

---The rule with this command line. Equal lines share one.
---@param context Context
---@param kind RuleKind
---@param verb string
---@param owner string the name of the target that first needs it
---@param arguments Arguments
---@return integer
function actions.rule(context, kind, verb, owner, arguments)
  context = context.outer or context
  local key = list.map(arguments, function(argument)
    return type(argument) == "string" and argument or "\1" .. argument
  end)
  return context:once(verb .. "\0" .. table.concat(key, "\0"), function()
    local taken = context:once("rule names", function()
      return {}
    end)
    local stem = (verb:lower() .. "_" .. owner):gsub("[^%w_]", "_")
    return native.rule(kind, list.claim_name(taken, stem), verb, arguments)
  end)
end

---One command with one set of files.
---@class Step
---@field kind RuleKind
---@field verb string
---@field owner string
---@field arguments Arguments
---@field inputs string[]
---@field implicit string[]?
---@field order_only string[]?
---@field outputs string[]
---@field seed string?

---@param names string[]
---@return integer
local function bytes_of(names)
  local bytes = 0
  for _, name in ipairs(names) do
    bytes = bytes + #name + 3
  end
  return bytes
end

---Moves a step's inputs from its command line into a response file.
---@param context Context
---@param step Step
---@return Step
local function with_response_file(context, step)
  local file = ("%s/obj/%s/%s.rsp"):format(context.build_dir, step.owner, path.base(step.outputs[1]))
  local replacement, contents = { "@" .. file }, step.inputs
  if step.kind == "device_link" then
    replacement, contents = context.cuda.response_file(context, file, step.inputs)
  end
  native.write(file, quote.response(contents))
  local arguments = {}
  for _, argument in ipairs(step.arguments) do
    list.extend(arguments, argument == native.INPUTS and replacement or { argument })
  end
  return setmetatable({ arguments = arguments, implicit = list.join(step.implicit, { file }) }, { __index = step })
end

---@param context Context
---@param step Step
function actions.add(context, step)
  if list.has(step.arguments, native.INPUTS) and bytes_of(step.inputs) > MAX_INPUT_BYTES then
    step = with_response_file(context, step)
  end
  native.action {
    rule = actions.rule(context, step.kind, step.verb, step.owner, step.arguments),
    label = path.shown((context.outer or context).build_dir, step.outputs[1]),
    seed = step.seed,
    inputs = step.inputs,
    implicit = step.implicit,
    order_only = step.order_only,
    outputs = step.outputs,
  }
end

return actions
