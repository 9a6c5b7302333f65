-- `cubuild doctor`: tries the host compiler, the toolkit, the driver and each GPU.
local Context = require "rules.context"
local arch = require "rules.arch"
local emulator = require "rules.emulator"
local escape = require "rules.compilers.nvcc.escape"
local fail = require "lua.fail"
local host = require "rules.host"
local list = require "lua.list"
local native = require "native"
local programs = require "rules.programs"
local quote = require "rules.quote"
local ready = require "rules.ready"
local toolkit = require "rules.toolkit"

local command = {}

-- Prints the driver's CUDA version, and then a line for each GPU or the reason for having none.
local PROBE = [[
#include <cstdio>
__device__ int answer;
__global__ void probe() { answer = 42; }
int main() {
    int driver = 0, count = 0;
    cudaDriverGetVersion(&driver);
    printf("driver %d\n", driver);
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess)
        printf("none %s\n", cudaGetErrorString(status));
    for (int i = 0; i < count; i++) {
        cudaDeviceProp gpu = {};
        int got = 0;
        cudaGetDeviceProperties(&gpu, i);
        cudaSetDevice(i);
        probe<<<1, 1>>>();
        status = cudaGetLastError();
        if (status == cudaSuccess)
            status = cudaMemcpyFromSymbol(&got, answer, sizeof got);
        printf("gpu %s (sm_%d%d)\t%s\n", gpu.name, gpu.major, gpu.minor,
               got == 42 ? "" : cudaGetErrorString(status));
    }
}
]]

---@class Report
---@field problems integer

---@param report Report
---@param verdict "ok"|"note"|"FAIL"
---@param subject string
---@param text string
local function say(report, verdict, subject, text)
  report.problems = report.problems + (verdict == "FAIL" and 1 or 0)
  io.stdout:write(("%-5s %-14s %s\n"):format(verdict, subject, text))
  io.stdout:flush()
end

---Reports the text that `try` returns, or the error that it raises.
---@param report Report
---@param subject string
---@param try fun(): string
---@param verdict ("note"|"FAIL")? for an error
---@return boolean ok
local function check(report, subject, try, verdict)
  local ok, text = pcall(try)
  say(report, ok and "ok" or verdict or "FAIL", subject, tostring(text))
  return ok
end

---@param report Report
---@param context Context
local function check_libraries(report, context)
  local have, lack = {}, {}
  for _, name in ipairs(list.keys(ready.TOOLKIT_LIBRARIES)) do
    local _, missing = ready.locate(context, ready.TOOLKIT_LIBRARIES[name])
    list.push(missing and lack or have, name)
  end
  say(report, "ok", "libraries", table.concat(have, " "))
  if lack[1] then
    say(report, "note", "libraries", "not installed: " .. table.concat(lack, " "))
  end
  check(report, "device LTO", function()
    context.cuda.check_lto(context)
    return "available"
  end, "note")
end

---Calls `use` with the probe's source, in a folder that is removed afterwards.
---@param use fun(source: string, program: string)
local function with_probe(use)
  local made, printed, why = native.run { "mktemp", "-d", "--tmpdir", "cubuild-doctor.XXXXXX" }
  local folder = made == 0 and printed:match("[^\n]+") or fail.at(nil, "%s", programs.complaint(printed, why))
  local source, program = folder .. "/probe.cu", folder .. "/probe"
  native.write(source, PROBE)
  use(source, program)
  os.remove(source)
  os.remove(program)
  os.remove(folder)
end

---Builds and runs the probe, and returns what it printed: nothing, if this machine cannot run it.
---@param context Context
---@return string
local function run_probe(context)
  local kit = context:toolkit()
  local images = list.filter(kit.gpus() or {}, function(image)
    return list.has(kit.archs, image.name)
  end)
  local flags = context.cuda.arch_flags(arch.sorted(list.join(images, kit.default)))
  for _, folder in ipairs(kit.lib_dirs) do
    list.push(flags, "-L" .. folder)
  end
  local cross = context:cross()
  local before = {} ---@type string[]?
  if cross then
    before = cross.emulator
    toolkit.runtime(context, { "libcudart_static.a" })
    if cross.sysroot and context.cuda.name == "nvcc" then
      list.push(flags, escape.forward("-Xcompiler", "--sysroot=" .. cross.sysroot))
    end
  end
  local status, out, errors
  with_probe(function(source, program)
    local words = list.join(context.cuda.command(context), flags, { source, "-o", program }, context.cuda.runtime_flags)
    status, out, errors = native.run(words)
    if status == 0 and before then
      status, out, errors = native.run(list.join(before, { program }))
    end
  end)
  return status == 0 and out or fail.at(nil, "status %d: %s", status, programs.complaint(out, errors))
