/* The deterministic tick. */
#ifndef ENTREG_LOCKSTEP_H
#define ENTREG_LOCKSTEP_H

#include "core.h"

/* Tick number T takes the shards' inboxes into row T of each pool's `lagging`, and one mark into
 * row T of the registry's `lag_marks`. Tick T + lag_ticks recycles exactly that row. There are
 * lag_ticks + 1 rows, used in rotation. */

/** The row that the tick `ticks_ahead` after the next one recycles; lag_ticks ahead is the row
 *  that the next tick fills. */
static inline uint32_t lag_row(const entreg_registry *registry, uint32_t ticks_ahead) {
    const uint32_t rows = registry->config.lag_ticks + 1;
    return (uint32_t)((sync_load(&registry->ticks, RELAXED) % rows + ticks_ahead) % rows);
}

/** By shard: one above the head of a chain, or 0. */
static inline uint32_t *lagging_in(const entreg_pool *pool, uint32_t row) {
    return &pool->lagging[(size_t)row * pool->config.shards];
}

/** The caller has the registry's turn. */
entreg_status er_lockstep_tick(entreg_worker *worker, uint64_t elapsed_ns);

#endif
