/* Importing the latest snapshot, or one of chosen entities, into the running world. Each saved pool
 * goes to the one with its tag. The unit tests cover the matching of pools by name. */
#include "model.h"

static entreg_mapping map[POOLS * MOST_SLOTS];

/** The snapshot to import, and its pool with a tag, or NULL. */
static struct source {
    const uint8_t *bytes;
    size_t size;
    const struct pool *(*pool)(uint32_t tag);
} source;

/** A snapshot has only those reserved entities that wait to be published. */
static uint32_t count_imported(struct selection selection, uint32_t tag) {
    const struct pool *old = is_selected(selection, tag) ? source.pool(tag) : NULL;
    return old ? count_slots(old).all[ALIVE] + count_slots(old).all[RESERVED] : 0;
}

static bool every_saved_tag_has_a_pool(void) {
    for (uint32_t tag = 1; tag <= ENTREG_MAX_TAG; tag++) {
        if (source.pool(tag) && !pool_of(tag)) {
            return false;
        }
    }
    return true;
}

static bool snapshot_matches(struct selection selection) {
    EACH_POOL(pool) {
        if (count_imported(selection, pool->config.tag) != 0 &&
            !(can_be_saved(select_only(pool)) && !pool->config.mirror &&
              has_same_contents(&pool->config, &source.pool(pool->config.tag)->config))) {
            return false;
        }
    }
    return true;
}

/** It succeeds only if every pool has the slots, and any pool that lacks them may say why. */
static unsigned slot_answers(const struct worker *worker, struct selection selection) {
    unsigned success = OK;
    unsigned refusals = 0;
    EACH_POOL(pool) {
        const uint32_t count = count_imported(selection, pool->config.tag);
        const unsigned answers = count != 0 ? spawn_answers(worker, pool, count) : OK;
        success &= answers;
        refusals |= answers & ~(unsigned)OK;
    }
    return success | refusals;
}

static void inherit_parent(struct entity *entity, entreg_handle parent, struct selection selection,
                           size_t count) {
    const uint32_t tag = entreg_handle_tag(parent);
    if (!source.pool(tag) || !is_selected(selection, tag) || !pool_of(tag)->config.parents) {
        return;
    }
    entity->changes_parent = entity->next_parent_yields = true;
    entity->next_parent = make_handle(tag, 0, 0); /* A parent that was dead kills the child. */
    for (size_t at = 0; at < count; at++) {
        entity->next_parent = map[at].saved == parent ? map[at].imported : entity->next_parent;
    }
}

static void follow_row(entreg_mapping row, struct selection selection, size_t count) {
    struct pool *pool = pool_of(row.saved);
    CHECK(pool && count_imported(selection, pool->config.tag) != 0);
    const struct pool *old = source.pool(pool->config.tag);
    CHECK(entreg_handle_index(row.saved) < old->extent);
    const struct slot *was = &old->slots[entreg_handle_index(row.saved)];
    CHECK((was->life == ALIVE || was->life == RESERVED) && handle_in(old, was) == row.saved);
    CHECK(entreg_handle_index(row.imported) >= pool->config.fixed_slots);
    CHECK_EQUAL(entreg_remap(map, count, row.saved), row.imported);

    struct slot *slot = issue(pool, row.imported, RESERVED);
    struct entity *entity = &slot->entity;
    entity->pattern = was->entity.pattern;
    entity->column_pattern = was->entity.column_pattern;
    entity->was_loaded = pool->config.load != NULL;
    entity->destination = was->entity.moves ? was->entity.destination : present_zone(old, was);
    entity->moves = entity->destination_yields = entity->destination != ENTREG_NO_ZONE;
    if (was->entity.changes_parent) {
        inherit_parent(entity, requested_parent(&was->entity), selection, count);
    } else if (was->family.child == row.saved) {
        inherit_parent(entity, was->family.parent, selection, count);
    }
    check_payload(pool, slot, entreg_reserved_payload(pool->real, row.imported));
}

