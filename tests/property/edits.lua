-- Applies random edits to a small program on a warm cache. After each, the launcher must give plain
-- nvcc's object, depfile, messages and exit status.
--
--   lua5.4 tests/property/edits.lua CUBUILD FOLDER SEED EDITS [KNOB,KNOB...]
--
-- FOLDER must be new or empty. NVCC names another toolkit's nvcc.
package.path = arg[0]:gsub("edits%.lua$", "?.lua") .. ";" .. package.path
local program = require("program")

local cubuild, folder, seed, edits = arg[1], arg[2], tonumber(arg[3]), tonumber(arg[4])
assert(edits, "usage: edits.lua CUBUILD FOLDER SEED EDITS [KNOB,KNOB...]")
math.randomseed(seed)

local function quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

local nvcc = quote(os.getenv("NVCC") or "nvcc")

local function shell(command)
  local pipe = assert(io.popen("cd " .. quote(folder) .. " && " .. command))
  local output = pipe:read("a")
  local _, _, status = pipe:close()
  return output, status
end

local function read(path)
  local file = io.open(folder .. "/" .. path, "rb")
  local content = file and file:read("a")
  return file and file:close() and content
end

local function write(path, content)
  local file = assert(io.open(folder .. "/" .. path, "wb"))
  assert(file:write(content))
  assert(file:close())
end

-- Every version of a file gets one mtime: the cache must not lean on it, and line information
-- records it.
local function save(files)
  for path, content in pairs(files) do
    if not content then
      os.remove(folder .. "/" .. path)
    elseif read(path) ~= content then
      write(path, content)
      shell("touch -d 2020-01-01 " .. path)
    end
  end
end

-- What the cache holds varies with timing, so this leaves the edits' random numbers as they were.
local function damage_cache()
  local resume = math.random(1 << 30)
  local entries = {}
  for path in shell("ls -t cache/entries-*/*/* | head -n 40"):gmatch("[^\n]+") do
    entries[#entries + 1] = path
  end
  for _ = 1, math.min(#entries, math.random(12)) do
    local path = table.remove(entries, math.random(#entries))
    local content, how = read(path), math.random(3)
    local at = math.random(math.max(#content, 1))
    if how == 1 or content == "" then
      os.remove(folder .. "/" .. path)
    elseif how == 2 then
      write(path, content:sub(1, at - 1))
    else
      write(path, content:sub(1, at - 1) .. string.char(content:byte(at) ~ 4) .. content:sub(at + 1))
    end
  end
  math.randomseed(resume)
end

local function compile(prefix, arguments)
  local _, status =
    shell(("rm -f result.*; %s %s -o result.o -MD -MF result.d >result.out 2>result.err"):format(prefix, arguments))
  local function steady(text)
    return (text:gsub("Compile time = [%d.]+", ""))
  end
  return {
    status = status,
    object = read("result.o"),
    depfile = status == 0 and read("result.d"),
    stdout = steady(read("result.out")),
    stderr = steady(read("result.err")),
  }
end

local knobs, state = {}, {}
for _, knob in ipairs(program.knobs) do
  state[knob.name] = knob.values[1]
  if not arg[5] or ("," .. arg[5] .. ","):find("," .. knob.name .. ",", 1, true) then
    knobs[#knobs + 1] = knob
  end
end

local function turn(knob)
  local value
  repeat
    value = knob.values[math.random(#knob.values)]
  until value ~= state[knob.name]
  state[knob.name] = value
  return ("%s = %q"):format(knob.name, value):gsub("\\\n", "\\n")
end

local undo
local function edit()
  for _, knob in ipairs(knobs) do
    if knob.rare and state[knob.name] ~= knob.values[1] and math.random(knob.name == "mistake" and 2 or 6) == 1 then
      state[knob.name] = knob.values[1]
      return knob.name .. " turned back"
    end
  end
  if undo and math.random(10) == 1 then
    state[undo.name], undo.value = undo.value, state[undo.name]
    return undo.name .. " undone"
  end
  local knob = knobs[math.random(#knobs)]
  undo = { name = knob.name, value = state[knob.name] }
  return (turn(knob))
end

assert(os.execute(("mkdir -p %s/first %s/second"):format(quote(folder), quote(folder))))
local with_cache = "CUBUILD_CACHE_DIR=cache CUBUILD_PROBE=always " .. quote(cubuild)
for step = 0, edits do
  local change = step == 0 and "start" or edit()
  if step > 0 and math.random(10) == 1 then
    damage_cache()
    change = change .. ", and a damaged cache"
  end
  save(program.files(state))
  local arguments = program.arguments(state)
  local ours, plain = compile(with_cache .. " launch " .. nvcc, arguments), compile(nvcc .. " --keep", arguments)
  print(("%d: %s (status %d)"):format(step, change, plain.status))
  io.stdout:flush()
  assert(step > 0 or plain.status == 0, plain.stderr)
  for _, part in ipairs({ "status", "stdout", "stderr", "depfile", "object" }) do
    if ours[part] ~= plain[part] then
      write("ours." .. part, tostring(ours[part]))
      write("plain." .. part, tostring(plain[part]))
      print(("DIFFERENT %s at edit %d of seed %d: nvcc %s"):format(part, step, seed, arguments))
      print(("compare ours.%s with plain.%s in %s"):format(part, part, folder))
      os.exit(1)
    end
  end
end
print((shell(with_cache .. " cache stats")))
print(edits .. " edits, no difference")
