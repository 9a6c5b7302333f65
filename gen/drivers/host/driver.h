/* The driver for gcc and clang. A description's compile is one stage, and has only rung 1. The
 * launcher's has two (stages.h). */
#ifndef CUBUILD_DRIVERS_HOST_DRIVER_H
#define CUBUILD_DRIVERS_HOST_DRIVER_H

#include "drivers/host/flags.h"
#include "graph/graph.h"

extern const Driver HOST_DRIVER;

/* Its `parse` and `identify`, on which the driver for clang's CUDA compiles builds. */
void host_parse(Request *request, Args *args, HostFlags *flags);
Identity host_identify(const Request *request, const Args *args, const HostFlags *flags);

/* See drivers_add_steering. */
void host_add_steering(Site *site, const Rule *rule, Digest *digest);
void host_add_link_steering(Site *site, const Rule *rule, Digest *digest);

#endif
