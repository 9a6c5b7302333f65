-- How a cross-compiled program runs on this machine.
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local quote = require "rules.quote"

local emulator = {}

local QEMU_NAMES = { powerpc64le = "ppc64le" }

---@param cross Cross
---@return string
local function qemu_for(cross)
  return "qemu-" .. (QEMU_NAMES[cross.processor] or cross.processor)
end

---@param cross Cross
---@param words string[] an emulator's
---@return boolean
function emulator.is_qemu(cross, words)
  return cross.processor ~= nil and path.base(words[1] or ""):gsub("%-static$", "") == qemu_for(cross)
end

---@param folder string
---@return string?
local function loader_in(folder)
  return native.glob(folder .. "/lib", "ld*.so.*", true)[1] or native.glob(folder .. "/lib64", "ld*.so.*", true)[1]
end

---The words that tell qemu where the target's loader and libraries are.
---@param context Context
---@param sysroot string?
---@return string[]
local function library_options(context, sysroot)
  if sysroot and loader_in(sysroot) then
    return { "-L", sysroot }
  end
  local cxx = context:host().cxx
  local _, printed = native.run(list.join({ cxx.path }, cxx.flags, { "-print-file-name=libc.so.6" }))
  local libc = native.real_path(printed:match("^/[^\n]*") or "")
  local root = libc and path.folder(path.folder(libc))
  local loader = root and loader_in(root)
  if sysroot and loader then
    -- This sysroot only adds libraries to those that came with the compiler.
    return { "-L", sysroot, loader, "--library-path", path.folder(loader) }
  end
  return loader and { "-L", root } or {}
end

---@param typed string
---@param root string
---@return string[]
local function from_option(typed, root)
  local words = quote.words(typed) or fail.at(nil, "--emulator %s: a quote is not closed", typed)
  words[1] = programs.find(words[1] or "", root) or fail.at(nil, "--emulator %s: there is no such program", typed)
  return words
end

---The words to put before a program, or nil when nothing on this machine can run it.
---@param context Context
---@param cross Cross
---@return string[]?
function emulator.find(context, cross)
  local typed, root = context.request.emulator, context.root
  if not (typed or cross.is_foreign) then
    return {}
  end
  local words = typed and from_option(typed, root)
    or { programs.find(qemu_for(cross), root) or programs.find(qemu_for(cross) .. "-static", root) }
  if not words[1] then
    return nil
  end
  local must_be_told = emulator.is_qemu(cross, words) and not (list.has(words, "-L") or native.getenv("QEMU_LD_PREFIX"))
  return list.extend(words, must_be_told and library_options(context, cross.sysroot) or nil)
end

---What to do when there is no emulator.
---@param cross Cross
---@return string
function emulator.advice(cross)
  return ("install %s (on Debian, qemu-user), or name what runs them with --emulator"):format(qemu_for(cross))
end

return emulator
