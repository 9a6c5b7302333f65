-- One round of the cases that compile the workload.
local Contender = require "contender"
local cases = require "cases"
local shell = require "shell"
local tools = require "tools"
local workload = require "workload"

local builds = {}

local MISS_PAIRS, HIT_PAIRS = 3, 20

---Keeps the record of the runner's cold build, and notes its longest chain.
---@param bench Bench
---@param runner Contender
---@param tree string
local function keep_record(bench, runner, tree)
  shell.copy(tree .. "/build/.cubuild", ("%s/cold-%d"):format(bench.options.out, bench.round))
  bench:take("cold", "chain", function()
    local json = shell.run(runner:inside(tree, { bench.tools.cubuild, "report", "--json" }))
    shell.write(runner.home .. "/report.json", json)
    return { wall = tonumber(shell.run { "jq", "-e", ".critical_path.seconds", runner.home .. "/report.json" }) }
  end)
end

---A contender in one round. Its cases follow one another on the same checkout and cache.
---@class Player
---@field contender Contender
---@field build Build?
---@field timed table<string, Sample>
---@field failed boolean?

---Starts again with an empty cache and a fresh checkout, and builds.
---@param player Player
---@param library string?
---@return Sample
local function build_cold(player, library)
  player.contender:reset()
  player.build = player.contender:checkout("first")
  return player.contender:build(player.build, library)
end

---Builds, without timing it, what a case starts from and no earlier case has built.
---@param player Player
---@param library string?
local function warm_up(player, library)
  local small = player.contender.bench.workload.small
  if not player.build or not library and not player.build.has.all then
    build_cold(player, library)
  elseif library and not player.build.has[library] and (not player.build.has.all or library == small) then
    player.contender:build(player.build, library)
  end
end

---A CMake build for each cell, in one checkout and with one cache. The cold build has just run with an
---empty cache, so it counts as the first cell if it has the same architectures.
---@param bench Bench
---@param player Player
---@return Sample
local function build_cells(bench, player)
  local contender, cells, tree = player.contender, bench.workload.cells, player.build and player.build.tree
  local first = cells[1] == bench.workload.arch and player.timed.cold
  if not first then
    contender = Contender.new(bench, contender.name, contender.name .. "-cells")
    table.insert(bench.extras, contender)
    contender:reset()
    tree = contender.home .. "/cells"
    shell.copy(bench.workload.folder, tree)
  end
  local total, notes = { wall = 0, cpu = 0 }, {}
  for i, arch in ipairs(cells) do
    local sample = i == 1 and first or contender:build(contender:configure(tree, "cell-" .. i, arch))
    total.wall, total.cpu, notes[i] = total.wall + sample.wall, total.cpu + sample.cpu, sample.note
  end
  if not first then
    contender:stop()
  end
  total.note = table.concat(notes, "; ")
  return total
end

---@param bench Bench
---@return Sample
local function build_matrix(bench)
  local runner = Contender.new(bench, "runner", "runner-cells")
  local tree = runner.home .. "/cells"
  runner:reset()
  shell.copy(bench.workload.folder, tree)
  shell.run(runner:inside(tree, { bench.tools.cubuild, "matrix", "--build", "-n" }))
  local sample = tools.time(bench.tools, runner:inside(tree, { bench.tools.cubuild, "matrix", "--build" }))
  sample.cpu, sample.memory = sample.machine_cpu, sample.machine_memory
  sample.note = runner:take_counts(tree)
  runner:stop()
  local built = 0
  for folder in shell.run { "sh", "-c", "ls -d build/cells/*/", cwd = tree }:gmatch("[^\n]+") do
    workload.check(bench.workload, bench.tools, { tree = tree, folder = folder, arch = "", marks = {}, has = {} })
    built = built + 1
  end
  return built == #bench.workload.cells and sample or error("the two matrices differ in their cells", 0)
end