static void import(struct worker *worker, struct selection selection) {
    size_t expected = 0;
    EACH_POOL(pool) {
        expected += count_imported(selection, pool->config.tag);
    }
    const bool is_cut = one_in(16);
    const bool is_valid = !is_cut && snapshot_matches(selection);
    const size_t room = expected - (expected != 0 && one_in(16));
    entreg_pool *pools[POOLS];
    uint32_t refused_tag = 0;
    entreg_snapshot_options options = options_for(selection, pools);
    options.refused_tag = &refused_tag;
    size_t count = SIZE_MAX;
    const char *problem = "";
    TRACE(worker, "import%s with room for %zu of %zu", is_cut ? " a cut copy" : "", room, expected);
    trace_selection(selection);
    model.in_import = true;
    const entreg_status status = entreg_import(worker->real, &options, source.bytes,
                                               source.size - is_cut, map, room, &count, &problem);
    model.in_import = false;

    const bool takes_slots = is_valid && room == expected;
    EACH_POOL(pool) {
        follow_retirements(pool);
    }
    const bool ok = answered("import", status,
                             takes_slots ? slot_answers(worker, selection)
                             : is_valid  ? FULL
                                         : INVALID);
    CHECK(ok ? !problem : problem && *problem);
    CHECK_EQUAL(count, ok || (is_valid && !takes_slots) ? expected : 0);
    EACH_POOL(pool) {
        /* Of the lanes, a refusal tells only about that of the pool which it names. */
        const uint32_t wanted = takes_slots ? count_imported(selection, pool->config.tag) : 0;
        if (wanted != 0 && (ok || !is_deterministic() || pool->config.tag == refused_tag)) {
            follow_taking(worker, pool, wanted, ok);
        }
    }
    for (size_t at = 0; ok && at < count; at++) {
        CHECK(at == 0 || map[at - 1].saved < map[at].saved);
        follow_row(map[at], selection, count);
    }
    const uint32_t ends_one_in = 1 + choose(3);
    for (size_t at = 0; ok && at < count; at++) {
        if (one_in(ends_one_in)) {
            end_reservation(worker, map[at].imported);
        }
    }
}

static void import_latest(struct worker *worker, struct pool *pool) {
    (void)pool;
    source.bytes = saved_bytes(&source.size);
    source.pool = saved_pool;
    if (source.bytes && every_saved_tag_has_a_pool()) {
        import(worker, one_in(3) ? choose_selection() : ALL_POOLS);
    }
}

/** An old snapshot seldom fits, so this one saves first, and may make room. */
static void save_and_import(struct worker *worker, struct pool *pool) {
    if (one_in(2)) {
        make_family(worker, pool);
    }
    finish_frame(worker, ALL_POOLS);
    if (one_in(2)) {
        kill_one(worker, pool);
    }
    if (!save_pools(worker, ALL_POOLS)) {
        return;
    }
    for (uint32_t frames = choose(4); frames > 0; frames--) {
        kill_one(worker, choose_pool());
        tick(worker, choose_duration());
    }
    if (one_in(2)) {
        enter(worker);
    }
    import_latest(worker, pool);
    if (one_in(2)) {
        spawn_one(worker, pool);
    }
}

/* ---- Chosen entities ---- */

/* The pools as a save of chosen entities has them. Only the saved entities are ALIVE. */
static struct pool chosen[POOLS];

static struct slot *chosen_slot(entreg_handle handle) {
    return &chosen[pool_of(handle) - model.world.pools].slots[entreg_handle_index(handle)];
}

static bool is_chosen(entreg_handle handle) {
    return slot_if(handle, ALIVE) && chosen_slot(handle)->life == ALIVE;
}

static const struct pool *chosen_pool(uint32_t tag) {
    const struct pool *pool = pool_of(tag) ? &chosen[pool_of(tag) - model.world.pools] : NULL;
    return pool && count_slots(pool).all[ALIVE] != 0 ? pool : NULL;
}

static entreg_handle last_parent(entreg_handle child) {
    const struct family *family = &slot_of(child)->family;
    return family->child == child ? family->parent : ENTREG_NULL;
}

