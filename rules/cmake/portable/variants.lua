-- A description is a program, so the only way to learn what an option does is to run it with each
-- value. This chooses the runs. Whatever is left for CMake to decide is an axis.
local fail = require "lua.fail"
local list = require "lua.list"

local variants = {}

---Up to this many combinations, each is run. Beyond it, every pair of values and a sample are.
local MAX_COMPLETE = 256
local SAMPLES = 200

---Up to this many, free values are tried in each combination, and beyond it beside each single change.
local MAX_PROBED = 64

---@class OpenAxis
---@field key string
---@field title string its name in messages
---@field where Where?
---@field values any[] the first is the default, or for free text and numbers a word that stands for any value
---@field tests table<integer, string> CMake's condition for each value. One value may have none, and is then the rest.
---@field free FreeValue?

---@class FreeValue
---@field reference string how CMake spells the value
---@field default string|number
---@field candidates fun(): any[], any[] the values that the description may treat differently: likely ones, and others
---@field probed table<Outcome, true>

---For each axis's key, the index of its value. An absent key means the first.
---@alias Choice table<string, integer>

---The result of one run.
---@class Outcome
---@field choice Choice
---@field atoms Atom[]
---@field problem string? why the description stopped
---@field has_cuda boolean? CMake has enabled that language
---@field is_check boolean? it is kept back to check the conditions that the others suggest

---@alias RunVariant fun(choice: Choice, typed: table<string, any>|true|nil): Outcome

---@param axes OpenAxis[]
---@return boolean
function variants.are_complete(axes)
  local count = 1
  for _, axis in ipairs(axes) do
    count = math.min(count * #axis.values, MAX_COMPLETE + 1)
  end
  return count <= MAX_COMPLETE
end

---The choices that depart from the defaults in at most `limit` axes, the nearest first.
---@param axes OpenAxis[]
---@param limit integer
---@return Choice[]
local function near_defaults(axes, limit)
  local choices, depths, lasts, at = { {} }, { 0 }, { 0 }, 1
  while choices[at] and depths[at] < limit do
    for number = lasts[at] + 1, #axes do
      for index = 2, #axes[number].values do
        local choice = { [axes[number].key] = index }
        for key, value in pairs(choices[at]) do
          choice[key] = value
        end
        list.push(choices, choice)
        depths[#choices], lasts[#choices] = depths[at] + 1, number
      end
    end
    at = at + 1
  end
  return choices
end

---The same choices on every machine.
---@param axes OpenAxis[]
---@return Choice[]
local function sample(axes)
  local choices, state = {}, 1
  for number = 1, SAMPLES * 2 do
    choices[number] = {}
    for _, axis in ipairs(axes) do
      state = state * 6364136223846793005 + 1442695040888963407
      choices[number][axis.key] = (state >> 33) % #axis.values + 1
    end
  end
  return choices
end

---Whether `actual` is `open` with `value` in the place of `word`.
---@param open Outcome
---@param actual Outcome
---@param word string
---@param value string
---@return boolean
local function is_substitution(open, actual, word, value)
  local pattern, replacement = word:gsub("%p", "%%%0"), value:gsub("%%", "%%%%")
  for at, atom in ipairs(open.atoms) do
    local other = actual.atoms[at]
    if not other or other ~= atom and other.key ~= atom.key:gsub(pattern, replacement) then
      return false
    end
  end
  return #open.atoms == #actual.atoms
end

---Tries the values that the description may treat differently. Such text becomes a value of the axis.
---@param axis OpenAxis
---@param base Outcome
---@param values (string|number)[]
---@param run RunVariant
local function probe(axis, base, values, run)
  for _, value in ipairs(values) do
    local actual = not list.has(axis.values, value) and run(base.choice, { [axis.key] = value })
    if actual and not is_substitution(base, actual, tostring(axis.values[1]), tostring(value)) then
      if type(value) == "string" then
        list.push(axis.values, value)
      elseif not actual.problem then
        local problem = "%s cannot be left open, since the description calculates with it or compares it; %s"
        fail.at(axis.where, problem, axis.title, "give it choices, or fix it with -D")
      end
    end
  end
end

---@param axes OpenAxis[]
---@param bases Outcome[] the first has the defaults
---@param run RunVariant
local function probe_all(axes, bases, run)
  for _, axis in
    ipairs(list.filter(axes, function(each)
      return each.free
    end))
  do
    local likely, others = axis.free.candidates()
    for at, base in ipairs(bases) do
      if not (base.choice[axis.key] or axis.free.probed[base]) then
        axis.free.probed[base] = true
        probe(axis, base, at == 1 and list.join(likely, others) or likely, run)
      end
    end
  end
end

---Runs the description until no run finds another axis or value.
---@param axes OpenAxis[] grows as the runs ask
---@param run RunVariant
---@return Outcome[]
function variants.explore(axes, run)
  local known = {}
  local function outcome_of(choice)
    local key = table.concat(
      list.map(list.keys(choice), function(name)
        return choice[name] > 1 and name .. "=" .. choice[name]
      end),
      "\0"
    )
    known[key] = known[key] or run(choice)
    return known[key]
  end
  local function size()
    return #list.join(table.unpack(list.map(axes, function(axis)
      return axis.values
    end)))
  end
  while true do
    local before, is_complete = size(), variants.are_complete(axes)
    probe_all(axes, list.map(near_defaults(axes, 1), outcome_of), run)
    local outcomes = size() == before and list.map(near_defaults(axes, is_complete and #axes or 2), outcome_of)
    if outcomes and size() == before and #outcomes <= MAX_PROBED then
      probe_all(axes, outcomes, run)
    end
    if outcomes and size() == before and not is_complete then
      for number, choice in ipairs(sample(axes)) do
        list.push(outcomes, setmetatable({ is_check = number > SAMPLES }, { __index = outcome_of(choice) }))
      end
    end
    if outcomes and size() == before then
      return outcomes
    end
  end
end

return variants
