#include "store/fetched.h"

#include "base/path.h"
#include "os/file.h"
#include "os/process.h"
#include "os/trust.h"

const char *fetched_folder(const Cache *cache, Error *err) {
    Arena *arena = cache->arena;
    const char *chosen = env_get(FETCHED_VARIABLE), *cwd = folder_current(arena);
    const char *parent = chosen ? path_resolve(arena, cwd ? cwd : "/", chosen) : cache->dir;
    const char *folder = path_join(arena, parent, "fetched-v1");
    const char *planted = trust_planted_folder(arena, folder, NULL);
    if (planted)
        error_set(err, STATUS_USAGE,
                  "%s belongs to another user, who could put any source there; choose "
                  "another " FETCHED_VARIABLE,
                  planted);
    return planted ? NULL : folder;
}
