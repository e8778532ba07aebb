/* Registries, pools, workers and read sections.
 *
 * In a configuration, a field that is zero takes its default. A NULL configuration selects all the
 * defaults. */
#ifndef ENTREG_REGISTRY_H
#define ENTREG_REGISTRY_H

#include "abi.h"
#include "base.h"

ENTREG_BEGIN_

/* ---- Registries ---- */

/** Returns the reclaimer that uses Concurrency Kit's ck_epoch, or NULL if it is not built in. Where
 *  it is built in, it is the default. That is on x86-64 only, because Concurrency Kit's releases
 *  lack barriers that ARM needs. */
ENTREG_API const entreg_reclaimer *entreg_reclaimer_ck(void);
/** Returns the epoch-based reclaimer that uses only C11 atomics. It is always available. */
ENTREG_API const entreg_reclaimer *entreg_reclaimer_c11(void);

/** The library uses the allocator only in these cases:
 *  - A registry and each of its pools take one block when they are created, and release it when
 *    they are destroyed.
 *  - At most two blocks hold the history of generations that destroyed pools leave behind (see
 *    entreg_pool_create). Destroying a pool, a restore or a copy may replace those, and destroying
 *    the registry releases them.
 *  - A save of many chosen entities borrows blocks, on its own thread, until it returns. */
typedef struct entreg_allocator {
    /** Returns NULL on failure. */
    void *(*allocate)(void *context, size_t bytes, size_t alignment);
    void (*release)(void *context, void *block, size_t bytes, size_t alignment);
    void *context;
    /** Set this if blocks are already zeroed, so that the library need not touch them. */
    bool zeroed;
} entreg_allocator;

typedef struct entreg_config {
    /** How many workers can be attached at once. The default is 256, and the limit is 4096. */
    uint32_t max_workers;
    /** A value from 1 to 4096 makes the registry deterministic, with that many lanes. See
     *  lane.h. */
    uint32_t lanes;
    /** In a deterministic registry, the number of ticks from the end of a slot's reuse delay to its
     *  reuse. The default is 8, and the limit is 64. Other registries must leave it 0. */
    uint32_t lag_ticks;
    const entreg_reclaimer *reclaimer;
    /** The struct is copied. By default, pages come from the system and are touched on demand. */
    const entreg_allocator *allocator;
    /** The library calls this for each mistake that it catches, on the thread that made it, and the
     *  call at fault then fails or does nothing. `problem` is a sentence in static storage.
     *
     *  A checked build (ENTREG_CHECKED) catches more mistakes. It also reports faults of the
     *  library itself, as "internal error: ..." with an empty name, and the call then goes on. */
    void (*on_misuse)(const char *problem, const char *worker_name, void *context);
    /** This is passed to on_misuse. */
    void *context;
    /** Gives whole pages of a custom allocator back to the system, for entreg_pool_trim. It
     *  receives the allocator's context. The pages must stay readable and writable, but may then
     *  hold anything. It must not call the library. */
    void (*discard)(void *context, void *pages, size_t bytes);
    /** In a deterministic registry, the most slots that one tick finalizes and frees, so that a
     *  mass death can be spread over frames. The rest wait, oldest first, in an order that hashes
     *  and snapshots keep. It affects later handles, so peers must agree on it. The default is no
     *  limit. Other registries must leave it 0, and can give entreg_collect a budget. */
    uint32_t tick_budget;
} entreg_config;

/** Creates a registry. Returns ENTREG_INVALID if the configuration is bad, in which case
 *  entreg_config_problem says why, and ENTREG_NO_MEMORY if the allocation fails. */
ENTREG_INLINE entreg_status entreg_create(const entreg_config *config, entreg_registry **out);

/** Returns NULL if `config` is valid. Otherwise it returns a sentence, in static storage, that
 *  names the bad field and its limit. */
ENTREG_INLINE const char *entreg_config_problem(const entreg_config *config);

/** Destroys every pool, as entreg_pool_destroy does, and then the registry. Returns ENTREG_BUSY if
 *  a worker is attached or a hold remains. It must not overlap any other call on the registry. */
ENTREG_API entreg_status entreg_destroy(entreg_registry *registry);

/* ---- Pools ---- */

