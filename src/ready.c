#include "feature_calls.h"

enum {
    DEMAND_COLLECTS = 2,
    /* A longer list must also be no longer than the population. After most of a pool has died,
     * spawns then come from the bitmap, which keeps them close together. */
    SHORT_LIST = 1024
};

void er_ready_carve(entreg_pool *pool, struct arena *arena) {
    pool->ready.shards = carve(arena, pool->config.shards, sizeof(struct ready_shard));
}

void er_ready_reset(entreg_pool *pool) {
    memset(pool->ready.shards, 0, shards_in_use(pool) * sizeof(struct ready_shard));
    sync_store(&pool->ready.unusable_dead, 0, RELAXED);
}

void er_ready_count_unusable(entreg_pool *pool, bool died) {
    /* Relaxed is enough, because the inbox then orders this before the collector's load. */
    sync_add(&pool->ready.unusable_dead, died ? 1 : UINT64_MAX, RELAXED);
}

/* A cell has the head's generation and index where a handle has them. In place of the tag it has
 * the list's length, or 0 if the list may not be taken whole. Bits 9 and 63 hold the tick count,
 * modulo 4, at which the list was added. */
#define STAMP_BITS (UINT64_C(1) << 9 | UINT64_C(1) << 63)

static uint64_t stamp_of_tick(const entreg_pool *pool, uint64_t ticks_ago) {
    const uint64_t tick = sync_load(&pool->registry->ticks, RELAXED) - ticks_ago;
    return (tick << 9 | tick << 62) & STAMP_BITS;
}

static uint32_t length_in(uint64_t cell) {
    return (uint32_t)cell & MAX_WHOLE_LIST;
}

static uint64_t cell_for(const entreg_pool *pool, struct slot_list list, uint64_t stamp) {
    return make_handle(list.length <= MAX_WHOLE_LIST ? list.length : 0, list.head,
                       word_generation(peek_word(pool, list.head))) |
           stamp;
}

bool er_ready_is_empty(const entreg_pool *pool, uint32_t shard) {
    uint64_t any = 0;
    for (uint32_t cell = 0; cell < READY_CELLS; cell++) {
        any |= sync_load(&pool->ready.shards[shard].cells[cell], RELAXED);
    }
    return any == 0;
}

/* ---- Adding ---- */

void er_ready_note_demand(entreg_pool *pool, uint32_t shard) {
    if (sync_load(&pool->ready.shards[shard].demand, RELAXED) != DEMAND_COLLECTS) {
        sync_store(&pool->ready.shards[shard].demand, DEMAND_COLLECTS, RELAXED);
    }
}

bool er_ready_wanted(entreg_pool *pool, uint32_t shard) {
    const uint64_t demand = sync_load(&pool->ready.shards[shard].demand, RELAXED);
    if (demand == 0 || pool->config.finalize || features_watch_recycling(pool) ||
        sync_load(&pool->ready.unusable_dead, RELAXED) != 0) {
        return false;
    }
    sync_store(&pool->ready.shards[shard].demand, demand - 1, RELAXED);
    return true;
}

/** Removes the slots that a feature keeps, and poisons the others. */
static struct slot_list without_deferred(entreg_pool *pool, struct worker_cache *cache,
                                         struct slot_list list) {
    struct slot_queue kept = {0};
    for (bool linked = false; list.length != 0;) {
        const uint32_t index = list_pop(pool, &list);
        if (features_defer_recycle(pool, cache, index)) {
            if (linked) {
                er_set_next(pool, kept.tail, NO_SLOT);
            }
            linked = false;
            continue;
        }
        poison_slot(pool, index);
        if (kept.list.length++ == 0) {
            kept.list.head = index;
        } else if (!linked) {
            er_set_next(pool, kept.tail, index);
        }
        kept.tail = index;
        linked = true;
    }
    return kept.list;
}

