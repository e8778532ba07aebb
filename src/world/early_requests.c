/* Requests for the zone or the parent of an entity that is still reserved.
 *
 * Such a request waits in the feature's table, like any other. A flag in the slot's word makes the
 * publisher show it to the tick, and freeing the slot erases it.
 *
 * A section keeps a living entity's slot from being reused under a requester, but a cancel frees
 * the slot with no grace period. So a requester announces the handle, as with a hazard pointer, and
 * then sets the flag. A canceller that finds the flag looks for announcements. If it finds one, it
 * hands the slot over to that requester, which goes on with the cancel once it has written.
 *
 * Invariant: nobody writes a request to a cancelled slot after the slot has been freed. */
#include "world/life.h"

/* A canceller adds this bit, which no handle has, to an announcement. */
#define HANDED_OVER (UINT64_C(1) << 63)

bool er_begin_early_request(entreg_worker *worker, const entreg_pool *pool, entreg_handle handle) {
    for (uint32_t word; (word = reserved_word(pool, handle)) != 0;) {
        if (!flag_is_set(&worker->requesting)) {
            /* [request-done] A canceller that reads this has missed the end of our last request.
             * Unchecked: the checker lets a relaxed store continue its thread's release sequence,
             * which C++20 does not. */
            sync_store(&worker->requesting, handle, RELEASE);
        }
        /* [announce] The release pairs with the cancel's compare-and-swap, which either makes this
         * one fail or sees the announcement. So this writes even if the flag is set already. The
         * acquire puts our request after the erasing of the previous entity's.
         * Unchecked: the checker does not reorder two threads' stores to one word. */
        if (sync_cas32(word_at(table_of(pool), entreg_handle_index(handle)), word,
                       word | HAS_REQUESTS, ACQ_REL)) {
            return true;
        }
    }
    return handle_resolves(table_of(pool), handle);
}

void er_end_early_request(entreg_worker *worker, entreg_pool *pool, entreg_handle handle) {
    /* [request-done] The release puts our request before its erasing. [announce] The acquire pairs
     * with er_hand_to_requester, so that we see the cancel and all that it saw.
     * Unchecked: the acquire matters only if we hand the slot on to a worker with a lower id, which
     * no scenario reaches. */
    if (sync_swap(&worker->requesting, 0, ACQ_REL) & HANDED_OVER) {
        er_finish_cancel(worker, pool, handle, true);
    }
}

bool er_hand_to_requester(const entreg_registry *registry, entreg_handle handle) {
    FOR_EACH_ATTACHED(id, registry) {
        atomic64 *requesting = &registry->workers[id].requesting;
        /* [request-done] Pairs with er_end_early_request. */
        while (sync_load(requesting, ACQUIRE) == handle) {
            /* [announce] ABA does no harm, since whoever announces a handle also ends its request.
             */
            if (sync_cas(requesting, handle, handle | HANDED_OVER, RELEASE)) {
                return true;
            }
        }
    }
    return false;
}

void er_weaken_early_requests(entreg_worker *worker, entreg_pool *pool, entreg_handle handle) {
    open_section(worker);
    if (er_begin_early_request(worker, pool, handle)) {
        if (has_zones(pool)) {
            er_zones_weaken(&pool->zones, entreg_handle_index(handle));
        }
        if (pool->config.parents) {
            er_parents_weaken(&pool->parents, entreg_handle_index(handle));
        }
    }
    er_end_early_request(worker, pool, handle);
    close_section(worker);
}
