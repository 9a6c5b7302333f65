-- The history test's folder: commands that run in it, and the project's files on disk.
local Folder = {}
Folder.__index = Folder

---@param text string
---@return string
function Folder.quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

---@param path string must be new or empty
function Folder.new(path)
  assert(os.execute("mkdir -p " .. Folder.quote(path)))
  local self = setmetatable({ path = path, files = {}, ever = {} }, Folder)
  assert(self:must("ls -A") == "", path .. " is not empty")
  self.path = self:must("pwd -P"):sub(1, -2)
  return self
end

---@param command string
---@return file* output
function Folder:start(command)
  return assert(io.popen(("cd %s && { %s\n} 2>&1 </dev/null"):format(Folder.quote(self.path), command)))
end

---@param command string
---@return boolean ok, string output
function Folder:run(command)
  local pipe = self:start(command)
  local output = pipe:read("a")
  return pipe:close() == true, output
end

---@param command string
---@return string output
function Folder:must(command)
  local ok, output = self:run(command)
  return assert(ok and output, command .. "\n" .. output)
end

---@param command string
---@return string[]
function Folder:lines(command)
  local lines = {}
  for line in self:must(command):gmatch("[^\n]+") do
    lines[#lines + 1] = line
  end
  return lines
end

---@param path string
---@return string?
function Folder:read(path)
  local file <close> = io.open(self.path .. "/" .. path, "rb")
  return file and file:read("a")
end

---@param path string
---@param content string
function Folder:write(path, content)
  local file <close> = assert(io.open(self.path .. "/" .. path, "wb"))
  assert(file:write(content))
end

---@param map table<string, any>
---@return string[]
function Folder.keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

-- The ways in which an editor, git or a backup puts new text into a file.
local MANNERS = {
  ["in place"] = "cat draft >FILE",
  ["by a rename"] = "mv draft FILE",
  ["with its date kept"] = "{ [ ! -e FILE ] || touch -r FILE draft; } && cp -p draft FILE",
}

---Makes the project hold exactly `files`. A file whose text has a new name is really renamed, and a
---folder goes with its last file.
---@param files table<string, string>
---@param manner string one of MANNERS
---@return string[] written, boolean old_date whether a path got new text and no new date
function Folder:save(files, manner)
  local leaving, written, old_date = {}, {}, false
  for _, path in ipairs(Folder.keys(self.files)) do
    if not files[path] then
      leaving[self.files[path]] = path
    end
  end
  self:must("sleep 0.02") -- past the clock tick of the last build's outputs
  for _, path in ipairs(Folder.keys(files)) do
    local text, file = files[path], "project/" .. path
    if text ~= self.files[path] then
      local from = not self.files[path] and leaving[text]
      self:write("draft", text)
      local put = from and ("mv project/%s FILE"):format(from) or MANNERS[manner]
      self:must(("mkdir -p %s && %s"):format(file:match("(.*)/"), (put:gsub("FILE", file))))
      old_date = old_date or from and self.ever[path] or self.files[path] and manner == "with its date kept"
      written[#written + 1], self.ever[path], leaving[text] = path, true, nil
    end
  end
  for path in pairs(self.files) do
    if not files[path] then
      self:must(("rm -f project/%s && { rmdir project/%s || true; }"):format(path, path:match("(.*)/")))
    end
  end
  self.files = files
  return written, old_date or false
end

---Removes, cuts, extends or changes one bit of a file.
---@param path string
---@return boolean whether it was there
function Folder:damage(path)
  local content, how = self:read(path), math.random(4)
  if not content then
    return false
  end
  local at = math.random(math.max(#content, 1))
  if how == 1 or content == "" then
    os.remove(self.path .. "/" .. path)
  elseif how == 2 then
    self:write(path, content:sub(1, at - 1))
  elseif how == 3 then
    self:write(path, content .. content:sub(at))
  else
    local flipped = string.char(content:byte(at) ~ 1 << math.random(0, 7))
    self:write(path, content:sub(1, at - 1) .. flipped .. content:sub(at + 1))
  end
  return true
end

return Folder
