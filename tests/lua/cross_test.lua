-- Triples, and paths in a sysroot.
local native = require "tests.lua.support.native"
local cross = require "rules.cross"
local tap = require "tests.lua.support.tap"
local triple = require "rules.triple"

tap.case("the triples of one system have one plain form", function()
  for _, text in ipairs { "aarch64-unknown-linux-gnu", "aarch64-redhat-linux", "arm64-linux" } do
    tap.equal(triple.plain(text), "aarch64-linux-gnu")
  end
  tap.equal(triple.plain("aarch64-unknown-linux-musl"), "aarch64-linux-musl")
  tap.equal(triple.plain("aarch64-none-elf"), "aarch64-none-elf")
end)

tap.case("a path loses the sysroot under either of its names, and only a whole one", function()
  function native.real_path()
    return "/boards/orin"
  end
  for file, expected in pairs {
    ["/board/usr/lib"] = "/usr/lib",
    ["/boards/orin/opt/x.so"] = "/opt/x.so",
    ["/board"] = "/",
    ["/board2/lib"] = false,
    ["$ORIGIN/board"] = false,
  } do
    tap.equal(cross.on_target({ sysroot = "/board/" }, file) or false, expected)
  end
  tap.equal(cross.on_target(nil, "/board/lib"), nil)
end)

tap.done()
