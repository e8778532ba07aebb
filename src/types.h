/* The registry, the worker and the pool. Each embeds the structs of the modules, and only a module
 * writes the fields of its own struct. The loose fields are shared by all. */
#ifndef ENTREG_TYPES_H
#define ENTREG_TYPES_H

#include "abandoned.h"
#include "bitmap.h"
#include "claims.h"
#include "collector.h"
#include "columns.h"
#include "counters.h"
#include "dead_list.h"
#include "holds.h"
#include "journal.h"
#include "lag.h"
#include "lanes.h"
#include "parents.h"
#include "pool_holds.h"
#include "reclaimer.h"
#include "requests.h"
#include "restore_marks.h"
#include "reuse_delay.h"
#include "slot_alloc.h"
#include "tags.h"
#include "trim.h"
#include "zones.h"

/* Worker 0 runs finalizers while a pool or the registry is destroyed. Users' workers follow it. */
enum { INTERNAL_WORKER = 0, MAX_WORKERS = 4096, MAX_SHARDS = 256 };

struct entreg_registry {
    entreg_config config; /* with the defaults filled in */
    entreg_allocator allocator;
    struct arena arena;
    void *reclaimer_state;
    bool has_avx512; /* see read_batch.h */

    entreg_worker *workers;
    atomic64 highest_worker; /* the highest id that was ever attached */
    atomic64 workers_attached;
    atomic64 attached_ids[MAX_WORKERS / 64 + 1];
    atomic64 keepers;       /* how many C++ objects besides its owner keep it: see owners.c */
    atomic64 spare_flushes; /* the sum of the `flushes` of spare workers: see owners.c */
    atomic64 trims;         /* how many are under way: see trim.h */
    atomic64 closing;       /* a destroy or a restore is finalizing entities */

    _Alignas(CACHE_LINE) atomic64 active_pools[TAGS / 64]; /* see activity.h */
    atomic64 pools[TAGS]; /* for each tag, the address of its pool or 0 */
    struct tags tags;

    _Alignas(CACHE_LINE) atomic64 ticks;

    /* The tick, a drain, a snapshot call and the loading of a zone each hold this flag. It guards
     * the fields after it, and all state of a pool that only the tick changes. */
    _Alignas(CACHE_LINE) atomic64 ticking;
    atomic64 clock_ns;
    struct lag_marks lag_marks;
    struct orphans orphans;
};

struct entreg_worker {
    /* The worker's thread writes these, and any thread may read them. */
    _Alignas(RECORD_ALIGN) atomic64 attached;
    atomic64 entered_at;  /* to_optional: the tick count when the outermost section began */
    atomic64 unflushed;   /* `listed_caches` is not empty */
    atomic64 in_callback; /* it is running a finalizer or on_claim */
    atomic64 in_call;     /* it is inside the library; only checked builds set this */

    /* Only the worker's thread uses these. */
    _Alignas(CACHE_LINE) entreg_registry *registry;
    struct worker_cache *listed_caches; /* the caches that the next flush must empty */
    size_t cache_offset;                /* the bytes from a pool's first cache to this worker's */
    uint32_t id;
    uint32_t lane;
    uint32_t depth;   /* how many nested sections are open */
    uint32_t serial;  /* how many outermost sections it has opened */
    uint32_t flushes; /* how often it has filled an inbox; a change makes a collector look again */
    uint32_t keepers; /* how many C++ objects besides its owner keep it attached: see owners.c */
    bool released;    /* they have all ended, so leaving its section detaches it */

    _Alignas(CACHE_LINE) atomic64 name[(ENTREG_MAX_NAME + 1) / 8];
};

/* One worker's private part of one pool. Other threads read only the counters. */
struct worker_cache {
    _Alignas(RECORD_ALIGN) struct slot_cache slots;
    struct kill_lists kills;
    entreg_pool *listed_pool; /* the pool while this is in the worker's `listed_caches`, or NULL */
    struct worker_cache *next_listed;
    struct counters counters;
};

/* The slot words follow this struct, at ENTREG_WORDS_OFFSET_. */
struct entreg_pool {
    entreg_table_ table; /* what the inline calls read */
    entreg_registry *registry;
    struct worker_cache *caches; /* one for each worker id */
    uint32_t generation_floor;   /* generations start above this: see tags.h */
    uint32_t last_generation;
    entreg_handle last_handles; /* the handles of the last generation start here */
    size_t prefetch_stride;     /* the payloads' stride, or 0 if the dead are not reused soon */
    uint32_t unfixed_slots;     /* how many slots a spawn can choose from */
    /* Whether entreg_spawn and entreg_kill may take their short paths in this pool and program. */
    bool short_spawns, short_kills;
    bool has_default_tag; /* the configuration left the tag to the registry */
    struct abandoned abandoned;
    entreg_pool_config config;  /* with the defaults filled in */
    atomic64 *counting_workers; /* see counters.h */

    struct taken taken;
    struct ready ready;
    struct slot_alloc alloc;
    struct dead_lists dead;
    struct reuse_delay delay;
    struct collector collector;
    struct requests requests;
    struct trim trim;

