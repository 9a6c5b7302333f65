-- Works out which files a target compiles, and with which source groups' settings.
local arch = require "rules.arch"
local fail = require "lua.fail"
local files = require "lua.files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local settings = require "lua.settings"

local sources = {}

sources.LANGUAGES = { cu = "cuda", c = "c", cpp = "c++", cc = "c++", cxx = "c++", C = "c++", ["c++"] = "c++" }
sources.HEADERS = list.set { "h", "hh", "hpp", "hxx", "h++", "cuh", "inl", "inc", "ipp", "tcc", "tpp" }

---The groups that a file is in, the earliest first. Files in the same groups share one chain.
---@class Chain
---@field groups Group[]
---@field language string?
---@field longer table<Group, Chain>

---Files of one language in one chain.
---@class Batch
---@field groups Group[]
---@field language "c"|"c++"|"cuda"
---@field files string[]

---@class Selection
---@field batches Batch[]
---@field groups Group[] those that are built
---@field generators Generator[] those that stand in `sources`
---@field defines string[] from `provides`
---@field left_out boolean? some group supports nothing that is asked for

---@class Picking: Selection
---@field context Context
---@field target Declared
---@field layers Layer[]
---@field where Where
---@field order string[]
---@field chains table<string, Chain>
---@field root Chain
---@field named table<string, true> files that are built even if they are a fallback
---@field spare table<string, true> fallbacks that are not needed
---@field dropped table<string, true>

---@param chain Chain
---@param groups Group[]
---@return Chain
local function extended(chain, groups)
  for _, group in ipairs(groups) do
    if not list.has(chain.groups, group) then
      chain.longer[group] = chain.longer[group]
        or { groups = list.join(chain.groups, { group }), language = group.language or chain.language, longer = {} }
      chain = chain.longer[group]
    end
  end
  return chain
end

---@param self Picking
---@param entry Entry not a group
---@return string[]
local function files_of(self, entry)
  if type(entry) == "table" and entry.call then
    return entry.generated
  elseif self.context.generated[entry] then
    return { entry }
  end
  ---@cast entry string|Glob
  return files.expand(entry, self.where)
end

---Sets `marks[file] = value` for every file of `entries`.
---@param self Picking
---@param entries Entry[]
---@param marks table<string, true>
---@param value true?
local function mark(self, entries, marks, value)
  for _, entry in ipairs(entries) do
    if type(entry) == "table" and entry.entries then
      mark(self, entry.entries, marks, value)
      mark(self, entry.fallback or {}, marks, value)
    else
      for _, file in ipairs(files_of(self, entry)) do
        marks[file] = value
      end
    end
  end
end

