#include "slots/slots.h"

void er_dead_deal(struct slots *slots, const uint32_t *indexes, uint32_t count) {
    for (uint32_t first = 0, end; first < count; first = end) {
        const uint32_t shard = shard_of_slot(&slots->alloc, indexes[first]);
        for (end = first + 1; end < count && shard_of_slot(&slots->alloc, indexes[end]) == shard;) {
            end++;
        }
        struct log *log = &slots->caches[slots->workers + shard].dead.log;
        sync_store32(&log->shard, shard, RELAXED);
        er_log_append_all(&slots->blocks, log, indexes + first, end - first);
        log_publish(log);
        activate_cache(slots, slots->workers + shard);
    }
}

/* ---- Grace periods ---- */

static uint64_t mark_of(const struct dead_log *dead, struct grace_batch batch) {
    return dead->newest_mark - (uint32_t)((uint32_t)dead->newest_mark - batch.mark);
}

static void remove_batches(struct dead_log *dead, struct grace_batch *batches, uint32_t first,
                           uint32_t count) {
    dead->batch_count -= count;
    memmove(&batches[first], &batches[first + count],
            (dead->batch_count - first) * sizeof *batches);
}

/** Makes room by joining two neighbouring batches, which then wait for the later mark. It prefers
 *  two that wait for the same sections, because that delays nothing. Otherwise it takes the two
 *  with the fewest slots. */
static void merge_batches(struct dead_log *dead, struct grace_batch *batches,
                          const struct reclamation *reclamation) {
    uint32_t best = MAX_GRACE_BATCHES - 1;
    for (uint32_t at = best; at != 0; at--) {
        if (marks_pass_together(reclamation, mark_of(dead, batches[at - 1]),
                                mark_of(dead, batches[at]))) {
            best = at;
            break;
        }
        if (batches[at - 1].length + batches[at].length <
            batches[best - 1].length + batches[best].length) {
            best = at;
        }
    }
    batches[best].length += batches[best - 1].length;
    remove_batches(dead, batches, best - 1, 1);
}

uint64_t er_dead_mark(struct slots *slots, uint32_t number, const struct reclamation *reclamation) {
    struct dead_log *dead = &slots->caches[number].dead;
    struct grace_batch *batches = slots->dead.batches[number].each;
    const log_cursor end = log_published(&dead->log);
    const uint32_t length = log_distance(&slots->blocks, sync_load(&dead->marked, RELAXED), end);
    if (length == 0) {
        return 0;
    }
    if (dead->batch_count == MAX_GRACE_BATCHES) {
        merge_batches(dead, batches, reclamation);
    }
    dead->newest_mark = take_mark(reclamation);
    batches[dead->batch_count++] = (struct grace_batch){(uint32_t)dead->newest_mark, length};
    sync_store(&dead->marked, end, RELAXED);
    return dead->newest_mark;
}

struct log_range er_dead_due(struct slots *slots, uint32_t number, uint64_t passed) {
    struct dead_log *dead = &slots->caches[number].dead;
    struct grace_batch *batches = slots->dead.batches[number].each;
    struct log_range due = log_between(&slots->blocks, &dead->log, sync_load(&dead->freed, RELAXED),
                                       sync_load(&dead->marked, RELAXED));
    uint32_t waiting = dead->batch_count;
    for (; waiting != 0 && mark_of(dead, batches[waiting - 1]) > passed; waiting--) {
        due.left -= batches[waiting - 1].length;
    }
    remove_batches(dead, batches, 0, waiting);
    return due;
}

log_cursor er_dead_after(const struct dead_log *dead, struct log_range due, uint32_t count) {
    const log_cursor marked = sync_load(&dead->marked, RELAXED);
    if (count == log_distance(due.blocks, due.at, marked)) {
        return marked;
    }
    while (count != 0) {
        count -= er_range_next(&due, count).count;
    }
    return due.at;
}

