/* A handle comes back to a mirror while another thread still uses its first stay. */
#include "weak_memory/scenario.h"

#define SHIP (UINT64_C(1) << 36 | 1)
#define TURRET (SHIP + (1 << 10))

/* The ledger takes each handle once, and it spawns in smaller pools. */
#define MIRROR(has_parents)                                                                        \
    .no_finalizer = true, .pool = {.capacity = 5, .parents = (has_parents), .mirror = true}

enum { FIRST_STAY = 1, SECOND_STAY };

static bool arrive(entreg_worker *worker, entreg_handle handle, uint32_t stay) {
    void *payload;
    const entreg_status status = entreg_reserve_exact(worker, handle, &payload);
    CHECK(status == ENTREG_OK || status == ENTREG_WAITING);
    if (status == ENTREG_OK) {
        *(struct unit *)payload = (struct unit){INTACT, stay};
        CHECK(entreg_publish(worker, handle) == ENTREG_OK);
    }
    return status == ENTREG_OK;
}

static void both_arrive(entreg_worker *worker) {
    CHECK(arrive(worker, SHIP, FIRST_STAY) && arrive(worker, TURRET, FIRST_STAY));
}

static void come_back(entreg_worker *worker) {
    collect(worker);
    world.wins += SOMETIMES(arrive(worker, SHIP, SECOND_STAY));
}

static void leave_and_come_back(entreg_worker *worker) {
    CHECK(entreg_kill(worker, SHIP) == ENTREG_OK);
    come_back(worker);
}

/** Returns 0 if the ship does not resolve. */
static uint32_t stay_of_ship(entreg_section section) {
    const struct unit *ship = entreg_resolve(section, world.pool, SHIP);
    return inspect(SHIP, ship) ? ship->note : 0;
}

static void read_twice(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    if (SOMETIMES(stay_of_ship(section) == FIRST_STAY)) {
        CHECK(stay_of_ship(section) != SECOND_STAY);
    }
    entreg_leave(section);
}

SCENARIO(a_section_sees_only_one_stay_of_a_handle, "stay", MIRROR(false), .before = both_arrive,
         .threads = {leave_and_come_back, read_twice})

/* ---- A tick that is late ---- */

static void arrive_dying(entreg_worker *worker) {
    both_arrive(worker);
    CHECK(entreg_kill_at_tick(worker, SHIP) == ENTREG_OK);
}

static void clear_and_come_back(entreg_worker *worker) {
    CHECK(entreg_pool_clear(worker, world.pool) == ENTREG_OK);
    come_back(worker);
}

static void second_stay_lives(entreg_worker *worker) {
    (void)worker;
    CHECK(entreg_is_alive(world.pool, SHIP) == (world.wins != 0));
}

SCENARIO(a_late_tick_never_kills_the_next_stay, "stay", MIRROR(false), .broad = true,
         .before = arrive_dying, .threads = {clear_and_come_back, advance},
         .after = second_stay_lives)

static void mount_on_first_stay(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    world.result =
        stay_of_ship(section) == FIRST_STAY && entreg_set_parent(worker, TURRET, SHIP) == ENTREG_OK;
    entreg_leave(section);
}

static void arrive_as_a_family(entreg_worker *worker) {
    both_arrive(worker);
    mount_on_first_stay(worker);
    advance(worker);
}

static void mounted_turret_dies(entreg_worker *worker) {
    advance(worker);
    CHECK(entreg_is_alive(world.pool, TURRET) == !SOMETIMES(world.result != 0));
    second_stay_lives(worker);
}

SCENARIO(a_tick_never_gives_a_child_to_the_next_stay, "await awaited", MIRROR(true),
         .before = arrive_as_a_family, .threads = {leave_and_come_back, advance},
         .after = mounted_turret_dies)

static void leave_tick_and_come_back(entreg_worker *worker) {
    CHECK(entreg_kill(worker, SHIP) == ENTREG_OK);
    advance(worker);
    come_back(worker);
}

SCENARIO(a_late_request_never_names_the_next_stay, "await", MIRROR(true), .before = both_arrive,
         .threads = {leave_tick_and_come_back, mount_on_first_stay}, .after = mounted_turret_dies)

/* ---- A child that is still reserved ---- */

#define CARRIER (SHIP + (2 << 10))

static void reserve_on_the_ship(entreg_worker *worker) {
    CHECK(arrive(worker, SHIP, FIRST_STAY));
    CHECK(entreg_reserve_exact(worker, TURRET, NULL) == ENTREG_OK);
    CHECK(entreg_set_parent(worker, TURRET, SHIP) == ENTREG_OK);
    advance(worker);
}

static void mount_on_a_newcomer(entreg_worker *worker) {
    CHECK(arrive(worker, CARRIER, FIRST_STAY));
    CHECK(entreg_set_parent(worker, TURRET, CARRIER) == ENTREG_OK);
}

static void published_turret_lives(entreg_worker *worker) {
    CHECK(entreg_publish(worker, TURRET) == ENTREG_OK);
    advance(worker);
    CHECK(entreg_is_alive(world.pool, TURRET));
}

SCENARIO(a_new_parent_never_seems_to_have_left, "parent", MIRROR(true),
         .before = reserve_on_the_ship, .threads = {mount_on_a_newcomer, advance},
         .after = published_turret_lives)
