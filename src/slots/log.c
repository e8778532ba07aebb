#include "slots/log.h"

#include "base/check.h"
#include "slots/word.h"

#define BLOCK_MASK low_bits(CURSOR_BLOCK_BITS)

/* ---- Blocks ---- */

void er_blocks_carve(struct blocks *blocks, struct arena *arena, uint32_t shards) {
    blocks->shards = carve(arena, shards, sizeof *blocks->shards);
    blocks->shard_count = shards;
}

void er_blocks_carve_unzeroed(struct blocks *blocks, struct arena *arena, uint32_t capacity,
                              uint32_t entries, uint32_t logs, uint32_t calls) {
    /* Blocks have from 8 to 64 words, so that a small pool stays small. */
    blocks->shift = min_u32(highest_bit(max_u32(capacity / 128, 8)), 6);
    /* A log may have a partly used block at each end, and each call under way one more. */
    blocks->part =
        divide_up(entries / block_entries(blocks) + 2 * logs + calls, blocks->shard_count);
    const uint64_t count = 1 + blocks->part * blocks->shard_count;
    blocks->words = carve(arena, count << blocks->shift, sizeof(atomic32));
}

void er_blocks_reset(struct blocks *blocks) {
    for (uint32_t shard = 0; shard < blocks->shard_count; shard++) {
        sync_store(&blocks->shards[shard].top, 0, RELAXED);
        sync_store(&blocks->shards[shard].used, 0, RELAXED);
    }
}

static uint32_t block_of(uint64_t cursor_or_top) {
    return (uint32_t)(cursor_or_top & BLOCK_MASK);
}

static atomic32 *link_of(const struct blocks *blocks, uint32_t block) {
    return &blocks->words[(size_t)block << blocks->shift];
}

static uint64_t next_top(uint64_t top, uint32_t block) {
    return (top | BLOCK_MASK) + 1 + block;
}

static void free_block(struct blocks *blocks, uint32_t shard, uint32_t block) {
    atomic64 *top = &blocks->shards[shard].top;
    uint64_t old;
    do {
        old = sync_load(top, RELAXED);
        sync_store32(link_of(blocks, block), block_of(old), RELAXED);
        /* [block] Pairs with pop_spare, so that the link and the block's last use come first. */
    } while (!sync_cas(top, old, next_top(old, block), RELEASE));
}

static uint32_t pop_spare(struct blocks *blocks, uint32_t shard) {
    atomic64 *top = &blocks->shards[shard].top;
    /* [block] Pairs with free_block. Without it we could read an old link. */
    for (uint64_t old; block_of(old = sync_load(top, ACQUIRE)) != 0;) {
        const uint32_t below = sync_load32(link_of(blocks, block_of(old)), RELAXED);
        if (sync_cas(top, old, next_top(old, below), RELAXED)) {
            return block_of(old);
        }
    }
    return 0;
}

static uint32_t take_unused(struct blocks *blocks, uint32_t shard) {
    atomic64 *used = &blocks->shards[shard].used;
    for (uint64_t old; (old = sync_load(used, RELAXED)) < blocks->part;) {
        if (sync_cas(used, old, old + 1, RELAXED)) {
            const uint32_t block = 1 + shard * blocks->part + (uint32_t)old;
            sync_store32(link_of(blocks, block), 0, RELAXED);
            return block;
        }
    }
    return 0;
}

/** Tries each shard, from `shard` on. */
static ALWAYS_INLINE uint32_t take_from_any(struct blocks *blocks, uint32_t shard,
                                            uint32_t (*take)(struct blocks *, uint32_t)) {
    uint32_t block = 0;
    for (uint32_t step = 0; block == 0 && step < blocks->shard_count; step++) {
        block = take(blocks, shard);
        shard = shard != 0 ? shard - 1 : blocks->shard_count - 1;
    }
    return block;
}

/** It touches a new block only if no shard has a spare one. Some block is always spare or unused,
 *  so a round fails only if other threads made progress. */
static uint32_t new_block(struct blocks *blocks, uint32_t home) {
    uint32_t block = 0;
    while (block == 0) {
        block = take_from_any(blocks, home, pop_spare);
        block = block != 0 ? block : take_from_any(blocks, home, take_unused);
    }
    return block;
}

/* ---- Appending ---- */

void er_log_extend(struct blocks *blocks, struct log *log) {
    const uint32_t block = new_block(blocks, sync_load32(&log->shard, RELAXED));
    if (log->block_end) {
        sync_store32(link_of(blocks, block_of(log->block_end_cursor)), block, RELAXED);
    } else {
        log->first_block = block;
    }
    log->tail.at = (uint32_t *)link_of(blocks, block) + 1;
    log->tail.limit = 0;
    log->block_end = log->tail.at + block_entries(blocks);
    log->block_end_cursor =
        cursor_plus(log->block_end_cursor & ~BLOCK_MASK, block_entries(blocks) + 1) | block;
}

void er_log_append_all(struct blocks *blocks, struct log *log, const uint32_t *entries,
                       uint32_t count) {
    while (count != 0) {
        if (log_block_is_full(log)) {
            er_log_extend(blocks, log);
        }
        const uint32_t fitting = min_u32(count, (uint32_t)(log->block_end - log->tail.at));
        atomic32 *to = (atomic32 *)log->tail.at;
        UNROLL_4
        for (uint32_t at = 0; at < fitting; at++) {
            sync_store32(&to[at], entries[at], RELAXED);
        }
        log->tail.at += fitting;
        entries += fitting;
        count -= fitting;
    }
}

/* ---- Reading and taking ---- */

static uint32_t offset_of(const struct blocks *blocks, log_cursor cursor) {
    return (uint32_t)(cursor >> CURSOR_BLOCK_BITS) & block_entries(blocks);
}

