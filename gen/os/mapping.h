/* A large file's content, of which only the parts that are looked at get read. */
#ifndef CUBUILD_OS_MAPPING_H
#define CUBUILD_OS_MAPPING_H

#include "base/error.h"
#include "base/str.h"

/* For regular files only. No zero byte follows the content. */
bool mapping_open(const char *path, Bytes *content, Error *err);
void mapping_close(Bytes content);

#endif
