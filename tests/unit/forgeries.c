/* Any 64-bit value is safe as a handle in every call: one that was never issued finds nothing and
 * changes nothing. */
#include "harness.h"

#include "common/random.h"

enum { CAPACITY = 12, GENERATIONS = 3, MOST_ISSUED = 64 };

struct target {
    struct world world;
    entreg_handle issued[MOST_ISSUED];
    size_t issued_count;
};

static entreg_handle reserve_slot(struct target *target, uint32_t index) {
    entreg_handle *handle = &target->issued[target->issued_count++];
    ASSERT_OK(entreg_reserve_at(target->world.worker, target->world.pool, index, handle, NULL));
    return *handle;
}

static entreg_handle fill_slot(struct target *target, uint32_t index) {
    const entreg_handle handle = reserve_slot(target, index);
    ASSERT_OK(entreg_publish_into(target->world.worker, handle, 5));
    return handle;
}

/** A pool with every feature on and a slot in each state, among them chains of corpses and of the
 *  dead. `shift` moves the states round, so that each of them comes to slot 0. */
static struct target open_target(uint32_t tag, uint32_t lanes, uint32_t shift) {
    struct target target = {0};
    target.world = open_world_with((entreg_config){.lanes = lanes},
                                   (entreg_pool_config){.tag = tag,
                                                        .capacity = CAPACITY,
                                                        .fixed_slots = CAPACITY,
                                                        .payload_size = 8,
                                                        .generation_bits = 2,
                                                        .max_loaded_zones = 1,
                                                        .holds = lanes == 0,
                                                        .on_claim = lanes ? claim_nothing : NULL});
    entreg_worker *worker = target.world.worker;
    for (uint32_t life = 0; life < GENERATIONS; life++) {
        ASSERT_OK(entreg_cancel(worker, reserve_slot(&target, shift % CAPACITY)));
    }
    ASSERT_OK(entreg_cancel(worker, reserve_slot(&target, ++shift % CAPACITY)));
    reserve_slot(&target, ++shift % CAPACITY);
    ASSERT_OK(entreg_publish_at_tick(worker, reserve_slot(&target, ++shift % CAPACITY)));
    ASSERT_OK(entreg_kill_at_tick(worker, fill_slot(&target, ++shift % CAPACITY)));
    for (uint32_t death = 0; death < 4; death++) {
        entreg_pool_set_delay(target.world.pool, death % 2);
        ASSERT_OK(entreg_kill(worker, fill_slot(&target, ++shift % CAPACITY)));
    }
    ASSERT_OK(entreg_cancel(worker, reserve_slot(&target, ++shift % CAPACITY)));
    fill_slot(&target, shift % CAPACITY);
    fill_slot(&target, ++shift % CAPACITY);
    return target;
}

static bool keep_all(entreg_handle handle, const void *payload, void *context) {
    (void)handle, (void)payload, (void)context;
    return true;
}

static void assert_reads_miss(const struct world *world, entreg_section section,
                              entreg_handle value) {
    const entreg_pool *pool = world->pool;
    ASSERT_EQ(entreg_resolve(section, pool, value) || entreg_corpse(section, pool, value) ||
                  entreg_is_alive(pool, value),
              false);
    ASSERT_EQ(entreg_state_of(world->registry, value),
              value == ENTREG_NULL ? ENTREG_STATE_NULL : ENTREG_STATE_FOREIGN);

    entreg_handle batch[17]; /* enough for the widest vector, and a tail */
    void *payloads[COUNT_OF(batch)];
    for (size_t at = 0; at < COUNT_OF(batch); at++) {
        batch[at] = value;
    }
    ASSERT_EQ(entreg_resolve_many(section, pool, batch, COUNT_OF(batch), payloads, NULL), 0);
    ASSERT_EQ(entreg_kill_many(world->worker, batch, COUNT_OF(batch), NULL), 0);
    ASSERT_EQ(entreg_prune(world->registry, batch, COUNT_OF(batch)), 0);
    ASSERT_EQ(entreg_prune_by(section, &(entreg_handle){value}, 1, keep_all, NULL), 0);
    ASSERT_STATUS(entreg_zone_of(section, pool, value, NULL, NULL), ENTREG_STALE);
}

