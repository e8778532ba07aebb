/* ENTREG_SPAWN_AS and the inline part of entreg_kill. Only a section's later calls are inline, so
 * each test makes many. */
#include "snapshot_helpers.h"

enum { CAPACITY = 400, BATCH = 150, FEATURES = 10 };

static struct ledger ledger;

/** A world with no feature, or with one. */
static struct world open_with_feature(uint32_t lanes, uint32_t feature) {
    static const entreg_column column = {.name = "x", .size = 8};
    const entreg_pool_config config = {.capacity = CAPACITY,
                                       .payload_size = sizeof(uint64_t),
                                       .lane_quota = lanes * CAPACITY,
                                       .self_contained = feature == 1,
                                       .reuse_delay_ns = feature == 2,
                                       .journal = feature == 3,
                                       .parents = feature == 4,
                                       .max_loaded_zones = feature == 5,
                                       .columns = feature == 6 ? &column : NULL,
                                       .column_count = feature == 6,
                                       .fixed_slots = feature == 7 ? 3 : 0,
                                       .holds = feature == 8 && lanes == 0,
                                       .on_claim = feature == 8 && lanes ? claim_nothing : NULL,
                                       .payload_align = feature == 9 ? 64 : 0};
    return open_world_with((entreg_config){.lanes = lanes, .lag_ticks = lanes},
                           feature == 1 ? with_ledger(&ledger, config) : config);
}

/** Spawns a batch into slots that may be dirty, checks it, dirties it and kills it. */
static void churn(const struct world *world, bool typed, entreg_handle handles[BATCH]) {
    const entreg_section section = entreg_enter(world->worker);
    for (uint64_t at = 0; at < BATCH; at++) {
        const uint64_t *init = at % 3 != 0 ? &at : NULL;
        ASSERT_OK(typed ? ENTREG_SPAWN_AS(uint64_t, world->worker, world->pool, init, &handles[at])
                        : entreg_spawn(world->worker, world->pool, init, &handles[at]));
        uint64_t *payload = entreg_resolve(section, world->pool, handles[at]);
        ASSERT_EQ(*payload, init ? at : 0);
        *payload = UINT64_MAX;
        if (entreg_column_data(world->pool, 0)) {
            ASSERT_EQ(*element_of(world->pool, 0, handles[at]), 0);
            *element_of(world->pool, 0, handles[at]) = UINT64_MAX;
        }
    }
    ASSERT_EQ(pool_stats(world->pool).alive, BATCH);
    for (size_t at = 0; at < BATCH; at++) {
        ASSERT_OK(entreg_kill(world->worker, handles[at]));
        ASSERT_STATUS(entreg_kill(world->worker, handles[at]), ENTREG_STALE);
    }
    cr_assert_null(entreg_validate(world->registry));
    entreg_leave(section);
    tick(world, 1);
    entreg_journal journal;
    if (entreg_pool_get_journal(world->pool, &journal) == ENTREG_OK) {
        ASSERT_EQ(journal.born_count, BATCH);
        ASSERT_EQ(journal.died_count, BATCH);
    }
    tick(world, 1);
    await_recycling(world, world->pool, 0);
}

Test(spawn_as, it_does_what_a_spawn_does_with_each_feature) {
    for (uint32_t mode = 0; mode < 2 * FEATURES; mode++) {
        const struct world typed = open_with_feature(mode % 2, mode / 2);
        const struct world plain = open_with_feature(mode % 2, mode / 2);
        for (uint32_t round = 0; round < 4; round++) {
            entreg_handle actual[BATCH];
            entreg_handle expected[BATCH];
            churn(&typed, true, actual);
            churn(&plain, false, expected);
            if (typed.deterministic) {
                cr_assert_arr_eq(actual, expected, sizeof actual);
                ASSERT_EQ(entreg_hash(typed.registry), entreg_hash(plain.registry));
            }
        }
        close_world(&typed);
        close_world(&plain);
    }
}

__attribute__((weak)) int __asan_address_is_poisoned(const volatile void *address);

