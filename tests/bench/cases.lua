-- The cases that compile the workload. A round runs them in this order, and the tables show them so.

---@class Case
---@field name string also that of its edit in a workload, if it has one
---@field title string
---@field limit number? the largest share of the best peer's time that meets the target
---@field of_sccache number? the same, of sccache's time
---@field ccache_hits boolean? ccache can reuse an object of nvcc's. In the other cases it only runs
---nvcc, so it is timed only when plain Ninja is not.
---@field rehearsals integer? how often its edit is made and built before the one that is timed
---@field same table<string, string>? for a peer, an earlier case that gives it the same work. Once it has
---been timed there, that figure stands for this case too.

---@type Case[]
return {
  { name = "single", title = "One kernel-heavy source, cold", limit = 0.65 },
  { name = "small", title = "Twelve small sources, cold", limit = 0.6 },
  -- The edit changes the text of every source and the PTX of none.
  { name = "enumerator", title = "New enumerator in their common header", limit = 0.55, same = { ninja = "small" } },
  { name = "cold", title = "Cold build", limit = 1 },
  { name = "matrix", title = "Three-cell matrix", limit = 0.55 },
  { name = "touch", title = "Touched header", limit = 1, of_sccache = 0.1, ccache_hits = true,
    same = { ninja = "cold" } },
  { name = "checkout", title = "Second checkout", limit = 1, of_sccache = 0.1, ccache_hits = true,
    same = { ninja = "cold" } },
  { name = "thrust", title = "Kernel edit, Thrust source", limit = 0.45 },
  { name = "headers", title = "Kernel edit, header-heavy source", limit = 0.45 },
  { name = "lines", title = "Kernel edit that adds lines, header-heavy source", limit = 0.45,
    same = { ninja = "headers" } },
  { name = "more_lines", title = "The same, for the third time in a row", limit = 0.3, rehearsals = 1,
    same = { ninja = "headers", sccache = "lines" } },
  { name = "kernels", title = "Kernel edit, kernel-heavy source", limit = 0.65, same = { ninja = "single" } },
  { name = "comment", title = "Comment line in a common header", limit = 0.25, ccache_hits = true,
    same = { ninja = "cold" } },
  { name = "prototype", title = "New prototype in a common header", limit = 0.2, same = { ninja = "cold" } },
  { name = "host", title = "Host-only edit", limit = 0.5 },
  { name = "declaration", title = "New declaration", limit = 0.5, same = { ninja = "host" } },
  { name = "kernel", title = "Kernel edit", limit = 1.05 },
}
