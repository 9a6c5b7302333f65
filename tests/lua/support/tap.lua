-- Runs test cases and prints TAP.
local tap = {}

local count, failures = 0, 0

local function show(value)
  if type(value) ~= "table" then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = ("[%s] = %s"):format(show(key), show(item))
  end
  table.sort(parts)
  return "{ " .. table.concat(parts, ", ") .. " }"
end

function tap.case(name, body)
  local ok, problem = pcall(body)
  count, failures = count + 1, failures + (ok and 0 or 1)
  print(("%s %d %s"):format(ok and "ok" or "not ok", count, (name:gsub("[%c#]", " "))))
  if not ok then
    print("# " .. tostring(problem):gsub("\n", "\n# "))
  end
end

function tap.equal(actual, expected)
  if show(actual) ~= show(expected) then
    error(("expected %s\n     got %s"):format(show(expected), show(actual)), 2)
  end
end

-- `body` must raise an error that holds each of the given texts.
function tap.fails(body, ...)
  local ok, problem = pcall(body)
  if ok then
    error("expected an error", 2)
  end
  for _, part in ipairs { ... } do
    if not problem:find(part, 1, true) then
      error(("expected %q in: %s"):format(part, problem), 2)
    end
  end
end

function tap.done()
  print("1.." .. count)
  os.exit(failures == 0)
end

return tap
