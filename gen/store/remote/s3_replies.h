/* What S3's replies mean. One status covers several causes, which the code in the body tells
 * apart. */
#ifndef CUBUILD_STORE_S3_REPLIES_H
#define CUBUILD_STORE_S3_REPLIES_H

#include "os/http_server.h"

HttpJudge s3_judge;
/* Whether the text is fit to be a region's name in a host name, a signature and a message. */
bool s3_is_region(const char *text);

#endif
