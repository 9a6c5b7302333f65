-- `cubuild matrix`: the cells, for people and for CI services.
local choose = require "rules.matrix.choose"
local fail = require "lua.fail"
local list = require "lua.list"
local matrix = require "lua.matrix"
local native = require "native"
local quote = require "rules.quote"

local command = {}

local GITHUB_MAX_JOBS = 256

---@type table<string, fun(context: Context, found: Matrix, cells: MatrixCell[]): string>
local formats = {}

---@param cell MatrixCell
---@return table
local function entry_of(cell)
  local entry = matrix.settings(cell) ---@type table
  entry.cell = cell.name
  return entry
end

function formats.text(_, _, cells)
  local width = 0
  for _, cell in ipairs(cells) do
    width = math.max(width, #cell.name)
  end
  return table.concat(list.map(cells, function(cell)
    local settings = matrix.settings(cell)
    local words = list.map(matrix.AXES, function(axis)
      return cell.values[axis] and ("--%s %s"):format(axis, quote.shell(cell.values[axis].text))
    end)
    for _, name in ipairs(list.keys(settings.options or {})) do
      list.push(words, "-D " .. quote.shell(name .. "=" .. settings.options[name]))
    end
    return cell.name .. (" "):rep(width - #cell.name + 2) .. table.concat(words, " ") .. "\n"
  end))
end

function formats.json(context, found, cells)
  local entries = list.map(cells, function(cell)
    local entry = entry_of(cell)
    entry.build_dir = context.build_dir .. "/cells/" .. cell.name
    return entry
  end)
  local project = context.description.project.name
  return native.json { version = 1, project = project, matrix = found.name, cells = entries } .. "\n"
end

-- One line, as $GITHUB_OUTPUT wants it.
function formats.github(_, found, cells)
  if #cells > GITHUB_MAX_JOBS then
    local advice = "list parts of it with --shard, or run a job for each shard"
    fail.at(nil, "'%s' would make %d jobs, and GitHub allows %d; %s", found.name, #cells, GITHUB_MAX_JOBS, advice)
  end
  return native.json({ include = list.map(cells, entry_of) }, true) .. "\n"
end

-- JSON is YAML. A job's name has a slash, so it is never one of GitLab's keywords or a hidden job.
function formats.gitlab(context, found, cells)
  local action = context.tests[1] and "--test --junit junit.xml" or "--build"
  local template = { script = { ('cubuild matrix %s --cell "$CELL" %s'):format(found.name, action) } }
  template.artifacts = context.tests[1] and { when = "always", reports = { junit = "junit.xml" } }
  -- Without rules, GitLab leaves every job out of the child of a merge request's pipeline.
  local pipeline = { [".cubuild"] = template, workflow = { rules = { { when = "always" } } } }
  for _, cell in ipairs(cells) do
    local settings, variables = matrix.settings(cell), { CELL = cell.name }
    for _, axis in ipairs(matrix.AXES) do
      variables["CELL_" .. axis:upper()] = settings[axis] and settings[axis]:gsub("%$", "$$")
    end
    pipeline[found.name .. "/" .. cell.name] = { extends = ".cubuild", variables = variables }
  end
  -- GitLab refuses a pipeline without a job.
  pipeline["no cell"] = not cells[1] and { script = { "true" } } or nil
  return native.json(pipeline) .. "\n"
end

---@param request Request
---@return string
function command.run(request)
  return formats[request.format or "text"](choose.cells(request))
end

return command
