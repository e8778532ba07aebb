/* Work that is left while a tick deactivates its log or pool is done by the next tick. Each
 * scenario starts with a pool that is active, but has nothing left to do. */
#include "weak_memory/scenario.h"

/* The spawn empties the log, since a ready slot would keep it active. */
static void go_idle(entreg_worker *worker) {
    kill_second_and_collect(worker);
    must_spawn(worker);
}

static void first_is_finalized(entreg_worker *worker) {
    tick(worker);
    CHECK(world.last_finalized == world.entities[0]);
}

SCENARIO(no_death_is_left_in_an_idle_log, "active flush", .pool = {.capacity = 2}, .entities = 2,
         .before = go_idle, .threads = {kill_first, advance}, .after = first_is_finalized)

static entreg_section open_section;

static void kill_first_and_stay(entreg_worker *worker) {
    open_section = entreg_enter(worker);
    kill_first(worker);
}

static void leave_and_see_it_finalized(entreg_worker *worker) {
    entreg_leave(open_section);
    first_is_finalized(worker);
}

SCENARIO(a_log_is_not_idle_while_its_owner_appends, "active", .pool = {.capacity = 2},
         .entities = 2, .before = go_idle, .threads = {kill_first_and_stay, advance},
         .after = leave_and_see_it_finalized)

/* The tick deals its kills to a shard's log, and one spawn in a section then takes both slots. */
static void empty_a_log_into_a_cache(entreg_worker *worker) {
    kill_first_at_tick(worker);
    CHECK(entreg_kill_at_tick(worker, world.entities[1]) == ENTREG_OK);
    tick(worker);
    open_section = entreg_enter(worker);
    must_spawn(worker);
}

static void give_back_by_leaving(entreg_worker *worker) {
    (void)worker;
    entreg_leave(open_section);
}

SCENARIO(no_slot_is_given_back_to_an_idle_log, "active ready", .pool = {.capacity = 2},
         .entities = 2, .before = empty_a_log_into_a_cache,
         .threads = {give_back_by_leaving, advance})

static void go_idle_and_start_a_delay(entreg_worker *worker) {
    go_idle(worker);
    entreg_pool_set_delay(world.pool, 1);
}

static void first_is_finalized_after_its_delay(entreg_worker *worker) {
    tick(worker);
    first_is_finalized(worker);
}

SCENARIO(no_corpse_is_left_in_an_idle_log, "active", .pool = {.capacity = 2}, .entities = 2,
         .before = go_idle_and_start_a_delay, .threads = {kill_first, advance},
         .after = first_is_finalized_after_its_delay)

static void only_start_the_grace_period(entreg_worker *worker) {
    CHECK(entreg_collect(worker, 0) == 0);
}

SCENARIO(a_log_is_not_idle_while_a_collector_marks_its_dead, "active flag", .pool = {.capacity = 1},
         .entities = 1, .before = kill_first, .threads = {only_start_the_grace_period, advance},
         .after = first_is_finalized)

SCENARIO(no_request_is_left_in_an_idle_pool, "active requests", .pool = {.capacity = 65},
         .entities = 2, .before = go_idle, .threads = {kill_first_at_tick, advance},
         .after = first_is_finalized)

static void move_first(entreg_worker *worker) {
    CHECK(entreg_move(worker, world.entities[0], 1) == ENTREG_OK);
}

static void first_has_moved(entreg_worker *worker) {
    advance(worker);
    CHECK(entreg_zone_count(world.pool, 1) == 1);
}

SCENARIO(no_move_is_left_in_an_idle_pool, "active zones",
         .pool = {.capacity = 2, .max_loaded_zones = 1}, .entities = 2, .before = go_idle,
         .threads = {move_first, advance}, .after = first_has_moved)

static void give_first_a_dead_parent(entreg_worker *worker) {
    CHECK(entreg_set_parent(worker, world.entities[0], world.entities[1]) == ENTREG_OK);
}

SCENARIO(no_child_is_left_in_an_idle_pool, "active parent",
         .pool = {.capacity = 2, .parents = true}, .entities = 2, .before = go_idle,
         .threads = {give_first_a_dead_parent, advance}, .after = first_is_finalized)

static void both_births_are_listed(entreg_worker *worker) {
    count_births(worker);
    CHECK(world.wins == 2);
}

SCENARIO(no_birth_is_left_in_an_idle_pool, "active journal",
         .pool = {.capacity = 2, .journal = true}, .entities = 1, .before = count_births,
         .threads = {spawn_and_post, count_births}, .after = both_births_are_listed)
