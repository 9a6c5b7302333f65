-- clang's own CUDA header includes two headers that a toolkit may lack.
local native = require "native"

local stand_ins = {}

---A toolkit without cuRAND lacks this one. CUDA 13 lacks the other, which only an older clang includes.
stand_ins.CURAND = "curand_mtgp32_kernel.h"

---A folder with an empty file for each.
---@param context Context
---@return string
function stand_ins.folder(context)
  return context:once("stand-in headers", function()
    local folder = context.build_dir .. "/.cubuild/editor"
    for _, name in ipairs { stand_ins.CURAND, "texture_fetch_functions.h" } do
      native.write(folder .. "/" .. name, "/* Stands in for a header that clang expects of the toolkit. */\n")
    end
    return folder
  end)
end

return stand_ins
