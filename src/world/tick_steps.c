/* The steps of a tick that apply requests and pass time. */
#include "world/life.h"
#include "world/tick.h"

static void visit_reservation(entreg_worker *worker, entreg_pool *pool, uint32_t index) {
    er_publish_pending(worker, pool, index);
    const uint32_t word = peek_word(table_of(pool), index);
    if ((word & HAS_REQUESTS) && is_deterministic(worker->registry)) {
        er_weaken_early_requests(worker, pool, handle_in(table_of(pool), index, word));
    }
}

void er_apply_at_tick_calls(entreg_worker *worker) {
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        /* The section keeps a dying handle from coming back before the tick kills it. */
        const bool needs_section = pool->config.mirror && requests_wait(&pool->at_tick);
        if (needs_section) {
            open_section(worker);
        }
        struct request_taker requests;
        FOR_EACH_BATCH(requests, &pool->at_tick) {
            entreg_handle dying[REQUEST_BATCH + LISTED_BITS_ROOM];
            uint32_t count = 0;
            /* A request may have been overtaken, and the slot reused since, so check each word. */
            for (uint32_t at = 0; at < requests.count; at++) {
                const uint32_t word = peek_word(table_of(pool), requests.slots[at]);
                dying[count] = handle_in(table_of(pool), requests.slots[at], word);
                count += word_state(word) == SLOT_DYING;
            }
            for (uint32_t at = 0; count != requests.count && at < requests.count; at++) {
                visit_reservation(worker, pool, requests.slots[at]);
            }
            er_kill_for_tick(worker, pool, dying, count, false);
        }
        if (needs_section) {
            close_section(worker);
        }
    }
}

static void decide_claim(entreg_worker *worker, entreg_pool *pool, uint32_t index) {
    const uint64_t claim = er_claims_take(&pool->claims, index);
    const entreg_handle handle = handle_at(table_of(pool), index);
    if (er_kill(worker, pool, handle, SLOT_ALIVE)) {
        set_lane(worker, 0);
        set_in_callback(worker, true);
        pool->config.on_claim(worker, handle, payload_at(table_of(pool), index), claim,
                              pool->config.context);
        set_in_callback(worker, false);
    }
}

void er_decide_claims(entreg_worker *worker) {
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        er_claims_close(&pool->claims);
    }
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        struct request_taker claimed;
        FOR_EACH_BATCH(claimed, &pool->claims.closed.slots) {
            for (uint32_t at = 0; at < claimed.count; at++) {
                decide_claim(worker, pool, claimed.slots[at]);
            }
        }
    }
}

void er_apply_parents(entreg_worker *worker) {
    entreg_registry *registry = worker->registry;
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (requests_wait(&pool->parents.changed)) {
            open_section(worker);
            er_parents_apply(&pool->parents);
            close_section(worker);
        }
    }
    er_families_doom_orphans(&registry->families);
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (pool->config.parents) {
            entreg_handle doomed[SORTED_ROOM];
            for (uint32_t count; (count = er_parents_take_doomed(&pool->parents, doomed)) != 0;) {
                er_kill_for_tick(worker, pool, doomed, count, true);
            }
            er_parents_compact(&pool->parents);
        }
    }
}

void er_apply_moves(entreg_worker *worker) {
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        if (requests_wait(&pool->zones.changed)) {
            open_section(worker);
            er_zones_apply(&pool->zones);
            close_section(worker);
        }
    }
}

/** Makes the `count` oldest corpses DEAD. */
static void end_delays(entreg_worker *worker, entreg_pool *pool, uint32_t count) {
    for (struct taken_run run; count != 0;) {
        const uint32_t ended = er_delay_end(&pool->slots, cache_of(pool, worker), count, &run);
        if (pool->config.journal) {
            er_journal_forget(&pool->journal, run.entries, ended);
        }
        count -= ended;
    }
}

/** How many of the oldest corpses may expire. Those in the journal must last until the next
 *  tick. */
static uint32_t corpses_not_in_journal(const entreg_pool *pool) {
    const uint32_t length = er_delay_length(&pool->slots);
    return length - min_u32(pool->journal.died.count, length);
}

static void pass_time_in(entreg_worker *worker, entreg_pool *pool, uint64_t before_ns,
                         uint64_t elapsed_ns) {
    struct slots *slots = &pool->slots;
    const uint64_t now_ns = before_ns + elapsed_ns;
    end_delays(worker, pool, er_delay_due(slots, before_ns, elapsed_ns));
    const struct log_range new_corpses = er_delay_start(slots, now_ns);
    if (pool->config.journal) {
        er_journal_write(&pool->journal, new_corpses);
    }
    /* The new corpses are due at once if the delay has become 0, and min_free may need more. */
    if (corpses_not_in_journal(pool) != 0) {
        const uint32_t early = max_u32(er_delay_due(slots, now_ns, 0),
                                       er_delay_shortfall(slots, pool->config.min_free));
        end_delays(worker, pool, min_u32(early, corpses_not_in_journal(pool)));
    }
}

void er_pass_time(entreg_worker *worker, uint64_t elapsed_ns) {
    entreg_registry *registry = worker->registry;
    const uint64_t before_ns = sync_load(&registry->clock_ns, RELAXED);
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        pass_time_in(worker, pool, before_ns, elapsed_ns);
    }
    sync_store(&registry->clock_ns, before_ns + elapsed_ns, RELAXED);
    sync_store(&registry->ticks, sync_load(&registry->ticks, RELAXED) + 1, RELAXED);
}

void er_end_all_delays(entreg_worker *worker, entreg_pool *pool) {
    if (!pool->config.journal) {
        er_delay_start(&pool->slots, 0);
    }
    end_delays(worker, pool, corpses_not_in_journal(pool));
}
