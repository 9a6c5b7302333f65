/* Names as a report shows them. A file's name can be any bytes. */
#ifndef CUBUILD_REPORT_SHOWN_H
#define CUBUILD_REPORT_SHOWN_H

#include "report/record.h"

/* UTF-8 that steers nothing: each byte of a control character, of one that turns the direction of
 * text, or of no character at all becomes \xNN. `text` itself when it has none. */
const char *shown(Arena *arena, const char *text);
/* The project's root, or the deepest folder that holds all that launchers compiled. */
const char *shown_folder(Arena *arena, const Recording *recording);
/* `path`, from that folder if it is inside. */
const char *shown_from(const char *path, const char *folder);

#endif
