-- Writes an imported project as a description.
local escape = require "rules.compilers.nvcc.escape"
local fields = require "lua.fields"
local flags = require "rules.import.flags"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local syntax = require "rules.import.syntax"

local text = {}

local field, quoted = syntax.field, syntax.quoted

local ORDER = list.matches(
  "language format output soname device_link arch std c_std rdc lto includes system_includes defines host_flags "
    .. "c_flags cxx_flags cuda_flags ptxas_flags device_link_flags link_flags libs lib_dirs cudart default install "
    .. "discover cwd env timeout expect skip_code",
  "%S+"
)
local PATHS = list.set { "includes", "system_includes", "lib_dirs", "libs", "cwd" }

local FIND_WORDS = list.set(list.matches(
  "EXACT QUIET MODULE CONFIG GLOBAL REQUIRED OPTIONAL COMPONENTS OPTIONAL_COMPONENTS NAMES CONFIGS HINTS PATHS "
    .. "PATH_SUFFIXES BYPASS_PROVIDER",
  "%S+"
))

---Lua's words and the description's facts. With its calls, these cannot name a variable.
local RESERVED = "and break do else elseif end false for function goto if in local nil not or repeat return then true "
  .. "until while cuda host python config openmp mpi out_dir targets"

---Lua allows a file 200 local variables.
local MAX_LOCALS = 180
local MIN_GLOBBED = 4

---Splits a value around the project's folder, where that starts a path: /src does not in /usr/src/x.
---@param project ImportedProject
---@param value string
---@return string? before, string after
local function around_source(project, value)
  local source = project.build.source
  for first, past in value:gmatch("()" .. source:gsub("%p", "%%%0") .. "()") do
    local before, after = value:sub(1, first - 1), value:sub(past)
    local word = before:match("[^%s\"'=:;,]*$")
    if (word == "" or word:find("^[-@][%a-]*$")) and not after:find("^[^/\"'=:;,]") then
      return before, after
    end
  end
  return nil, value
end

---A string in which the project's folder, where it occurs, is an expression.
---@param project ImportedProject
---@param value string
---@return string
local function with_paths(project, value)
  local before, after = around_source(project, value)
  if not before then
    return quoted(value)
  end
  local inside = after:match("^[^\"'=:;,]*"):gsub("/$", "")
  local rest = after:sub(#inside + 1)
  return table.concat(list.join(
    { before ~= "" and quoted(before) or nil },
    { ("path(%s)"):format(quoted(inside == "" and "." or inside:sub(2))) },
    { rest ~= "" and with_paths(project, rest) or nil }
  ), " .. ")
end

---@param project ImportedProject
---@param name string the field's
---@param value any
---@return string
local function value_text(project, name, value)
  if type(value) ~= "string" then
    return tostring(value)
  elseif PATHS[name] and path.is_absolute(value) then
    return quoted(project:shown(value))
  elseif name:find("_flags$") and not value:find("rpath") and not value:find("prefix%-map") then
    -- The compilers run in the project's folder.
    local before, after = around_source(project, value)
    if before and after:find("^/.") then
      return value_text(project, name, before .. after:sub(2))
    end
  end
  return with_paths(project, value)
end

---@param project ImportedProject
---@param items Item[]
---@return string lines
local function fields_text(project, items)
  local values = {}
  for _, item in ipairs(items) do
    local name = item.field == "cuda_host" and "cuda_flags" or item.field
    values[name] = values[name] or {}
    for _, word in ipairs(item.words) do
      local value = item.field == "cuda_host" and escape.forward("-Xcompiler", word) or word
      list.push(values[name], value_text(project, name, value))
    end
  end
  return table.concat(list.map(ORDER, function(name)
    return values[name] and field(name, name == "lto" and { "true" } or values[name])
  end))
end

---Names the files, with a glob where they are all the files of their kind in a folder.
---@param project ImportedProject
---@param files string[]
---@return string[]
local function files_text(project, files)
  local counts, is_whole, has = {}, {}, list.set(files)
  local function pattern_of(file)
    return path.folder(file) .. "/*." .. path.extension(file)
  end
  for _, file in ipairs(files) do
    counts[pattern_of(file)] = (counts[pattern_of(file)] or 0) + 1
  end
  for pattern, count in pairs(counts) do
    local matches = count >= MIN_GLOBBED and native.glob(path.folder(pattern), path.base(pattern), true) or {}
    is_whole[pattern] = #matches == count and not list.find(matches, function(file)
      return not has[file]
    end)
  end
  return list.unique(list.map(files, function(file)
    return quoted(project:shown(is_whole[pattern_of(file)] and pattern_of(file) or file))
  end))
end

