/* The files of a build folder that are cubuild's. A path is entered before anything is written
 * there, and only while it is free, so no user's file that was there first is ever listed. The
 * caller holds the folder's lock. */
#ifndef CUBUILD_OS_INVENTORY_H
#define CUBUILD_OS_INVENTORY_H

#include "base/digest.h"
#include "base/error.h"
#include "base/map.h"

typedef struct {
    const char *name;  /* from the build folder */
    const char *first; /* the name of its action's first output; "" when that is itself */
    Digest content;    /* set for a file that configuring wrote, unset for an action's output */
    bool has_depfile;
    bool is_left; /* no longer made, but somebody changed it, and the user was told */
    /* Not stored. */
    bool in_use;  /* entered by this run */
    bool is_gone; /* left out when saving */
} Owned;

typedef struct {
    Arena *arena;
    const char *folder;
    VEC(Owned) files;
    Map places;
    Digest anchor;   /* changes when the folder is copied or moved */
    bool incomplete; /* the folder was configured without an inventory, so no path can be refused */
    bool is_dry_run; /* so it may become a trial */
    bool is_trial;   /* see os/trial.h */
    Strs withheld;   /* the files that a trial would have replaced */
} Inventory;

/* `root` is the project's folder. NULL on failure. */
Inventory *inventory_open(Arena *arena, const char *folder, const char *root, Error *err);
bool inventory_save(const Inventory *inventory, Error *err);

/* The name that `path` has in an inventory. NULL outside the folder, and for cubuild's own state.
 */
const char *inventory_name(const char *folder, const char *path);
/* Whether `path` is a generator's own folder in the build folder `folder`, or lies in one. */
bool inventory_is_generated(const char *folder, const char *path);
/* Whether `path` lies among the objects of the build folder `folder`. */
bool inventory_is_object(const char *folder, const char *path);
/* NULL when there is none. An entry moves at the next inventory_enter. */
Owned *inventory_find(const Inventory *inventory, const char *name);
/* Makes room for about this many entries in all. */
void inventory_expect(Inventory *inventory, size_t count);
/* Adds or replaces an entry, in memory. Keeps its pointers. */
void inventory_enter(Inventory *inventory, Owned file);
/* False when something that cubuild did not make is at `path`. */
bool inventory_may_write(const Inventory *inventory, const char *path, Error *err);
/* file_update for what configuring writes. A trial replaces no file. */
bool inventory_write(Inventory *inventory, const char *path, Bytes content, Error *err);
/* Enters a file that a generator wrote while configuring. */
void inventory_enter_written(Inventory *inventory, const char *path);
/* Whether a file that configuring wrote is still as it was written. */
bool inventory_is_intact(const Inventory *inventory, const Owned *file);

/* Saves a changed file from being overwritten, and says where it went. */
bool inventory_move_aside(const char *folder, const char *path, Error *err);
/* Takes the outputs that are there now for cubuild's, where no journal can vouch for them. */
void inventory_adopt(Arena *arena, const char *folder);
/* The file time of the last adoption, or 0. */
int64_t inventory_adopted_at(Arena *arena, const char *folder);

#endif
