/* The registry, the worker and the pool. Each embeds the structs of the modules below it, and only
 * a module writes the fields of its own struct. */
#ifndef ENTREG_WORLD_H
#define ENTREG_WORLD_H

#include "features/claims.h"
#include "features/columns.h"
#include "features/holds.h"
#include "features/journal.h"
#include "features/lanes.h"
#include "features/parents.h"
#include "features/pool_holds.h"
#include "features/zones.h"
#include "slots/cache.h"
#include "slots/tags.h"

/* What a deterministic tick knows of the lag's rows (lag.h) in all pools. It may start only if the
 * mark of the rows that become due has passed. */
struct lag_marks {
    uint64_t turn;                    /* that of the last tick */
    uint64_t rows[MAX_LAG_TICKS + 1]; /* a ring, by the turn at which they are due; 0 for no rows */
    uint64_t newest;                  /* the newest mark that was taken */
    uint64_t passed;                  /* the newest mark that is known to have passed */
    atomic64 waiting_ticker; /* the id of the worker whose tick was the last, if it had to wait */
};

struct entreg_registry {
    entreg_config config; /* with the defaults filled in */
    entreg_allocator allocator;
    struct arena arena;
    struct reclamation reclamation;
    bool has_avx512; /* see read_batch.h */

    entreg_worker *workers;
    atomic64 highest_worker; /* the highest id that was ever attached */
    atomic64 workers_attached;
    atomic64 attached_ids[MAX_WORKERS / 64 + 1];
    atomic64 keepers;     /* how many C++ objects besides its owner keep it: see owners.c */
    atomic64 cancel_alls; /* see last_cancel_all in layout.h */
    atomic64 trims;       /* how many are under way: see trim_call.c */
    atomic64 closing;     /* a destroy or a restore is finalizing entities */

    struct directory directory;
    struct tags tags;

    _Alignas(CACHE_LINE) atomic64 ticks;

    /* The tick, a drain, a snapshot call and the loading of a zone each hold this flag. It guards
     * the fields after it, and all state of a pool that only the tick changes. */
    _Alignas(CACHE_LINE) atomic64 ticking;
    atomic64 clock_ns;
    struct lag_marks lag_marks;
    struct families families;
};

struct entreg_worker {
    /* Only the worker's thread uses these. */
    _Alignas(RECORD_ALIGN) entreg_worker_start_ start;
    entreg_registry *registry;
    struct worker_cache *listed_caches; /* the caches that the next flush must hand back */
    uint32_t id;
    uint32_t lane;
    uint32_t depth;        /* how many nested sections are open */
    uint32_t serial;       /* how many outermost sections it has opened */
    uint32_t sharers;      /* how many C++ section objects share one section */
    uint32_t shared_depth; /* the depth of that section, or 0 if there are none */
    uint32_t flushes;      /* a change makes a drain look again for what its finalizers killed */
    uint32_t keepers; /* how many C++ objects besides its owner keep it attached: see owners.c */
    bool released;    /* they have all ended, so leaving its section detaches it */

    /* The worker's thread writes these, and any thread may read them. */
    _Alignas(CACHE_LINE) atomic64 attached;
    atomic64 entered_at;  /* to_optional: the tick count when the outermost section began */
    atomic64 unflushed;   /* it has killed, or has cached free slots, since its last flush */
    atomic64 in_callback; /* it is running a finalizer or on_claim */
    atomic64 in_call;     /* it is inside the library; only checked builds set this */
    atomic64 requesting;  /* a reserved handle, which a canceller may mark: see early_requests.c */

    _Alignas(CACHE_LINE) atomic64 name[(ENTREG_MAX_NAME + 1) / 8];
};

enum { RESERVED_PROBLEM_BYTES = 4 * ENTREG_MAX_NAME + 52 };

