-- The tests as a shell script, for CTest and for standalone files, which cannot call cubuild.
local list = require "lua.list"
local native = require "native"
local quote = require "rules.quote"

local test_script = {}

local START = [=[
# Written by cubuild. Usage: sh tests.sh [NUMBER FOLDER]
# Runs every test in turn, or only that one on what is built in FOLDER, exiting with 77 for a skip.
only=${1:-} built=${2:-%s}
]=]

local FUNCTIONS = [=[
number=0 passed=0 skipped=0 failed=0
log=$(mktemp) || exit 1
trap 'rm -f "$log"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP

# The UUIDs of the first $gpus visible GPUs from $min_arch on. Fails when there are too few.
find_gpus() {
    [ -n "${CUDA_VISIBLE_DEVICES-all}" ] || return
    nvidia-smi ${CUDA_VISIBLE_DEVICES:+"--id=$CUDA_VISIBLE_DEVICES"} \
        --query-gpu=uuid,compute_cap --format=csv,noheader 2>/dev/null |
        awk -F '[,.]' -v wanted="$gpus" -v least="$min_arch" '
            NF == 3 && $2 * 10 + $3 >= least && found < wanted { list = list (found++ ? "," : "") $1 }
            END { print list; exit found < wanted }'
}

# timeout leads a process group of its own, which is ended with the command.
execute() {
    (cd "$cwd" && exec timeout -k 2 "$seconds" env "$@") </dev/null >"$log" 2>&1 &
    group=$!
    trap 'kill -s KILL -- "-$group"; exit 130' INT TERM HUP
    wait "$group"
    status=$?
    kill -s KILL -- "-$group" 2>/dev/null
}

# Sets $verdict and $reason.
judge() {
    verdict=FAIL reason=
    : >"$log"
    if [ -n "$skip_reason" ]; then
        verdict=SKIP reason=$skip_reason
        return
    elif [ "$gpus" -eq 0 ]; then
        execute "$@"
    elif chosen=$(find_gpus); then
        execute "CUDA_VISIBLE_DEVICES=$chosen" "$@"
    else
        verdict=SKIP reason="needs $gpus GPU(s)"
        [ "$min_arch" -eq 0 ] || reason="$reason of sm_$min_arch or later"
        reason="$reason, and nvidia-smi lists too few"
        return
    fi
    if [ "$status" -ne 0 ] && [ "$status" -eq "$skip_code" ]; then
        verdict=SKIP reason="exit status $status, its skip_code"
    elif [ "$status" -eq 124 ]; then
        reason="ran past its limit of $seconds s, or exit status 124"
    elif [ "$status" -ne 0 ]; then
        reason="exit status $status"
    elif [ -n "$expect" ] && ! { cat "$log" && echo; } | LC_ALL=C grep -aqE -e "$expect"; then
        reason="its output does not match '$expect'"
    else
        verdict=PASS
    fi
}

run_test() {
    number=$((number + 1))
    [ "${only:-$number}" = "$number" ] || return 0
    name=$1 cwd=$2 seconds=$3 expect=$4 skip_code=$5 gpus=$6 min_arch=$7 skip_reason=$8
    shift 8
    judge "$@"
    printf '%s %s%s\n' "$verdict" "$name" "${reason:+: $reason}"
    [ "$verdict$only" = PASS ] || cat "$log"
    case $verdict in
    PASS) passed=$((passed + 1)) ;;
    SKIP) skipped=$((skipped + 1)) ;;
    FAIL) failed=$((failed + 1)) ;;
    esac
}

]=]

local END = [=[

[ -n "$only" ] || echo "$passed passed, $skipped skipped, $failed failed"
[ -z "$only" ] || [ "$skipped" -eq 0 ] || exit 77
[ "$failed" -eq 0 ]
]=]

---gen/emit/tests.c knows this name too.
---@param context Context
---@return string
function test_script.file(context)
  return context.build_dir .. "/.cubuild/tests.sh"
end

---What CMake makes in a folder of its own.
---@param context Context
---@return string[]
local function built_paths(context)
  local paths = list.map(context.generators, function(generator)
    return generator.when ~= "configure" and generator.dir
  end)
  for _, target in ipairs(context.targets) do
    for _, product in ipairs(target.products) do
      list.push(paths, product.path)
    end
  end
  return paths
end

---@param context Context
---@param tests PlannedTest[]
function test_script.write(context, tests)
  local folder, paths = context.build_dir, built_paths(context)
  local function spell(word)
    local marked = tostring(word):gsub("()" .. folder:gsub("%p", "%%%0"), function(at)
      return list.find(paths, function(built)
        return word:sub(at, at + #built - 1) == built
      end) and "\0"
    end)
    return (quote.shell(marked):gsub("%z", "'\"$built\"'"))
  end
  local lines = list.map(tests, function(each)
    local words = { each.name, each.cwd, each.milliseconds / 1000, each.expect, each.skip_code, each.gpus }
    -- env would take a program with = in its path for a variable.
    local guard = (each.command[1] .. folder):find("=", 1, true) and { "nice", "-n", "0" }
    words = list.join(words, { each.min_arch, each.skip_reason }, each.env, guard or nil, each.command)
    return "run_test " .. table.concat(list.map(words, spell), " ") .. "\n"
  end)
  native.write(test_script.file(context), START:format(quote.shell(folder)) .. FUNCTIONS .. table.concat(lines) .. END)
end

return test_script