uint32_t er_ready_add(entreg_worker *worker, entreg_pool *pool, uint32_t shard,
                      struct slot_list *list) {
    atomic64 *cell = pool->ready.shards[shard].cells;
    const atomic64 *const end = cell + READY_CELLS;
    while (cell != end && sync_load(cell, RELAXED) != 0) {
        cell++;
    }
    if (cell == end ||
        (list->length > SHORT_LIST && list->length > er_count_slots(pool).stats.alive)) {
        return 0;
    }
    struct worker_cache *cache = cache_of(pool, worker);
    const struct slot_list freed =
        features_may_defer(pool) || under_asan() ? without_deferred(pool, cache, *list) : *list;
    list->length = 0;
    add_events(counters_of(pool, cache), false, EVENT_FREE, freed.length);
    /* Without a reuse delay the kills have just fetched the payloads. Otherwise a length of 0 makes
     * takers walk the list, which prefetches them. */
    const bool cached = delay_ns_of(&pool->delay) == 0 && !features_list_corpses(pool);
    const struct slot_list listed = {freed.head, cached ? freed.length : 0};
    /* [ready] Pairs with take_from, so that the grace period and the links come before the
     * spawn. */
    if (freed.length != 0 &&
        !sync_cas(cell, 0, cell_for(pool, listed, stamp_of_tick(pool, 0)), RELEASE)) {
        er_ready_spill(pool, freed); /* A worker has just put slots back there. */
    }
    return freed.length;
}

/* ---- Taking ---- */

/** Moves to the next slot of a ready list, or returns false at its end. If another worker has taken
 *  the slot, it returns false or moves to any slot of the pool. */
static ALWAYS_INLINE bool follow_link(const entreg_pool *pool, uint32_t *index) {
    const uint64_t word = peek_word(pool, *index);
    *index = entreg_handle_index(word);
    return (word & (STATE_MASK | LAST_IN_LIST)) == SLOT_DEAD;
}

static ALWAYS_INLINE bool take_from(entreg_pool *pool, atomic64 *cell, uint32_t want, bool spawning,
                                    struct ready_slots *out) {
    /* [ready] Pairs with er_ready_add and er_ready_put_back. Without it we could follow old
     * links. */
    for (uint64_t first; (first = sync_load(cell, ACQUIRE)) != 0;) {
        uint32_t index = entreg_handle_index(first);
        uint32_t length = want > GROUP_SLOTS && length_in(first) <= want ? length_in(first) : 0;
        uint32_t highest = 0;
        bool more = length == 0;
        for (; more && length < min_u32(want, GROUP_SLOTS); length++) {
            if (spawning) {
                PREFETCH_TO_WRITE(payload_at(pool, index));
            }
            highest = max_u32(highest, index);
            more = follow_link(pool, &index);
        }
        const struct slot_list left = {index, max_u32(length_in(first), length) - length};
        const uint64_t rest = more ? cell_for(pool, left, first & STAMP_BITS) : 0;
        /* [ready] The acquire is for a list that was put back since the load. The release keeps our
         * reads of the links before the next owner's writes. Unchecked: each only keeps a load of a
         * link from reading a later store, which Relacy never tries. */
        if (sync_cas(cell, first, rest, ACQ_REL)) {
            out->list = (struct slot_list){entreg_handle_index(first), length};
            out->highest = highest;
            out->rest = rest;
            return true;
        }
    }
    return false;
}

bool er_ready_take(entreg_pool *pool, uint32_t shard, uint32_t want, struct ready_slots *out) {
    for (uint32_t cell = 0; cell < READY_CELLS; cell++) {
        if (take_from(pool, &pool->ready.shards[shard].cells[cell], want, true, out)) {
            out->shard = (uint16_t)shard;
            out->cell = (uint8_t)cell;
            return true;
        }
    }
    return false;
}

