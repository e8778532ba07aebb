#include "calls.h"

#include "inline_calls.h"
#include "world.h"

static void ended_reservation(entreg_status status) {
    world.reservation_ends += status == ENTREG_OK;
}

static void call_spawn(void) {
    spawn(world.stopped);
}

static void call_spawn_many(void) {
    CHECK(entreg_spawn_many(world.stopped, world.pool, (const uint64_t[]){1, 1, 1}, 3,
                            world.spawned) == ENTREG_OK);
    for (int at = 0; at < 3; at++) {
        record(world.spawned[at], false);
    }
}

static void call_reserve_and_cancel(void) {
    CHECK(entreg_cancel(world.stopped, reserve(world.stopped)) == ENTREG_OK);
}

static void call_reserve_at(void) {
    entreg_handle handle;
    if (entreg_reserve_at(world.stopped, world.pool, 14, &handle, NULL) == ENTREG_OK) {
        CHECK(entreg_cancel(world.stopped, handle) == ENTREG_OK);
    }
}

static void call_publish(void) {
    ended_reservation(entreg_publish(world.stopped, world.reserved));
}

static void call_cancel_all(void) {
    if (entreg_pool_cancel_all(world.stopped, world.pool) != 0) {
        world.reservation_ends++;
        world
            .ledger[entreg_handle_index(world.reserved)][entreg_handle_generation(world.reserved)] =
            UNBORN;
    }
}

static void call_publish_at_tick(void) {
    const entreg_handle handle = reserve(world.stopped);
    record(handle, false);
    CHECK(entreg_publish_at_tick(world.stopped, handle) == ENTREG_OK);
}

static void call_kill(void) {
    const bool won = inline_kill(world.stopped, world.target) == ENTREG_OK;
    world.target_kills += won;
}

static void call_kill_at_tick(void) {
    const bool won = entreg_kill_at_tick(world.stopped, world.target) == ENTREG_OK;
    world.target_kills += won;
}

static void call_kill_many(void) {
    const size_t won = entreg_kill_many(world.stopped, &world.target, 1, NULL);
    world.target_kills += (uint32_t)won;
}

static void call_link_kill(void) {
    const bool won = entreg_link_kill(world.stopped, &world.link, NULL) == ENTREG_OK;
    world.target_kills += won;
}

static void call_move(void) {
    entreg_move(world.stopped, world.target, ZONE);
}

static void call_drop(void) {
    CHECK(entreg_drop(world.stopped, world.held) == ENTREG_OK);
}

static void call_section(void) {
    const entreg_section section = entreg_enter(world.stopped);
    void *payload;
    size_t found = entreg_resolve_many(section, world.pool, &world.target, 1, &payload, NULL);
    const bool held = entreg_hold(section, world.pool, world.target, NULL) == ENTREG_OK;
    CHECK(entreg_kill(world.stopped, spawn(world.stopped)) == ENTREG_OK);
    CHECK(!held || entreg_drop(world.stopped, world.target) == ENTREG_OK);
    CHECK(found == 0 || *(uint64_t *)payload == 1);
    entreg_leave(section);
}

static entreg_handle try_inline_spawn(void) {
    entreg_handle handle;
    const entreg_status status = inline_spawn(world.stopped, world.pool, &handle);
    if (status == ENTREG_OK) {
        record(handle, false);
    } else { /* Only thieves can leave it no slot. */
        CHECK((trial.kind & STEALING) && trial.steps >= trial.stop_at);
        CHECK(status == ENTREG_WAITING || status == ENTREG_FULL);
    }
    return handle;
}

static void call_spawn_as(void) {
    try_inline_spawn();
}

/* Most of its spawns and kills are wholly inline, in a pool that allows it. Its kills fill more
 * than one of the smallest blocks, and it leaves with slots to give back. */
static void call_busy_section(void) {
    enum { COUNT = 9 };
    entreg_handle own[COUNT];
    const entreg_section section = entreg_enter(world.stopped);
    for (int at = 0; at < COUNT; at++) {
        own[at] = try_inline_spawn();
    }
    for (int at = 1; at < COUNT; at++) {
        CHECK(own[at] == ENTREG_NULL || inline_kill(world.stopped, own[at]) == ENTREG_OK);
    }
    call_kill();
    entreg_leave(section);
}

static void call_import(void) {
    import(world.stopped);
}

static void call_save_entities(void) {
    const entreg_handle chosen[] = {world.target, world.child};
    const entreg_snapshot_options options = {.entities = chosen, .entity_count = 2};
    uint8_t bytes[1024];
    size_t size;
    CHECK(entreg_save_with(world.stopped, &options, bytes, sizeof bytes, &size, NULL) == ENTREG_OK);
}

static void call_set_parent(void) {
    const entreg_status status = entreg_set_parent(world.stopped, world.child, world.target);
    CHECK(status == ENTREG_OK || status == ENTREG_STALE);
}

