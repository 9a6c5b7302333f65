-- Asks pkg-config about the packages of the system that programs are built for.
local host = require "rules.host"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local quote = require "rules.quote"
local triple = require "rules.triple"

local pkg_config = {}

---@param context Context
---@return string? program, boolean? knows_target it was made for the target, or is the user's choice
local function find(context)
  local cross, named = context:cross(), native.getenv("PKG_CONFIG")
  local special = named or cross and cross.triple and triple.plain(cross.triple) .. "-pkg-config"
  local found = special and programs.find(special, context.root)
  return found or not named and programs.find("pkg-config", context.root) or nil, found ~= nil
end

---The variables that keep pkg-config to the target's packages. Those that the user has set stay.
---@param context Context
---@return string[] environment, string? libdir
function pkg_config.target_environment(context)
  local cross, libdir = context:cross(), native.getenv("PKG_CONFIG_LIBDIR")
  if not cross then
    return {}, libdir
  end
  local program, knows_target = find(context)
  if not libdir and (cross.sysroot or not knows_target) then
    local name = triple.plain(cross.triple or host.triple(context:host().cxx))
    local inner = cross.sysroot and { "/usr/local/lib", "/usr/local/share", "/usr/lib64", "/usr/lib" }
      or { "/usr/" .. name .. "/lib" }
    libdir = table.concat(list.map(list.join({ "/usr/lib/" .. name }, inner, { "/usr/share" }), function(folder)
      return (cross.sysroot or "") .. folder .. "/pkgconfig"
    end), ":")
  end
  local sysroot = native.getenv("PKG_CONFIG_SYSROOT_DIR") or cross.sysroot
  return list.join(
    { program and "PKG_CONFIG=" .. program },
    { libdir and "PKG_CONFIG_LIBDIR=" .. libdir },
    { sysroot and "PKG_CONFIG_SYSROOT_DIR=" .. sysroot }
  ), libdir
end

---pkg-config puts the sysroot before every folder, also before those of a package outside it.
---@param context Context
---@param line string
---@return string[]
local function words_of(context, line)
  local sysroot = (context:cross() or {}).sysroot
  return list.map(quote.words(line) or {}, function(word)
    local option, folder = word:match("^(%-[IL])(/.*)")
    local inner = sysroot and folder and not native.kind(folder) and path.under(sysroot, folder)
    local is_outside = inner and not inner:find("^usr/") and native.kind("/" .. inner)
    return is_outside and option .. "/" .. inner or word
  end)
end

---@param context Context
---@param packages string[] such as "zlib >= 1.2"
---@param roots string[] the prefixes to search first
---@return { compile: string[], link: string[] }? flags, string? problem
function pkg_config.ask(context, packages, roots)
  local program = find(context)
  if not program then
    return nil, "pkg-config is not on PATH"
  end
  native.getenv("PKG_CONFIG_SYSROOT_DIR")
  local search = {}
  for _, root in ipairs(roots) do
    list.push(search, root .. "/lib/pkgconfig", root .. "/lib64/pkgconfig", root .. "/share/pkgconfig")
  end
  list.extend(search, list.matches(native.getenv("PKG_CONFIG_PATH") or "", "[^:]+"))
  local environment, libdir = pkg_config.target_environment(context)
  list.push(environment, "PKG_CONFIG_PATH=" .. table.concat(search, ":"))
  local function ask(option, names)
    return native.run(list.join({ program, "--print-errors", option }, names), nil, environment)
  end
  local built_in = libdir or select(2, ask("--variable=pc_path", { "pkg-config" }))
  for _, folder in ipairs(list.extend(search, list.matches(built_in, "[^:\n]+"))) do
    for _, package in ipairs(packages) do
      native.watch(path.resolve(context.root, folder .. "/" .. package:match("^[^%s<>=]*") .. ".pc"))
    end
  end
  local status, compile, errors = ask("--cflags", packages)
  if status ~= 0 then
    return nil, "pkg-config says: " .. programs.complaint(compile, errors)
  end
  local _, link = ask("--libs", packages)
  return { compile = words_of(context, compile), link = words_of(context, link) }
end

return pkg_config
