/* The syntax of AWS's config and credentials files. */
#ifndef CUBUILD_STORE_AWS_FILE_H
#define CUBUILD_STORE_AWS_FILE_H

#include "base/error.h"
#include "base/map.h"

typedef struct {
    const char *path, *text;
} AwsFile;

/* The values of one section, by their names in lower case. One that is indented under a name with
 * no value of its own is called OUTER.INNER. */
typedef struct {
    Map values;
    /* A section may come several times. These are the values of the last part with a key in it,
     * since a session token belongs to the key beside it. */
    const Map *keys;
    bool exists;
} AwsSection;

/* A file that is not there is empty. `file` is filled in even on failure. */
bool aws_file_read(Arena *arena, const char *path, AwsFile *file, Error *err);
/* Adds the values under [KIND NAME], or under [NAME] when `kind` is empty. Later ones win. */
void aws_file_add_section(Arena *arena, AwsFile file, const char *kind, const char *name,
                          AwsSection *section);

#endif
