/* All that a pool needs to pass its slots round. A dead slot travels as an entry of logs (log.h):
 *
 *     the killer's `corpses` --tick--> the delay's log --tick--> a shard's `dead` --.
 *     the killer's `dead` ----------------------------------------------------------+
 *                                                                                   |
 *         ordinary:       it stays there while cursors pass over it (dead.h), <-----+
 *                         until a worker takes it into its cache (cache.h)          |
 *         deterministic:  the tick sorts it into the lag's log (lag.h), <-----------'
 *                         and later frees it in the bitmap
 *
 * Who owns what:
 *  - A worker alone appends to the logs of its own cache, and uses its cached free slots.
 *  - The holder of the registry's `ticking` flag alone appends to the shards' logs. It also owns
 *    the delay, the lag and the sorter, and takes from every `corpses`.
 *  - The holder of a dead log's `collecting` flag moves that log's stages on.
 *  - Any worker may take the free entries of any dead log, and any slot that the bitmap has. */
#ifndef ENTREG_SLOTS_H
#define ENTREG_SLOTS_H

#include "base/sorter.h"
#include "slots/alloc.h"
#include "slots/counters.h"
#include "slots/dead.h"
#include "slots/delay.h"
#include "slots/lag.h"
#include "slots/mirror.h"
#include "slots/requests.h"

/* Worker 0 runs finalizers while a pool or the registry is destroyed. Users' workers follow it. */
enum { INTERNAL_WORKER = 0, MAX_WORKERS = 4096, MAX_SHARDS = 256 };

/* One worker's part of one pool. Each shard has one too, and uses only its two logs. */
struct worker_cache {
    _Alignas(RECORD_ALIGN) struct dead_log dead;
    struct log corpses;

    entreg_spawns_ spawns;
    _Alignas(16) struct counters counters;
    entreg_stock_ stock;  /* its cached free slots */
    uint32_t refill_size; /* how many slots the last refill in this section asked for */
    uint32_t last_source; /* the log from which it last took slots */
    log_cursor run_end;   /* where its cached slots ended in that log, or 0 if they are from none */

    /* While it is listed, the worker may have slots or entries here that others cannot see. */
    atomic64 listed;
    struct worker_cache *next_listed;
    struct slots *owner;
};

_Static_assert(offsetof(struct worker_cache, spawns) == ENTREG_SPAWNS_OFFSET_ &&
                   offsetof(struct worker_cache, counters.counts[0][EVENT_SPAWN]) ==
                       ENTREG_SPAWN_COUNT_OFFSET_,
               "the inline calls know these places");

struct slots {
    struct slot_table table;
    struct worker_cache *caches; /* one for each worker id, and then one for each shard */
    uint32_t workers;            /* the number of worker ids */
    atomic64 *counting;          /* a bit for each worker that has counted an event */
    atomic64 *active;      /* a bit for each cache whose logs may have entries; see [active] */
    atomic64 *used;        /* a bit for each cache that was ever active */
    entreg_handle *cached; /* for each worker, room for a block's worth of free slots */
    struct blocks blocks;
    struct slot_alloc alloc;
    struct dead dead;
    struct reuse_delay delay;
    struct lag lag;
    struct sorter sorter;
};

/** `config` has its defaults filled in. The memory that the second carves need not be zeroed. */
void er_slots_carve(struct slots *slots, struct arena *arena, const entreg_pool_config *config);
void er_slots_carve_unzeroed(struct slots *slots, struct arena *arena,
                             const entreg_pool_config *config);

/** Makes every slot free and unused. No other call may overlap it. */
void er_slots_reset(struct slots *slots);

/** The same, except that the words stay. */
void er_slots_forget(struct slots *slots);

/** Gives `to` the state of `from`, apart from the payloads. `turns_later` is how far the turn of
 *  `to` is ahead (lag.h). No other call may overlap it on `to`. */
void er_slots_copy(struct slots *to, const struct slots *from, uint32_t turns_later);

/** How many elements of `cached` each worker has. */
static inline size_t stock_room(const struct slots *slots) {
    enum { LINE = CACHE_LINE / sizeof(entreg_handle) };
    return (size_t)divide_up(block_entries(&slots->blocks) + 1 + ENTREG_SPAWNS_AHEAD_, LINE) * LINE;
}

static inline uint32_t cache_count(const struct slots *slots) {
    return slots->workers + slots->alloc.shard_count;
}

static inline uint32_t cache_number(const struct slots *slots, const struct worker_cache *cache) {
    return (uint32_t)(cache - slots->caches);
}

/** The shard in which a worker finds free slots. Workers share a home only if there are more
 *  workers than shards. */
static inline uint32_t home_shard(const struct slots *slots, uint32_t worker) {
    return (max_u32(worker, 1) - 1) % slots->alloc.shard_count;
}

/** The number of the cache of the worker's home shard. */
static inline uint32_t home_cache(const struct slots *slots, uint32_t worker) {
    return slots->workers + home_shard(slots, worker);
}

#define FOR_EACH_ACTIVE_CACHE(number, slots)                                                       \
    FOR_EACH_BIT(number, (slots)->active, cache_count(slots), RELAXED)

#define FOR_EACH_USED_CACHE(number, slots)                                                         \
    FOR_EACH_BIT(number, (slots)->used, cache_count(slots), RELAXED)

static inline void activate_cache(struct slots *slots, uint32_t number) {
    bitmap_add(slots->used, number, RELAXED);
    /* [active] */
    bitmap_add(slots->active, number, SEQ_CST);
    activate_table(&slots->table);
}

/** Count an event before handing the slot on, so that a slot's events are counted in order. */
static ALWAYS_INLINE void count_events(const struct slots *slots, struct worker_cache *cache,
                                       bool fixed, enum event event, uint32_t count) {
    atomic64 *counter = &cache->counters.counts[fixed][event];
    if (UNLIKELY(!cache->counters.exclusive)) {
        er_count_atomically(slots, cache, counter, count);
    } else {
        /* [counters] Pairs with add_up: a thread that sees an event of a slot sees its earlier
         * events. Without it one slot could count twice, and a spawn could wrongly return
         * ENTREG_FULL. */
        sync_store(counter, sync_load(counter, RELAXED) + count, RELEASE);
    }
}

static ALWAYS_INLINE void count_event(const struct slots *slots, struct worker_cache *cache,
                                      uint32_t index, enum event event) {
    count_events(slots, cache, is_fixed(&slots->table, index), event, 1);
}

/* The next two are for the holder of the `ticking` flag. */

/** Moves the published entries of one log to another, or to the sorter if `to` is NULL. */
void er_move_entries(struct slots *slots, struct log *from, struct log *to);

/** Appends the first `count` entries of a range of another pool, and removes them from the range.
 */
void er_copy_entries(struct slots *slots, struct log *to, struct log_range *from, uint32_t count);

/** Empties the sorter into a log, publishes the log, and returns the number of new entries. */
uint32_t er_append_sorted(struct slots *slots, struct log *to);

#endif
