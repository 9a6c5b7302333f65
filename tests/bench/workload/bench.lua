-- What the benchmark does with this folder. workload.lua explains the fields.
local heavy = { "src/heavy/product.cu", "src/heavy/convolve.cu" }

return {
  output = "bin/check",
  program = true,
  header = "include/work/common.cuh",
  images = 4,
  edits = {
    comment = { files = { "include/work/common.cuh" }, after = "#pragma once", add = "\n// Note @." },
    host = { files = heavy, after = "REQUIRE(size > 0", add = " && size != @" },
    declaration = { files = heavy, after = "namespace work {", add = "\nvoid planned_@(int size);" },
    kernel = { files = { heavy[1] }, after = "start < size", add = " && start != @" },
  },
  miss = { "-O3", "-DNDEBUG", "-std=c++17", "-Iinclude", "src/small/softmax.cu", arch = "sm_80,sm_86,sm_89,sm_90" },
  cells = { ampere = "80-real", hopper = "90-real", both = "80-real;90-real" },
  copies = { files = "src/small/*.cu src/heavy/*.cu", after = "namespace work", add = "::copy_@" },
}
