#include "drivers/nvcc/threads.h"

void threads_describe(const NvccCompile *compile, const ToolRun *run, Stage *stage) {
    (void)compile;
    const char *count = tool_run_value(run, "-split-compile");
    if (count)
        str_to_count(count, &stage->threads.count);
}
