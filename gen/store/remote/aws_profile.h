/* What the AWS_* variables and AWS's two shared files say, with the variables taking precedence.
 * Nothing else is asked: no program is run, and no instance metadata service is called. */
#ifndef CUBUILD_STORE_AWS_PROFILE_H
#define CUBUILD_STORE_AWS_PROFILE_H

#include "base/error.h"
#include "base/str.h"

/* Each text is NULL when nothing gives it. */
typedef struct {
    const char *key_id, *secret, *session_token; /* the first two come together */
    const char *lack;                            /* a likely reason why there is no key */
    const char *region, *endpoint, *ca_file;
    bool virtual_hosts; /* the bucket's name goes before the endpoint's host */
} AwsProfile;

/* On failure, all but the credentials is still filled in. An error quotes no secret. */
bool aws_profile_read(Arena *arena, AwsProfile *profile, Error *err);

#endif
