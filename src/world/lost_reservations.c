/* Freeing the reservations whose handles a program has lost, as it does in a script's error. */
#include "world/life.h"

size_t entreg_pool_cancel_all(entreg_worker *worker, entreg_pool *pool) {
    if (!begin_call_on(worker, pool)) {
        return 0;
    }
    end_call(worker); /* Each cancel is a call of its own. */
    const struct slot_table *table = table_of(pool);
    size_t cancelled = 0;
    if (er_count_slots(&pool->slots).stats.reserved == 0) {
        return 0;
    }
    /* A mirror or a replay can reserve these handles again. C++ objects that still have them read
     * this, so that they leave the new reservations alone. */
    sync_raise((atomic64 *)&pool->slots.table.shared.last_cancel_all,
               sync_add(&pool->registry->cancel_alls, 1, RELAXED) + 1);
    FOR_EACH_TAKEN_GROUP(left, table) {
        for (left.bits = er_words_in(table, left, make_word(SLOT_RESERVED, 0), 0);
             left.bits != 0;) {
            const uint32_t index = mask_pop(&left);
            const uint32_t word = peek_word(table, index);
            const entreg_handle handle = make_handle(table->tag, index, word_generation(word));
            cancelled +=
                word_state(word) == SLOT_RESERVED && entreg_cancel(worker, handle) == ENTREG_OK;
        }
    }
    return cancelled;
}

void entreg_set_constructed_(const entreg_registry *registry, entreg_handle handle,
                             bool constructed) {
    const entreg_pool *pool = registry ? pool_of_slot(registry, handle) : NULL;
    const uint32_t index = entreg_handle_index(handle);
    /* Only the reservation's owner calls this, but another worker may be setting the other flag. */
    for (uint32_t word; (word = reserved_word(pool, handle)) != 0;) {
        if (sync_cas32(word_at(table_of(pool), index), word,
                       constructed ? word | FILLED_BY_HOOK : word & ~FILLED_BY_HOOK, RELAXED)) {
            return;
        }
    }
}
