/* Movers against the tick, killers and each other. */
#include "weak_memory/scenario.h"

enum { HOME = 10, EAST = 20, WEST = 30 };

#define ZONED(slots)                                                                               \
    { .capacity = (slots), .max_loaded_zones = 2 }

struct zones {
    uint64_t present, pending;
};

static struct zones zones_of(entreg_worker *worker, entreg_handle handle) {
    struct zones zones;
    const entreg_section section = entreg_enter(worker);
    entreg_zone_of(section, world.pool, handle, &zones.present, &zones.pending);
    entreg_leave(section);
    return zones;
}

static size_t members(uint64_t zone) {
    return entreg_zone_count(world.pool, zone);
}

static void move_east(entreg_worker *worker) {
    SOMETIMES(entreg_move(worker, world.entities[0], EAST) == ENTREG_OK);
}

static void move_west(entreg_worker *worker) {
    CHECK(entreg_move(worker, world.entities[0], WEST) == ENTREG_OK);
}

static void start_at_home(entreg_worker *worker) {
    CHECK(entreg_move(worker, world.entities[0], HOME) == ENTREG_OK);
    tick(worker);
}

static void start_on_the_way_east(entreg_worker *worker) {
    start_at_home(worker);
    move_east(worker);
}

static void ends_in_the_west(entreg_worker *worker) {
    tick(worker);
    CHECK(zones_of(worker, world.entities[0]).present == WEST);
    CHECK(members(WEST) == 1 && members(EAST) == 0 && members(HOME) == 0);
}

SCENARIO(a_move_beside_the_tick_is_not_lost, "requests zones", .pool = ZONED(1), .entities = 1,
         .before = start_on_the_way_east, .threads = {move_west, tick}, .after = ends_in_the_west)

SCENARIO(a_move_beside_the_tick_is_not_lost_under_an_upper_bit, "requests zones", .pool = ZONED(65),
         .entities = 1, .before = start_on_the_way_east, .threads = {move_west, tick},
         .after = ends_in_the_west)

static void ends_in_one_zone(entreg_worker *worker) {
    tick(worker);
    CHECK(members(zones_of(worker, world.entities[0]).present) == 1);
    CHECK(members(WEST) + members(EAST) == 1 && members(HOME) == 0);
}

SCENARIO(racing_movers_leave_one_membership, "zones", .pool = ZONED(1), .entities = 1,
         .before = start_at_home, .threads = {move_east, move_west, tick},
         .after = ends_in_one_zone)

static void see_it_bound_east(entreg_worker *worker) {
    const struct zones zones = zones_of(worker, world.entities[0]);
    CHECK(zones.pending == EAST);
    CHECK(SOMETIMES(zones.present == EAST) || zones.present == HOME);
}

SCENARIO(a_request_never_seems_to_vanish, "owner", .pool = ZONED(1), .entities = 1,
         .before = start_on_the_way_east, .threads = {tick, see_it_bound_east})

/** Leaves world.entities[0] reserved, with EAST as its saved zone. */
static void import_from_the_east(entreg_worker *worker) {
    static char snapshot[1024];
    size_t size;
    size_t count;
    entreg_mapping row;
    move_east(worker);
    tick(worker);
    CHECK(entreg_save(worker, snapshot, sizeof snapshot, &size, NULL) == ENTREG_OK);
    CHECK(entreg_import(worker, NULL, snapshot, size, &row, 1, &count, NULL) == ENTREG_OK);
    record_entity(world.entities[0] = row.imported);
}

static void import_and_publish(entreg_worker *worker) {
    import_from_the_east(worker);
    CHECK(entreg_publish(worker, world.entities[0]) == ENTREG_OK);
}

static void see_it_arrive_in_the_east(entreg_worker *worker) {
    const struct zones zones = zones_of(worker, world.entities[0]);
    CHECK(zones.pending == EAST);
    CHECK(SOMETIMES(zones.present == EAST) || zones.present == ENTREG_NO_ZONE);
}

#define IMPORTABLE                                                                                 \
    { .capacity = 2, .max_loaded_zones = 2, .self_contained = true }

SCENARIO(a_saved_zone_never_seems_to_vanish, "owner", .pool = IMPORTABLE, .entities = 1,
         .before = import_and_publish, .threads = {tick, see_it_arrive_in_the_east})

static void publish_into_the_west(entreg_worker *worker) {
    CHECK(entreg_publish_into(worker, world.entities[0], WEST) == ENTREG_OK);
}

static void import_beside_a_request(entreg_worker *worker) {
    const entreg_handle original = world.entities[0];
    import_from_the_east(worker);
    CHECK(entreg_move(worker, original, HOME) == ENTREG_OK);
}

static void was_never_in_the_east(entreg_worker *worker) {
    CHECK(members(EAST) + members(HOME) == 1);
    tick(worker);
    CHECK(zones_of(worker, world.entities[0]).present == WEST);
}

SCENARIO(publishing_into_a_zone_beside_the_tick_skips_the_saved_zone, "zones", .pool = IMPORTABLE,
         .entities = 1, .before = import_beside_a_request, .threads = {publish_into_the_west, tick},
         .after = was_never_in_the_east)

static void zones_are_empty(entreg_worker *worker) {
    tick(worker);
    CHECK(members(HOME) == 0 && members(EAST) == 0);
}

SCENARIO(an_entity_killed_on_the_move_is_in_no_zone, "zones", .pool = ZONED(1), .entities = 1,
         .before = start_at_home, .threads = {move_east, kill_first, tick},
         .after = zones_are_empty)

/* ---- The slot's next entity ---- */

static void successor_has_no_zone(entreg_worker *worker) {
    zones_are_empty(worker);
    const struct zones zones = zones_of(worker, world.entities[1]);
    CHECK(zones.present == ENTREG_NO_ZONE && zones.pending == ENTREG_NO_ZONE);
}

SCENARIO(a_late_mover_never_moves_the_successor, "zones", .pool = ZONED(1), .entities = 1,
         .before = start_at_home, .threads = {replace_first, move_east},
         .after = successor_has_no_zone)

SCENARIO(a_late_tick_never_moves_the_successor, "zones", .pool = ZONED(1), .entities = 1,
         .before = start_on_the_way_east, .threads = {replace_first, advance},
         .after = successor_has_no_zone)

/* ---- Passes ---- */

static void load_home(entreg_worker *worker) {
    CHECK(entreg_zone_load(world.pool, HOME) == ENTREG_OK);
    start_at_home(worker);
}

static void visit_home(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    entreg_iter pass = entreg_iterate_zone(section, world.pool, HOME);
    if (SOMETIMES(entreg_next(&pass))) {
        CHECK(pass.handle == world.entities[0] && inspect(pass.handle, pass.payload));
    }
    entreg_leave(section);
}

SCENARIO(a_zones_pass_never_visits_the_successor, "zones", .pool = ZONED(1), .entities = 1,
         .before = load_home, .threads = {replace_first, visit_home})