/** Returns whether it found any. */
static bool choose_children(void) {
    bool found = false;
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            const entreg_handle handle = handle_in(pool, slot);
            if (slot->life == ALIVE && !is_chosen(handle) && is_chosen(last_parent(handle))) {
                chosen_slot(handle)->life = ALIVE;
                found = true;
            }
        }
    }
    return found;
}

static void choose_parent_to_save(const struct pool *pool, struct slot *slot) {
    struct entity *entity = &slot->entity;
    entreg_handle parent =
        entity->changes_parent ? requested_parent(entity) : last_parent(handle_in(pool, slot));
    if (parent != ENTREG_NULL && !is_chosen(parent)) {
        const bool lives_on = slot_if(parent, ALIVE) || slot_if(parent, RESERVED);
        parent = lives_on ? ENTREG_NULL : make_handle(pool->config.tag, 0, 0);
    }
    entity->changes_parent = true;
    entity->next_parent = parent;
    entity->next_parent_is_abandoned = false;
}

/** Fills `chosen`, and returns whether its pools can be saved. */
static bool choose_entities(const entreg_handle *handles, uint32_t count,
                            struct selection selection) {
    static struct slot slots[POOLS][MOST_SLOTS];
    EACH_POOL(pool) {
        struct pool *copy = &chosen[pool - model.world.pools];
        *copy = *pool;
        copy->slots = memcpy(slots[copy - chosen], pool->slots, pool->extent * sizeof **slots);
        EACH_SLOT(slot, copy) {
            slot->life = FREE;
        }
    }
    for (uint32_t at = 0; at < count; at++) {
        if (slot_if(handles[at], ALIVE)) {
            chosen_slot(handles[at])->life = ALIVE;
        }
    }
    while (choose_children()) {
    }
    EACH_POOL(pool) {
        EACH_SLOT(slot, &chosen[pool - model.world.pools]) {
            slot->life = is_selected(selection, pool->config.tag) ? slot->life : FREE;
        }
    }
    bool is_valid = true;
    EACH_POOL(pool) {
        const struct pool *copy = &chosen[pool - model.world.pools];
        EACH_SLOT(slot, copy) {
            if (slot->life == ALIVE) {
                choose_parent_to_save(copy, slot);
                is_valid &= config_can_be_saved(&pool->config);
            }
        }
    }
    return is_valid;
}

/** It does not end the frame first. */
static void clone(struct worker *worker, struct pool *pool) {
    if (one_in(4)) {
        make_family(worker, pool);
        tick(worker, 0);
    }
    entreg_handle handles[MOST_BATCH];
    const uint32_t count = one_in(2) ? choose_handles(pool, handles) : 1;
    handles[0] = choose_handle(pool, ALIVE);
    const struct selection selection = one_in(4) ? choose_selection() : ALL_POOLS;
    const bool is_valid = choose_entities(handles, count, selection);
    entreg_pool *pools[POOLS];
    entreg_snapshot_options options = options_for(selection, pools);
    options.entities = handles;
    options.entity_count = count;
    TRACE(worker, "save %" PRIu32 " entities, from %s", count, show(handles[0]));
    trace_selection(selection);
    size_t size;
    answered("clone", entreg_save_with(worker->real, &options, NULL, 0, &size, NULL),
             is_valid ? FULL : INVALID);
    if (is_valid) {
        uint8_t *bytes = malloc(size);
        answered("clone", entreg_save_with(worker->real, &options, bytes, size, &size, NULL), OK);
        answered("clone", entreg_restore(worker->real, bytes, size, NULL), INVALID | BUSY);
        source = (struct source){bytes, size, chosen_pool};
        import(worker, one_in(4) ? choose_selection() : ALL_POOLS);
        free(bytes);
    }
}

const struct operation import_operations[] = {
    {"import", import_latest, 3, OK | FULL | WAITING | INVALID},
    {"save and import", save_and_import, 3, 0},
    {"clone", clone, 3, OK | FULL | INVALID},
    {NULL, NULL, 0, 0}};
