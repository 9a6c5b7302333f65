-- Learns what CMake targets give to their users. CMake plans a program in each language that links them, and one that
-- does not. The difference between the two is the answer, with every generator expression evaluated.
local cmake = require "rules.packages.cmake"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local quote = require "rules.quote"
local searched = require "rules.packages.searched"
local toolchain = require "rules.packages.toolchain"

local consumers = {}

---Declares those programs for the targets in CUBUILD_TARGETS, and writes down what the file API does not tell.
consumers.SCRIPT = [=[
function(cubuild_say name)
  foreach(value IN LISTS ARGN)
    file(APPEND "${CMAKE_BINARY_DIR}/cubuild/facts" "${name}=${value}\n")
  endforeach()
endfunction()

function(cubuild_add_consumers)
  get_property(found GLOBAL PROPERTY PACKAGES_FOUND)
  get_property(not_found GLOBAL PROPERTY PACKAGES_NOT_FOUND)
  cubuild_say(package ${found} ${not_found})
  cubuild_say(cuda_folder ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
  set(used)
  foreach(name IN LISTS CUBUILD_TARGETS)
    if(TARGET ${name})
      list(APPEND used ${name})
    else()
      cubuild_say(missing ${name})
    endif()
  endforeach()
  set(languages C CXX CUDA)
  set(extensions c cpp cu)
  set(standards 90 98 03)
  get_property(enabled GLOBAL PROPERTY ENABLED_LANGUAGES)
  foreach(language extension oldest IN ZIP_LISTS languages extensions standards)
    if(language IN_LIST enabled AND CMAKE_${language}_COMPILER_LOADED)
      cubuild_say(default_${language} ${CMAKE_${language}_STANDARD_DEFAULT})
      set(source "${CMAKE_BINARY_DIR}/cubuild/empty.${extension}")
      file(TOUCH "${source}")
      foreach(name cubuild_with_${language} cubuild_without_${language})
        add_executable(${name} EXCLUDE_FROM_ALL "${source}")
        set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON DISABLE_PRECOMPILE_HEADERS ON UNITY_BUILD OFF
          ${language}_STANDARD ${oldest} ${language}_STANDARD_REQUIRED OFF)
      endforeach()
      target_link_libraries(cubuild_with_${language} PRIVATE ${used})
    endif()
  endforeach()
endfunction()
]=]

local FLAG_FIELDS = { C = "c_flags", CXX = "cxx_flags", CUDA = "cuda_flags" }

---The options among libraries whose value is the next word, and how each is written as one word with it.
local TAKES_VALUE = { ["-Xlinker"] = "-Wl,", ["-L"] = "-L", ["-l"] = "-l", ["-u"] = "-Wl,-u,", ["-z"] = "-Wl,-z," }

---What a package gives to its users.
---@class PackageUsage
---@field layer Layer
---@field uses_cuda boolean?
---@field is_stub boolean?

---How a source of one language is compiled.
---@class Compiling
---@field flags string[]
---@field defines string[]
---@field includes string[]
---@field is_system table<string, boolean> for each of those
---@field standard string?

---What the script has written down with cubuild_say.
---@param run CMakeRun
---@return table<string, string[]> facts with an empty list for any other name
function consumers.facts(run)
  local facts = setmetatable({}, {
    __index = function()
      return {}
    end,
  })
  for name, value in (native.read(run.build_dir .. "/cubuild/facts") or ""):gmatch("([^=\n]+)=([^\n]*)") do
    facts[name] = list.push(facts[name], value)
  end
  return facts
end

---@param run CMakeRun
---@param name string
---@return table?
local function target_of(run, name)
  local found = list.find(cmake.targets(run), function(target)
    return target.name == name
  end)
  return found and cmake.reply(run, found.jsonFile)
end

---@param items table[]?
---@param key string
---@return string[]
local function column(items, key)
  return list.map(items or {}, function(item)
    return item[key]
  end)
end

