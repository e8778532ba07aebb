#include "snapshot/entity_set.h"

#include "base/sort.h"
#include "snapshot/contents.h"

void er_entity_set_close(const struct entity_set *set) {
    if (set->arena.memory) {
        arena_release(set->arena, set->registry->allocator);
    }
}

/** Makes room for `more` keys, or returns false. */
static bool make_room(struct entity_set *set, size_t more) {
    if (more <= set->room - set->count) {
        return true;
    }
    const uint64_t room = 2 * ((uint64_t)set->count + more);
    struct arena arena = {0};
    carve(&arena, room, sizeof *set->keys);
    if (!arena_allocate(&arena, &set->registry->allocator, 0)) {
        return false;
    }
    memcpy(arena.memory, set->keys, set->count * sizeof *set->keys);
    er_entity_set_close(set);
    set->arena = arena;
    set->keys = (uint64_t *)(void *)arena.memory;
    set->room = (size_t)room;
    return true;
}

/** Sorts the keys, and drops those that repeat. */
static void sort_keys(struct entity_set *set) {
    struct lowest lowest = {set->keys, set->count, 0};
    while (lowest.count < set->count) {
        er_lowest_offer(&lowest, set->keys[lowest.count]);
    }
    er_lowest_sort(&lowest);
    set->count = 0;
    for (size_t at = 0; at < lowest.count; at++) {
        if (at == 0 || set->keys[at] != set->keys[set->count - 1]) {
            set->keys[set->count++] = set->keys[at];
        }
    }
}

/** A binary search in keys that rise. */
static bool has_key(const uint64_t *keys, size_t count, uint64_t key) {
    for (; count > 1; count -= count / 2) {
        keys += keys[count / 2] <= key ? count / 2 : 0;
    }
    return count != 0 && *keys == key;
}

bool er_entity_set_has(const struct entity_set *set, entreg_handle handle) {
    return has_key(set->keys, set->count, key_of_entity(handle));
}

/** An import would leave out an entity that is dying. Any handle is safe. */
static bool stays_alive(const entreg_registry *registry, entreg_handle handle) {
    const entreg_pool *pool = pool_of_slot(registry, handle);
    return pool && state_of_handle(table_of(pool), handle) == SLOT_ALIVE;
}

static bool add_listed(struct entity_set *set, const entreg_handle *handles, size_t count) {
    for (size_t at = 0; at < count; at++) {
        if (stays_alive(set->registry, handles[at])) {
            if (!make_room(set, 1)) {
                return false;
            }
            set->keys[set->count++] = key_of_entity(handles[at]);
        }
    }
    sort_keys(set);
    return true;
}

/** Writes an entity's children after the keys if they fit, and returns their number. */
static size_t list_children(const struct entity_set *set, uint64_t key) {
    return er_children_of(&set->registry->families, entity_of_key(key), set->keys + set->count,
                          set->room - set->count);
}

/* The keys are the queue of a breadth-first search. An entity has only one parent, so the search
 * can come to it a second time only if it was listed. That holds in a cycle too. */
static bool add_descendants(struct entity_set *set) {
    const size_t listed = set->count;
    for (size_t at = 0; at < set->count; at++) {
        size_t count;
        while ((count = list_children(set, set->keys[at])) > set->room - set->count) {
            if (!make_room(set, count)) {
                return false;
            }
        }
        for (const entreg_handle *child = set->keys + set->count; count != 0; count--, child++) {
            const uint64_t key = key_of_entity(*child);
            if (stays_alive(set->registry, *child) && !has_key(set->keys, listed, key)) {
                set->keys[set->count++] = key;
            }
        }
    }
    return true;
}

static void keep_pools(struct entity_set *set, const atomic64 *tags) {
    size_t kept = 0;
    for (size_t at = 0; at < set->count; at++) {
        if (bitmap_has(tags, (uint32_t)(set->keys[at] >> KEY_TAG_SHIFT), RELAXED)) {
            set->keys[kept++] = set->keys[at];
        }
    }
    set->count = kept;
}

struct outcome er_entity_set_open(struct entity_set *set, const struct snapshot_call *call) {
    set->registry = call->worker->registry;
    set->keys = set->few;
    set->count = 0;
    set->room = FEW_ENTITIES;
    set->arena = (struct arena){0};
    if (!add_listed(set, call->options.entities, call->options.entity_count) ||
        !add_descendants(set)) {
        return (struct outcome){ENTREG_NO_MEMORY,
                                "the allocator has no memory for the list of entities to save", 0};
    }
    keep_pools(set, call->tags);
    sort_keys(set);
    FOR_EACH_ENTITY_RUN(run, set) {
        if (er_hooks_problem(run.pool)) {
            return (struct outcome){ENTREG_INVALID, er_hooks_problem(run.pool),
                                    run.pool->config.tag};
        }
    }
    return (struct outcome){0};
}

bool er_next_entity_run(struct entity_run *run) {
    const uint64_t *end = run->set->keys + run->set->count;
    run->begin = run->end;
    if (run->begin == end) {
        return false;
    }
    const uint64_t tag = *run->begin >> KEY_TAG_SHIFT;
    while (run->end != end && *run->end >> KEY_TAG_SHIFT == tag) {
        run->end++;
    }
    run->pool = pool_with_tag(run->set->registry, (uint32_t)tag);
    return true;
}
