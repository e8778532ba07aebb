/* Requests for a parent, against the tick and the death of either side. */
#include "weak_memory/scenario.h"

#define CHILD world.entities[0]
#define PARENT world.entities[1]
#define NEWCOMER world.entities[2]

#define FAMILY(slots)                                                                              \
    { .capacity = (slots), .parents = true }

static entreg_handle parent_of(entreg_worker *worker, entreg_handle child) {
    const entreg_section section = entreg_enter(worker);
    const entreg_handle parent = entreg_parent_of(section, child);
    entreg_leave(section);
    return parent;
}

static size_t child_count(entreg_worker *worker, entreg_handle parent) {
    const entreg_section section = entreg_enter(worker);
    const size_t count = entreg_children_of(section, parent, NULL, 0);
    entreg_leave(section);
    return count;
}

static void request(entreg_worker *worker) {
    SOMETIMES(entreg_set_parent(worker, CHILD, PARENT) == ENTREG_OK);
}

static void start_as_a_family(entreg_worker *worker) {
    request(worker);
    advance(worker);
}

static void request_the_newcomer(entreg_worker *worker) {
    CHECK(entreg_set_parent(worker, CHILD, NEWCOMER) == ENTREG_OK);
}

static void request_a_new_parent(entreg_worker *worker) {
    NEWCOMER = must_spawn(worker);
    request_the_newcomer(worker);
}

static void child_has_the_new_parent(entreg_worker *worker) {
    advance(worker);
    CHECK(entreg_is_alive(world.pool, CHILD) && parent_of(worker, CHILD) == NEWCOMER);
    CHECK(child_count(worker, NEWCOMER) == 1 && child_count(worker, PARENT) == 0);
}

SCENARIO(a_new_parent_never_seems_dead_to_the_tick, "parent", .pool = FAMILY(3), .entities = 2,
         .before = request, .threads = {request_a_new_parent, advance},
         .after = child_has_the_new_parent)

static void lowest_handle_won(entreg_worker *worker) {
    tick(worker);
    CHECK(parent_of(worker, CHILD) == (PARENT < NEWCOMER ? PARENT : NEWCOMER));
}

SCENARIO(the_lowest_parent_wins_in_a_deterministic_registry, "parent lanes",
         .registry = {.lanes = 2, .lag_ticks = 1},
         .pool = {.capacity = 8, .lane_quota = 3, .parents = true}, .entities = 3,
         .threads = {request, request_the_newcomer}, .after = lowest_handle_won)

/* ---- The parent dies ---- */

static void kill_parent_and_advance(entreg_worker *worker) {
    kill_second(worker);
    advance(worker);
}

static void child_dies(entreg_worker *worker) {
    advance(worker);
    CHECK(!entreg_is_alive(world.pool, CHILD));
}

SCENARIO(a_request_that_races_the_parents_death_dooms_the_child, "parent", .pool = FAMILY(2),
         .entities = 2, .threads = {request, kill_parent_and_advance}, .after = child_dies)

static void see_the_family(entreg_worker *worker) {
    CHECK(parent_of(worker, CHILD) == PARENT && child_count(worker, PARENT) == 1);
}

SCENARIO(a_family_is_as_the_last_tick_left_it_beside_its_killer, "parent", .pool = FAMILY(2),
         .entities = 2, .before = start_as_a_family,
         .threads = {kill_both_in_a_section, see_the_family})

static void replace_parent(entreg_worker *worker) {
    kill_second_and_collect(worker);
    spawn_if_free(worker);
}

static void newcomer_inherits_nothing(entreg_worker *worker) {
    child_dies(worker);
    CHECK(NEWCOMER == ENTREG_NULL || entreg_is_alive(world.pool, NEWCOMER));
    CHECK(child_count(worker, NEWCOMER) == 0);
}

SCENARIO(a_parents_successor_inherits_no_child, "parent", .broad = true, .pool = FAMILY(2),
         .entities = 2, .before = request, .threads = {replace_parent, advance},
         .after = newcomer_inherits_nothing)

/* ---- The child dies ---- */

static void replace_child(entreg_worker *worker) {
    entreg_kill(worker, CHILD);
    collect(worker);
    spawn_if_free(worker);
}

static void newcomer_has_no_parent(entreg_worker *worker) {
    newcomer_inherits_nothing(worker);
    CHECK(parent_of(worker, NEWCOMER) == ENTREG_NULL && child_count(worker, PARENT) == 0);
}

SCENARIO(a_late_request_never_reaches_the_childs_successor, "parent", .pool = FAMILY(2),
         .entities = 2, .threads = {replace_child, request}, .after = newcomer_has_no_parent)

SCENARIO(a_late_tick_gives_the_childs_successor_no_parent, "parent", .broad = true,
         .pool = FAMILY(2), .entities = 2, .before = request, .threads = {replace_child, advance},
         .after = newcomer_has_no_parent)

static void replace_child_and_request(entreg_worker *worker) {
    replace_child(worker);
    entreg_set_parent(worker, NEWCOMER, PARENT);
}

static void newcomer_has_the_parent(entreg_worker *worker) {
    advance(worker);
    CHECK(NEWCOMER == ENTREG_NULL || parent_of(worker, NEWCOMER) == PARENT);
}

SCENARIO(a_late_tick_never_takes_the_successors_request, "parent", .broad = true, .pool = FAMILY(2),
         .entities = 2, .before = request, .threads = {replace_child_and_request, advance},
         .after = newcomer_has_the_parent)

static void leave_an_orphan(entreg_worker *worker) {
    start_as_a_family(worker);
    kill_second(worker);
}

/* The orphan's slot is then the only one that a newcomer can find in a log. */
static void replace_the_parent(entreg_worker *worker) {
    leave_an_orphan(worker);
    collect(worker);
    must_spawn(worker);
}

SCENARIO(a_late_tick_never_kills_an_orphans_successor, "parent", .broad = true, .pool = FAMILY(3),
         .entities = 2, .before = replace_the_parent, .threads = {replace_child, advance},
         .after = newcomer_has_no_parent)

static void kill_child_at_tick(entreg_worker *worker) {
    SOMETIMES(entreg_kill_at_tick(worker, CHILD) == ENTREG_OK);
}

static void see_the_orphan_die(entreg_worker *worker) {
    advance(worker);
    CHECK(entreg_state_of(world.registry, CHILD) == ENTREG_STATE_DEAD);
}

SCENARIO(an_orphan_that_is_dying_dies_in_the_same_tick, "parent", .pool = FAMILY(2), .entities = 2,
         .before = leave_an_orphan, .threads = {kill_child_at_tick, see_the_orphan_die})
