-- The rule that installs a folder's headers.
local Text = require "rules.cmake.text"
local install = require "rules.install.plan"
local list = require "lua.list"
local path = require "lua.path"
local sources = require "rules.sources"

local headers = {}

---Installs the headers below `folder`, which may hold build folders and prefixes too. A prefix is
---known by the folder of the project's package, which only `cubuild install` fills.
local INSTALL_HEADERS = [=====[
install(CODE [[
  set(package "lib/cmake/%s")
  file(MAKE_DIRECTORY "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${package}")
  set(pending "${folder}")
  while(pending)
    list(POP_FRONT pending here)
    file(RELATIVE_PATH inner "${folder}" "${here}")
    string(REGEX REPLACE "([[*?])" "[\\1]" pattern "${here}")
    file(GLOB entries "${pattern}/[!.]*")
    foreach(entry ${entries})
      if(NOT IS_DIRECTORY "${entry}")
        if(entry MATCHES "%s")
          file(INSTALL "${entry}" DESTINATION "${CMAKE_INSTALL_PREFIX}/include/${inner}")
        endif()
      elseif(NOT (IS_SYMLINK "${entry}" OR EXISTS "${entry}/.cubuild" OR EXISTS "${entry}/CMakeCache.txt"
                  OR (entry STREQUAL "${here}/include" AND EXISTS "${here}/${package}")))
        list(APPEND pending "${entry}")
      endif()
    endforeach()
  endwhile()
]])]=====]

---@param text CMakeText
---@param context Context
---@param folder string
---@param spelled string the folder as CMake gets it
function headers.install(text, context, folder, spelled)
  local patterns = list.map(list.keys(sources.HEADERS), function(extension)
    return (extension:gsub("%+", "[+]"))
  end)
  local only_headers = { "FILES_MATCHING", "REGEX", ("[.](%s)$"):format(table.concat(patterns, "|")) }
  if install.is_all_headers(folder) or path.under(context.work_dir, folder) then
    text:call("install", { "DIRECTORY", spelled .. "/", "DESTINATION", "include" }, {
      not install.is_all_headers(folder) and only_headers or nil,
    })
  else
    text:call("install", { "CODE", ("set(folder [=[%s]=])"):format(Text.check(spelled)) })
    text:line(INSTALL_HEADERS:format(context.description.project.name, only_headers[3]))
  end
end

return headers
