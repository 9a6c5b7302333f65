-- Takes a small project through a random history. After each step the runner, Ninja and Make each
-- build on what they have, through one cache, and every object, library and program must have the
-- bytes of a clean build: one in an empty folder, with no cache.
--
--   lua5.4 tests/property/history.lua CUBUILD FOLDER SEED STEPS [BACKEND,... [KNOB,...]]
--
-- FOLDER must be new or empty. A step turns knobs of history_project.lua: any, or those named. It
-- may also kill a build, change the project again before the next, and damage the cache, the
-- journal, the graph or an output. The seed decides the project's history; which builds are killed,
-- and where, is also up to the machine.
--
-- Ninja and Make go by dates and cannot keep up with these (docs/generators.md):
--   a header that appears where none was found before;
--   new text that keeps an old date, or is renamed onto a path that was used before;
--   SIGKILL, for Make; for Ninja, SIGKILL and then a change that can bring back the old command.
-- After those the test does what their user must: it deletes the objects and runs `gen` again. The
-- outputs are compared all the same. The runner gets no such help.
package.path = arg[0]:gsub("history%.lua$", "?.lua") .. ";" .. package.path
local Backend = require("history_backends")
local Folder = require("history_folder")
local project = require("history_project")

local cubuild, seed, steps = arg[1], math.tointeger(arg[3] or ""), math.tointeger(arg[4] or "")
assert(seed and steps, "usage: history.lua CUBUILD FOLDER SEED STEPS [BACKEND,... [KNOB,...]]")
if not cubuild:find("^/") then
  cubuild = os.getenv("PWD") .. "/" .. cubuild
end

local KILLS_PER_STEP, DEVICE_SHARE = 0.22, 0.14
local COLUMNS = { "steps", "cuda", "kills", "SIGKILL", "SIGINT", "damages", "helped" }