end

---Asks the launcher whether it can follow this toolkit's plans.
---@param report Report
---@param context Context
local function check_stages(report, context)
  local launcher = { native.real_path("/proc/self/exe"), "launch", "--check" }
  local notes = {}
  with_probe(function(source, program)
    for _, arguments in ipairs(context.cuda.samples(source, program)) do
      local _, out, errors = native.run(list.join(launcher, context.cuda.command(context), arguments))
      for line in (out ~= "" and out or errors):gmatch("[^\n]+") do
        list.push(notes, not line:find("^staged: ") and line or nil)
      end
    end
  end)
  for _, note in ipairs(list.unique(notes)) do
    say(report, "note", "stages", note)
  end
  if not notes[1] then
    say(report, "ok", "stages", "compiles and device links run in stages, and every rung of the cache is on")
  end
end

---@param report Report
---@param kit Toolkit
---@param probed string
local function check_gpus(report, kit, probed)
  local driver = math.tointeger(tonumber(probed:match("^driver (%d+)"))) or 0
  local major, minor = driver // 1000, driver % 1000 // 10
  local supports = ("supports CUDA %d.%d"):format(major, minor)
  if driver == 0 then
    return say(report, "note", "driver", "none: programs can be built here, but not run; name GPUs with --arch")
  elseif major < kit.version.major then
    say(report, "FAIL", "driver", supports .. ", and cannot run this toolkit's programs; update it")
  elseif major == kit.version.major and minor < kit.version.minor then
    say(report, "note", "driver", supports .. ": it runs this toolkit's machine code, but not its PTX")
  else
    say(report, "ok", "driver", supports)
  end
  for reason in probed:gmatch("\nnone ([^\n]*)") do
    say(report, "note", "GPU", "none: " .. reason)
  end
  for name, problem in probed:gmatch("\ngpu ([^\t]*)\t([^\n]*)") do
    local works = problem == ""
    say(report, works and "ok" or "FAIL", "GPU", name .. (works and " runs a kernel" or ": " .. problem))
  end
end

---The target's driver and GPUs are out of reach, so this reports how its programs run here.
---@param report Report
---@param cross Cross
local function check_emulator(report, cross)
  if not cross.emulator then
    say(report, "note", "emulator", "none, so programs and tests do not run here; " .. emulator.advice(cross))
  elseif cross.emulator[1] then
    say(report, "ok", "emulator", table.concat(list.map(cross.emulator, quote.shell), " ") .. " runs the test program")
  end
  say(report, "note", "GPU", "the target's are not checked; name them with --arch")
end

---@param request Request
---@return string
function command.run(request)
  local context, report, probed = Context.new(request, true), { problems = 0 }, ""
  local cross = context:cross()
  if cross then
    local sysroot = cross.sysroot and "the sysroot " .. cross.sysroot or "no sysroot"
    say(report, "ok", "target", ("%s, with %s"):format(cross.triple or "this machine's processor", sysroot))
  end
  local builds = check(report, "host compiler", function()
    local family, found = host.identify(context:host().for_cuda)
    return ("%s %s (%s)"):format(family, found, context:host().for_cuda.path)
  end) and check(report, "toolkit", function()
    context.cuda.check_host(context)
    return context:toolkit().title
  end)
  if builds then
    say(report, "ok", "architectures", table.concat(context:toolkit().archs, " "))
    check_libraries(report, context)
    builds = check(report, "test program", function()
      probed = run_probe(context)
      return "compiles and links"
    end)
  end
  if builds then
    check_stages(report, context)
    if cross then
      check_emulator(report, cross)
    else
      check_gpus(report, context:toolkit(), probed)
    end
  end
  return report.problems == 0 and "" or fail.at(nil, "doctor found %d problem(s)", report.problems)
end

return command