uint32_t er_dead_count_stale(struct slots *slots, uint32_t number, uint64_t ticks) {
    struct dead_log *dead = &slots->caches[number].dead;
    if (dead->tick != (uint32_t)ticks) {
        const log_cursor freed = sync_load(&dead->freed, RELAXED);
        dead->freed_by[1] = dead->tick + 1 == (uint32_t)ticks ? dead->freed_by[0] : freed;
        dead->freed_by[0] = freed;
        dead->tick = (uint32_t)ticks;
    }
    return log_distance(&slots->blocks, log_taken(&dead->log), dead->freed_by[1]);
}

bool er_dead_add_holes(struct slots *slots, uint32_t count) {
    return sync_add(&slots->dead.holes, count, RELAXED) + count > slots->dead.most_holes;
}

/* ---- The ready slots ---- */

static uint32_t remove_holes(struct slots *slots, struct taken_run *run, uint32_t count) {
    uint32_t kept = 0;
    for (uint32_t at = 0; at < count; at++) {
        run->entries[kept] = run->entries[at];
        kept += run->entries[at] != HOLE;
    }
    if (kept != count) {
        sync_sub(&slots->dead.holes, count - kept, RELAXED);
        run->end = 0;
    }
    return kept;
}

uint32_t er_dead_take(struct slots *slots, uint32_t number, uint32_t want, struct taken_run *out) {
    struct dead_log *dead = &slots->caches[number].dead;
    for (uint32_t count;
         (count = er_log_take(&slots->blocks, &dead->log, &dead->freed, want, out)) != 0;) {
        /* Any hole in the run was counted before it became ready, and only we take it off. */
        count =
            sync_load(&slots->dead.holes, RELAXED) != 0 ? remove_holes(slots, out, count) : count;
        if (count != 0) {
            return count;
        }
    }
    return 0;
}

void er_free_unused(struct slots *slots, const uint32_t *indexes, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t word = peek_word(&slots->table, indexes[at]);
        if (word_state(word) == SLOT_DEAD) {
            set_state(&slots->table, indexes[at], SLOT_FREE, word_generation(word));
        }
    }
    er_alloc_free_all(&slots->alloc, indexes, count);
}

uint32_t er_dead_spill(struct slots *slots, uint32_t number, uint32_t most) {
    /* Stop at what is ready now, or a busy collector could keep this call here for ever. */
    most = min_u32(most, dead_log_ready(&slots->blocks, &slots->caches[number].dead));
    uint32_t done = 0;
    struct taken_run run;
    for (uint32_t count;
         done < most && (count = er_dead_take(slots, number, most - done, &run)) != 0;
         done += count) {
        er_free_unused(slots, run.entries, count);
    }
    return done;
}

void er_dead_spill_all(struct slots *slots) {
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        if (!is_lockstep(&slots->table)) {
            er_dead_spill(slots, number, UINT32_MAX);
        }
    }
}

/** It uses a compare-and-swap so that it can never end a living entity, even in a program that
 *  wrongly spawns beside a hash. */
static void settle(const struct slot_table *table, uint32_t index) {
    const uint32_t word = index < table->shared.capacity ? peek_word(table, index) : 0;
    if (word_state(word) == SLOT_DEAD) {
        sync_cas32(word_at(table, index), word, make_word(SLOT_FREE, word_generation(word)),
                   RELAXED);
    }
}

void er_dead_settle(const struct slots *slots) {
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        const struct worker_cache *cache = &slots->caches[number];
        if (is_lockstep(&slots->table)) {
            return;
        }
        struct log_range ready = dead_log_ready_range(&slots->blocks, &cache->dead);
        FOR_EACH_RUN(run, &ready) {
            for (uint32_t at = 0; at < run.count; at++) {
                settle(&slots->table, run_entry(run, at));
            }
        }
        for (const entreg_handle *next = cache->stock.next; next != cache->stock.end; next++) {
            settle(&slots->table, entreg_handle_index(*next));
        }
    }
}
