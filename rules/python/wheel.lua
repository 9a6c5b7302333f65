-- The built files of a wheel. Their list is saved for python/cubuild/backend.
local closure = require "rules.closure"
local fail = require "lua.fail"
local interpreter = require "rules.python.interpreter"
local link = require "rules.link"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local products = require "rules.packages.products"
local run_paths = require "rules.python.run_paths"
local usage = require "rules.python.usage"

local wheel = {}

---The graph's name for those files. No description can give a target this name.
local TARGET = "wheel/files"
local FORMAT = 1

---The Python modules, the targets that name a folder, and what those load.
---@param context Context
---@return Resolved[]
local function choose(context)
  local wanted = {}
  for _, target in ipairs(list.reversed(context.targets)) do
    local is_module = target.import_name and (target.install or target.install == nil and target.default ~= false)
    wanted[target] = wanted[target] or is_module or type(target.install) == "string"
    for _, node in ipairs(wanted[target] and closure.loaded(target) or {}) do
      wanted[node] = true
    end
  end
  return list.filter(context.targets, function(target)
    return wanted[target] and target.products[1]
  end)
end

---@param context Context
---@param chosen Resolved[]
---@return fun(target: Resolved): string folder_of where "/" is the top of the wheel
local function folders(context, chosen)
  local function own_folder(target)
    return target.import_name and path.folder("/" .. interpreter.module_file(context, target))
      or type(target.install) == "string" and path.resolve("/", target.install)
  end
  -- The others get a folder beside the first package, named as auditwheel would name it.
  local first = list.find(chosen, own_folder)
  local package = first and (own_folder(first):sub(2):gsub("/", "."))
  local shared = first and "/" .. (package ~= "" and package or first.name) .. ".libs"
  return function(target)
    return own_folder(target) or shared
  end
end

---Adds the links that only a wheel needs to the graph, and saves the list.
---@param context Context
function wheel.plan(context)
  if not (context.uses_python or context.request.python) then
    return
  end
  local chosen, files, built, owners = choose(context), {}, {}, {}
  local folder_of = folders(context, chosen)
  local refusal
  for _, target in ipairs(chosen) do
    for _, product in ipairs(target.products) do
      local file, destination = product.path, path.resolve(folder_of(target), path.base(product.path)):sub(2)
      if owners[destination] then
        fail.at(target.where, "'%s' and '%s' are both %s in a wheel", target.name, owners[destination], destination)
      elseif product.link_line then
        local line = link.line(context, target, folder_of)
        run_paths.for_wheel(context, line, folder_of(target))
        file = link.moved(context, target, product, line, "wheel")
      end
      owners[destination] = target.name
      refusal = refusal or products.why_unloadable(context, target, product.link_line)
      if product.kind ~= "static" or type(target.install) == "string" then
        list.push(built, file)
        local abi = usage.abi(context, target)
        list.push(files, { source = file, destination = destination, module = target.import_name, abi = abi })
      end
    end
  end
  native.target(TARGET, false, built)
  local variables = list.keys(context.description.variables)
  local listing = { format = FORMAT, files = files, variables = variables, refusal = refusal }
  native.write(context.build_dir .. "/.cubuild/wheel", native.json(listing))
end

return wheel
