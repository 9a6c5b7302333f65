-- Device code as a file of its own, and embedded in host code.
local actions = require "rules.actions"
local arch = require "rules.arch"
local compile = require "rules.compile"
local device_link = require "rules.device_link"
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local quote = require "rules.quote"

local device_code = {}

local HEADER = [[
/* Written by cubuild. */
#pragma once
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
/* A zero byte follows the data, and is not counted in its size. */
extern const unsigned char @SYMBOL@[];
extern const size_t @SYMBOL@_size;
#ifdef __cplusplus
}
#endif
]]

local ASSEMBLY = [[
.pushsection .rodata
.balign 16
.globl @SYMBOL@
.type @SYMBOL@, %object
@SYMBOL@:
.incbin @FILE@
1:
.byte 0
.size @SYMBOL@, . - @SYMBOL@
.balign 8
.globl @SYMBOL@_size
.type @SYMBOL@_size, %object
@SYMBOL@_size:
.quad 1b - @SYMBOL@
.size @SYMBOL@_size, 8
.popsection
]]

---The header that declares the embedded file.
---@param symbol string
---@return string
function device_code.header(symbol)
  return (HEADER:gsub("@SYMBOL@", symbol))
end

---The C source that holds `file` under the name `symbol`.
---@param symbol string
---@param file string
---@return string
function device_code.embedding(symbol, file)
  local values = { SYMBOL = symbol, FILE = quote.c_string(file) }
  local lines = list.map(list.matches(ASSEMBLY:gsub("@(%u+)@", values), "[^\n]+"), function(line)
    return "    " .. quote.c_string(line):sub(1, -2) .. '\\n"\n'
  end)
  return "/* Written by cubuild. */\n__asm__(\n" .. table.concat(lines) .. ");\n"
end

---PTX serves later GPUs, so that of the oldest architecture serves all, unless it has a suffix.
---@param target Resolved
---@param images Image[]
---@return Image
local function oldest_ptx(target, images)
  local ptx = arch.image("ptx", images[1].from)
  for _, image in ipairs(ptx.suffix ~= "" and images or {}) do
    if not (image.number == ptx.number or ptx.suffix == "f" and arch.in_family(ptx.number, image.number)) then
      fail.at(
        fail.field(target.where, "format"),
        "'%s' would hold %s, which does not serve %s; "
          .. 'use format = "fatbin", or choose one architecture with supports',
        target.name,
        arch.code(ptx),
        arch.code(image)
      )
    end
  end
  return ptx
end

---The images that a file of one format can hold.
---@param target Resolved
---@param images Image[]
---@return Image[]
local function images_for(target, images)
  local format = target.format or "fatbin"
  if format == "fatbin" then
    return images
  elseif format ~= "cubin" then
    return { oldest_ptx(target, images) }
  end
  local sass = list.filter(images, function(image)
    return image.kind == "sass"
  end)
  if #sass ~= 1 then
    fail.at(
      fail.field(target.where, "format"),
      "a cubin holds machine code for one architecture, and '%s' is asked for %s; "
        .. 'use format = "fatbin", or choose one with supports',
      target.name,
      arch.text(images)
    )
  end
  return sass
end

---@param context Context
---@param target Resolved
local function add_embedding(context, target)
  local folder, file = context.work_dir .. "/embed/" .. target.name, target.products[1].path
  local source, object = folder .. "/" .. target.embed .. ".c", target.object_dir .. "/" .. target.embed .. ".embed.o"
  native.write(folder .. "/" .. target.embed .. ".h", device_code.header(target.embed))
  native.write(source, device_code.embedding(target.embed, file))
  local cc = context:cc()
  actions.add(context, {
    kind = "command",
    verb = "EMBED",
    owner = target.name,
    arguments = list.join({ cc.path }, cc.flags, { "-fno-lto", "-fPIC", "-c", native.INPUTS, "-o", native.OUTPUT }),
    inputs = { source },
    implicit = { file, cc.path },
    outputs = { object },
  })
  target.objects, target.provided.includes = { object }, { folder }
end

