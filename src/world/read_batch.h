/* The vector form of entreg_resolve_many. */
#ifndef ENTREG_READ_BATCH_H
#define ENTREG_READ_BATCH_H

#include "slots/table.h"

/* A call in progress: `done` handles have been looked at, and `found` of them resolved. */
struct batch_read {
    const struct slot_table *table;
    const entreg_handle *handles;
    size_t count;
    void **payloads;
    uint32_t *positions; /* may be NULL */
    size_t done, found;
};

/** Whether this build, processor and system can run er_resolve_avx512. Asking the processor is
 *  slow, so each registry asks once. */
bool er_has_avx512(void);

/** Resolves as many whole vectors of handles as remain. The portable loop does the rest. */
void er_resolve_avx512(struct batch_read *call);

#endif
