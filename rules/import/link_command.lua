-- Reads CMake's command for a link, and adds to the target what its dependencies do not explain.
local flags = require "rules.import.flags"
local graph = require "rules.import.graph"
local list = require "lua.list"
local path = require "lua.path"
local quote = require "rules.quote"
local ready = require "rules.ready"
local settings = require "rules.import.settings"
local trace = require "rules.import.trace"

local link_command = {}

---Libraries that cubuild links without being told.
link_command.IMPLIED = list.set { "c", "gcc", "gcc_s", "stdc++", "cudadevrt", "cudart", "cudart_static" }

---CMake adds these for the runtime and for other toolkit libraries, which bring them along here.
local BROUGHT = list.set { "rt", "pthread", "dl", "culibos", "cublasLt", "nvJitLink" }

---Flags that mean something to the link, although CMake may have them from the compile flags.
local FOR_LINK = list.matches(
  "^%-Wl, ^%-[lL] ^%-fsanitize ^%-fopenmp ^%-flto ^%-fprofile ^%-fuse%-ld ^%-%-coverage ^%-pg$ ^%-pthread ^%-stdlib "
    .. "^%-static ^%-rdynamic ^%-m32 ^%-%-sysroot",
  "%S+"
)

---Flags that cubuild gives itself where they are needed.
local NEEDLESS = list.matches("^%-[DIO] ^%-g$ ^%-fPI[CE]$ ^%-shared$ ^%-pie$ ^%-Wl,%-%-dependency%-file", "%S+")

---Flags that act on the libraries after them.
local POSITIONAL = list.matches("whole%-archive as%-needed %-%-%a+%-group %-%-p%a+%-state ^%-Wl,%-B[sd][ty][an]", "%S+")

---@class Linking
---@field project ImportedProject
---@field target ImportedTarget
---@field folder string where the command runs
---@field nodes table<ImportedDependency, true> what the link has already
---@field keys table<string, true> those of the items that it has already
---@field supplied table<string, true> what packages may have put into the command
---@field has_runtime boolean? the command has named CUDA's runtime so far
---@field cudart string?

---@param word string
---@param patterns string[]
---@return boolean
local function matches(word, patterns)
  return list.find(patterns, function(pattern)
    return word:find(pattern)
  end) ~= nil
end

---@param name string as in -lNAME
---@return string? dependency
function link_command.toolkit_library(name)
  local key = list.find(list.keys(ready.TOOLKIT_LIBRARIES), function(each)
    return ready.TOOLKIT_LIBRARIES[each].lib == name
  end)
  return key and "cuda." .. key
end

---The name that -l finds a library by, if it lies where the compiler looks. Otherwise its path.
---@param project ImportedProject
---@param word string a path, a name or -lNAME
---@return string
function link_command.library_name(project, word)
  if not path.is_absolute(word) then
    return (word:gsub("^%-l", ""))
  end
  local folder, compiler = path.folder(word), project.build.compilers.CXX or project.build.compilers.C or {}
  local shared, static = path.base(word):match("^lib(.+)%.so$"), path.base(word):match("^lib(.+)%.a$")
  local is_searched = project:is_toolkit(folder) or list.has((compiler.implicit or {}).linkDirectories or {}, folder)
  -- An archive keeps its path where -l could find a shared library in its place.
  local is_alone = static and (BROUGHT[static] or link_command.IMPLIED[static] or static:find("_static$"))
  local name = shared or is_alone and static
  return name and (is_searched or link_command.IMPLIED[name]) and name or word
end