/** An array beside the payloads, with one element for each slot. See column.h. */
typedef struct entreg_column {
    /** It is required and copied, and has at most ENTREG_MAX_NAME bytes. It must be unique in the
     *  pool, because snapshots identify columns by name. */
    const char *name;
    /** The size of an element, from 1 to 65,536 bytes. */
    size_t size;
    /** A power of two, at most 4096, that divides `size`. The default is the largest one up to
     *  16. */
    size_t align;
    /** The version of an element's bytes. Raise it when their layout or their meaning changes. */
    uint32_t version;
    /** Loads the elements of a column that was saved with another version or size. Without this
     *  hook, such a column is refused. Like the pool's `upgrade`, it is first called with a NULL
     *  element, before anything changes, and returns whether it can accept the bytes. It is then
     *  called to fill a zeroed element. `bytes` is not aligned, and `context` is the pool's. It
     *  must not call the library. */
    bool (*upgrade)(uint32_t saved_version, entreg_handle handle, void *element, const void *bytes,
                    size_t size, void *context);
} entreg_column;

typedef struct entreg_pool_config {
    /** A name of at most ENTREG_MAX_NAME bytes, for diagnostics and snapshots. It is copied. */
    const char *name;
    /** The number that identifies this pool in its handles. The default is the lowest tag that is
     *  unused and has generations left. Registries with disjoint tags refuse each other's
     *  handles. A restore accepts a renamed pool only if this is set. */
    uint32_t tag;
    /** The number of slots, which the living share with the dead that wait to be recycled. The
     *  default is 2^20, and the limit is 2^26. */
    uint32_t capacity;
    /** The size in bytes, at most 2^24. If it is 0, the pool has only handles, and a successful
     *  resolve returns a pointer that is not NULL but must not be dereferenced. */
    size_t payload_size;
    /** The alignment must be a power of two, at most 4096. The default is that of max_align_t. */
    size_t payload_align;
    /** The number of shards, at most 256. The default depends on max_workers and the capacity. */
    uint32_t shards;
    /** Both the default and the limit are 27. With 17 bits or fewer, a double holds every handle
     *  exactly. A slot retires when it has had 2^bits - 1 entities. */
    uint32_t generation_bits;
    /** How long a dead entity stays readable as a corpse. The delay starts at the end of the first
     *  tick after the killer left its section or, if a tick did the killing, at the end of that
     *  tick. Corpses expire in batches, which never shortens the delay, and lengthens it by at most
     *  1/64. */
    uint64_t reuse_delay_ns;
    /** A tick ends the oldest reuse delays early, until at least this many slots are either free or
     *  in their grace period. Free fixed slots do not count. */
    uint32_t min_free;
    /** The number of slots, at the start of the pool, that only entreg_reserve_at and
     *  entreg_reserve_exact hand out. */
    uint32_t fixed_slots;
    /** How many zones can be loaded at once, at most 2^24. A value above 0 switches zones on. See
     *  zone.h. */
    uint32_t max_loaded_zones;
    /** In a deterministic registry, each tick refills each lane's stock to this many slots. The
     *  default is capacity / (16 * lanes), clamped to between 1 and 4096. Pools of other registries
     *  must leave it 0. */
    uint32_t lane_quota;
    /** Switches holds on; see hold.h. A deterministic registry does not allow them. */
    bool holds;
    /** Touches all of the pool's memory at creation, so that no later call takes a page fault
     *  in it. A trim leaves such a pool alone. */
    bool prefault;
    /** Asks the system for huge pages. They are faster in large pools, but memory is then touched a
     *  huge page at a time. That is 2 MiB where pages have 4 KiB, and 32 or 512 MiB on arm64 with
     *  pages of 16 or 64 KiB. This is only a hint, and it applies only to the default allocator.
     *  The first trim that gives pages back ends it, because new huge pages would undo the trim. */
    bool huge_pages;
    /** Declares that payloads own no resources, so that a snapshot or a copy may take their bytes
     *  even though the pool has a finalizer. */
    bool self_contained;

    /** The finalizer releases a payload's resources just before its slot is reused. That can be
     *  long after the kill, so put the effects of a death with the kill that won. A finalizer may
     *  enter a section, spawn and kill. If it tries to tick, drain, save, restore, copy, detach or
     *  destroy, that call fails with a status. */
    void (*finalize)(entreg_worker *worker, entreg_handle handle, void *payload, void *context);
    /** Setting this switches entreg_claim_kill on, and only a deterministic registry allows it. The
     *  tick calls it for each entity that it has just killed because of a claim, and passes the
     *  lowest claim. It may do whatever a finalizer may. */
    void (*on_claim)(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                     void *context);

    /* The snapshot hooks are for payloads that are not plain bytes. They must not call the
     * library. */

    /** Returns the size of the payload's saved form, which must be below 2^32, and writes that form
     *  to `bytes` if it fits in `room`. A pool that sets `save` must also set `load`. */
    size_t (*save)(entreg_handle handle, const void *payload, void *bytes, size_t room,
                   void *context);
    /** Returns whether `load` can accept these bytes. A restore calls it before changing anything.
     *  It is optional. */
    bool (*check)(entreg_handle handle, const void *bytes, size_t size, void *context);
    /** Rebuilds a payload from its saved form. The payload starts zeroed. `bytes` is not
     *  aligned. */
    void (*load)(entreg_handle handle, void *payload, const void *bytes, size_t size,
                 void *context);

    /** This is passed to all of the pool's callbacks. */
    void *context;

    /** Makes each tick list the entities that were born and that died. See journal.h. */
    bool journal;
    /** Lets the pool's entities be parents and children. See parent.h. */
    bool parents;
    /** The number of `columns`, at most 64. They are copied. */
    uint32_t column_count;
    const entreg_column *columns;
    /** How many holds on the whole pool can be out at once, at most 64; see hold.h. A deterministic
     *  registry does not allow them. */
    uint32_t max_pool_holds;

    /** The version of the payload's saved form. Raise it when that form changes. */
    uint32_t version;
    /** Replaces `check` and `load` for a pool that was saved with another version. `bytes` is what
     *  was saved, whether raw or by a hook. It is first called with a NULL payload, before anything
     *  changes, and returns whether it can accept the bytes. It is then called to fill a zeroed
     *  payload. It must not call the library. */
    bool (*upgrade)(uint32_t saved_version, entreg_handle handle, void *payload, const void *bytes,
                    size_t size, void *context);
    /** If payloads are saved as bytes but contain addresses, such as a vtable pointer, set this to
     *  a number that no other process will choose. Such bytes then load only into a pool with the
     *  same key, which allows a rollback and refuses another process. */
    uint64_t process_key;

    /** Makes `to`, which starts zeroed, a copy of the payload `from` of another registry. It is for
     *  payloads that own resources; see entreg_copy. It must not call the library. */
    void (*copy)(entreg_handle handle, void *to, const void *from, void *context);

    /** Makes the pool a mirror, whose handles another registry issues, as a server does for a
     *  client. Only entreg_reserve_exact adds entities, and it takes any generation of a free slot.
     *  So a handle can be killed and come back. Each such life is a *stay*, which inherits nothing
     *  from the one before.
     *
     *  Spawns, the other reserves, imports and entreg_set_quota return ENTREG_INVALID. The pool
     *  ignores lane_quota, and its slots never retire. */
    bool mirror;

    /* Only the C++ header sets these. */

    /** Returns the fingerprint of a column's element type, or 0. Only the creation calls it. */
    uint64_t (*column_type_)(uint32_t column);
    /** A payload's bytes are wrong in any other slot, so an import needs a hook. */
    bool immovable_;
    /** They are wrong in any other pool too, so a pool made like this one gets another key. */
    bool key_per_pool_;
    /** The finalizer does nothing but call the payload's destructor. */
    bool only_destructs_;
} entreg_pool_config;

