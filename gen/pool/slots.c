#include "pool/slots.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/scratch.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SLOTS = 4096 };

/* Leaves `limit` at 0 when the variable is not set. */
static bool start(Arena *arena, Slots *slots, Error *err) {
    *slots = (Slots){.arena = arena, .server.fd = -1, .bell = -1, .turn = LOCK_FAILED};
    const char *jobs = env_get("CUBUILD_JOBS");
    return !jobs || str_to_count(jobs, &slots->limit) ||
           error_set(err, STATUS_USAGE, "CUBUILD_JOBS is '%s', not a number above 0", jobs);
}

static void settle_limit(Slots *slots) {
    if (!slots->limit)
        slots->limit = slots->server.jobs ? slots->server.jobs : machine_cores("");
    if (slots->limit > MAX_SLOTS)
        slots->limit = MAX_SLOTS;
}

bool slots_for_runner(Arena *arena, int jobs, Slots *slots, Error *err) {
    if (!start(arena, slots, err))
        return false;
    if (jobs)
        slots->limit = jobs;
    if (!slots->limit)
        slots->server = jobserver_connect(arena, env_get("MAKEFLAGS"));
    settle_limit(slots);
    return true;
}

bool slots_for_launcher(Arena *arena, Slots *slots, Error *err) {
    if (!start(arena, slots, err))
        return false;
    slots->server = jobserver_connect(arena, env_get("MAKEFLAGS"));
    slots->wants_locks = slots->server.fd < 0;
    settle_limit(slots);
    return true;
}

static int open_bell(const char *path) {
    struct stat st;
    mkfifo(path, 0600);
    bool fifo = lstat(path, &st) == 0 && S_ISFIFO(st.st_mode);
    return fifo ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
}

static void find_locks(Slots *slots) {
    const char *folder = slots->wants_locks ? scratch_user_folder(slots->arena) : NULL;
    slots->wants_locks = false;
    if (!folder)
        return;
    for (int i = 0; i < slots->limit; i++)
        VEC_PUSH(slots->arena, &slots->lock_paths,
                 str_format(slots->arena, "%s/slot-%d", folder, i));
    slots->turn_path = str_format(slots->arena, "%s/slot-turn", folder);
    slots->bell = open_bell(str_format(slots->arena, "%s/slot-bell", folder));
}

/* Where locks are not available at all, this succeeds, and only our own count limits us. */
static bool try_lock(Slots *slots, Slot *slot) {
    find_locks(slots);
    /* The bell is emptied before the locks are tried, so a slot freed later rings it again. */
    char rings[4096];
    bool rang = slots->bell >= 0 && read(slots->bell, rings, sizeof rings) > 0;
    VEC_EACH (path, slots->lock_paths) {
        int lock = lock_try(*path, NULL);
        if (lock >= 0)
            *slot = (Slot){SLOT_LOCK, .lock = lock};
        /* More slots may be free than we need, so pass the ring on to the next process. */
        if (lock >= 0 && rang)
            file_write_all(slots->bell, bytes_of("!"));
        if (lock != LOCK_BUSY)
            return true;
    }
    return !slots->lock_paths.len;
}

static bool try_token(Slots *slots, Slot *slot) {
    if (slots->own_token_used) {
        slot->kind = SLOT_TOKEN;
        return jobserver_take(&slots->server, &slot->token);
    }
    slot->kind = SLOT_OWN_TOKEN;
    slots->own_token_used = true;
    return true;
}

static bool acquire_new(Slots *slots, Slot *slot) {
    *slot = (Slot){.kind = SLOT_COUNTED};
    if (slots->used >= slots->limit ||
        !(slots->server.fd >= 0 ? try_token(slots, slot) : try_lock(slots, slot)))
        return false;
    slots->used++;
    slots_renew(*slot);
    return true;
}

bool slots_try_acquire(Slots *slots, Slot *slot) {
    if (!slots->gathered.len)
        return acquire_new(slots, slot);
    *slot = slots->gathered.items[--slots->gathered.len];
    return true;
}

/* Two processes that each kept some slots could wait for each other forever. So among those that
 * share locks, only the holder of the turn keeps any. A jobserver's clients cannot help keeping
 * their own tokens, so they never wait for more than one. */
bool slots_gather(Slots *slots, int count) {
    slots->is_full = slots->used - (int)slots->gathered.len + count > slots->limit;
    if (slots->is_full)
        return false;
    find_locks(slots);
    if (slots->turn == LOCK_BUSY)
        slots->turn = LOCK_FAILED;
    if (count == 1 || !slots->lock_paths.len)
        return true;
    if (slots->turn < 0)
        slots->turn = lock_try(slots->turn_path, NULL);
    if (slots->turn == LOCK_BUSY)
        return false;
    for (Slot slot; (int)slots->gathered.len < count && acquire_new(slots, &slot);)
        VEC_PUSH(slots->arena, &slots->gathered, slot);
    bool enough = (int)slots->gathered.len >= count;
    if (!enough && slots->turn < 0)
        slots_stop_gathering(slots);
    return enough;
}

void slots_stop_gathering(Slots *slots) {
    while (slots->gathered.len)
        slots_release(slots, slots->gathered.items[--slots->gathered.len]);
    lock_release(slots->turn);
    slots->turn = LOCK_FAILED;
}

void slots_release(Slots *slots, Slot slot) {
    slots->used--;
    if (slot.kind == SLOT_OWN_TOKEN)
        slots->own_token_used = false;
    else if (slot.kind == SLOT_TOKEN)
        jobserver_give(&slots->server, slot.token);
    else if (slot.kind == SLOT_LOCK)
        lock_release(slot.lock);
}

int slots_count_free(Slots *slots) {
    int ours = slots->limit - slots->used, shared = 0;
    if (slots->server.fd >= 0) {
        ioctl(slots->server.fd, FIONREAD, &shared);
        shared += !slots->own_token_used;
        return shared < ours ? shared : ours;
    }
    find_locks(slots);
    for (size_t i = 0; i < slots->lock_paths.len && shared < ours; i++) {
        int lock = lock_try(slots->lock_paths.items[i], NULL);
        shared += lock != LOCK_BUSY;
        lock_release(lock);
    }
    return slots->lock_paths.len ? shared : ours;
}

void slots_renew(Slot slot) {
    if (slot.kind == SLOT_LOCK)
        futimens(slot.lock, NULL);
}

bool slots_are_in_use(const Slots *slots, int seconds) {
    VEC_EACH (path, slots->lock_paths)
        if (file_info(*path).mtime + seconds * SECOND > clock_file_time())
            return true;
    return false;
}

void slots_announce(Slots *slots) {
    if (slots->bell >= 0 && slots->used < slots->announced)
        file_write_all(slots->bell, bytes_of("!"));
    slots->announced = slots->used;
}

int slots_descriptor(const Slots *slots) {
    /* The bell is for the holder of the turn to answer. */
    return slots->server.fd >= 0 ? slots->server.fd : slots->turn == LOCK_BUSY ? -1 : slots->bell;
}

void slots_close(Slots *slots) {
    slots_stop_gathering(slots);
    slots_announce(slots);
    if (slots->bell >= 0)
        close(slots->bell);
    slots->bell = -1;
}
