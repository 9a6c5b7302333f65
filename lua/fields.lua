-- The one registry of calls and their fields. It drives checking, merging and editors' types.
local list = require "lua.list"

require "lua.matrix_types"

local fields = {}

---@class Field
---@field name string
---@field type string a key of lua.types
---@field doc string
---@field choices any[]?
---@field required boolean?
---@field shape string? for a field that is itself a table of fields

---The fields that one kind of table takes.
---@class Shape
---@field name string
---@field doc string
---@field fields Field[]
---@field by_name table<string, Field>
---@field returns string? for a call: the editor's type of its result, or "" for none

---@param name string
---@param type string
---@param doc string
---@param more table?
---@return Field
local function field(name, type, doc, more)
  more = more or {}
  more.name, more.type, more.doc = name, type, doc
  return more
end

---What may stand on `defaults`, a profile, a target, `public` or a source group.
---@type Field[]
fields.settings = {
  field("arch", "arch", "The GPU architectures to build for, unless --arch or CUDAARCHS names others."),
  field("supports", "arch", "The architectures that the code can be compiled for."),
  field("rdc", "boolean", "Compile relocatable device code, which is device-linked where needed."),
  field("lto", "boolean", "Optimise device code across sources at the device link. Implies rdc."),
  field("std", "standard", 'The C++ standard of C++ and CUDA sources, such as "c++17".'),
  field("c_std", "standard", 'The C standard, such as "c11".'),
  field("includes", "paths", "Folders to search for headers."),
  field("system_includes", "paths", "Folders to search for headers, whose warnings are not shown."),
  field("defines", "defines", 'Macros: a list of "NAME=VALUE", or a table of names and values.'),
  field("cuda_flags", "strings", "Arguments for CUDA compiles, in nvcc's syntax. clang also takes its own."),
  field("host_flags", "strings", "Arguments for every host compile, also inside nvcc."),
  field("c_flags", "strings", "Arguments for compiling C sources."),
  field("cxx_flags", "strings", "Arguments for compiling C++ sources."),
  field("ptxas_flags", "strings", "Arguments for ptxas."),
  field("device_link_flags", "strings", "Arguments for nvcc's device link, in nvcc's own syntax."),
  field("link_flags", "strings", "Arguments for the host link."),
  field("libs", "libs", 'Libraries to link: names such as "m", or paths.'),
  field("lib_dirs", "paths", "Folders to search for libs."),
  field("rpath", "rpaths", "Folders to search for shared libraries at run time. May start with $ORIGIN."),
  field("cudart", "choice", "How to link the CUDA runtime.", { choices = { "static", "shared", "none" } }),
  field("compress", "choice", "Compress all device images, or none.", {
    choices = { true, false, "none", "speed", "balance", "size" },
  }),
  field("unity", "count", "Compile this many sources as one."),
}

local target = {
  field("name", "name", "The name to build it by, and of its output.", { required = true }),
  field("sources", "sources", "Files, globs, generators and source groups."),
  field("exclude", "patterns", "Files, folders and globs to take out of sources."),
  field("deps", "deps", "What it uses. Their public settings reach it and its dependants."),
  field("private_deps", "deps", "What it uses without passing their public settings on."),
  field("output", "file_name", "The output's name, without folder, lib prefix or extension."),
  field("install", "install", "Whether `cubuild install` installs it, or its folder under the prefix."),
  field("default", "boolean", "false: build it only when it is named or needed."),
}

local public = field("public", "table", "Settings for this target and its dependants.", { shape = "public" })

---@type table<string, Shape>
fields.shapes = {}

---@param name string
---@param returns string?
---@param doc string
---@param ... Field[]
local function shape(name, returns, doc, ...)
  local all, by_name = list.join(...), {}
  for _, each in ipairs(all) do
    by_name[each.name] = each
  end
  fields.shapes[name] = { name = name, doc = doc, returns = returns, fields = all, by_name = by_name }
end

shape("project", "", "Names the project.", {
  field("name", "name", "The project's name.", { required = true }),
  field("version", "version", 'The project\'s version, such as "1.2.0".'),
  field("cuda", "range", 'The toolkit versions that it builds with, such as ">=12.0".'),
})

