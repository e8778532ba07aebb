/* Zones: any worker can request a move, and the tick carries it out.
 *
 * A mover and the tick both look at a slot from inside a section, and recycling clears the slot's
 * request and owner only after the grace period. So a late request can never be applied to the
 * slot's next entity.
 *
 * A killed entity stays in its zone's list until the next tick. The kill adds the slot to
 * `changed`, which tells a pass to check the slot's word. */
#ifndef ENTREG_ZONES_H
#define ENTREG_ZONES_H

#include "bitset.h"
#include "zone_table.h"

struct zones {
    struct zone_table table;
    struct bitset changed; /* slots with a request or a death that the tick has not yet seen */
};

static ALWAYS_INLINE void zones_on_recycle(struct zones *zones, uint32_t index) {
    if (UNLIKELY(zones->table.slots)) {
        sync_store(&zones->table.slots[index].request, 0, RELAXED);
        sync_store(&zones->table.slots[index].saved, 0, RELAXED);
        sync_store(&zones->table.slots[index].owner, 0, RELAXED);
    }
}

const char *er_zones_problem(const entreg_pool_config *config);
void er_zones_carve(entreg_pool *pool, struct arena *arena);
void er_zones_reset(entreg_pool *pool);
void er_zones_note_change(const entreg_pool *pool, uint32_t index);
bool er_zones_have_work(const entreg_pool *pool);
uint64_t er_zones_await_tick(const entreg_pool *pool, uint32_t group);
bool er_zones_have_requests(const entreg_pool *pool);

/** Carries out the requests and removes the dead from their zones, in slot order. */
void er_zones_on_tick(entreg_worker *worker, entreg_pool *pool);

/* These three are in zones_snapshot.c. */
void er_zones_save(struct snapshot_writer *out, const entreg_pool *pool);
void er_zones_restore(struct snapshot_reader *in, entreg_pool *pool);
void er_zones_import(struct snapshot_reader *in, entreg_pool *pool, const struct import_map *map);

#endif
