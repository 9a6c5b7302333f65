-- Turns each declared target into what is built: its files, and its sources in units.
local arch = require "rules.arch"
local closure = require "rules.closure"
local fail = require "lua.fail"
local interpreter = require "rules.python.interpreter"
local list = require "lua.list"
local path = require "lua.path"
local python_usage = require "rules.python.usage"
local settings = require "lua.settings"
local sources = require "rules.sources"
local unity = require "rules.unity"

local resolve = {}

---Sources that are compiled by one command line.
---@class Unit
---@field language "c"|"c++"|"cuda"
---@field settings Settings every layer merged, as typed: nothing is escaped
---@field images Image[] what CUDA sources are compiled for; empty for the other languages
---@field rdc boolean
---@field lto boolean
---@field sources string[] what is compiled: the unity files, where there are any
---@field originals string[] the sources that the description named
---@field objects string[] one for each of `sources`

---One file that a target makes.
---@class Product
---@field kind "executable"|"static"|"shared"|"module"|"device_code"
---@field path string
---@field link string? libNAME.so, where `path` has a soname
---@field link_line LinkLine? for what the host linker makes

---A target, worked out. Its Declared fields stay as they were written.
---@class Resolved: Declared
---@field settings Settings those of its sources outside any group
---@field own_layers Layer[] what the target itself says: `public`, its settings, its built groups
---@field ambient Layer[] defaults, the environment and the profile
---@field provided Layer what dependants get beside `public`: `provides`, an embedded file's header
---@field units Unit[]
---@field products Product[] one for each kind; none for object and interface libraries
---@field objects string[] of all its units, or of its embedded device code
---@field waits_for string[] generated files that must exist before it compiles
---@field has_cuda boolean some unit is CUDA
---@field has_rdc boolean some unit is relocatable device code
---@field object_dir string
---@field dlink DeviceLink? the device link of its linked products, if they need one

---The files that a target makes.
---@param context Context
---@param target Declared
---@return Product[]
function resolve.products(context, target)
  local name, build = target.output or target.name, context.build_dir
  if target.call == "executable" then
    return { { kind = "executable", path = build .. "/bin/" .. name } }
  elseif target.call == "device_code" then
    return { { kind = "device_code", path = ("%s/device/%s.%s"):format(build, name, target.format or "fatbin") } }
  elseif target.import_name then
    return { { kind = "module", path = build .. "/python/" .. interpreter.module_file(context, target) } }
  end
  local stem = build .. "/lib/lib" .. name
  return list.map(target.kind, function(kind)
    if kind == "static" then
      return { kind = kind, path = stem .. ".a" }
    elseif kind == "shared" and target.soname then
      local is_number = target.soname:find("^[%d.]+$")
      local file = is_number and stem .. ".so." .. target.soname or build .. "/lib/" .. target.soname
      return { kind = kind, path = file, link = file ~= stem .. ".so" and stem .. ".so" or nil }
    elseif kind == "module" and target.output and target.output:find("%.so$") then
      return { kind = kind, path = build .. "/lib/" .. target.output }
    end
    return (kind == "shared" or kind == "module") and { kind = kind, path = stem .. ".so" }
  end)
end

---Objects mirror their sources' folders, so that a/k.cu and b/k.cu stay apart.
---@param context Context
---@param target Resolved
---@param files string[]
---@return string[]
local function objects_of(context, target, files)
  local objects, folder = {}, target.object_dir
  local build_dir = context.build_dir ~= context.root and context.build_dir
  for i, file in ipairs(files) do
    local made, own = build_dir and path.under(build_dir, file), path.under(context.root, file)
    objects[i] = folder .. (made and "/_build/" .. made or own and "/" .. own or "/_abs" .. file) .. ".o"
  end
  return objects
end

---@param context Context
---@param target Resolved
---@param merged Settings
---@return Image[]
function resolve.images(context, target, merged)
  local images, culprit = context:images(merged)
  if culprit then
    local asked = arch.text(context:asked(merged.arch))
    fail.at(culprit.where, "'%s' supports %s, and the build asks for %s", target.name, culprit.text, asked)
  end
  return images
end

