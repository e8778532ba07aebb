/* The frame: time, recycling and statistics.
 *
 * Finalizers run on the caller's thread, and only in a tick, a collect, a drain, a restore, a copy,
 * or the destruction of a pool or registry. No call in this header waits for another thread. */
#ifndef ENTREG_FRAME_H
#define ENTREG_FRAME_H

#include "base.h"

ENTREG_BEGIN_

/** Ends a frame: it does what entreg_advance does, and then collects every slot that is due. It may
 *  run inside a section, and concurrently with any spawn, kill or read. If no section is open and
 *  no one else is collecting, one tick recycles everything that is due, except with liburcu, which
 *  takes longer. For deterministic mode, see lane.h. */
ENTREG_API entreg_status entreg_tick(entreg_worker *worker, uint64_t elapsed_ns);

/** Runs the first half of a tick: it applies the _at_tick calls, the changes of parents and the
 *  zone moves, kills the children of the dead, writes the journals, advances the clock, and ends
 *  the reuse delays that are over. Any `elapsed_ns` is valid: the clock may wrap round, which does
 *  not affect delays. Only one advance runs at a time, and a concurrent one returns ENTREG_BUSY.
 *  Returns ENTREG_INVALID from a finalizer or in a deterministic registry. */
ENTREG_API entreg_status entreg_advance(entreg_worker *worker, uint64_t elapsed_ns);

/** Runs the second half of a tick: it finalizes and frees at most `budget` slots whose grace period
 *  is over, and returns their number. A pool with no reuse delay needs only this half.
 *
 *  Any number of workers may collect at once, and each starts with its own dead and those of its
 *  home shard. While an open section holds back some of those, the call skips the dead of other
 *  workers that have collected recently, and leaves that work to them.
 *
 *  From a finalizer or in a deterministic registry, it does nothing and returns 0. */
ENTREG_API size_t entreg_collect(entreg_worker *worker, size_t budget);

/** Ends the reuse delays of `pool`, or of every pool if `pool` is NULL, and then collects. It also
 *  collects the entities that finalizers kill meanwhile. It returns:
 *  - ENTREG_WAITING if readers, holds or a journal still keep any of the dead from being recycled;
 *  - ENTREG_BUSY if an advance is under way;
 *  - ENTREG_INVALID inside the caller's own section, from a finalizer, or in a deterministic
 *    registry. */
ENTREG_API entreg_status entreg_drain(entreg_worker *worker, entreg_pool *pool);

/** Changes the reuse delay, including for the corpses that are already waiting. If the new delay is
 *  shorter but not 0, those corpses may outlast it by up to 1/64 of the old delay. A snapshot
 *  keeps a delay that was set this way, whatever the configuration that loads it. */
ENTREG_API void entreg_pool_set_delay(entreg_pool *pool, uint64_t reuse_delay_ns);

/** The counts are exact while no call is under way. The first five then add up to the capacity. */
typedef struct entreg_pool_stats {
    uint32_t free;
    uint32_t reserved;
    /** This includes the dying. */
    uint32_t alive;
    /** Slots whose entity is dead, and that have not been recycled yet. */
    uint32_t waiting;
    /** Slots that have used up their generations, and will never be used again. */
    uint32_t retired;
    /** The waiting slots that are still in their reuse delay. */
    uint32_t corpses;
    /** The waiting slots that a collect could not recycle because of a hold or a pool hold. */
    uint32_t held;
    /** The free slots that are fixed slots. */
    uint32_t free_fixed;
    /** The holds that have been taken and not dropped, on both living and dead entities. */
    uint64_t holds;
    /** The holds on the whole pool that are out. */
    uint64_t pool_holds;
    /** The bytes that slots have used in the slot words and in all that entreg_pool_trim covers,
     *  less what trims have given back. It counts whole pages of the ordinary size, whether or not
     *  each was written. */
    uint64_t touched_bytes;
    /** How many calls that spawn or reserve have returned ENTREG_FULL or ENTREG_WAITING since the
     *  pool was made. A batch counts once, and an import does not count. It is not hashed, saved
     *  or copied, and a restore or a copy into the pool leaves it as it is. */
    uint64_t refused_spawns;
} entreg_pool_stats;

/** Reads a pool's statistics. Any thread may call it at any time. Its cost grows with the number of
 *  workers that have used the pool, and not with the number of slots. */
ENTREG_INLINE entreg_status entreg_pool_get_stats(const entreg_pool *pool, entreg_pool_stats *out);

typedef struct entreg_stats {
    /** The number of ticks and advances so far, and the sum of their elapsed_ns, modulo 2^64. */
    uint64_t ticks;
    uint64_t clock_ns;
    /** The number of workers that are attached, and how many of them are in a section. */
    uint32_t workers;
    uint32_t sections;
    /** How many ticks the oldest open section has lasted, and the name of its worker. Look at that
     *  worker when nothing is being recycled. They are 0 and "" if no section has outlasted a
     *  tick. But if a deterministic tick has returned ENTREG_WAITING, and another worker has killed
     *  in a section that is still open, they describe that section and count the waiting tick. */
    uint64_t stalled_ticks;
    char stalled_worker[ENTREG_MAX_NAME + 1];
} entreg_stats;

/** Reads a registry's statistics. Any thread may call it at any time. */
ENTREG_INLINE entreg_status entreg_get_stats(const entreg_registry *registry, entreg_stats *out);

/** Returns NULL if all of the registry's internal structures agree with each other, and otherwise a
 *  sentence in static storage. Only a fault of the library, or a write through a stray pointer, can
 *  make them disagree. It is in every build, and its cost is proportional to the slots that have
 *  ever been used. Only reads may overlap it. */
ENTREG_API const char *entreg_validate(const entreg_registry *registry);

/* These are for language bindings. They fill `size` bytes, and write zeroes beyond the fields that
 * this library knows. */
ENTREG_API entreg_status entreg_pool_get_stats_sized(const entreg_pool *pool,
                                                     entreg_pool_stats *out, size_t size);
ENTREG_API entreg_status entreg_get_stats_sized(const entreg_registry *registry, entreg_stats *out,
                                                size_t size);

/* ---- The bodies of the inline calls ---- */

ENTREG_INLINE entreg_status entreg_pool_get_stats(const entreg_pool *pool, entreg_pool_stats *out) {
    return entreg_pool_get_stats_sized(pool, out, sizeof *out);
}

ENTREG_INLINE entreg_status entreg_get_stats(const entreg_registry *registry, entreg_stats *out) {
    return entreg_get_stats_sized(registry, out, sizeof *out);
}

ENTREG_END_
#endif
