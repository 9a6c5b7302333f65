-- `generate`: a command that writes files, while building or while configuring.
local actions = require "rules.actions"
local description = require "lua.description"
local fail = require "lua.fail"
local files = require "lua.files"
local handle = require "lua.handle"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local resolve = require "rules.resolve"
local sources = require "rules.sources"

local generate = {}

---@class Generator: Node
---@field where Where its `dir` is the command's working folder
---@field run (string|Resolved)[] any node may stand for its files
---@field inputs any[]? paths, globs and nodes
---@field tools Resolved[]? the programs that it runs, beside the first word of `run`
---@field outputs string[]
---@field when ("build"|"configure")?
---@field dir string out_dir
---@field generated string[] its outputs
---@field headers string[] those outputs that are not compiled
---@field command string[] `run`, with every path filled in
---@field reads string[] `inputs` as files, with the program and the targets in `run`

local STAMP_VERSION = "cubuild generator stamp 1"

---@param context Context
---@param node Generator
local function choose_name(context, node)
  local taken = context:once("generator names", function()
    return {}
  end)
  if node.name and taken[node.name] then
    fail.at(node.where, "the generator '%s' is already declared at %s", node.name, fail.place(taken[node.name].where))
  end
  local stem = node.name or node.outputs[1]:gsub("[^%w]+", "_"):gsub("^_?(.-)_?$", "%1"):gsub("^$", "all")
  node.name = list.claim_name(taken, stem)
  taken[node.name] = node
end

---Fills in `command` and `reads`. The targets that they name must be resolved.
---@param node Generator
local function spell_out(node)
  local function files_of(item)
    return item.products and item.products[1] and resolve.files(item) or resolve.words(item, node.where, "generator")
  end
  node.command, node.reads = {}, {}
  for _, word in ipairs(node.run) do
    if type(word) == "string" then
      list.push(node.command, (word:gsub(description.OUT_DIR, { [description.OUT_DIR] = node.dir })))
    else
      list.extend(node.command, resolve.words(word, node.where, "generator"))
      list.extend(node.reads, files_of(word))
    end
  end
  if type(node.run[1]) == "string" then
    local name = node.command[1]
    local hint = name:find(" ") and "; one string is one argument, so write a list" or ""
    node.command[1] = programs.find(name, node.where.dir)
      or fail.at(fail.field(node.where, "run"), "there is no program '%s'%s", name, hint)
    list.push(node.reads, node.command[1])
  end
  for _, input in ipairs(list.join(node.inputs, node.tools)) do
    list.extend(node.reads, input.call and files_of(input) or files.expand(input, fail.field(node.where, "inputs")))
  end
  node.reads = list.unique(node.reads)
end

---The outputs that exist, and the first entry of `outputs` that has none.
---@param node Generator
---@return string[] found, string? missing
local function existing_outputs(node)
  local found = {}
  for _, output in ipairs(node.outputs) do
    local matches = native.glob(node.dir, output, true)
    if not matches[1] then
      return found, output
    end
    list.extend(found, matches)
  end
  return list.unique(found), nil
end

---What a run depends on and what it left, as one text.
---@param node Generator
---@param outputs string[]
---@return string
local function stamp_of(node, outputs)
  local parts = list.join({ STAMP_VERSION, node.where.dir }, node.command)
  for _, file in ipairs(list.join(node.reads, outputs)) do
    list.push(parts, file, native.digest_file(file) or "")
  end
  return table.concat(parts, "\n")
end

---The stamp, even an empty one, says that the generator's folder is ours to empty.
---@param context Context
---@param node Generator
---@return string stamp_file, boolean is_ours
local function ownership(context, node)
  local stamp_file = ("%s/.cubuild/generated/%s"):format(context.build_dir, node.name)
  return stamp_file, native.kind(stamp_file) ~= nil or native.is_empty(node.dir)
end

---@param node Generator
---@return string[] outputs
local function run_in_empty_folder(node)
  native.renew_folder(node.dir)
  local status, out, errors = native.run(node.command, node.where.dir)
  if status ~= 0 then
    fail.at(node.where, "%s failed with status %d: %s", node.command[1], status, programs.complaint(out, errors))
  end
  local outputs, missing = existing_outputs(node)
  if missing then
    fail.at(fail.field(node.where, "outputs"), "%s wrote no '%s' in %s", node.command[1], missing, node.dir)
  end
  return outputs
