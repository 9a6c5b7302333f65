-- What the rules must know of a program or a library for another system.
local native = require "native"

local elf = {}

---The value of e_machine for each processor that CUDA has run on.
elf.MACHINES = { x86_64 = 62, aarch64 = 183, powerpc64le = 21 }

local MAGIC_64_LITTLE = "^\127ELF\2\1"
local PT_DYNAMIC, DT_SONAME = 2, 14

---@param file string
---@return integer? machine nil for what is no ELF file
function elf.machine(file)
  local start = native.read_start(file, 20)
  return #start == 20 and start:find("^\127ELF") and string.unpack("<I2", start, 19) or nil
end

---As `elf.machine`, but an archive counts as its first object.
---@param file string
---@return integer?
function elf.library_machine(file)
  -- That object follows the index of the archive's symbols.
  local index_size = native.read_start(file, 68):match("^!<arch>\n" .. ("."):rep(48) .. "(%d+)")
  local start = native.read_start(file, index_size and tonumber(index_size) + (1 << 16) or 20)
  local machine = start:match("\127ELF" .. ("."):rep(14) .. "(..)")
  return machine and (string.unpack("<I2", machine))
end

---Whether `processor` is not this machine's.
---@param processor string
---@return boolean
function elf.is_foreign(processor)
  return elf.MACHINES[processor] ~= elf.machine("/proc/self/exe")
end

---The entries of a shared library's dynamic section, or nil when it is no such file.
---@param stream file*
---@return string?
local function dynamic_section(stream)
  local header = stream:read(64) or ""
  if #header < 64 or not header:find(MAGIC_64_LITTLE) then
    return nil
  end
  local start, size, count = string.unpack("<i8", header, 33), string.unpack("<I2I2", header, 55)
  for number = 0, count - 1 do
    local segment = stream:seek("set", start + number * size) and stream:read(40) or ""
    if #segment == 40 and string.unpack("<I4", segment) == PT_DYNAMIC then
      local offset, bytes = string.unpack("<i8", segment, 9), string.unpack("<I2", segment, 33)
      return stream:seek("set", offset) and stream:read(bytes)
    end
  end
  return nil
end

---Whether `file` is a shared library without a soname. A program needs such a one by the path that
---the linker was given.
---@param file string
---@return boolean
function elf.lacks_soname(file)
  local stream <close> = io.open(file, "rb")
  local entries = stream and dynamic_section(stream)
  for at = 1, entries and #entries - 15 or 0, 16 do
    if string.unpack("<i8", entries --[[@as string]], at) == DT_SONAME then
      return false
    end
  end
  return entries ~= nil
end

return elf