/* A feature's struct is all zeroes unless the configuration switches the feature on. */
struct entreg_pool {
    struct slots slots; /* first, because the inline calls know its start */
    entreg_registry *registry;
    entreg_pool_config config; /* with the defaults filled in */
    bool has_default_tag;      /* the configuration left the tag to the registry */
    atomic64 copy_constructor; /* an entreg_copy_constructor_, or 0 */
    atomic64 closing;          /* a destroy or a restore is finalizing its entities */
    struct requests at_tick;   /* slots that are, or were, PENDING or DYING: see also end_request */

    struct columns columns;
    struct holds holds;
    struct claims claims;
    struct parents parents;
    struct zones zones;
    struct lanes lanes;
    struct journal journal;
    struct pool_holds pool_holds;

    atomic64 trimming;    /* a flag */
    atomic64 trim_wanted; /* the next tick is to trim the lists that only it may touch */
    struct restore_marks marks;
    char name[ENTREG_MAX_NAME + 1];
    char reserved_problem[RESERVED_PROBLEM_BYTES]; /* see er_write_reserved_problem */
    atomic64 refused_spawns;
};

_Static_assert(sizeof(entreg_pool) <= ENTREG_WORDS_OFFSET_, "the pool must end before its words");

/** It reads at most one byte past the limit, so a name with no terminator is refused at once. */
static inline bool name_fits(const char *name) {
    return memchr(name, '\0', ENTREG_MAX_NAME + 1) != NULL;
}

static inline bool is_deterministic(const entreg_registry *registry) {
    return registry->config.lanes != 0;
}

static inline bool has_zones(const entreg_pool *pool) {
    return pool->config.max_loaded_zones != 0;
}

/** Returns the status of a spawn or a reserve, and counts it if it says that slots are short. */
static inline entreg_status count_refusal(entreg_pool *pool, entreg_status status) {
    if (status == ENTREG_FULL || status == ENTREG_WAITING) {
        sync_add(&pool->refused_spawns, 1, RELAXED);
    }
    return status;
}

/** Every worker that was ever attached has an id below this. */
static inline uint32_t workers_seen(const entreg_registry *registry) {
    return (uint32_t)sync_load(&registry->highest_worker, RELAXED) + 1;
}

#define FOR_EACH_ATTACHED(id, registry) FOR_EACH_WORKER(id, (registry)->reclamation.workers)

static ALWAYS_INLINE const struct slot_table *table_of(const entreg_pool *pool) {
    return &pool->slots.table;
}

/** A table starts its pool. It may be NULL. */
static ALWAYS_INLINE entreg_pool *pool_of_table(struct slot_table *table) {
    return (entreg_pool *)(void *)table;
}

static ALWAYS_INLINE entreg_pool *pool_with_tag(const entreg_registry *registry, uint32_t tag) {
    return pool_of_table(table_with_tag(&registry->directory, tag));
}

/** The pool that has the handle's slot, or NULL if no pool here could have issued the handle. */
static ALWAYS_INLINE entreg_pool *pool_of_slot(const entreg_registry *registry,
                                               entreg_handle handle) {
    return pool_of_table(table_of_slot(&registry->directory, handle));
}

/** The pool with the lowest tag above `tag` in the bitmap `tags`, or NULL. */
entreg_pool *er_pool_after(const entreg_registry *registry, const atomic64 *tags, uint32_t tag);

#define FOR_EACH_POOL_IN(pool, registry, tags)                                                     \
    for (entreg_pool * (pool) = er_pool_after(registry, tags, 0); (pool);                          \
         (pool) = er_pool_after(registry, tags, (pool)->slots.table.tag))

#define FOR_EACH_POOL(pool, registry) FOR_EACH_POOL_IN(pool, registry, (registry)->tags.used)

/** It also visits a pool that becomes active meanwhile, if its tag is still to come. */
#define FOR_EACH_ACTIVE_POOL(pool, registry)                                                       \
    FOR_EACH_POOL_IN(pool, registry, (registry)->directory.active)

static ALWAYS_INLINE struct worker_cache *cache_of(const entreg_pool *pool,
                                                   const entreg_worker *worker) {
    return (struct worker_cache *)(void *)entreg_cache_of_(worker, pool);
}

#endif
