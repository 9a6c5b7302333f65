/* A C or C++ compile in two stages. The first preprocesses, which gives rung 2 its key and shows
 * which headers are the system's. The second compiles the source itself and not that text, since
 * only then are the messages and the debug information those of a plain compile. */
#ifndef CUBUILD_DRIVERS_HOST_STAGES_H
#define CUBUILD_DRIVERS_HOST_STAGES_H

#include "drivers/host/compiler.h"

typedef struct {
    const Request *request;
    const Compiler *compiler;
    const HostFlags *flags;
    const char *program;
    Strs words;              /* as Args' `flags` has them */
    Strs env;                /* besides the request's */
    bool shows_preprocessor; /* the user's command runs one too, whose messages come first */
} HostStages;

/* The plan lacks its `trace`. The preprocessor writes HOST_DEPFILE. */
Plan host_stages_plan(const HostStages *compile);
/* The same without its stages: all that follows from the words. */
Plan host_stages_empty_plan(const HostStages *compile);
/* The words without those whose whole effect shows in the preprocessed text. */
Strs host_stages_unshown(Arena *arena, Strs words);
/* For its `trace`. The preprocessor's depfile has the `headers` and their order, and its text says
 * which of those that it `entered` are the system's. Where the user's depfile is to lack those, so
 * does that one, and the text adds them. */
Inputs host_stages_headers(const Request *request, Inputs headers, Inputs entered);
/* For its `trace`: adds to the key what warnings depend on in the traced files, and the text lacks.
 */
void host_stages_trace_spelling(const Plan *plan, Trace *trace);
/* For its `trace_late`: marks the trace as incomplete if the compile read a header that it lacks.
 */
void host_stages_check_headers(const Request *request, const Compiler *compiler, Trace *trace);

#endif
