/* Requests for a parent that lives in a mirror: what they cost, and what they leave in a save. */
#include "snapshot_helpers.h"

#include <stdlib.h>

#define DECOY forge_handle(2, 0, 3)
#define SHIP forge_handle(2, 1, 5)

static const entreg_config LOCKSTEP = {.lanes = 1, .lag_ticks = 1};
static const entreg_pool_config TURRETS = {.tag = 1, .capacity = 64, .parents = true};
static const entreg_pool_config SHIPS = {.tag = 2, .capacity = 8, .parents = true, .mirror = true};

static void arrive(const struct world *world, entreg_handle handle) {
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, NULL));
    ASSERT_OK(entreg_publish(world->worker, handle));
}

Test(mirror_requests, a_death_in_a_mirror_visits_no_reserved_child_of_another_parent) {
    enum { WAITING_TURRETS = 50000 };
    struct mapping block;
    entreg_pool_config config = TURRETS;
    config.capacity = WAITING_TURRETS + 1;
    const struct world world = open_mapped_world(&block, config);
    const struct mapping turrets = block;
    add_pool(&world, SHIPS);
    arrive(&world, SHIP);
    const entreg_handle station = spawn(world.worker, world.pool);
    for (uint32_t at = 0; at < WAITING_TURRETS; at++) {
        entreg_handle turret;
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &turret, NULL));
        ASSERT_OK(entreg_set_parent(world.worker, turret, at % 2 == 0 ? station : SHIP));
        ASSERT_OK(entreg_set_parent(world.worker, turret, station));
    }
    tick(&world, 0);
    ASSERT_OK(entreg_kill(world.worker, SHIP));
    start_counting_pages(turrets);
    const entreg_status status = entreg_advance(world.worker, 0);
    const size_t pages = stop_counting_pages();
    ASSERT_OK(status);
    cr_assert_leq(pages, 2, "the tick touched %zu pages of the turrets' pool", pages);
    close_world(&world);
}

/* These are the two orders in which two jobs could make the calls. */
Test(mirror_requests, a_save_does_not_show_whether_a_child_died_before_it_asked) {
    struct snapshot saves[2];
    for (int kill_first = 0; kill_first <= 1; kill_first++) {
        const struct world world = open_world_with(LOCKSTEP, TURRETS);
        add_pool(&world, SHIPS);
        arrive(&world, SHIP);
        const entreg_handle turret = spawn(world.worker, world.pool);
        if (!kill_first) {
            ASSERT_OK(entreg_set_parent(world.worker, turret, SHIP));
        }
        ASSERT_OK(entreg_kill(world.worker, turret));
        ASSERT_STATUS(entreg_set_parent(world.worker, turret, SHIP), ENTREG_STALE);
        saves[kill_first] = save_world(&world);
        close_world(&world);
    }
    assert_same_bytes(saves[0], saves[1]);
}

struct mounting {
    entreg_pool *turrets;
    entreg_handle turret;
};

static void mount_a_turret_on_the_ship(entreg_worker *worker, entreg_handle handle, void *payload,
                                       uint64_t claim, void *context) {
    (void)payload, (void)claim;
    struct mounting *mounting = context;
    if (handle == DECOY) {
        ASSERT_OK(entreg_reserve(worker, mounting->turrets, &mounting->turret, NULL));
        ASSERT_OK(entreg_set_parent(worker, mounting->turret, SHIP));
        ASSERT_OK(entreg_publish_at_tick(worker, mounting->turret));
    }
}

Test(mirror_requests, a_replay_does_not_depend_on_the_deaths_that_its_restore_undid) {
    const struct world world = open_world_with(LOCKSTEP, TURRETS);
    struct mounting mounting = {world.pool, ENTREG_NULL};
    entreg_pool_config config = SHIPS;
    config.on_claim = mount_a_turret_on_the_ship;
    config.context = &mounting;
    add_pool(&world, config);
    arrive(&world, DECOY);
    arrive(&world, SHIP);
    ASSERT_OK(entreg_claim_kill(world.worker, DECOY, 0));
    ASSERT_OK(entreg_claim_kill(world.worker, SHIP, 0));
    const struct snapshot start = save_world(&world);
    struct snapshot ends[2];
    for (size_t run = 0; run < COUNT_OF(ends); run++) {
        tick(&world, 0);
        ends[run] = save_world(&world);
        restore_world(&world, start);
    }
    assert_same_bytes(ends[0], ends[1]);
    tick(&world, 0);
    tick(&world, 0);
    cr_assert_not(resolves(world.worker, world.pool, mounting.turret));
    free(start.bytes);
    close_world(&world);
}
