/* Diffs, hashes of contents and explanations. A second registry keeps an earlier state of the
 * world, and the model keeps its own copy of that state. The answers follow from the two models. */
#include "model.h"

static struct kept_world {
    entreg_registry *registry;
    struct pool pools[POOLS];
} kept;

void forget_kept_world(void) {
    for (size_t i = 0; i < POOLS; i++) {
        free(kept.pools[i].slots);
    }
    CHECK(!kept.registry || entreg_destroy(kept.registry) == ENTREG_OK);
    kept = (struct kept_world){0};
}

/** The model's own callbacks must not hear of the second registry, so keep_world fills payloads. */
static void load_nothing(entreg_handle handle, void *payload, const void *bytes, size_t size,
                         void *context) {
    (void)handle, (void)payload, (void)bytes, (void)size, (void)context;
}

static void keep_pool(const struct pool *pool) {
    struct pool *copy = &kept.pools[pool - model.world.pools];
    *copy = *pool;
    copy->slots = malloc((pool->extent + 1) * sizeof *pool->slots);
    CHECK(copy->slots);
    memcpy(copy->slots, pool->slots, pool->extent * sizeof *pool->slots);
    entreg_pool_config config = pool->config;
    config.finalize = NULL;
    config.check = NULL;
    config.load = config.save ? load_nothing : NULL;
    config.prefault = false;
    config.payload_align = one_in(2) ? config.payload_align : (size_t)1 << choose(7);
    CHECK(entreg_pool_create(kept.registry, &config, &copy->real) == ENTREG_OK);
}

static void check_explanation(void) {
    bool is_equal = entreg_hash(kept.registry) == entreg_hash(model.registry);
    EACH_POOL(pool) {
        const entreg_pool *old = entreg_pool_of(kept.registry, make_handle(pool->config.tag, 0, 1));
        is_equal &= entreg_hash_contents(old, 0, UINT32_MAX) ==
                    entreg_hash_contents(pool->real, 0, UINT32_MAX);
    }
    char sentence[1024];
    const size_t length =
        entreg_explain_difference(kept.registry, model.registry, sentence, sizeof sentence);
    TRACE(NULL, "explain_difference: %s", sentence);
    CHECK_EQUAL(length, strlen(sentence));
    CHECK_EQUAL(length == 0, is_equal);
    /* A sentence that can only name a hash means that explain.c lacks a part of the state. */
    CHECK(!strstr(sentence, "entreg_hash"));
}

static void keep_world(struct worker *worker, struct pool *chosen) {
    (void)chosen;
    finish_frame(worker, ALL_POOLS);
    if (!save_pools(worker, ALL_POOLS)) {
        return;
    }
    TRACE(worker, "keep the world in a second registry");
    forget_kept_world();
    const entreg_config config = {.max_workers = 1,
                                  .lanes = model.config.lanes,
                                  .lag_ticks = model.config.lag_ticks,
                                  .tick_budget = model.config.tick_budget};
    entreg_worker *keeper;
    CHECK(entreg_create(&config, &kept.registry) == ENTREG_OK);
    CHECK(entreg_attach(kept.registry, "keeper", &keeper) == ENTREG_OK);
    EACH_POOL(pool) {
        keep_pool(pool);
    }
    size_t size;
    const uint8_t *bytes = saved_bytes(&size);
    CHECK(entreg_restore(keeper, bytes, size, NULL) == ENTREG_OK);
    const entreg_section section = entreg_enter(keeper);
    for (const struct pool *pool = kept.pools; pool < kept.pools + POOLS; pool++) {
        for (uint32_t index = 0; pool->config.save && index < pool->extent; index++) {
            const struct slot *slot = &pool->slots[index];
            if (resolves(slot)) {
                write_pattern(entreg_resolve(section, pool->real, handle_in(pool, slot)),
                              pool->config.payload_size, slot->entity.pattern);
            }
        }
    }
    entreg_leave(section);
    CHECK(entreg_detach(keeper) == ENTREG_OK);
    CHECK_EQUAL(entreg_explain_difference(kept.registry, model.registry, NULL, 0), 0);
}

static const struct slot *living_at(const struct pool *pool, uint32_t index) {
    return index < pool->extent && resolves(&pool->slots[index]) ? &pool->slots[index] : NULL;
}

static entreg_handle present_parent(const struct pool *pool, const struct slot *slot) {
    return slot->family.child == handle_in(pool, slot) ? slot->family.parent : ENTREG_NULL;
}

