-- The file of raw samples, and the tables that are made from it.
--
-- After a line with FORMAT and one with the column names, each line is a sample, or a fact about the
-- run ("#", a name and a value). Fields are parted by tabs.
local cases = require "cases"
local shell = require "shell"

local results = {}

local FORMAT = "cubuild bench samples 1"
local COLUMNS = { "round", "case", "contender", "wall", "cpu", "own", "memory", "note" }
local PEERS, OURS = { "ninja", "ccache", "sccache" }, { "runner", "launcher" }

---@param path string
---@param facts table<string, string|number>
function results.create(path, facts)
  shell.write(path, FORMAT .. "\n" .. table.concat(COLUMNS, "\t") .. "\n")
  for name, value in pairs(facts) do
    shell.write(path, ("#\t%s\t%s\n"):format(name, value), "a")
  end
end

---@param path string
---@param sample table a failure has no `wall`, and its `note` says why
function results.add(path, sample)
  local fields = {}
  for i, column in ipairs(COLUMNS) do
    fields[i] = tostring(sample[column] or ""):gsub("%s+", " ")
  end
  shell.write(path, table.concat(fields, "\t") .. "\n", "a")
end

---@param path string
---@return table[] samples, table<string, string> facts
local function read(path)
  local lines, samples, facts = io.lines(path), {}, {}
  if lines() ~= FORMAT or not lines() then
    error(path .. " is not a file of samples", 0)
  end
  for line in lines do
    local name, value = line:match("^#\t(.-)\t(.*)")
    if name then
      facts[name] = value
    else
      local sample, fields = {}, (line .. "\t"):gmatch("(.-)\t")
      for _, column in ipairs(COLUMNS) do
        local field = fields()
        sample[column] = tonumber(field) or field ~= "" and field or nil
      end
      samples[#samples + 1] = sample
    end
  end
  return samples, facts
end

---@param values number[]
---@return number?
local function median(values)
  table.sort(values)
  return values[1] and (values[(#values + 1) // 2] + values[#values // 2 + 1]) / 2
end

---@param samples table[]
---@return fun(case: string, contender: string, column: string?): number[]
local function picker(samples)
  return function(case, contender, column)
    local values = {}
    for _, sample in ipairs(samples) do
      if sample.case == case and sample.contender == contender then
        values[#values + 1] = sample[column or "wall"]
      end
    end
    return values
  end
end

---@param number number?
---@return string
local function shown(number)
  return number and (number >= 100 and "%.0f" or number >= 10 and "%.1f" or "%.3f"):format(number) or ""
end

---@param head string[]
---@param rows string[][]
---@return string
local function markdown(head, rows)
  local lines = { "| " .. table.concat(head, " | ") .. " |", ("|---"):rep(#head) .. "|" }
  for _, row in ipairs(rows) do
    lines[#lines + 1] = "| " .. table.concat(row, " | ") .. " |"
  end
  return rows[1] and table.concat(lines, "\n") .. "\n\n" or ""
end

---@param pick function
---@param column string
---@param title string
---@return string
local function build_table(pick, column, title)
  local rows = {}
  for _, case in ipairs(cases) do
    local row = { case.title }
    for _, name in ipairs { "ninja", "ccache", "sccache", "launcher", "runner" } do
      local value = median(pick(case.name, name, column))
      row[#row + 1] = shown(value and column == "memory" and value / 1e6 or value)
    end
    rows[#rows + 1] = table.concat(row, "", 2) ~= "" and row or nil
  end
  return markdown({ title, "CMake and Ninja", "with ccache", "with sccache", "with cubuild", "cubuild alone" }, rows)
end

---@param pick function
---@param sources integer
---@return string
local function scale_table(pick, sources)
  local rows = {}
  for _, case in ipairs { { "generate", "Generating", "CMake" }, { "noop", "No-op", "Ninja" } } do
    for _, name in ipairs { "ninja", "runner", "tenfold" } do
      local memory = median(pick(case[1], name, "memory"))
      rows[#rows + 1] = memory and {
        case[2], name == "ninja" and case[3] or "cubuild", sources * (name == "tenfold" and 10 or 1),
        shown(median(pick(case[1], name))), shown(median(pick(case[1], name, "cpu"))), shown(memory / 1e6),
      }
    end
  end
  return markdown({ "Large trees", "Tool", "Sources", "Seconds", "CPU seconds", "Peak MB" }, rows)
end

---Samples of earlier versions lack the cases that another one stands for.
---@param pick function
---@param case Case
---@return number? seconds, string? name
local function best_peer(pick, case)
  local best, best_name
  for _, name in ipairs(PEERS) do
    local time = median(pick(case.name, name)) or case.same and median(pick(case.same[name], name))
    if time and (not best or time < best) then
      best, best_name = time, name
    end
  end
  return best, best_name
end

---@param pick function
---@param facts table<string, string>
---@return string
local function target_table(pick, facts)
  local rows = {}
  local function add(title, against, ours, theirs, limit)
    local ratio = ours and theirs and ours / theirs
    local verdict = ratio and limit and (ratio <= limit and "met" or "**missed**")
    rows[#rows + 1] = ratio and { title, against, shown(ratio), limit or "", verdict or "none" }
  end
  local function middle(...)
    return median(pick(...))
  end

  -- A miss in ccache's depend mode runs plain nvcc and nothing else.
  local cpu, chain = middle("cold", "ninja", "cpu") or middle("cold", "ccache", "cpu"), middle("cold", "chain")
  local floor = cpu and math.max(cpu / tonumber(facts.cores), chain or 0)
  for _, case in ipairs(cases) do
    local best, peer = best_peer(pick, case)
    for _, name in ipairs(OURS) do
      local title, ours = case.title .. ", " .. name, middle(case.name, name)
      add(title, ("best peer (%s)"):format(peer), ours, best, case.limit)
      add(title, "sccache", ours, case.of_sccache and middle(case.name, "sccache"), case.of_sccache)
      add(title, ("floor (%s s)"):format(shown(floor)), ours, case.name == "cold" and floor or nil, 1.1)
    end
  end

  local plain, ratios, shares = pick("miss", "nvcc", "cpu"), {}, {}
  for i, ours in ipairs(pick("miss", "launcher", "cpu")) do
    ratios[i], shares[i] = ours / plain[i], pick("miss", "launcher", "own")[i] / plain[i]
  end
  add("Launcher miss, CPU", "plain nvcc", median(ratios), 1, 1.03)
  for _, hit in ipairs { { "hit_cuda", "CUDA" }, { "hit_cxx", "C++" } } do
    local theirs = middle(hit[1], "ccache")
    add("Launcher hit, " .. hit[2], ("ccache (%s ms)"):format(shown(theirs and theirs * 1000)),
      middle(hit[1], "launcher"), theirs, 1)
  end
  add("Generating", "CMake", middle("generate", "runner"), middle("generate", "ninja"), 0.2)
  add("No-op", "Ninja", middle("noop", "runner"), middle("noop", "ninja"), 0.5)
  add("No-op, memory", "100 MB", middle("noop", "runner", "memory"), 100e6, 1)
  for _, case in ipairs { { "generate", "Generating" }, { "noop", "No-op" } } do
    for _, column in ipairs { "wall", "memory" } do
      local title = ("%s, ten times the sources%s"):format(case[2], column == "memory" and ", memory" or "")
      local against = facts.sources .. " sources"
      add(title, against, middle(case[1], "tenfold", column), middle(case[1], "runner", column), 12)
    end
  end

  local text = markdown({ "Case", "Against", "Ratio", "At most", "Target" }, rows)
  if floor then
    text = text .. ("The floor is the larger of %s CPU seconds over %s cores, and the longest chain (%s).\n"):format(
      shown(cpu), facts.cores, chain and shown(chain) .. " s" or "not measured")
  end
  if ratios[1] then
    text = text .. ("A launcher miss costs %s to %s of plain nvcc's %s CPU seconds in %d pairs. "):format(
      shown(ratios[1]), shown(ratios[#ratios]), shown(median(plain)), #ratios)
      .. ("cubuild's own process takes %.1f%% of that, with an empty cache.\n"):format(100 * median(shares))
  end
  return text
end

---@param path string
---@return string markdown, integer failures
function results.tables(path)
  local samples, facts = read(path)
  local pick, failures, rounds = picker(samples), {}, 0
  for _, sample in ipairs(samples) do
    rounds = math.max(rounds, sample.round)
    if not sample.wall then
      table.insert(failures, ("\nFAILED in round %d: %s, %s: %s\n"):format(
        sample.round, sample.case, sample.contender, sample.note))
    end
  end
  local once = (facts.once or "") ~= "" and ", and of one for " .. facts.once:gsub(",", ", ") or ""
  return ("%s. Medians of %d round%s%s.\n\n"):format(facts.tools, rounds, rounds == 1 and "" or "s", once)
    .. build_table(pick, "wall", "Seconds")
    .. build_table(pick, "cpu", "CPU seconds")
    .. build_table(pick, "memory", "Peak MB")
    .. scale_table(pick, tonumber(facts.sources))
    .. target_table(pick, facts)
    .. table.concat(failures),
    #failures
end

return results
