#include "build/clean.h"

#include "base/path.h"
#include "emit/claim.h"
#include "graph/saved.h"
#include "os/file.h"
#include "os/links.h"
#include "os/trial.h"

#include <errno.h>
#include <unistd.h>

/* What tells cubuild's outputs from other files. */
typedef struct {
    Arena *arena;
    const char *folder;
    const Journal *journal;
} Evidence;

static const Journal *read_journal(const Inventory *inventory, const char *root) {
    return journal_open(inventory->arena,
                        path_join(inventory->arena, inventory->folder, JOURNAL_FILE), root);
}

/* Ninja and Make keep no stamps, and a copy of a folder has new ones. */
static bool is_adopted(const Evidence *evidence, const char *path) {
    return emit_is_claimed(evidence->arena, evidence->folder) ||
           file_info(path).ctime <= inventory_adopted_at(evidence->arena, evidence->folder);
}

/* A link's stamp is its target's, so libNAME.so is known by where it points. */
static bool is_soname_link(const Evidence *evidence, const char *path, const char *target) {
    if (!str_ends(path, ".so") || strchr(target, '/'))
        return false;
    target = path_join(evidence->arena, path_dir(evidence->arena, path), target);
    return journal_find(evidence->journal, target) || is_adopted(evidence, target);
}

/* `first` is the first output of the action that makes `path`. */
static bool was_built(const Evidence *evidence, const char *path, const char *first) {
    const Record *record = journal_find(evidence->journal, first);
    FileInfo info = file_info(path);
    if (record && info.stamp != STAMP_ABSENT &&
        journal_recorded_stamp(evidence->journal, record, path) == info.stamp)
        return true;
    const char *target = file_link_target(evidence->arena, path);
    if (target)
        return is_soname_link(evidence, path, target);
    /* An object without a record is what a killed build leaves. */
    return info.is_regular &&
           ((!record && inventory_is_object(evidence->folder, path)) || is_adopted(evidence, path));
}

static bool remove_file(const char *path, Error *err) {
    return unlink(path) == 0 || errno == ENOENT || error_system(err, "remove", path);
}

/* A link in a generator's folder is what that generator made in place of the outputs behind it. It
 * goes before each run, since the next run may write there. Any other link is the user's. */
static bool clear_folders(const Evidence *evidence, const char *path, Error *err) {
    const char *link = links_first_above(evidence->arena, path);
    if (!link)
        return true;
    return inventory_is_generated(evidence->folder, link) ? remove_file(link, err)
                                                          : links_refuse(link, err);
}

/* `first` is as in was_built. */
static bool clear_place(const Evidence *evidence, const char *path, const char *first, Error *err) {
    if (!file_is_taken(path))
        return true;
    /* A changed object is not worth saving. */
    bool is_spared = inventory_name(evidence->folder, path) &&
                     (file_is_link(path) ||
                      !(inventory_is_object(evidence->folder, path) || file_info(path).is_folder));
    if (is_spared && !was_built(evidence, path, first))
        return inventory_move_aside(evidence->folder, path, err);
    return !links_is_alias(path) || remove_file(path, err);
}

bool clean_make_way(Arena *arena, const Graph *graph, const Journal *journal, const Action *action,
                    Error *err) {
    Evidence evidence = {arena, graph->build_dir, journal};
    const char *first = graph_path(graph, action->outputs.items[0]);
    VEC_EACH (output, action->outputs) {
        const char *path = graph_path(graph, *output);
        if (!clear_folders(&evidence, path, err) || !clear_place(&evidence, path, first, err) ||
            !folder_create_for(path, err))
            return false;
    }
    const char *lists[] = {graph_depfile(arena, graph, action),
                           graph_link_list(arena, graph, action)};
    for (size_t i = 0; i < COUNT(lists); i++)
        if (lists[i] && links_is_alias(lists[i]) && !remove_file(lists[i], err))
            return false;
    return true;
}

