-- What CMake has no target for: generators, and device code as a file.
local Text = require "rules.cmake.text"
local compile = require "rules.compile"
local device_code = require "rules.device_code"
local list = require "lua.list"
local path = require "lua.path"

local custom = {}

---@param project CMakeProject
---@param files string[]
---@return string[]
local function spell(project, files)
  return list.map(files, function(file)
    local owner = project.products[file]
    return owner and ("$<TARGET_FILE:%s>"):format(owner) or project.objects[file] or Text.check(file)
  end)
end

---@class CustomStep
---@field outputs string[]
---@field command string[]
---@field next_command string[]?
---@field reads string[]
---@field folder string
---@field depfile string?

---@param text CMakeText
---@param step CustomStep
function custom.write_command(text, step)
  local folders = list.unique(list.map(step.outputs, path.folder))
  local groups = {
    list.join({ "OUTPUT" }, step.outputs),
    list.join({ "COMMAND", Text.variable("CMAKE_COMMAND"), "-E", "make_directory" }, folders),
    list.join({ "COMMAND" }, step.command),
  }
  groups[#groups + 1] = step.next_command and list.join({ "COMMAND" }, step.next_command)
  list.push(groups, list.join({ "DEPENDS" }, step.reads))
  list.push(groups, { "WORKING_DIRECTORY", step.folder, "VERBATIM", "COMMAND_EXPAND_LISTS" })
  groups[#groups + 1] = step.depfile and { "DEPFILE", step.depfile }
  text:call("add_custom_command", {}, groups)
end

---@param project CMakeProject
---@param step CustomStep
local function add_command(project, step)
  step.command, step.reads = spell(project, step.command), spell(project, step.reads)
  custom.write_command(project.text, step)
end

---Words that add_custom_command would take for its own, or leave for the shell.
local SPECIAL = list.set(list.matches(
  "OUTPUT COMMAND DEPENDS TARGET SOURCE OUTPUTS ARGS COMMENT APPEND VERBATIM BYPRODUCTS DEPFILE "
    .. "MAIN_DEPENDENCY IMPLICIT_DEPENDS WORKING_DIRECTORY JOB_POOL JOB_SERVER_AWARE USES_TERMINAL CODEGEN "
    .. "COMMAND_EXPAND_LISTS DEPENDS_EXPLICIT_ONLY PRE_BUILD PRE_LINK POST_BUILD "
    .. "< > << >> | || && &> 1> 2> 2>&1 1>&2",
  "%S+"
))

---@param project CMakeProject
---@param generator Generator
---@return string
function custom.generator_name(project, generator)
  return project.context.description.project.name .. ".generate." .. generator.name
end

---@param name string the generator's
---@param command string[]
function custom.check_command(name, command)
  local word = list.find(command, function(each)
    return SPECIAL[each] or each == ""
  end)
  if word then
    Text.refuse(word, "the command of " .. name)
  end
end

---@param project CMakeProject
---@param generator Generator
function custom.generator(project, generator)
  custom.check_command(generator.name, generator.command)
  local name = custom.generator_name(project, generator)
  project.text:line("")
  local outputs = list.map(generator.generated, Text.check)
  local folder = assert(generator.where.dir)
  add_command(project, { outputs = outputs, command = generator.command, reads = generator.reads, folder = folder })
  project.text:call("add_custom_target", { name }, { list.join({ "DEPENDS" }, outputs) })
  project:wait_for(name, generator.reads)
end

---@param command string[] one of the CUDA compiler's
---@return string[]
local function through_cmake(command)
  local start = { Text.variable("CMAKE_CUDA_COMPILER_LAUNCHER"), Text.variable("CMAKE_CUDA_COMPILER") }
  return table.move(command, 2, #command, 3, start)
end

---@param project CMakeProject
---@param target Resolved
---@param unit Unit
---@param format OutputFormat
---@param outputs string[] one for each source
local function add_compiles(project, target, unit, format, outputs)
  local context = project.context
  local command = context.cuda.compile(context, target, unit, format, {})
  command = through_cmake(list.join(command, compile.language_flags(context, unit)))
  for at, source in ipairs(project:sources(unit)) do
    local output, depfile = outputs[at], outputs[at] .. ".d"
    -- nvcc would not escape the target, and CMake takes this one from its own folder.
    local named = path.shown(context.build_dir, output):gsub("[ #]", "\\%0")
    add_command(project, {
      outputs = { output },
      command = list.join(command, { source, "-o", output, "-MD", "-MF", depfile, "-MT", named }),
      reads = { source },
      folder = context.root,
      depfile = depfile,
    })
  end
end

---@param project CMakeProject
---@param target Resolved
local function add_linked(project, target)
  local link = assert(target.dlink)
  for _, unit in ipairs(target.units) do
    add_compiles(project, target, unit, "object", unit.objects)
  end
  -- One expression stands for all the objects of a library, so one of them is enough.
  local seen = {}
  local inputs = list.filter(link.inputs, function(file)
    local key = project.objects[file] or file
    seen[key] = (seen[key] or 0) + 1
    return seen[key] == 1
  end)
  local command = through_cmake(project.context.cuda.cmake.device_code_link(project.context, target, link, inputs))
  add_command(project, { outputs = { link.object }, command = command, reads = inputs, folder = project.context.root })
end

---@param project CMakeProject
---@param target Resolved
---@param name string
local function add_embedding(project, target, name)
  local text, file = project.text, target.products[1].path
  local source = ("%s/%s.c"):format(target.object_dir, target.embed)
  text:call("file", { "GENERATE", "OUTPUT", source }, { { "CONTENT", device_code.embedding(target.embed, file) } })
  text:call("set_source_files_properties", { source }, { { "PROPERTIES", "OBJECT_DEPENDS", file } })
  text:call("add_library", { name .. ".embedded", "OBJECT", source })
  text:call("add_dependencies", { name .. ".embedded", name })
  project.objects[target.objects[1]] = Text.objects_of(name .. ".embedded")
end

---@param project CMakeProject
---@param target Resolved
function custom.device_code(project, target)
  local name, file = project:name_of(target), target.products[1].path
  if target.dlink then
    add_linked(project, target)
  else
    add_compiles(project, target, target.units[1], target.format or "fatbin", { file })
  end
  project.text:call("add_custom_target", { name, target.default ~= false and "ALL" or nil }, { { "DEPENDS", file } })
  local needed = list.join(target.waits_for, target.dlink and target.dlink.inputs)
  for _, unit in ipairs(target.units) do
    list.extend(needed, unit.originals)
  end
  project:wait_for(name, needed)
  project.makers[file] = name
  if target.embed then
    add_embedding(project, target, name)
  end
end

return custom
