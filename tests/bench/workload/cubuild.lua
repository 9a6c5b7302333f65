project { name = "work" }
defaults { arch = { "sm_80", "sm_86", "sm_89", "sm_90" }, std = "c++17", includes = "include" }

local ops = library { name = "ops", sources = { "src/small/*.cu", "src/heavy/*.cu" } }
local linked = library { name = "linked", sources = "src/linked/*.cu", rdc = true }

-- The benchmark also builds each of these by itself.
local clamp = library { name = "clamp", sources = "src/alone/clamp.cu" }
local gate = library { name = "gate", sources = "src/alone/gate.cu" }
local matvec = library { name = "matvec", sources = "src/alone/matvec.cu" }

-- Twelve small sources, for the cases that are about such.
library { name = "small", sources = { "src/small/*.cu", "src/more/*.cu" }, default = false }

executable { name = "check", sources = "main.cpp", deps = { ops, linked, clamp, gate, matvec } }

matrix { arch = { ampere = "sm_80", hopper = "sm_90", both = { "sm_80", "sm_90" } } }
