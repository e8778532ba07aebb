#include "features/pool_holds.h"

void er_pool_holds_carve(struct pool_holds *holds, struct slot_table *table, struct arena *arena,
                         uint32_t count) {
    holds->records = carve(arena, count, sizeof *holds->records);
    holds->count = count;
    for (uint32_t number = 0; number < count; number++) {
        atomic64 *words = carve(arena, group_count(table), 2 * sizeof(atomic64));
        if (holds->records) {
            holds->records[number].table = table;
            holds->records[number].words = words;
        }
    }
}

/* ---- Taking and dropping ---- */

static entreg_pool_hold *take_record(struct pool_holds *holds) {
    for (uint64_t unused;
         (unused = ~sync_load(&holds->in_use, RELAXED) & low_bits(holds->count)) != 0;) {
        const uint32_t number = entreg_lowest_bit_(unused);
        /* [drop] Pairs with er_pool_holds_drop, so that the record's last use is over. */
        if (!(sync_or(&holds->in_use, bit_at(number), ACQUIRE) & bit_at(number))) {
            return &holds->records[number];
        }
    }
    return NULL;
}

entreg_pool_hold *er_pool_holds_take(struct pool_holds *holds) {
    entreg_pool_hold *hold = take_record(holds);
    if (!hold) {
        return NULL;
    }
    hold->extent = 0;
    for (struct slot_mask taken;
         (taken = er_next_taken(hold->table, hold->extent, UINT32_MAX)).bits != 0;) {
        const uint64_t live = live_in(hold->table, taken);
        for (uint32_t half = 0; half < 2; half++) {
            /* [drop] A collector may read this in place of the last drop's zero, and must still
             * come after that drop. Unchecked: no scenario reuses a record beside a collector. */
            sync_store(&hold->words[(size_t)2 * taken.group + half],
                       live >> half * HOLD_WORD_SLOTS & low_bits(HOLD_WORD_SLOTS), RELEASE);
        }
        hold->extent = (taken.group + 1) * GROUP_SLOTS;
    }
    sync_store(&hold->is_out, 1, RELAXED);
    return hold;
}

/** The slots of one word, from its high half or its low half. */
static struct slot_mask slots_of_word(uint32_t first, uint64_t half) {
    return (struct slot_mask){half << first % GROUP_SLOTS, first / GROUP_SLOTS};
}

uint32_t er_pool_holds_drop(struct pool_holds *holds, entreg_pool_hold *hold,
                            const struct requests *resumed) {
    uint32_t count = 0;
    for (uint32_t first = 0; first < hold->extent; first += HOLD_WORD_SLOTS) {
        atomic64 *word = &hold->words[first / HOLD_WORD_SLOTS];
        /* Both pair with pool_holds_defer. [drop] The release puts the holder's reads before the
         * finalizer. [defer] The acquire passes on all that the collector has seen.
         * Unchecked: see er_holds_defer. */
        const uint64_t deferred =
            sync_load(word, RELAXED) != 0 ? sync_swap(word, 0, ACQ_REL) >> HOLD_WORD_SLOTS : 0;
        if (deferred != 0) {
            count += count_bits(deferred);
            requests_add_all(resumed, hold->table, slots_of_word(first, deferred));
        }
    }
    /* [drop] Pairs with pool_holds_in_use and take_record. */
    bitmap_remove(&holds->in_use, (uint32_t)(hold - holds->records), RELEASE);
    return count;
}

uint32_t er_pool_holds_defer_run(const struct pool_holds *holds, uint64_t in_use,
                                 struct log_run run) {
    uint64_t suspects = 0; /* a bit for each place in the run */
    for (uint64_t left = in_use; left != 0;) {
        const atomic64 *words = holds->records[pop_bit(&left)].words;
        for (uint32_t at = 0; at < run.count; at++) {
            const uint32_t index = run_entry(run, at);
            /* [drop] Pairs with the exchange in er_pool_holds_drop. */
            const uint64_t bits = sync_load(&words[index / HOLD_WORD_SLOTS], ACQUIRE);
            suspects |= (bits >> index % HOLD_WORD_SLOTS & 1) << at;
        }
    }
    uint32_t count = 0;
    while (suspects != 0) {
        const uint32_t at = pop_bit(&suspects);
        if (pool_holds_defer(holds, in_use, run_entry(run, at))) {
            sync_store32(&run.entries[at], HOLE, RELAXED);
            count++;
        }
    }
    return count;
}

void er_pool_holds_validate(const struct pool_holds *holds, struct slot_census *census,
                            const char **problem) {
    for (uint32_t number = 0; number < holds->count; number++) {
        const entreg_pool_hold *hold = &holds->records[number];
        const bool is_out = (pool_holds_in_use(holds) & bit_at(number)) != 0;
        verify(problem, is_out == flag_is_set(&hold->is_out), "a pool hold is only half out");
        for (uint32_t first = 0; first < hold->extent; first += HOLD_WORD_SLOTS) {
            const uint64_t word = sync_load(&hold->words[first / HOLD_WORD_SLOTS], RELAXED);
            verify(problem, (is_out || word == 0) && (word >> HOLD_WORD_SLOTS & ~word) == 0,
                   "a pool hold keeps a slot that it does not hold");
            for (struct slot_mask held = slots_of_word(first, (uint32_t)word); held.bits != 0;) {
                verify(problem, is_occupied(word_state(peek_word(hold->table, mask_pop(&held)))),
                       "a pool hold is on a slot that has been recycled");
            }
            for (struct slot_mask kept = slots_of_word(first, word >> HOLD_WORD_SLOTS);
                 kept.bits != 0; census->held++) {
                er_census_add(hold->table, census, mask_pop(&kept), SLOT_DEAD, problem);
            }
        }
    }
}

/* ---- Reading. A held slot is not reused, so its word keeps the held entity's generation ---- */

/** The held bits of slot `index` and of the later slots in its word. */
static uint32_t held_from(const entreg_pool_hold *hold, uint32_t index) {
    return (uint32_t)sync_load(&hold->words[index / HOLD_WORD_SLOTS], RELAXED) >>
           index % HOLD_WORD_SLOTS;
}

void *entreg_held(const entreg_pool_hold *hold, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    return hold && index < hold->extent && (held_from(hold, index) & 1) != 0 &&
                   handle_at(hold->table, index) == handle
               ? payload_at(hold->table, index)
               : NULL;
}

entreg_handle entreg_next_held(const entreg_pool_hold *hold, entreg_handle previous) {
    uint32_t index = previous != ENTREG_NULL ? entreg_handle_index(previous) + 1 : 0;
    for (; hold && index < hold->extent; index += HOLD_WORD_SLOTS - index % HOLD_WORD_SLOTS) {
        const uint32_t held = held_from(hold, index);
        if (held != 0) {
            return handle_at(hold->table, index + entreg_lowest_bit_(held));
        }
    }
    return ENTREG_NULL;
}
