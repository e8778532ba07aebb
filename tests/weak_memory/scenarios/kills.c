/* Kills, corpses, and the flags of collectors and ticks. */
#include "weak_memory/scenario.h"

static void race_to_kill(entreg_worker *worker) {
    world.wins += SOMETIMES(entreg_kill(worker, world.entities[0]) == ENTREG_OK);
}

static void race_to_kill_at_tick(entreg_worker *worker) {
    world.wins += SOMETIMES(entreg_kill_at_tick(worker, world.entities[0]) == ENTREG_OK);
}

static void race_to_kill_a_batch(entreg_worker *worker) {
    world.wins += SOMETIMES(entreg_kill_many(worker, world.entities, 1, NULL) == 1);
}

static void one_won(entreg_worker *worker) {
    tick(worker);
    CHECK(world.wins == 1 && world.finalized == 1);
}

SCENARIO(one_of_racing_kills_wins, "kill", .pool = {.capacity = 1}, .entities = 1,
         .threads = {race_to_kill, race_to_kill_at_tick, race_to_kill_a_batch}, .after = one_won)

/* ---- Corpses ---- */

static void write_last_words(entreg_worker *worker,
                             entreg_status (*kill)(entreg_worker *, entreg_handle)) {
    const entreg_section section = entreg_enter(worker);
    struct unit *unit = entreg_resolve(section, world.pool, world.entities[0]);
    unit->note = NOTE;
    CHECK(kill(worker, world.entities[0]) == ENTREG_OK);
    entreg_leave(section);
}

static void write_and_kill(entreg_worker *worker) {
    write_last_words(worker, entreg_kill);
}

static void write_and_kill_at_tick(entreg_worker *worker) {
    write_last_words(worker, entreg_kill_at_tick);
}

static void read_last_words(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    const struct unit *corpse = entreg_corpse(section, world.pool, world.entities[0]);
    CHECK(!SOMETIMES(corpse != NULL) || corpse->note == NOTE);
    entreg_leave(section);
}

SCENARIO(a_corpse_has_its_killers_last_writes, "corpse",
         .pool = {.capacity = 1, .reuse_delay_ns = 9}, .entities = 1,
         .threads = {write_and_kill, read_last_words})

static void write_and_kill_inline(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    kill_second(worker);
    write_and_kill(worker);
    entreg_leave(section);
}

SCENARIO(a_corpse_of_an_inline_kill_has_them_too, "corpse short",
         .pool = {.capacity = 2, .reuse_delay_ns = 9}, .entities = 2,
         .threads = {write_and_kill_inline, read_last_words})

SCENARIO(a_corpse_that_the_tick_moves_has_them_too, "corpse log",
         .pool = {.capacity = 1, .reuse_delay_ns = 9}, .entities = 1,
         .threads = {write_and_kill, tick, read_last_words})

static void clear_the_dying(entreg_worker *worker) {
    if (entreg_state_of(world.registry, world.entities[0]) == ENTREG_STATE_DYING) {
        CHECK(entreg_pool_clear(worker, world.pool) == ENTREG_OK);
    }
}

SCENARIO(a_corpse_has_the_last_writes_of_who_left_it_dying, "corpse",
         .pool = {.capacity = 1, .reuse_delay_ns = 9}, .entities = 1,
         .threads = {write_and_kill_at_tick, clear_the_dying, read_last_words})

/* ---- Flags ---- */

SCENARIO(a_log_has_one_collector_at_a_time, "flag", .pool = {.capacity = 2}, .entities = 2,
         .before = kill_both_in_a_section, .threads = {collect_one, collect_one})

static void race_to_advance(entreg_worker *worker) {
    const entreg_status status = entreg_advance(worker, 1);
    CHECK(status == ENTREG_OK || SOMETIMES(status == ENTREG_BUSY));
    world.wins += status == ENTREG_OK;
}

static void no_tick_is_lost(entreg_worker *worker) {
    (void)worker;
    entreg_stats stats;
    CHECK(entreg_get_stats(world.registry, &stats) == ENTREG_OK);
    CHECK(world.wins >= 1 && stats.ticks == world.wins && stats.clock_ns == world.wins);
}

SCENARIO(ticks_never_overlap, "flag", .pool = {.capacity = 1, .reuse_delay_ns = 1}, .entities = 1,
         .before = kill_first, .threads = {race_to_advance, race_to_advance},
         .after = no_tick_is_lost)

/* ---- Drains ---- */

static void hold_and_kill_first(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    CHECK(entreg_hold(section, world.pool, world.entities[0], NULL) == ENTREG_OK);
    kill_first(worker);
    entreg_leave(section);
}

static void drain_in_vain(entreg_worker *worker) {
    CHECK(entreg_drain(worker, world.pool) == ENTREG_WAITING);
}

static void drop_first(entreg_worker *worker) {
    CHECK(entreg_drop(worker, world.entities[0]) == ENTREG_OK);
}

SCENARIO(a_newer_death_never_hides_an_older_one_from_a_drain, "counters",
         .pool = {.capacity = 2, .holds = true}, .entities = 2, .before = hold_and_kill_first,
         .threads = {drain_in_vain, kill_second_and_collect}, .after = drop_first)
