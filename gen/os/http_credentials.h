/* Puts a server's credentials on a request: a token, a password, S3's signature, or a client's
 * certificate. */
#ifndef CUBUILD_OS_HTTP_CREDENTIALS_H
#define CUBUILD_OS_HTTP_CREDENTIALS_H

#include "os/http_server.h"
#include "os/libcurl.h"

/* Fails when this libcurl is too old for them, or a file of theirs cannot be read. */
bool credentials_check(const Libcurl *curl, const HttpAccess *access, Error *err);
/* Sets options of `easy`, and adds the lines that the request must carry to `headers`. */
bool credentials_apply(const Libcurl *curl, CURL *easy, const HttpServer *server,
                       const Transfer *transfer, Strs *headers);

#endif