end

---Refuses what a generator that runs while configuring cannot use.
---@param node Generator
function generate.check_early(node)
  for _, item in ipairs(list.join(node.run, node.inputs, node.tools)) do
    if item.call and item.call ~= "config_header" and item.when ~= "configure" then
      fail.at(node.where, "%s '%s' does not exist yet while configuring", item.call, item.name)
    end
  end
end

---Runs the command, unless it ran with the same inputs and its outputs are as it left them.
---@param context Context
---@param node Generator
local function run_now(context, node)
  generate.check_early(node)
  spell_out(node)
  list.map(node.reads, native.watch)
  local stamp_file, is_ours = ownership(context, node)
  local outputs, missing = existing_outputs(node)
  if missing or native.read(stamp_file) ~= stamp_of(node, outputs) then
    if not is_ours then
      fail.at(node.where, "%s has files that this generator did not write; remove them", node.dir)
    end
    local elsewhere = native.trial_path(node.dir)
    if elsewhere then
      node.dir = elsewhere
      spell_out(node)
      outputs = run_in_empty_folder(node)
    else
      native.write(stamp_file, "")
      outputs = run_in_empty_folder(node)
      native.write(stamp_file, stamp_of(node, outputs))
    end
  end
  list.map(outputs, native.watch)
  node.generated = outputs
end

---@param context Context
---@param node Generator the checked fields
---@return table
function generate.call(context, node)
  choose_name(context, node)
  node.call, node.deps, node.private_deps = "generate", {}, {}
  for _, tool in ipairs(node.tools or {}) do
    if tool.call ~= "executable" then
      fail.at(fail.field(node.where, "tools"), "tools takes executables, not %s '%s'", tool.call, tool.name)
    end
  end
  node.dir = context.work_dir .. "/gen/" .. node.name
  node.generated = list.map(node.outputs, function(output)
    if output:find("*", 1, true) and node.when ~= "configure" then
      fail.at(fail.field(node.where, "outputs"), "a glob such as '%s' in outputs needs when = \"configure\"", output)
    end
    return path.resolve(node.dir, output)
  end)
  if node.when == "configure" and not context.peeking then
    run_now(context, node)
  end
  node.public = { includes = { node.dir } }
  node.headers = list.filter(node.generated, function(file)
    return not sources.LANGUAGES[path.extension(file)]
  end)
  for _, file in ipairs(node.generated) do
    context.generated[file] = node
  end
  list.push(context.generators, node)
  return handle.of(node, { dir = node.dir, outputs = list.join(node.generated) })
end

---The project's own programs that a generator runs.
---@param node Generator
---@return Resolved[]
function generate.tools(node)
  local first = node.run[1]
  return list.join({ type(first) ~= "string" and first.call == "executable" and first or nil }, node.tools)
end

---Has the files of a generator that ran while configuring removed once it is gone.
---@param node Generator
function generate.own_outputs(node)
  list.map(node.when == "configure" and native.glob(node.dir, "**", true) or {}, native.own)
end

---The folder is searched for headers and installed, so it must not keep what is no longer made.
---@param context Context
---@param node Generator
local function drop_old_outputs(context, node)
  local stamp_file, is_ours = ownership(context, node)
  local old, stamp = native.read(stamp_file), table.concat(node.outputs, "\n")
  if old and old ~= stamp then
    native.renew_folder(node.dir)
  end
  if is_ours then
    native.write(stamp_file, stamp)
  end
end

---Adds the action of a generator that runs while building.
---@param context Context
---@param node Generator
function generate.add(context, node)
  spell_out(node)
  if not native.trial_path(node.dir) then
    drop_old_outputs(context, node)
  end
  local arguments = node.command
  if node.where.dir ~= context.root then
    local env = programs.find("env", context.root) or fail.at(node.where, "there is no env on PATH")
    -- env would take a program with = in its path for a variable.
    local guard = arguments[1]:find("=", 1, true) and { "nice", "-n", "0" } or {}
    arguments = list.join({ env, "-C", node.where.dir }, guard, arguments)
  end
  actions.add(context, {
    kind = "command",
    verb = "GEN",
    owner = node.name,
    arguments = arguments,
    inputs = node.reads,
    outputs = node.generated,
  })
end

return generate
