/* Whether two cubins for different architectures hold the same program. Input may be damaged. */
#ifndef CUBUILD_FATBIN_LIKENESS_H
#define CUBUILD_FATBIN_LIKENESS_H

#include "base/str.h"

/* True only if they differ in nothing but what names their targets. False for a damaged one. */
bool likeness_holds(Bytes older, Bytes newer);

#endif