---The items of `all` that are in `others`, or those that are not.
---@param all string[]
---@param others string[]
---@param are_in boolean
---@return string[]
local function select_by(all, others, are_in)
  local set = list.set(others)
  return list.filter(all, function(item)
    return (set[item] or false) == are_in
  end)
end

---The words of the fragments of a command line, without the fragments that are in `plain` too.
---@param fragments table[]?
---@param plain table[]?
---@param wanted fun(fragment: table): any
---@return string[]
local function added_words(fragments, plain, wanted)
  local words, texts = {}, column(list.filter(fragments or {}, wanted), "fragment")
  for _, text in ipairs(select_by(texts, column(plain, "fragment"), false)) do
    -- The text is escaped for Ninja or Make as well as for a shell.
    list.extend(words, quote.words((text:gsub("%$%$", "$"))))
  end
  return words
end

---@param with table
---@param without table
---@return Compiling
local function compiling_of(with, without)
  local group, plain = with.compileGroups[1], without.compileGroups[1]
  local all_includes = column(group.includes, "path")
  local includes = select_by(all_includes, column(plain.includes, "path"), false)
  local is_system = {}
  for _, include in ipairs(group.includes or {}) do
    is_system[include.path] = include.isSystem
  end
  return {
    -- What has no backtrace comes from CMake itself, as the flags of the build type do.
    flags = added_words(group.compileCommandFragments, plain.compileCommandFragments, function(fragment)
      return fragment.backtrace
    end),
    defines = select_by(column(group.defines, "define"), column(plain.defines, "define"), false),
    -- Older projects name their headers' folders only with include_directories.
    includes = includes[1] and includes or all_includes,
    is_system = is_system,
    standard = group.languageStandard and group.languageStandard.standard,
  }
end

---@param context Context
---@param layer Layer
---@param languages table<string, Compiling>
local function add_compiling(context, layer, languages)
  local shared = languages.CXX.includes
  layer.defines, layer.includes, layer.system_includes = languages.CXX.defines, {}, {}
  for _, each in pairs(languages) do
    layer.defines = select_by(layer.defines, each.defines, true)
    shared = select_by(shared, each.includes, true)
  end
  -- nvcc searches the toolkit before any -isystem folder, so a package that replaces some of its headers asks for -I.
  for _, folder in ipairs(shared) do
    table.insert(layer[languages.CXX.is_system[folder] and "system_includes" or "includes"], folder)
  end
  if not languages.CUDA and table.concat(languages.C.flags, "\0") == table.concat(languages.CXX.flags, "\0") then
    layer.host_flags, languages.C.flags, languages.CXX.flags = languages.C.flags, {}, {}
  elseif not languages.CUDA and list.has(languages.C.flags, "-pthread") then
    layer.host_flags = { "-pthread" }
  end
  for language, each in pairs(languages) do
    for _, define in ipairs(select_by(each.defines, layer.defines, false)) do
      list.push(each.flags, language == "CUDA" and toolchain.cuda_define(context, define) or "-D" .. define)
    end
    for _, folder in ipairs(select_by(each.includes, shared, false)) do
      list.push(each.flags, each.is_system[folder] and "-isystem" or "-I", folder)
    end
    layer[FLAG_FIELDS[language]] = each.flags
  end
end

---Takes one word of the libraries. cubuild adds the CUDA runtime itself, once and after all that needs it.
---@param usage PackageUsage
---@param word string
---@param build_dir string
local function add_library(usage, word, build_dir)
  local layer = usage.layer
  local name = word:match("^%-l(.+)") or path.base(word):match("^lib(.-)%.[as]")
  if name == "cudart" or name == "cudart_static" or name == "cudadevrt" then
    usage.uses_cuda, layer.cudart = true, name == "cudart" and "shared" or layer.cudart
  elseif word:find("^%-L.") then
    list.push(layer.lib_dirs, path.resolve(build_dir, word:sub(3)))
  else
    list.push(layer.libs, word:match("^%-l(.+)") or word:find("^%-") and word or path.resolve(build_dir, word))
    usage.is_stub = usage.is_stub or word:find("/stubs/lib[^/]*$") ~= nil
  end
