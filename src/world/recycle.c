/* Recycling: running a dead entity's finalizer, and making its slot free. */
#include "world/life.h"

static ALWAYS_INLINE void run_finalizer(entreg_worker *worker, const entreg_pool *pool,
                                        uint32_t index, uint32_t word) {
    set_in_callback(worker, true);
    pool->config.finalize(worker, handle_in(table_of(pool), index, word),
                          payload_at(table_of(pool), index), pool->config.context);
    set_in_callback(worker, false);
}

/** Leaves nothing in the zones' and parents' tables for the slots' next entities. Nobody can reach
 *  these slots, so it may come before their finalizers, and may be repeated. */
static void clear_slots(const entreg_pool *pool, const uint32_t *indexes, uint32_t count) {
    if (has_zones(pool)) {
        er_zones_on_recycle(&pool->zones, indexes, count);
    }
    if (pool->config.parents) {
        er_parents_on_recycle(&pool->parents, indexes, count);
    }
}

void er_release_slot(entreg_pool *pool, struct worker_cache *cache, uint32_t index,
                     uint32_t generation) {
    const bool spent = generation == table_of(pool)->spent_generation;
    poison_slot(table_of(pool), index);
    clear_slots(pool, &index, 1);
    set_state(table_of(pool), index, spent ? SLOT_RETIRED : SLOT_FREE, generation);
    count_event(&pool->slots, cache, index, spent ? EVENT_RETIRE : EVENT_FREE);
    if (!spent) {
        er_alloc_free(&pool->slots.alloc, mask_of(index));
    }
}

/* What recycling has to do for single slots, which can be decided once for many. */
struct slot_work {
    uint64_t pool_holds;
    bool holds, finalize, unusable, poison;
};

/** Call it after the grace period. */
static struct slot_work work_in(const entreg_pool *pool) {
    return (struct slot_work){
        .pool_holds = pool_holds_in_use(&pool->pool_holds),
        .holds = pool->config.holds,
        .finalize = pool->config.finalize != NULL,
        .unusable = sync_load(&pool->slots.dead.unusable, RELAXED) != 0,
        .poison = under_asan(),
    };
}

static ALWAYS_INLINE void prefetch_for_work(const entreg_pool *pool, struct slot_work work,
                                            uint32_t index) {
    if (work.finalize) {
        PREFETCH(word_at(table_of(pool), index));
        PREFETCH(payload_at(table_of(pool), index));
    }
    if (work.holds) {
        PREFETCH_TO_WRITE(word_at(table_of(pool), index));
        PREFETCH(&pool->holds.counts[index]);
    }
}

enum recycled {
    SLOT_IS_HELD,     /* its last drop will hand it back */
    SLOT_IS_RELEASED, /* it is fixed or retired, and needs nothing more */
    SLOT_IS_REUSABLE  /* the caller must count it as free, and then pass it on */
};

static ALWAYS_INLINE enum recycled recycle_slot(entreg_worker *worker, entreg_pool *pool,
                                                struct slot_work work, uint32_t index) {
    const struct slot_table *table = table_of(pool);
    ASSERT(table->config, word_state(peek_word(table, index)) == SLOT_DEAD,
           "a slot is recycled, but is not dead");
    if ((work.holds && er_holds_defer(&pool->holds, index)) ||
        pool_holds_defer(&pool->pool_holds, work.pool_holds, index)) {
        count_event(&pool->slots, cache_of(pool, worker), index, EVENT_DEFER);
        return SLOT_IS_HELD;
    }
    const uint32_t word =
        work.finalize || work.unusable || work.holds ? peek_word(table, index) : 0;
    if (work.finalize) {
        run_finalizer(worker, pool, index, word);
    }
    if (work.unusable && is_unusable(table, index, word_generation(word))) {
        count_unusable(&pool->slots.dead, false);
        er_release_slot(pool, cache_of(pool, worker), index, word_generation(word));
        return SLOT_IS_RELEASED;
    }
    if (work.poison) {
        poison_slot(table, index);
    }
    if (work.holds) { /* A stale drop then leaves the count alone, which a trim may discard. */
        set_state(table, index, SLOT_FREE, word_generation(word));
    }
    return SLOT_IS_REUSABLE;
}