/** Another core has often written a block, and the processor cannot guess which comes next. */
static void prefetch_next_block(const struct blocks *blocks, uint32_t block) {
    const atomic32 *next = link_of(blocks, sync_load32(link_of(blocks, block), RELAXED));
    for (uint32_t word = 0; word <= block_entries(blocks); word += CACHE_LINE / sizeof *next) {
        PREFETCH(&next[word]);
    }
}

/** The entries from a cursor to the end of their block. There are `left` in all, which is not 0. */
static ALWAYS_INLINE struct log_run run_at(const struct blocks *blocks, const struct log *log,
                                           log_cursor at, uint32_t left) {
    if (offset_of(blocks, at) == 0) {
        const uint32_t next = block_of(at) != 0
                                  ? sync_load32(link_of(blocks, block_of(at)), RELAXED)
                                  : log->first_block;
        at = cursor_plus(at & ~BLOCK_MASK, 1) | next;
        /* The second test is for the validator, which may meet a damaged link. */
        if (left > block_entries(blocks) && next <= blocks->part * blocks->shard_count) {
            prefetch_next_block(blocks, next);
        }
    }
    const uint32_t offset = offset_of(blocks, at);
    return (struct log_run){link_of(blocks, block_of(at)) + offset,
                            min_u32(left, block_entries(blocks) + 1 - offset), at};
}

struct log_run er_range_next(struct log_range *range, uint32_t most) {
    if (most == 0 || range->left == 0) {
        return (struct log_run){0};
    }
    struct log_run run = run_at(range->blocks, range->log, range->at, range->left);
    run.count = min_u32(run.count, most);
    range->at = cursor_plus(run.start, run.count);
    range->left -= run.count;
    return run;
}

void er_range_save(struct writer *out, struct log_range *range, uint32_t count) {
    for (struct log_run run; (run = er_range_next(range, count)).count != 0; count -= run.count) {
        put_u32s(out, (const uint32_t *)run.entries, run.count);
    }
    put_u32(out, END_OF_LIST);
}

uint32_t er_log_take(struct blocks *blocks, struct log *log, const atomic64 *limit, uint32_t most,
                     struct taken_run *out) {
    for (;;) {
        const log_cursor from = log_taken(log);
        /* [log] Pairs with log_publish, or ([ready]) with the collector's store of `freed`. */
        const uint32_t there = log_distance(blocks, from, sync_load(limit, ACQUIRE));
        if (there == 0 || most == 0) {
            return 0;
        }
        const struct log_run run = run_at(blocks, log, from, there);
        const uint32_t count = min_u32(run.count, most);
        UNROLL_4
        for (uint32_t at = 0; at < count; at++) {
            out->entries[at] = run_entry(run, at);
        }
        out->following = run_entry(run, min_u32(count, run.count - 1));
        out->end = cursor_plus(run.start, count);
        /* [block] Each taker's reads come before the next taker frees the block. Unchecked: this
         * only keeps a load of an entry from reading a later store, which Relacy never tries. */
        if (sync_cas(&log->taken, from, out->end, ACQ_REL)) {
            if (block_of(from) != block_of(out->end) && block_of(from) != 0) {
                free_block(blocks, sync_load32(&log->shard, RELAXED), block_of(from));
            }
            return count;
        }
    }
}

bool er_log_give_back(struct log *log, log_cursor end, uint32_t count) {
    /* [active] Pairs with log_is_empty. The caller then activates the log. */
    return sync_cas(&log->taken, end, cursor_minus(end, count), SEQ_CST);
}

/* ---- Validating ---- */

static bool is_block(const struct blocks *blocks, uint32_t block) {
    const uint32_t shard = (block - 1) / blocks->part;
    return shard < blocks->shard_count &&
           (block - 1) % blocks->part < sync_load(&blocks->shards[shard].used, RELAXED);
}

uint64_t er_log_validate(const struct blocks *blocks, const struct log *log, const char **problem) {
    const log_cursor taken = log_taken(log);
    const log_cursor published = log_published(log);
    struct log_range range = log_contents(blocks, log);
    struct slot_sum found = {0};
    if (block_of(taken) != 0) {
        sum_add(&found, block_of(taken));
    }
    verify(problem,
           (taken == 0 || is_block(blocks, block_of(taken))) &&
               log_distance(blocks, published, taken) == 0 &&
               log_distance(blocks, log_end(log), published) == 0,
           "a log's cursors are out of order");
    while (!*problem && range.left != 0) {
        const uint32_t before = block_of(range.at);
        er_range_next(&range, MAX_RUN);
        verify(problem, is_block(blocks, block_of(range.at)), "a log links to no block");
        if (block_of(range.at) != before) {
            sum_add(&found, block_of(range.at));
        }
    }
    verify(problem, range.at == log_end(log), "a log's links do not lead to its end");
    return found.hash;
}

void er_blocks_validate(const struct blocks *blocks, uint64_t in_logs, const char **problem) {
    struct slot_sum used = {0};
    for (uint32_t shard = 0; shard < blocks->shard_count; shard++) {
        for (uint32_t at = 0; at < sync_load(&blocks->shards[shard].used, RELAXED); at++) {
            sum_add(&used, 1 + shard * blocks->part + at);
        }
    }
    struct slot_sum spare = {0};
    for (uint32_t shard = 0; shard < blocks->shard_count; shard++) {
        for (uint32_t block = block_of(sync_load(&blocks->shards[shard].top, RELAXED));
             is_block(blocks, block) && spare.count <= used.count;) {
            sum_add(&spare, block);
            block = sync_load32(link_of(blocks, block), RELAXED);
        }
    }
    verify(problem, in_logs + spare.hash == used.hash,
           "a log's block is lost, or is in two places");
}
