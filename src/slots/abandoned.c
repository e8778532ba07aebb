#include "slots/table.h"

void er_abandoned_carve(struct slot_table *table, struct arena *arena) {
    if (!is_lockstep(table)) {
        table->abandoned.generations = carve(arena, table->shared.capacity, sizeof(uint32_t));
    }
}

static ALWAYS_INLINE void record(struct abandoned *abandoned, uint32_t index, uint32_t generation) {
    if (generation != 0) {
        abandoned->generations[index] = max_u32(abandoned->generations[index], generation);
        abandoned->highest = max_u32(abandoned->highest, abandoned->generations[index]);
        abandoned->end = max_u32(abandoned->end, index + 1);
    }
}

void er_abandon(struct slot_table *table, uint32_t index, uint32_t generation) {
    record(&table->abandoned, index, generation);
    table->abandoned.any = table->abandoned.highest != 0;
}

void er_abandon_all(struct slot_table *table) {
    if (is_lockstep(table)) {
        return;
    }
    struct abandoned abandoned = table->abandoned; /* A local copy can stay in registers. */
    FOR_EACH_USED_GROUP(group, table) {
        const uint32_t end = group * GROUP_SLOTS + slots_in_group(table, group);
        for (uint32_t index = group * GROUP_SLOTS; index < end; index++) {
            record(&abandoned, index, word_generation(peek_word(table, index)));
        }
    }
    abandoned.any = abandoned.highest != 0;
    table->abandoned = abandoned;
}