void er_ready_put_back(entreg_pool *pool, const struct ready_slots *slots) {
    const uint64_t stamp = slots->rest != 0 ? slots->rest & STAMP_BITS : stamp_of_tick(pool, 0);
    const bool length_known = slots->rest == 0 || length_in(slots->rest) != 0;
    const struct slot_list joined = {
        slots->list.head, length_known ? slots->list.length + length_in(slots->rest) : 0};
    /* The last of our slots still links to the rest. [ready] Pairs with take_from. Unchecked:
     * it only keeps our loads of links from reading later stores, which Relacy never tries. */
    if (sync_cas(&pool->ready.shards[slots->shard].cells[slots->cell], slots->rest,
                 cell_for(pool, joined, stamp), RELEASE)) {
        activate_shard(pool, slots->shard); /* If a tick misses this, only the spill comes late. */
    } else {
        er_ready_spill(pool, slots->list);
    }
}

/* ---- Spilling ---- */

void er_ready_spill(entreg_pool *pool, struct slot_list list) {
    struct freed_slots freed;
    freed.count = 0;
    while (list.length != 0) {
        const uint32_t index = list_pop(pool, &list);
        set_state(pool, index, SLOT_FREE, word_generation(peek_word(pool, index)));
        add_freed_slot(pool, &freed, index);
    }
    flush_freed_slots(pool, &freed);
}

/** Spills at most `budget` slots, and returns the rest of the budget. It takes 64 at a time, so
 *  that it keeps no more from a spawn than any other worker does. */
static size_t spill_cell(entreg_pool *pool, atomic64 *cell, size_t budget) {
    for (struct ready_slots slots = {.rest = 1};
         slots.rest != 0 && budget != 0 &&
         take_from(pool, cell, budget < GROUP_SLOTS ? (uint32_t)budget : GROUP_SLOTS, false,
                   &slots);
         budget -= slots.list.length) {
        er_ready_spill(pool, slots.list);
    }
    return budget;
}

size_t er_ready_spill_old(entreg_pool *pool, uint32_t shard, size_t budget) {
    for (uint32_t number = 0; number < READY_CELLS; number++) {
        atomic64 *cell = &pool->ready.shards[shard].cells[number];
        const uint64_t list = sync_load(cell, RELAXED);
        if (list != 0 && (list & STAMP_BITS) != stamp_of_tick(pool, 0) &&
            (list & STAMP_BITS) != stamp_of_tick(pool, 1)) {
            budget = spill_cell(pool, cell, budget);
        }
    }
    return budget;
}

void er_ready_spill_all(entreg_pool *pool) {
    for (uint32_t at = 0; at < shards_in_use(pool) * READY_CELLS; at++) {
        spill_cell(pool, &pool->ready.shards[at / READY_CELLS].cells[at % READY_CELLS], SIZE_MAX);
    }
}

/** The length ends the loop even if the caller lets spawns overlap it. */
static void find_in_list(const entreg_pool *pool, struct slot_list list, uint32_t first_group,
                         uint32_t groups, uint64_t *bits) {
    for (; list.length != 0; list.length = follow_link(pool, &list.head) ? list.length - 1 : 0) {
        if (list.head / GROUP_SLOTS - first_group < groups) {
            bits[list.head / GROUP_SLOTS - first_group] |= bit_at(list.head);
        }
    }
}

void er_ready_find(const entreg_pool *pool, uint32_t first_group, uint32_t groups, uint64_t *bits) {
    for (uint32_t at = 0; at < shards_in_use(pool) * READY_CELLS; at++) {
        const uint64_t cell =
            sync_load(&pool->ready.shards[at / READY_CELLS].cells[at % READY_CELLS], RELAXED);
        find_in_list(pool,
                     (struct slot_list){entreg_handle_index(cell), cell != 0 ? extent_of(pool) : 0},
                     first_group, groups, bits);
    }
    FOR_EACH_WORKER(id, attached_workers(pool->registry)) {
        find_in_list(pool, pool->caches[id].slots.ready.list, first_group, groups, bits);
    }
}
