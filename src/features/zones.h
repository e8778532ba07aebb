/* Zones: any worker can request a move, and the tick carries it out.
 *
 * A mover and the tick both look at a slot from inside a section, and recycling clears the slot's
 * request and owner only after the grace period. So a late request can never be applied to the
 * slot's next entity. A reserved entity's request waits until the entity is published.
 *
 * A killed entity stays in its zone's list until the next tick, so a pass checks each member's
 * word. */
#ifndef ENTREG_ZONES_H
#define ENTREG_ZONES_H

#include "features/zones_table.h"
#include "slots/import_map.h"
#include "slots/mirror.h"
#include "slots/requests.h"

struct zones {
    struct slot_table *slot_table; /* NULL in a pool without zones */
    uint32_t max_loaded;
    struct requests changed; /* slots with a request or a death that the tick has not yet seen */

    /* For each slot, a weak request plus ZONE_BIAS, or 0: an imported entity's saved zone, or the
     * zone that an earlier frame asked for a reserved one. It counts only if there is no request.
     * Nothing reads it until `any_saved` is set, so it usually takes no memory. */
    atomic64 *saved;
    atomic64 any_saved;
    struct zone_table table;
};

void er_zones_carve(struct zones *zones, struct slot_table *table, struct arena *arena,
                    uint32_t max_loaded);

static ALWAYS_INLINE void zones_note_change(const struct zones *zones, uint32_t index) {
    requests_add(&zones->changed, zones->slot_table, index);
}

static ALWAYS_INLINE uint64_t saved_zone(const struct zones *zones, uint32_t index) {
    /* [owner] Pairs with zones_forget_saved, for entreg_zone_of. */
    return UNLIKELY(flag_is_set(&zones->any_saved)) ? sync_load(&zones->saved[index], ACQUIRE) : 0;
}

static ALWAYS_INLINE void zones_forget_saved(const struct zones *zones, uint32_t index) {
    if (saved_zone(zones, index) != 0) {
        /* [owner] Pairs with saved_zone. */
        sync_store(&zones->saved[index], 0, RELEASE);
    }
}

void er_zones_on_recycle(const struct zones *zones, const uint32_t *indexes, uint32_t count);

/* The caller of the next four is in a section. */

/** Precondition: the slot's entity was live or reserved, and the slot cannot be freed meanwhile. */
static ALWAYS_INLINE void zones_request(const struct zones *zones, uint32_t index, uint64_t zone) {
    atomic64 *request = &zones->table.slots[index].request;
    if (is_lockstep(zones->slot_table)) {
        uint64_t old;
        do { /* The key only falls, so there is no ABA problem. */
            old = sync_load(request, RELAXED);
        } while ((old == 0 || zone < old - ZONE_BIAS) &&
                 !sync_cas(request, old, zone + ZONE_BIAS, RELAXED));
    } else {
        sync_store(request, zone + ZONE_BIAS, RELAXED);
    }
    zones_note_change(zones, index);
}

/** For the tick, with the same precondition: makes the slot's request its saved zone. */
void er_zones_weaken(struct zones *zones, uint32_t index);

/** Precondition: the slot's entity has resolved. */
void er_zones_of(const struct zones *zones, uint32_t index, uint64_t *present, uint64_t *pending);

/** Carries out the requests and removes the dead from their zones, in slot order. */
void er_zones_apply(struct zones *zones);

/** Returns false if too many other zones are loaded. The caller holds the `ticking` flag. */
bool er_zones_set_loaded(struct zones *zones, uint64_t key, bool loaded);

/* The first span of a pass, and the span of one of its later blocks. */
entreg_span_ er_zones_first_span(const struct zones *zones, uint64_t key);
entreg_span_ er_zones_span(const struct zones *zones, uint32_t block);

void er_zones_validate(const struct zones *zones, const char **problem);

/* The rest are in zones_snapshot.c. */

/** Call it before the slots are reset. */
void er_zones_reset(struct zones *zones);

void er_zones_save(struct writer *out, const struct zones *zones);
void er_zones_restore(struct reader *in, struct zones *zones, struct restore_marks *marks);
void er_zones_import(struct reader *in, struct zones *zones, const struct import_map *map);

/** Leaves a weak request on a reserved slot. */
void er_zones_import_one(struct zones *zones, uint32_t index, uint64_t key);

/** Call it before the slots are copied. */
void er_zones_copy(struct zones *to, const struct zones *from);

/* The request of an entity that is live or PENDING. */
struct request er_zones_waiting(const struct zones *zones, uint32_t index);
void er_zones_set_waiting(struct zones *zones, uint32_t index, struct request request);

#endif