---Whether sources in `groups` are built. Fails when they cannot be, and may not be left out.
---@param self Picking
---@param groups Group[]
---@return boolean built, Image[]? images when `supports` or `provides` makes them matter
local function is_built(self, groups)
  local merged = settings.merge(list.join(self.layers, groups))
  if not (merged.constraints[1] or groups[#groups].provides) then
    return true, nil
  end
  local images, culprit = self.context:images(merged)
  local may_go = list.find(groups, function(group)
    return group.optional or group.fallback
  end)
  if culprit and not may_go then
    fail.at(
      culprit.where,
      "a source group of '%s' supports %s, and the build asks for %s; add one that it supports, "
        .. "or give the group optional = true or a fallback",
      self.target.name,
      culprit.text,
      arch.text(self.context:asked(merged.arch))
    )
  end
  return not culprit, images
end

---@param name string
---@param images Image[]|{ numbers: string } a portable CMakeLists.txt has a variable for the numbers
---@return string[]
local function provided(name, images)
  local numbers = list.unique(list.map(images, function(image)
    return image.number * 10
  end))
  return { name .. "=1", name .. "_ARCHS=" .. (images.numbers or table.concat(numbers, ",")) }
end

---Whether the globs of a built group take fallbacks too: it says when its files are built, and is
---not a wide glob over its own fallback.
---@param self Picking
---@param group Group
---@return boolean
local function insists(self, group)
  if not group.fallback then
    return group.supports ~= nil
  end
  local others = {}
  mark(self, group.entries, others, true)
  mark(self, group.fallback, others, nil)
  return next(others) == nil
end

local place

---@param self Picking
---@param group Group
---@param outer Group[]
---@param named boolean
local function place_group(self, group, outer, named)
  local groups = list.join(outer, { group })
  local built, images = is_built(self, groups)
  if built then
    place(self, group.entries, groups, named or insists(self, group))
    mark(self, group.fallback or {}, self.spare, true)
    list.push(self.groups, group)
    list.extend(self.defines, group.provides and images and provided(group.provides, images))
  else
    self.left_out = true
    mark(self, group.entries, self.dropped, true)
    mark(self, group.fallback or {}, self.dropped, nil)
    place(self, group.fallback or {}, outer, true)
  end
end

---@param self Picking
---@param entries Entry[]
---@param groups Group[]
---@param named boolean
function place(self, entries, groups, named)
  local chains, order = self.chains, self.order
  local fresh = extended(self.root, groups)
  for _, entry in ipairs(entries) do
    local is_path = type(entry) == "string"
    if not is_path and entry.entries then
      place_group(self, entry --[[@as Group]], groups, named)
    else
      local generator = is_path and self.context.generated[entry] or not is_path and entry.call and entry
      if generator and not list.has(self.generators, generator) then
        list.push(self.generators, generator)
      end
      for _, file in ipairs(files_of(self, entry)) do
        local chain = chains[file]
        order[#order + 1] = not chain and file or nil
        chains[file] = chain and extended(chain, groups) or fresh
        self.named[file] = self.named[file] or named or is_path or nil
      end
    end
  end
end

---@param self Picking
local function apply_exclude(self)
  for _, pattern in ipairs(self.target.exclude or {}) do
    if type(pattern) == "string" and native.kind(pattern) == "folder" then
      for _, file in ipairs(self.order) do
        self.dropped[file] = self.dropped[file] or path.under(pattern, file) and true
      end
    else
      local found = type(pattern) == "table" and native.glob(pattern.folder, pattern.pattern)
      for _, file in ipairs(found or files.expand(pattern, fail.field(self.target.where, "exclude"))) do
        self.dropped[file] = true
      end
    end
  end
end

---@param self Picking
---@param file string
---@param chain Chain
---@return string? language nil for a file that is not compiled
local function language_of(self, file, chain)
  local extension = path.extension(file)
  if sources.HEADERS[extension] then
    return nil
  end
  local language = chain.language or sources.LANGUAGES[extension]
  if not (language or self.context.generated[file]) then
    local shown = path.shown(self.context.root, file)
    fail.at(self.where, "cannot tell the language of '%s'; exclude it, or put it in a group with language", shown)
  end
  return language
end

---@param self Picking
local function fill_batches(self)
  local by_chain = {}
  for _, file in ipairs(self.order) do
    local chain = self.chains[file]
    local wanted = not self.dropped[file] and (self.named[file] or not self.spare[file])
    local language = wanted and language_of(self, file, chain)
    if language and by_chain[chain] == nil then
      by_chain[chain] = (not chain.groups[2] or is_built(self, chain.groups)) and {}
    end
    local batches = by_chain[chain]
    if language and batches then
      if not batches[language] then
        batches[language] = { groups = chain.groups, language = language, files = {} }
        list.push(self.batches, batches[language])
      end
      local batch = batches[language].files
      batch[#batch + 1] = file
    end
  end
end

---@param context Context
---@param target Declared
---@param layers Layer[] the target's settings
---@return Selection
function sources.select(context, target, layers)
  local self = { context = context, target = target, layers = layers, where = fail.field(target.where, "sources") }
  self.root, self.order, self.chains = { groups = {}, longer = {} }, {}, {}
  self.named, self.spare, self.dropped = {}, {}, {}
  self.batches, self.groups, self.generators, self.defines = {}, {}, {}, {}
  place(self, target.sources, {}, false)
  apply_exclude(self)
  fill_batches(self)
  return self
end

return sources