void clean_remove_outputs(const Graph *graph, const Action *action) {
    Arena *arena = arena_new();
    VEC_EACH (output, action->outputs) {
        const char *path = graph_path(graph, *output), *link = links_first_above(arena, path);
        if (!link || inventory_is_generated(graph->build_dir, link))
            unlink(link ? link : path);
    }
    arena_free(arena);
}

bool clean_check_folders(const Graph *graph, Error *err) {
    Map seen = {0};
    Arena *arena = arena_new();
    const char *link = NULL;
    VEC_EACH (file, graph->files) {
        if (file->producer == GRAPH_NONE || !map_add(arena, &seen, path_dir(arena, file->path)))
            continue;
        link = links_first_above(arena, file->path);
        if (link && !inventory_is_generated(graph->build_dir, link))
            break;
        link = NULL;
    }
    bool ok = !link || links_refuse(link, err);
    arena_free(arena);
    return ok;
}

static bool makes_depfile(const Rule *rule) {
    VEC_EACH (arg, rule->args)
        if (arg->kind == ARG_DEPFILE)
            return true;
    return false;
}

static void enter_outputs(Inventory *inventory, const Graph *graph, bool in_use) {
    inventory_expect(inventory, graph->actions.len);
    VEC_EACH (action, graph->actions) {
        const char *first = NULL;
        VEC_EACH (output, action->outputs) {
            const char *name = inventory_name(graph->build_dir, graph_path(graph, *output));
            if (!name)
                continue;
            inventory_enter(
                inventory,
                (Owned){name, first ? first : "", .in_use = in_use,
                        .has_depfile = !first && makes_depfile(graph_rule(graph, action))});
            first = first ? first : name;
        }
    }
}

Inventory *clean_open_inventory(Arena *arena, const char *build_dir, const char *root, Error *err) {
    Inventory *inventory = inventory_open(arena, build_dir, root, err);
    if (!inventory || !inventory->incomplete)
        return inventory;
    Strs recorded = journal_outputs(read_journal(inventory, root));
    VEC_EACH (path, recorded) {
        const char *name = inventory_name(build_dir, path_join(arena, root, *path));
        if (name && !inventory_find(inventory, name))
            inventory_enter(inventory, (Owned){name, .first = ""});
    }
    const Graph *graph = graph_load(arena, path_join(arena, build_dir, STATE_FOLDER "/graph"));
    if (graph)
        enter_outputs(inventory, graph, false);
    return inventory_save(inventory, err) ? inventory : NULL;
}

bool clean_claim(Inventory *inventory, const Graph *graph, Error *err) {
    if (!clean_check_folders(graph, err))
        return false;
    const char *absent = NULL; /* a folder that is not there, which spares a look at each object */
    VEC_EACH (file, graph->files) {
        const char *name =
            file->producer == GRAPH_NONE ? NULL : inventory_name(inventory->folder, file->path);
        if (!name || (absent && path_under(file->path, absent)) || inventory_find(inventory, name))
            continue;
        /* A trial has not emptied the folder of a generator whose outputs changed. */
        if (inventory->is_trial && inventory_is_generated(inventory->folder, file->path))
            continue;
        if (!inventory_may_write(inventory, file->path, err))
            return false;
        const char *folder = path_dir(inventory->arena, file->path);
        for (; !file_exists(folder); folder = path_dir(inventory->arena, folder))
            absent = folder;
    }
    enter_outputs(inventory, graph, true);
    inventory->incomplete = false;
    return true;
}

void clean_outdate_readers(const Inventory *inventory, Graph *graph) {
    Arena *arena = inventory->arena;
    const Journal *journal = read_journal(inventory, graph->root);
    Map withheld = {0};
    VEC_EACH (path, inventory->withheld)
        map_add(arena, &withheld, *path);
    VEC_EACH (action, graph->actions) {
        const Record *record = journal_find(journal, graph_path(graph, action->outputs.items[0]));
        Strs read = record ? journal_contents(journal, arena, record) : (Strs){0};
        VEC_EACH (name, read) {
            const char *path = path_join(arena, graph->root, *name);
            if (!map_find(&withheld, path))
                continue;
            /* Many actions may share one list. */
            FileIds inputs = {0};
            VEC_EACH (input, action->implicit)
                VEC_PUSH(arena, &inputs, *input);
            VEC_PUSH(arena, &inputs,
                     graph_file(graph, trial_place(arena, inventory->folder, path)));
            action->implicit = inputs;
            break;
        }
    }
}

