/* Runs the Lua half of cubuild. The Lua state lives only inside script_run. */
#ifndef CUBUILD_SCRIPT_SCRIPT_H
#define CUBUILD_SCRIPT_SCRIPT_H

#include "graph/graph.h"
#include "os/inventory.h"

/* What the user asked for: the Request of lua/description.lua. What is not set is NULL. */
typedef struct {
    const char *arch, *profile, *toolkit, *cxx, *cudacxx, *python;
    const char *target, *sysroot, *emulator;
    Strs defines;       /* name=value; a later one wins */
    Strs typed_defines; /* those of them that must name an option of the project */
    const char *format, *shard, *from_cmake;
    Strs cells;
    Strs words;
    bool json, standalone, no_cache;
    int jobs;             /* from -j, or 0 */
    Inventory *inventory; /* guards what is written into the build folder */
} Request;

/* Calls require(module).run(request). It adds to `graph` what it builds and what it reads. `output`
 * receives the text that it returns, in the graph's arena; it may be NULL. Ends the process
 * when a limit is passed (limits.h). */
bool script_run(Graph *graph, const char *module, const Request *request, Bytes *output,
                Error *err);

#endif
