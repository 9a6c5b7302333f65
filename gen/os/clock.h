/* Clocks, in nanoseconds. */
#ifndef CUBUILD_OS_CLOCK_H
#define CUBUILD_OS_CLOCK_H

#include <stdint.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* For durations. */
int64_t clock_now(void);
/* The time that a file changed now would get. It moves in ticks of a few milliseconds. */
int64_t clock_file_time(void);
/* Waits for that clock to pass the present, so that later changes can be told from earlier ones. */
void clock_settle(void);
/* The same for a moment that clock_now gave. It seldom has to wait for one some ticks ago. */
void clock_settle_past(int64_t moment);

#endif
