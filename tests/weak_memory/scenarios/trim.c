/* A trim discards no page that is in use, and never makes a pool seem full. The world's `discard`
 * overwrites the pages, so a use that is not ordered with it is a data race. */
#include "weak_memory/scenario.h"

/* Each payload has a page to itself. */
#define PAGED(slots)                                                                               \
    { .capacity = (slots), .payload_align = 4096 }

static void trim(entreg_worker *worker) {
    SOMETIMES(entreg_pool_trim(worker, world.pool) != 0);
}

static void newcomer_is_intact(entreg_worker *worker) {
    must_resolve(worker, world.entities[2] != ENTREG_NULL ? world.entities[2] : must_spawn(worker));
}

static void recycle_both(entreg_worker *worker) {
    kill_both_in_a_section(worker);
    collect(worker);
}

SCENARIO(a_trim_never_wipes_a_spawn, "trim free", .pool = PAGED(2), .entities = 2,
         .before = recycle_both, .threads = {trim, spawn_if_free}, .after = newcomer_is_intact)

SCENARIO(a_trim_never_wipes_a_spawn_from_a_log, "trim ready", .no_finalizer = true,
         .pool = PAGED(2), .entities = 2, .before = recycle_both,
         .threads = {trim, spawn_in_a_section}, .after = newcomer_is_intact)

SCENARIO(a_trim_comes_after_the_finalizer, "trim free", .pool = PAGED(1), .entities = 1,
         .before = kill_first, .threads = {trim, collect})

static void try_to_tick(entreg_worker *worker) {
    const entreg_status status = entreg_tick(worker, 1);
    CHECK(SOMETIMES(status == ENTREG_OK) || status == ENTREG_BUSY);
    world.wins = status == ENTREG_OK;
}

static void lane_gets_the_lowest_slot(entreg_worker *worker) {
    if (world.wins == 0) {
        tick(worker);
    }
    CHECK(entreg_handle_index(must_spawn(worker)) == 0);
}

/* The next tick must refill the lane with slot 0, which is free and worth a trim. */
static void empty_the_lane(entreg_worker *worker) {
    kill_first(worker);
    tick(worker);
    tick(worker);
    must_spawn(worker);
}

SCENARIO(a_trim_changes_no_deterministic_handle, "trim trims lanes",
         .registry = {.lanes = 1, .lag_ticks = 1},
         .pool = {.capacity = 3, .lane_quota = 1, .payload_align = 4096}, .entities = 1,
         .before = empty_the_lane, .threads = {trim, try_to_tick},
         .after = lane_gets_the_lowest_slot)

/* ---- Features' tables. Each has more than two pages, so the middle slot's page is all its own.
 * That slot is recycled before the tick has seen its death ---- */

enum { FAMILY_SLOTS = 384, ZONED_SLOTS = 384 };

static void recycle_a_parent(entreg_worker *worker) {
    world.entities[0] = must_spawn_at(worker, FAMILY_SLOTS / 2);
    world.entities[1] = must_spawn_at(worker, 0);
    CHECK(entreg_set_parent(worker, world.entities[1], world.entities[0]) == ENTREG_OK);
    tick(worker);
    kill_first_and_collect(worker);
}

static void child_has_died(entreg_worker *worker) {
    (void)worker;
    CHECK(!entreg_is_alive(world.pool, world.entities[1]));
}

SCENARIO(a_trim_leaves_a_dead_parent_to_the_tick, "trim parent flag requests",
         .pool = {.capacity = FAMILY_SLOTS, .parents = true}, .before = recycle_a_parent,
         .threads = {trim, advance}, .after = child_has_died)

static void forget_a_parent(entreg_worker *worker) {
    recycle_a_parent(worker);
    tick(worker);
    tick(worker);
}

static void trim_and_reuse(entreg_worker *worker) {
    trim(worker);
    CHECK(entreg_kill(worker, must_spawn_at(worker, FAMILY_SLOTS / 2)) == ENTREG_OK);
}

static void ask_about_the_old_parent(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    CHECK(entreg_parent_of(section, world.entities[0]) == ENTREG_NULL);
    CHECK(entreg_children_of(section, world.entities[0], NULL, 0) == 0);
    entreg_leave(section);
}

SCENARIO(asking_about_a_family_reads_nothing_that_a_trim_discards, "trim parent",
         .pool = {.capacity = FAMILY_SLOTS, .parents = true}, .before = forget_a_parent,
         .threads = {trim_and_reuse, ask_about_the_old_parent})

static void trim_and_reserve(entreg_worker *worker) {
    trim(worker);
    CHECK(entreg_reserve_at(worker, world.pool, FAMILY_SLOTS / 2, &world.entities[2], NULL) ==
          ENTREG_OK);
}