/** Adds a pool. Any thread may do so at any time, except that a deterministic registry allows it
 *  only between frames. It returns:
 *  - ENTREG_INVALID if the configuration is bad, and entreg_pool_config_problem then says why;
 *  - ENTREG_FULL if no tag is left;
 *  - ENTREG_NO_MEMORY if the allocation fails.
 *
 *  Unless it is a mirror, a pool never repeats a handle of an earlier pool with the same tag.
 *  Usually all its slots start above the highest generation that those pools issued. But if a slot
 *  of a destroyed pool had used more than half of its generations, the registry keeps a history of
 *  each slot's own generation, so that one busy slot does not use up the generations of all the
 *  others. */
ENTREG_INLINE entreg_status entreg_pool_create(entreg_registry *registry,
                                               const entreg_pool_config *config, entreg_pool **out);

/** Returns NULL if `config` is valid for `registry`. Otherwise it returns a sentence, in static
 *  storage, that names the bad field and its limit. */
ENTREG_INLINE const char *entreg_pool_config_problem(const entreg_registry *registry,
                                                     const entreg_pool_config *config);

/** Replaces the pool's callbacks and context with those of `config`, and ignores its other fields.
 *  It is for code that is reloaded. Call it between frames. Returns ENTREG_INVALID if that would
 *  add or remove a callback, and ENTREG_BUSY if a callback, a tick or a snapshot call is
 *  running.
 *
 *  If any of the pool's columns has an `upgrade`, those hooks are replaced too, so `config` must
 *  then list the pool's columns, in their order. */