shape("option", "any", "Declares what users can set with -D name=value, and returns the value.", {
  field("name", "name", "The name after -D.", { required = true }),
  field("default", "scalar", "The value when none is given. It fixes the option's type."),
  field("choices", "scalars", "The only values allowed."),
  field("help", "string", "One line for --help."),
})

shape("defaults", "", "Settings for every target of this file and of its subdirs.", fields.settings)

shape("profile", "", "Settings that --profile selects. A built-in profile's name adds to that profile.", {
  field("name", "name", "The name after --profile.", { required = true }),
  field("inherits", "name", "The profile whose settings come first."),
}, fields.settings)

shape("executable", "cubuild.Target", "A program, in bin/.", target, fields.settings)

shape("library", "cubuild.Target", "A library, in lib/.", target, {
  field("kind", "choices", "One kind or several; deps links the first. The default is static.", {
    choices = { "static", "shared", "module", "object", "interface" },
  }),
  public,
  field("soname", "file_name", 'A shared library\'s ABI version, such as "1", or its whole soname.'),
  field("version_script", "path", "The linker script that says which symbols a shared library exports."),
  field("device_link", "choice", "Resolve device code inside this static library.", { choices = { "self" } }),
}, fields.settings)

shape("device_code", "cubuild.Target", "Device code to load at run time, in device/.", target, {
  field("format", "choice", "The default is fatbin.", { choices = { "ptx", "cubin", "fatbin", "optix-ir" } }),
  field("embed", "symbol", "A C name: dependants get SYMBOL.h, which declares SYMBOL and SYMBOL_size."),
  public,
}, fields.settings)

shape("python_module", "cubuild.Target", 'A Python extension module, in python/. Its name is as in import.', target, {
  field("abi3", "python_version", 'Use the stable ABI of this Python and later ones, such as "3.10".'),
  field("version_script", "path", "The linker script that says which symbols it exports."),
}, fields.settings)

shape("find", "cubuild.Dependency|false", "Finds an installed library, for deps.", {
  field("name", "name", "Its name in messages. NAME_ROOT in the environment is searched.", { required = true }),
  field("cmake", "string", 'The CMake package, with any version after it, such as "fmt 9".'),
  field("components", "strings", "The components of the CMake package."),
  field("targets", "strings", 'The targets of the CMake package to use, such as "fmt::fmt".'),
  field("options", "values", "CMake variables to set before the package is looked for."),
  field("pkg_config", "strings", 'The pkg-config packages, such as "zlib >= 1.2".'),
  field("header", "strings", "The headers to find, as #include names them."),
  field("lib", "strings", 'The libraries to find, such as "nccl".'),
  field("root", "roots", "The prefixes to search, in place of the usual ones."),
  field("optional", "boolean", "Return false when it is missing."),
})

shape("fetch", "cubuild.Fetched", "Brings an archive or a git commit into a store that checkouts share.", {
  field("name", "name", "Its name in messages.", { required = true }),
  field("url", "strings", "The archive's address, and then those of any mirrors."),
  field("sha256", "string", "The archive's SHA-256, in hexadecimal."),
  field("git", "string", "The repository's address."),
  field("rev", "string", "The commit's full id."),
  field("writable", "boolean", "Use a copy in the build folder, for a project that writes among its sources."),
})

shape("cmake_project", "cubuild.Dependency", "Builds a CMake project with this build's tools, for deps.", {
  field("name", "name", "Its name in messages, and that of its folder.", { required = true }),
  field("source", "path", "The folder of its CMakeLists.txt.", { required = true }),
  field("options", "values", "CMake variables and their values."),
  field("targets", "strings", 'Its targets to use, such as "GTest::gtest_main".', { required = true }),
  field("deps", "deps", "The CMake packages and projects that it looks for."),
})

shape("config_header", "cubuild.ConfigHeader", "Writes a header from values, for deps.", {
  field("input", "path", "A template with @NAME@. Without one, each value becomes a #define."),
  field("output", "output", "The header's name, as #include gives it.", { required = true }),
  field("values", "values", "Names and their values."),
})