end

---@param usage PackageUsage
---@param with table
---@param without table
---@param build_dir string
local function add_linking(usage, with, without, build_dir)
  local fragments, plain = with.link.commandFragments, without.link and without.link.commandFragments
  usage.layer.link_flags = added_words(fragments, plain, function(fragment)
    return fragment.role == "flags" and fragment.backtrace
  end)
  local words = added_words(fragments, plain, function(fragment)
    return fragment.role ~= "flags"
  end)
  for at, word in ipairs(words) do
    local option = TAKES_VALUE[words[at - 1]]
    if option or not TAKES_VALUE[word] then
      add_library(usage, (option or "") .. word, build_dir)
    end
  end
end

---@param context Context
---@param run CMakeRun
---@return PackageUsage? usage, string? problem
function consumers.usage(context, run)
  local layer, facts, languages = { libs = {}, lib_dirs = {}, minimums = {} }, consumers.facts(run), {}
  local usage = { layer = layer }
  for _, language in ipairs(list.keys(FLAG_FIELDS)) do
    local with, without = target_of(run, "cubuild_with_" .. language), target_of(run, "cubuild_without_" .. language)
    if with and without then
      for _, source in ipairs(with.sources) do
        local file = path.resolve(cmake.reply(run, "codemodel-v2-*.json").paths.source, source.path)
        if source.compileGroupIndex and not path.under(run.build_dir .. "/cubuild", file) then
          return nil, ("its targets give their users %s to compile, which cubuild cannot take over"):format(file)
        end
        layer.libs[#layer.libs + 1] = language == "CXX" and path.extension(file) == "o" and file or nil
      end
      languages[language] = compiling_of(with, without)
      local number, default = languages[language].standard, facts["default_" .. language][1]
      if default and number and not list.has({ "90", "98", "03" }, number) then
        list.push(layer.minimums, { field = language == "C" and "c_std" or "std", number = number, default = default })
      end
      if language == "CXX" then
        add_linking(usage, with, without, run.build_dir)
      end
    end
  end
  -- CMake adds the folders in which the CUDA compiler would look. They can hold another C library than the linker's.
  local own_folders = select_by(layer.lib_dirs, list.map(facts.cuda_folder, path.normal), false)
  usage.uses_cuda, layer.lib_dirs = usage.uses_cuda or #own_folders < #layer.lib_dirs, own_folders
  add_compiling(context, layer, languages)
  return usage
end

---The project's own targets that must be built for those programs.
---@param run CMakeRun
---@return string[]
function consumers.needs(run)
  local needed = list.set(column(assert(target_of(run, "cubuild_with_CXX")).dependencies, "id"))
  return list.map(cmake.targets(run), function(target)
    return needed[target.id] and target.name
  end)
end

---The files from outside the build folder that the targets of a run link.
---@param run CMakeRun
---@return string[]
function consumers.linked(run)
  local words = {}
  for _, target in ipairs(cmake.targets(run)) do
    local link = cmake.reply(run, target.jsonFile).link or {}
    list.extend(words, added_words(link.commandFragments, nil, function(fragment)
      return fragment.role == "libraries"
    end))
  end
  return list.filter(list.unique(words), function(word)
    return path.is_absolute(word) and not path.under(run.build_dir, word)
  end)
end

---CMake's file API says nothing of a device link, so its options can only be pointed out.
---@param run CMakeRun
---@param name string of the call that asks
function consumers.warn_of_device_link(run, name)
  for _, script in ipairs(searched.scripts(run)) do
    local text = native.read(script) or ""
    local option = text:match("%$%b<>", text:find("$<DEVICE_LINK:", 1, true) or #text)
    if option then
      local warning = "cubuild: warning: %s: %s in %s is not carried over; if your code needs it, use device_link_flags"
      native.note(warning:format(name, option, script))
    end
  end
end

---The libraries and objects that a usage names by their paths.
---@param usage PackageUsage
---@return string[]
function consumers.files(usage)
  return list.filter(usage.layer.libs, path.is_absolute)
end

return consumers
