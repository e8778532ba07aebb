/* The reuse delay: corpses, the clock, and the ways to cut a delay short. */
#include "harness.h"

#include "common/random.h"

static struct world open_delayed(uint32_t capacity, uint64_t reuse_delay_ns) {
    return open_world((entreg_pool_config){
        .capacity = capacity, .payload_size = 8, .reuse_delay_ns = reuse_delay_ns});
}

static entreg_handle make_corpse(const struct world *world) {
    const entreg_handle handle = spawn(world->worker, world->pool);
    ASSERT_OK(entreg_kill(world->worker, handle));
    return handle;
}

/** The corpse lasts for exactly `left_ns` more. */
static void assert_lasts(const struct world *world, entreg_handle handle, uint64_t left_ns) {
    tick(world, left_ns - 1);
    cr_assert(is_corpse(world->worker, world->pool, handle));
    tick(world, 1);
    cr_assert(!is_corpse(world->worker, world->pool, handle));
}

Test(delay, a_corpse_has_the_last_writes_and_is_not_alive) {
    const struct world world = open_delayed(1, 100);
    const entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_section section = entreg_enter(world.worker);
    cr_assert_null(entreg_corpse(section, world.pool, handle));
    uint64_t *payload = entreg_resolve(section, world.pool, handle);
    ASSERT_OK(entreg_kill(world.worker, handle));
    cr_assert_eq(entreg_corpse(section, world.pool, handle), payload);
    cr_assert_null(entreg_resolve(section, world.pool, handle));
    entreg_leave(section);
    tempt_recycling(&world);
    ASSERT_STATS(world.pool, .waiting = 1, .corpses = 1);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);

    assert_lasts(&world, handle, 100);
    await_recycling(&world, world.pool, 0);
    cr_assert(is_corpse(world.worker, world.pool, make_corpse(&world)));
    cr_assert(!is_corpse(world.worker, world.pool, handle));
    close_world(&world);
}

Test(delay, a_pool_with_none_has_no_corpses) {
    const struct world world = open_delayed(1, 0);
    cr_assert(!is_corpse(world.worker, world.pool, make_corpse(&world)));
    ASSERT_STATS(world.pool, .waiting = 1);
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(registry_stats(world.registry).ticks, 0);
    close_world(&world);
}

Test(delay, counts_from_the_end_of_the_first_tick_after_the_killer_left) {
    const struct world world = open_delayed(1, 100);
    entreg_worker *killer = add_worker(&world, "killer");
    const entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_section section = entreg_enter(killer);
    ASSERT_OK(entreg_kill(killer, handle));
    tick(&world, 1000);
    tick(&world, 1000);
    entreg_leave(section);
    tick(&world, 1000);
    assert_lasts(&world, handle, 100);
    ASSERT_OK(entreg_detach(killer));
    close_world(&world);
}

Test(delay, counts_from_the_end_of_the_tick_that_kills) {
    const struct world world = open_delayed(1, 100);
    const entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_OK(entreg_kill_at_tick(world.worker, handle));
    cr_assert_null(entreg_corpse(section, world.pool, handle));
    tick(&world, 1000);
    assert_lasts(&world, handle, 100);
    entreg_leave(section);
    close_world(&world);
}

enum { FRAMES = 3000 };

/** Kills one entity in each frame, and checks the oldest corpses' ages after each tick. */
static void assert_delay_is_kept(uint64_t delay_ns, uint64_t start_ns,
                                 uint64_t (*frame_ns)(uint64_t *random, uint32_t frame)) {
    static entreg_handle corpses[FRAMES];
    static uint64_t since_ns[FRAMES];
    const struct world world = open_delayed(FRAMES, delay_ns);
    tick(&world, start_ns);
    uint64_t random = delay_ns;
    uint64_t now_ns = 0;
    uint32_t oldest = 0;
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        corpses[frame] = make_corpse(&world);
        const uint64_t elapsed_ns = frame_ns(&random, frame);
        tick(&world, elapsed_ns);
        since_ns[frame] = now_ns += elapsed_ns;
        for (; !is_corpse(world.worker, world.pool, corpses[oldest]); oldest++) {
            cr_assert_geq(now_ns - since_ns[oldest], delay_ns, "shortened in frame %u", frame);
        }
        cr_assert_leq(now_ns - since_ns[oldest], delay_ns + delay_ns / 64, "frame %u", frame);
        ASSERT_EQ(pool_stats(world.pool).corpses, frame + 1 - oldest);
    }
    cr_assert_gt(oldest, FRAMES / 4);
    ASSERT_EQ(registry_stats(world.registry).clock_ns, start_ns + now_ns);
    close_world(&world);
}

static uint64_t steady_frames(uint64_t *random, uint32_t frame) {
    (void)random, (void)frame;
    return SECOND_NS / 60;
}

