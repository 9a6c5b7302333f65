-- A workload is a folder with a cubuild.lua, a CMakeLists.txt that builds the same, and a bench.lua
-- that returns a Workload. This module copies one, edits it, and checks what was built from it.
local shell = require "shell"

local workload = {}

---Puts `add` behind every `after` in each file, with a fresh number in place of "@".
---@class Edit
---@field files string[]
---@field after string
---@field add string

---@class Workload
---@field folder string
---@field output string the file in either build folder that holds all the code
---@field program boolean? the output must run, and exit with 0 or 77
---@field header string one that every CUDA source includes
---@field images integer how many architectures have machine code
---@field edits table<"comment"|"host"|"declaration"|"kernel", Edit> the number of a host or kernel edit
---must reach the machine code as a 32-bit constant
---@field miss string[] nvcc's flags and one source, with `arch`, a list, and `pairs` for each round (3)
---@field cells table<string, string>? CMake's architectures for each cell of the description's matrix
---@field copies { files: string, after: string, add: string }? for --scale: shell patterns, and the edit
---that keeps a copy's names apart

---@param text string
---@param edit Edit
---@param number integer
---@return string
local function edited(text, edit, number)
  local added = edit.add:gsub("@", tostring(number))
  local result, count = text:gsub(edit.after:gsub("%p", "%%%0"), function(found)
    return found .. added
  end)
  return count > 0 and result or error(("an edit finds no '%s'"):format(edit.after), 0)
end

---@param from string
---@param folder string where its copy goes
---@param scale integer
---@return Workload
function workload.open(from, folder, scale)
  local self = assert(loadfile(from .. "/bench.lua", "t", {}))()
  self.folder = folder
  shell.copy(from, folder)
  shell.remove(folder .. "/build")
  if scale > 1 then
    local copies = self.copies or error("--scale needs `copies` in bench.lua", 0)
    for file in shell.run { "sh", "-c", "ls " .. copies.files, cwd = folder }:gmatch("[^\n]+") do
      for copy = 2, scale do
        local name = file:gsub("%.%w+$", "_" .. copy .. "%0")
        shell.write(folder .. "/" .. name, edited(shell.read(folder .. "/" .. file), copies, copy))
      end
    end
  end
  return self
end

---A number for each file of the edit. They are multiples of 256, which a loop's counter can equal.
---@param edit Edit
---@return integer[]
function workload.fresh_numbers(edit)
  local numbers = {}
  for i in ipairs(edit.files) do
    numbers[i] = math.random(1 << 20, (1 << 23) - 1) * 256
  end
  return numbers
end

---@param tree string
---@param edit Edit
---@param numbers integer[]
function workload.edit(tree, edit, numbers)
  for i, file in ipairs(edit.files) do
    local path = tree .. "/" .. file
    shell.write(path, edited(assert(shell.read(path), path .. " is missing"), edit, numbers[i]))
  end
end

---@param tools Tools
---@param file string
---@param wanted string
---@return integer how many architectures have a cubin with those bytes
local function images_with(tools, file, wanted)
  local folder, seen, count = file .. ".cubins", {}, 0
  shell.remove(folder)
  shell.run { "mkdir", folder }
  shell.run { tools.cuobjdump, "-xelf", "all", file, cwd = folder }
  for name in shell.run { "ls", folder }:gmatch("[^\n]+") do
    local arch = name:match("sm_%w+")
    if not seen[arch] and shell.read(folder .. "/" .. name):find(wanted, 1, true) then
      seen[arch], count = true, count + 1
    end
  end
  return count
end

---Fails unless the output is there, runs, and holds the numbers of every edit so far.
---@param self Workload
---@param tools Tools
---@param build string the build folder
---@param marks { host: integer[]?, kernel: integer[]? }
function workload.check(self, tools, build, marks)
  local file = build .. "/" .. self.output
  local content = shell.read(file) or error(file .. " was not built", 0)
  for _, number in ipairs(marks.host or {}) do
    if not content:find(string.pack("<i4", number), 1, true) then
      error("stale result: the host code lacks the edit", 0)
    end
  end
  for _, number in ipairs(marks.kernel or {}) do
    local count = images_with(tools, file, string.pack("<i4", number))
    if count ~= self.images then
      error(("stale result: %d of %d architectures have the edit"):format(count, self.images), 0)
    end
  end
  if self.program then
    local output, status = shell.try { file }
    if status ~= 0 and status ~= 77 then
      error(("wrong result: status %d from %s\n%s"):format(status, file, output), 0)
    end
  end
end

return workload
