/* A log is a queue of slot indexes, in linked blocks. One thread at a time appends to it, and any
 * thread may take from its front. An entry never moves, so a stage of its way is only a *cursor*
 * that passes over it.
 *
 * The first word of a block links to the next block, and the others are entries. A cursor holds a
 * *position*, which counts the words before it, and a block. At the end of a block a cursor stays
 * there until it needs the next entry. So the appender gets a block only when it has an entry for
 * it, and zeroed memory is an empty log.
 *
 * A taker copies entries, and then moves `taken` past them with a compare-and-swap. If that moves
 * `taken` into a new block, the taker frees the old one. A taker that loses the race may have
 * copied from a reused block, but it discards that copy. Whenever `taken` has a given value, the
 * entries from there on are unused and unchanged, so there is no ABA problem. That also holds if a
 * taker gives back the end of its run. Positions wrap only after 2^40 words. */
#ifndef ENTREG_LOG_H
#define ENTREG_LOG_H

#include "base/arena.h"
#include "base/stream.h"
#include "base/sync.h"

typedef uint64_t log_cursor;

enum { CURSOR_BLOCK_BITS = 24 };
_Static_assert(ENTREG_CURSOR_STEP_ >> CURSOR_BLOCK_BITS == 1, "the inline spawn moves a cursor");

/* No run of entries is longer than this, because a run lies within one block. */
enum { MAX_RUN = 63 };

/* The blocks that one shard can hand out. The spare ones are a lock-free stack (R. K. Treiber,
 * "Systems Programming: Coping with Parallelism", 1986), whose top has a count of its changes above
 * the block, against ABA. */
struct shard_blocks {
    _Alignas(RECORD_ALIGN) atomic64 top;
    atomic64 used; /* how many blocks of the shard's own part were ever handed out */
};

/* The blocks of all logs of a pool. They are numbered from 1, and are enough for the worst case.
 * Each shard takes new ones from its own part first. If workers' blocks lay side by side, each core
 * would prefetch lines that another is writing. */
struct blocks {
    atomic32 *words;
    uint32_t shift; /* a block has 2^shift words */
    uint32_t part;  /* the number of blocks in each part */
    struct shard_blocks *shards;
    uint32_t shard_count;
};

struct log {
    /* These belong to the appender. Others may take the entries before `tail.published`. */
    _Alignas(CACHE_LINE) entreg_tail_ tail;
    uint32_t *block_end;
    log_cursor block_end_cursor;
    uint32_t first_block;
    atomic32 shard; /* whose spare blocks it uses, since those are still in its core's cache */

    atomic64 taken;
};

static inline atomic64 *published_of(const struct log *log) {
    return (atomic64 *)(uintptr_t)&log->tail.published;
}

void er_blocks_carve(struct blocks *blocks, struct arena *arena, uint32_t shards);

/** Makes room for `entries` entries in `logs` logs, with `calls` under way at once. */
void er_blocks_carve_unzeroed(struct blocks *blocks, struct arena *arena, uint32_t capacity,
                              uint32_t entries, uint32_t logs, uint32_t calls);

/** Forgets all blocks. The caller must zero every log. No other call may overlap it. */
void er_blocks_reset(struct blocks *blocks);

static inline uint32_t block_entries(const struct blocks *blocks) {
    return (UINT32_C(1) << blocks->shift) - 1;
}

/** The number of entries from one cursor to another, or 0 if `to` comes first. */
static inline uint32_t log_distance(const struct blocks *blocks, log_cursor from, log_cursor to) {
    const uint64_t words = ((to >> CURSOR_BLOCK_BITS) - (from >> CURSOR_BLOCK_BITS)) &
                           low_bits(64 - CURSOR_BLOCK_BITS);
    const uint64_t links =
        (words + (((from >> CURSOR_BLOCK_BITS) - 1) & block_entries(blocks))) >> blocks->shift;
    return words <= INT32_MAX ? (uint32_t)(words - links) : 0;
}

/** Moves a cursor by some entries within its block. */
static inline log_cursor cursor_plus(log_cursor cursor, uint32_t entries) {
    return cursor + ((uint64_t)entries << CURSOR_BLOCK_BITS);
}

static inline log_cursor cursor_minus(log_cursor cursor, uint32_t entries) {
    return cursor - ((uint64_t)entries << CURSOR_BLOCK_BITS);
}

/* ---- Appending ---- */