static uint64_t wild_frames(uint64_t *random, uint32_t frame) {
    (void)frame;
    return random_below(random, UINT32_C(1) << random_below(random, 29));
}

static uint64_t bursts_and_pauses(uint64_t *random, uint32_t frame) {
    return frame % 400 == 399 ? 6 * SECOND_NS : random_below(random, 2) * SECOND_NS / 200;
}

Test(delay, is_never_shorter_and_at_most_a_64th_longer) {
    assert_delay_is_kept(15 * SECOND_NS, 0, steady_frames);
    assert_delay_is_kept(15 * SECOND_NS, 0, bursts_and_pauses);
    assert_delay_is_kept(5 * SECOND_NS, 0, wild_frames);
    assert_delay_is_kept(1, 0, wild_frames);
}

Test(delay, does_not_notice_the_clock_wrap) {
    assert_delay_is_kept(15 * SECOND_NS, UINT64_MAX - 20 * SECOND_NS, steady_frames);
    assert_delay_is_kept(5 * SECOND_NS, UINT64_MAX - SECOND_NS, wild_frames);
}

Test(delay, the_longest_delays_and_ticks_do_not_overflow) {
    const struct world world = open_delayed(2, UINT64_MAX);
    entreg_handle handle = make_corpse(&world);
    tick(&world, UINT64_MAX);
    tick(&world, UINT64_MAX / 2);
    assert_lasts(&world, handle, UINT64_MAX - UINT64_MAX / 2);

    entreg_pool_set_delay(world.pool, 100);
    handle = make_corpse(&world);
    tick(&world, 0);
    tick(&world, 50);
    tick(&world, UINT64_MAX); /* to a clock 1 ns behind */
    cr_assert(!is_corpse(world.worker, world.pool, handle));
    close_world(&world);
}

Test(delay, a_change_reaches_the_corpses_that_already_wait) {
    const struct world world = open_delayed(4, 100);
    entreg_handle handle = make_corpse(&world);
    tick(&world, 0);
    tick(&world, 90);
    entreg_pool_set_delay(world.pool, 1000);
    assert_lasts(&world, handle, 910);

    handle = make_corpse(&world);
    tick(&world, 0);
    tick(&world, 10);
    entreg_pool_set_delay(world.pool, 30);
    assert_lasts(&world, handle, 20);

    make_corpse(&world);
    tick(&world, 0);
    make_corpse(&world); /* one that no tick has seen */
    entreg_pool_set_delay(world.pool, 0);
    tick(&world, 0);
    ASSERT_EQ(pool_stats(world.pool).corpses, 0);
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

Test(delay, may_be_switched_on_and_off_within_one_section) {
    const struct world world = open_delayed(6, 0);
    const entreg_section section = entreg_enter(world.worker);
    for (uint32_t death = 0; death < 6; death++) {
        entreg_pool_set_delay(world.pool, death % 2);
        ASSERT_EQ(is_corpse(world.worker, world.pool, make_corpse(&world)), death % 2);
    }
    entreg_leave(section);
    tick(&world, 0);
    await_recycling(&world, world.pool, 3);
    ASSERT_STATS(world.pool, .free = 3, .waiting = 3, .corpses = 3);
    close_world(&world);
}

Test(delay, min_free_ends_the_oldest_delays_and_no_more) {
    enum { CAPACITY = 10, MIN_FREE = 3 };
    const struct world world = open_world((entreg_pool_config){
        .capacity = CAPACITY, .reuse_delay_ns = SECOND_NS, .min_free = MIN_FREE});
    entreg_worker *reader = add_worker(&world, "reader");
    entreg_handle handles[CAPACITY];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, CAPACITY, handles));
    const entreg_section section = entreg_enter(reader);
    for (size_t at = 0; at < CAPACITY; at++) {
        ASSERT_OK(entreg_kill(world.worker, handles[at]));
        tick(&world, 1);
    }
    /* The grace period is never cut short, and slots that are in it count as good as free. */
    ASSERT_STATS(world.pool, .waiting = CAPACITY, .corpses = CAPACITY - MIN_FREE);
    entreg_leave(section);
    await_recycling(&world, world.pool, CAPACITY - MIN_FREE);

    spawn(world.worker, world.pool);
    spawn(world.worker, world.pool);
    tick(&world, 1);
    for (size_t at = 0; at < CAPACITY; at++) {
        ASSERT_EQ(is_corpse(world.worker, world.pool, handles[at]), at >= MIN_FREE + 2);
    }
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

Test(delay, with_min_free_one_tick_ends_starvation) {
    needs_recycling_within_one_tick();
    const struct world world = open_world(
        (entreg_pool_config){.capacity = 100, .reuse_delay_ns = SECOND_NS, .min_free = 10});
    entreg_handle handles[100];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 100, handles));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);
    tick(&world, 1);
    ASSERT_STATS(world.pool, .free = 10, .waiting = 90, .corpses = 90);
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 10, handles));
    close_world(&world);
}
