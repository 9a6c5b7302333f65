/* One cubuild at a time in a build folder. */
#include "cli/folder.h"

#include "base/path.h"
#include "cli/cli.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/links.h"
#include "os/lock.h"
#include "os/trust.h"

#include <stdio.h>

/* cubuild writes and removes freely in the folders of its own state. */
static bool check_state_folders(Arena *arena, const char *state, Error *err) {
    Strs names = folder_list(arena, state);
    VEC_EACH (name, names) {
        const char *path = path_join(arena, state, *name);
        if (file_is_link(path) && file_info(path).is_folder)
            return links_refuse(path, err);
    }
    return true;
}

bool folder_check_trust(Arena *arena, const Options *options, Error *err) {
    const char *state = path_join(arena, options->build_dir, STATE_FOLDER);
    if (file_is_link(state))
        return error_set(err, STATUS_USAGE, "%s is a symbolic link; remove it", state);
    const char *planted =
        trust_planted_folder(arena, state, path_join(arena, options->root, "cubuild.lua"));
    return !planted || error_set(err, STATUS_USAGE,
                                 "%s belongs to another user, who could change what is built "
                                 "there; choose another build folder with -B",
                                 planted);
}

bool folder_check_description(Arena *arena, const Options *options, Error *err) {
    return file_exists(path_join(arena, options->root, "cubuild.lua")) ||
           error_set(err, STATUS_USAGE, "there is no cubuild.lua in %s", options->root);
}

int cli_lock_build_folder(Arena *arena, const Options *options, Error *err) {
    if (!folder_check_description(arena, options, err))
        return LOCK_FAILED;
    const char *path = path_join(arena, options->build_dir, STATE_FOLDER "/lock");
    /* A cell's folder is inside another build folder, where a link may stand for it. */
    if (!links_check_above(path, err) || !folder_create_for(path, err) ||
        !folder_check_trust(arena, options, err) ||
        !check_state_folders(arena, path_dir(arena, path), err))
        return LOCK_FAILED;
    int lock = lock_try(path, err);
    if (lock != LOCK_BUSY)
        return lock;
    fprintf(stderr, "cubuild: waiting for another build in %s\n",
            path_display(options->build_dir, options->root));
    return lock_wait_silently(path, err);
}
