-- The host's compilers.
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local version = require "lua.version"

local host = {}

---@class Compiler
---@field path string
---@field flags string[] those that came with it, as in CXX="g++ -m64"

---@class Host
---@field cxx Compiler
---@field ccbin Compiler the one that nvcc uses
---@field root string

---cubuild has a cache of its own, and nvcc needs the compiler itself.
local WRAPPERS = { ccache = true, sccache = true, distcc = true }

---@param variable string
---@param root string
---@return Compiler?
local function from_variable(variable, root)
  local value = native.getenv(variable)
  if not value then
    return nil
  end
  local words = programs.find(value, root) and { value } or programs.env_words(variable)
  if words[2] and WRAPPERS[path.base(words[1])] then
    table.remove(words, 1)
  end
  local found = words[1] and programs.find(table.remove(words, 1), root)
  return found and { path = found, flags = words } or fail.at(nil, "%s=%s: there is no such program", variable, value)
end

---@param names string[]
---@param root string
---@return Compiler?
local function first_found(names, root)
  for _, name in ipairs(names) do
    local found = programs.find(name, root)
    if found then
      return { path = found, flags = {} }
    end
  end
  return nil
end

---@param request Request
---@return Host
function host.find(request)
  local root = request.root
  if request.cxx then
    local cxx = first_found({ request.cxx }, root) or fail.at(nil, "--cxx %s: there is no such program", request.cxx)
    return { cxx = cxx, ccbin = cxx, root = root }
  end
  local cxx = from_variable("CXX", root)
  local ccbin = from_variable("CUDAHOSTCXX", root) or cxx or first_found({ "g++", "c++", "clang++" }, root)
  if not ccbin then
    fail.at(nil, "there is no C++ compiler on PATH; install g++ or clang, or name one with --cxx")
  end
  return { cxx = cxx or ccbin, ccbin = ccbin, root = root }
end

---The C compiler: CC, or else the one that belongs to the C++ compiler.
---@param self Host
---@return Compiler
function host.cc(self)
  local base = path.base(self.cxx.path)
  local sibling = base:gsub("clang%+%+", "clang"):gsub("g%+%+", "gcc"):gsub("c%+%+", "cc")
  local names = { sibling ~= base and path.folder(self.cxx.path) .. "/" .. sibling or "cc", "cc", "gcc", "clang" }
  return from_variable("CC", self.root)
    or first_found(names, self.root)
    or fail.at(nil, "there is no C compiler on PATH; name one with CC")
end

---@param self Host
---@return Compiler
function host.ar(self)
  return from_variable("AR", self.root)
    or first_found({ "ar", "llvm-ar" }, self.root)
    or fail.at(nil, "there is no ar on PATH; install binutils, or name one with AR")
end

---Runs a compiler on an empty C++ source.
---@param compiler Compiler
---@param arguments string[]
---@return integer status, string out, string errors
function host.try(compiler, arguments)
  return native.run(list.join({ compiler.path }, compiler.flags, arguments, { "-x", "c++", "/dev/null" }))
end

---@param compiler Compiler
---@return "gcc"|"clang" family, Version version
function host.identify(compiler)
  local status, macros, errors = host.try(compiler, { "-E", "-dM" })
  if status ~= 0 then
    fail.at(nil, "%s does not work as a C++ compiler: %s", compiler.path, programs.complaint(macros, errors))
  end
  local clang = macros:find("#define __clang__ ", 1, true)
  local names = clang and { "__clang_major__", "__clang_minor__", "__clang_patchlevel__" }
    or { "__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__" }
  local parts = list.map(names, function(name)
    return macros:match("#define " .. name .. " (%d+)")
  end)
  local found = version.parse(table.concat(parts, "."))
  return clang and "clang" or "gcc", found or fail.at(nil, "%s is neither gcc nor clang", compiler.path)
end

---The folders that a compiler searches unasked.
---@param compiler Compiler
---@return string[] include_dirs, string[] lib_dirs
function host.search_dirs(compiler)
  for _, variable in ipairs { "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH" } do
    native.getenv(variable)
  end
  local _, _, verbose = host.try(compiler, { "-E", "-v" })
  local _, dirs = native.run(list.join({ compiler.path }, compiler.flags, { "-print-search-dirs" }))
  local includes = list.map(list.matches(verbose, "\n (/%S*)%f[\n]"), native.real_path)
  local libs = list.map(list.matches(dirs:match("\nlibraries: =?([^\n]*)") or "", "[^:]+"), native.real_path)
  return list.unique(includes), list.unique(list.push(libs, "/usr/local/lib"))
end

return host
