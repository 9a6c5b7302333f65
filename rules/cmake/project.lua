-- `cubuild gen cmake`: one configuration of the description as a CMake project.
local Text = require "rules.cmake.text"
local configure = require "rules.configure"
local custom = require "rules.cmake.custom"
local fail = require "lua.fail"
local headers = require "rules.cmake.headers"
local install = require "rules.install.plan"
local list = require "lua.list"
local path = require "lua.path"
local quote = require "rules.quote"
local sources = require "rules.sources"
local targets = require "rules.cmake.targets"
local tests = require "rules.cmake.tests"
local usage = require "rules.cmake.usage"

---@class CMakeProject
---@field context Context
---@field text CMakeText
---@field products table<string, string> the CMake target of each program and library file
---@field makers table<string, string> the CMake target to wait for, for each file that is built
---@field objects table<string, string> for each object, the expression that holds it
---@field passed_on table<string, Settings> what each CMake library gives to its dependants
---@field private languages table<string, string> of each source so far
local Project = {}
Project.__index = Project

---@param target Resolved
---@return string
function Project:name_of(target)
  return targets.name_of(self.context.description.project, target)
end

---Makes the CMake target `name` wait for those that make `files`.
---@param name string
---@param files string[]
function Project:wait_for(name, files)
  local makers = list.unique(list.map(files, function(file)
    return self.makers[file] ~= name and self.makers[file]
  end))
  if makers[1] then
    self.text:call("add_dependencies", { name }, { makers })
  end
end

---@param file string
---@param language string
function Project:set_language(file, language)
  local earlier = self.languages[file]
  if earlier and earlier ~= language then
    local shown = path.shown(self.context.root, file)
    fail.at(nil, "CMake cannot compile '%s' both as %s and as %s", shown, earlier, language)
  elseif not earlier and sources.LANGUAGES[path.extension(file)] ~= language then
    self.text:call("set_source_files_properties", { file }, { { "PROPERTIES", "LANGUAGE", usage.LANGUAGES[language] } })
  end
  self.languages[file] = language
end

---The files that CMake compiles for a unit. Unity files name generated sources, which CMake keeps
---elsewhere, so it writes its own.
---@param unit Unit
---@return string[]
function Project:sources(unit)
  for at, file in ipairs(unit.sources) do
    if path.under(self.context.work_dir .. "/unity", file) then
      local size = unit.settings.unity
      local lines = list.map(table.move(unit.originals, (at - 1) * size + 1, at * size, 1, {}), function(original)
        return ('#include "%s"\n'):format(Text.check(original))
      end)
      self.text:call("file", { "GENERATE", "OUTPUT", file }, { { "CONTENT", table.concat(lines) } })
    end
    self:set_language(Text.check(file), unit.language)
  end
  return unit.sources
end

---@param context Context
---@return table<string, string> compilers by CMake's name for their language
local function compilers_of(context)
  local compilers = { CXX = context:host().cxx.path }
  for _, target in ipairs(context.targets) do
    compilers.CUDA = (target.uses_cuda or target.dlink) and context:toolkit().compiler or compilers.CUDA
    local has_c = target.embed or list.find(target.units, function(unit)
      return unit.language == "c"
    end)
    compilers.C = has_c and context:cc().path or compilers.C
  end
  return compilers
end

function Project:write_tools()
  local context, text = self.context, self.text
  local compilers, described = compilers_of(context), context.description.project
  local languages = list.keys(compilers)
  compilers.CUDA_HOST = compilers.CUDA and context:toolkit().host.path
  for _, language in ipairs(list.keys(compilers)) do
    local variable = ("CMAKE_%s_COMPILER"):format(language)
    local setting = ("  set(%s %s)"):format(variable, text:argument(compilers[language]))
    text:line(("if(NOT %s)"):format(variable), setting, "endif()")
  end
  if compilers.CUDA and context:toolkit().flags[1] then
    -- CMake needs them too when it tries nvcc and asks it for its folders.
    local flags = table.concat(list.map(context:toolkit().flags, quote.shell), " ")
    text:call("string", { "APPEND", "CMAKE_CUDA_FLAGS_INIT", " " .. Text.check(flags) })
  end
  local version = described.version and tostring(described.version):match("^%d[%d.]*%f[^%d]")
  text:call("project", list.join({ described.name }, version and { "VERSION", version }, { "LANGUAGES" }, languages))
  if compilers.CUDA then
    usage.name_runtime(text, context:toolkit())
    text:line(usage.finding_toolkit("find_package(CUDAToolkit REQUIRED)"))
  end
  text:line(
    "",
    "if(CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)",
    '  message(FATAL_ERROR "This folder is cubuild\'s. Give CMake one of its own with -B.")',
    "endif()",
    "",
    "# The description's profile stands in for CMake's build type.",
    'string(TOUPPER "DEBUG;RELEASE;RELWITHDEBINFO;MINSIZEREL;${CMAKE_BUILD_TYPE}" build_types)',
    ("foreach(language %s)"):format(table.concat(languages, " ")),
    "  unset(CMAKE_${language}_STANDARD)",
    "  foreach(type ${build_types})",
    '    set(CMAKE_${language}_FLAGS_${type} "")',
    "  endforeach()",
    "endforeach()",
    ""
  )
