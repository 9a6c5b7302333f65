-- compile_commands.json, for editors. They read it with clang, so CUDA sources get clang's flags.
local compile = require "rules.compile"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local stand_ins = require "rules.compilers.clang.stand_ins"
local toolkit = require "rules.toolkit"

local compile_commands = {}

---@param context Context
---@param unit Unit
---@return string[]
local function cuda_command(context, unit)
  local kit, settings = context:toolkit(), unit.settings
  -- No --cuda-gpu-arch: the host pass reads device code too, and clang may not know the newest names.
  local command = {
    kit.host.path, "-x", "cuda", "--cuda-path=" .. kit.root, "--cuda-host-only", "-nocudalib",
    "-Wno-unknown-cuda-version", "-std=" .. (settings.std or "c++17"),
  }
  list.extend(command, unit.rdc and { "-fgpu-rdc" } or nil)
  list.extend(command, context.cuda.editor_flags(context, settings))
  list.extend(command, compile.preprocessor_flags(settings, toolkit.host_includes(kit)))
  return list.push(command, "-idirafter", stand_ins.folder(context), "-c")
end

---The .cuh files near a unit that no earlier unit has. Without an entry of its own, clangd may take
---one for C++. They are not watched: a new header is no reason to configure again.
---@param context Context
---@param unit Unit
---@param seen table<string, true>
---@return string[]
local function device_headers(context, unit, seen)
  local found = {}
  local function search(folder, pattern)
    if not seen[folder .. "/" .. pattern] and path.under(context.root, folder .. "/") then
      seen[folder .. "/" .. pattern] = true
      for _, file in ipairs(native.glob(folder, pattern, true)) do
        found[#found + 1], seen[file] = not seen[file] and file or nil, true
      end
    end
  end
  for _, folder in ipairs(list.unique(list.map(unit.originals, path.folder))) do
    search(folder, "*.cuh")
  end
  for _, folder in ipairs(unit.settings.includes) do
    search(folder, "**/*.cuh")
  end
  return found
end

---One entry a line. Only the strings go through the encoder, so that a unit's command does so once.
---@param context Context
---@param batches { command: string[], files: string[] }[]
---@return string
local function encode(context, batches)
  local pieces, separator = { "[" }, "\n"
  for _, batch in ipairs(batches) do
    local arguments = table.concat(list.map(batch.command, native.json), ", ")
    local start = ('{"directory": %s, "arguments": [%s, '):format(native.json(context.root), arguments)
    for _, file in ipairs(batch.files) do
      local name = native.json(file)
      list.push(pieces, separator, start, name, '], "file": ', name, "}")
      separator = ",\n"
    end
  end
  return table.concat(list.push(pieces, "\n]\n"))
end

---@param context Context
function compile_commands.write(context)
  local batches, seen = {}, {}
  for _, target in ipairs(context.targets) do
    for _, unit in ipairs(target.units) do
      local is_cuda = unit.language == "cuda"
      local command = is_cuda and cuda_command(context, unit)
        or list.join(compile.host_command(context, target, unit), compile.language_flags(context, unit))
      local headers = is_cuda and device_headers(context, unit, seen) or {}
      list.push(batches, { command = command, files = list.join(unit.originals, headers) })
    end
  end
  local is_text, text = pcall(encode, context, batches)
  if is_text then
    native.write(context.build_dir .. "/compile_commands.json", text)
  else
    native.note("cubuild: compile_commands.json is not written, since some name or value is not UTF-8")
  end
end

return compile_commands
