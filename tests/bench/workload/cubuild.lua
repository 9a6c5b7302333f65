project { name = "work" }
defaults { arch = { "sm_80", "sm_86", "sm_89", "sm_90" }, std = "c++17", includes = "include" }

local ops = library { name = "ops", sources = { "src/small/*.cu", "src/heavy/*.cu", "src/clamp.cu" } }
local linked = library { name = "linked", sources = "src/linked/*.cu", rdc = true }
executable { name = "check", sources = "main.cpp", deps = { ops, linked } }

matrix { arch = { ampere = "sm_80", hopper = "sm_90", both = { "sm_80", "sm_90" } } }
