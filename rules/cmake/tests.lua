-- The tests, for CTest. It runs each through the script, since its own `expect` would ignore the
-- exit status and has another syntax.
local Text = require "rules.cmake.text"
local list = require "lua.list"
local test_script = require "rules.test_script"

local tests = {}

---@param project CMakeProject
function tests.write(project)
  local context, text = project.context, project.text
  if not context.planned_tests[1] then
    return
  end
  local binary, build = Text.variable("CMAKE_CURRENT_BINARY_DIR"), context.description.project.name .. ".tests"
  local needs = {}
  for _, target in ipairs(context.targets) do
    list.extend(needs, list.map(target.default ~= false and target.products or {}, function(product)
      return product.path
    end))
  end
  text:line("", "# CTest builds nothing unless a test does.", "enable_testing()")
  text:call("add_custom_target", { build })
  text:call("add_test", { "NAME", build }, {
    { "COMMAND", Text.variable("CMAKE_COMMAND"), "--build", Text.variable("CMAKE_BINARY_DIR"), "--target", build },
  })
  text:call("set_tests_properties", { build }, { { "PROPERTIES", "FIXTURES_SETUP", build, "TIMEOUT", "0" } })
  for number, test in ipairs(context.planned_tests) do
    list.extend(needs, test.needs)
    text:call("add_test", { "NAME", Text.check(test.name) }, {
      { "COMMAND", "sh", test_script.file(context), tostring(number), binary },
    })
    text:call("set_tests_properties", { test.name }, {
      { "PROPERTIES", "FIXTURES_REQUIRED", build, "SKIP_RETURN_CODE", "77", "TIMEOUT", "0" },
      test.gpus > 0 and { "RESOURCE_LOCK", "gpu" } or nil,
    })
  end
  project:wait_for(build, needs)
end

return tests
