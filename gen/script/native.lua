---@meta native
-- What the C files of this folder give to Lua. Every path is absolute. To watch something is to
-- configure again when it changes.

---@class native
---@field INPUTS integer stands for an action's inputs among a rule's arguments
---@field OUTPUT integer stands for its first output
---@field DEPFILE integer stands for that output's name with ".d" added
---@field LINK_LIST integer stands for the file in which the linker lists what it read
---@field kind fun(path: string): ("file"|"folder")? Follows links. Not watched.
---@field stamp fun(path: string): integer, integer, integer A number that any change alters, mtime, size. Not watched.
---@field cores fun(): integer How many this process may use.
---@field watch fun(path: string) Watches a file, which may be absent. Call it before reading.
---@field read fun(path: string): string?, string? The content, or nil and why. Not watched.
---@field read_start fun(path: string, bytes: integer): string Not watched.
---@field digest fun(text: string): string
---@field digest_file fun(path: string): string? Not watched.
---@field write fun(path: string, text: string) Writes only on change, and watches the file. Spares a user's file.
---@field may_write fun(path: string): boolean False where `write` would refuse.
---@field own fun(path: string) Has a generator's file removed once configuring no longer names it.
---@field trial_path fun(path: string): string? Where to work instead, when a dry run must leave `path` as it is.
---@field become_trial fun(): boolean Whether this is a dry run. If so, its graph is not kept, and may be incomplete.
---@field relax_limits fun() Says that the description has run, and gives the rest more time.
---@field is_empty fun(folder: string): boolean True also when it is absent. Not watched.
---@field renew_folder fun(path: string) Empties or creates a folder in the build folder, behind no link.
---@field glob fun(folder: string, pattern: string, unwatched: boolean?): string[] Sorted files. Fails on a link loop.
---@field real_path fun(path: string): string? nil for what does not exist.
---@field getenv fun(name: string): string? nil when unset or empty. Watched.
---@field setenv fun(name: string, value: string?) Sets or unsets it for what runs from now on. Watches its first value.
---@field which fun(name: string): string? A program by absolute path, or on PATH, which is watched.
---@field run fun(argv: string[], cwd: string?, env: string[]?): integer, string, string Status, output, errors.
---@field note fun(line: string) Prints to standard error.
---@field keep_caller fun(run: function): function Wraps `run` so that a tail call keeps its caller's line.
---@field json fun(value: any, one_line: boolean?): string Keys are sorted. An empty table is an array.
---@field parse_json fun(text: string): table?, string? An object or an array, or nil and why. null becomes false.
---@field thin_members fun(path: string): string[] The files of a thin archive; none for another. Not watched.
---@field defined_symbols fun(object: string, prefix: string): string[] What follows the prefix in each. Not watched.
---@field rule fun(kind: RuleKind, name: string, verb: string, arguments: Arguments): integer
---@field action fun(action: NativeAction)
---@field compiles fun(batch: NativeCompiles) One action for each source.
---@field target fun(name: string, is_default: boolean, files: string[])
---@field find_cycle fun(): string[]?, integer? Files that each need the next; the limit, if they are just too many.
---@field test fun(test: PlannedTest)
---@field strip_source fun(text: string): string C text with a space for each comment and literal, except in #include.
---@field regex_problem fun(pattern: string): string? Why it is no POSIX extended regular expression.
---@field relocatable_code fun(path: string): { name: string, [integer]: string }[] Each object's images. Not watched.
---@field without_limits fun(work: function, ...: any): ... Calls `work`, whose time is not the description's.
---@field store_folder fun(): string Where fetched sources are kept. The variables that decide it are watched.
---@field with_draft fun(entry: string, name: string, work: fun(draft: string)) Lends a new folder beside `entry`.
---@field download fun(url: string, file: string): string? Why it failed.
---@field unpack fun(archive: string, folder: string): string? Why it failed. No link may lead to `folder`.
---@field list_folder fun(folder: string): FolderMember[] Sorted. Follows no link. Not watched.
---@field make_read_only fun(path: string) Does nothing to a folder or a link.
---@field replace fun(path: string, text: string): string? Writes outside the build folder; why it failed. Not watched.
local native = {}

---@class FolderMember
---@field name string
---@field kind "file"|"program"|"folder"|"link"|"other"
---@field stamp string changes whenever the content can have
---@field target string? a link's text

---@class NativeCommon
---@field rule integer
---@field seed string? text to make the action's seed from
---@field implicit string[]?
---@field order_only string[]?

---@class NativeAction: NativeCommon
---@field label string
---@field inputs string[]
---@field outputs string[]

---@class NativeCompiles: NativeCommon
---@field sources string[]
---@field objects string[]
---@field object_dir string each seed also comes from the object's path under this folder

return native
