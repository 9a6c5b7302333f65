-- Finds the condition under which some runs have a statement and the others do not.
local list = require "lua.list"

local conditions = {}

---A conjunction: for some axes' keys, the set of the indices that are allowed.
---@alias Term table<string, table<integer, true>>

---@param term Term
---@param outcomes Outcome[]
---@return boolean
local function covers_any(term, outcomes)
  for _, outcome in ipairs(outcomes) do
    local choice, holds = outcome.choice, true
    for key, allowed in pairs(term) do
      if not allowed[choice[key] or 1] then
        holds = false
        break
      end
    end
    if holds then
      return true
    end
  end
  return false
end

---A term that holds for `choice`, widened for as long as it holds for none of `without`. The values
---that fewest of `with` share are given up first, since they are the least likely to matter.
---@param axes OpenAxis[]
---@param choice Choice
---@param with Outcome[]
---@param without Outcome[]
---@return Term
local function widened(axes, choice, with, without)
  local term, order = {}, {}
  for number, axis in ipairs(axes) do
    local index = choice[axis.key] or 1
    local sharing = #list.filter(with, function(outcome)
      return (outcome.choice[axis.key] or 1) == index
    end)
    term[axis.key], order[number] = { [index] = true }, { axis = axis, rank = sharing * #axes - number }
  end
  table.sort(order, function(a, b)
    return a.rank < b.rank
  end)
  for _, each in ipairs(order) do
    local key = each.axis.key
    local allowed = term[key]
    term[key] = nil
    term[key] = covers_any(term, without) and allowed or nil
  end
  for _, axis in ipairs(axes) do
    local allowed = term[axis.key]
    for index = 1, allowed and #axis.values or 0 do
      allowed[index] = true
      allowed[index] = not covers_any(term, without) or nil
    end
  end
  return term
end

---@param parts string[]
---@param operator string
---@return string
function conditions.joined(parts, operator)
  return table.concat(
    list.map(parts, function(part)
      local is_compound = parts[2] and (part:find(" OR ", 1, true) or part:find(" AND ", 1, true))
      return is_compound and "(" .. part .. ")" or part
    end),
    " " .. operator .. " "
  )
end

---@param axes OpenAxis[]
---@param term Term
---@return string[] that must all hold
local function spell(axes, term)
  local parts = {}
  for _, axis in ipairs(axes) do
    local allowed, any_of, none_of, has_rest = term[axis.key], {}, {}, false
    for index = 1, allowed and #axis.values or 0 do
      local test = axis.tests[index]
      has_rest = has_rest or allowed[index] and not test
      list.push(allowed[index] and any_of or none_of, test and (allowed[index] and test or "NOT " .. test))
    end
    list.extend(
      parts,
      allowed
        and (
          (has_rest or #none_of == 1 and any_of[2] and #axis.tests == #axis.values) and none_of
          or { conditions.joined(any_of, "OR") }
        )
    )
  end
  return parts
end

---CMake's conditions, which must all hold. nil when the runs that were kept back contradict it.
---@param axes OpenAxis[]
---@param with Outcome[]
---@param without Outcome[]
---@return string[]?
function conditions.find(axes, with, without)
  local function is_known(outcome)
    return not outcome.is_check
  end
  local terms, known_with, known_without = {}, list.filter(with, is_known), list.filter(without, is_known)
  for _, outcome in ipairs(with) do
    if not list.find(terms, function(term)
      return covers_any(term, { outcome })
    end) then
      local term = widened(axes, outcome.choice, known_with, known_without)
      if outcome.is_check or covers_any(term, without) then
        return nil
      end
      list.push(terms, term)
    end
  end
  local spelled = list.map(terms, function(term)
    return spell(axes, term)
  end)
  local common = list.filter(spelled[1] or { "FALSE" }, function(part)
    return not list.find(spelled, function(parts)
      return not list.has(parts, part)
    end)
  end)
  local alternatives = list.map(spelled, function(parts)
    return conditions.joined(
      list.filter(parts, function(part)
        return not list.has(common, part)
      end),
      "AND"
    )
  end)
  return list.extend(
    common,
    not list.has(alternatives, "") and alternatives[2] and { conditions.joined(alternatives, "OR") } or nil
  )
end

return conditions
