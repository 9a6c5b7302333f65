/* What a record says: totals, the critical path, memory and reuse. Every name in it is fit to show
 * (see shown.h). */
#ifndef CUBUILD_REPORT_ANALYSIS_H
#define CUBUILD_REPORT_ANALYSIS_H

#include "fatbin/spare.h"
#include "report/headers.h"
#include "report/simulate.h"
#include "store/stats.h"

/* A stage that ran. */
typedef struct {
    const StageRun *run;
    uint32_t action;
    const char *label, *kind; /* "cicc compute_80" and "cicc" */
    uint32_t slot;            /* the first that was free */
    bool critical;
} Slice;

typedef struct {
    const char *name;
    size_t ran, reused; /* stages */
    int64_t wall, cpu;
    uint64_t memory; /* of the largest stage */
} Tally;
/* The most wall time first. */
typedef VEC(Tally) Tallies;

/* From this moment to the next one's. */
typedef struct {
    int64_t at;
    size_t running;
    uint64_t memory; /* the sum of the running stages' peaks */
} Load;

typedef struct {
    unsigned cores;
    Simulated by_model[MODEL_COUNT];
} Forecast;

/* An architecture that adds nothing to all objects or nearly all. */
typedef struct {
    Spare spare;
    Strs needed;       /* the names of the exceptions */
    int64_t wall, cpu; /* of the recorded stages that would not have run without it */
} Surplus;
typedef VEC(Surplus) Surpluses;

typedef struct {
    const Recording *recording;
    Strs titles;       /* for each action: "CUDA src/a.cu" */
    VEC(Slice) slices; /* in the order of their starts */
    uint32_t slots_used;
    unsigned slots; /* the recorded limit, or those used if that grew, as it does under Slurm */
    Tally total;
    Tallies by_stage, by_source, by_arch;

    VEC(const Slice *) critical_path;
    int64_t critical_wall, critical_cpu;

    VEC(Load) loads;
    uint64_t peak_memory;
    const Slice *largest; /* NULL when nothing ran */

    size_t by_ending[ENDING_COUNT];
    size_t by_rung[RUNG_COUNT]; /* of the actions that ended well */
    Tallies declined;           /* by reason; `ran` counts actions */
    int64_t saved;

    HeaderCosts headers;
    Surpluses surpluses;
    VEC(Forecast) forecasts;
} Analysis;

/* Leaves `headers`, `surpluses` and `forecasts` empty. */
Analysis analysis_new(Arena *arena, const Recording *recording);
/* Simulates these numbers of cores, and the recorded number of slots. */
void analysis_forecast(Arena *arena, Analysis *analysis, Indexes cores);

/* The share of the slots' time in which they ran a stage, and of the cores' time that was used. */
double analysis_slot_use(const Analysis *analysis);
double analysis_core_use(const Analysis *analysis);
/* What the reader must know before trusting the figures, as sentences. */
Strs analysis_cautions(Arena *arena, const Analysis *analysis);
/* What dropping an architecture would save, as sentences. */
const char *analysis_advice(Arena *arena, const Surplus *surplus);
/* The architecture that a stage works for, such as "90a", or NULL. */
const char *analysis_arch_of(Arena *arena, const ActionRun *action, const StageRun *stage);
/* In milliseconds below a second. */
const char *analysis_duration(Arena *arena, int64_t nanoseconds);
const char *analysis_ending_name(Ending ending);

#endif
