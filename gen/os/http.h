/* An HTTP client for GET, HEAD and PUT under one URL. It keeps its connections open. */
#ifndef CUBUILD_OS_HTTP_H
#define CUBUILD_OS_HTTP_H

#include "os/http_server.h"

/* Loads libcurl, and starts a thread that carries out what is submitted. NULL when it cannot. */
TransferQueue *http_open(Loop *loop, const HttpServer *server, TransferEvents events, Error *err);
void http_close(TransferQueue *queue);
/* Replaces each %XX in a part of a URL. */
const char *url_decode(Arena *arena, const char *text, size_t len);

#endif