ENTREG_INLINE entreg_status entreg_pool_set_callbacks(entreg_pool *pool,
                                                      const entreg_pool_config *config);

/** Gives the system the pages that only free slots use, and returns their size in bytes. It covers
 *  the payloads, the columns and the per-slot tables of holds, claims, zones and parents, although
 *  on Windows the default allocator keeps those tables. A journal and the lists of children give
 *  back their spare pages in the next tick. The slot words stay, so no handle repeats.
 *
 *  Payloads never move, so a survivor keeps its whole page. Later spawns prefer low slots, so that
 *  a later trim finds more. In a deterministic registry a trim changes no handle, so spawns go on
 *  using all the slots of the peak, and you should trim regularly.
 *
 *  It may overlap any call of a job. Like a spawning worker, it keeps some free slots to itself for
 *  a moment, so a spawn that needs those very slots returns ENTREG_WAITING. In a deterministic
 *  registry a tick returns ENTREG_BUSY while it runs.
 *
 *  It returns 0 if:
 *  - the pool has `prefault`, or is a mirror in a deterministic registry;
 *  - the system cannot give pages back, or a custom allocator has no `discard`;
 *  - another trim of the pool, or a deterministic tick, is under way. */
ENTREG_API size_t entreg_pool_trim(entreg_worker *worker, entreg_pool *pool);

/** Kills and finalizes every entity that is published or that entreg_publish_at_tick has handed
 *  over, drops the other reservations, and frees the pool. The finalizers receive an internal
 *  worker, and their spawns into this pool return ENTREG_INVALID. Returns ENTREG_BUSY if a section
 *  is open, a finalizer is running, or a hold on the pool remains. It must not overlap any other
 *  call on the registry. */
ENTREG_API entreg_status entreg_pool_destroy(entreg_pool *pool);

/** Returns the pool that has the handle's tag, or NULL if there is none. It is wait-free. */
ENTREG_API entreg_pool *entreg_pool_of(const entreg_registry *registry, entreg_handle handle);

/* ---- Workers and sections ---- */

/** Gives a thread or fiber its worker. `name` may be NULL; otherwise it is copied, and must have at
 *  most ENTREG_MAX_NAME bytes. Returns ENTREG_FULL if max_workers are already attached. */
ENTREG_API entreg_status entreg_attach(entreg_registry *registry, const char *name,
                                       entreg_worker **out);

/** Gives the worker back to the registry. The handles that it reserved stay reserved. Returns
 *  ENTREG_BUSY inside a section or a finalizer. */
ENTREG_API entreg_status entreg_detach(entreg_worker *worker);

/** Opens a read section. Until the section ends, nothing that it could have seen is recycled.
 *  Sections nest. The outermost one costs a memory fence, so open one for each job, not one for
 *  each entity. It is wait-free. */
ENTREG_API entreg_section entreg_enter(entreg_worker *worker);

/** Closes the section, and any that are still open inside it, as they are after a longjmp. Leaving
 *  one of those afterwards is a misuse.
 *
 *  Leaving the outermost section invalidates every payload pointer that was obtained inside it. It
 *  also flushes the worker: the entities that the worker killed are passed on for recycling, and
 *  the free slots that it cached return to their pools. It is lock-free. */
