#include "slot_table.h"

void er_abandoned_carve(entreg_pool *pool, struct arena *arena) {
    if (!is_deterministic(pool->registry)) {
        pool->abandoned.generations = carve(arena, pool->config.capacity, sizeof(uint32_t));
    }
}

static void after_change(entreg_pool *pool) {
    pool->abandoned.any = pool->abandoned.highest != 0;
    /* Only the long path of a spawn can retire a slot. */
    pool->short_spawns &= pool->abandoned.highest < pool->last_generation;
}

static ALWAYS_INLINE void record(struct abandoned *abandoned, uint32_t index, uint32_t generation) {
    if (generation != 0) {
        abandoned->generations[index] = max_u32(abandoned->generations[index], generation);
        abandoned->highest = max_u32(abandoned->highest, generation);
        abandoned->end = max_u32(abandoned->end, index + 1);
    }
}

void er_abandon(entreg_pool *pool, uint32_t index, uint32_t generation) {
    record(&pool->abandoned, index, generation);
    after_change(pool);
}

void er_abandon_all(entreg_pool *pool) {
    if (is_deterministic(pool->registry)) {
        return;
    }
    struct abandoned abandoned = pool->abandoned; /* A local copy can stay in registers. */
    FOR_EACH_USED_GROUP(group, pool) {
        const uint32_t end = group * GROUP_SLOTS + slots_in_group(pool, group);
        for (uint32_t index = group * GROUP_SLOTS; index < end; index++) {
            record(&abandoned, index, word_generation(peek_word(pool, index)));
        }
    }
    pool->abandoned = abandoned;
    after_change(pool);
}
