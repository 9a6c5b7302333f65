/* What cubuild and the libraries that it preloads must agree on. docs/held.md describes holders. */
#ifndef CUBUILD_PRELOAD_LIBRARY_H
#define CUBUILD_PRELOAD_LIBRARY_H

#include <stdint.h>

/* Holds the path of the file that is to be written line by line. */
#define LINE_BUFFERED_VARIABLE "CUBUILD_LINE_BUFFERED"

/* Makes the program a holder. Holds the path of its socket. The holder also locks the file of that
 * name with HOLD_INFO_SUFFIX, for as long as it lives. Once it has stopped parsing, it writes its
 * label there, and from then on the file's mtime is its last use. It then leaves on SIGTERM, and on
 * SIGUSR1 goes on as an orphan. */
#define HOLD_VARIABLE "CUBUILD_HOLD"
#define HOLD_LABEL_VARIABLE "CUBUILD_HOLD_LABEL"
#define HOLD_INFO_SUFFIX ".info"

/* A holder starts with a folder as this descriptor, and each compile gets its own in its place. */
#define HOLD_FOLDER "/proc/self/fd/3"
#define HOLD_TEXT "text.ii"   /* the tool's input; for the holder, only its beginning */
#define HOLD_SIDE_FILE "side" /* the only other file that the tool may open before it is held */
/* What each placeholder stands for, each with a zero byte after it. */
#define HOLD_VALUES "values"

/* A held preprocessor gets HOLD_TEXT when it opens the path in the first variable, and stops before
 * it opens that in the second. The text ends in HOLD_ROOM bytes: the sign, spaces and a newline. A
 * compile's text is as long as that, and takes its place. */
#define HOLD_SOURCE_VARIABLE "CUBUILD_HOLD_SOURCE"
#define HOLD_STOP_VARIABLE "CUBUILD_HOLD_STOP"
#define HOLD_ROOM_SIGN HOLD_MAGIC "room"

/* A placeholder stands for a name that is another in each compile. It starts with HOLD_MAGIC and
 * the character '0' plus its number. It is longer than any value, so that a copy of it which goes
 * by its length still shows the magic. */
#define HOLD_MAGIC "cUbUiLdHeLd"

enum {
    HOLD_FOLDER_FD = 3,
    HOLD_PLACEHOLDER_LENGTH = 600,
    HOLD_MAX_VALUE_LENGTH = 512,
    HOLD_MAX_VALUES = 32,
    HOLD_IDLE_SECONDS = 600,
    HOLD_ROOM = 512 << 10,
    HOLD_STATUS_TAKEN = 75,   /* another holder has the name */
    HOLD_STATUS_OUTDATED = 76 /* of a compile: a file that the holder had looked at has changed */
};

/* A request is one byte with these descriptors. The compile is killed if the client hangs up. */
enum { REQUEST_FOLDER, REQUEST_CWD, REQUEST_OUT, REQUEST_ERR, REQUEST_FDS };

/* The holder sends this when the compile has started, and again when it has ended. */
typedef struct {
    int32_t pid, wait_status;
    int64_t head_start; /* the CPU nanoseconds that the holder had used when it stopped */
    int64_t cpu;
    uint64_t peak_memory;
} HoldReply;

#endif
