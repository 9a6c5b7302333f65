-- Unity builds: several sources as one, so that their common headers are parsed once.
local fail = require "lua.fail"
local native = require "native"

local unity = {}

local EXTENSIONS = { c = "c", ["c++"] = "cpp", cuda = "cu" }

---The files to compile for a unit. Writes the combined ones.
---@param context Context
---@param target Resolved
---@param unit Unit
---@return string[]
function unity.combine(context, target, unit)
  local size, originals = unit.settings.unity or 0, unit.originals
  if size < 2 then
    return originals
  end
  local combined = {}
  for first = 1, #originals, size do
    local last, lines = math.min(first + size - 1, #originals), {}
    for i = first, last do
      if originals[i]:find('["%c]') then
        fail.at(target.where, "unity cannot #include '%s'; rename it", originals[i])
      end
      lines[#lines + 1] = ('#include "%s"\n'):format(originals[i])
    end
    local file = originals[first]
    if last > first then
      local name = ("unity_%d_%d.%s"):format(#target.units + 1, #combined + 1, EXTENSIONS[unit.language])
      file = ("%s/unity/%s/%s"):format(context.work_dir, target.name, name)
      native.write(file, table.concat(lines))
    end
    combined[#combined + 1] = file
  end
  return combined
end

return unity
