-- `test`: a command that checks what was built.
local arch = require "rules.arch"
local description = require "lua.description"
local emulator = require "rules.emulator"
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local resolve = require "rules.resolve"

local test = {}

---@class DeclaredTest
---@field name string
---@field where Where
---@field run (string|Resolved)[] any node may stand for its files
---@field discover ("gtest"|"catch2")?
---@field deps Node[]?
---@field cwd string?
---@field env table<string, string>?
---@field timeout number?
---@field expect string?
---@field skip_code integer?
---@field gpus integer?
---@field min_arch ArchText?

---A test as the graph holds it. What is not given is 0 or "".
---@class PlannedTest
---@field name string
---@field command string[] with the emulator, where it needs one
---@field discover ""|"gtest"|"catch2"
---@field skip_reason string why this machine cannot run it
---@field needs string[]
---@field cwd string
---@field env string[] NAME=VALUE
---@field milliseconds integer
---@field expect string
---@field skip_code integer
---@field gpus integer
---@field min_arch integer
---@field runs_on { first: integer, last: integer }[]

local DEFAULT_SECONDS = 600
local NEWEST_GPU = 9999

---@param written ArchText?
---@return integer
local function number_of(written)
  if not written then
    return 0
  end
  local images = arch.read_item(written.text:lower())
  if not images or images[1].suffix ~= "" then
    fail.at(written.where, "'min_arch' takes one plain architecture such as \"sm_80\", not \"%s\"", written.text)
  end
  return assert(images)[1].number
end

---@param context Context
---@param node DeclaredTest the checked fields
function test.call(context, node)
  local function refuse(key, wrong, message)
    if wrong then
      fail.at(fail.field(node.where, key), "test '%s': %s", node.name, message)
    end
  end
  local first = context:once("test " .. node.name, function()
    return node
  end)
  refuse("name", first ~= node, first ~= node and "it is already declared at " .. fail.place(first.where))
  refuse("name", node.name == "" or node.name:find("%c"), "a name cannot be empty or hold a control character")
  refuse("run", node.run[1] == "", "the program's name is empty")
  for _, word in ipairs(node.run) do
    local has_out_dir = type(word) == "string" and word:find(description.OUT_DIR, 1, true)
    refuse("run", has_out_dir, "out_dir belongs to generate; use a generator's dir")
  end
  refuse("skip_code", (node.skip_code or 0) > 255, "an exit status is at most 255")
  refuse("gpus", (node.gpus or 0) > 1024, "that is too many GPUs")
  refuse("gpus", number_of(node.min_arch) > 0 and node.gpus == 0, "min_arch needs a GPU, and gpus is 0")
  node.gpus = node.gpus or node.min_arch and 1 or 0
  refuse("env", node.gpus > 0 and (node.env or {}).CUDA_VISIBLE_DEVICES, "gpus sets CUDA_VISIBLE_DEVICES itself")
  local problem = node.expect and native.regex_problem(node.expect)
  refuse("expect", problem, problem and "expect is no POSIX extended regular expression: " .. problem)
  list.push(context.tests, node)
end

---Machine code for one of these runs on no other GPU.
local TEGRA = list.set { 53, 62, 72, 87 }

---@param image Image
---@return { first: integer, last: integer }
local function gpus_of(image)
  local stays_in_family = image.kind == "sass" or image.suffix == "f"
  local is_exact = image.suffix == "a" or (image.kind == "sass" and TEGRA[image.number])
  local last = is_exact and image.number or stays_in_family and image.number // 10 * 10 + 9 or NEWEST_GPU
  return { first = image.number, last = last }
end

---@param node DeclaredTest
---@return string[] command, string[] needs
local function spell_command(node)
  local command, needs = {}, {}
  for _, word in ipairs(node.run) do
    if type(word) == "string" then
      list.push(command, word)
    else
      list.extend(command, resolve.words(word, node.where, "test"))
      list.extend(needs, resolve.files(word))
    end
  end
  for _, dep in ipairs(node.deps or {}) do
    list.extend(needs, resolve.files(dep))
  end
  command[1] = command[1]:find("/") and path.resolve(node.where.dir, command[1]) or command[1]
  return command, list.unique(needs)
end

---The files of the project's programs, if they are made for another system.
---@param context Context
---@return table<string, true>
local function foreign_programs(context)
  local programs = {}
  for _, target in ipairs(context:cross() and context.targets or {}) do
    for _, product in ipairs(target.products) do
      programs[product.path] = product.kind == "executable" or nil
    end
  end
  return programs
end

---@param cross Cross
---@param command string[]
---@param gpus integer
---@return string[] command, string skip_reason
local function emulate(cross, command, gpus)
  if cross.emulator then
    local lacks_gpu = gpus > 0 and emulator.is_qemu(cross, cross.emulator)
    return list.join(cross.emulator, command), lacks_gpu and "needs a GPU, which qemu cannot reach" or ""
  end
  return command, ("this machine cannot run programs for %s; %s"):format(cross.triple, emulator.advice(cross))
end

---Adds the tests to the graph. Every target must be resolved.
---@param context Context
---@return PlannedTest[]
function test.plan(context)
  local has_arch = context.request.arch and list.find(context.targets, function(target)
    return target.uses_cuda
  end)
  local foreign = context.tests[1] and foreign_programs(context)
  return list.map(context.tests, function(node)
    local command, needs = spell_command(node)
    local skip_reason = ""
    if foreign[command[1]] then
      command, skip_reason = emulate(assert(context:cross()), command, node.gpus)
    end
    local planned = {
      name = node.name,
      command = command,
      discover = node.discover or "",
      skip_reason = skip_reason,
      needs = needs,
      cwd = node.cwd or node.where.dir,
      env = list.map(list.keys(node.env or {}), function(name)
        return name .. "=" .. node.env[name]
      end),
      milliseconds = math.ceil((node.timeout or DEFAULT_SECONDS) * 1000),
      expect = node.expect or "",
      skip_code = node.skip_code or 0,
      gpus = node.gpus,
      min_arch = number_of(node.min_arch),
      runs_on = list.map(has_arch and context:asked(nil) or {}, gpus_of),
    }
    native.test(planned)
    return planned
  end)
end

return test