static void forget_a_parent_and_spawn(entreg_worker *worker) {
    forget_a_parent(worker);
    world.entities[1] = must_spawn_at(worker, 1);
}

/* A client knows a parent's handle before another of its threads has mirrored that parent. */
static void join_the_expected_parent(entreg_worker *worker) {
    const entreg_handle expected = world.entities[0] + (UINT64_C(1) << 36);
    const entreg_status status = entreg_set_parent(worker, world.entities[1], expected);
    CHECK(SOMETIMES(status == ENTREG_OK) || status == ENTREG_WAITING);
    advance(worker);
    CHECK(entreg_is_alive(world.pool, world.entities[1]));
}

static void cancel_the_parent(entreg_worker *worker) {
    CHECK(entreg_cancel(worker, world.entities[2]) == ENTREG_OK);
}

SCENARIO(a_reserved_parent_gets_its_child_after_the_trim, "trim parent",
         .pool = {.capacity = FAMILY_SLOTS, .parents = true}, .before = forget_a_parent_and_spawn,
         .threads = {trim_and_reserve, join_the_expected_parent}, .after = cancel_the_parent)

enum { HELD_SLOTS = 1152 };

static void recycle_a_holdable_entity(entreg_worker *worker) {
    world.entities[0] = must_spawn_at(worker, HELD_SLOTS / 2);
    kill_first_and_collect(worker);
}

static void trim_and_replace(entreg_worker *worker) {
    trim(worker);
    must_spawn_at(worker, HELD_SLOTS / 2);
}

static void drop_a_stale_handle(entreg_worker *worker) {
    CHECK(entreg_drop(worker, world.entities[0]) == ENTREG_INVALID);
}

SCENARIO(a_stale_drop_reads_nothing_that_a_trim_discards, "trim drop",
         .pool = {.capacity = HELD_SLOTS, .holds = true}, .before = recycle_a_holdable_entity,
         .threads = {trim_and_replace, drop_a_stale_handle})

static void recycle_a_member(entreg_worker *worker) {
    world.entities[0] = must_spawn_at(worker, ZONED_SLOTS / 2);
    CHECK(entreg_move(worker, world.entities[0], 1) == ENTREG_OK);
    tick(worker);
    kill_first_and_collect(worker);
}

static void slot_is_in_no_zone(entreg_worker *worker) {
    CHECK(entreg_zone_count(world.pool, 1) == 0);
    const entreg_handle successor = must_spawn_at(worker, ZONED_SLOTS / 2);
    uint64_t present;
    uint64_t pending;
    const entreg_section section = entreg_enter(worker);
    CHECK(entreg_zone_of(section, world.pool, successor, &present, &pending) == ENTREG_OK);
    CHECK(present == ENTREG_NO_ZONE && pending == ENTREG_NO_ZONE);
    entreg_leave(section);
}

SCENARIO(a_trim_leaves_a_dead_member_to_the_tick, "trim zones flag requests",
         .pool = {.capacity = ZONED_SLOTS, .max_loaded_zones = 1}, .before = recycle_a_member,
         .threads = {trim, advance}, .after = slot_is_in_no_zone)

/* In a deterministic registry only a cancel frees a slot before the tick has seen it. The lane gets
 * the lower half of the slots back, and the last cancel is in the middle of the upper half.
 * That one has a child, so the tick writes its node. */
static void cancel_on_a_free_page(entreg_worker *worker) {
    enum { SLOTS = 2 * FAMILY_SLOTS, LAST = SLOTS - FAMILY_SLOTS / 2 };
    entreg_handle handles[SLOTS];
    const entreg_handle child = must_spawn(worker);
    for (uint32_t at = 1; at < SLOTS; at++) {
        if (at == FAMILY_SLOTS) {
            tick(worker);
        }
        CHECK(entreg_reserve(worker, world.pool, &handles[at], NULL) == ENTREG_OK);
    }
    CHECK(entreg_set_parent(worker, child, handles[LAST]) == ENTREG_OK);
    for (uint32_t at = 1; at < SLOTS; at++) {
        CHECK(at == LAST || entreg_cancel(worker, handles[at]) == ENTREG_OK);
    }
    tick(worker);
    CHECK(entreg_cancel(worker, handles[LAST]) == ENTREG_OK);
}

SCENARIO(a_trim_comes_after_a_deterministic_ticks_use_of_a_table, "trim trims", .broad = true,
         .registry = {.lanes = 1, .lag_ticks = 1},
         .pool = {.capacity = 2 * FAMILY_SLOTS, .lane_quota = FAMILY_SLOTS, .parents = true},
         .before = cancel_on_a_free_page, .threads = {trim, try_to_tick})
