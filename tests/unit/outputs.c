/* The rule of entreg.h that a call which fails sets its outputs to null. misuse.c checks the rule
 * about NULL arguments, and forgeries.c the one about arbitrary handles. */
#include "features.h"

#include <stdlib.h>

/* Every kind of output. */
static struct {
    entreg_registry *registry;
    entreg_pool *pool;
    entreg_worker *worker;
    entreg_pool_hold *hold;
    entreg_handle handle, handles[3];
    void *payload;
    size_t size;
    uint64_t zones[2];
    entreg_group group;
    entreg_journal journal;
    entreg_stats stats;
    entreg_pool_stats pool_stats;
} out;

static bool is_null(const void *begin, const void *end) {
    static const char zeroes[sizeof out];
    return memcmp(begin, zeroes, (size_t)((const char *)end - (const char *)begin)) == 0;
}

#define ASSERT_NULLS(call, expected, output)                                                       \
    do {                                                                                           \
        memset(&out, 0x5c, sizeof out);                                                            \
        ASSERT_EQ(call, expected);                                                                 \
        cr_assert(is_null(&(output), &(output) + 1), "%s left %s", #call, #output);                \
    } while (0)

static void assert_spawns_give_null(entreg_worker *worker, entreg_pool *pool,
                                    entreg_status expected) {
    ASSERT_NULLS(entreg_spawn(worker, pool, NULL, &out.handle), expected, out.handle);
    ASSERT_NULLS(entreg_spawn_many(worker, pool, NULL, 3, out.handles), expected, out.handles);
    ASSERT_NULLS(entreg_reserve(worker, pool, &out.handle, NULL), expected, out.handle);
    ASSERT_NULLS(entreg_reserve(worker, pool, &out.handle, &out.payload), expected, out.payload);
}

Test(outputs, are_null_after_a_null_argument) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    const entreg_status invalid = ENTREG_INVALID;
    assert_spawns_give_null(NULL, world.pool, invalid);
    assert_spawns_give_null(world.worker, NULL, invalid);
    ASSERT_NULLS(entreg_reserve(world.worker, world.pool, NULL, &out.payload), invalid,
                 out.payload);
    ASSERT_NULLS(entreg_reserve_at(NULL, world.pool, 0, &out.handle, NULL), invalid, out.handle);
    ASSERT_NULLS(entreg_reserve_exact(NULL, 1, &out.payload), invalid, out.payload);
    ASSERT_NULLS(entreg_pool_create(NULL, NULL, &out.pool), invalid, out.pool);
    ASSERT_NULLS(entreg_attach(NULL, NULL, &out.worker), invalid, out.worker);
    ASSERT_NULLS(entreg_get_stats(NULL, &out.stats), invalid, out.stats);
    ASSERT_NULLS(entreg_pool_get_stats(NULL, &out.pool_stats), invalid, out.pool_stats);
    ASSERT_NULLS(entreg_pool_get_journal(NULL, &out.journal), invalid, out.journal);
    ASSERT_NULLS(entreg_hold(entreg_enter(NULL), NULL, 1, &out.payload), invalid, out.payload);
    ASSERT_NULLS(entreg_hold_pool(NULL, world.pool, &out.hold), invalid, out.hold);
    ASSERT_NULLS(entreg_link_kill(world.worker, NULL, &out.handle), invalid, out.handle);
    ASSERT_NULLS(entreg_next_group(NULL, &out.group), false, out.group.live);
    ASSERT_NULLS(entreg_save(NULL, NULL, 0, &out.size, NULL), invalid, out.size);
    ASSERT_NULLS(entreg_snapshot_pools(NULL, 99, NULL, 0, &out.size, NULL), invalid, out.size);
    ASSERT_NULLS(entreg_import(NULL, NULL, "", 0, NULL, 0, &out.size, NULL), invalid, out.size);
    close_world(&world);
}

Test(outputs, are_null_when_there_is_no_room) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_world_with(
            (entreg_config){.lanes = lanes, .max_workers = 1},
            (entreg_pool_config){.capacity = 3, .reuse_delay_ns = 9, .lane_quota = 3 * lanes});
        free(spawn_crowd(&world, world.pool, 3));
        tick(&world, 0);
        const uint64_t hash = entreg_hash(world.registry);
        assert_spawns_give_null(world.worker, world.pool, ENTREG_FULL);
        ASSERT_NULLS(entreg_attach(world.registry, NULL, &out.worker), ENTREG_FULL, out.worker);
        ASSERT_EQ(entreg_hash(world.registry), hash);
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        tick(&world, 0);
        assert_spawns_give_null(world.worker, world.pool, ENTREG_WAITING);
        ASSERT_STATS(world.pool, .waiting = 3, .corpses = 3);
        close_world(&world);
    }
}

Test(outputs, are_null_for_a_bad_configuration_slot_or_handle) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1, .holds = true});
    entreg_worker *worker = world.worker;
    entreg_pool *pool = world.pool;
    const entreg_handle alive = spawn(worker, pool);
    const entreg_config config = {.lanes = UINT32_MAX};
    ASSERT_NULLS(entreg_create(&config, &out.registry), ENTREG_INVALID, out.registry);
    ASSERT_NULLS(entreg_pool_create(world.registry, &(entreg_pool_config){.tag = 1}, &out.pool),
                 ENTREG_INVALID, out.pool);
    ASSERT_NULLS(entreg_hold_pool(worker, pool, &out.hold), ENTREG_INVALID, out.hold);
    ASSERT_NULLS(entreg_pool_get_journal(pool, &out.journal), ENTREG_INVALID, out.journal);
    ASSERT_NULLS(entreg_reserve_at(worker, pool, 0, &out.handle, NULL), ENTREG_BUSY, out.handle);
    ASSERT_NULLS(entreg_reserve_at(worker, pool, 1, &out.handle, &out.payload), ENTREG_INVALID,
                 out.payload);
    ASSERT_NULLS(entreg_reserve_exact(worker, alive, &out.payload), ENTREG_STALE, out.payload);
    entreg_link link = {0};
    const entreg_section section = entreg_enter(worker);
    ASSERT_NULLS(entreg_hold(section, pool, ENTREG_NULL, &out.payload), ENTREG_STALE, out.payload);
    ASSERT_NULLS(entreg_link_follow(section, pool, &link, &out.handle) != NULL, false, out.handle);
    ASSERT_NULLS(entreg_link_kill(worker, &link, &out.handle), ENTREG_STALE, out.handle);
    entreg_leave(section);
    ASSERT_STATS(pool, .alive = 1);
    close_world(&world);
}

Test(outputs, a_null_zone_is_no_zone_and_a_call_that_lacks_room_says_how_much_it_needs) {
    const struct world world = open_world((entreg_pool_config){.capacity = 2});
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_STATUS(entreg_zone_of(section, NULL, 1, &out.zones[0], &out.zones[1]), ENTREG_INVALID);
    cr_assert(out.zones[0] == ENTREG_NO_ZONE && out.zones[1] == ENTREG_NO_ZONE);
    entreg_leave(section);

    spawn(world.worker, world.pool);
    const struct snapshot saved = save_world(&world);
    ASSERT_STATUS(entreg_save(world.worker, NULL, 0, &out.size, NULL), ENTREG_FULL);
    ASSERT_EQ(out.size, saved.size);
    ASSERT_STATUS(
        entreg_import(world.worker, NULL, saved.bytes, saved.size, NULL, 0, &out.size, NULL),
        ENTREG_FULL);
    ASSERT_EQ(out.size, 1);
    cr_assert(saves_as(&world, saved));
    free(saved.bytes);
    close_world(&world);
}