/* ---- In an ordinary registry ---- */

/** Counts `freed` more slots as free, and makes the entries before `end` ready. */
static ALWAYS_INLINE void make_ready(entreg_pool *pool, struct worker_cache *cache,
                                     struct dead_log *dead, uint32_t freed, log_cursor end) {
    count_events(&pool->slots, cache, false, EVENT_FREE, freed);
    dead_log_free_to(dead, end);
}

static ALWAYS_INLINE size_t visit_due(entreg_worker *worker, entreg_pool *pool, uint32_t number,
                                      struct log_range due, size_t budget, struct slot_work work) {
    struct dead_log *dead = &pool->slots.caches[number].dead;
    struct worker_cache *cache = cache_of(pool, worker);
    size_t count = 0;
    struct log_run next = er_range_next(&due, MAX_RUN);
    while (next.count != 0 && count < budget) {
        const struct log_run run = next;
        next = er_range_next(&due, MAX_RUN);
        uint32_t at = 0;
        uint32_t freed = 0;
        bool must_spill = false;
        if (notes_changes(pool)) {
            clear_slots(pool, (const uint32_t *)run.entries, run.count);
        }
        for (; at < run.count && count < budget; at++) {
            if (at < next.count) {
                prefetch_for_work(pool, work, run_entry(next, at));
            }
            const enum recycled outcome = recycle_slot(worker, pool, work, run_entry(run, at));
            count += outcome != SLOT_IS_HELD;
            freed += outcome == SLOT_IS_REUSABLE;
            if (UNLIKELY(outcome != SLOT_IS_REUSABLE)) {
                sync_store32(&run.entries[at], HOLE, RELAXED);
                must_spill |= er_dead_add_holes(&pool->slots, 1);
            }
            if (work.finalize) { /* The next finalizer may be slow, or may spawn. */
                make_ready(pool, cache, dead, freed, cursor_plus(run.start, at + 1));
                freed = 0;
            }
        }
        make_ready(pool, cache, dead, freed, cursor_plus(run.start, at));
        if (UNLIKELY(must_spill)) {
            er_dead_spill(&pool->slots, number, UINT32_MAX);
        }
    }
    return count;
}

/** What visit_due does, for a pool whose only work is its pool holds. */
static size_t pass_held(entreg_worker *worker, entreg_pool *pool, uint32_t number,
                        struct log_range due, size_t budget, uint64_t holds) {
    struct worker_cache *cache = cache_of(pool, worker);
    size_t count = 0;
    while (due.left != 0 && count < budget) {
        const struct log_run run =
            er_range_next(&due, budget - count < MAX_RUN ? (uint32_t)(budget - count) : MAX_RUN);
        const uint32_t held = er_pool_holds_defer_run(&pool->pool_holds, holds, run);
        count_events(&pool->slots, cache, false, EVENT_DEFER, held);
        const bool must_spill = held != 0 && er_dead_add_holes(&pool->slots, held);
        make_ready(pool, cache, &pool->slots.caches[number].dead, run.count - held,
                   cursor_plus(run.start, run.count));
        if (UNLIKELY(must_spill)) {
            er_dead_spill(&pool->slots, number, UINT32_MAX);
        }
        count += run.count - held;
    }
    return count;
}

size_t er_recycle_due(entreg_worker *worker, entreg_pool *pool, uint32_t number,
                      struct log_range due, size_t budget) {
    const struct slot_work work = work_in(pool);
    if (work.holds || work.unusable || work.poison ||
        ((work.finalize || notes_changes(pool)) && work.pool_holds != 0)) {
        return visit_due(worker, pool, number, due, budget, work);
    }
    if (work.finalize) { /* The compiler makes a shorter loop for this common case. */
        return visit_due(worker, pool, number, due, budget, (struct slot_work){.finalize = true});
    }
    if (notes_changes(pool)) {
        return visit_due(worker, pool, number, due, budget, (struct slot_work){0});
    }
    if (work.pool_holds != 0) {
        return pass_held(worker, pool, number, due, budget, work.pool_holds);
    }
    struct dead_log *dead = &pool->slots.caches[number].dead;
    const uint32_t count = due.left < budget ? due.left : (uint32_t)budget;
    if (count != 0) {
        make_ready(pool, cache_of(pool, worker), dead, count, er_dead_after(dead, due, count));
    }
    return count;
}