---@param self Linking
---@param field string
---@param ... any
local function add(self, field, ...)
  local item = settings.item(field, ...)
  self.target.items[#self.target.items + 1] = not self.keys[item.key] and item or nil
  self.keys[item.key] = true
end

---@param self Linking
---@param word string
---@param is_named boolean the project or a package asked for it
local function read_library(self, word, is_named)
  local project = self.project
  word = word:find("^%-l") and word or path.resolve(self.folder, word)
  local name = link_command.library_name(project, word)
  local is_supplied = self.supplied[word] or self.supplied[name]
  local node = project.by_file[word]
    or project.by_file[word:gsub("%.so%.[%w.]+$", ".so")]
    or link_command.toolkit_library(name)
  if link_command.IMPLIED[name] then
    self.has_runtime = self.has_runtime or name:find("^cud") ~= nil
    if name == "cudart" then
      self.cudart = "shared"
    elseif name == "cudart_static" and self.cudart == "none" then
      self.cudart = nil
    end
  elseif not (BROUGHT[name] and (is_supplied or self.has_runtime and not is_named)) then
    if node then
      graph.depend(self.target, not self.nodes[node] and node or nil)
    elseif not is_supplied then
      add(self, "libs", name)
    end
  end
end

---@param self Linking
---@param flag string[]
---@param fragment table
local function read_flag(self, flag, fragment)
  local project, word = self.project, flag[1]
  if word:find("^%-L") then
    local folder = path.resolve(self.folder, flag[2] or word:sub(3))
    if not (project:is_toolkit(folder) or project:is_built(folder) or self.supplied[folder]) then
      add(self, "lib_dirs", folder)
    end
  elseif fragment.role ~= "flags" and matches(word, POSITIONAL) then
    project:note("Flags among the libraries, which cubuild orders itself", word .. " of " .. self.target.name)
  elseif fragment.role == "flags" or fragment.backtrace or not word:find("^%-Wl,%-rpath") then
    local is_inherited = project:origin(self.target.reply, fragment.backtrace) ~= "target_link_options"
    if not (matches(word, NEEDLESS) or fragment.backtrace and is_inherited and self.supplied[word]) then
      add(self, "link_flags", table.unpack(flag))
    end
  end
end

---@param self Linking
local function read_fragments(self)
  local reply, compile_words = self.target.reply, {}
  for _, group in ipairs(reply.compileGroups or {}) do
    for _, fragment in ipairs(group.compileCommandFragments or {}) do
      list.extend(compile_words, flags.words(fragment))
    end
  end
  local is_compiled_with, words = list.set(compile_words), {}
  local fragments = list.join(reply.link.commandFragments)
  -- The file API starts with nvcc's flags, although the host compiler links a CUDA program without them.
  local first = reply.link.language == "CUDA" and fragments[1] and not fragments[1].backtrace and fragments[1].fragment
  if first and (first:find("generate%-code") or first:find("gencode") or first:find("%-arch")) then
    table.remove(fragments, 1)
  end
  for at, fragment in ipairs(fragments) do
    local following = fragments[at + 1] and fragments[at + 1].role == "flags" and fragments[at + 1].fragment
    list.extend(words, flags.words(fragment))
    -- An option's argument may be a fragment of its own.
    if not (fragment.role == "flags" and following and (words[#words] == "-Xlinker" or following:find("^[^-]"))) then
      for _, flag in ipairs(flags.split(words)) do
        if fragment.role == "libraries" and not flag[1]:find("^%-[^l]") then
          for _, word in ipairs(flag) do
            read_library(self, word, fragment.backtrace ~= nil)
          end
        elseif fragment.backtrace or not is_compiled_with[flag[1]] or matches(flag[1], FOR_LINK) then
          read_flag(self, flag, fragment)
        end
      end
      words = {}
    end
  end
end

---The file API leaves out the device link.
---@param self Linking
local function read_device_options(self)
  for _, item in ipairs(trace.items(self.target.properties.LINK_OPTIONS)) do
    local words = {}
    for _, word in ipairs(trace.plain_items(item:match("^%$<DEVICE_LINK:(.*)>$"))) do
      list.extend(words, word:find("^SHELL:") and quote.words(word:sub(7)) or { word })
    end
    for _, flag in ipairs(flags.split(words)) do
      if flag[1] ~= "-dlto" then
        add(self, "device_link_flags", table.unpack(flag))
      end
    end
  end
end

---@param project ImportedProject
---@param target ImportedTarget one that CMake links
function link_command.read(project, target)
  local build, nodes, items = project.build, graph.linked(target), list.join(target.items, target.public)
  local self = { project = project, target = target, nodes = list.set(nodes), supplied = graph.supplied(target, nodes) }
  for _, node in ipairs(list.filter(nodes, graph.is_target)) do
    list.extend(list.extend(items, node.public), node.kind ~= "shared" and node.items or nil)
  end
  self.keys = settings.keys(settings.of_field(items, "libs"))
  self.folder = path.resolve(build.folder, build.cache.CMAKE_GENERATOR == "Ninja" and "." or target.reply.paths.build)
  self.cudart = (target.properties.CUDA_RUNTIME_LIBRARY or ""):upper() == "NONE" and "none" or nil
  read_fragments(self)
  read_device_options(self)
  if self.cudart then
    add(self, "cudart", self.cudart)
  end
end

return link_command
