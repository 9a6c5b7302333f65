-- Applies random edits to a small program on a warm cache. After each, the launcher must give plain
-- nvcc's object, depfile, messages and exit status.
--
--   lua5.4 tests/property/edits.lua CUBUILD FOLDER SEED EDITS [NAME,NAME...]
--
-- FOLDER must be new or empty. NVCC names another toolkit's nvcc. Random edits take turns with the
-- traps of traps.lua, until each of those has been set once. The names pick knobs, or traps as
-- trap:NAME. With traps alone, the test ends after the last of them. CUBUILD_RESUME=always forces
-- every stage that can to resume. EDIT_CLANG names a clang to test in nvcc's place, which has a
-- program of its own and no traps.
package.path = arg[0]:gsub("edits%.lua$", "?.lua") .. ";" .. package.path
local clang = os.getenv("EDIT_CLANG")
local program = require(clang and "clang_program" or "program")
local traps = clang and {} or require("traps")

local cubuild, folder, seed, edits = arg[1], arg[2], tonumber(arg[3]), tonumber(arg[4])
assert(edits, "usage: edits.lua CUBUILD FOLDER SEED EDITS [NAME,NAME...]")
math.randomseed(seed)

local function quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

local compiler = quote(clang or os.getenv("NVCC") or "nvcc")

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

local function compile(prefix, arguments, output)
  local command = "rm -f result.*; %s %s -o %s -MD -MF result.d >result.out 2>result.err"
  local _, status = shell(command:format(prefix, arguments, output))
  local function steady(text)
    return (text:gsub("Compile time = [%d.]+", ""))
  end
  return {
    status = status,
    object = read(output),
    -- clang's own depfile lacks the headers of device code.
    depfile = status == 0 and not clang and read("result.d"),
    stdout = steady(read("result.out")),
    stderr = steady(read("result.err")),
  }
end

local function is_picked(name)
  return not arg[5] or ("," .. arg[5] .. ","):find("," .. name .. ",", 1, true)
end

local function copy(original, changes)
  local result = {}
  for _, part in ipairs({ original, changes }) do
    for name, value in pairs(part) do
      result[name] = value
    end
  end
  return result
end

local knobs, first = {}, {}
for _, knob in ipairs(program.knobs) do
  first[knob.name] = knob.values[1]
  if is_picked(knob.name) then
    knobs[#knobs + 1] = knob
  end
end
local state = copy(first, {})

assert(os.execute(("mkdir -p %s && cd %s && mkdir -p first/crt second third"):format(quote(folder), quote(folder))))
local release = shell(compiler .. " --version"):match("release (%d+%.%d+)")
local unset_traps = {}
for name, trap in pairs(traps) do
  if is_picked("trap:" .. name) and (trap.release or release) == release then
    unset_traps[#unset_traps + 1] = name
  end
end
table.sort(unset_traps)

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

-- What is to come: each item has the whole state, and says what has changed.
local queue = { #knobs > 0 and { state = state, change = "start" } or nil }

local function queue_trap()
  local name = table.remove(unset_traps, math.random(#unset_traps))
  local trapped = copy(first, { architectures = "80:sm_80" })
  for number, changes in ipairs(traps[name]) do
    trapped = copy(trapped, changes)
    queue[#queue + 1] = { state = trapped, change = ("trap %s, step %d"):format(name, number) }
  end
end

local function queue_edit()
  local change = edit()
  local damages = math.random(10) == 1
  change = change .. (damages and ", and a damaged cache" or "")
  queue[#queue + 1] = { state = state, change = change, damages = damages }
end

-- The spare slots let stages start early, and give ptxas threads. No other launcher shares them.
local with_cache = 'CUBUILD_CACHE_DIR=cache CUBUILD_PROBE=always CUBUILD_JOBS=4 XDG_RUNTIME_DIR="$PWD" '
  .. quote(cubuild)
local made, turns = 0, 0
for step = 0, edits do
  if #queue == 0 then
    turns = turns + 1
    if #unset_traps > 0 and (#knobs == 0 or turns % 2 == 0) then
      queue_trap()
    elseif #knobs > 0 then
      queue_edit()
    else
      break
    end
  end
  local item = table.remove(queue, 1)
  local change = item.change
  if item.damages then
    damage_cache()
  end
  made = step
  save(program.files(item.state))
  local arguments = program.arguments(item.state)
  local output = item.state.output == "new" and ("result.%d.o"):format(step) or "result.o"
  local ours = compile(with_cache .. " launch " .. compiler, arguments, output)
  local plain = compile(compiler .. (clang and "" or " --keep"), arguments, output)
  print(("%d: %s (status %d)"):format(step, change, plain.status))
  io.stdout:flush()
  assert(step > 0 or plain.status == 0, plain.stderr)
  for _, part in ipairs({ "status", "stdout", "stderr", "depfile", "object" }) do
    if ours[part] ~= plain[part] then
      write("ours." .. part, tostring(ours[part]))
      write("plain." .. part, tostring(plain[part]))
      print(("DIFFERENT %s at edit %d of seed %d: %s %s"):format(part, step, seed, compiler, arguments))
      print(("compare ours.%s with plain.%s in %s"):format(part, part, folder))
      os.exit(1)
    end
  end
end
print((shell(with_cache .. " cache stats")))
shell(with_cache .. " cache stop")
print(made .. " edits, no difference")
