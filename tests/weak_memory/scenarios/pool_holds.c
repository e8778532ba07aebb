/* Pool holds against collectors, drops and each other. */
#include "weak_memory/scenario.h"

#define HOLDABLE(most)                                                                             \
    { .capacity = 1, .max_pool_holds = (most) }

static entreg_pool_hold *holds[2];

static void use_and_drop(entreg_worker *worker, entreg_pool_hold *hold) {
    const entreg_handle handle = entreg_next_held(hold, ENTREG_NULL);
    CHECK(!SOMETIMES(handle != ENTREG_NULL) || inspect(handle, entreg_held(hold, handle)));
    CHECK(entreg_drop_pool(worker, hold) == ENTREG_OK);
}

static void hold_and_use(entreg_worker *worker) {
    entreg_pool_hold *hold;
    const entreg_status status = entreg_hold_pool(worker, world.pool, &hold);
    CHECK(status == ENTREG_OK || status == ENTREG_FULL);
    if (status == ENTREG_OK) {
        use_and_drop(worker, hold);
    }
}

SCENARIO(a_pool_hold_outlasts_a_kill, "pool-hold drop defer", .pool = HOLDABLE(1), .entities = 1,
         .threads = {kill_first_and_collect, hold_and_use})

SCENARIO(a_pool_hold_keeps_its_slot_from_spawns, "pool-hold ready drop", .broad = true,
         .no_finalizer = true, .pool = HOLDABLE(1), .entities = 1,
         .threads = {replace_first, hold_and_use})

SCENARIO(a_pool_hold_sees_a_whole_payload, "pool-hold publish", .pool = HOLDABLE(1),
         .threads = {spawn_and_post, hold_and_use})

static void hold_once(entreg_worker *worker) {
    CHECK(entreg_hold_pool(worker, world.pool, &holds[0]) == ENTREG_OK);
}

static void drop_first_hold(entreg_worker *worker) {
    CHECK(entreg_held(holds[0], world.entities[0]) != NULL);
    use_and_drop(worker, holds[0]);
}

static void drop_second_hold(entreg_worker *worker) {
    use_and_drop(worker, holds[1]);
}

static void first_is_still_dead(entreg_worker *worker) {
    (void)worker;
    CHECK(entreg_state_of(world.registry, world.entities[0]) == ENTREG_STATE_DEAD);
}

SCENARIO(a_pool_drop_on_another_worker_brings_the_slot_back, "pool-hold drop defer",
         .pool = HOLDABLE(1), .entities = 1, .before = hold_once,
         .threads = {kill_first_and_collect, drop_first_hold}, .after = first_is_still_dead)

static void hold_twice_and_kill(entreg_worker *worker) {
    hold_once(worker);
    CHECK(entreg_hold_pool(worker, world.pool, &holds[1]) == ENTREG_OK);
    kill_first(worker);
}

static void drop_and_collect(entreg_worker *worker) {
    drop_first_hold(worker);
    collect(worker);
}

SCENARIO(the_finalizer_comes_after_every_pool_hold, "pool-hold drop defer", .pool = HOLDABLE(2),
         .entities = 1, .before = hold_twice_and_kill,
         .threads = {drop_and_collect, drop_second_hold})

static void hold_before_and_after_a_spawn(entreg_worker *worker) {
    hold_once(worker);
    world.entities[0] = must_spawn(worker);
    CHECK(entreg_hold_pool(worker, world.pool, &holds[1]) == ENTREG_OK);
    kill_first(worker);
}

static void older_hold_delays_nothing(entreg_worker *worker) {
    entreg_collect(worker, SIZE_MAX);
    CHECK(world.finalized == 1 && entreg_drop_pool(worker, holds[0]) == ENTREG_OK);
}

SCENARIO(an_entity_waits_only_for_the_pool_holds_that_have_it, "pool-hold drop",
         .pool = HOLDABLE(2), .before = hold_before_and_after_a_spawn,
         .threads = {collect, drop_second_hold}, .after = older_hold_delays_nothing)

SCENARIO(a_pool_holds_record_changes_hands_whole, "pool-hold drop", .pool = HOLDABLE(1),
         .entities = 1, .threads = {hold_and_use, hold_and_use})

static void defer_first(entreg_worker *worker) {
    hold_once(worker);
    kill_first(worker);
    CHECK(entreg_collect(worker, SIZE_MAX) == 0 && pool_stats().held == 1);
}

static void race_to_drop(entreg_worker *worker) {
    world.wins += entreg_drop_pool(worker, holds[0]) == ENTREG_OK;
}

static void one_drop_won(entreg_worker *worker) {
    collect(worker);
    CHECK(world.wins == 1 && world.finalized == 1);
}

SCENARIO(one_of_racing_pool_drops_wins, "pool-hold", .pool = HOLDABLE(1), .entities = 1,
         .before = defer_first, .threads = {race_to_drop, race_to_drop}, .after = one_drop_won)
