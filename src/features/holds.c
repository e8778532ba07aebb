/* A count's word includes the generation, so a drop with an old handle cannot remove a hold on a
 * newer entity. The word is the whole state, so a compare-and-swap that finds the expected value is
 * right even if the word changed in between. */
#include "features/holds.h"

#define HOLD_COUNT UINT64_C(0xffff)
#define HOLD_DEFERRED UINT64_C(0x10000)

static uint64_t hold_generation(entreg_handle handle) {
    return (uint64_t)entreg_handle_generation(handle) << 32;
}

static bool is_held_as(uint64_t word, entreg_handle handle) {
    return word != 0 && (word & ~(HOLD_COUNT | HOLD_DEFERRED)) == hold_generation(handle);
}

void er_holds_carve(struct holds *holds, struct slot_table *table, struct arena *arena) {
    *holds = (struct holds){table, carve(arena, table->shared.capacity, sizeof(atomic64))};
    er_pages_add(&table->pages,
                 (struct slot_array){(char *)holds->counts, sizeof(atomic64), ZEROES, NULL});
}

entreg_status er_holds_add(const struct holds *holds, entreg_handle handle) {
    const enum slot_state state = state_of_handle(holds->table, handle);
    if (!is_occupied(state) || state == SLOT_DEAD) {
        return ENTREG_STALE;
    }
    /* Relaxed is enough, because leaving this section makes the hold visible to collectors. */
    atomic64 *count = &holds->counts[entreg_handle_index(handle)];
    uint64_t old;
    do {
        old = sync_load(count, RELAXED);
        if ((old & HOLD_COUNT) == ENTREG_MAX_HOLDS) {
            return ENTREG_FULL;
        }
    } while (!sync_cas(count, old, (old | hold_generation(handle)) + 1, RELAXED));
    return ENTREG_OK;
}

enum drop_result er_holds_drop(const struct holds *holds, entreg_handle handle) {
    /* A trim may be discarding the count of a slot that the entity has left. */
    if (!is_occupied(state_of_handle(holds->table, handle))) {
        return NOT_HELD;
    }
    atomic64 *count = &holds->counts[entreg_handle_index(handle)];
    uint64_t old;
    uint64_t left;
    do {
        old = sync_load(count, RELAXED);
        if (!is_held_as(old, handle)) {
            return NOT_HELD;
        }
        left = (old & HOLD_COUNT) == 1 ? 0 : old - 1;
        /* Both pair with er_holds_defer. [drop] The release puts the holder's reads before the
         * finalizer. [defer] The acquire passes on all that the collector has seen.
         * Unchecked: see there. */
    } while (!sync_cas(count, old, left, ACQ_REL));
    return left == 0 && (old & HOLD_DEFERRED) != 0 ? RESUMED : DROPPED;
}

/* After the grace period no hold can be added, so the count only falls. */
bool er_holds_defer(const struct holds *holds, uint32_t index) {
    /* [drop] Pairs with er_holds_drop. Without it the finalizer could race the holder's reads. */
    for (uint64_t old; (old = sync_load(&holds->counts[index], ACQUIRE)) != 0;) {
        /* [defer] Pairs with er_holds_drop. Without it the next collector could miss the killer's
         * last writes. Unchecked: its mark passes them on too, unless that mark overtakes ours,
         * which Relacy never tries. */
        if (sync_cas(&holds->counts[index], old, old | HOLD_DEFERRED, RELEASE)) {
            return true;
        }
    }
    return false;
}

void er_holds_validate(const struct holds *holds, struct slot_census *census,
                       const char **problem) {
    const struct slot_table *table = holds->table;
    FOR_EACH_USED_GROUP(group, table) {
        for (uint32_t step = 0; step < slots_in_group(table, group); step++) {
            const uint32_t index = group * GROUP_SLOTS + step;
            const uint64_t word = sync_load(&holds->counts[index], RELAXED);
            verify(problem,
                   word == 0 ||
                       (is_held_as(word, handle_at(table, index)) && (word & HOLD_COUNT) != 0 &&
                        is_occupied(word_state(peek_word(table, index)))),
                   "a hold is on no entity");
            census->holds += word & HOLD_COUNT;
            if (word & HOLD_DEFERRED) {
                census->held++;
                er_census_add(table, census, index, SLOT_DEAD, problem);
            }
        }
    }
}