---@param project ImportedProject
---@param target ImportedTarget
---@return string line
local function sources_text(project, target)
  local bodies, files = { "" }, { [""] = {} }
  for _, group in ipairs(target.groups) do
    local body = fields_text(project, group.items)
    bodies[#bodies + 1] = not files[body] and body or nil
    files[body] = list.extend(files[body] or {}, group.files)
  end
  local entries = files_text(project, files[""])
  for at = 2, #bodies do
    local named = "  " .. table.concat(files_text(project, files[bodies[at]]), ",\n  ") .. ",\n"
    list.push(entries, syntax.block("", named .. bodies[at]))
  end
  return field("sources", entries)
end

---The variables that CMake needs to find a package as it did.
---@param project ImportedProject
---@param package TracedPackage
---@return string[] as Lua
local function package_options(project, package)
  local cache, name = project.build.cache, package.name
  local values = { CMAKE_PREFIX_PATH = cache.CMAKE_PREFIX_PATH, [name .. "_ROOT"] = cache[name .. "_ROOT"] }
  local folder = cache[name .. "_DIR"]
  if folder and path.is_absolute(folder) and not path.under("/usr", folder) then
    values[name .. "_DIR"] = folder
  elseif folder and not package.module_dir then
    values.CMAKE_PREFIX_PATH = nil
  end
  values.CMAKE_MODULE_PATH = package.module_dir and project:is_own(package.module_dir) and package.module_dir or nil
  for variable, value in pairs(package.variables) do
    values[variable] = (variable:find("_USE_") or variable:find("_ROOT") or variable:find("_DIR$")) and value or nil
  end
  return list.map(list.keys(values), function(key)
    local value = ({ ON = "true", TRUE = "true", OFF = "false", FALSE = "false" })[values[key]]
    project:note_path(values[key])
    local shown = key:find("^[%a_][%w_]*$") and key or "[" .. quoted(key) .. "]"
    return shown .. " = " .. (value or with_paths(project, values[key]))
  end)
end

---@param project ImportedProject
---@param found ImportedPackage
---@return string body
local function find_text(project, found)
  local package, components, takes_components = found.package, {}, false
  local version = (package.args[2] or ""):match("^%d.*")
  for _, word in ipairs(package.args) do
    if FIND_WORDS[word] or word:find("^NO_[%u_]+$") then
      takes_components = word == "COMPONENTS" or word == "REQUIRED"
    elseif takes_components then
      list.push(components, quoted(word))
    end
  end
  local options = package_options(project, package)
  return field("name", { quoted(syntax.name(package.name)) })
    .. field("cmake", { quoted(package.name .. (version and " " .. version or "")) })
    .. field("components", components)
    .. field("targets", { quoted(found.target) })
    .. (options[1] and ("  options = { %s },\n"):format(table.concat(options, ", ")) or "")
end

---A variable for each target and package that something else names.
---@param project ImportedProject
---@param tests ImportedTest[]
---@return table<ImportedDependency, string> variables, boolean in_table
local function variables_of(project, tests)
  local calls = list.join(list.keys(fields.shapes), list.keys(fields.functions))
  local taken = list.set(list.join(list.matches(RESERVED, "%S+"), calls))
  local used, variables = {}, {}
  for _, user in ipairs(list.join(project.targets, tests)) do
    list.extend(used, list.filter(list.join(user.deps, user.private_deps, user.run), function(node)
      return type(node) == "table"
    end))
  end
  used = list.unique(used)
  for _, node in ipairs(used) do
    local name = node.name or node.target:lower():gsub("^(.*)::%1", "%1")
    name = list.claim_name(taken, (name:gsub("[^%w_]+", "_"):gsub("^%d", "_%0")))
    variables[node] = #used > MAX_LOCALS and "targets." .. name or name
  end
  return variables, #used > MAX_LOCALS
end

---@param project ImportedProject
---@param tests ImportedTest[]
---@return string
function text.description(project, tests)
  local variables, in_table = variables_of(project, tests)
  local name, version = syntax.name(project.build.cache.CMAKE_PROJECT_NAME), project.build.cache.CMAKE_PROJECT_VERSION
  local parts = { in_table and "local targets = {}" or nil }
  local function add(call, body, node)
    local variable = variables[node] and (in_table and "" or "local ") .. variables[node] .. " = " or ""
    parts[#parts + 1] = body ~= "" and syntax.block(variable .. call .. " ", body) or nil
  end
  local function dependency(node)
    return variables[node] or node
  end
  add("project", field("name", { quoted(name) }) .. field("version", { version and quoted(version) }))
  add("defaults", fields_text(project, project.defaults))
  if project.profile[1] then
    local profile = (flags.BUILD_TYPES[project.build.build_type] or flags.BUILD_TYPES.RELEASE).profile
    add("profile", field("name", { quoted(profile) }) .. fields_text(project, project.profile))
  end
  for _, found in ipairs(project.packages) do
    add("find", find_text(project, found), found)
  end
  for _, target in ipairs(project.targets) do
    local public = target.public[1] and syntax.block("", fields_text(project, target.public))
    local body = field("name", { quoted(target.name) })
      .. field("kind", { target.kind and target.kind ~= "static" and quoted(target.kind) or nil })
      .. sources_text(project, target)
      .. field("public", { public })
      .. field("deps", list.map(target.deps, dependency))
      .. field("private_deps", list.map(target.private_deps, dependency))
    add(target.call, body .. fields_text(project, target.items), target)
  end
  for _, test in ipairs(tests) do
    local run = list.map(test.run, function(word)
      return variables[word] or with_paths(project, word)
    end)
    add("test", field("name", { quoted(test.name) }) .. field("run", run) .. fields_text(project, test.items))
  end
  -- One-line calls of one kind stand together.
  local lines, previous = {}, nil
  for _, part in ipairs(parts) do
    local call = not part:find("\n") and part:match("([%w_]+) {")
    list.push(lines, (lines[1] and (not call or call ~= previous) and "\n" or "") .. part .. "\n")
    previous = call
  end
  return table.concat(lines)
end

return text
