/* What an nvcc command read. These are the functions of its Plan, whose detail is its NvccCompile.
 */
#ifndef CUBUILD_DRIVERS_NVCC_TRACING_H
#define CUBUILD_DRIVERS_NVCC_TRACING_H

#include "plan/stage.h"

void tracing_trace(const Plan *plan, Trace *trace, Inputs headers);
/* The headers that only the last host compile reads, and the places where it looked for them. */
Inputs tracing_trace_late(const Plan *plan, Trace *trace);
bool tracing_would_read(const Plan *plan, Trace *trace, Inputs late);

#endif
