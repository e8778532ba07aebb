/* The requests that wait for the tick, in snapshots and copies: moves, changes of parent, and
 * claims. The slot words tell which entities wait to be published or killed. */
#ifndef ENTREG_SNAPSHOT_WAITING_H
#define ENTREG_SNAPSHOT_WAITING_H

#include "snapshot/reader.h"

/** How many of the pool's entities are in this state, which is PENDING or DYING. */
uint32_t er_count_at_tick(const entreg_pool *pool, enum slot_state state);

void er_waiting_save(struct writer *out, const entreg_pool *pool);
void er_waiting_restore(struct reader *in, entreg_pool *pool, bool allow_changes);

/** Call it after the imports of zones and parents, which it overrides. Claims are left out. */
void er_waiting_import(struct reader *in, entreg_pool *pool, const struct import_map *map);

void er_waiting_copy(entreg_pool *to, const entreg_pool *from);

#endif
