-- One round of the cases that compile the workload.
local shell = require "shell"
local tools = require "tools"
local workload = require "workload"

local builds = {}

local EDITS = { "comment", "host", "declaration", "kernel" }
---With no cache, these compile every CUDA source as the cold build did.
local COLD_AGAIN = { touch = true, checkout = true, comment = true }
local MISS_PAIRS = 3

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

---The cases follow one another on the same checkouts and caches, so the cold build always runs.
---@param bench Bench
function builds.edits(bench)
  local wanted, trees, marks = bench.options.cases, {}, {}
  local function each(case, prepare)
    for _, contender in ipairs(bench:in_turn(bench.contenders)) do
      local name = contender.name
      local is_cold_again = name == "ninja" and COLD_AGAIN[case]
      if case == "cold" or trees[name] and not is_cold_again then
        local built = bench:take(case, name, function()
          return contender:build(prepare(contender, trees[name]) or trees[name], marks)
        end)
        trees[name] = built and trees[name] or nil
      end
    end
  end

  each("cold", function(contender)
    contender:reset()
    trees[contender.name] = contender:checkout("first")
  end)
  if trees.runner then
    keep_record(bench, bench:contender("runner"), trees.runner)
  end
  if wanted.touch then
    each("touch", function(_, tree)
      shell.run { "touch", tree .. "/" .. bench.workload.header }
    end)
  end
  if wanted.checkout then
    each("checkout", function(contender)
      -- Not every sccache has base folders. At the same path it needs none.
      return contender:checkout(contender.name == "sccache" and "first" or "second")
    end)
  end
  for _, case in ipairs(EDITS) do
    local edit = wanted[case] and bench.workload.edits[case]
    if edit then
      marks[case] = workload.fresh_numbers(edit)
      each(case, function(_, tree)
        workload.edit(tree, edit, marks[case])
      end)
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

---@param bench Bench
---@param ninja Contender
---@return Sample
local function build_cells(bench, ninja)
  local total = { wall = 0, cpu = 0 }
  for cell, architectures in pairs(bench.workload.cells) do
    local sample = ninja:build(ninja:checkout("cell-" .. cell, architectures), {})
    total.wall, total.cpu = total.wall + sample.wall, total.cpu + sample.cpu
  end
  return total
end

---@param bench Bench
---@param runner Contender
---@return Sample
local function build_matrix(bench, runner)
  runner:reset()
  local tree = runner:checkout("cells")
  shell.run(runner:inside(tree, { bench.tools.cubuild, "matrix", "--build", "-n" }))
  local sample = tools.time(bench.tools, runner:inside(tree, { bench.tools.cubuild, "matrix", "--build" }))
  sample.note = runner:take_counts(tree)
  for cell in pairs(bench.workload.cells) do
    workload.check(bench.workload, bench.tools, tree .. "/build/cells/" .. cell, {})
  end
  return sample
end

---@param bench Bench
function builds.matrix(bench)
  for _, name in ipairs(bench.workload.cells and bench:in_turn { "ninja", "runner" } or {}) do
    bench:take("matrix", name, function()
      return (name == "ninja" and build_cells or build_matrix)(bench, bench:contender(name))
    end)
  end
end

return builds
