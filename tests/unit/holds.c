#include "harness.h"

static struct ledger ledger;

static struct world open_holding_world(entreg_pool_config config) {
    config.holds = true;
    return open_world(with_ledger(&ledger, config));
}

static entreg_status try_hold(const struct world *world, entreg_handle handle, void **payload) {
    const entreg_section section = entreg_enter(world->worker);
    const entreg_status status = entreg_hold(section, world->pool, handle, payload);
    entreg_leave(section);
    return status;
}

static bool is_held_back(void *context) {
    const struct world *world = context;
    entreg_collect(world->worker, SIZE_MAX);
    return pool_stats(world->pool).held == 1;
}

Test(holds, a_held_entity_dies_for_others_and_stays_intact_for_its_holder) {
    struct world world = open_holding_world((entreg_pool_config){.capacity = 1});
    const entreg_handle handle = spawn_value(world.worker, world.pool, 42);
    void *payload;
    ASSERT_OK(try_hold(&world, handle, &payload));
    ASSERT_OK(entreg_kill(world.worker, handle));
    cr_assert_not(resolves(world.worker, world.pool, handle));

    await("a collect to meet the hold", is_held_back, &world);
    tempt_recycling(&world);
    ASSERT_EQ(*(const uint64_t *)payload, 42);
    ASSERT_EQ(ledger.count, 0);
    ASSERT_EQ(pool_stats(world.pool).waiting, 1);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);
    ASSERT_STATUS(entreg_drain(world.worker, world.pool), ENTREG_WAITING);

    ASSERT_OK(entreg_drop(world.worker, handle));
    ASSERT_EQ(ledger.count, 0); /* a drop never finalizes */
    ASSERT_EQ(pool_stats(world.pool).held, 0);
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(ledger.count, 1);
    ASSERT_EQ(ledger.entries[0].value, 42);
    spawn(world.worker, world.pool);
    close_world(&world);
}

Test(holds, holds_are_counted_and_any_worker_drops_them) {
    struct world world = open_holding_world((entreg_pool_config){0});
    entreg_worker *other = add_worker(&world, "other");
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_OK(try_hold(&world, handle, NULL));
    ASSERT_OK(try_hold(&world, handle, NULL));
    ASSERT_EQ(pool_stats(world.pool).holds, 2);
    ASSERT_OK(entreg_kill(world.worker, handle));
    await("a collect to meet the holds", is_held_back, &world);

    ASSERT_OK(entreg_drop(other, handle));
    tempt_recycling(&world);
    ASSERT_EQ(pool_stats(world.pool).holds, 1);
    ASSERT_EQ(ledger.count, 0);

    ASSERT_OK(entreg_drop(other, handle));
    ASSERT_OK(entreg_detach(other));
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(pool_stats(world.pool).holds, 0);
    ASSERT_EQ(ledger.count, 1);
    close_world(&world);
}

Test(holds, a_hold_dropped_before_any_collect_delays_nothing) {
    const struct world world = open_holding_world((entreg_pool_config){0});
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_OK(try_hold(&world, handle, NULL));
    ASSERT_OK(entreg_kill(world.worker, handle));
    ASSERT_OK(entreg_drop(world.worker, handle));
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(ledger_count_of(&ledger, handle), 1);
    close_world(&world);
}

Test(holds, a_drop_does_not_cut_the_reuse_delay_short) {
    const struct world world = open_holding_world((entreg_pool_config){.reuse_delay_ns = 10});
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_OK(try_hold(&world, handle, NULL));
    ASSERT_OK(entreg_kill(world.worker, handle));
    tick(&world, 0);
    ASSERT_OK(entreg_drop(world.worker, handle));
    tempt_recycling(&world);
    cr_assert(is_corpse(world.worker, world.pool, handle));
    close_world(&world);
}

