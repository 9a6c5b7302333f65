-- Files that the project writes: configured headers, and what generators make.
local Text = require "rules.cmake.text"
local config_header = require "rules.config_header"
local custom = require "rules.cmake.custom"
local description = require "lua.description"
local fail = require "lua.fail"
local files = require "lua.files"
local generate = require "rules.generate"
local handle = require "lua.handle"
local list = require "lua.list"
local path = require "lua.path"
local resolve = require "rules.resolve"
local targets = require "rules.cmake.portable.targets"

local generated = {}

---CMake's #cmakedefine leaves a name with one of these values undefined, and cubuild's does not.
local FALSE_TO_CMAKE = list.set { "off", "no", "false", "n", "ignore", "notfound" }

---@class OpenGenerator: Generator
---@field globbed table<string, string> for each output that is a glob, the variable with its matches
---@field makers string[]?

---@param variant Variant
---@param node ConfigHeader the checked fields
---@return table
function generated.config_header(variant, node)
  local result, values = config_header.call(variant.context, node), node.values or {}
  variant:gap(node.output)
  local template = node.input and files.text(node.input, node.where)
  local tested = list.matches(template or "", "cmakedefine0?1?%s+([%w_]+)")
  local disagrees = list.find(tested, function(name)
    return FALSE_TO_CMAKE[values[name] and tostring(values[name]):lower():gsub(".*%-notfound$", "notfound")]
  end)
  if not template or disagrees then
    variant:call("set", { "cubuild_text", "" })
    for _, line in ipairs(list.matches(node.text, "[^\n]*\n?")) do
      variant:call("string", { "APPEND", "cubuild_text", line })
    end
    variant:call("file", { "CONFIGURE", "OUTPUT", node.path, "CONTENT", "@cubuild_text@", "@ONLY" })
    return result
  end
  local assignments = list.map(list.unique(list.join(list.keys(values), tested)), function(name)
    return { name, values[name] == true and "1" or tostring(values[name] or 0) }
  end)
  variant:with_values(assignments, function(text)
    text:line(("  configure_file(%s"):format(text:argument(variant:path(node.input))))
    text:line(("    %s @ONLY)"):format(text:argument(node.path)))
  end)
  return result
end

---What a target or a generator stands for in a command.
---@param variant Variant
---@param node OpenTarget|OpenGenerator
---@param where Where
---@param user string
---@return string[]
function generated.words(variant, node, where, user)
  if (node.call == "executable" or node.call == "library") and node.products[1] then
    return { ("$<TARGET_FILE:%s>"):format(node.cmake_name) }
  end
  return list.map(resolve.words(node --[[@as Resolved]], where, user), function(file)
    return node.globbed and node.globbed[file] or variant:path(file)
  end)
end

---@param variant Variant
---@param node OpenGenerator
---@return string[] command, string[] reads, Node[] needed
local function spell_out(variant, node)
  local command, reads, needed = {}, {}, {}
  local function use(other)
    local words = generated.words(variant, other, node.where, "generator")
    list.extend(reads, words)
    list.push(needed, other)
    return words
  end
  for at, word in ipairs(node.run) do
    if type(word) ~= "string" then
      list.extend(command, use(word))
    elseif at == 1 and word:find("/") then
      list.push(command, variant:path(path.resolve(node.where.dir, word)))
      list.push(reads, command[1])
    else
      list.push(command, Text.check((word:gsub(description.OUT_DIR, { [description.OUT_DIR] = node.dir }))))
    end
  end
  for _, input in ipairs(list.join(node.inputs, node.tools)) do
    if input.call then
      use(input)
    else
      list.extend(reads, variant:paths(files.expand(input, fail.field(node.where, "inputs"))))
    end
  end
  return command, list.unique(reads), needed
end

---@param variant Variant
---@param node OpenGenerator
local function run_while_configuring(variant, node)
  generate.check_early(node)
  local command, reads = spell_out(variant, node)
  variant:gap("generate " .. node.name)
  variant:call("file", { "REMOVE_RECURSE", node.dir })
  variant:call("file", { "MAKE_DIRECTORY", node.dir })
  variant:call("execute_process", {}, {
    list.join({ "COMMAND" }, command),
    { "WORKING_DIRECTORY", variant:path(node.where.dir), "COMMAND_ERROR_IS_FATAL", "ANY" },
  })
  variant:call("set_property", { "DIRECTORY", "APPEND", "PROPERTY", "CMAKE_CONFIGURE_DEPENDS" }, { reads })
end

---@param variant Variant
---@param node OpenGenerator the checked fields
---@return table
function generated.declare(variant, node)
  local result = generate.call(variant.context, node)
  node.globbed = {}
  if node.when ~= "configure" then
    return result
  end
  run_while_configuring(variant, node)
  for number, file in ipairs(node.generated) do
    if node.outputs[number]:find("*", 1, true) then
      local variable = ("cubuild_%s_%d"):format(node.name, number)
      local pattern, count = file:gsub("%*%*/", "")
      variant:call("file", { count > 0 and "GLOB_RECURSE" or "GLOB", variable, pattern })
      node.globbed[file] = Text.items_of(variable)
    end
  end
  local function refuse()
    local where = description.here(variant.context.description)
    variant:refuse(where, "know the outputs of '%s', since only CMake runs it", node.name)
  end
  return next(node.globbed) and handle.of(node, { dir = node.dir }, { outputs = refuse }) or result
end

---Writes a generator that runs while building. The targets that it names are written.
---@param variant Variant
---@param node OpenGenerator
function generated.write(variant, node)
  local command, reads, needed = spell_out(variant, node)
  custom.check_command(node.name, command)
  local outputs = variant:paths(node.generated)
  variant:gap(node.makers[1])
  if generate.tools(node)[1] then
    local message = ("The generator %s runs a program of this project, which is built for another system."):format(
      node.name
    )
    local condition = "CMAKE_CROSSCOMPILING" .. (node.tools and "" or " AND NOT CMAKE_CROSSCOMPILING_EMULATOR")
    variant:lines(Text.stopping(condition, message))
    table.insert(command, 1, Text.items_of("CMAKE_CROSSCOMPILING_EMULATOR"))
  end
  variant:block(function(text)
    local step = { outputs = outputs, command = command, reads = reads, folder = variant:path(node.where.dir) }
    custom.write_command(text, step)
    text:call("add_custom_target", node.makers, { list.join({ "DEPENDS" }, outputs) })
  end)
  targets.wait_for(variant, node.makers[1], needed)
end

return generated
