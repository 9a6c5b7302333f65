require "tests.lua.support.native"
local config_header = require "rules.config_header"
local find = require "rules.find"
local path = require "lua.path"
local quote = require "rules.quote"
local tap = require "tests.lua.support.tap"
local version = require "lua.version"

tap.case("versions compare on the parts that both have", function()
  local toolkit = version.parse "12.8.93"
  tap.equal({ toolkit >= version.parse "12.8", toolkit > version.parse "12.8" }, { true, false })
  tap.equal({ toolkit == version.parse "12", toolkit < version.parse "12.10" }, { true, true })
  tap.equal("CUDA " .. toolkit, "CUDA 12.8.93")
  tap.fails(function()
    return toolkit > 12.4
  end, 'write version "12.8"')
end)

tap.case("a range is all of its bounds", function()
  for text, holds in pairs { [">=12.0"] = true, [">= 12.0, <13"] = true, ["12.4"] = true, ["<12.4"] = false } do
    tap.equal(version.range(text)(version.parse "12.4.131"), holds)
  end
  for _, text in ipairs { "", "=>12", "12.x", "~12.0", "12..1" } do
    tap.equal(version.range(text), nil)
  end
end)

tap.case("paths are resolved as text", function()
  tap.equal(path.resolve("/a/b", "../c/./d/"), "/a/c/d")
  tap.equal(path.resolve("/a", "/.hidden//x"), "/.hidden/x")
  tap.equal(path.resolve("/a", "../.."), "/")
  tap.equal({ path.under("/a", "/a/b"), path.under("/", "/a"), path.under("/a", "/ab") }, { "b", "a" })
  tap.equal({ path.extension "/a.b/c", path.extension "/a/k.test.cu" }, { "", "cu" })
end)

tap.case("words are split as a shell does, and nothing is expanded", function()
  tap.equal(quote.words [[ -a  'b c' d\ e "f\"g\n" $ORIGIN '' ]], { "-a", "b c", "d e", 'f"g\\n', "$ORIGIN", "" })
  tap.equal(quote.words "-DA='b", nil)
end)

tap.case("another tool's flags are sorted by the tool that they are for", function()
  local layer = find.layer(
    quote.words "-I/usr/include -I /x/include -DX=1 -pthread",
    quote.words "-L/x/lib -Wl,-Bstatic -lx -Wl,-Bdynamic -pthread -Xlinker -lnot"
  )
  tap.equal(layer, {
    system_includes = { "/x/include" },
    defines = { "X=1" },
    host_flags = { "-pthread" },
    lib_dirs = { "/x/lib" },
    libs = { "-Wl,-Bstatic", "x", "-Wl,-Bdynamic" },
    link_flags = { "-pthread", "-Xlinker", "-lnot" },
  })
end)

tap.case("a template is filled once, and keeps its line ends", function()
  local values = { A = "100% @B@", B = false, ON = true }
  tap.equal(config_header.fill("@A@ @B@\r\nme@host\n@ON@", values, "c.in"), "100% @B@ 0\r\nme@host\n1")
  tap.equal(
    config_header.fill("#cmakedefine ON @ON@\n#cmakedefine B\n# cmakedefine01 B\n", values, "c.in"),
    "#define ON 1\n/* #undef B */\n# define B 0\n"
  )
  tap.fails(function()
    config_header.fill("\n\n@VERSOIN@\n", { VERSION = "1" }, "c.in")
  end, "c.in:3: values has no 'VERSOIN'; did you mean 'VERSION'?")
end)

tap.done()
