/* The logs: each entry has one taker, who comes after its grace period, and no slot or block is
 * lost. `before` runs on the first thread's worker, so the slots that it recycles are in that
 * worker's log, and the other threads steal them. */
#include "weak_memory/scenario.h"

enum { BLOCK = 7 }; /* the entries of one block, in a small pool */

#define PLAIN_POOL(...) .no_finalizer = true, .pool = {__VA_ARGS__}

static entreg_handle crowd[3 * BLOCK];

static void spawn_crowd(entreg_worker *worker, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        crowd[at] = must_spawn(worker);
    }
}

static void kill_crowd(entreg_worker *worker, uint32_t count) {
    CHECK(entreg_kill_many(worker, crowd, count, NULL) == count);
}

/** Spawns and recycles `count` entities, which adds as many entries to the worker's log. */
static void make_ready(entreg_worker *worker, uint32_t count) {
    spawn_crowd(worker, count);
    kill_crowd(worker, count);
    CHECK(entreg_collect(worker, SIZE_MAX) == count);
}

static void make_the_free_slots_ready(entreg_worker *worker) {
    make_ready(worker, pool_stats().free);
}

/** The same, with the first ready slot after `taken` entries of the log. */
static void make_them_ready_after(entreg_worker *worker, uint32_t taken) {
    while (taken-- != 0) {
        make_ready(worker, 1);
    }
    make_the_free_slots_ready(worker);
}

static void leave_two_in_the_first_block(entreg_worker *worker) {
    make_them_ready_after(worker, BLOCK - 2);
}

static void use_up_the_first_block(entreg_worker *worker) {
    make_them_ready_after(worker, BLOCK);
}

static void spawn_one(entreg_worker *worker) {
    must_spawn(worker);
}

static void spawn_two(entreg_worker *worker) {
    must_spawn(worker);
    must_spawn(worker);
}

/* ---- Publishing ---- */

SCENARIO(a_collector_loses_no_dead_of_two_logs, "log", .pool = {.capacity = 2}, .entities = 2,
         .threads = {kill_first, kill_second, collect})

SCENARIO(a_collector_sees_all_that_a_section_appended, "log", .pool = {.capacity = 2, .shards = 2},
         .entities = 2, .threads = {kill_both_in_a_section, collect})

SCENARIO(a_tick_sees_all_the_corpses_of_a_section, "log",
         .pool = {.capacity = 2, .reuse_delay_ns = 9}, .entities = 2,
         .threads = {kill_both_in_a_section, tick})

static void spawn_more_than_a_block(entreg_worker *worker) {
    spawn_crowd(worker, BLOCK + 1);
}

static void kill_more_than_a_block(entreg_worker *worker) {
    kill_crowd(worker, BLOCK + 1);
}

static void collect_a_whole_block(entreg_worker *worker) {
    SOMETIMES(entreg_collect(worker, SIZE_MAX) == BLOCK);
}

SCENARIO(a_full_block_is_collected_while_its_owner_appends, "log", .pool = {.capacity = BLOCK + 1},
         .before = spawn_more_than_a_block,
         .threads = {kill_more_than_a_block, collect_a_whole_block})

/* ---- Making slots ready ---- */

static void read_kill_and_collect(entreg_worker *worker) {
    must_resolve(worker, world.entities[0]);
    kill_first_and_collect(worker);
}

SCENARIO(a_thief_comes_after_the_collector, "ready", PLAIN_POOL(.capacity = 1), .entities = 1,
         .threads = {read_kill_and_collect, try_to_spawn})

/* A thief reads the pool's counts on its way, which orders it after the collector too. The log's
 * owner does not. */
SCENARIO(the_owner_comes_after_each_finalizer, "ready", .pool = {.capacity = 2}, .entities = 2,
         .before = kill_both_in_a_section, .threads = {spawn_in_a_section, collect})

SCENARIO(a_ready_slot_is_never_reused_under_a_reader, "ready grace", .broad = true,
         PLAIN_POOL(.capacity = 1), .entities = 1,
         .threads = {kill_first_and_collect, try_to_spawn, read_first})

