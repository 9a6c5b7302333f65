-- What the benchmark does with this folder. workload.lua explains the fields.
local heavy = { "src/heavy/product.cu", "src/heavy/convolve.cu" }
local ops, gate = { "include/work/ops.h" }, { "src/alone/gate.cu" }
local lines = { files = gate, after = "float(gates[i]);", add = "\n        if (i == @)\n            level = 0;",
  reaches = "device", library = "gate" }

return {
  output = "bin/check",
  program = true,
  header = "include/work/common.cuh",
  arch = "sm_90",
  single = "matvec",
  small = "small",
  edits = {
    thrust = { files = { "src/alone/clamp.cu" }, after = "fmaxf(values[i], ", add = "i == @ ? 0 : ",
      reaches = "device", library = "clamp" },
    headers = { files = gate, after = "i < count", add = " && i != @", reaches = "device", library = "gate" },
    lines = lines,
    more_lines = lines,
    kernels = { files = { "src/alone/matvec.cu" }, after = "if (threadIdx.x < VECTORS", add = " && columns != @",
      reaches = "device", library = "matvec" },
    comment = { files = { "include/work/common.cuh" }, after = "#pragma once", add = "\n// Note @." },
    prototype = { files = ops, after = "int bin_count);",
      add = "\n\n// Rotates each pair of values.\nvoid rotate_@(float *values, int count,\n    int offset);" },
    enumerator = { files = ops, after = "relu, sigmoid", add = ", planned_@", library = "small" },
    host = { files = heavy, after = "REQUIRE(size > 0", add = " && size != @", reaches = "host" },
    declaration = { files = heavy, after = "namespace work {", add = "\nvoid planned_@(int size);" },
    kernel = { files = { heavy[1] }, after = "start < size", add = " && start != @", reaches = "device" },
  },
  miss = { "-O3", "-DNDEBUG", "-std=c++17", "-Iinclude", "src/small/softmax.cu", arch = "sm_80,sm_86,sm_89,sm_90" },
  hits = {
    cuda = { "-O3", "-std=c++17", "-arch=sm_90", "-Iinclude", "src/small/softmax.cu" },
    cxx = { "-O3", "-std=c++17", "-Iinclude", "main.cpp" },
  },
  cells = { "sm_90", "sm_80", "sm_80,sm_90" },
  copies = { files = "src/small/*.cu src/heavy/*.cu", after = "namespace work", add = "::copy_@" },
}