ENTREG_API void entreg_leave(entreg_section section);

/* ---- For language bindings ----
 *
 * The calls above pass the size of the caller's struct to these, so that later releases can add
 * fields. Fields beyond `size` take their defaults. */

/* The library exports this call with the major version in its name, so that code which was compiled
 * with the headers of version 1 cannot link with it. */
#define entreg_create_sized entreg_create_sized_v2
ENTREG_API entreg_status entreg_create_sized_v2(const entreg_config *config, size_t size,
                                                entreg_registry **out);
ENTREG_API const char *entreg_config_problem_sized(const entreg_config *config, size_t size);
ENTREG_API entreg_status entreg_pool_create_sized(entreg_registry *registry,
                                                  const entreg_pool_config *config, size_t size,
                                                  entreg_pool **out);
ENTREG_API entreg_status entreg_pool_set_callbacks_sized(entreg_pool *pool,
                                                         const entreg_pool_config *config,
                                                         size_t size);
ENTREG_API const char *entreg_pool_config_problem_sized(const entreg_registry *registry,
                                                        const entreg_pool_config *config,
                                                        size_t size);

/* ---- For the C++ header ---- */

typedef enum entreg_mistake_ { ENTREG_DESTROYED_IN_USE_, ENTREG_NEVER_ATTACHED_ } entreg_mistake_;

/** Tells on_misuse about a mistake that only that header can see. */
ENTREG_API void entreg_report_mistake_(const entreg_registry *registry, entreg_mistake_ mistake);

/** As entreg_column_data, but returns NULL unless the column has the name and size of `expected`,
 *  and has either this `type` or none. */
ENTREG_API void *entreg_column_as_(const entreg_pool *pool, uint32_t column,
                                   const entreg_column *expected, uint64_t type);

ENTREG_API entreg_registry *entreg_registry_of_(const entreg_worker *worker);

/** Calls `release` with a worker that can only drop and cancel. It is lock-free and cannot fail,
 *  on any thread, and however many workers are attached. */
ENTREG_API void entreg_with_spare_worker_(entreg_registry *registry,
                                          void (*release)(entreg_worker *spare, void *owner),
                                          void *owner);

/** Says whether a reserved payload has been constructed, so that a cancel must finalize it. */
ENTREG_API void entreg_set_constructed_(const entreg_registry *registry, entreg_handle handle,
                                        bool constructed);

/** A release undoes one keep. With none left it destroys the registry. */
ENTREG_API void entreg_keep_registry_(entreg_registry *registry);
ENTREG_API void entreg_release_registry_(entreg_registry *registry, bool is_owner);

/** The same for a worker that has kept its registry. The last release detaches the worker as soon
 *  as that is outside any section, and then releases the registry. */
ENTREG_API void entreg_keep_worker_(entreg_worker *worker);
ENTREG_API void entreg_release_worker_(entreg_worker *worker);

/* ---- The bodies of the inline calls ---- */

ENTREG_INLINE entreg_status entreg_create(const entreg_config *config, entreg_registry **out) {
    entreg_require_abi_();
    ENTREG_ABI_();
    return entreg_create_sized(config, sizeof *config, out);
}

ENTREG_INLINE const char *entreg_config_problem(const entreg_config *config) {
    return entreg_config_problem_sized(config, sizeof *config);
}

ENTREG_INLINE entreg_status entreg_pool_create(entreg_registry *registry,
                                               const entreg_pool_config *config,
                                               entreg_pool **out) {
    return entreg_pool_create_sized(registry, config, sizeof *config, out);
}

ENTREG_INLINE const char *entreg_pool_config_problem(const entreg_registry *registry,
                                                     const entreg_pool_config *config) {
    return entreg_pool_config_problem_sized(registry, config, sizeof *config);
}

ENTREG_INLINE entreg_status entreg_pool_set_callbacks(entreg_pool *pool,
                                                      const entreg_pool_config *config) {
    return entreg_pool_set_callbacks_sized(pool, config, sizeof *config);
}

ENTREG_END_
#endif