static void assert_writes_miss(const struct world *world, entreg_section section,
                               entreg_handle value) {
    entreg_worker *worker = world->worker;
    ASSERT_STATUS(entreg_kill(worker, value), ENTREG_STALE);
    ASSERT_STATUS(entreg_kill_at_tick(worker, value), ENTREG_STALE);
    ASSERT_STATUS(entreg_publish(worker, value), ENTREG_STALE);
    ASSERT_STATUS(entreg_publish_at_tick(worker, value), ENTREG_STALE);
    ASSERT_STATUS(entreg_cancel(worker, value), ENTREG_STALE);
    ASSERT_STATUS(entreg_move(worker, value, 6), ENTREG_STALE);
    ASSERT_STATUS(entreg_publish_into(worker, value, 6), ENTREG_STALE);
    ASSERT_STATUS(entreg_drop(worker, value), ENTREG_INVALID);
    ASSERT_STATUS(entreg_hold(section, world->pool, value, NULL),
                  world->deterministic ? ENTREG_INVALID : ENTREG_STALE);
    ASSERT_STATUS(entreg_claim_kill(worker, value, 1),
                  world->deterministic ? ENTREG_STALE : ENTREG_INVALID);

    entreg_link link = {0};
    entreg_link_set(&link, value);
    ASSERT_EQ(entreg_link_follow(section, world->pool, &link, NULL) == NULL, true);
    ASSERT_STATUS(entreg_link_kill(worker, &link, NULL), ENTREG_STALE);
    ASSERT_EQ(entreg_link_get(&link), value);

    const uint32_t generation = entreg_handle_generation(value);
    if (!entreg_pool_of(world->registry, value) || value >> 63 != 0 ||
        entreg_handle_index(value) >= CAPACITY || generation == 0 || generation > GENERATIONS) {
        ASSERT_STATUS(entreg_reserve_exact(worker, value, NULL), ENTREG_INVALID);
    }
}

static void assert_harmless(const struct target *target, entreg_section section,
                            entreg_handle value) {
    for (size_t at = 0; at < target->issued_count; at++) {
        if (value == target->issued[at]) {
            return;
        }
    }
    assert_reads_miss(&target->world, section, value);
    assert_writes_miss(&target->world, section, value);
}

/* A slot's word has the form of a handle, with small numbers for a state in place of the tag and
 * a neighbour in place of the index. So every combination of small fields covers them all. */
static void try_every_small_value(const struct target *target, entreg_section section) {
    for (uint32_t tag = 0; tag < 16; tag++) {
        for (uint32_t index = 0; index <= CAPACITY + 1; index++) {
            for (uint32_t generation = 0; generation <= GENERATIONS + 1; generation++) {
                const entreg_handle value = forge_handle(tag, index, generation);
                assert_harmless(target, section, value);
                assert_harmless(target, section, value | UINT64_C(1) << 63);
            }
        }
    }
}

static void try_near_misses_and_noise(const struct target *target, entreg_section section) {
    uint64_t random = target->issued[0];
    for (uint32_t bit = 0; bit < 64; bit++) {
        for (size_t at = 0; at < target->issued_count; at++) {
            assert_harmless(target, section, target->issued[at] ^ UINT64_C(1) << bit);
        }
        const entreg_handle noise[] = {UINT64_MAX >> bit, UINT64_MAX << bit, random_next(&random),
                                       random_next(&random) << 10 |
                                           entreg_handle_tag(target->issued[0])};
        for (size_t at = 0; at < COUNT_OF(noise); at++) {
            assert_harmless(target, section, noise[at]);
            char sentence[512];
            entreg_explain(target->world.registry, noise[at], sentence, sizeof sentence);
            cr_assert(strstr(sentence, "is foreign"), "%s", sentence);
        }
    }
}

static void assert_forgeries_change_nothing(uint32_t tag, uint32_t lanes, uint32_t shift) {
    const struct target target = open_target(tag, lanes, shift);
    const struct target control = open_target(tag, lanes, shift);
    const entreg_section section = entreg_enter(target.world.worker);
    try_every_small_value(&target, section);
    try_near_misses_and_noise(&target, section);
    entreg_leave(section);

    const struct world *worlds[] = {&target.world, &control.world};
    for (size_t at = 0; at < 2; at++) { /* brings out any request that a forgery left */
        ASSERT_OK(lanes ? entreg_tick(worlds[at]->worker, 0)
                        : entreg_advance(worlds[at]->worker, 0));
    }
    ASSERT_EQ(entreg_hash(target.world.registry), entreg_hash(control.world.registry));
    assert_stats(target.world.pool, pool_stats(control.world.pool), __FILE__, __LINE__);
    close_world(&target.world);
    close_world(&control.world);
}

Test(forgeries, find_and_change_nothing_in_an_ordinary_registry) {
    for (uint32_t tag = 1; tag < 16; tag++) {
        assert_forgeries_change_nothing(tag, 0, tag);
    }
}

Test(forgeries, find_and_change_nothing_in_a_deterministic_registry) {
    for (uint32_t tag = 1; tag < 16; tag++) {
        assert_forgeries_change_nothing(tag, 1, 2 * CAPACITY - tag);
    }
}

Test(forgeries, a_pool_of_one_unused_slot_has_no_word_that_passes_for_a_handle) {
    for (uint32_t tag = 1; tag < 16; tag++) {
        const struct target target = {.world = open_world((entreg_pool_config){
                                          .tag = tag, .capacity = 1, .max_loaded_zones = 1})};
        const entreg_section section = entreg_enter(target.world.worker);
        for (entreg_handle value = 0; value < forge_handle(0, 2, 0); value++) {
            assert_reads_miss(&target.world, section, value);
        }
        entreg_leave(section);
        close_world(&target.world);
    }
}
