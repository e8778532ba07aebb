/* Mirrors. Their entities arrive with handles of the model's choice, often the slot's last. */
#include "model.h"

void arrive_in_mirror(struct worker *worker, struct pool *pool) {
    const uint32_t index = entreg_handle_index(choose_handle(pool, FREE)) % pool->config.capacity;
    const uint32_t last = pool->slots[index].generation;
    const uint32_t generations[] = {last, last, 1, last + 1, last_generation(&pool->config)};
    const entreg_handle handle =
        make_handle(pool->config.tag, index, last != 0 ? CHOOSE_OF(generations) : 1 + choose(3));
    if (reserve_handle(worker, handle)) {
        end_reservation(worker, handle);
    }
}

unsigned mirror_answers(const struct pool *pool, const struct slot *slot) {
    if (!pool->config.parents && pool->config.max_loaded_zones == 0) {
        return OK;
    }
    if (slot->awaits_next_tick || slot->awaits_this_tick) {
        return WAITING;
    }
    return slot->may_await_tick ? OK | WAITING : OK;
}

void begin_tick_in_mirrors(void) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->awaits_this_tick = slot->awaits_next_tick;
            slot->awaits_next_tick = false;
        }
    }
}

void end_tick_in_mirrors(void) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->awaits_this_tick = slot->may_await_tick = false;
            struct entity *entity = &slot->entity;
            const entreg_handle parent = requested_parent(entity);
            if (entity->changes_parent && entreg_handle_generation(parent) != 0 &&
                has_left_mirror(parent)) {
                entity->next_parent = make_handle(entreg_handle_tag(parent), 0, 0);
                entity->next_parent_yields = true;
            }
        }
    }
}

bool has_left_mirror(entreg_handle handle) {
    const struct pool *pool = pool_of(handle);
    return pool && pool->config.mirror && pool->config.parents && !resolves(slot_of(handle)) &&
           !slot_if(handle, RESERVED);
}

void become_mirror(struct pool *pool, uint32_t floor) {
    forget_covered_history(pool);
    EACH_SLOT(slot, pool) {
        slot->life = slot->life == RETIRED ? FREE : slot->life;
        slot->generation = slot->generation > floor ? slot->generation : 0;
        slot->awaits_next_tick = false;
    }
    memset(pool->lanes, 0, sizeof pool->lanes);
}

void follow_restored_mirrors(void) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->may_await_tick = pool->config.parents;
        }
    }
}

void empty_mirror(struct pool *pool) {
    memset(pool->slots, 0, pool->extent * sizeof *pool->slots);
    follow_restored_parents(select_only(pool));
}

/** Families leave and come back, while some of their children stay reserved. */
static void leave_and_return(struct worker *worker, struct pool *pool) {
    if (!pool->config.mirror) {
        return;
    }
    for (uint32_t index = 0; index < 6 && index < pool->config.capacity; index++) {
        const entreg_handle handle = make_handle(pool->config.tag, index, 1);
        if (reserve_handle(worker, handle) && one_in(2)) {
            end_reservation(worker, handle);
        }
    }
    make_family(worker, pool);
    EACH_SLOT(slot, pool) {
        if (slot->life == ALIVE) {
            kill_handle(worker, handle_in(pool, slot));
        }
    }
    for (uint32_t ticks = choose(5); ticks > 0; ticks--) {
        tick(worker, pool->config.reuse_delay_ns);
    }
    EACH_SLOT(slot, pool) {
        if (slot->life == RESERVED || reserve_handle(worker, handle_in(pool, slot))) {
            end_reservation(worker, handle_in(pool, slot));
        }
    }
    tick(worker, 0);
}

const struct operation mirror_operations[] = {{"a return", leave_and_return, 4, 0},
                                              {NULL, NULL, 0, 0}};