end

---What is written while configuring stays in cubuild's folder. What is built goes into CMake's.
function Project:write_folders()
  local context, text = self.context, self.text
  local here, binary = Text.variable("CMAKE_CURRENT_SOURCE_DIR"), Text.variable("CMAKE_CURRENT_BINARY_DIR")
  for _, folder in ipairs { context.root, context.build_dir } do
    if Text.check(folder):find(">") then
      Text.refuse(">", folder)
    end
  end
  text:call("set", { "root", context.root })
  text:call("set", { "CMAKE_ARCHIVE_OUTPUT_DIRECTORY", binary .. "/lib" })
  text:call("set", { "CMAKE_LIBRARY_OUTPUT_DIRECTORY", binary .. "/lib" })
  text:call("set", { "CMAKE_RUNTIME_OUTPUT_DIRECTORY", binary .. "/bin" })
  text:place(context.root, Text.variable("root"))
  text:place(context.build_dir, here)
  local function place_built(made)
    text:place(made, binary .. made:sub(#context.build_dir + 1))
  end
  for _, target in ipairs(context.targets) do
    place_built(target.object_dir)
    for _, product in ipairs(target.products) do
      place_built(product.kind == "device_code" and path.folder(product.path) or product.path)
    end
  end
  place_built(context.work_dir .. "/unity")
  for _, generator in ipairs(context.generators) do
    if generator.when ~= "configure" then
      place_built(generator.dir)
      for _, file in ipairs(generator.generated) do
        self.makers[file] = custom.generator_name(self, generator)
      end
    end
  end
end

function Project:write_install()
  local chosen = install.choose(self.context)
  if not chosen.targets[1] then
    return
  end
  self.text:line("")
  for _, target in ipairs(chosen.targets) do
    for _, product in ipairs(target.products) do
      local name, folder = self.products[product.path], chosen.destinations[product.path]:match("^(.*)/") or "."
      self.text:call("install", { name and "TARGETS" or "FILES", name or product.path, "DESTINATION", folder })
    end
  end
  for _, folder in ipairs(chosen.header_folders) do
    headers.install(self.text, self.context, folder, folder)
  end
end

---@param request Request
---@return string
function Project.run(request)
  if request.target or request.sysroot then
    fail.at(nil, "gen cmake writes no cross build; use gen ninja, gen make, or --standalone -B . and a toolchain file")
  end
  local context = configure.plan(request)
  for _, target in ipairs(context.targets) do
    if target.has_cuda and context.cuda.name ~= "nvcc" then
      fail.at(nil, "a CMake project is written for nvcc, and the CUDA compiler is clang; add --cudacxx nvcc")
    elseif target.import_name then
      local problem = "gen cmake cannot write the python_module '%s'; use gen ninja, gen make, or --standalone -B ."
      fail.at(target.where, problem, target.name)
    end
  end
  local self = { context = context, text = Text.new(), products = {}, makers = {}, objects = {} }
  self.passed_on, self.languages = {}, {}
  setmetatable(self, Project)
  self:write_tools()
  self:write_folders()
  for _, target in ipairs(context.targets) do
    self.text:line("")
    if target.call == "device_code" then
      custom.device_code(self, target)
    else
      targets.write(self, target)
    end
  end
  for _, generator in ipairs(context.generators) do
    if generator.when ~= "configure" then
      custom.generator(self, generator)
    end
  end
  tests.write(self)
  self:write_install()
  return self.text:text()
end

return Project
