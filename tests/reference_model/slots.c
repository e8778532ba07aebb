/* The model's slots: what a handle means, and the moves from one state to the next. */
#include "common/random.h"
#include "model.h"

struct pool *next_pool(struct pool *pool) {
    for (pool = pool ? pool + 1 : model.world.pools; pool < model.world.pools + POOLS; pool++) {
        if (pool->real) {
            return pool;
        }
    }
    return NULL;
}

struct pool *pool_of(entreg_handle handle) {
    EACH_POOL(pool) {
        if (pool->config.tag == (handle & ENTREG_MAX_TAG)) {
            return pool;
        }
    }
    return NULL;
}

struct slot_counts count_slots(const struct pool *pool) {
    struct slot_counts counts = {{0}, {0}};
    counts.all[FREE] = pool->config.capacity;
    counts.ordinary[FREE] = pool->config.capacity - pool->config.fixed_slots;
    EACH_SLOT(slot, pool) {
        counts.all[FREE]--;
        counts.all[slot->life]++;
        if (slot >= pool->slots + pool->config.fixed_slots) {
            counts.ordinary[FREE]--;
            counts.ordinary[slot->life]++;
        }
    }
    return counts;
}

entreg_handle make_handle(uint32_t tag, uint32_t index, uint32_t generation) {
    return tag | (uint64_t)index << 10 | (uint64_t)generation << 36;
}

entreg_handle handle_in(const struct pool *pool, const struct slot *slot) {
    return make_handle(pool->config.tag, (uint32_t)(slot - pool->slots), slot->generation);
}

uint32_t last_generation(const entreg_pool_config *config) {
    return (UINT32_C(1) << config->generation_bits) - 1;
}

entreg_state state_of(entreg_handle handle) {
    static const entreg_state states[LIVES] = {
        [FREE] = ENTREG_STATE_DEAD,   [RESERVED] = ENTREG_STATE_RESERVED,
        [ALIVE] = ENTREG_STATE_ALIVE, [DYING] = ENTREG_STATE_DYING,
        [DEAD] = ENTREG_STATE_DEAD,   [RETIRED] = ENTREG_STATE_DEAD};
    const struct pool *pool = pool_of(handle);
    const uint32_t index = entreg_handle_index(handle);
    const uint64_t generation = handle >> 36; /* with bit 63, more than any slot has reached */
    if (handle == ENTREG_NULL) {
        return ENTREG_STATE_NULL;
    }
    if (!pool || index >= pool->config.capacity || generation <= pool->spent_before ||
        generation > pool->slots[index].generation ||
        (pool->config.mirror && generation != pool->slots[index].generation)) {
        return ENTREG_STATE_FOREIGN;
    }
    const struct slot *slot = &pool->slots[index];
    return generation < slot->generation ? ENTREG_STATE_RECYCLED : states[slot->life];
}

struct slot *slot_of(entreg_handle handle) {
    const struct pool *pool = pool_of(handle);
    const uint32_t index = entreg_handle_index(handle);
    return pool && index < pool->extent && handle_in(pool, &pool->slots[index]) == handle
               ? &pool->slots[index]
               : NULL;
}

struct slot *slot_if(entreg_handle handle, enum life life) {
    struct slot *slot = slot_of(handle);
    return slot && slot->life == life ? slot : NULL;
}

bool resolves(const struct slot *slot) {
    return slot && (slot->life == ALIVE || slot->life == DYING);
}

bool is_held(const struct entity *entity) {
    return entity->holds != 0 || entity->pool_holds != 0;
}

struct slot *resolved_in(const struct pool *pool, entreg_handle handle) {
    struct slot *slot = slot_of(handle);
    return pool_of(handle) == pool && resolves(slot) ? slot : NULL;
}

struct slot *issue_exactly(struct pool *pool, entreg_handle handle, enum life life) {
    const uint32_t index = entreg_handle_index(handle);
    CHECK(entreg_handle_tag(handle) == pool->config.tag && index < pool->config.capacity);
    struct slot *slot = &pool->slots[index];
    CHECK(slot->life == FREE);
    CHECK((handle >> 36 > slot->generation || pool->config.mirror) &&
          handle >> 36 <= last_generation(&pool->config));
    if (pool->config.mirror && !is_deterministic() && slot->generation > pool->abandoned[index]) {
        pool->abandoned[index] = slot->generation;
    }
    slot->generation = entreg_handle_generation(handle);
    slot->life = life;
    slot->is_resident = true;
    slot->entity = (struct entity){0};
    pool->extent = index < pool->extent ? pool->extent : index + 1;
    add_to_history(pool, handle);
    return slot;
}