    struct pool_holds pool_holds;
    struct columns columns;
    struct journal journal;
    struct parents parents;
    struct holds holds;
    struct claims claims;
    struct zones zones;
    struct lanes lanes;
    struct lag lag;

    struct restore_marks marks;
    atomic64 closing; /* a destroy or a restore is finalizing its entities */
    struct arena arena;
    char name[ENTREG_MAX_NAME + 1];

    _Alignas(CACHE_LINE) atomic64 extent; /* every slot ever used lies below this */
    _Alignas(CACHE_LINE) atomic64 active_shards[MAX_SHARDS / 64]; /* see activity.h */
};

_Static_assert(sizeof(entreg_pool) <= ENTREG_WORDS_OFFSET_, "the pool must end before its words");

/** It reads at most one byte past the limit, so a name with no terminator is refused at once. */
static inline bool name_fits(const char *name) {
    return memchr(name, '\0', ENTREG_MAX_NAME + 1) != NULL;
}

static inline bool is_deterministic(const entreg_registry *registry) {
    return registry->config.lanes != 0;
}

/** Every worker that was ever attached has an id below this. */
static inline uint32_t workers_seen(const entreg_registry *registry) {
    return (uint32_t)sync_load(&registry->highest_worker, RELAXED) + 1;
}

static inline uint64_t take_mark(const entreg_registry *registry) {
    return registry->config.reclaimer->mark(registry->reclaimer_state);
}

static inline struct worker_set attached_workers(const entreg_registry *registry) {
    return (struct worker_set){registry->attached_ids, &registry->highest_worker};
}

/** This mark and all older ones have passed. It scans the attached workers once. */
static inline uint64_t newest_passed_mark(const entreg_registry *registry) {
    return registry->config.reclaimer->newest_passed(registry->reclaimer_state,
                                                     attached_workers(registry));
}

static ALWAYS_INLINE entreg_pool *pool_with_tag(const entreg_registry *registry, uint32_t tag) {
    /* [pool] Pairs with the release in entreg_pool_create_sized. Without it a call could find a
     * half-built pool. */
    return (entreg_pool *)(uintptr_t)sync_load(&registry->pools[tag], ACQUIRE);
}

/** The pool with the lowest tag above `tag` in the bitmap `tags`, or NULL. */
entreg_pool *er_pool_after(const entreg_registry *registry, const atomic64 *tags, uint32_t tag);

#define FOR_EACH_POOL_IN(pool, registry, tags)                                                     \
    for (entreg_pool * (pool) = er_pool_after(registry, tags, 0); (pool);                          \
         (pool) = er_pool_after(registry, tags, (pool)->config.tag))

#define FOR_EACH_POOL(pool, registry) FOR_EACH_POOL_IN(pool, registry, (registry)->tags.used)

/** Whether `pool`, which has the handle's tag or is NULL, could have issued the handle. A handle
 *  with bit 63 set is refused, because it could equal a DYING word. */
static ALWAYS_INLINE bool has_slot(const entreg_pool *pool, entreg_handle handle) {
    return pool && handle < ENTREG_DYING_ && entreg_handle_index(handle) < pool->table.capacity;
}

/** The pool that has the handle's slot, or NULL if no pool here could have issued the handle. */
static ALWAYS_INLINE entreg_pool *pool_of_slot(const entreg_registry *registry,
                                               entreg_handle handle) {
    entreg_pool *pool = pool_with_tag(registry, entreg_handle_tag(handle));
    return has_slot(pool, handle) ? pool : NULL;
}

static inline uint32_t segment_count(const entreg_pool *pool) {
    return divide_up(pool->config.capacity, SEGMENT_SLOTS);
}

/** Whether no spawn may get this slot after the death of its entity of this generation. */
static ALWAYS_INLINE bool is_unusable(const entreg_pool *pool, uint32_t index,
                                      uint32_t generation) {
    return index < pool->config.fixed_slots || generation == pool->last_generation;
}

/** The counters of a worker that is about to count an event. */
static ALWAYS_INLINE struct counters *counters_of(const entreg_pool *pool,
                                                  struct worker_cache *cache) {
    if (UNLIKELY(!cache->counters.in_use)) {
        er_counters_start(pool, cache);
    }
    return &cache->counters;
}

static ALWAYS_INLINE void count_event(const entreg_pool *pool, struct worker_cache *cache,
                                      bool fixed, enum event event) {
    if (UNLIKELY(!cache->counters.in_use)) {
        er_count_event_atomically(pool, cache, fixed, event);
    } else {
        add_events(&cache->counters, fixed, event, 1);
    }
}

static inline struct worker_cache *cache_of(const entreg_pool *pool, const entreg_worker *worker) {
    return (struct worker_cache *)(void *)((char *)pool->caches + worker->cache_offset);
}

/** The shard in which a worker finds free slots and leaves its dead. Workers share a home only if
 *  there are more workers than shards. */
static inline uint32_t home_shard(const entreg_pool *pool, const entreg_worker *worker) {
    return (max_u32(worker->id, 1) - 1) % pool->config.shards;
}

static inline uint32_t shards_in_use(const entreg_pool *pool) {
    return min_u32(pool->config.shards, max_u32(workers_seen(pool->registry), 2) - 1);
}

#endif