/* ---- In a deterministic registry ---- */

static ALWAYS_INLINE void visit_row(entreg_worker *worker, entreg_pool *pool, uint32_t *indexes,
                                    uint32_t count, struct slot_work work) {
    const struct slot_table *table = table_of(pool);
    struct worker_cache *cache = cache_of(pool, worker);
    for (uint32_t at = 0; at < count; at++) {
        prefetch_for_work(pool, work, indexes[at]);
    }
    uint32_t freed = 0;
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t index = indexes[at];
        if (recycle_slot(worker, pool, work, index) == SLOT_IS_REUSABLE) {
            set_state(table, index, SLOT_FREE, word_generation(peek_word(table, index)));
            indexes[freed++] = index;
            if (work.finalize) { /* The next finalizer may read the statistics. */
                count_events(&pool->slots, cache, false, EVENT_FREE, 1);
            }
        }
        /* A mirror's next finalizer may ask for this slot, and timing decides where runs end. */
        if (work.finalize && UNLIKELY(table->is_mirror) && freed != 0) {
            er_alloc_free(&pool->slots.alloc, mask_of(indexes[--freed]));
        }
    }
    count_events(&pool->slots, cache, false, EVENT_FREE, work.finalize ? 0 : freed);
    er_alloc_free_all(&pool->slots.alloc, indexes, freed);
}

uint32_t er_recycle_from_row(entreg_worker *worker, entreg_pool *pool, uint32_t budget) {
    const struct slot_work work = work_in(pool);
    struct taken_run run;
    const uint32_t count = er_lag_take(&pool->slots, budget, &run);
    clear_slots(pool, run.entries, count);
    if (work.holds || work.unusable || work.poison || work.finalize || work.pool_holds != 0) {
        visit_row(worker, pool, run.entries, count, work);
    } else { /* The compiler makes a shorter loop for this common case. */
        visit_row(worker, pool, run.entries, count, (struct slot_work){0});
    }
    return count;
}

/* ---- At the end of a pool ---- */

/** Returns whether there was anything to finalize. */
static bool finalize_pool(entreg_worker *worker, entreg_pool *pool) {
    const struct slot_table *table = table_of(pool);
    bool any = false;
    /* Kill them all first, so that no finalizer can resolve an entity that is already finalized. */
    FOR_EACH_TAKEN_GROUP(left, table) {
        struct slot_mask killed = {0, left.group};
        while (left.bits != 0) {
            const uint32_t index = mask_pop(&left);
            const uint32_t word = peek_word(table, index);
            const enum slot_state state = word_state(word);
            /* The payload of any other reservation still belongs to the caller. */
            if (is_occupied(state) || state == SLOT_PENDING || (word & FILLED_BY_HOOK)) {
                set_state(table, index, SLOT_DEAD, word_generation(word));
                killed.bits |= bit_at(index);
            }
        }
        if (killed.bits != 0) {
            note_changes(pool, killed);
            any = true;
        }
    }
    if (!any) {
        return false;
    }
    FOR_EACH_TAKEN_GROUP(left, table) {
        for (left.bits = slots_in_state(table, left, SLOT_DEAD); left.bits != 0;) {
            const uint32_t index = mask_pop(&left);
            const uint32_t word = peek_word(table, index);
            run_finalizer(worker, pool, index, word);
            set_state(table, index, SLOT_FREE, word_generation(word));
        }
    }
    return true;
}

void er_finalize_all(entreg_worker *worker, const atomic64 *tags) {
    sync_store(&worker->registry->closing, 1, RELAXED);
    FOR_EACH_POOL_IN(pool, worker->registry, tags) {
        sync_store(&pool->closing, 1, RELAXED);
        if (pool->config.finalize) {
            er_dead_settle(&pool->slots);
        }
    }
    /* Repeat, because a finalizer can publish a reserved entity in a pool that is already done. */
    for (bool any = true; any;) {
        any = false;
        FOR_EACH_POOL_IN(pool, worker->registry, tags) {
            any |= pool->config.finalize && finalize_pool(worker, pool);
        }
    }
}
