-- Files and commands. A command is a list of words, and may have `cwd` and a table `env`.
local shell = {}

---@class Command: string[]
---@field cwd string?
---@field env table<string, string>?

---@param text string|number
---@return string
function shell.quote(text)
  return "'" .. tostring(text):gsub("'", [['\'']]) .. "'"
end

---@param command Command
---@param prefix string? goes before the words
---@return string
function shell.line(command, prefix)
  local words = { command.cwd and "cd " .. shell.quote(command.cwd) .. " &&" or nil }
  for name, value in pairs(command.env or {}) do
    words[#words + 1] = ("export %s=%s &&"):format(name, shell.quote(value))
  end
  words[#words + 1] = prefix
  for _, word in ipairs(command) do
    words[#words + 1] = shell.quote(word)
  end
  return table.concat(words, " ")
end

---@param command Command|string a string is a line for the shell
---@return string output of both streams, integer status
function shell.try(command)
  local line = type(command) == "string" and command or shell.line(command)
  local pipe = assert(io.popen("{ " .. line .. "\n} 2>&1 </dev/null"))
  local output = pipe:read("a")
  local _, how, status = pipe:close()
  return output:gsub("\n$", ""), how == "exit" and status or 128 + status
end

---@param command Command|string
---@return string output
function shell.run(command)
  local output, status = shell.try(command)
  if status ~= 0 then
    local line = type(command) == "string" and command or table.concat(command, " ")
    error(("status %d from %s\n%s"):format(status, line, output:sub(-2000)), 0)
  end
  return output
end

---@param name string
---@return string? path
function shell.find(name)
  local path, status = shell.try("command -v " .. shell.quote(name))
  return status == 0 and shell.run { "realpath", "-s", path } or nil
end

---@param path string
---@return string?
function shell.read(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a")
end

---@param path string
---@param content string
---@param mode string? "a" appends
function shell.write(path, content, mode)
  local file = assert(io.open(path, mode or "w"))
  assert(file:write(content))
  assert(file:close())
end

---@param ... string
function shell.remove(...)
  shell.run { "rm", "-rf", "--", ... }
end

---Makes `to` a copy of `from`, with its times.
---@param from string
---@param to string
function shell.copy(from, to)
  shell.remove(to)
  shell.run { "mkdir", "-p", to }
  shell.run { "cp", "-a", from .. "/.", to }
end

return shell