/** Gives the log a new last block. It is lock-free. */
void er_log_extend(struct blocks *blocks, struct log *log);

static inline bool log_block_is_full(const struct log *log) {
    return log->tail.at == log->block_end;
}

static ALWAYS_INLINE void log_append(struct blocks *blocks, struct log *log, uint32_t entry) {
    if (UNLIKELY(log_block_is_full(log))) {
        er_log_extend(blocks, log);
    }
    sync_store32((atomic32 *)log->tail.at++, entry, RELAXED);
}

void er_log_append_all(struct blocks *blocks, struct log *log, const uint32_t *entries,
                       uint32_t count);

/** The cursor after the last entry, for the appender. */
static inline log_cursor log_end(const struct log *log) {
    const uintptr_t room = (uintptr_t)log->block_end - (uintptr_t)log->tail.at;
    return cursor_minus(log->block_end_cursor, (uint32_t)(room / sizeof(uint32_t)));
}

static inline void log_publish(struct log *log) {
    /* [log] Pairs with log_published. Without it the reader could miss entries, or take a mark
     * before the kills that they record. */
    sync_store(published_of(log), log_end(log), RELEASE);
}

/* ---- Reading ---- */

static inline log_cursor log_published(const struct log *log) {
    /* [log] Pairs with log_publish. */
    return sync_load(published_of(log), ACQUIRE);
}

static inline log_cursor log_taken(const struct log *log) {
    return sync_load(&log->taken, RELAXED);
}

static inline bool log_is_empty(const struct log *log) {
    /* [active] Pairs with er_log_give_back. */
    return sync_load(&log->taken, SEQ_CST) == sync_load(published_of(log), RELAXED);
}

/* Neighbouring entries, in place. `start` is the cursor of the first. */
struct log_run {
    atomic32 *entries;
    uint32_t count;
    log_cursor start;
};

static ALWAYS_INLINE uint32_t run_entry(struct log_run run, uint32_t place) {
    return sync_load32(&run.entries[place], RELAXED);
}

/* Some entries of a log, which nobody may take while they are read. */
struct log_range {
    const struct blocks *blocks;
    const struct log *log;
    log_cursor at;
    uint32_t left;
};

static inline struct log_range log_between(const struct blocks *blocks, const struct log *log,
                                           log_cursor from, log_cursor to) {
    return (struct log_range){blocks, log, from, log_distance(blocks, from, to)};
}

/** All entries, whether published or not. It is for the appender, or for a quiet pool. */
static inline struct log_range log_contents(const struct blocks *blocks, const struct log *log) {
    return log_between(blocks, log, log_taken(log), log_end(log));
}

/** Removes a run of at most `most` entries from the front of a range. It is empty at the end. */
struct log_run er_range_next(struct log_range *range, uint32_t most);

#define FOR_EACH_RUN(run, range)                                                                   \
    for (struct log_run run; ((run) = er_range_next(range, MAX_RUN)).count != 0;)

/** Writes the first `count` entries of a range as a list, and removes them from the range. */
void er_range_save(struct writer *out, struct log_range *range, uint32_t count);

/* ---- Taking ---- */

/* What a taker got. */
struct taken_run {
    uint32_t entries[MAX_RUN];
    uint32_t following; /* the entry that the next taker will probably get, or else the last */
    log_cursor end;
};

/** Takes at most `most` entries from before the cursor `*limit`, and returns their number. That is
 *  0 only if there are none. It is lock-free. */
uint32_t er_log_take(struct blocks *blocks, struct log *log, const atomic64 *limit, uint32_t most,
                     struct taken_run *out);

static inline uint32_t log_take_published(struct blocks *blocks, struct log *log, uint32_t most,
                                          struct taken_run *out) {
    return er_log_take(blocks, log, published_of(log), most, out);
}

/** Tries to give back the last `count` entries of a run that ended at `end`. That fails if anyone
 *  has taken more since. */
bool er_log_give_back(struct log *log, log_cursor end, uint32_t count);

/* ---- Validating ---- */

/** Checks the cursors and links of a quiet log, and returns a checksum of its blocks. */
uint64_t er_log_validate(const struct blocks *blocks, const struct log *log, const char **problem);

/** Checks that each block that was ever used is either spare or in one log. `in_logs` is the sum
 *  of the checksums of all logs. */
void er_blocks_validate(const struct blocks *blocks, uint64_t in_logs, const char **problem);

#endif