local folder = Folder.new(arg[2])
local backends = {}
for name in (arg[5] or "runner,ninja,make"):gmatch("[^,]+") do
  assert(name == "runner" or name == "ninja" or name == "make", "no such backend: " .. name)
  local backend = Backend.new(name, folder, cubuild)
  backend.counts = {}
  backends[#backends + 1] = backend
end
local totals = { kills = 0, damages = 0, cuda = 0, clean = 0, files = 0 }

local function count(backend, column)
  backend.counts[column] = (backend.counts[column] or 0) + 1
end

local function pick(values)
  return values[math.random(#values)]
end

local function chance(share)
  return math.random() < share
end

local function copy(state)
  local same = {}
  for name, value in pairs(state) do
    same[name] = value
  end
  return same
end

local start, turnable = {}, { host = {}, device = {} }
for _, knob in ipairs(project.knobs) do
  start[knob.name] = knob[1]
  if not arg[6] or ("," .. arg[6] .. ","):find("," .. knob.name .. ",", 1, true) then
    for _ = 1, knob.weight or 1 do
      table.insert(turnable[knob.part or "device"], knob)
    end
  end
end
assert(turnable.host[1] or turnable.device[1], "no such knob")
local visited = { start }

---A state near `state`. Some changes are to an earlier state, as a switch of branches is.
local function change(state)
  local part = (chance(DEVICE_SHARE) or not turnable.host[1]) and turnable.device[1] and "device" or "host"
  local new, knobs = copy(state), turnable[part]
  for _, knob in ipairs(project.knobs) do
    if knob.brief and state[knob.name] ~= knob[1] and chance(knob.part and 0.5 or 0.2) then
      new[knob.name] = knob[1]
      return new
    end
  end
  local earlier = chance(part == "device" and 0.3 or 0.1) and pick(visited)
  for _, knob in ipairs(earlier and knobs or {}) do
    new[knob.name] = knob.brief and state[knob.name] or earlier[knob.name]
  end
  local turns = earlier and 0 or pick { 1, 1, 1, 2 }
  while turns > 0 or project.key(new, part) == project.key(state, part) do
    local knob = pick(knobs)
    new[knob.name], turns = pick(knob), turns - 1
  end
  return new
end

local current = start

---Puts a state on disk.
---@return string what changed
local function apply(state, manner)
  local before = folder.files
  local written, blind = folder:save(project.files(state), manner)
  for _, path in ipairs(written) do
    blind = blind or not before[path] and project.hides(path)
  end
  -- Line information records the sources' dates, and a cache hit keeps those of the first compile.
  if state.profile == "debug" and project.key(state, "device") ~= project.key(current, "device") then
    folder:must("find project/device -type f -exec touch -d 2020-01-01 {} +")
    blind = true
  end
  local changes = {}
  for _, knob in ipairs(project.knobs) do
    if state[knob.name] ~= current[knob.name] then
      changes[#changes + 1] = ("%s=%s"):format(knob.name, state[knob.name]:gsub("\n", "\\n"))
    end
  end
  for _, backend in ipairs(backends) do
    backend.is_blind = backend.is_blind or blind and backend.configuration ~= nil
  end
  current = state
  return changes[1] and table.concat(changes, ", ") .. (written[1] and " (" .. manner .. ")" or "") or "the start"
end

local references = {}

---The clean outputs of a part, or false when it does not build. The backends' clean builds differ
---only in the paths that host debug information holds, so otherwise the runner's stands for all.
local function reference(backend, part)
  local name = part == "host" and current.profile == "debug" and backend.name or "runner"
  local key = name .. project.key(current, part)
  if references[key] == nil then
    local outputs, log = Backend.new(name, folder, cubuild):build_clean(current, part)
    assert((not outputs) == project.is_broken(current, part), "the clean build went wrong:\n" .. log)
    assert(not outputs or outputs["bin/" .. project.targets[part]], "the clean build made no program")
    references[key], totals.clean = outputs or false, totals.clean + 1
  end
  return references[key]
end

local function now()
  local file <close> = assert(io.open("/proc/uptime"))
  return file:read("n")
end

local function prepare(backend, plan)
  if backend.is_blind and backend.name ~= "runner" then
    count(backend, "helped")
  end
  return backend:prepare(current, "CUBUILD_PROBE=" .. plan.probe)
end

-- How long the last build of each sort took, so that a kill can fall anywhere in the next.
local durations = {}

local function kill(backend, plan, sort)
  local span = durations[sort] or 0.2
  local delay = 0.005 + span * plan.moment
  if not backend:kill(prepare(backend, plan), plan.kill, delay) then
    durations[sort] = span * 0.7
    return "a kill that came too late"
  end
  totals.kills = totals.kills + 1
  count(backend, "kills")
  count(backend, "SIG" .. plan.kill.signal)
  local ends_whole = not (plan.second or project.is_broken(current, "host") or project.is_broken(current, "device"))
  backend.is_blind = plan.kill.signal == "KILL" and (backend.name == "make" or not ends_whole)
  return ("SIG%s for %s at %.2f s"):format(plan.kill.signal, backend.name, delay)
end

---Nothing is promised for an output of Ninja's or Make's that has been written to.
local function damage(backend, what)
  local paths = { Backend.BUILD .. "/.cubuild/" .. what }
  if what == "cache" then
    paths = folder:lines("ls -t cache/entries-*/*/* 2>/dev/null | head -n 40")
  elseif backend.name ~= "runner" then
    return false
  elseif what == "output" then
    paths = folder:lines(("find %s -type f | grep -E '/(obj|lib|bin)/.*[^d]$' | sort"):format(Backend.BUILD))
  end
  local damaged = false
  for _ = 1, what == "cache" and math.min(#paths, math.random(20)) or math.min(#paths, 1) do
    damaged = folder:damage(table.remove(paths, math.random(#paths))) or damaged
  end
  return damaged
end

local function fail(step, backend, problem, log)
  folder:write("last.log", log)
  print(("DIFFERENT at step %d of seed %d, under %s: %s"):format(step, seed, backend.name, problem))
  print(("In %s, the build is in %s/ and its messages are in last.log. To replay:"):format(folder.path, backend.name))
  print(("  lua5.4 %s %s NEW_FOLDER %d %d %s"):format(arg[0], cubuild, seed, step, table.concat(arg, " ", 5)))
  os.exit(1)
end

local function compare(step, backend, wanted, ok, log)
  local all_build = true
  for _, outputs in ipairs(wanted) do
    all_build = all_build and outputs ~= false
    for _, path in ipairs(Folder.keys(outputs or {})) do
      if folder:read(backend.name .. "/" .. path) ~= outputs[path] then
        folder:write("clean.out", outputs[path])
        fail(step, backend, path .. " is not the clean build's, which is kept as clean.out", log)
      end
      totals.files = totals.files + 1
    end
  end
  if ok ~= all_build then
    fail(step, backend, ok and "it built, and a clean build fails" or "it failed, and a clean build does not", log)
  end
end

---All that the seed decides is drawn here, before anything that depends on timing.
local function plan_step(step)
  math.randomseed(seed, step)
  local plan = { first = step == 0 and start or change(current), order = table.move(backends, 1, #backends, 1, {}) }
  plan.second = step > 0 and chance(0.2) and (chance(0.5) and current or change(plan.first)) or nil
  plan.manner = chance(0.1) and "with its date kept" or pick { "in place", "by a rename" }
  plan.probe = pick { "auto", "always", "never" }
  plan.kill, plan.moment = { signal = pick { "KILL", "INT" }, alone = chance(0.5) }, math.random()
  plan.damage = step > 0 and chance(0.2) and pick { "cache", "cache", "journal", "journal", "graph", "output" }
  -- The first to build does the real compiles, and is the one that may be killed.
  table.insert(plan.order, 1, table.remove(plan.order, chance(0.25) and 1 or math.random(#backends)))
  visited[#visited + 1] = plan.second or plan.first
  return plan
end

local function take_step(step)
  local plan, device_before = plan_step(step), project.key(current, "device")
  local is_new = references["runner" .. project.key(plan.first, "device")] == nil
  local events, leader = { apply(plan.first, plan.manner) }, plan.order[1]
  local cuda = project.key(current, "device") ~= device_before
  local sort = is_new and "compiles CUDA" or leader.name .. (cuda and " fetches CUDA" or "")
  local is_whole = true
  leader:enter()
  -- Kills go ahead of their schedule where there is the most to break.
  if step > 0 and totals.kills < step * KILLS_PER_STEP + ((is_new or plan.second) and 1 or 0) then
    events[#events + 1] = kill(leader, plan, sort)
    is_whole = false
  end
  if plan.second then
    events[#events + 1] = "then " .. apply(plan.second, plan.manner)
    cuda = cuda or project.key(current, "device") ~= device_before
  end
  local built = {}
  for _, backend in ipairs(plan.order) do
    if backend ~= leader then
      backend:enter()
    end
    if plan.damage and damage(backend, plan.damage) then
      events[#events + 1], plan.damage = "a damaged " .. plan.damage, nil
      totals.damages = totals.damages + 1
      count(backend, "damages")
    end
    local command = prepare(backend, plan)
    local started = now()
    built[backend] = { folder:run(command) }
    if backend == leader and not plan.second then
      -- What a kill left over says only that the whole takes at least as long.
      durations[sort] = math.max(now() - started, not is_whole and durations[sort] or 0)
    end
    backend:leave()
  end
  print(("%d: %s"):format(step, table.concat(events, "; ")))
  io.stdout:flush()
  for _, backend in ipairs(plan.order) do
    local wanted = {}
    for index, part in ipairs(project.parts) do
      wanted[index] = reference(backend, part)
    end
    compare(step, backend, wanted, table.unpack(built[backend]))
    if step > 0 then
      count(backend, "steps")
      backend.counts.cuda = (backend.counts.cuda or 0) + (cuda and 1 or 0)
    end
  end
  totals.cuda = totals.cuda + (step > 0 and cuda and 1 or 0)
end

for step = 0, steps do
  take_step(step)
end
print(("%-8s" .. ("%9s"):rep(#COLUMNS)):format("", table.unpack(COLUMNS)))
for _, backend in ipairs(backends) do
  local row = {}
  for index, column in ipairs(COLUMNS) do
    row[index] = backend.counts[column] or 0
  end
  print(("%-8s" .. ("%9d"):rep(#COLUMNS)):format(backend.name, table.unpack(row)))
end
print(("%d files compared with %d clean builds"):format(totals.files, totals.clean))
local summary = "%d steps, %d with CUDA, %d kills, %d damages, no difference"
print(summary:format(steps, totals.cuda, totals.kills, totals.damages))
