/* Requests that wait for the tick. One that has returned is carried out by the next tick, whatever
 * an earlier tick was doing meanwhile. Pools of more than 64 and 4096 slots keep their requests in
 * sets of two and three levels. */
#include "weak_memory/scenario.h"

static void kill_second_at_tick(entreg_worker *worker) {
    CHECK(entreg_kill_at_tick(worker, world.entities[1]) == ENTREG_OK);
}

static void all_die_at_the_next_tick(entreg_worker *worker) {
    advance(worker);
    CHECK(pool_stats().alive == 0);
}

SCENARIO(no_entity_is_dying_for_ever, "requests", .pool = {.capacity = 2}, .entities = 2,
         .before = kill_second_at_tick, .threads = {kill_first_at_tick, advance},
         .after = all_die_at_the_next_tick)

SCENARIO(no_request_hides_under_an_upper_bit, "requests", .pool = {.capacity = 65}, .entities = 2,
         .before = kill_second_at_tick, .threads = {kill_first_at_tick, advance},
         .after = all_die_at_the_next_tick)

SCENARIO(no_request_hides_under_an_upper_bit_that_it_sets, "requests", .pool = {.capacity = 65},
         .entities = 1, .threads = {kill_first_at_tick, advance}, .after = all_die_at_the_next_tick)

/* Two neighbours, and a request that shares only the top level's bit with them. */
static void spread_out(entreg_worker *worker) {
    world.entities[0] = must_spawn_at(worker, 0);
    world.entities[1] = must_spawn_at(worker, 1);
    CHECK(entreg_kill_at_tick(worker, must_spawn_at(worker, 64)) == ENTREG_OK);
}

static void kill_first_and_see_it_die(entreg_worker *worker) {
    kill_first_at_tick(worker);
    if (SOMETIMES(entreg_advance(worker, 1) == ENTREG_OK)) {
        CHECK(entreg_state_of(world.registry, world.entities[0]) == ENTREG_STATE_DEAD);
    }
}

static void try_to_advance(entreg_worker *worker) {
    SOMETIMES(entreg_advance(worker, 1) == ENTREG_OK);
}

SCENARIO(no_request_hides_under_two_upper_bits, "requests", .pool = {.capacity = 4097},
         .before = spread_out,
         .threads = {kill_first_and_see_it_die, kill_second_at_tick, try_to_advance},
         .after = all_die_at_the_next_tick)

/* ---- A request's bit can outlive it ---- */

static void replace_the_dying(entreg_worker *worker) {
    CHECK(entreg_pool_clear(worker, world.pool) == ENTREG_OK);
    entreg_collect(worker, SIZE_MAX);
    SOMETIMES(try_spawn(worker, &world.entities[1]) == ENTREG_OK);
}

static void successor_lives(entreg_worker *worker) {
    advance(worker);
    CHECK(world.entities[1] == ENTREG_NULL || entreg_is_alive(world.pool, world.entities[1]));
}

SCENARIO(a_tick_never_kills_the_successor_of_the_dying, "requests", .pool = {.capacity = 1},
         .entities = 1, .before = kill_first_at_tick, .threads = {replace_the_dying, advance},
         .after = successor_lives)

/* ---- Publishing at the tick ---- */

static void reserve_two(entreg_worker *worker) {
    world.entities[0] = must_reserve(worker);
    world.entities[1] = must_reserve(worker);
    CHECK(entreg_publish_at_tick(worker, world.entities[1]) == ENTREG_OK);
}

static void publish_first_at_tick(entreg_worker *worker) {
    CHECK(entreg_publish_at_tick(worker, world.entities[0]) == ENTREG_OK);
}

static void both_live_at_the_next_tick(entreg_worker *worker) {
    advance(worker);
    CHECK(pool_stats().alive == 2);
}

SCENARIO(no_entity_is_pending_for_ever, "requests", .pool = {.capacity = 2}, .before = reserve_two,
         .threads = {publish_first_at_tick, advance}, .after = both_live_at_the_next_tick)

static void leave_one_pending(entreg_worker *worker) {
    void *payload;
    CHECK(entreg_reserve(worker, world.pool, &world.entities[0], &payload) == ENTREG_OK);
    ((struct unit *)payload)->condition = INTACT;
    publish_first_at_tick(worker);
}

static void cancel_first(entreg_worker *worker) {
    world.wins = SOMETIMES(entreg_cancel(worker, world.entities[0]) == ENTREG_OK);
}

static void cancelled_or_alive(entreg_worker *worker) {
    (void)worker;
    CHECK(entreg_is_alive(world.pool, world.entities[0]) == (world.wins == 0));
    if (SOMETIMES(world.wins == 0)) {
        record_entity(world.entities[0]);
    }
}

SCENARIO(a_cancel_or_the_tick_wins_but_not_both, "publish", .pool = {.capacity = 1},
         .before = leave_one_pending, .threads = {cancel_first, advance},
         .after = cancelled_or_alive)
