/* The options of nvcc's tools that are known to read and write no file of their own. A plan with
 * any other goes to plain nvcc, so a newer toolkit is slower at worst. */
#ifndef CUBUILD_STAGES_TOOL_OPTIONS_H
#define CUBUILD_STAGES_TOOL_OPTIONS_H

#include "stages/plan.h"

const char *tool_name(StageKind kind);
/* `option` is without its "=value". */
bool tool_option_is_known(StageKind kind, const char *option);

#endif
