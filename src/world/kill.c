/* Killing. Every way of it is one compare-and-swap from the live word, so of racing kills exactly
 * one wins. The common case is inline, in include/entreg/inline_entity.h. */
#include "world/life.h"

/** Returns false if another call has changed the word. If it returns true, the caller must note the
 *  change, and then append the slot to a log. */
static ALWAYS_INLINE bool end_life(const entreg_worker *worker, entreg_pool *pool,
                                   entreg_handle handle, enum slot_state state, bool corpse) {
    const struct slot_table *table = table_of(pool);
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    /* An atomic operation does not start its cache miss ahead of time, but a prefetch does. */
    PREFETCH_TO_WRITE(word_at(table, index));
    /* [publish] The acquire lets the finalizer see the whole payload, however the handle got here.
     * [corpse] The release pairs with read_word, so that the corpse has the killer's last
     * writes. */
    if (generation == 0 ||
        !sync_cas32(word_at(table, index), make_word(state, generation),
                    make_word(corpse ? SLOT_CORPSE : SLOT_DEAD, generation), ACQ_REL)) {
        return false;
    }
    count_event(&pool->slots, cache_of(pool, worker), index, corpse ? EVENT_DELAY : EVENT_KILL);
    if (UNLIKELY(is_unusable(table, index, generation))) {
        count_unusable(&pool->slots.dead, true);
    }
    return true;
}

static struct log *log_for_kills(struct worker_cache *cache, bool corpse) {
    return corpse ? &cache->corpses : &cache->dead.log;
}

bool er_kill(entreg_worker *worker, entreg_pool *pool, entreg_handle handle,
             enum slot_state state) {
    const bool corpse = leaves_corpses(table_of(pool));
    if (!end_life(worker, pool, handle, state, corpse)) {
        return false;
    }
    note_change(pool, entreg_handle_index(handle));
    if (UNLIKELY(pool->config.mirror)) {
        er_await_next_tick(table_of(pool), entreg_handle_index(handle));
    }
    list_unflushed_cache(worker, pool);
    struct log *log = log_for_kills(cache_of(pool, worker), corpse);
    /* A long section publishes its DEAD slots block by block, so that their grace period can begin.
     * Corpses wait for the flush, from which their delay counts. */
    if (UNLIKELY(log_block_is_full(log)) && !corpse) {
        log_publish(log);
    }
    log_append(&pool->slots.blocks, log, entreg_handle_index(handle));
    /* Without a limit, the short paths leave every kill to this function. */
    if (may_use_inline_calls(worker) && !table_of(pool)->awaited_ticks) {
        log->tail.limit = (uintptr_t)log->block_end;
    }
    return true;
}

void er_kill_for_tick(entreg_worker *worker, entreg_pool *pool, const entreg_handle *handles,
                      uint32_t count, bool are_orphans) {
    const bool corpse = leaves_corpses(table_of(pool));
    uint32_t killed[SORTED_ROOM];
    uint32_t wins = 0;
    for (uint32_t at = 0; at < count; at++) {
        killed[wins] = entreg_handle_index(handles[at]);
        const bool dying = word_state(peek_word(table_of(pool), killed[wins])) == SLOT_DYING;
        wins += (!dying && end_life(worker, pool, handles[at], SLOT_ALIVE, corpse)) ||
                end_life(worker, pool, handles[at], SLOT_DYING, corpse);
    }
    for (uint32_t at = 0; notes_changes(pool) && at < wins; at++) {
        if (!are_orphans) {
            note_change(pool, killed[at]);
        } else if (has_zones(pool)) {
            zones_note_change(&pool->zones, killed[at]);
        }
        if (pool->config.mirror) {
            er_await_this_tick(table_of(pool), killed[at]);
        }
    }
    if (corpse) {
        er_delay_add_own(&pool->slots, killed, wins);
    } else {
        er_dead_deal(&pool->slots, killed, wins);
    }
}

static NEVER_INLINE entreg_status kill_by_long_path(entreg_worker *worker, entreg_handle handle) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    const bool won = pool && er_kill(worker, pool, handle, SLOT_ALIVE);
    return end_call_with(worker, won ? ENTREG_OK : ENTREG_STALE);
}

