/* Stored messages hold line numbers and quote lines. They can be shown again for an edited text if
 * each file that they name is unchanged, and the same lines of it are compiled. The "citations" of
 * some messages record that. */
#ifndef CUBUILD_ENGINE_CITATIONS_H
#define CUBUILD_ENGINE_CITATIONS_H

#include "plan/keys.h"
#include "store/records.h"

/* Whether one of the messages may name this file. */
bool messages_cite(Messages messages, const char *path);

/* False if the messages name a file that has just changed, or the plan's stub. */
bool citations_make(Buf *citations, Messages messages, const Plan *plan, Texts texts,
                    const Trace *trace);
bool citations_hold(Bytes citations, Texts texts, const Trace *trace);

#endif
