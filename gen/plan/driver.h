/* A driver is the only code that knows one family of compilers. It turns a command into a plan. The
 * engine calls its functions in the order in which they stand here, from `parse` to `plan`. */
#ifndef CUBUILD_PLAN_DRIVER_H
#define CUBUILD_PLAN_DRIVER_H

#include "deps/depfile.h"
#include "plan/stage.h"

/* What the engine needs to know of a command line. */
typedef struct {
    const char *declined; /* why it must run as given, or NULL. The rest may then be incomplete. */
    bool compiles;        /* so it counts against the limits, even if it is declined */
    const char *verb;     /* for a report: "CUDA", "CXX" */
    const char *source;   /* the first input */
    const char *output;
    bool only_lists;     /* it writes only the depfile, or prints it, and `output` is just a name */
    bool strips_colours; /* its messages get colours that the user is not to see */
    bool removes_output; /* the compiler removes an old one when it fails */
    DepfileRequest depfile;
    DepfileStyle depfile_style; /* the compiler's own */
    bool links;                 /* its inputs are objects */
    bool needs_plan;            /* only its plan shows all that decides the output */
    bool is_rebased;            /* some of its paths were made relative (deps/paths.h) */
    bool has_seed;              /* the user has chosen one */
} Invocation;

/* What tells a command from every other, before anything has run. */
typedef struct {
    Digest command;     /* its options, its programs, and the variables that steer them */
    const char *source; /* as every checkout names it */
    /* These are set only for relocatable device code, where they go into the seed. */
    Digest code; /* the source without comments and spacing */
    Strs macros; /* and whatever else decides what that code means */
} Identity;

/* Commands whose outcomes a driver needs. They run at once, in the pool. */
typedef struct {
    VEC(Command) commands;
    const char *label; /* for the report; NULL to leave them out */
    Digest
        topic; /* if set, only one job at a time asks this, and the driver remembers the answer */
} Questions;

typedef VEC(Outcome) Outcomes;

/* One command on its way to a plan. */
typedef struct {
    Arena *arena;
    Site *site;
    Strs argv;
    bool from_description; /* it comes from a description, so its inputs are traced even if it is
                            * not cached
                            */
    int keep_open;         /* see Command; for a command that writes its output in place */
    Invocation invocation;
    const char *fixed_cwd; /* see paths_fixed_cwd; every command gets it as $PWD */
    void *notes;           /* the driver's own */

    /* The engine sets these before `ask`. */
    const char *folder;      /* empty, for intermediate files */
    const char *temp_output; /* where in that folder the plan must write the output */
    Strs env;                /* for every command */
    uint32_t seed;           /* 0 when the user has chosen one */
    /* Plan the compiler's own stages in its own order, and reuse no stub that was made from a text
     * with other line numbers. */
    bool is_plain;
    Outcomes answers; /* to all the questions so far, in order */
} Request;

/* A command with several sources, or one that also links, as commands that each compile one. */
typedef struct {
    Strs argv;    /* if there is a link, this lacks only its -o */
    size_t place; /* of its source in the link, where its object must go */
} Piece;

typedef struct {
    VEC(Piece) pieces;  /* none if the command cannot be divided, or need not be */
    Strs link;          /* empty if there is none */
    const char *output; /* of the link */
    bool keeps_going;   /* the compiler goes on to the next source after a failure */
} Division;

typedef struct {
    /* Whether the launcher takes commands of this program. May be NULL. */
    bool (*claims)(const char *program);
    /* Sets `invocation`. Fails only for a command that must not run at all. */
    bool (*parse)(Request *request, Error *err);
    /* Not called for a declined command. */
    Identity (*identify)(const Request *request);
    /* Called until it returns no commands. */
    Questions (*ask)(Request *request);
    /* May be called again, once the engine has declined the command. */
    Plan (*plan)(Request *request);
    /* For the launcher, which calls this first. May be NULL. */
    Division (*divide)(Arena *arena, Strs argv);
} Driver;

#endif
