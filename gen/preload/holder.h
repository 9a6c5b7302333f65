/* The life of a held tool. Whatever goes wrong ends the process, and its clients run afresh. */
#ifndef CUBUILD_PRELOAD_HOLDER_H
#define CUBUILD_PRELOAD_HOLDER_H

#include <stdbool.h>

/* Takes the name and listens on it. Clients can then connect, and wait while the tool parses. */
void holder_open(const char *socket_path, const char *label);
/* Forks for each request. Returns only in such a child, where `input` is the request's text, at the
 * same position. `input` is -1 for a tool that has no file open. */
void holder_serve(int input);

#endif
