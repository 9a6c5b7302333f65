-- Paths as text. Nothing here looks at the disk.
local path = {}

---Drops `.`, `..` and doubled or trailing slashes from an absolute path.
---@param absolute string
---@return string
function path.normal(absolute)
  if not (absolute:find("/.", 1, true) or absolute:find("//", 1, true) or absolute:byte(-1) == 47) then
    return absolute
  end
  local parts = {}
  for part in absolute:gmatch("[^/]+") do
    if part == ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  return "/" .. table.concat(parts, "/")
end

---@param name string
---@return boolean
function path.is_absolute(name)
  return name:byte(1) == 47
end

---The absolute path that `name` means in `folder`.
---@param folder string
---@param name string
---@return string
function path.resolve(folder, name)
  return path.normal(path.is_absolute(name) and name or folder .. "/" .. name)
end

---@param name string
---@return string
function path.folder(name)
  return name:match("^(.+)/") or "/"
end

---@param name string
---@return string
function path.base(name)
  return name:match("^.*/(.*)") or name
end

---The part after the base name's last dot, or "".
---@param name string
---@return string
function path.extension(name)
  return name:match("^.*%.([^./]*)$") or ""
end

---The rest of `name` if it lies under `folder`.
---@param folder string
---@param name string
---@return string?
function path.under(folder, name)
  local length = folder == "/" and 0 or #folder
  if name:byte(length + 1) == 47 and name:sub(1, #folder) == folder then
    return name:sub(length + 2)
  end
  return nil
end

---The way from one absolute folder to another, as in "/../lib". It is "" for the same folder.
---@param from string
---@param to string
---@return string
function path.way(from, to)
  local up = ""
  while from ~= to and not path.under(from, to) do
    from, up = path.folder(from), up .. "/.."
  end
  return from == to and up or up .. "/" .. path.under(from, to)
end

---`name` as users know it: relative to `root` where it lies under it.
---@param root string
---@param name string
---@return string
function path.shown(root, name)
  return path.under(root, name) or name
end

return path
