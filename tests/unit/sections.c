/* Workers, and the grace period: nothing that a section could have seen is recycled under it. */
#include "harness.h"

#include <setjmp.h>

static struct ledger ledger;

static struct world open_ledger_world(uint32_t capacity, uint64_t reuse_delay_ns) {
    return open_world(with_ledger(
        &ledger, (entreg_pool_config){.capacity = capacity, .reuse_delay_ns = reuse_delay_ns}));
}

/** The pool's one slot is dead, and must stay as it is until `section` ends. */
static void assert_kept_until_leaving(const struct world *world, entreg_section section,
                                      const uint64_t *payload, uint64_t value) {
    tempt_recycling(world);
    ASSERT_EQ(ledger.count, 0);
    ASSERT_STATUS(entreg_spawn(world->worker, world->pool, NULL, NULL), ENTREG_WAITING);
    cr_assert(payload && *payload == value);
    entreg_leave(section);
    await_recycling(world, world->pool, 0);
    ASSERT_EQ(ledger.count, 1);
    ASSERT_EQ(ledger.entries[0].value, value);
}

Test(sections, a_payload_outlives_its_kill_until_the_reader_leaves) {
    const struct world world = open_ledger_world(1, 0);
    entreg_worker *reader = add_worker(&world, "reader");
    const entreg_handle handle = spawn_value(world.worker, world.pool, 11);
    const entreg_section section = entreg_enter(reader);
    const uint64_t *payload = entreg_resolve(section, world.pool, handle);
    ASSERT_OK(entreg_kill(world.worker, handle));
    cr_assert_null(entreg_resolve(section, world.pool, handle));
    assert_kept_until_leaving(&world, section, payload, 11);
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

Test(sections, a_workers_own_ticks_spare_what_it_has_seen) {
    const struct world world = open_ledger_world(1, 0);
    const entreg_section section = entreg_enter(world.worker);
    const entreg_handle handle = spawn_value(world.worker, world.pool, 12);
    const uint64_t *payload = entreg_resolve(section, world.pool, handle);
    ASSERT_OK(entreg_kill(world.worker, handle));
    assert_kept_until_leaving(&world, section, payload, 12);
    close_world(&world);
}

static jmp_buf recovery;

static bool jump_out(entreg_handle handle, const void *payload, void *context) {
    (void)handle, (void)payload, (void)context;
    longjmp(recovery, 1);
}

/** Kills in two sections, and jumps out of both, an iteration, and a prune's predicate. */
static void fail_inside_sections(const struct world *world, entreg_handle victim) {
    if (setjmp(recovery) == 0) {
        (void)entreg_enter(world->worker);
        const entreg_section inner = entreg_enter(world->worker);
        entreg_iter iter = entreg_iterate(inner, world->pool, 0, UINT32_MAX);
        cr_assert(entreg_next(&iter));
        ASSERT_OK(entreg_kill(world->worker, victim));
        entreg_handle other =
            spawn(world->worker, add_pool(world, (entreg_pool_config){.capacity = 4}));
        (void)entreg_prune_by(inner, &other, 1, jump_out, NULL);
        cr_assert_fail("the predicate did not run");
    }
}

Test(sections, leaving_closes_the_sections_inside_and_none_outside) {
    const struct world world = open_ledger_world(1, 0);
    const entreg_handle handle = spawn_value(world.worker, world.pool, 14);
    const entreg_section outer = entreg_enter(world.worker);
    const uint64_t *payload = entreg_resolve(outer, world.pool, handle);
    const entreg_section middle = entreg_enter(world.worker);
    fail_inside_sections(&world, handle);
    entreg_leave(middle);
    (void)entreg_enter(world.worker);
    assert_kept_until_leaving(&world, outer, payload, 14);
    ASSERT_EQ(registry_stats(world.registry).sections, 0);
    close_world(&world);
}

/** Moves the reclaimer's epochs on, with deaths in a pool of their own. */
static void stir_epochs(const struct world *world) {
    entreg_pool *pool = add_pool(world, (entreg_pool_config){.capacity = 6});
    for (uint32_t death = 0; death < 6; death++) {
        ASSERT_OK(entreg_kill(world->worker, spawn(world->worker, pool)));
        tick(world, 0);
    }
}

Test(sections, a_reader_that_entered_long_after_the_killer_is_waited_for) {
    const struct world world = open_ledger_world(1, 0);
    entreg_worker *killer = add_worker(&world, "killer");
    entreg_worker *reader = add_worker(&world, "reader");
    const entreg_handle handle = spawn_value(world.worker, world.pool, 13);
    const entreg_section early = entreg_enter(killer);
    stir_epochs(&world);
    const entreg_section late = entreg_enter(reader);
    const uint64_t *payload = entreg_resolve(late, world.pool, handle);
    ASSERT_OK(entreg_kill(killer, handle));
    entreg_leave(early);
    ASSERT_EQ(ledger.count, 0);
    entreg_collect(killer, SIZE_MAX);
    assert_kept_until_leaving(&world, late, payload, 13);
    ASSERT_OK(entreg_detach(killer));
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

Test(sections, an_inner_section_lets_go_of_nothing) {
    const struct world world = open_ledger_world(1, 0);
    entreg_worker *reader = add_worker(&world, "reader");
    const entreg_handle handle = spawn_value(world.worker, world.pool, 14);
    const entreg_section outer = entreg_enter(reader);
    entreg_section inner = entreg_enter(reader);
    const uint64_t *payload = entreg_resolve(inner, world.pool, handle);
    entreg_leave(inner);
    ASSERT_OK(entreg_kill(world.worker, handle));
    for (uint32_t round = 0; round < 4; round++) {
        tick(&world, 0);
        inner = entreg_enter(reader);
        tick(&world, 0);
        entreg_leave(inner);
    }
    assert_kept_until_leaving(&world, outer, payload, 14);
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

Test(sections, a_reader_of_a_corpse_is_waited_for_after_the_delay) {
    const struct world world = open_ledger_world(1, 10);
    entreg_worker *reader = add_worker(&world, "reader");
    const entreg_handle handle = spawn_value(world.worker, world.pool, 15);
    ASSERT_OK(entreg_kill(world.worker, handle));
    tempt_recycling(&world);
    const entreg_section section = entreg_enter(reader);
    const uint64_t *corpse = entreg_corpse(section, world.pool, handle);
    tick(&world, 10);
    cr_assert_null(entreg_corpse(section, world.pool, handle));
    assert_kept_until_leaving(&world, section, corpse, 15);
    ASSERT_OK(entreg_detach(reader));
    close_world(&world);
}

Test(sections, the_last_of_the_most_workers_is_waited_for) {
    enum { MOST = 4096 };
    static entreg_worker *workers[MOST];
    const struct world world =
        open_world_with((entreg_config){.max_workers = MOST},
                        with_ledger(&ledger, (entreg_pool_config){.capacity = 1, .shards = 256}));
    for (uint32_t at = 1; at < MOST; at++) {
        workers[at] = add_worker(&world, NULL);
    }
    const entreg_handle handle = spawn_value(workers[255], world.pool, 16);
    const entreg_section section = entreg_enter(workers[MOST - 1]);
    const uint64_t *payload = entreg_resolve(section, world.pool, handle);
    ASSERT_OK(entreg_kill(workers[MOST - 1 - 256], handle));
    assert_kept_until_leaving(&world, section, payload, 16);
    for (uint32_t at = 1; at < MOST; at++) {
        ASSERT_OK(entreg_detach(workers[at]));
    }
    close_world(&world);
}

static void leave_here(const struct thread *thread) {
    entreg_leave(*(const entreg_section *)thread->context);
}

static void enter_here(const struct thread *thread) {
    entreg_section *section = thread->context;
    *section = entreg_enter(section->worker);
}

Test(sections, one_may_begin_and_end_on_different_threads) {
    needs_sections_that_change_threads();
    const struct world world = open_ledger_world(1, 0);
    const entreg_handle handle = spawn_value(world.worker, world.pool, 17);
    entreg_section section = {.worker = add_worker(&world, "fiber")};
    run_threads(NULL, 1, enter_here, &section);
    const uint64_t *payload = entreg_resolve(section, world.pool, handle);
    ASSERT_OK(entreg_kill(world.worker, handle));
    tempt_recycling(&world);
    ASSERT_EQ(ledger.count, 0);
    cr_assert(payload && *payload == 17);
    run_threads(NULL, 1, leave_here, &section);
    await_recycling(&world, world.pool, 0);
    ASSERT_OK(entreg_detach(section.worker));
    close_world(&world);
}

Test(sections, a_stalled_reader_is_named_bounded_and_recovered_from) {
    enum { CAPACITY = 50 };
    const struct world world = open_ledger_world(CAPACITY, 0);
    entreg_worker *brief = add_worker(&world, "brief");
    entreg_worker *planner = add_worker(&world, "planner");
    entreg_worker *recent = add_worker(&world, "recent");
    tick(&world, 1);
    const entreg_section stalled = entreg_enter(planner);
    entreg_stats stats = registry_stats(world.registry);
    cr_assert(stats.sections == 1 && stats.stalled_ticks == 0 && stats.stalled_worker[0] == '\0');

    for (uint32_t frame = 0; frame < CAPACITY; frame++) {
        ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, world.pool)));
        tick(&world, 1);
    }
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);
    ASSERT_STATS(world.pool, .waiting = CAPACITY);
    const entreg_section others[] = {entreg_enter(brief), entreg_enter(recent)};
    tick(&world, 1);
    stats = registry_stats(world.registry);
    ASSERT_EQ(stats.sections, 3);
    ASSERT_EQ(stats.stalled_ticks, CAPACITY + 1);
    cr_assert_str_eq(stats.stalled_worker, "planner");

    entreg_leave(others[0]);
    entreg_leave(others[1]);
    entreg_leave(stalled);
    stats = registry_stats(world.registry);
    cr_assert(stats.sections == 0 && stats.stalled_ticks == 0 && stats.stalled_worker[0] == '\0');
    await_recycling(&world, world.pool, 0);
    ASSERT_STATS(world.pool, .free = CAPACITY);
    ASSERT_OK(entreg_detach(brief));
    ASSERT_OK(entreg_detach(planner));
    ASSERT_OK(entreg_detach(recent));
    close_world(&world);
}

