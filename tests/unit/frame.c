/* Tick, advance, collect and drain. */
#include "harness.h"

static struct ledger ledger;

static void spawn_and_kill(entreg_worker *worker, entreg_pool *pool, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        ASSERT_OK(entreg_kill(worker, spawn(worker, pool)));
    }
}

Test(frame, one_tick_recycles_all_that_is_due) {
    needs_recycling_within_one_tick();
    const struct world world = open_world((entreg_pool_config){.capacity = 4000, .shards = 4});
    entreg_pool *delayed =
        add_pool(&world, (entreg_pool_config){.capacity = 4000, .reuse_delay_ns = 5});
    entreg_worker *other = add_worker(&world, "other");
    spawn_and_kill(other, delayed, 1500);
    tick(&world, 0);

    /* A reader makes a backlog of many marks. */
    const entreg_section section = entreg_enter(other);
    for (uint32_t frame = 0; frame < 40; frame++) {
        spawn_and_kill(world.worker, world.pool, 20);
        spawn_and_kill(other, world.pool, 50);
        tick(&world, 0);
    }
    entreg_leave(section);
    ASSERT_OK(entreg_kill_at_tick(other, spawn(other, world.pool)));
    tick(&world, 5);
    ASSERT_STATS(world.pool, .free = 4000);
    ASSERT_STATS(delayed, .free = 4000);
    ASSERT_OK(entreg_detach(other));
    close_world(&world);
}

Test(frame, advance_applies_requests_and_time_but_finalizes_nothing) {
    const struct world world =
        open_world(with_ledger(&ledger, (entreg_pool_config){.capacity = 2}));
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill_at_tick(world.worker, handle));
    ASSERT_EQ(entreg_collect(world.worker, SIZE_MAX), 0);
    ASSERT_EQ(entreg_state_of(world.registry, handle), ENTREG_STATE_DYING);

    ASSERT_OK(entreg_advance(world.worker, 7));
    ASSERT_OK(entreg_advance(world.worker, 8));
    ASSERT_STATS(world.pool, .free = 1, .waiting = 1);
    ASSERT_EQ(ledger.count, 0);
    await_recycling(&world, world.pool, 0);
    tick(&world, 9);
    ASSERT_EQ(registry_stats(world.registry).ticks, 3);
    ASSERT_EQ(registry_stats(world.registry).clock_ns, 24);
    close_world(&world);
}

struct instalments {
    entreg_worker *worker;
    size_t budget, goal;
};

static bool collect_an_instalment(void *context) {
    const struct instalments *plan = context;
    const size_t before = ledger.count;
    const size_t count = entreg_collect(plan->worker, plan->budget);
    cr_assert_leq(count, plan->budget);
    ASSERT_EQ(ledger.count, before + count);
    return ledger.count == plan->goal;
}

Test(frame, collect_keeps_to_its_budget_across_pools_and_shards) {
    const entreg_pool_config config =
        with_ledger(&ledger, (entreg_pool_config){.capacity = 300, .shards = 2});
    const struct world world = open_world(config);
    entreg_pool *pools[] = {world.pool, add_pool(&world, config)};
    entreg_worker *workers[] = {world.worker, add_worker(&world, "other")};
    for (size_t budget = 1; budget <= 100; budget += 33) {
        for (size_t at = 0; at < 4; at++) {
            spawn_and_kill(workers[at / 2], pools[at % 2], 70);
        }
        ASSERT_EQ(entreg_collect(world.worker, 0), 0);
        await("recycling", collect_an_instalment,
              &(struct instalments){world.worker, budget, ledger.count + 4 * 70});
        ASSERT_STATS(pools[0], .free = 300);
        ASSERT_STATS(pools[1], .free = 300);
    }
    ASSERT_OK(entreg_detach(workers[1]));
    close_world(&world);
}

Test(frame, collect_spends_its_whole_budget_and_starts_at_home) {
    needs_recycling_within_one_tick();
    const struct world world =
        open_world(with_ledger(&ledger, (entreg_pool_config){.capacity = 20, .shards = 2}));
    entreg_worker *workers[] = {world.worker, add_worker(&world, "other")};
    for (uint32_t at = 0; at < 20; at++) {
        ASSERT_OK(entreg_kill(workers[at % 2], spawn_value(workers[at % 2], world.pool, at % 2)));
    }
    ASSERT_EQ(entreg_collect(workers[1], 10), 10);
    for (size_t at = 0; at < 10; at++) {
        ASSERT_EQ(ledger.entries[at].value, 1);
    }
    ASSERT_EQ(entreg_collect(world.worker, 7), 7);
    ASSERT_EQ(entreg_collect(world.worker, 7), 3);
    ASSERT_OK(entreg_detach(workers[1]));
    close_world(&world);
}

struct draining {
    entreg_worker *worker;
    entreg_pool *pool;
};

static bool try_drain(void *context) {
    const struct draining *draining = context;
    const entreg_status status = entreg_drain(draining->worker, draining->pool);
    cr_assert(status == ENTREG_OK || (status == ENTREG_WAITING && on_urcu()), "%s",
              entreg_status_text(status));
    return status == ENTREG_OK;
}