static bool is_ours(const Inventory *inventory, const Evidence *evidence, const Owned *file,
                    const char *path) {
    if (digest_is_set(file->content))
        return inventory_is_intact(inventory, file);
    return was_built(evidence, path,
                     *file->first ? path_join(inventory->arena, inventory->folder, file->first)
                                  : path);
}

/* As remove_owned, for a file behind `link`. */
static bool remove_behind(const Inventory *inventory, const Owned *file, const char *link,
                          bool dry_run, Cleaned *cleaned, bool *stays, Error *err) {
    Arena *arena = inventory->arena;
    *stays = !inventory_is_generated(inventory->folder, link);
    if (*stays && !file->is_left && !strs_contain(cleaned->kept, link))
        VEC_PUSH(arena, &cleaned->kept, link);
    /* A generator that runs while configuring has emptied its folder since, and needs the link. */
    if (*stays || file->is_left || digest_is_set(file->content))
        return true;
    VEC_PUSH(arena, &cleaned->removed, path_join(arena, inventory->folder, file->name));
    return dry_run || remove_file(link, err);
}

/* Removes the file if it is ours, and says in `stays` whether something is left at its path. */
static bool remove_owned(const Inventory *inventory, const Evidence *evidence, const Owned *file,
                         bool dry_run, Cleaned *cleaned, bool *stays, Error *err) {
    Arena *arena = inventory->arena;
    const char *path = path_join(arena, inventory->folder, file->name);
    const char *link = links_first_above(arena, path);
    if (link)
        return remove_behind(inventory, file, link, dry_run, cleaned, stays, err);
    bool is_there = file_is_taken(path);
    *stays = is_there;
    if (is_there && file_info(path).is_folder && !file_is_link(path))
        return true;
    if (is_there && (file->is_left || !is_ours(inventory, evidence, file, path))) {
        if (!file->is_left)
            VEC_PUSH(arena, &cleaned->kept, path);
        return true;
    }
    if (is_there)
        VEC_PUSH(arena, &cleaned->removed, path);
    if (dry_run)
        return true;
    *stays = false;
    if (file->has_depfile)
        unlink(str_format(arena, "%s.d", path));
    return !is_there || remove_file(path, err);
}

bool clean_dropped(Inventory *inventory, const char *root, bool dry_run, Cleaned *cleaned,
                   Error *err) {
    Evidence evidence = {inventory->arena, .folder = inventory->folder};
    VEC_EACH (file, inventory->files) {
        if (file->in_use)
            continue;
        bool stays;
        evidence.journal = evidence.journal ? evidence.journal : read_journal(inventory, root);
        if (!remove_owned(inventory, &evidence, file, dry_run, cleaned, &stays, err))
            return false;
        file->is_left |= !dry_run;
        file->is_gone = !stays && !dry_run;
    }
    return inventory_save(inventory, err);
}

bool clean_outputs(Inventory *inventory, const char *root, bool dry_run, Cleaned *cleaned,
                   Error *err) {
    Evidence evidence = {inventory->arena, inventory->folder, read_journal(inventory, root)};
    size_t kept = cleaned->kept.len;
    VEC_EACH (file, inventory->files) {
        bool stays;
        if (!digest_is_set(file->content) &&
            !remove_owned(inventory, &evidence, file, dry_run, cleaned, &stays, err))
            return false;
    }
    /* The journal is all that tells a kept object from the leftover of a killed build. */
    if (dry_run || cleaned->kept.len > kept)
        return true;
    emit_revoke_claims(inventory->arena, graph_new(inventory->arena, root, inventory->folder));
    return remove_file(path_join(inventory->arena, inventory->folder, JOURNAL_FILE), err);
}
