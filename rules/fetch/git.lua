-- Brings the files of a git commit, with those of its submodules.
local address = require "rules.fetch.address"
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local programs = require "rules.programs"

local git = {}

---A hook of git's runs with these variables set, and they would lead to the user's own repository.
local UNSET = [[GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_COMMON_DIR
  GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_NAMESPACE GIT_PREFIX GIT_CONFIG
  GIT_QUARANTINE_PATH GIT_DEFAULT_HASH]]

---The user's settings for credentials, proxies and mirrors apply. These would change the files, or leave a process.
local SETTINGS = [[core.autocrlf=false core.eol=lf core.symlinks=true core.attributesFile=/dev/null
  core.hooksPath=/dev/null core.fsmonitor=false gc.auto=0 maintenance.auto=false]]

---@return string[]
local function command()
  local argv = { "env" }
  for name in UNSET:gmatch("%S+") do
    list.push(argv, "-u", name)
  end
  list.push(argv, "GIT_LFS_SKIP_SMUDGE=1", "GIT_ATTR_NOSYSTEM=1", "git")
  for setting in SETTINGS:gmatch("%S+") do
    list.push(argv, "-c", setting)
  end
  return argv
end

---@param node Fetched
---@param draft string
---@return string folder
local function bring(node, draft)
  local folder, shown = draft .. "/checkout", address.shown(node.git)
  ---@return string? output, string? problem
  local function try(...)
    local status, out, errors = native.run(list.join(command(), { ... }), native.kind(folder) and folder or draft)
    return status == 0 and out or nil, (programs.complaint(out, errors):gsub("%a+://%S+", address.shown))
  end
  local function refuse(field, problem)
    return fail.at(fail.field(node.where, field), "cannot fetch '%s' from %s: %s", node.name, shown, problem)
  end
  local function run(...)
    local out, problem = try(...)
    return out or refuse("git", problem)
  end
  native.note(("cubuild: fetching '%s' from %s"):format(node.name, shown))
  -- A git that is too old for SHA-256 has no such option.
  run("init", "-q", "--template=", folder, #node.rev == 64 and "--object-format=sha256" or nil)
  run("remote", "add", "--", "origin", node.git)
  -- Not every server gives out a single commit.
  if not try("fetch", "-q", "--depth=1", "--", "origin", node.rev) then
    run("fetch", "-q", "--tags", "--", "origin")
  end
  local commit = (try("rev-parse", "-q", "--verify", node.rev .. "^{commit}") or ""):match("%x+")
  if not commit then
    refuse("rev", "it has no commit " .. node.rev)
  elseif commit ~= node.rev then
    refuse("rev", ("rev is the id of a tag; that of its commit is %s"):format(commit))
  end
  run("checkout", "-q", "--detach", node.rev)
  local update = { "submodule", "-q", "update", "--init", "--recursive", "--checkout", "--depth=1" }
  if native.kind(folder .. "/.gitmodules") and not try(table.unpack(update)) then
    -- The shallow clones must go, or git would go on using them.
    try("submodule", "-q", "deinit", "--force", "--all")
    native.run { "rm", "-rf", folder .. "/.git/modules" }
    run(table.unpack(update, 1, #update - 1))
  end
  local status, out, errors = native.run(list.matches("find . -name .git -prune -exec rm -rf {} +", "%S+"), folder)
  return status == 0 and folder or refuse("git", programs.complaint(out, errors))
end

---Checks the fields, and puts them in their usual form.
---@param node Fetched
---@return Origin
function git.origin(node)
  if node.git:find("^%-") or node.git == "" then
    fail.at(fail.field(node.where, "git"), "'%s' is no address of a repository", address.shown(node.git))
  end
  node.git = address.local_path(node.git, node.where.dir) or node.git
  local rev = node.rev or ""
  if not (rev:find("^%x+$") and (#rev == 40 or #rev == 64)) then
    fail.at(
      fail.field(node.where, "rev"),
      "rev must be a commit's full id%s, since only that always means the same files; `git ls-remote %s` lists some",
      node.rev and (", not '%s'"):format(rev) or "",
      address.shown(node.git)
    )
  end
  node.rev = rev:lower()
  return { key = "git-" .. node.rev, bring = bring }
end

return git