Test(holds, the_dying_and_corpses_can_be_held) {
    struct world world = open_holding_world((entreg_pool_config){.reuse_delay_ns = 10});
    const entreg_handle handle = spawn_value(world.worker, world.pool, 42);
    ASSERT_OK(entreg_kill_at_tick(world.worker, handle));
    ASSERT_OK(try_hold(&world, handle, NULL));
    ASSERT_OK(entreg_drop(world.worker, handle));
    tick(&world, 0);
    void *payload;
    ASSERT_OK(try_hold(&world, handle, &payload));

    tick(&world, 10);
    await("a collect to meet the hold", is_held_back, &world);
    cr_assert_not(is_corpse(world.worker, world.pool, handle));
    ASSERT_STATUS(try_hold(&world, handle, NULL), ENTREG_STALE);
    ASSERT_EQ(*(const uint64_t *)payload, 42);
    ASSERT_OK(entreg_drop(world.worker, handle));
    close_world(&world);
}

Test(holds, nothing_else_can_be_held) {
    const struct world world = open_holding_world((entreg_pool_config){.capacity = 8});
    entreg_pool *other = add_pool(&world, (entreg_pool_config){.capacity = 8, .holds = true});
    const entreg_handle alive = spawn(world.worker, world.pool);
    entreg_handle refused[] = {
        ENTREG_NULL,
        spawn(world.worker, world.pool),
        spawn(world.worker, other),
        alive | UINT64_C(1) << 63,
        forge_handle(1, entreg_handle_index(alive), 2),
        forge_handle(1, 8, 1),
        ENTREG_NULL,
    };
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &refused[0], NULL));
    ASSERT_OK(entreg_kill(world.worker, refused[1]));
    for (size_t at = 0; at < COUNT_OF(refused); at++) {
        void *payload = &payload;
        ASSERT_STATUS(try_hold(&world, refused[at], &payload), ENTREG_STALE);
        cr_assert_null(payload);
        ASSERT_STATUS(entreg_drop(world.worker, refused[at]), ENTREG_INVALID);
    }
    ASSERT_EQ(pool_stats(world.pool).holds, 0);
    close_world(&world);
}

Test(holds, one_hold_too_many_is_full) {
    const struct world world = open_holding_world((entreg_pool_config){0});
    const entreg_handle handle = spawn(world.worker, world.pool);
    for (uint32_t taken = 0; taken < ENTREG_MAX_HOLDS; taken++) {
        ASSERT_OK(try_hold(&world, handle, NULL));
    }
    ASSERT_STATUS(try_hold(&world, handle, NULL), ENTREG_FULL);
    ASSERT_EQ(pool_stats(world.pool).holds, ENTREG_MAX_HOLDS);
    for (uint32_t dropped = 0; dropped < ENTREG_MAX_HOLDS; dropped++) {
        ASSERT_OK(entreg_drop(world.worker, handle));
    }
    ASSERT_STATUS(entreg_drop(world.worker, handle), ENTREG_INVALID);
    close_world(&world);
}

Test(holds, an_old_handle_cannot_drop_the_next_entitys_hold) {
    const struct world world = open_holding_world((entreg_pool_config){.capacity = 1});
    const entreg_handle old = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill(world.worker, old));
    await_recycling(&world, world.pool, 0);
    const entreg_handle next = spawn(world.worker, world.pool);
    ASSERT_OK(try_hold(&world, next, NULL));
    ASSERT_STATUS(entreg_drop(world.worker, old), ENTREG_INVALID);
    ASSERT_OK(entreg_drop(world.worker, next));
    close_world(&world);
}

Test(holds, a_pool_without_holds_refuses_them) {
    const struct world world = open_world((entreg_pool_config){0});
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_STATUS(try_hold(&world, handle, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drop(world.worker, handle), ENTREG_INVALID);
    close_world(&world);
}

Test(holds, destroys_are_busy_while_a_hold_remains) {
    struct world world = open_holding_world((entreg_pool_config){0});
    const entreg_handle handle = spawn_value(world.worker, world.pool, 42);
    ASSERT_OK(try_hold(&world, handle, NULL));
    ASSERT_STATUS(entreg_pool_destroy(world.pool), ENTREG_BUSY);
    ASSERT_OK(entreg_detach(world.worker));
    ASSERT_STATUS(entreg_destroy(world.registry), ENTREG_BUSY);

    world.worker = add_worker(&world, "again");
    ASSERT_EQ(value_of(world.worker, world.pool, handle), 42);
    ASSERT_OK(entreg_drop(world.worker, handle));
    close_world(&world);
    ASSERT_EQ(ledger.count, 1);
}