---@param bench Bench
---@param case Case
---@return (fun(player: Player): Sample)? nothing if the workload lacks the case
local function measurer(bench, case)
  local work = bench.workload
  local edit = work.edits[case.name]
  if edit then
    local turns = {}
    for turn = 1, 1 + (case.rehearsals or 0) do
      turns[turn] = workload.fresh_numbers(edit)
    end
    return function(player)
      local sample, earlier = nil, ""
      warm_up(player, edit.library)
      for _, numbers in ipairs(turns) do
        earlier = sample and ("%safter one of %.3f s; "):format(earlier, sample.wall) or ""
        workload.edit(player.build.tree, edit, numbers, player.build.marks)
        sample = player.contender:build(player.build, edit.library)
      end
      sample.note = earlier .. sample.note
      return sample
    end
  end
  return ({
    single = work.single and function(player)
      return build_cold(player, work.single)
    end,
    small = work.small and function(player)
      return build_cold(player, work.small)
    end,
    cold = function(player)
      local sample = build_cold(player)
      if player.contender.name == "runner" then
        keep_record(bench, player.contender, player.build.tree)
      end
      return sample
    end,
    matrix = work.cells and function(player)
      return player.contender.name == "runner" and build_matrix(bench) or build_cells(bench, player)
    end,
    touch = function(player)
      warm_up(player)
      shell.run { "touch", player.build.tree .. "/" .. work.header }
      return player.contender:build(player.build)
    end,
    checkout = function(player)
      warm_up(player)
      -- Not every sccache has base folders. At the same path it needs none.
      player.build = player.contender:checkout(player.contender.name == "sccache" and "first" or "second")
      return player.contender:build(player.build)
    end,
  })[case.name]
end

---@param bench Bench
---@param case Case
---@param player Player
---@param measure fun(player: Player): Sample
local function play(bench, case, player, measure)
  local name = player.contender.name
  local same = case.same and case.same[name]
  local is_plain_nvcc = name == "ccache" and not case.ccache_hits and bench.options.contenders.ninja
  if player.failed or is_plain_nvcc or not bench:wants(case.name, name) then
    return
  end
  player.failed = not bench:take(case.name, name, function()
    local known = player.timed[same]
    player.timed[case.name] = known
      and { wall = known.wall, cpu = known.cpu, memory = known.memory, note = "as " .. same }
      or measure(player)
    return player.timed[case.name]
  end)
end

---Runs the wanted cases of cases.lua.
---@param bench Bench
function builds.cases(bench)
  local players = {}
  for i, contender in ipairs(bench:in_turn(bench.contenders)) do
    players[i] = { contender = contender, timed = {} }
  end
  for _, case in ipairs(cases) do
    local measure = measurer(bench, case)
    for _, player in ipairs(measure and players or {}) do
      play(bench, case, player, measure)
    end
  end
end

---Plain nvcc and the launcher compile one source side by side, so that both meet the same noise.
---@param bench Bench
function builds.miss(bench)
  local found, launcher = bench.tools, bench:contender("launcher")
  local function command(output, ...)
    local words = { ... }
    table.move(bench.workload.miss, 1, #bench.workload.miss, #words + 1, words)
    for flag in shell.run { found.cubuild, "arch", bench.workload.miss.arch }:gmatch("%S+") do
      words[#words + 1] = flag
    end
    local object = launcher.home .. "/" .. output
    table.move({ "-c", "-o", object, "-MD", "-MF", object .. ".d" }, 1, 6, #words + 1, words)
    launcher:inside(bench.workload.folder, words).env.CUBUILD_JOBS = "1"
    return words
  end
  local plain, ours = command("plain.o", found.nvcc), command("ours.o", found.cubuild, found.nvcc)
  for pair = 1, bench.workload.miss.pairs or MISS_PAIRS do
    bench:take("miss", "launcher", function()
      launcher:reset()
      local swap = (pair + bench.round) % 2 == 0
      local first, second = tools.time(found, swap and ours or plain, swap and plain or ours)
      bench:take("miss", "nvcc", function()
        return swap and second or first
      end)
      return swap and first or second
    end)
  end
end

---ccache and the launcher take turns at one compile that both have stored. Unlike a build, it has no link.
---@param bench Bench
function builds.hit(bench)
  local found = bench.tools
  local toolkit = found.nvcc:gsub("/bin/[^/]*$", "/include")
  local compilers = { cuda = { found.nvcc }, cxx = { "c++", "-isystem", toolkit } }
  for language, flags in pairs(found.ccache and bench.workload.hits or {}) do
    local commands = {}
    for name, program in pairs { ccache = found.ccache, launcher = found.cubuild } do
      local contender = Contender.new(bench, name, name .. "-hit")
      local words, object = { program, table.unpack(compilers[language]) }, contender.home .. "/hit.o"
      table.move(flags, 1, #flags, #words + 1, words)
      table.move({ "-c", "-o", object, "-MD", "-MF", object .. ".d" }, 1, 6, #words + 1, words)
      commands[name] = contender:inside(bench.workload.folder, words)
      shell.run(commands[name])
      contender:stop()
    end
    for _ = 1, HIT_PAIRS do
      for _, name in ipairs(bench:in_turn { "ccache", "launcher" }) do
        bench:take("hit_" .. language, name, function()
          return (tools.time(found, commands[name]))
        end)
      end
    end
  end
end

return builds