static void spawn_in_vain(entreg_worker *worker) {
    entreg_collect(worker, SIZE_MAX);
    CHECK(try_spawn(worker, NULL) != ENTREG_OK);
}

SCENARIO(a_spent_slot_is_never_ready, "ready spent",
         PLAIN_POOL(.capacity = 1, .generation_bits = 1), .entities = 1,
         .threads = {kill_first, spawn_in_vain})

/* ---- Taking ---- */

SCENARIO(racing_takers_get_different_slots, "ready block", PLAIN_POOL(.capacity = 4),
         .before = leave_two_in_the_first_block, .threads = {spawn_two, spawn_two})

static entreg_section stopped_section;

static void recycle_and_stop_in_a_section(entreg_worker *worker) {
    make_the_free_slots_ready(worker);
    stopped_section = entreg_enter(worker);
}

static void stay_stopped(entreg_worker *worker) {
    (void)worker;
}

static void go_on(entreg_worker *worker) {
    (void)worker;
    entreg_leave(stopped_section);
}

SCENARIO(a_stopped_owner_keeps_no_ready_slot, "ready", PLAIN_POOL(.capacity = 2),
         .before = recycle_and_stop_in_a_section, .threads = {stay_stopped, spawn_one, spawn_one},
         .after = go_on)

static void kill_first_and_detach(entreg_worker *worker) {
    kill_first(worker);
    world.result = (uintptr_t)worker;
    CHECK(entreg_detach(worker) == ENTREG_OK);
}

static void collect_and_spawn(entreg_worker *worker) {
    if (SOMETIMES(entreg_collect(worker, SIZE_MAX) == 1)) {
        must_spawn(worker);
    }
}

SCENARIO(a_detached_owner_keeps_no_slot, "log ready detach", .pool = {.capacity = 1}, .entities = 1,
         .threads = {collect_and_spawn, kill_first_and_detach})

static void attach_and_kill_second(entreg_worker *worker) {
    CHECK(entreg_attach(world.registry, NULL, &worker) == ENTREG_OK);
    SOMETIMES(world.result == (uintptr_t)worker);
    kill_second(worker);
}

SCENARIO(a_new_worker_continues_the_log_of_a_detached_one, "log flag", .broad = true,
         .pool = {.capacity = 2}, .entities = 2, .unattached = true,
         .threads = {collect, kill_first_and_detach, attach_and_kill_second})

/* ---- Reusing blocks. A worker's first kill needs a block ---- */

SCENARIO(a_block_changes_logs_whole, "block", PLAIN_POOL(.capacity = 2, .shards = 1), .entities = 1,
         .before = use_up_the_first_block, .threads = {spawn_one, kill_first})

static void spawn_and_kill(entreg_worker *worker) {
    CHECK(entreg_kill(worker, must_spawn(worker)) == ENTREG_OK);
}

SCENARIO(a_late_taker_keeps_nothing_from_a_reused_block, "block ready",
         PLAIN_POOL(.capacity = 2, .shards = 1), .before = use_up_the_first_block,
         .threads = {spawn_one, spawn_and_kill})

static void take_a_block_and_reuse_it(entreg_worker *worker) {
    spawn_crowd(worker, BLOCK);
    CHECK(entreg_kill(worker, crowd[BLOCK - 1]) == ENTREG_OK);
}

SCENARIO(a_taker_that_has_won_no_longer_needs_the_block, "block ready", .broad = true,
         PLAIN_POOL(.capacity = BLOCK + 1, .shards = 1), .before = make_the_free_slots_ready,
         .threads = {spawn_one, take_a_block_and_reuse_it})

static void leave_two_spare_blocks(entreg_worker *worker) {
    make_ready(worker, 3 * BLOCK);
    spawn_crowd(worker, 3 * BLOCK);
}

/* This pops both spare blocks, and then pushes the first again. */
static void replace_more_than_a_block(entreg_worker *worker) {
    entreg_handle handles[BLOCK + 1];
    kill_more_than_a_block(worker);
    entreg_collect(worker, SIZE_MAX);
    SOMETIMES(entreg_spawn_many(worker, world.pool, NULL, BLOCK + 1, handles) == ENTREG_OK);
}