static entreg_change change_of(const struct pool *before, const struct pool *after,
                               uint32_t index) {
    const struct slot *old = &before->slots[index];
    const struct slot *now = &after->slots[index];
    entreg_change change = {.handle = handle_in(after, now)};
    uint8_t bytes[2][MOST_PAYLOAD_BYTES];
    write_pattern(bytes[0], after->config.payload_size, old->entity.pattern);
    write_pattern(bytes[1], after->config.payload_size, now->entity.pattern);
    for (uint32_t at = (uint32_t)after->config.payload_size; at-- > 0;) {
        if (bytes[0][at] != bytes[1][at]) {
            change.what = ENTREG_PAYLOAD_CHANGED;
            change.offset = at;
        }
    }
    if (old->entity.column_pattern != now->entity.column_pattern &&
        after->config.column_count != 0) {
        change.what |= ENTREG_COLUMNS_CHANGED;
        change.columns = (UINT64_C(1) << after->config.column_count) - 1;
    }
    if (present_zone(before, old) != present_zone(after, now)) {
        change.what |= ENTREG_ZONE_CHANGED;
    }
    if (present_parent(before, old) != present_parent(after, now)) {
        change.what |= ENTREG_PARENT_CHANGED;
    }
    return change;
}

static size_t expect_changes(const struct pool *before, const struct pool *after, uint32_t first,
                             uint32_t end, entreg_change *changes) {
    size_t count = 0;
    for (uint32_t index = first; index < end && index < after->config.capacity; index++) {
        const struct slot *old = living_at(before, index);
        const struct slot *now = living_at(after, index);
        if (old && now && old->generation == now->generation) {
            changes[count] = change_of(before, after, index);
            count += changes[count].what != 0;
            continue;
        }
        if (old) {
            changes[count++] = (entreg_change){handle_in(before, old), 0, ENTREG_DIED, 0};
        }
        if (now) {
            changes[count++] = (entreg_change){handle_in(after, now), 0, ENTREG_BORN, 0};
        }
    }
    return count;
}

static bool have_one_shape(const entreg_pool_config *a, const entreg_pool_config *b) {
    return a->tag == b->tag && a->capacity == b->capacity && a->payload_size == b->payload_size &&
           a->parents == b->parents && !a->max_loaded_zones == !b->max_loaded_zones &&
           a->column_count == b->column_count && (a->column_count == 0 || a->columns == b->columns);
}

static void check_diff(const struct pool *before, const struct pool *after) {
    static entreg_change expected[2 * MOST_SLOTS];
    const uint32_t first = one_in(2) ? choose(after->extent + 2) : 0;
    const uint32_t end = one_in(2) ? choose(after->config.capacity + 70) : UINT32_MAX;
    const bool is_valid = before->real && after->real && first <= end &&
                          have_one_shape(&before->config, &after->config);
    const size_t total = is_valid ? expect_changes(before, after, first, end, expected) : 0;
    const size_t room = one_in(4) ? choose((uint32_t)total + 1) : total;
    entreg_change *changes = room != 0 ? malloc(room * sizeof *changes) : NULL;
    size_t count = 1;
    TRACE(NULL, "diff of pool %" PRIu32 " from %" PRIu32 " to %" PRIu32, after->config.tag, first,
          end);
    answered("diff", entreg_diff(before->real, after->real, first, end, changes, room, &count),
             !is_valid      ? INVALID
             : room < total ? FULL
                            : OK);
    CHECK_EQUAL(count, total);
    CHECK(room == 0 || (changes && memcmp(changes, expected, room * sizeof *changes) == 0));
    free(changes);

    bool has_same_bytes = true;
    for (size_t at = 0; at < total; at++) {
        has_same_bytes &=
            (expected[at].what & ~(unsigned)(ENTREG_ZONE_CHANGED | ENTREG_PARENT_CHANGED)) == 0;
    }
    const uint64_t hash = entreg_hash_contents(after->real, first, end);
    CHECK(!is_valid || (entreg_hash_contents(before->real, first, end) == hash) == has_same_bytes);
    CHECK(!is_valid || entreg_hash_contents(after->real, 0, first) + hash +
                               entreg_hash_contents(after->real, end, UINT32_MAX) ==
                           entreg_hash_contents(after->real, 0, UINT32_MAX));
}

static void compare_worlds(struct worker *worker, struct pool *pool) {
    if (!kept.registry) {
        keep_world(worker, pool);
        return;
    }
    const struct pool *old = &kept.pools[pool - model.world.pools];
    check_diff(old, pool);
    check_diff(pool, old);
    check_explanation();
}

const struct operation difference_operations[] = {{"keep the world", keep_world, 1, 0},
                                                  {"diff", compare_worlds, 6, OK | FULL | INVALID},
                                                  {NULL, NULL, 0, 0}};
