/* Requests for a reserved entity's zone and parent, against a cancel, a publish and the tick. */
#include "weak_memory/scenario.h"

#define PARENT world.entities[0]
#define CHILD world.entities[1]
#define NEWCOMER world.entities[2]

enum { ZONE = 4, OTHER_ZONE = 6 };

#define TWO_SLOTS .pool = {.capacity = 2, .parents = true, .max_loaded_zones = 1}, .entities = 1

static void check_place(entreg_worker *worker, entreg_handle handle, entreg_handle parent,
                        uint64_t zone) {
    const entreg_section section = entreg_enter(worker);
    uint64_t present;
    CHECK(entreg_zone_of(section, world.pool, handle, &present, NULL) == ENTREG_OK);
    CHECK(present == zone && entreg_parent_of(section, handle) == parent);
    entreg_leave(section);
}

/* ---- A cancel ---- */

static void reserve_to_cancel(entreg_worker *worker) {
    CHECK(entreg_reserve(worker, world.pool, &CHILD, NULL) == ENTREG_OK);
}

static void try_to_move(entreg_worker *worker) {
    SOMETIMES(entreg_move(worker, CHILD, ZONE) == ENTREG_OK);
}

static void try_to_adopt(entreg_worker *worker) {
    SOMETIMES(entreg_set_parent(worker, CHILD, PARENT) == ENTREG_OK);
}

static void try_both(entreg_worker *worker) {
    try_to_move(worker);
    try_to_adopt(worker);
}

static void cancel_and_replace(entreg_worker *worker) {
    CHECK(entreg_cancel(worker, CHILD) == ENTREG_OK);
    spawn_if_free(worker);
}

static void newcomer_inherits_nothing(entreg_worker *worker) {
    NEWCOMER = NEWCOMER != ENTREG_NULL ? NEWCOMER : must_spawn(worker);
    CHECK(entreg_validate(world.registry) == NULL);
    advance(worker);
    check_place(worker, NEWCOMER, ENTREG_NULL, ENTREG_NO_ZONE);
}

SCENARIO(a_request_that_races_a_cancel_never_reaches_the_successor, "announce request-done",
         TWO_SLOTS, .before = reserve_to_cancel, .threads = {cancel_and_replace, try_both},
         .after = newcomer_inherits_nothing)

static void fill_and_cancel(entreg_worker *worker) {
    ((struct unit *)entreg_reserved_payload(world.pool, CHILD))->note = NOTE;
    CHECK(entreg_cancel(worker, CHILD) == ENTREG_OK);
}

static void try_to_move_and_replace(entreg_worker *worker) {
    try_to_move(worker);
    try_to_spawn(worker);
}

SCENARIO(a_requester_frees_the_slot_after_the_cancellers_writes, "announce", TWO_SLOTS,
         .before = reserve_to_cancel, .threads = {fill_and_cancel, try_to_move_and_replace},
         .after = newcomer_inherits_nothing)

SCENARIO(a_cancel_passes_through_the_hands_of_two_requesters, "announce request-done",
         .broad = true, TWO_SLOTS, .before = reserve_to_cancel,
         .threads = {try_to_move_and_replace, try_to_adopt, fill_and_cancel},
         .after = newcomer_inherits_nothing)

/* ---- A publish and the tick ---- */

static void reserve_child(entreg_worker *worker) {
    CHILD = must_reserve(worker);
}

static void mount(entreg_worker *worker) {
    CHECK(entreg_set_parent(worker, CHILD, PARENT) == ENTREG_OK);
    CHECK(entreg_move(worker, CHILD, ZONE) == ENTREG_OK);
}

static void publish_and_advance(entreg_worker *worker) {
    CHECK(entreg_publish(worker, CHILD) == ENTREG_OK);
    advance(worker);
}

static void child_is_mounted(entreg_worker *worker) {
    advance(worker);
    check_place(worker, CHILD, PARENT, ZONE);
}

SCENARIO(a_request_that_races_a_publish_is_carried_out, "announce publish", .broad = true,
         TWO_SLOTS, .before = reserve_child, .threads = {mount, publish_and_advance},
         .after = child_is_mounted)

static void make_pending(entreg_worker *worker) {
    reserve_child(worker);
    CHECK(entreg_publish_at_tick(worker, CHILD) == ENTREG_OK);
}

static void advance_publishes(entreg_worker *worker) {
    advance(worker);
    CHECK(entreg_is_alive(world.pool, CHILD));
}

SCENARIO(a_request_does_not_keep_the_tick_from_publishing, "announce publish", .broad = true,
         TWO_SLOTS, .before = make_pending, .threads = {mount, advance_publishes},
         .after = child_is_mounted)

static void mount_and_hand_over(entreg_worker *worker) {
    mount(worker);
    CHECK(entreg_publish_at_tick(worker, CHILD) == ENTREG_OK);
}

static void advance_publishes_it_mounted(entreg_worker *worker) {
    advance(worker);
    if (SOMETIMES(entreg_is_alive(world.pool, CHILD))) {
        check_place(worker, CHILD, PARENT, ZONE);
    }
}

SCENARIO(the_tick_that_publishes_an_entity_also_mounts_it, "publish requests", .broad = true,
         TWO_SLOTS, .before = reserve_child,
         .threads = {mount_and_hand_over, advance_publishes_it_mounted}, .after = child_is_mounted)

static void move_elsewhere_and_hand_over(entreg_worker *worker) {
    CHECK(entreg_move(worker, CHILD, OTHER_ZONE) == ENTREG_OK);
    CHECK(entreg_publish_at_tick(worker, CHILD) == ENTREG_OK);
}

static void lowest_zone_won(entreg_worker *worker) {
    tick(worker);
    check_place(worker, CHILD, PARENT, ZONE);
}

SCENARIO(the_lowest_early_request_wins_in_a_deterministic_registry, "announce lanes",
         .registry = {.lanes = 2, .lag_ticks = 1},
         .pool = {.capacity = 8, .lane_quota = 3, .parents = true, .max_loaded_zones = 1},
         .entities = 1, .before = reserve_child, .threads = {mount, move_elsewhere_and_hand_over},
         .after = lowest_zone_won)
