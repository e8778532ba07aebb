/* The inline paths of spawn and kill, which serve a section from its second such call on. The
 * faults that `make mutants` plants in them show that these scenarios take them. */
#include "weak_memory/scenario.h"

static void spawn_two_and_post(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    must_spawn(worker);
    spawn_and_post(worker);
    entreg_leave(section);
}

static void read_posted(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    const entreg_handle handle = posted();
    SOMETIMES(inspect(handle, entreg_resolve(section, world.pool, handle)));
    entreg_leave(section);
}

SCENARIO(a_short_spawn_shows_a_whole_payload, "short publish", .pool = {.capacity = 2},
         .threads = {spawn_two_and_post, read_posted})

static void recycle_both(entreg_worker *worker) {
    kill_both_in_a_section(worker);
    collect(worker);
}

SCENARIO(a_short_spawn_from_a_log_does_too, "short publish ready", .no_finalizer = true,
         .pool = {.capacity = 2}, .entities = 2, .before = recycle_both,
         .threads = {spawn_two_and_post, read_posted})

static void race_to_kill(entreg_worker *worker) {
    world.wins += SOMETIMES(entreg_kill(worker, world.entities[0]) == ENTREG_OK);
}

static void race_by_the_short_path(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    kill_second(worker);
    race_to_kill(worker);
    entreg_leave(section);
}

static void one_won(entreg_worker *worker) {
    tick(worker);
    CHECK(world.wins == 1 && world.finalized == 2);
}

SCENARIO(a_short_kill_or_its_rival_wins, "short kill", .pool = {.capacity = 2}, .entities = 2,
         .threads = {race_by_the_short_path, race_to_kill}, .after = one_won)

static void kill_posted_inline_and_collect(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    kill_first(worker);
    kill_posted(worker);
    entreg_leave(section);
    entreg_collect(worker, SIZE_MAX);
}

SCENARIO(the_finalizer_of_a_short_kill_sees_a_whole_payload, "short publish",
         .pool = {.capacity = 2}, .entities = 1,
         .threads = {spawn_and_post, kill_posted_inline_and_collect})

static void both_births_are_listed(entreg_worker *worker) {
    SOMETIMES(world.wins == 2);
    count_births(worker);
    CHECK(world.wins == 2);
}

SCENARIO(the_birth_of_a_short_spawn_is_listed, "short log journal",
         .pool = {.capacity = 2, .journal = true}, .threads = {spawn_two_and_post, count_births},
         .after = both_births_are_listed)

static void kill_both_and_collect(entreg_worker *worker) {
    race_by_the_short_path(worker);
    collect(worker);
}

SCENARIO(a_reader_outlasts_a_short_kill, "short grace", .pool = {.capacity = 2}, .entities = 2,
         .threads = {kill_both_and_collect, read_first})

static void fill_both_kinds_of_slot(entreg_worker *worker) {
    world.entities[0] = must_spawn_at(worker, 0);
    world.entities[1] = must_spawn(worker);
}

static void spawn_in_no_fixed_slot(entreg_worker *worker) {
    try_to_spawn(worker);
    CHECK(world.entities[2] == ENTREG_NULL || entreg_handle_index(world.entities[2]) == 1);
}

SCENARIO(a_kill_of_a_fixed_slot_keeps_it_from_spawns, "short ready", .no_finalizer = true,
         .pool = {.capacity = 2, .fixed_slots = 1}, .before = fill_both_kinds_of_slot,
         .threads = {kill_both_and_collect, spawn_in_no_fixed_slot})
