/* Unpacks tar and zip archives with libarchive, which is loaded on first use, as libcurl is. */
#ifndef CUBUILD_OS_UNPACK_H
#define CUBUILD_OS_UNPACK_H

#include "base/error.h"

/* Unpacks files, folders and links into `folder`, a path with no symbolic link in it. It fails on
 * any other kind of member, and on one that would be written outside the folder or through a link.
 * Of owners, times and modes, only whether a file is a program is kept. A failure leaves what was
 * unpacked until then. */
bool unpack(const char *archive, const char *folder, Error *err);

#endif