/* The others cancel this reservation, and may leave its slot to the stopped worker. */
static void call_early_requests(void) {
    const entreg_status moved = entreg_move(world.stopped, world.reserved, ZONE);
    const entreg_status adopted = entreg_set_parent(world.stopped, world.reserved, world.target);
    CHECK((moved == ENTREG_OK && adopted == ENTREG_OK) || world.reservation_ends == 1);
}

static void call_cancel_with_requests(void) {
    const entreg_handle handle = reserve(world.stopped);
    CHECK(entreg_move(world.stopped, handle, ZONE) == ENTREG_OK);
    CHECK(entreg_cancel(world.stopped, handle) == ENTREG_OK);
}

static void call_next_group(void) {
    const entreg_section section = entreg_enter(world.stopped);
    entreg_iter pass = entreg_iterate(section, world.pool, 0, UINT32_MAX);
    entreg_group group;
    CHECK(entreg_next_group(&pass, &group));
    entreg_leave(section);
}

static void call_hold_pool(void) {
    entreg_pool_hold *hold;
    CHECK(entreg_hold_pool(world.stopped, world.pool, &hold) == ENTREG_OK);
    check_held(hold);
    CHECK(entreg_drop_pool(world.stopped, hold) == ENTREG_OK);
}

static void call_drop_pool(void) {
    CHECK(entreg_drop_pool(world.stopped, world.pool_hold) == ENTREG_OK);
}

static void call_trim(void) {
    const size_t bytes = entreg_pool_trim(world.stopped, world.pool);
    CHECK(bytes != 0 || trial.steps >= trial.stop_at); /* Only the others can leave it nothing. */
}

static void call_visit_mirror(void) {
    const entreg_pool_config config = {
        .tag = ENTREG_MAX_TAG, .capacity = 3, .parents = true, .mirror = true};
    trial.phase = SETTING_UP;
    CHECK_OK(entreg_pool_create(world.registry, &config, &world.mirror));
    trial.phase = WATCHING;
    visit_mirror(world.stopped, 0);
}

static void call_attach_and_detach(void) {
    CHECK(entreg_attach(world.registry, "late", &world.late) == ENTREG_OK);
    CHECK(entreg_detach(world.late) == ENTREG_OK);
}

static void call_collect(void) {
    entreg_collect(world.stopped, SIZE_MAX);
}

static void call_tick(void) {
    CHECK(entreg_tick(world.stopped, DELAY_NS) == ENTREG_OK);
}

static void call_drain(void) {
    CHECK(entreg_drain(world.stopped, NULL) == ENTREG_WAITING); /* the held one */
}

const struct call calls[] = {
    {"spawn", call_spawn, SMALL, false},
    {"ENTREG_SPAWN_AS", call_spawn_as, PLAIN | STEALING, false},
    {"spawn_many", call_spawn_many, SMALL, false},
    {"reserve and cancel", call_reserve_and_cancel, SMALL, false},
    {"reserve_at", call_reserve_at, SMALL | STEALING, false},
    {"pool_cancel_all", call_cancel_all, SMALL, false},
    {"publish", call_publish, SMALL, false},
    {"publish_at_tick", call_publish_at_tick, SMALL, false},
    {"kill", call_kill, SMALL | STEALING, false},
    {"kill_at_tick", call_kill_at_tick, SMALL, false},
    {"kill_many", call_kill_many, SMALL, false},
    {"link_kill", call_link_kill, ZONED, false},
    {"move", call_move, ZONED, false},
    {"drop", call_drop, SMALL, false},
    {"enter, hold, spawn, kill and leave", call_section, SMALL, false},
    {"attach and detach", call_attach_and_detach, ZONED, false},
    {"a busy section", call_busy_section, SMALL | ROOMY | STEALING, false},
    {"import and publish", call_import, FEATURED | PLAIN, false},
    {"a save of chosen entities", call_save_entities, FEATURED, true},
    {"set_parent", call_set_parent, FEATURED, false},
    {"move and set_parent of a reservation", call_early_requests, FEATURED, false},
    {"reserve, move and cancel", call_cancel_with_requests, ZONED, false},
    {"next_group", call_next_group, FEATURED, false},
    {"hold_pool, next_held and held", call_hold_pool, FEATURED | PLAIN, false},
    {"drop_pool", call_drop_pool, FEATURED | PLAIN, false},
    {"trim", call_trim, FEATURED | PLAIN, false},
    {"a stay in a mirror", call_visit_mirror, PLAIN, false},
    {"collect", call_collect, SMALL | STEALING, false},
    {"tick", call_tick, SMALL | STEALING, true},
    {"drain", call_drain, SMALL, true},
};

const size_t call_count = sizeof calls / sizeof *calls;
