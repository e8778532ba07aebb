/* The tick's step for requests whose parent has left a mirror.
 *
 * The tick has just applied the requests of the living. Those of reserved children go on waiting,
 * perhaps until their parent's handle has come back, so they must now stop naming it. */
#include "world/life.h"
#include "world/tick.h"

static void review_reserved_child(entreg_worker *worker, entreg_pool *pool, uint32_t index) {
    const uint32_t word = peek_word(table_of(pool), index);
    const entreg_handle child = handle_in(table_of(pool), index, word);
    /* The publisher of a living child may have yet to show its request to the tick. */
    if (word_is_live(word) || (word & HAS_REQUESTS)) {
        if (er_begin_early_request(worker, pool, child) &&
            er_parents_forget_departed(&pool->parents, index)) {
            requests_add(&pool->parents.mirrored, table_of(pool), index);
        }
        er_end_early_request(worker, pool, child);
    }
}

void er_end_stays(entreg_worker *worker) {
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        if (requests_wait(&pool->parents.mirrored)) {
            open_section(worker);
            struct request_taker children;
            FOR_EACH_BATCH(children, &pool->parents.mirrored) {
                for (uint32_t at = 0; at < children.count; at++) {
                    review_reserved_child(worker, pool, children.slots[at]);
                }
            }
            close_section(worker);
        }
    }
    er_mirrors_end_tick(&worker->registry->directory.mirror_ticks);
}
