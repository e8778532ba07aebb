/* The parts of a pool in a snapshot of chosen entities. Each entity is written as alive, with one
 * request for its zone and one for its parent, and all other lists are empty. So the size depends
 * on nothing that another worker can change between the measuring and the writing. */
#include "snapshot/entity_set.h"

static void save_chosen_slots(struct writer *out, const struct entity_run *run) {
    for (const uint64_t *key = run->begin; key != run->end;) {
        struct slot_mask listed = {0, slot_of_key(*key) / GROUP_SLOTS};
        uint32_t entries[GROUP_SLOTS];
        uint32_t count = 0;
        for (; key != run->end && slot_of_key(*key) / GROUP_SLOTS == listed.group; key++) {
            listed.bits |= bit_at(slot_of_key(*key));
            entries[count++] = (uint32_t)SAVED_ALIVE << SAVED_STATE_SHIFT |
                               entreg_handle_generation(entity_of_key(*key));
        }
        put_record_start(out, listed, 1, 0);
        put_u32s(out, entries, count);
        er_contents_save(out, run->pool, listed);
    }
    put_u32(out, END_OF_LIST);
}

/** The zone that the entity is about to have. */
static uint64_t zone_to_save(const struct entity_run *run, entreg_handle handle) {
    uint64_t present;
    uint64_t pending;
    er_zones_of(&run->pool->zones, entreg_handle_index(handle), &present, &pending);
    return pending;
}

/** The parent that the entity is about to have. One that is not saved is forgotten, unless the next
 *  tick would kill the entity for it. Generation 0 then stands for it. */
static uint64_t parent_to_save(const struct entity_run *run, entreg_handle handle) {
    const entreg_registry *registry = run->set->registry;
    const struct request request =
        er_parents_waiting(&run->pool->parents, entreg_handle_index(handle));
    const entreg_handle parent =
        request.kind != NO_REQUEST ? request.value : er_parent_of(&registry->families, handle);
    if (parent == ENTREG_NULL || er_entity_set_has(run->set, parent)) {
        return parent;
    }
    const entreg_pool *pool = pool_of_slot(registry, parent);
    const enum slot_state state = pool ? state_of_handle(table_of(pool), parent) : SLOT_FREE;
    return state == SLOT_ALIVE || is_reserved(state) ? ENTREG_NULL
                                                     : make_handle(run->pool->config.tag, 0, 0);
}

/** `value_of` is NULL for an empty list. */
static void save_chosen_requests(struct writer *out, const struct entity_run *run,
                                 uint64_t (*value_of)(const struct entity_run *, entreg_handle)) {
    for (const uint64_t *key = run->begin; value_of && key != run->end; key++) {
        put_u32(out, slot_of_key(*key));
        put_u64(out, is_measuring(out) ? 0 : value_of(run, entity_of_key(*key)));
    }
    put_u32(out, END_OF_LIST);
}

void er_entity_run_save(struct writer *out, const struct entity_run *run, enum part part) {
    const entreg_pool *pool = run->pool;
    if (part == PART_SLOTS) {
        save_chosen_slots(out, run);
    } else if (part == PART_DELAYS) {
        put_u32(out, 0);
    } else if (part == PART_ZONES && has_zones(pool)) {
        put_u32s(out, (const uint32_t[]){0, END_OF_LIST}, 2);
    } else if (part == PART_JOURNAL && pool->config.journal) {
        put_u32s(out, (const uint32_t[]){END_OF_LIST, END_OF_LIST, END_OF_LIST}, 3);
    } else if (part == PART_PARENTS && pool->config.parents) {
        put_u32(out, END_OF_LIST);
    } else if (part == PART_REQUESTS) {
        save_chosen_requests(out, run, has_zones(pool) ? zone_to_save : NULL);
        save_chosen_requests(out, run, pool->config.parents ? parent_to_save : NULL);
        save_chosen_requests(out, run, NULL);
    }
}