---All the objects of one device link need the same architectures.
---@param context Context
---@param target Resolved
---@param unit Unit
local function refuse_narrowed(context, target, unit)
  local constraints = unit.settings.constraints
  if #constraints == #target.settings.constraints then
    return
  end
  local whole = context:images { arch = unit.settings.arch, constraints = target.settings.constraints, layers = {} }
  if arch.text(whole) ~= arch.text(unit.images) then
    fail.at(
      constraints[#constraints].where,
      "supports narrows '%s' from %s to %s, but relocatable device code is linked for every architecture; "
        .. "give its group rdc = false",
      path.shown(context.root, unit.originals[1]),
      arch.text(whole),
      arch.text(unit.images)
    )
  end
end

---The last word on `rdc` counts; `lto = true` is such a word.
---@param layers Layer[]
---@return boolean
function resolve.is_relocatable(layers)
  local rdc, lto = false, false
  for _, layer in ipairs(layers) do
    if layer.rdc == false and layer.lto then
      fail.at(fail.field(layer.where, "lto"), "lto = true needs relocatable device code, but rdc is false")
    elseif layer.rdc ~= nil then
      rdc, lto = layer.rdc, lto and layer.rdc
    end
    if layer.lto ~= nil then
      lto = layer.lto
    end
  end
  return rdc or lto --[[@as boolean]]
end

---@param context Context
---@param target Resolved
---@param batch Batch
---@return Unit
local function unit_of(context, target, batch)
  local layers = target.settings.layers
  local merged = batch.groups[1] and settings.merge(list.join(layers, batch.groups)) or target.settings
  local unit = { language = batch.language, settings = merged, originals = batch.files }
  unit.images, unit.rdc, unit.lto = {}, false, false
  unit.sources = unity.combine(context, target, unit)
  if batch.language == "cuda" then
    unit.images, unit.rdc = resolve.images(context, target, merged), resolve.is_relocatable(merged.layers)
    unit.lto = unit.rdc and merged.lto == true
    if unit.rdc then
      refuse_narrowed(context, target, unit)
    end
    context.cuda.prepare(context, target, unit)
  end
  unit.objects = objects_of(context, target, unit.sources)
  return unit
end

---The layers that dependencies give to `target`. Also notes what else they mean for it.
---@param target Resolved
---@return Layer[]
local function inherit(target)
  local layers = {}
  for _, node in ipairs(closure.direct(target)) do
    local load = node.load
    if load then
      node.load = nil
      load(node, fail.field(target.where, "deps"))
    end
  end
  for _, node in ipairs(closure.visible(target)) do
    layers[#layers + 1] = node.public
    layers[#layers + 1] = (node --[[@as Resolved]]).provided
    list.extend(target.waits_for, node.generated)
  end
  target.uses_cuda = closure.brings_cuda(target)
  return layers
end

---@param context Context
---@param target Resolved
local function resolve_target(context, target)
  local cross = target.import_name and context:cross()
  if cross and cross.is_foreign then
    fail.at(
      target.where,
      "python_module '%s' cannot be built for %s, since it takes its headers, libraries and name from a Python that "
        .. "runs here; build it on that system, or leave it out when host.cross is true",
      target.name,
      cross.triple
    )
  end
  target.object_dir = context.build_dir .. "/obj/" .. target.name
  target.products, target.waits_for, target.units, target.objects = resolve.products(context, target), {}, {}, {}
  target.ambient = context:ambient(target.scope)
  local layers = list.join(target.ambient, inherit(target))
  local for_python = python_usage.prepare(context, target, layers)
  local own = list.join({ for_python }, { target.public }, { target })
  local selection = sources.select(context, target, list.extend(layers, own))
  layers[#layers + 1] = python_usage.for_cuda(context, target, selection)
  target.provided, target.own_layers = { defines = selection.defines }, list.join(own, selection.groups)
  list.push(layers, target.provided)
  for _, generator in ipairs(selection.generators) do
    list.push(layers, generator.public)
    list.extend(target.waits_for, generator.headers)
  end
  target.settings, target.waits_for = settings.merge(layers), list.unique(target.waits_for)
  target.has_cuda, target.has_rdc = false, false
  for _, batch in ipairs(selection.batches) do
    local unit = unit_of(context, target, batch)
    list.push(target.units, unit)
    list.extend(target.objects, unit.objects)
    target.has_cuda, target.has_rdc = target.has_cuda or unit.language == "cuda", target.has_rdc or unit.rdc
  end
  -- Host code keeps the runtime when the only CUDA sources are left out.
  target.uses_cuda = target.uses_cuda or target.has_cuda or selection.left_out or (target.cudart or "none") ~= "none"
  if not (target.sources[1] or closure.role(target) == "interface" or closure.holders(target)[2]) then
    local call = target.import_name and "python_module" or target.call
    local hint = call == "library" and '; for headers alone, set kind = "interface"' or ""
    fail.at(target.where, "%s '%s' has no sources%s", call, target.name, hint)
  end
end

---Resolves one target, whose dependencies are resolved, and adds it to `context.targets`.
---@param context Context
---@param declared Declared
---@return Resolved
function resolve.target(context, declared)
  ---@cast declared Resolved
  resolve_target(context, declared)
  list.push(context.targets, declared)
  return declared
end

---The files that building a node makes.
---@param node Node
---@return string[]
function resolve.files(node)
  ---@cast node Resolved
  local made = list.join(node.generated)
  for _, product in ipairs(node.products or {}) do
    list.push(made, product.path, product.link)
  end
  local role = closure.role(node)
  return list.extend(made, (role == "object" or role == "embedded") and node.objects or nil)
end

---What a node stands for in a command: a target's main file, or all that a generator writes.
---@param node Resolved
---@param where Where
---@param user string the kind of command, for the message
---@return string[]
function resolve.words(node, where, user)
  local main = node.call == "config_header" and node or node.products and node.products[1]
  local made = main and { main.path } or resolve.files(node)
  return made[1] and made or fail.at(where, "%s '%s' makes no file to give to a %s", node.call, node.name, user)
end

return resolve