static void kill_the_last_of_the_crowd(entreg_worker *worker) {
    CHECK(entreg_kill(worker, crowd[3 * BLOCK - 1]) == ENTREG_OK);
}

SCENARIO(a_late_pop_never_makes_a_used_block_spare, "block", .broad = true,
         PLAIN_POOL(.capacity = 3 * BLOCK, .shards = 1), .before = leave_two_spare_blocks,
         .threads = {replace_more_than_a_block, kill_the_last_of_the_crowd})

/* ---- Giving back and spilling ---- */

SCENARIO(sections_give_back_the_slots_that_they_did_not_use, "ready", PLAIN_POOL(.capacity = 4),
         .before = leave_two_in_the_first_block,
         .threads = {spawn_in_a_section, spawn_in_a_section})

SCENARIO(a_thief_gives_back_beside_a_tick, "ready active", PLAIN_POOL(.capacity = 2),
         .before = make_the_free_slots_ready, .threads = {advance, spawn_in_a_section})

static void let_the_ready_slots_age(entreg_worker *worker) {
    make_the_free_slots_ready(worker);
    tick(worker);
    advance(worker);
}

static void spill_by_collecting(entreg_worker *worker) {
    CHECK(entreg_collect(worker, SIZE_MAX) == 0);
}

/* Only a spill can keep the spawn from both slots. */
static void spawn_beside_a_spill(entreg_worker *worker) {
    spawn_in_a_section(worker);
    SOMETIMES(world.entities[2] == ENTREG_NULL);
}

SCENARIO(old_ready_slots_are_spilled_beside_a_taker, "ready free", PLAIN_POOL(.capacity = 2),
         .before = let_the_ready_slots_age, .threads = {spill_by_collecting, spawn_beside_a_spill})

static void choose_the_second_slot(entreg_worker *worker) {
    entreg_handle handle;
    const entreg_status status = entreg_reserve_at(worker, world.pool, 1, &handle, NULL);
    if (SOMETIMES(status == ENTREG_OK)) {
        CHECK(entreg_cancel(worker, handle) == ENTREG_OK);
    } else {
        CHECK(status == ENTREG_BUSY || status == ENTREG_WAITING);
    }
    SOMETIMES(status == ENTREG_OK && world.entities[2] == ENTREG_NULL);
}

SCENARIO(a_chosen_slot_leaves_its_log, "ready chosen", PLAIN_POOL(.capacity = 2),
         .before = make_the_free_slots_ready,
         .threads = {choose_the_second_slot, spawn_in_a_section})

/* ---- Holes ---- */

static void *held;

static void hold_the_last_of_three_dead(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    CHECK(entreg_hold(section, world.pool, world.entities[2], &held) == ENTREG_OK);
    CHECK(entreg_pool_clear(worker, world.pool) == ENTREG_OK);
    entreg_leave(section);
}

static void collect_and_fill(entreg_worker *worker) {
    collect(worker);
    spawn_two(worker);
    SOMETIMES(try_spawn(worker, NULL) == ENTREG_WAITING);
}

static void use_and_drop(entreg_worker *worker) {
    CHECK(inspect(world.entities[2], held) && entreg_drop(worker, world.entities[2]) == ENTREG_OK);
}

SCENARIO(a_held_slot_leaves_a_hole, "ready defer", PLAIN_POOL(.capacity = 3, .holds = true),
         .entities = 3, .before = hold_the_last_of_three_dead,
         .threads = {collect_and_fill, use_and_drop})

static void spawn_if_there_is_a_slot(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    SOMETIMES(try_spawn(worker, NULL) == ENTREG_OK);
    entreg_leave(section);
}

SCENARIO(a_thief_neither_uses_a_hole_nor_gives_it_back, "ready defer",
         PLAIN_POOL(.capacity = 3, .holds = true), .entities = 3,
         .before = hold_the_last_of_three_dead, .threads = {collect, spawn_if_there_is_a_slot},
         .after = use_and_drop)
