-- Stands in for the C module, with files in memory.
local native = { files = {} }

function native.kind(path)
  return native.files[path] and "file"
end

function native.read(path)
  return native.files[path], "cannot read " .. path
end

function native.real_path(path)
  return path
end

function native.watch() end

function native.getenv() end

function native.keep_caller(run)
  return run
end

package.loaded.native = native
return native
