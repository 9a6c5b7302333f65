-- The CUDA compiler that the user names, with --cudacxx or else with CUDACXX.
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"

local named = {}

---@class NamedCompiler
---@field program string as it is written
---@field flags string[] those that follow it in CUDACXX
---@field origin string how it was named, for messages

---@param request Request
---@return NamedCompiler?
local function find(request)
  if request.cudacxx then
    return { program = request.cudacxx, flags = {}, origin = "--cudacxx " .. request.cudacxx }
  end
  local program, flags = programs.command("CUDACXX", request.root)
  return program and { program = program, flags = flags, origin = "CUDACXX=" .. native.getenv("CUDACXX") }
end

---The named compiler if it is clang, by its own name or by that of the file that it links to. A name
---such as nvcc-clang is that of a wrapper, which gives nvcc its host compiler.
---@param request Request
---@return NamedCompiler?
function named.clang(request)
  -- A variable that cannot be read is refused later, and only if the project has CUDA.
  local ok, found = pcall(find, request)
  if not (ok and found) then
    return nil
  end
  local file = programs.find(found.program, request.root)
  local names = table.concat(list.map({ found.program, file and native.real_path(file) }, path.base), "/")
  return names:find("clang") and not names:find("nvcc") and found or nil
end

---The named compiler if it is any other. `--cudacxx nvcc` chooses the family, and no toolkit.
---@param request Request
---@return NamedCompiler?
function named.nvcc(request)
  return request.cudacxx ~= "nvcc" and not named.clang(request) and find(request) or nil
end

---The toolkit's folder that --cuda-path gives to clang in CUDACXX.
---@param request Request
---@return string?
function named.cuda_path(request)
  local folder
  for _, flag in ipairs((named.clang(request) or {}).flags or {}) do
    folder = flag:match("^%-%-cuda%-path=(.+)") or folder
  end
  return folder and path.resolve(request.root, folder)
end

return named
