-- The tests, for CTest.
local Text = require "rules.cmake.text"
local Variant = require "rules.cmake.portable.variant"
local arch = require "rules.arch"
local generated = require "rules.cmake.portable.generated"
local list = require "lua.list"
local path = require "lua.path"
local targets = require "rules.cmake.portable.targets"

local tests = {}

local DEFAULT_SECONDS = 600

local CHECKER = [==[
# Writes the script for what CTest cannot check: it skips a test with the status 125 if GPUs are missing,
# and fails it if a pattern is not in its output. Usage: GPUS MIN_ARCH SKIP_CODE =PATTERN COMMAND...
function(cubuild_write_checker file)
  file(CONFIGURE OUTPUT "${file}" @ONLY CONTENT [=[
gpus=$1 least=$2 skip_code=$3 pattern=${4#=}
shift 4
if [ "$gpus" -gt 0 ]; then
    CUDA_VISIBLE_DEVICES=$([ -z "${CUDA_VISIBLE_DEVICES-all}" ] ||
        nvidia-smi ${CUDA_VISIBLE_DEVICES:+"--id=$CUDA_VISIBLE_DEVICES"} --query-gpu=uuid,compute_cap \
            --format=csv,noheader 2>/dev/null |
        awk -F '[,.]' -v least="$least" 'NF == 3 && $2 * 10 + $3 >= least { print $1 }' | head -n "$gpus")
    [ "$(echo $CUDA_VISIBLE_DEVICES | wc -w)" -eq "$gpus" ] || { echo "needs $gpus GPU(s)"; exit 125; }
    export CUDA_VISIBLE_DEVICES="$(echo $CUDA_VISIBLE_DEVICES | tr ' ' ,)"
fi
output=$("$@" 2>&1)
status=$?
printf '%s\n' "$output"
[ "$status" -eq 0 ] || exit $((status == skip_code ? 125 : 1))
printf '%s\n' "$output" | LC_ALL=C grep -aqE -e "$pattern" || { echo "no line matches '$pattern'"; exit 1; }
]=])
endfunction()]==]

local DISCOVERY = [==[
# Writes the script by which CTest asks a GoogleTest or Catch2 program for its tests. A program that lists
# none, or whose names CMake's lists cannot hold, is run whole.
function(cubuild_write_discovery file)
  file(CONFIGURE OUTPUT "${file}" @ONLY CONTENT [=[
cmake_policy(VERSION 3.25)
function(cubuild_discover name framework)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FOLDER" "BEFORE;PROGRAM;VARIABLES;PROPERTIES")
  macro(ask)
    execute_process(COMMAND env ${arg_VARIABLES} ${arg_PROGRAM} ${ARGN} WORKING_DIRECTORY "${arg_FOLDER}"
      TIMEOUT 60 OUTPUT_VARIABLE listing ERROR_QUIET)
  endmacro()
  if(framework STREQUAL "gtest")
    ask(--gtest_list_tests)
    string(REGEX REPLACE "  # [^\n]*" "" listing "${listing}")
    set(skipped "\\[  SKIPPED \\]|YOU HAVE 1 DISABLED TEST")
  else()
    ask(--list-test-names-only)
    if(listing STREQUAL "")
      ask(--list-tests --verbosity quiet)
    endif()
    set(skipped "test cases: 1 \\| 1 skipped")
  endif()
  set(names "")
  if(NOT listing MATCHES "[][;\\\"*]|(^|\n)(exclude:|[-~])")
    string(REGEX MATCHALL "[^\n]+" lines "${listing}")
  endif()
  foreach(line IN LISTS lines)
    if(framework STREQUAL "catch2")
      string(REPLACE "," "\\," filter "${line}")
    elseif(line MATCHES "^[^ ]+[.]$")
      set(suite "${line}")
      continue()
    elseif(suite AND line MATCHES "^  ([^ ]+)$")
      set(line "${suite}${CMAKE_MATCH_1}")
      set(filter "--gtest_filter=${line}")
    else()
      continue()
    endif()
    add_test("${name}/${line}" ${arg_BEFORE} ${arg_PROGRAM} "${filter}")
    set_tests_properties("${name}/${line}" PROPERTIES SKIP_REGULAR_EXPRESSION "${skipped}")
    list(APPEND names "${name}/${line}")
  endforeach()
  if(NOT names)
    add_test("${name}" ${arg_BEFORE} ${arg_PROGRAM})
    set(names "${name}")
  endif()
  set_tests_properties(${names} PROPERTIES ${arg_PROPERTIES} ENVIRONMENT "${arg_VARIABLES}")
endfunction()
]=])
endfunction()]==]

---@param variant Variant
---@param code string a function that writes a script
---@param name string
---@return string path
local function script(variant, code, name)
  local file = Variant.BINARY_DIR .. "/" .. name
  return variant.context:once(file, function()
    variant:call(variant:define(code), { file })
    return file
  end)
end

---@param variant Variant
---@param node DeclaredTest
---@return string[] command, Node[] needed
local function command_of(variant, node)
  local command, needed = {}, list.join(node.deps)
  for at, word in ipairs(node.run) do
    if type(word) ~= "string" then
      list.extend(
        command,
        at == 1 and word.call == "executable" and { Text.items_of("CMAKE_CROSSCOMPILING_EMULATOR") } or nil
      )
      list.extend(command, generated.words(variant, word --[[@as OpenTarget]], node.where, "test"))
      list.push(needed, word)
    elseif at == 1 and word:find("/") then
      list.push(command, variant:path(path.resolve(node.where.dir, word)))
    else
      list.push(command, Text.check(word))
    end
  end
  return command, needed
end

---@param variant Variant
---@param node DeclaredTest
---@param number integer
---@param call string[] the arguments of cubuild_discover
local function add_discovered(variant, node, number, call)
  local discovery = script(variant, DISCOVERY, "discover.cmake")
  local file = ("%s/tests/%s_%d.cmake"):format(Variant.BINARY_DIR, node.name:gsub("%W", "_"), number)
  local words = list.map(call, function(word)
    if word:find("^\3") then
      return Text.variable(word:sub(2))
    end
    return word:find("^[%w_.]+$") and word or "[==[" .. word .. "]==]"
  end)
  variant:call(
    "file",
    { "GENERATE", "OUTPUT", file },
    { { "CONTENT", ("cubuild_discover(%s)\n"):format(table.concat(words, " ")) } }
  )
  variant:call("set_property", { "DIRECTORY", "APPEND", "PROPERTY", "TEST_INCLUDE_FILES" }, { { discovery, file } })
end

---@param variant Variant
---@param node DeclaredTest
---@param number integer tells it from tests whose names differ only in punctuation
---@return Node[] needed
local function write_test(variant, node, number)
  local command, needed = command_of(variant, node)
  local folder, skip_code, before = variant:path(node.cwd or assert(node.where.dir)), node.skip_code or 0, {}
  if node.expect or node.gpus > 0 then
    local least = node.min_arch and assert(arch.read_item(node.min_arch.text:lower()))[1].number or 0
    before = list.map({ "sh", script(variant, CHECKER, "check-test.sh"), node.gpus, least, skip_code }, tostring)
    list.push(before, "=" .. Text.check(node.expect or ""))
    skip_code = 125
  end
  local variables = list.map(list.keys(node.env or {}), function(name)
    return Text.check(name .. "=" .. node.env[name])
  end)
  local properties = {
    { "WORKING_DIRECTORY", folder },
    { "TIMEOUT", tostring(node.timeout or DEFAULT_SECONDS) },
  }
  properties[#properties + 1] = skip_code > 0 and { "SKIP_RETURN_CODE", tostring(skip_code) } or nil
  properties[#properties + 1] = node.gpus > 0 and { "RESOURCE_LOCK", "gpu" } or nil
  if node.discover then
    local call = list.join({ node.name, node.discover, "FOLDER", folder, "BEFORE" }, before, { "PROGRAM" }, command)
    add_discovered(
      variant,
      node,
      number,
      list.join(call, { "VARIABLES" }, variables, { "PROPERTIES" }, table.unpack(properties))
    )
    return needed
  end
  properties[#properties + 1] = variables[1] and { "ENVIRONMENT", table.concat(variables, ";") }
  variant:block(function(text)
    text:call("add_test", { "NAME", node.name }, { list.join({ "COMMAND" }, before), command })
    text:call("set_tests_properties", { node.name, "PROPERTIES" }, properties)
  end)
  return needed
end

---@param variant Variant
function tests.write(variant)
  local needed, counts = {}, {}
  for at, node in ipairs(variant.context.tests) do
    local stem = Text.check(node.name):gsub("%W", "_")
    variant.where, counts[stem] = node.where, (counts[stem] or 0) + 1
    variant:gap("test " .. node.name)
    if at == 1 then
      variant:lines("enable_testing()")
    end
    list.extend(needed, write_test(variant, node, counts[stem]))
  end
  needed = list.filter(needed, function(node)
    return node.default == false or node.call == "generate"
  end)
  if needed[1] then
    local name = variant:own_name("tests")
    variant:lines(("add_custom_target(%s ALL) # CTest builds nothing itself."):format(name))
    targets.wait_for(variant, name, needed)
  end
end

return tests
