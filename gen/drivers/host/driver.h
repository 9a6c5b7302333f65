/* The driver for gcc and clang. A description's compile is one stage, and has only rung 1. The
 * launcher's has two (stages.h). */
#ifndef CUBUILD_DRIVERS_HOST_DRIVER_H
#define CUBUILD_DRIVERS_HOST_DRIVER_H

#include "graph/graph.h"
#include "plan/driver.h"

extern const Driver HOST_DRIVER;

/* See drivers_add_steering. */
void host_add_steering(Site *site, const Rule *rule, Digest *digest);
void host_add_link_steering(Site *site, const Rule *rule, Digest *digest);

#endif
