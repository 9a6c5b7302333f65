#include "os/gpu.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_GPUS = 64, PATIENCE_SECONDS = 120 };
/* From cuda.h. */
enum { ERROR_STUB = 34, ERROR_NO_DEVICE = 100, ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

typedef struct {
    bool has_driver;
    int error, count;
    struct {
        int major, minor;
        unsigned char uuid[16];
    } devices[MAX_GPUS];
} Answer;

static void ask_driver(Answer *answer) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver)
        return;
    int (*init)(unsigned) = dlsym(driver, "cuInit");
    int (*get_count)(int *) = dlsym(driver, "cuDeviceGetCount");
    int (*get_device)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    /* This version tells the MIG instances of one card apart. */
    int (*get_uuid)(void *, int) = dlsym(driver, "cuDeviceGetUuid_v2");
    answer->has_driver = init && get_count && get_device && get_attribute && get_uuid;
    if (!answer->has_driver)
        return;
    int error = init(0);
    error = error ? error : get_count(&answer->count);
    answer->count = answer->count < MAX_GPUS ? answer->count : MAX_GPUS;
    for (int i = 0, device = 0; !error && i < answer->count; i++) {
        error = get_device(&device, i);
        error = error ? error : get_attribute(&answer->devices[i].major, ATTRIBUTE_MAJOR, device);
        error = error ? error : get_attribute(&answer->devices[i].minor, ATTRIBUTE_MINOR, device);
        error = error ? error : get_uuid(answer->devices[i].uuid, device);
    }
    answer->error = error;
}

/* An answer is smaller than PIPE_BUF, so it comes whole or not at all. */
static bool ask_in_child(Answer *answer) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE_SECONDS);
        ask_driver(answer);
        _exit(write(ends[1], answer, sizeof *answer) < 0);
    }
    close(ends[1]);
    bool answered = TEMP_FAILURE_RETRY(read(ends[0], answer, sizeof *answer)) == sizeof *answer;
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return answered;
}

static const char *explain_none(Arena *arena, const Answer *answer, const char *visible) {
    if (!answer->has_driver || answer->error == ERROR_STUB)
        return "no NVIDIA driver is installed";
    if (answer->error && answer->error != ERROR_NO_DEVICE)
        return str_format(arena, "the driver fails with CUDA error %d", answer->error);
    return visible ? str_format(arena, "CUDA_VISIBLE_DEVICES='%s' shows none", visible)
                   : "the driver finds none";
}

Gpus gpus_find(Arena *arena) {
    Answer answer = {0};
    if (!ask_in_child(&answer))
        return (Gpus){.why_none = "the driver does not answer"};
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    /* The driver numbers the devices in the order of that variable. */
    Strs named = str_split(arena, visible ? visible : "", ", ");
    Gpus gpus = {0};
    for (int i = 0; !answer.error && i < answer.count; i++) {
        Buf uuid = buf_new(arena);
        for (size_t at = 0; at < sizeof answer.devices[i].uuid; at++)
            buf_printf(&uuid, "%02x", answer.devices[i].uuid[at]);
        Gpu gpu = {(size_t)i < named.len ? named.items[i] : str_format(arena, "%d", i), uuid.data,
                   answer.devices[i].major * 10 + answer.devices[i].minor};
        VEC_PUSH(arena, &gpus.list, gpu);
    }
    if (!gpus.list.len)
        gpus.why_none = explain_none(arena, &answer, visible);
    return gpus;
}
