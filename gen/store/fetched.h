/* Where `fetch` keeps its sources. rules/fetch/store.lua has the layout. */
#ifndef CUBUILD_STORE_FETCHED_H
#define CUBUILD_STORE_FETCHED_H

#include "store/cache.h"

#define FETCHED_VARIABLE "CUBUILD_FETCH_DIR"

/* The folder, which need not exist yet. NULL when another user could have planted it. */
const char *fetched_folder(const Cache *cache, Error *err);

#endif
