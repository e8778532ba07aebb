#include "advance.h"

#include "dead.h"
#include "delays.h"
#include "zones.h"

void er_apply_requests(entreg_worker *worker, entreg_pool *pool) {
    if (bitset_is_empty(&pool->requests)) {
        return;
    }
    struct local *local = local_of(pool, worker);
    /* Not the worker's own graves: those wait for the end of its section, and these must not. */
    struct graves graves = {0};
    struct bitset_drain requests = er_bitset_drain(&pool->requests);
    for (uint32_t index; er_bitset_pop(&requests, &index);) {
        /* A bit can outlive its request, and the slot may have a new entity: the word decides. */
        const uint64_t word = peek_word(pool, index);
        const enum slot_state state = word_state(word, index);
        if (state == SLOT_DYING) {
            bury(pool, local, &graves, word);
        } else if (state == SLOT_PENDING &&
                   /* Relaxed: it continues the release of entreg_publish_at_tick ([publish]). */
                   sync_cas(word_at(pool, index), word, handle_in(pool, index, word), RELAXED)) {
            count_event(pool, local, index, EVENT_PUBLISH);
        }
    }
    er_hand_over(pool, home_of(pool, worker), &graves);
}

void er_pass_time(entreg_worker *worker, uint64_t elapsed_ns) {
    entreg_registry *registry = worker->registry;
    const uint64_t before_ns = sync_load(&registry->clock_ns, RELAXED);
    FOR_EACH_POOL(pool, registry) {
        er_zones_advance(worker, pool);
        er_delays_advance(worker, pool, before_ns, elapsed_ns);
    }
    sync_store(&registry->clock_ns, before_ns + elapsed_ns, RELAXED);
    sync_store(&registry->ticks, sync_load(&registry->ticks, RELAXED) + 1, RELAXED);
}
