-- A workload is a folder with a cubuild.lua, a CMakeLists.txt that builds the same, and a bench.lua
-- that returns a Workload. This module copies one, edits it, and checks what was built from it.
local shell = require "shell"

local workload = {}

---Puts `add` behind every `after` in each file, with a fresh number in place of "@".
---@class Edit
---@field files string[]
---@field after string
---@field add string
---@field reaches "host"|"device"? the machine code in which the number must appear, as a 32-bit constant
---@field library string? the static library that is built in place of the whole workload

---The number of an edit that was made in a checkout.
---@class Mark
---@field edit Edit
---@field number integer

---@class Workload
---@field folder string
---@field output string the file in either build folder that holds all the code
---@field program boolean? the output must run, and exit with 0 or 77
---@field header string one that every CUDA source includes
---@field arch string the architectures, such as "sm_80,sm_90", unless --arch names others
---@field single string? the static library that the case "single" builds. Libraries go to lib/.
---@field small string? the one that the case "small" builds, which need not be part of the output
---@field edits table<string, Edit> by the names in cases.lua
---@field miss string[] nvcc's flags and one source, with `arch`, a list, and `pairs` for each round (3)
---@field hits table<"cuda"|"cxx", string[]>? flags and one source, for nvcc and for the C++ compiler
---@field cells string[]? the architectures of each cell of the description's matrix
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
---@param marks Mark[] gets the new ones
function workload.edit(tree, edit, numbers, marks)
  for i, file in ipairs(edit.files) do
    local path = tree .. "/" .. file
    shell.write(path, edited(assert(shell.read(path), path .. " is missing"), edit, numbers[i]))
    marks[#marks + 1] = { edit = edit, number = numbers[i] }
  end
end

---@param tools Tools
---@param file string
---@return table<string, string> the bytes of all cubins, for each architecture
local function images_of(tools, file)
  local folder, images = file .. ".cubins", {}
  shell.remove(folder)
  shell.run { "mkdir", folder }
  shell.run { tools.cuobjdump, "-xelf", "all", file, cwd = folder }
  for name in shell.run { "ls", folder }:gmatch("[^\n]+") do
    local arch = name:match("sm_%w+")
    images[arch] = (images[arch] or "") .. shell.read(folder .. "/" .. name)
  end
  return images
end

---Fails unless the output is there, runs, and holds the numbers of every edit so far.
---@param self Workload
---@param tools Tools
---@param build Build
---@param library string? is checked in place of the output
function workload.check(self, tools, build, library)
  local file = ("%s/%s/%s"):format(build.tree, build.folder, library and "lib/lib" .. library .. ".a" or self.output)
  local content = shell.read(file) or error(file .. " was not built", 0)
  local images = library and images_of(tools, file)
  for arch in pairs(images or {}) do
    if not (build.arch .. ","):find(arch .. ",", 1, true) then
      error(("wrong result: %s has code for %s"):format(file, arch), 0)
    end
  end
  for _, mark in ipairs(build.marks) do
    local bytes = string.pack("<i4", mark.number)
    local reaches = (not library or mark.edit.library == library) and mark.edit.reaches
    if reaches == "host" and not content:find(bytes, 1, true) then
      error("stale result: the host code lacks the edit", 0)
    elseif reaches == "device" then
      images = images or images_of(tools, file)
      for arch in build.arch:gmatch("[^,]+") do
        if not (images[arch] or ""):find(bytes, 1, true) then
          error(("stale result: the code for %s lacks the edit"):format(arch), 0)
        end
      end
    end
  end
  if self.program and not library then
    local output, status = shell.try { file }
    if status ~= 0 and status ~= 77 then
      error(("wrong result: status %d from %s\n%s"):format(status, file, output), 0)
    end
  end
end

return workload