static ALWAYS_INLINE entreg_kills_ prepare_kills(const entreg_worker *worker,
                                                 const entreg_pool *pool) {
    const struct slot_table *table = table_of(pool);
    struct worker_cache *cache = cache_of(pool, worker);
    const uint64_t delay_ns = delay_ns_of(table);
    const bool corpse = delay_ns != 0 || table->has_journal;
    return (entreg_kills_){
        .first_handle = make_handle(table->tag, table->fixed_slots, 1),
        .places = table->unfixed_slots,
        .words = entreg_words_of_(pool) + table->fixed_slots,
        .tail = &log_for_kills(cache, corpse)->tail,
        .count = (uint64_t *)&cache->counters.counts[0][corpse ? EVENT_DELAY : EVENT_KILL],
        .delay_ns = (const uint64_t *)&table->delay_ns,
        .prepared_delay_ns = delay_ns,
        .to_tell = notes_changes(pool) ? pool : NULL,
        .first_index = table->fixed_slots,
        .last_generation = table->last_generation,
        .dead_state = make_word(corpse ? SLOT_CORPSE : SLOT_DEAD, 0),
    };
}

/* The inline kill comes here if it is not prepared for the handle. Once er_kill has set the limit
 * of the worker's log in a pool, later kills there need none of the long path's checks. So this
 * tries the inline code on the handle's pool. It keeps that pool prepared for the next inline kill.
 */
entreg_status entreg_kill_in_full_(entreg_worker *worker, entreg_handle handle) {
    if (!worker || !may_use_inline_calls(worker)) {
        return kill_by_long_path(worker, handle);
    }
    const entreg_pool *pool = pool_with_tag(worker->registry, entreg_handle_tag(handle));
    if (UNLIKELY(!pool)) {
        return ENTREG_STALE;
    }
    const entreg_kills_ kills = prepare_kills(worker, pool);
    const entreg_status status = entreg_kill_prepared_(&kills, handle);
    if (UNLIKELY(status == ENTREG_WAITING)) {
        return kill_by_long_path(worker, handle);
    }
    worker->start.kills = kills;
    return status;
}

void entreg_tell_of_death_(const entreg_pool *pool, uint32_t index) {
    assume(!must_tell_sanitizer());
    note_change(pool, index);
}

entreg_status entreg_kill_at_tick(entreg_worker *worker, entreg_handle handle) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, handle);
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    /* [corpse] Pairs with the acquire in end_life, so that the corpse has our last writes. */
    if (!pool || generation == 0 ||
        !sync_cas32(word_at(table_of(pool), index), make_word(SLOT_ALIVE, generation),
                    make_word(SLOT_DYING, generation), RELEASE)) {
        return end_call_with(worker, ENTREG_STALE);
    }
    requests_add(&pool->at_tick, table_of(pool), index);
    return end_call_with(worker, ENTREG_OK);
}

static ALWAYS_INLINE void prefetch_word_of(const entreg_worker *worker, const entreg_kills_ *kills,
                                           entreg_handle handle) {
    const uint64_t place = entreg_place_(handle, kills->first_handle);
    const struct slot_table *table;
    if (place < kills->places) {
        PREFETCH_TO_WRITE(kills->words + place);
    } else if ((table = table_of_slot(&worker->registry->directory, handle)) != NULL) {
        PREFETCH_TO_WRITE(word_at(table, entreg_handle_index(handle)));
    }
}

size_t entreg_kill_many(entreg_worker *worker, const entreg_handle *handles, size_t count,
                        uint32_t *won) {
    enum { AHEAD = 16 };
    if (count > UINT32_MAX || !handles || !begin_call(worker)) {
        return 0;
    }
    end_call(worker);
    worker->depth++; /* The kills then leave the flush to the end, as in a section. */
    const entreg_kills_ *kills = &worker->start.kills;
    size_t wins = 0;
    for (size_t at = 0; at < count; at++) {
        if (at + AHEAD < count) {
            prefetch_word_of(worker, kills, handles[at + AHEAD]);
        }
        entreg_status status = entreg_kill_prepared_(kills, handles[at]);
        if (UNLIKELY(status == ENTREG_WAITING)) {
            status = entreg_kill_in_full_(worker, handles[at]);
        }
        if (status == ENTREG_OK) {
            if (won) {
                won[wins] = (uint32_t)at;
            }
            wins++;
        }
    }
    worker->depth--;
    end_call(worker);
    return wins;
}

entreg_status entreg_pool_clear(entreg_worker *worker, entreg_pool *pool) {
    if (!begin_call_on(worker, pool)) {
        return ENTREG_INVALID;
    }
    const struct slot_table *table = table_of(pool);
    const uint32_t extent = extent_of(table);
    for (uint32_t index = 0; (index = next_taken_slot(table, index)) < extent; index++) {
        const uint32_t word = peek_word(table, index);
        const entreg_handle handle = handle_in(table, index, word);
        if (word_is_live(word) && !er_kill(worker, pool, handle, word_state(word))) {
            er_kill(worker, pool, handle, SLOT_DYING); /* It may have just become DYING. */
        }
    }
    return end_call_with(worker, ENTREG_OK);
}
