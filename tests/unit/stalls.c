/* The statistics name the worker that keeps a deterministic tick waiting. */
#include "harness.h"

static void assert_stalled(const struct world *world, const char *name, uint64_t ticks) {
    const entreg_stats stats = registry_stats(world->registry);
    cr_assert_str_eq(stats.stalled_worker, name);
    ASSERT_EQ(stats.stalled_ticks, ticks);
}

static void stall(bool with_reader, bool reader_is_first) {
    const struct world world = open_world_with((entreg_config){.lanes = 1, .lag_ticks = 8},
                                               (entreg_pool_config){.capacity = 64});
    entreg_worker *first = add_worker(&world, reader_is_first ? "reader" : "killer");
    entreg_worker *second = add_worker(&world, reader_is_first ? "killer" : "reader");
    entreg_worker *reader = reader_is_first ? first : second;
    entreg_worker *killer = reader_is_first ? second : first;
    const entreg_section reading = with_reader ? entreg_enter(reader) : (entreg_section){0};
    tick(&world, 1);
    tick(&world, 1);

    /* The ticker's own kills are not in its way. */
    const entreg_section own = entreg_enter(world.worker);
    ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
    const entreg_section killing = entreg_enter(killer);
    ASSERT_OK(entreg_kill(killer, spawn(world.worker, world.pool)));
    assert_stalled(&world, with_reader ? "reader" : "", with_reader ? 2 : 0);
    ASSERT_STATUS(entreg_tick(world.worker, 1), ENTREG_WAITING);
    assert_stalled(&world, "killer", 1);
    entreg_leave(killing);
    assert_stalled(&world, with_reader ? "reader" : "", with_reader ? 2 : 0);

    entreg_leave(own);
    if (with_reader) {
        entreg_leave(reading);
    }
    tick(&world, 1);
    const entreg_section next_frame = entreg_enter(killer);
    ASSERT_OK(entreg_kill(killer, spawn(world.worker, world.pool)));
    assert_stalled(&world, "", 0);
    entreg_leave(next_frame);
    ASSERT_OK(entreg_detach(first));
    ASSERT_OK(entreg_detach(second));
    close_world(&world);
}

Test(stalls, a_killer_in_the_way_of_the_tick_is_named_before_a_harmless_reader) {
    stall(false, false);
    stall(true, false);
    stall(true, true);
}
