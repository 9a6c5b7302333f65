-- The cases on large trees of C sources: generating, and a build with nothing to do.
local shell = require "shell"
local tools = require "tools"

local scale = {}

local LIBRARY_SOURCES, LIBRARY_HEADERS, COMMON_HEADERS = 100, 10, 100
---How many of each kind of header a source includes.
local OWN_INCLUDES, COMMON_INCLUDES = 5, 15
local GENERATE_REPEATS, NOOP_REPEATS = 2, 5
local BYTES_FOR_SOURCE = 24 << 10

---Each directive is followed by the header's path, for fake_cc.c.
---@param library string
---@param unit integer
---@return string
local function source_text(library, unit)
  local lines = {}
  for i = 1, COMMON_INCLUDES do
    local name = ("common_%d.h"):format((unit * 7 + i * 3) % COMMON_HEADERS + 1)
    lines[#lines + 1] = ("#include <%s> // include/%s\n"):format(name, name)
  end
  for i = 1, OWN_INCLUDES do
    local name = ("part_%d.h"):format((unit + i) % LIBRARY_HEADERS + 1)
    lines[#lines + 1] = ('#include "%s" // %s/%s\n'):format(name, library, name)
  end
  return table.concat(lines) .. ("int %s_%d(void) { return 0; }\n"):format(library, unit)
end

---Static libraries, each in a folder with its headers.
---@param tree string
---@param sources integer
local function write_tree(tree, sources)
  local libraries = (sources + LIBRARY_SOURCES - 1) // LIBRARY_SOURCES
  shell.run(("mkdir -p %s && cd %s && seq -f lib%%g %d | xargs mkdir include"):format(
    shell.quote(tree), shell.quote(tree), libraries))
  for i = 1, COMMON_HEADERS do
    shell.write(("%s/include/common_%d.h"):format(tree, i), ("int common_%d(void);\n"):format(i))
  end
  local cmake = { "cmake_minimum_required(VERSION 3.24)\nproject(large C)\ninclude_directories(include)\n" }
  local description = { 'project { name = "large" }\ndefaults { includes = "include" }\n' }
  for number = 1, libraries do
    local library, names = "lib" .. number, {}
    for i = 1, LIBRARY_HEADERS do
      shell.write(("%s/%s/part_%d.h"):format(tree, library, i), ("int %s_part_%d(void);\n"):format(library, i))
    end
    for unit = 1, math.min(sources - (number - 1) * LIBRARY_SOURCES, LIBRARY_SOURCES) do
      names[unit] = ("%s/unit_%d.c"):format(library, unit)
      shell.write(tree .. "/" .. names[unit], source_text(library, unit))
    end
    table.insert(cmake, ("add_library(%s STATIC %s)\n"):format(library, table.concat(names, " ")))
    table.insert(description, ('library { name = "%s", sources = "%s/*.c" }\n'):format(library, library))
  end
  shell.write(tree .. "/CMakeLists.txt", table.concat(cmake))
  shell.write(tree .. "/cubuild.lua", table.concat(description))
end

---Building a large tree once takes several times as long on a disk.
---@param bench Bench
---@return string
local function trees_folder(bench)
  local blocks, size = shell.try { "stat", "-f", "-c", "%a %S", "/dev/shm" }:match("^(%d+) (%d+)$")
  local has_room = blocks and blocks * size > bench.options.sources * 10 * BYTES_FOR_SOURCE
  bench.trees = bench.trees or shell.run { "mktemp", "-d", "-p", has_room and "/dev/shm" or bench.work }
  return bench.trees
end

---@class Entrant
---@field name string
---@field generate fun(folder: string): Command
---@field prepare Command? comes before the first build
---@field build Command
---@field idle string what the build says when it has nothing to do

---@param bench Bench
---@return Entrant[]
local function entrants(bench)
  local found, list = bench.tools, {}
  local function add(name, sources)
    local tree = ("%s/tree-%d"):format(trees_folder(bench), sources)
    if not shell.read(tree .. "/cubuild.lua") then
      write_tree(tree, sources)
    end
    local env = { CC = found.fake_cc, CUBUILD_NO_CACHE = "1", XDG_RUNTIME_DIR = bench.work, TMPDIR = bench.trees }
    local function inside(...)
      return { cwd = tree, env = env, ... }
    end
    local entrant = { name = name, idle = name == "ninja" and "no work to do" or "nothing to do" }
    function entrant.generate(folder)
      return name ~= "ninja" and inside(found.cubuild, "gen", "ninja", "-B", folder)
        or inside(found.cmake, "-B", folder, "-GNinja", "-DCMAKE_BUILD_TYPE=Release",
          "-DCMAKE_MAKE_PROGRAM=" .. found.ninja)
    end
    entrant.prepare = name == "ninja" and entrant.generate("cmake") or nil
    entrant.build = name == "ninja" and inside(found.ninja, "-C", "cmake") or inside(found.cubuild)
    list[#list + 1] = entrant
  end
  add("ninja", bench.options.sources)
  add("runner", bench.options.sources)
  if bench.options.cases.tenfold then
    add("tenfold", bench.options.sources * 10)
  end
  return list
end

---@param bench Bench
function scale.generate(bench)
  local list, folder = entrants(bench), bench.trees .. "/generated"
  for _ = 1, GENERATE_REPEATS do
    for _, entrant in ipairs(bench:in_turn(list)) do
      bench:take("generate", entrant.name, function()
        shell.remove(folder)
        local sample = tools.time(bench.tools, entrant.generate(folder))
        assert(shell.read(folder .. "/build.ninja"), "there is no build.ninja")
        return sample
      end)
    end
  end
end

---@param bench Bench
function scale.noop(bench)
  local list = entrants(bench)
  for _, entrant in ipairs(list) do
    if entrant.prepare and bench.round == 1 then
      shell.run(entrant.prepare)
    end
    -- It builds in the first round, and warms up in the others.
    tools.time(bench.tools, entrant.build)
  end
  for _ = 1, NOOP_REPEATS do
    for _, entrant in ipairs(bench:in_turn(list)) do
      bench:take("noop", entrant.name, function()
        local sample = tools.time(bench.tools, entrant.build)
        return sample.output:find(entrant.idle, 1, true) and sample or error("it had something to do", 0)
      end)
    end
  end
end

return scale