Test(workers, the_limit_is_a_status_and_detaching_makes_room) {
    enum { DEFAULT_WORKERS = 256 };
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    entreg_worker *workers[DEFAULT_WORKERS];
    for (uint32_t at = 1; at < DEFAULT_WORKERS; at++) {
        workers[at] = add_worker(&world, NULL);
    }
    entreg_worker *refused = world.worker;
    ASSERT_STATUS(entreg_attach(world.registry, "extra", &refused), ENTREG_FULL);
    cr_assert_null(refused);
    ASSERT_EQ(registry_stats(world.registry).workers, DEFAULT_WORKERS);
    ASSERT_OK(entreg_detach(workers[100]));
    workers[100] = add_worker(&world, "extra");
    for (uint32_t at = 1; at < DEFAULT_WORKERS; at++) {
        ASSERT_OK(entreg_detach(workers[at]));
    }
    ASSERT_EQ(registry_stats(world.registry).workers, 1);
    close_world(&world);
}

static void assert_stalls_as(const struct world *world, entreg_worker *worker, const char *name) {
    const entreg_section section = entreg_enter(worker);
    tick(world, 0);
    const entreg_stats stats = registry_stats(world->registry);
    cr_assert_str_eq(stats.stalled_worker, name);
    ASSERT_STATUS(entreg_detach(worker), ENTREG_BUSY);
    entreg_leave(section);
    ASSERT_OK(entreg_detach(worker));
}

Test(workers, names_are_copied_up_to_their_limit) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    char name[ENTREG_MAX_NAME + 2] = {0};
    memset(name, 'n', ENTREG_MAX_NAME + 1);
    entreg_worker *worker;
    ASSERT_STATUS(entreg_attach(world.registry, name, &worker), ENTREG_INVALID);
    worker = add_worker(&world, name + 1);
    name[ENTREG_MAX_NAME] = '\0';
    assert_stalls_as(&world, worker, name);
    assert_stalls_as(&world, add_worker(&world, "short"), "short");
    assert_stalls_as(&world, add_worker(&world, NULL), "");
    close_world(&world);
}

Test(workers, one_outside_a_section_keeps_no_dead_back) {
    const struct world world = open_ledger_world(2, 0);
    entreg_worker *idle = add_worker(&world, "idle");
    const entreg_section section = entreg_enter(idle);
    ASSERT_OK(entreg_kill(idle, spawn(idle, world.pool)));
    entreg_leave(section);
    ASSERT_OK(entreg_kill(idle, spawn(idle, world.pool)));
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(ledger.count, 2);
    ASSERT_OK(entreg_detach(idle));
    close_world(&world);
}