/** With no reader, the first drain succeeds, but on liburcu. */
static void drain(const struct world *world, entreg_pool *pool) {
    await("a drain", try_drain, &(struct draining){world->worker, pool});
}

Test(drain, ends_the_delays_of_one_pool_or_of_all) {
    const entreg_pool_config config = {.capacity = 600, .reuse_delay_ns = SECOND_NS};
    const struct world world = open_world(config);
    entreg_pool *sibling = add_pool(&world, config);
    spawn_and_kill(world.worker, world.pool, 300);
    tick(&world, 1);
    spawn_and_kill(world.worker, world.pool, 299);
    spawn_and_kill(world.worker, sibling, 2);
    ASSERT_OK(entreg_kill_at_tick(world.worker, spawn(world.worker, world.pool)));

    drain(&world, world.pool);
    ASSERT_STATS(world.pool, .free = 599, .alive = 1);
    ASSERT_STATS(sibling, .free = 598, .waiting = 2, .corpses = 2);
    drain(&world, NULL);
    ASSERT_STATS(sibling, .free = 600);
    ASSERT_EQ(registry_stats(world.registry).ticks, 1);

    spawn_and_kill(world.worker, sibling, 1); /* the delay itself stays */
    tick(&world, 1);
    ASSERT_EQ(pool_stats(sibling).corpses, 1);
    close_world(&world);
}

Test(drain, waits_for_readers_and_holds_and_refuses_its_own_section) {
    const struct world world = open_world((entreg_pool_config){.capacity = 2, .holds = true});
    entreg_worker *reader = add_worker(&world, "reader");
    const entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_section section = entreg_enter(reader);
    ASSERT_OK(entreg_drain(world.worker, NULL));
    ASSERT_OK(entreg_hold(section, world.pool, handle, NULL));
    ASSERT_OK(entreg_kill(reader, handle));
    ASSERT_STATUS(entreg_drain(reader, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drain(world.worker, NULL), ENTREG_WAITING);
    entreg_leave(section);
    ASSERT_STATUS(entreg_drain(world.worker, world.pool), ENTREG_WAITING);
    ASSERT_OK(entreg_drop(reader, handle));
    drain(&world, NULL);
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

static void kill_the_next(entreg_worker *worker, entreg_handle handle, void *payload,
                          void *context) {
    ledger_record(worker, handle, payload, context);
    entreg_kill(worker, *(const entreg_handle *)payload);
}

Test(drain, follows_the_kills_of_finalizers_from_pool_to_pool) {
    entreg_pool_config config = with_ledger(&ledger, (entreg_pool_config){.capacity = 5});
    config.finalize = kill_the_next;
    const struct world world = open_world(config);
    config.reuse_delay_ns = SECOND_NS;
    entreg_pool *pools[] = {world.pool, add_pool(&world, config)};
    entreg_handle head = ENTREG_NULL;
    for (uint32_t link = 0; link < 8; link++) {
        head = spawn_value(world.worker, pools[link / 2 % 2], head);
    }
    ASSERT_OK(entreg_kill(world.worker, head));
    drain(&world, NULL);
    ASSERT_EQ(ledger.count, 8);
    close_world(&world);
}

Test(frame, a_deterministic_registry_recycles_only_by_ticks) {
    const struct world world =
        open_world_with((entreg_config){.lanes = 1}, (entreg_pool_config){.capacity = 16});
    spawn_and_kill(world.worker, world.pool, 1);
    ASSERT_STATUS(entreg_advance(world.worker, 1), ENTREG_INVALID);
    ASSERT_STATUS(entreg_drain(world.worker, NULL), ENTREG_INVALID);
    ASSERT_EQ(entreg_collect(world.worker, SIZE_MAX), 0);
    ASSERT_EQ(registry_stats(world.registry).ticks, 0);
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

/* A deterministic tick calls back while it has the frame's turn: the one way to stand inside an
 * advance without a race. */
struct rival {
    entreg_worker *worker;
    entreg_status status;
};

static void tick_as_rival(entreg_worker *worker, entreg_handle handle, void *payload,
                          void *context) {
    (void)worker, (void)handle, (void)payload;
    struct rival *rival = context;
    rival->status = entreg_tick(rival->worker, 1000);
}

Test(frame, a_tick_beside_another_is_busy_and_adds_no_time) {
    struct rival rival = {0};
    const struct world world = open_world_with(
        (entreg_config){.lanes = 1},
        (entreg_pool_config){.capacity = 16, .finalize = tick_as_rival, .context = &rival});
    rival.worker = add_worker(&world, "rival");
    spawn_and_kill(world.worker, world.pool, 1);
    await_recycling(&world, world.pool, 0);
    ASSERT_STATUS(rival.status, ENTREG_BUSY);
    ASSERT_EQ(registry_stats(world.registry).clock_ns, 0);
    ASSERT_OK(entreg_detach(rival.worker));
    close_world(&world);
}
