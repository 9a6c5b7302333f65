-- This machine's GPUs.
local arch = require "rules.arch"
local list = require "lua.list"
local native = require "native"

local gpus = {}

---Machine code for each kind of GPU that is visible, or nil when there is none.
---@param toolkit Toolkit
---@return Image[]?
function gpus.images(toolkit)
  -- The answer changes when the build folder moves to a machine with another driver or GPU.
  native.getenv("CUDA_VISIBLE_DEVICES")
  native.watch("/dev/nvidiactl")
  local status, out = native.run { toolkit.bin .. "/__nvcc_device_query" }
  local names = status == 0 and list.matches(out, "%d%d+") or {}
  local images = arch.sorted(list.map(names, function(name)
    return arch.image("sass", name)
  end))
  return images[1] and images or nil
end

return gpus
