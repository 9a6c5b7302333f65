/* Downloads one file, and blocks until that is done. */
#ifndef CUBUILD_OS_DOWNLOAD_H
#define CUBUILD_OS_DOWNLOAD_H

#include "base/error.h"

/* Saves what an http or https address gives as the new file `path`. It follows redirects, and the
 * variables for proxies and certificates that curl does. A failure may leave a part of the file. */
bool download(const char *url, const char *path, Error *err);

#endif