---Relocatable sources, with the rdc libraries that they use, linked into one file.
---@param context Context
---@param target Resolved
---@param format OutputFormat
local function add_linked(context, target, format)
  for _, unit in ipairs(target.units) do
    compile.unit(context, target, unit)
  end
  local link = assert(device_link.plan(context, target))
  link.object = target.products[1].path
  local asked = images_for(target, link.images)
  link.images = list.filter(asked, function(image)
    return image.kind == "sass"
  end)
  if not link.images[1] then
    fail.at(target.where, "'%s' is device-linked, which makes machine code, but only PTX is asked for", target.name)
  end
  if #link.images < #asked then
    native.note(("cubuild: '%s' is device-linked, so it holds no PTX"):format(target.name))
  end
  target.dlink = link
  device_link.add(context, target, link, format)
end

---@param context Context
---@param target Resolved
---@param unit Unit
---@param format OutputFormat
---@param output string
local function add_compile(context, target, unit, format, output)
  local command, implicit = context.cuda.compile(context, target, unit, format, {})
  actions.add(context, {
    kind = "cuda",
    verb = "CUDA",
    owner = target.name,
    arguments = list.join(command, compile.language_flags(context, unit), compile.FILES),
    seed = compile.seed(context, target),
    inputs = unit.sources,
    implicit = implicit,
    order_only = target.waits_for,
    outputs = { output },
  })
end

---Compiles each image to a file of its own, and packs those.
---@param context Context
---@param target Resolved
---@param unit Unit
local function add_packed(context, target, unit)
  local parts = list.map(unit.images, function(image)
    local format = image.kind == "sass" and "cubin" or "ptx"
    local part = ("%s/%s.%s"):format(target.object_dir, arch.code(image), format)
    add_compile(context, target, setmetatable({ images = { image } }, { __index = unit }), format, part)
    return part
  end)
  local command = context.cuda.fatbin(context, target, unit, parts)
  actions.add(context, {
    kind = "command",
    verb = "FATBIN",
    owner = target.name,
    arguments = list.join(command, { native.OUTPUT }),
    inputs = parts,
    implicit = { command[1] },
    outputs = { target.products[1].path },
  })
end

---@param context Context
---@param target Resolved
---@param format OutputFormat
local function add_single(context, target, format)
  local unit = target.units[1]
  unit.images, unit.lto = images_for(target, unit.images), false
  if format == "fatbin" and context.cuda.fatbin then
    add_packed(context, target, unit)
  else
    add_compile(context, target, unit, format, target.products[1].path)
  end
end

---Whether `rdc` comes from the target or its dependencies, and not just from defaults for programs.
---@param target Resolved
---@param unit Unit
---@return boolean
function device_code.asks_for_rdc(target, unit)
  return unit.rdc
    and list.find(unit.settings.layers, function(layer)
        return (layer.rdc or layer.lto) and not list.has(target.ambient, layer)
      end)
      ~= nil
end

---@param context Context
---@param target Resolved
function device_code.target(context, target)
  local format, where = target.format or "fatbin", fail.field(target.where, "sources")
  local count, all_rdc = #target.objects, true
  for _, unit in ipairs(target.units) do
    if unit.language ~= "cuda" then
      fail.at(where, "device_code takes only CUDA sources, not '%s'", path.shown(context.root, unit.originals[1]))
    end
    all_rdc = all_rdc and unit.rdc
  end
  local has_deps = target.deps[1] or target.private_deps[1]
  if count == 1 and not (has_deps or device_code.asks_for_rdc(target, target.units[1])) then
    target.units[1].rdc, all_rdc = false, false
  end
  local can_link = format == "fatbin" or format == "cubin"
  if count == 0 then
    fail.at(where, "device_code '%s' has no source left to build", target.name)
  elseif can_link and all_rdc then
    add_linked(context, target, format)
  elseif count == 1 then
    add_single(context, target, format)
  else
    local advice = can_link and "set rdc = true to link them" or "declare one device_code for each"
    fail.at(where, "device_code '%s' has %d sources, and makes one %s file; %s", target.name, count, format, advice)
  end
  if target.embed then
    add_embedding(context, target)
  end
end

return device_code
