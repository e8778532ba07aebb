#include "slots/mirror.h"

void er_mirror_carve(struct slot_table *table, struct arena *arena) {
    table->awaited_ticks =
        carve(arena, (uint64_t)group_count(table) * GROUP_SLOTS, sizeof(atomic64));
}

/* The stores to `awaited_ticks` can be relaxed, because they come before the slot is freed. */

void er_await_next_tick(const struct slot_table *table, uint32_t index) {
    if (table->awaited_ticks) {
        /* [await] Pairs with er_mirrors_begin_tick. Either that tick sees the caller's work, or the
         * caller sees that it has begun, and awaits the one after it. A load would not do. */
        const uint64_t begun = sync_add(&table->directory->mirror_ticks.begun, 0, RELEASE);
        sync_raise(&table->awaited_ticks[index], begun + 1);
    }
}

void er_await_this_tick(const struct slot_table *table, uint32_t index) {
    if (table->awaited_ticks) {
        sync_raise(&table->awaited_ticks[index],
                   sync_load(&table->directory->mirror_ticks.begun, RELAXED));
    }
}

bool er_awaits_tick(const struct slot_table *table, uint32_t index) {
    if (!table->awaited_ticks) {
        return false;
    }
    /* [awaited] Pairs with er_mirrors_end_tick. Without it that tick could find the next stay in
     * the slot's word, and take it for the last one. Unchecked: a load would have to read a later
     * store, which Relacy never tries. */
    const uint64_t ended = sync_load(&table->directory->mirror_ticks.ended, ACQUIRE);
    return sync_load(&table->awaited_ticks[index], RELAXED) > ended;
}

void er_mirrors_begin_tick(struct mirror_ticks *ticks) {
    /* [await] Pairs with er_await_next_tick. */
    sync_add(&ticks->begun, 1, ACQUIRE);
}

void er_mirrors_end_tick(struct mirror_ticks *ticks) {
    /* [awaited] Pairs with er_awaits_tick. Unchecked: see there. */
    sync_store(&ticks->ended, sync_load(&ticks->ended, RELAXED) + 1, RELEASE);
}

/* ---- Snapshots ---- */

#define FOR_EACH_AWAITING_SLOT(index, table)                                                       \
    FOR_EACH_BIT(group, (table)->taken.used, (table)->awaited_ticks ? group_count(table) : 0,      \
                 RELAXED)                                                                          \
        for (uint32_t(index) = group * GROUP_SLOTS; (index) / GROUP_SLOTS == group; (index)++)     \
            if (er_awaits_tick(table, index))

void er_mirror_reset(const struct slot_table *table) {
    FOR_EACH_AWAITING_SLOT(index, table) {
        sync_store(&table->awaited_ticks[index], 0, RELAXED);
    }
}

void er_mirror_save(struct writer *out, const struct slot_table *table) {
    const uint64_t start = out->size;
    FOR_EACH_AWAITING_SLOT(index, table) {
        put_u32(out, index);
    }
    if (out->size != start) {
        put_u32(out, END_OF_LIST);
    }
}

void er_mirror_restore(struct reader *in, const struct slot_table *table,
                       const struct restore_marks *marks) {
    const bool has_list = in->at != in->end;
    for (uint32_t index, least = 0; has_list && (index = get_u32(in)) != END_OF_LIST &&
                                    expect(in, index >= least && (!marks || index < marks->extent));
         least = index + 1) {
        if (marks && in->applying && peek_word(table, index) != 0) {
            er_await_next_tick(table, index);
        }
    }
}

void er_mirror_copy(const struct slot_table *to, const struct slot_table *from) {
    FOR_EACH_AWAITING_SLOT(index, from) {
        er_await_next_tick(to, index);
    }
}