Test(spawn_as, payloads_are_poisoned_from_their_recycling_to_their_next_spawn) {
    if (!__asan_address_is_poisoned) {
        cr_skip_test("needs AddressSanitizer");
    }
    for (uint32_t mode = 0; mode < 2 * FEATURES; mode++) {
        const struct world world = open_with_feature(mode % 2, mode / 2);
        for (uint32_t round = 0; round < 3; round++) {
            const void *payloads[BATCH];
            const entreg_section section = entreg_enter(world.worker);
            for (size_t at = 0; at < BATCH; at++) {
                entreg_handle handle;
                ASSERT_OK(ENTREG_SPAWN_AS(uint64_t, world.worker, world.pool, NULL, &handle));
                payloads[at] = entreg_resolve(section, world.pool, handle);
                ASSERT_OK(entreg_kill(world.worker, handle));
                ASSERT_EQ(__asan_address_is_poisoned(payloads[at]), false);
            }
            entreg_leave(section);
            tick(&world, 1);
            tick(&world, 1);
            await_recycling(&world, world.pool, 0);
            for (size_t at = 0; at < BATCH; at++) {
                ASSERT_EQ(__asan_address_is_poisoned(payloads[at]), true);
            }
        }
        close_world(&world);
    }
}

Test(spawn_as, another_size_is_invalid_with_each_feature_and_a_full_pool_is_full) {
    struct larger {
        uint64_t first, second;
    };
    for (uint32_t mode = 0; mode < 2 * FEATURES; mode++) {
        const struct world world = open_with_feature(mode % 2, mode / 2);
        const entreg_pool_stats empty = pool_stats(world.pool);
        const entreg_section section = entreg_enter(world.worker);
        entreg_handle handle = 1;
        for (uint32_t alive = 0; alive < empty.free - empty.free_fixed; alive++) {
            ASSERT_STATUS(ENTREG_SPAWN_AS(uint32_t, world.worker, world.pool, NULL, &handle),
                          ENTREG_INVALID);
            ASSERT_EQ(handle, ENTREG_NULL);
            ASSERT_STATUS(ENTREG_SPAWN_AS(struct larger, world.worker, world.pool, NULL, NULL),
                          ENTREG_INVALID);
            ASSERT_EQ(pool_stats(world.pool).alive, alive);
            ASSERT_OK(ENTREG_SPAWN_AS(uint64_t, world.worker, world.pool, NULL,
                                      alive % 2 ? &handle : NULL));
        }
        ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, world.worker, world.pool, NULL, &handle),
                      world.deterministic ? ENTREG_WAITING : ENTREG_FULL);
        ASSERT_EQ(handle, ENTREG_NULL);
        entreg_leave(section);
        close_world(&world);
    }
}

static void count_report(const char *problem, const char *worker_name, void *context) {
    (void)problem, (void)worker_name;
    ++*(uint32_t *)context;
}

Test(spawn_as, null_a_foreign_worker_and_a_worker_with_no_lane_are_invalid) {
    uint32_t reports = 0;
    const entreg_config config = {.lanes = 1, .on_misuse = count_report, .context = &reports};
    const entreg_pool_config pool_config = {.capacity = CAPACITY, .payload_size = 8};
    const struct world world = open_world_with(config, pool_config);
    const struct world other = open_world_with(config, pool_config);
    const entreg_section section = entreg_enter(world.worker);
    for (uint32_t count = 0; count < 3; count++) {
        ASSERT_OK(ENTREG_SPAWN_AS(uint64_t, world.worker, world.pool, NULL, NULL));
    }
    ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, NULL, world.pool, NULL, NULL), ENTREG_INVALID);
    ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, world.worker, NULL, NULL, NULL), ENTREG_INVALID);
    ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, other.worker, world.pool, NULL, NULL), ENTREG_INVALID);
    cr_assert_gt(reports, 0);
    ASSERT_OK(entreg_set_lane(world.worker, ENTREG_NO_LANE));
    ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, world.worker, world.pool, NULL, NULL), ENTREG_INVALID);
    entreg_leave(section);
    ASSERT_STATS(world.pool, .alive = 3, .free = CAPACITY - 3);
    close_world(&world);
    close_world(&other);
}

Test(spawn_as, each_argument_is_evaluated_once) {
    const struct world world = open_with_feature(0, 0);
    const uint64_t values[] = {5, 6};
    entreg_handle handles[2];
    size_t counts[4] = {0};
    ASSERT_OK(ENTREG_SPAWN_AS(uint64_t, (counts[0]++, world.worker), (counts[1]++, world.pool),
                              &values[counts[2]++], &handles[counts[3]++]));
    cr_assert(counts[0] == 1 && counts[1] == 1 && counts[2] == 1 && counts[3] == 1);
    ASSERT_EQ(value_of(world.worker, world.pool, handles[0]), 5);
    close_world(&world);
}
