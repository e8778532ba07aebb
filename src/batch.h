/* The vector forms of entreg_resolve_many. */
#ifndef ENTREG_BATCH_H
#define ENTREG_BATCH_H

#include "core.h"

/* A call in progress: `done` handles have been looked at, and `found` of them resolved. */
struct resolving {
    const entreg_pool *pool;
    const entreg_handle *handles;
    size_t count;
    void **payloads;
    uint32_t *positions; /* may be NULL */
    size_t done, found;
};

/* Each does as many whole vectors as there are, or nothing if this build or processor lacks the
 * instructions. The portable loop does the rest. */
void er_resolve_avx512(struct resolving *call);
void er_resolve_avx2(struct resolving *call);

#endif
