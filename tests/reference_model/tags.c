/* What a destroyed pool leaves to its tag's next pool, so that no handle repeats.
 *
 * Usually that is a floor: the highest generation of any slot. Once a slot has passed half of its
 * generations, the pool leaves each slot's own generation instead, if there is memory for that.
 * An ordinary registry keeps a second such record, which no restore takes back. */
#include "model.h"

/** Never changed once it is made, so a saved world can share it. */
struct slot_history {
    struct slot_history *made_before;
    uint32_t length;
    uint32_t generations[];
};

static struct slot_history *newest;

static uint32_t larger_of(uint32_t a, uint32_t b) {
    return a > b ? a : b;
}

static uint32_t spent_in(const struct tag *tag, uint32_t index) {
    return larger_of(tag->floor, tag->history && index < tag->history->length
                                     ? tag->history->generations[index]
                                     : 0);
}

bool tag_is_usable(const entreg_pool_config *config) {
    const uint32_t first = config->fixed_slots < config->capacity ? config->fixed_slots : 0;
    bool has_a_slot = false;
    bool has_a_new_handle = false;
    for (uint32_t index = first; index < config->capacity; index++) {
        has_a_slot |= spent_in(&model.world.tags[config->tag], index) < last_generation(config);
        has_a_new_handle |= spent_in(&model.issued[config->tag], index) < last_generation(config);
    }
    return ((has_a_slot && has_a_new_handle) || config->mirror) && !pool_of(config->tag);
}

void inherit_generations(struct pool *pool, uint32_t first) {
    const struct tag *tag =
        pool->config.mirror ? &(struct tag){0} : &model.world.tags[pool->config.tag];
    const uint32_t last = last_generation(&pool->config);
    pool->spent_before = tag->floor;
    for (uint32_t index = first; index < pool->config.capacity; index++) {
        const uint32_t spent = spent_in(tag, index);
        pool->slots[index] = (struct slot){.life = spent < last ? FREE : RETIRED,
                                           .generation = spent < last ? spent : last};
        pool->extent = spent > tag->floor ? index + 1 : pool->extent;
    }
}

static void abandon(struct pool *pool, uint32_t index, uint32_t generation) {
    const uint32_t last = last_generation(&pool->config);
    pool->abandoned[index] =
        larger_of(pool->abandoned[index], generation < last ? generation : last);
    pool->has_spent_slots |= generation >= last;
}

void inherit_abandoned(struct pool *pool) {
    for (uint32_t index = 0; index < pool->config.capacity; index++) {
        abandon(pool, index, spent_in(&model.issued[pool->config.tag], index));
    }
}

/** The generation that a slot has reached in this pool, or 0. */
static uint32_t own_generation(const struct pool *pool, uint32_t index) {
    return index < pool->extent && pool->slots[index].generation > pool->spent_before
               ? pool->slots[index].generation
               : 0;
}

void abandon_generations(struct pool *pool) {
    for (uint32_t index = 0; !is_deterministic() && index < pool->extent; index++) {
        abandon(pool, index, own_generation(pool, index));
    }
}

static uint32_t abandoned_in(const struct pool *pool, uint32_t index) {
    return index < pool->config.capacity ? pool->abandoned[index] : 0;
}

static void leave_in(struct tag *tag, const struct pool *pool,
                     uint32_t (*generation_of)(const struct pool *pool, uint32_t index)) {
    uint32_t highest = tag->floor;
    for (uint32_t index = 0; index < pool->config.capacity; index++) {
        highest = larger_of(highest, generation_of(pool, index));
    }
    if (highest <= last_generation(&pool->config) / 2 || model.allocation_fails) {
        tag->floor = highest;
        return;
    }
    const uint32_t length =
        larger_of(pool->config.capacity, tag->history ? tag->history->length : 0);
    struct slot_history *history = malloc(sizeof *history + length * sizeof(uint32_t));
    CHECK(history);
    history->length = length;
    for (uint32_t index = 0; index < length; index++) {
        history->generations[index] = larger_of(generation_of(pool, index), spent_in(tag, index));
    }
    history->made_before = newest;
    tag->history = newest = history;
}

void leave_generations(struct pool *pool) {
    leave_in(&model.world.tags[pool->config.tag], pool, own_generation);
    abandon_generations(pool);
    leave_in(&model.issued[pool->config.tag], pool, abandoned_in);
}

void forget_covered_history(const struct pool *pool) {
    struct tag *tag = &model.world.tags[pool->config.tag];
    if (!tag->history) {
        return;
    }
    const size_t size = sizeof *tag->history + tag->history->length * sizeof(uint32_t);
    struct slot_history *history = malloc(size);
    CHECK(history);
    memcpy(history, tag->history, size);
    for (uint32_t index = 0; index < history->length && index < pool->extent; index++) {
        if (history->generations[index] <= pool->slots[index].generation) {
            history->generations[index] = 0;
        }
    }
    history->made_before = newest;
    tag->history = newest = history;
}

void forget_histories(void) {
    while (newest) {
        struct slot_history *history = newest;
        newest = history->made_before;
        free(history);
    }
}
