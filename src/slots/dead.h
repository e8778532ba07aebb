/* The logs of the dead, in an ordinary registry. Each stage of a slot's way back is a cursor:
 *
 *     taken             freed                        marked               published
 *       |  free: ready   |  due  |  in grace batches  |  not yet marked  |  the appender's own
 *
 * A collector reads `published`, and only then takes a mark. An older mark, such as the epoch at
 * which the killer entered, would not do: a reader may have entered after that and still found the
 * entity. Once the mark has passed, no reader can have a payload of that batch.
 *
 * If recycling has nothing to do for single slots, the collector only moves `freed`, and the words
 * go on saying DEAD. Otherwise it visits each entry. A slot that no spawn may get, because it is
 * held, fixed or retired, leaves a HOLE.
 *
 * To *spill* ready slots is to take them and free them in the bitmap. That happens when they have
 * waited for two ticks, after most of a pool has died, and when a caller needs the bitmap to show
 * every free slot. */
#ifndef ENTREG_DEAD_H
#define ENTREG_DEAD_H

#include "epoch/reclaimer.h"
#include "slots/log.h"
#include "slots/requests.h"

#define HOLE UINT32_MAX

enum { MAX_GRACE_BATCHES = 32 };

/* A log's batches, oldest first. A batch has only the low half of its mark. It is read as the
 * newest mark that fits, which can only make it wait longer. */
struct grace_batches {
    struct grace_batch {
        uint32_t mark, length;
    } each[MAX_GRACE_BATCHES];
};

struct dead_log {
    struct log log;

    /* Only the holder of `collecting` writes the rest. */
    _Alignas(CACHE_LINE) atomic64 collecting;
    atomic64 freed, marked;
    atomic64 owner_mark; /* the last mark that a worker at home here took for it, or 0 */
    uint64_t newest_mark;
    log_cursor freed_by[2]; /* `freed` as it was at the start of the tick `tick`, and of the last */
    uint32_t tick;
    uint32_t batch_count;
};

struct dead {
    struct grace_batches *batches; /* for each cache */
    struct requests resumed;       /* DEAD slots that are in no log, for a collector or a tick */
    uint32_t most_holes;

    _Alignas(CACHE_LINE) atomic64 holes;
    /* How many of the dead are fixed slots or have used their last generation. While there are any,
     * collectors visit every entry. */
    atomic64 unusable;
};

struct slots;

/** Counts the death or the recycling of a slot for which is_unusable holds. Count a death before
 *  the slot enters a log. */
static inline void count_unusable(struct dead *dead, bool died) {
    /* Relaxed is enough, because the log then orders this before the collector's load. */
    sync_add(&dead->unusable, died ? 1 : UINT64_MAX, RELAXED);
}

/** For the holder of the `ticking` flag. It appends each DEAD slot to the log of the shard that has
 *  its segment. So collectors can share the work, and a worker gets its own slots back. */
void er_dead_deal(struct slots *slots, const uint32_t *indexes, uint32_t count);

/* ---- Collecting. `number` is that of the log's cache ---- */

/** Whether a log has entries that have been marked and not freed. */
static inline bool dead_log_waits(const struct dead_log *dead) {
    return sync_load(&dead->marked, RELAXED) != sync_load(&dead->freed, RELAXED);
}

static inline bool dead_log_has_unmarked(const struct dead_log *dead) {
    return sync_load(&dead->marked, RELAXED) != sync_load(published_of(&dead->log), RELAXED);
}

/* The caller of the next six holds the log's `collecting` flag. */

/** Starts the grace period of the entries that have no mark, and returns that mark, or 0. */
uint64_t er_dead_mark(struct slots *slots, uint32_t number, const struct reclamation *reclamation);

/** The entries whose marks are at most `passed`, and that are not yet freed. */
struct log_range er_dead_due(struct slots *slots, uint32_t number, uint64_t passed);

/** The cursor after the first `count` of those entries. It takes constant time if they are all that
 *  was marked. */
log_cursor er_dead_after(const struct dead_log *dead, struct log_range due, uint32_t count);

/** Makes the entries before a cursor ready. The caller has counted them as free. */
static inline void dead_log_free_to(struct dead_log *dead, log_cursor cursor) {
    /* [ready] Pairs with er_log_take, so that the grace period and the finalizer come before the
     * next spawn. */
    sync_store(&dead->freed, cursor, RELEASE);
}

/** How many of the ready slots have waited since before the last tick but one. */
uint32_t er_dead_count_stale(struct slots *slots, uint32_t number, uint64_t ticks);

/** Counts new holes before their entries become ready. It returns whether the pool now has so many
 *  that the caller must spill its log, which keeps the number of blocks bounded. */
bool er_dead_add_holes(struct slots *slots, uint32_t count);

/* ---- The ready slots. These are lock-free ---- */

static inline uint32_t dead_log_ready(const struct blocks *blocks, const struct dead_log *dead) {
    return log_distance(blocks, log_taken(&dead->log), sync_load(&dead->freed, RELAXED));
}

/** The same slots, holes included, in a log from which nobody is taking. */
static inline struct log_range dead_log_ready_range(const struct blocks *blocks,
                                                    const struct dead_log *dead) {
    return log_between(blocks, &dead->log, log_taken(&dead->log), sync_load(&dead->freed, RELAXED));
}

/** Takes from 1 to `want` ready slots of a log, or returns 0 if it has none. `out->end` is 0 if
 *  there were holes among them. */
uint32_t er_dead_take(struct slots *slots, uint32_t number, uint32_t want, struct taken_run *out);

/** Frees at most MAX_FREED slots that the caller has taken and not used, from a log or not. */
void er_free_unused(struct slots *slots, const uint32_t *indexes, uint32_t count);

/** Spills at most `most` slots, and returns their number. */
uint32_t er_dead_spill(struct slots *slots, uint32_t number, uint32_t most);
void er_dead_spill_all(struct slots *slots);

/** Makes the words of all ready and cached slots say FREE, so that a word alone tells whether its
 *  entity is recycled. No caller can see a difference. Only readers and other calls of this may
 *  overlap it. */
void er_dead_settle(const struct slots *slots);

#endif