shape("generate", "cubuild.Generator", "Runs a command that writes files, for sources or deps.", {
  field("name", "name", "The name of its folder under gen/."),
  field("run", "command", "The program and its arguments. out_dir stands for its folder.", { required = true }),
  field("inputs", "inputs", "The files, globs, targets and generators that it reads."),
  field("tools", "deps", "The executables that it runs, beside the first word of run."),
  field("outputs", "outputs", "The files that it writes, relative to out_dir.", { required = true }),
  field("when", "choice", "configure allows globs in outputs.", { choices = { "build", "configure" } }),
})

shape("test", "", "A command that `cubuild test` runs. It passes when it exits with 0.", {
  field("name", "string", "The name to choose it by.", { required = true }),
  field("run", "command", "The program and its arguments. A target stands for its file.", { required = true }),
  field("discover", "choice", "Run each test of the program by itself.", { choices = { "gtest", "catch2" } }),
  field("deps", "deps", "What to build for it, beside the default targets and those in run."),
  field("cwd", "path", "The folder to run in. The default is this file's."),
  field("env", "variables", 'Environment variables: a table of names and values, or a list of "NAME=VALUE".'),
  field("timeout", "seconds", "The seconds after which it fails. The default is 600."),
  field("expect", "string", "A POSIX extended regular expression that a line of its output must match."),
  field("skip_code", "count", "The exit status by which it says that it skipped itself."),
  field("gpus", "count", "How many GPUs it needs to itself. It is skipped where there are fewer."),
  field("min_arch", "arch", 'The oldest GPU that it runs on, such as "sm_80". Implies gpus = 1.'),
})

shape("matrix", "", "Configurations that `cubuild matrix` lists, builds and tests.", {
  field("name", "name", 'The name after `cubuild matrix`. The default is "default".'),
  field("arch", "axis", "Architecture lists. Each entry is one cell's whole list."),
  field("profile", "axis", "Profiles."),
  field("toolkit", "axis", 'Toolkits: folders, or versions such as "12.9" to look for.'),
  field("cxx", "axis", "Host C++ compilers."),
  field("cudacxx", "axis", 'CUDA compilers, such as "nvcc" and "clang++".'),
  field("options", "option_axes", "For each option of the project that varies, its values."),
  field("include", "cells", "More cells."),
  field("exclude", "cells", "Leaves out the cells that have all the values of one of these entries."),
})

shape("cell", nil, "An entry of a matrix's include or exclude. A value may be an axis entry's name.", {
  field("arch", "axis_value", "The architecture list."),
  field("profile", "axis_value", "The profile."),
  field("toolkit", "axis_value", "The toolkit."),
  field("cxx", "axis_value", "The host C++ compiler."),
  field("cudacxx", "axis_value", "The CUDA compiler."),
  field("options", "option_values", "Options of the project, and a value for each."),
})

shape("public", nil, "Settings for a target and its dependants.", fields.settings)

shape("group", nil, "Sources with settings of their own.", {
  field("language", "choice", "Compile as this, whatever the extension. Headers are still skipped.", {
    choices = { "c", "c++", "cuda" },
  }),
  field("optional", "boolean", "Leave the group out when it supports no architecture that was asked for."),
  field("fallback", "sources", "Sources to build when the group is left out."),
  field("provides", "symbol", "Defines NAME=1 and NAME_ARCHS for the target and its dependants when built."),
}, fields.settings)

---A call that takes one value, read as a field of its `type` is.
---@class SimpleCall
---@field type string
---@field returns string
---@field doc string

---@type table<string, SimpleCall>
fields.functions = {
  subdir = { type = "path", returns = "any ...", doc = "Runs a folder's cubuild.lua, and returns what it returns." },
  glob = { type = "patterns", returns = "string[]", doc = "The absolute paths that match. There may be none." },
  exists = { type = "path", returns = "boolean", doc = "Whether a file or folder exists." },
  read_file = { type = "path", returns = "string", doc = "A file's text." },
  path = { type = "path", returns = "string", doc = "The absolute path, which means the same in any file." },
  version = { type = "string", returns = "cubuild.Version", doc = "A version to compare with cuda.version." },
}

return fields
