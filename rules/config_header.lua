-- `config_header`: a header that is written while configuring.
local fail = require "lua.fail"
local fetch_folders = require "rules.fetch.folders"
local files = require "lua.files"
local handle = require "lua.handle"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local sharing = require "rules.matrix.sharing"

local config_header = {}

---@class ConfigHeader: Node
---@field where Where
---@field input string?
---@field output string
---@field values table<string, string|boolean>?
---@field path string the file that is written
---@field text string

---@param value string|boolean
---@return string
local function spell(value)
  return value == true and "1" or value == false and "0" or tostring(value)
end

---Fills in @NAME@, and CMake's #cmakedefine lines, since templates come from there.
---@param template string
---@param values table<string, string|boolean>
---@param file string for messages
---@return string
function config_header.fill(template, values, file)
  local number = 0
  local function fill_line(line, ending)
    number = number + 1
    local before, is_01, name, rest = line:match("^(%s*#%s*)cmakedefine(0?1?)%s+([%w_]+)(.*)")
    local is_set = name and values[name] and values[name] ~= "" and values[name] ~= "0"
    if name and is_01 ~= "" then
      line = ("%sdefine %s %d"):format(before, name, is_set and 1 or 0)
    elseif name then
      line = is_set and ("%sdefine %s%s"):format(before, name, rest) or ("/* #undef %s */"):format(name)
    end
    return line:gsub("@([%a_][%w_]*)@", function(key)
      if values[key] == nil then
        fail.at({ file = file, line = number }, "values has no '%s'%s", key, fail.suggest(key, list.keys(values)))
      end
      return spell(values[key])
    end) .. ending
  end
  return (template:gsub("([^\r\n]*)(\r?\n?)", fill_line))
end

---@param values table<string, string|boolean>
---@return string
local function definitions(values)
  local lines = list.map(list.keys(values), function(name)
    return values[name] and ("#define %s %s\n"):format(name, spell(values[name])) or ("/* #undef %s */\n"):format(name)
  end)
  return "/* Written by cubuild. */\n#pragma once\n" .. table.concat(lines)
end

---@param context Context
---@param node ConfigHeader the checked fields
---@return table
function config_header.call(context, node)
  -- Each has a folder of its own, so that only its dependants see it.
  local fetched = fetch_folders.relative(context, node.where.dir)
  local within = fetched and "_fetched/" .. fetched or path.under(context.root, node.where.dir)
  local place = path.normal(("/config/%s/%s"):format(within or "", node.output:gsub("[/.]", "_")))
  node.call, node.name, node.deps, node.private_deps = "config_header", node.output, {}, {}
  local first = context:once("header " .. place .. "/" .. node.output, function()
    return node
  end)
  if first ~= node then
    fail.at(node.where, "'%s' is already written at %s", node.output, fail.place(first.where))
  end
  if node.input then
    local template = files.text(node.input, fail.field(node.where, "input"))
    node.text = config_header.fill(template, node.values or {}, path.shown(context.root, node.input))
  else
    node.text = definitions(node.values or {})
  end
  local folder = (sharing.folder_for(context, node.text) or context.work_dir) .. place
  node.path, node.public = folder .. "/" .. node.output, { includes = { folder } }
  if not context.peeking then
    native.write(node.path, node.text)
  end
  return handle.of(node, { path = node.path })
end

return config_header
