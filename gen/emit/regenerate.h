/* How an emitted file keeps itself up to date. */
#ifndef CUBUILD_EMIT_REGENERATE_H
#define CUBUILD_EMIT_REGENERATE_H

#include "emit/emit.h"

/* The files and folders whose mtime tells that the file may be out of date. All of them exist. */
Strs regenerate_inputs(const Emit *emit);
/* `cubuild gen FORMAT`, with the variables that configuring read set as they are now. */
Strs regenerate_command(const Emit *emit, const char *format);

#endif
