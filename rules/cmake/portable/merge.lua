-- Merges the statements of all the runs into one text, with if() around those that only some have.
local Text = require "rules.cmake.text"
local conditions = require "rules.cmake.portable.conditions"
local fail = require "lua.fail"
local list = require "lua.list"

local merge = {}

---An atom's place in the merged text.
---@class Slot
---@field atom Atom
---@field at integer
---@field with Outcome[] the runs that have it here
---@field condition string[]? which must all hold. Equal conditions are one table.

---Each atom once, after those that any run has just before it.
---@param outcomes Outcome[]
---@return Atom[]
local function ordered(outcomes)
  local earlier, all = {}, {}
  for _, outcome in ipairs(outcomes) do
    for at, atom in ipairs(outcome.atoms) do
      all[#all + 1] = not earlier[atom] and atom or nil
      local before, previous = earlier[atom] or {}, outcome.atoms[at - 1]
      earlier[atom] = before
      if previous and not before[previous] then
        before[previous], before[#before + 1] = true, previous
      end
    end
  end
  local order, progress = {}, {}
  for _, first in ipairs(all) do
    local stack = { not progress[first] and first or nil }
    while stack[1] do
      local atom = assert(stack[#stack])
      progress[atom] = (progress[atom] or 0) + 1
      local previous = earlier[atom][progress[atom]]
      if not previous then
        list.push(order, table.remove(stack))
      elseif not progress[previous] then
        list.push(stack, previous)
      end
    end
  end
  return order
end

---Slots that hold every run in its own order. Where two runs disagree on the order, an atom gets two.
---@param outcomes Outcome[]
---@return Slot[]
local function slots_for(outcomes)
  local slots, of_atom = {}, {}
  for at, atom in ipairs(ordered(outcomes)) do
    slots[at] = { atom = atom, at = at, with = {} }
    of_atom[atom] = { slots[at] }
  end
  for _, outcome in ipairs(outcomes) do
    local reached = 0
    for _, atom in ipairs(outcome.atoms) do
      local slot
      for _, other in ipairs(of_atom[atom]) do
        slot = other.at > reached and not (slot and slot.at < other.at) and other or slot
      end
      if not slot then
        slot = { atom = atom, with = {} }
        list.push(of_atom[atom], slot)
        table.insert(slots, reached + 1, slot)
        for at = reached + 1, #slots do
          slots[at].at = at
        end
      end
      slot.with[#slot.with + 1], reached = outcome, slot.at
    end
  end
  return list.filter(slots, function(slot)
    return slot.with[1]
  end)
end

---CMake stops where a run has stopped, so from there on that run has no say.
---@param axes OpenAxis[]
---@param outcomes Outcome[]
---@param slots Slot[]
local function set_conditions(axes, outcomes, slots)
  local running, known, numbers = outcomes, {}, {}
  for number, outcome in ipairs(outcomes) do
    numbers[outcome] = number
  end
  for _, slot in ipairs(slots) do
    local with = slot.with
    if running ~= outcomes then
      with = list.filter(with, function(outcome)
        return numbers[outcome]
      end)
    end
    if #with < #running then
      local has = list.set(with)
      local without = list.filter(running, function(outcome)
        return not has[outcome]
      end)
      local key = #running
        .. " "
        .. table.concat(
          list.map(with, function(outcome)
            return numbers[outcome]
          end),
          " "
        )
      known[key] = known[key]
        or conditions.find(axes, with, without)
        or fail.at(
          slot.atom.where,
          "this depends on more of the options than can be told apart; fix some of them with -D"
        )
      slot.condition = known[key]
      for _, outcome in ipairs(slot.atom.stops and with or {}) do
        numbers[outcome], running = nil, without
      end
    end
  end
end

---Writes the atoms from `first` on that make one command.
---@param text CMakeText
---@param slots Slot[]
---@param first integer
---@return integer next
local function write_command(text, slots, first)
  local start, groups, at = slots[first].atom, {}, first
  if start.lines then
    text:line(table.unpack(start.lines))
    return first + 1
  end
  local function continues(scope, wrap)
    local slot = slots[at]
    return slot
      and slot.condition == slots[first].condition
      and (at == first or slot.atom.family == start.family)
      and (not scope or slot.atom.scope == scope and slot.atom.wrap == wrap)
  end
  local scope
  while continues() do
    local atom, values = slots[at].atom, {}
    repeat
      values[#values + 1], at = slots[at].atom.value, at + 1
    until not (atom.wrap and continues(atom.scope, atom.wrap))
    if values[1] then
      local label = not start.declares and atom.scope ~= "" and atom.scope or nil
      groups[#groups + 1] = (atom.scope ~= scope or atom.wrap) and { atom.scope ~= scope and label or nil } or nil
      list.push(groups[#groups], atom.wrap and Text.under(atom.wrap, values) or values[1])
      scope = atom.scope
    end
  end
  text:call(start.command, start.head, groups)
  return at
end

---The conditions of an open if().
---@class Branch
---@field [integer] string
---@field is_else any

---Closes the if() blocks that `condition` does not imply, and opens one for the rest of it.
---@param lines string[]
---@param blocks Branch[]
---@param condition string[]
---@param has_gap boolean an empty line comes first
local function enter(lines, blocks, condition, has_gap)
  local wanted, kept, closed = list.set(condition), 0, nil
  while blocks[kept + 1] and not list.find(blocks[kept + 1], function(part)
    return not wanted[part]
  end) do
    kept = kept + 1
  end
  while #blocks > kept do
    closed = table.remove(blocks)
    list.push(lines, ("  "):rep(#blocks) .. "endif()")
  end
  local holding, margin = list.set(list.join(table.unpack(blocks))), ("  "):rep(#blocks)
  local rest = list.filter(condition, function(part)
    return not holding[part]
  end) --[[@as Branch]]
  local is_single = closed and not (closed.is_else or closed[2] or rest[2] or has_gap) and rest[1]
  rest.is_else = is_single
    and not is_single:find(" OR ")
    and (rest[1] == "NOT " .. closed[1] or closed[1] == "NOT " .. rest[1])
  if rest.is_else then
    lines[#lines] = margin .. "else()"
  else
    lines[#lines + 1] = has_gap and lines[1] and "" or nil
    lines[#lines + 1] = rest[1] and ("%sif(%s)"):format(margin, conditions.joined(rest, "AND"))
  end
  blocks[#blocks + 1] = rest[1] and rest
end

---@param axes OpenAxis[]
---@param outcomes Outcome[]
---@return string[] lines
function merge.lines(axes, outcomes)
  local slots, lines, blocks, at, has_gap = slots_for(outcomes), {}, {}, 1, false
  set_conditions(axes, outcomes, slots)
  while slots[at] do
    local condition, text = slots[at].condition or {}, Text.new()
    at = write_command(text, slots, at)
    local is_gap = text.lines[1] == ""
    if not is_gap then
      enter(lines, blocks, condition, has_gap)
      local margin = ("  "):rep(#blocks)
      for _, line in ipairs(text.lines) do
        -- The lines of a bracket argument are content.
        list.push(lines, margin .. (line:find("%[=*%[\n") and line or line:gsub("\n", "\n" .. margin)))
      end
    end
    has_gap = is_gap
  end
  enter(lines, blocks, {}, false)
  return lines
end

return merge