struct slot *issue(struct pool *pool, entreg_handle handle, enum life life) {
    const uint32_t index = entreg_handle_index(handle);
    CHECK(index < pool->config.capacity);
    const uint32_t present = pool->slots[index].generation;
    CHECK_EQUAL(handle >> 36,
                1 + (present > pool->abandoned[index] ? present : pool->abandoned[index]));
    return issue_exactly(pool, handle, life);
}

static bool is_spent(const struct pool *pool, uint32_t index) {
    return pool->slots[index].life == FREE && !pool->config.mirror &&
           pool->abandoned[index] == last_generation(&pool->config);
}

void follow_retirements(struct pool *pool) {
    const uint32_t last = last_generation(&pool->config);
    for (uint32_t index = 0; pool->has_spent_slots && index < pool->config.capacity; index++) {
        if (is_spent(pool, index) &&
            entreg_state_of(model.registry, make_handle(pool->config.tag, index, last)) ==
                ENTREG_STATE_DEAD) {
            pool->slots[index].life = RETIRED;
            pool->slots[index].generation = last;
            pool->extent = index < pool->extent ? pool->extent : index + 1;
        }
    }
}

void mark_dead(const struct pool *pool, struct slot *slot, struct worker *killer) {
    slot->awaits_next_tick |= killer != NULL || (slot->life == RESERVED && pool->config.parents);
    slot->life = DEAD;
    slot->entity.is_claimed = slot->entity.has_closed_claim = slot->entity.moves = false;
    slot->entity.changes_parent = false;
    slot->entity.is_corpse = pool->config.reuse_delay_ns != 0 || pool->config.journal;
    slot->entity.hidden_section = model.sections_opened;
    slot->entity.may_count_as_held = is_held(&slot->entity);
    if (killer && killer->depth != 0) {
        slot->entity.killer = killer;
        killer->has_killed = true;
    }
}

bool kill_if_alive(struct worker *killer, entreg_handle handle) {
    struct slot *slot = slot_if(handle, ALIVE);
    if (slot) {
        mark_dead(pool_of(handle), slot, killer);
    }
    return slot != NULL;
}

void release_slot(const struct pool *pool, struct slot *slot) {
    slot->awaits_next_tick |= slot->life == RESERVED && pool->config.parents;
    slot->life =
        slot->generation == last_generation(&pool->config) && !pool->config.mirror ? RETIRED : FREE;
    slot->entity = (struct entity){0};
}

void write_pattern(void *payload, size_t size, uint64_t pattern) {
    uint8_t *bytes = payload;
    for (size_t at = 0; at < size; at += sizeof pattern) {
        memcpy(bytes + at, &pattern, size - at < sizeof pattern ? size - at : sizeof pattern);
        pattern = random_mix(pattern); /* which leaves 0 as it is */
    }
}

void overwrite(const struct pool *pool, struct slot *slot, void *payload) {
    slot->entity.pattern = choose_bits();
    write_pattern(payload, pool->config.payload_size, slot->entity.pattern);
    write_columns(pool, slot, (uint8_t)slot->entity.pattern);
}

void check_payload(const struct pool *pool, struct slot *slot, const void *payload) {
    CHECK((payload != NULL) == (slot != NULL));
    if (!slot) {
        return;
    }
    check_columns(pool, slot);
    if (pool->config.payload_size == 0) {
        return;
    }
    const size_t align = pool->config.payload_align;
    CHECK((uintptr_t)payload % (align != 0 ? align : _Alignof(max_align_t)) == 0);
    CHECK(!slot->entity.payload || slot->entity.payload == payload);
    slot->entity.payload = (void *)payload;

    uint8_t expected[MOST_PAYLOAD_BYTES];
    write_pattern(expected, pool->config.payload_size, slot->entity.pattern);
    CHECK(memcmp(payload, expected, pool->config.payload_size) == 0);
}
