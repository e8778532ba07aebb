#include "world.h"

#include "common/reclaimers.h"

enum { BURST = 40 };

struct world world;

static bool is_plain(void) {
    return trial.kind == PLAIN || trial.kind == ROOMY;
}

static uint32_t capacity(void) {
    return trial.kind == ROOMY ? ROOMY_CAPACITY : CAPACITY;
}

/* ---- The ledger ---- */

void record(entreg_handle handle, bool finalized) {
    CHECK(entreg_handle_generation(handle) < GENERATIONS);
    const uint32_t index = entreg_handle_index(handle);
    CHECK(world.ledger[index][entreg_handle_generation(handle)] ==
          (finalized ? PUBLISHED : UNBORN));
    world.ledger[index][entreg_handle_generation(handle)] = finalized ? FINALIZED : PUBLISHED;
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)context;
    CHECK(*(uint64_t *)payload == 1);
    *(uint64_t *)payload = 0;
    record(handle, true);
}

entreg_handle spawn(entreg_worker *worker) {
    entreg_handle handle;
    CHECK(entreg_spawn(worker, world.pool, &(uint64_t){1}, &handle) == ENTREG_OK);
    record(handle, false);
    return handle;
}

entreg_handle reserve(entreg_worker *worker) {
    entreg_handle handle;
    void *payload;
    CHECK(entreg_reserve(worker, world.pool, &handle, &payload) == ENTREG_OK);
    *(uint64_t *)payload = 1;
    return handle;
}

void import(entreg_worker *worker) {
    entreg_mapping map[2];
    size_t count;
    CHECK_OK(
        entreg_import(worker, NULL, world.snapshot, world.snapshot_size, map, 2, &count, NULL));
    CHECK(count == 2);
    for (size_t at = 0; at < count; at++) {
        record(map[at].imported, false);
        CHECK_OK(entreg_publish(worker, map[at].imported));
    }
}

/** Adds the last tick's journal to the totals, unless that is done already. */
static void tally_journal(void) {
    entreg_stats stats;
    entreg_journal journal;
    CHECK(entreg_get_stats(world.registry, &stats) == ENTREG_OK);
    if (trial.kind == FEATURED && stats.ticks != world.ticks_tallied) {
        CHECK(entreg_pool_get_journal(world.pool, &journal) == ENTREG_OK);
        world.ticks_tallied = stats.ticks;
        world.births_listed += journal.born_count;
        world.deaths_listed += journal.died_count;
    }
}

static entreg_status others_tick(uint64_t elapsed_ns) {
    tally_journal();
    const entreg_status status = entreg_tick(world.other, elapsed_ns);
    tally_journal();
    return status;
}

static void check_payloads(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    for (entreg_iter pass = entreg_iterate(section, world.pool, 0, UINT32_MAX);
         entreg_next(&pass);) {
        CHECK(*(uint64_t *)pass.payload == 1);
    }
    entreg_leave(section);
}

void check_held(const entreg_pool_hold *hold) {
    for (entreg_handle handle = ENTREG_NULL;
         (handle = entreg_next_held(hold, handle)) != ENTREG_NULL;) {
        CHECK(*(uint64_t *)entreg_held(hold, handle) == 1);
    }
}

/** Filling a roomy pool would take too long, so there it asks for each of the lowest slots. */
static void check_that_no_slot_is_lost(void) {
    for (uint32_t index = 0; index < CAPACITY; index++) {
        if (trial.kind == ROOMY) {
            entreg_handle handle;
            CHECK(entreg_reserve_at(world.other, world.pool, index, &handle, NULL) == ENTREG_OK);
        } else {
            spawn(world.other);
        }
    }
    CHECK(trial.kind == ROOMY || entreg_spawn(world.other, world.pool, NULL, NULL) == ENTREG_FULL);
}

void audit_ledger(void) {
    CHECK(world.target_kills == 1 && world.reservation_ends == 1);
    entreg_drop(world.other, world.held);
    entreg_drop_pool(world.other, world.pool_hold);
    CHECK(others_tick(0) == ENTREG_OK);
    CHECK(trial.kind != FEATURED || !entreg_is_alive(world.pool, world.child));
    check_payloads(world.other);
    entreg_pool_clear(world.other, world.pool);
    if (trial.kind == FEATURED) { /* One tick lists the deaths, and the next lets go of them. */
        CHECK(others_tick(0) == ENTREG_OK && others_tick(0) == ENTREG_OK);
    }
    CHECK(entreg_drain(world.other, NULL) == ENTREG_OK);
    CHECK(others_tick(0) == ENTREG_OK && entreg_zone_count(world.pool, ZONE) == 0);

    entreg_pool_stats stats;
    entreg_pool_get_stats(world.pool, &stats);
    CHECK(stats.free == capacity() && stats.holds == 0 && stats.corpses == 0 && stats.held == 0);
    uint64_t finalized = 0;
    for (uint32_t index = 0; !is_plain() && index < CAPACITY; index++) {
        for (uint32_t generation = 0; generation < GENERATIONS; generation++) {
            CHECK(world.ledger[index][generation] != PUBLISHED);
            finalized += world.ledger[index][generation] == FINALIZED;
        }
    }
    CHECK(trial.kind != FEATURED ||
          (world.births_listed == finalized && world.deaths_listed == finalized));
    check_that_no_slot_is_lost();
}

/* ---- What the others do meanwhile ---- */

void visit_mirror(entreg_worker *worker, uint32_t index) {
    const entreg_handle handle = UINT64_C(1) << 36 | index << 10 | ENTREG_MAX_TAG;
    const entreg_status status = entreg_reserve_exact(worker, handle, NULL);
    CHECK(status == ENTREG_OK || (index == 0 && status != ENTREG_INVALID));
    if (status == ENTREG_OK) {
        CHECK_OK(entreg_set_parent(worker, handle, handle));
        CHECK_OK(entreg_publish(worker, handle));
        CHECK_OK(entreg_kill(worker, handle));
    }
}

void others_work(void) {
    entreg_worker *worker;
    CHECK(entreg_attach(world.registry, "passer-by", &worker) == ENTREG_OK);
    for (uint32_t round = 0; round < 2; round++) {
        if (world.mirror) {
            visit_mirror(worker, 0);
            visit_mirror(worker, 1 + round);
        }
        const entreg_section section = entreg_enter(worker);
        const entreg_handle own[] = {spawn(worker), spawn(worker), spawn(worker), reserve(worker)};
        record(own[3], false);
        CHECK((is_plain() ? entreg_publish(worker, own[3])
                          : entreg_publish_into(worker, own[3], ZONE)) == ENTREG_OK);
        entreg_pool_hold *pool_hold;
        CHECK(entreg_hold_pool(worker, world.pool, &pool_hold) == ENTREG_OK);
        entreg_set_parent(worker, world.child, world.target);
        CHECK(entreg_cancel(worker, reserve(worker)) == ENTREG_OK);
        CHECK(entreg_hold(section, world.pool, own[0], NULL) == ENTREG_OK);
        CHECK(entreg_kill_at_tick(worker, own[0]) == ENTREG_OK);
        CHECK(entreg_kill_many(worker, own, 4, NULL) == 3);

        const uint64_t *payload = entreg_link_follow(section, world.pool, &world.link, NULL);
        entreg_move(worker, world.target, ZONE);
        world.target_kills += entreg_kill(worker, world.target) == ENTREG_OK;
        if (world.reservation_ends == 0 && entreg_cancel(worker, world.reserved) == ENTREG_OK) {
            world.reservation_ends++;
            world.ledger[entreg_handle_index(world.reserved)]
                        [entreg_handle_generation(world.reserved)] = UNBORN;
        }
        entreg_collect(world.other, SIZE_MAX);
        CHECK(!payload || *payload == 1);
        entreg_leave(section);

        const entreg_status status = others_tick(DELAY_NS);
        CHECK(status == ENTREG_OK || (status == ENTREG_BUSY && trial.holds_ticking));
        CHECK(entreg_drop(world.other, own[0]) == ENTREG_OK);
        CHECK(entreg_held(pool_hold, own[1]) != NULL);
        check_held(pool_hold);
        CHECK(entreg_drop_pool(worker, pool_hold) == ENTREG_OK);
        entreg_collect(world.other, SIZE_MAX);
    }
    import(worker);
    entreg_pool_trim(worker, world.pool);
    spawn(worker); /* This one lives on, so that a late discard would show. */
    CHECK(entreg_detach(worker) == ENTREG_OK);
}

/* ---- The start of a trial ---- */

/** Leaves pages for a trim, and ready slots in a log. */
static void spawn_and_recycle_a_burst(entreg_worker *worker) {
    entreg_handle burst[BURST];
    for (int at = 0; at < BURST; at++) {
        burst[at] = spawn(worker);
    }
    CHECK(entreg_kill_many(worker, burst, BURST, NULL) == BURST);
    CHECK(others_tick(0) == ENTREG_OK && others_tick(0) == ENTREG_OK);
}

static void save_a_family(entreg_worker *worker) {
    const entreg_handle family[] = {spawn(worker), spawn(worker)};
    entreg_set_parent(worker, family[1], family[0]);
    entreg_move(worker, family[1], ZONE);
    CHECK_OK(others_tick(0));
    CHECK_OK(entreg_save(worker, world.snapshot, SNAPSHOT_ROOM, &world.snapshot_size, NULL));
}

void open_world(const entreg_pool_config *pool) {
    world = (struct world){0};
    const entreg_config config = {.max_workers = 4, .reclaimer = reclaimer_named(trial.reclaimer)};
    CHECK(entreg_create(&config, &world.registry) == ENTREG_OK &&
          entreg_pool_create(world.registry, pool, &world.pool) == ENTREG_OK &&
          entreg_attach(world.registry, "stopped", &world.stopped) == ENTREG_OK &&
          entreg_attach(world.registry, "other", &world.other) == ENTREG_OK);
}

void make_world(void) {
    const entreg_column column = {.name = "column", .size = sizeof(uint64_t)};
    const entreg_pool_config pool = {.capacity = capacity(),
                                     .payload_size = sizeof(uint64_t),
                                     .payload_align = trial.kind == ROOMY ? 0 : 256,
                                     .max_loaded_zones = !is_plain(),
                                     .journal = trial.kind == FEATURED,
                                     .parents = trial.kind == FEATURED,
                                     .column_count = trial.kind == FEATURED,
                                     .columns = &column,
                                     .max_pool_holds = 3,
                                     .shards = trial.kind == ROOMY ? 1 : 0,
                                     .holds = true,
                                     .self_contained = true,
                                     .finalize = is_plain() ? NULL : finalize};
    open_world(&pool);

    entreg_worker *worker = world.other;
    save_a_family(worker);
    world.target = spawn(worker);
    entreg_link_set(&world.link, world.target);
    world.child = spawn(worker);
    world.held = spawn(worker);
    const entreg_handle pool_held = spawn(worker);
    CHECK(entreg_hold_pool(worker, world.pool, &world.pool_hold) == ENTREG_OK);
    entreg_kill(worker, pool_held);
    world.reserved = reserve(worker);
    record(world.reserved, false);
    const entreg_section section = entreg_enter(worker);
    CHECK(entreg_hold(section, world.pool, world.held, NULL) == ENTREG_OK);
    entreg_leave(section);
    entreg_kill(worker, world.held);
    spawn_and_recycle_a_burst(worker);
    entreg_pool_set_delay(world.pool, trial.delay_ns);

    for (int tick = 0; tick < 2; tick++) {
        entreg_advance(worker, DELAY_NS);
        tally_journal();
        const entreg_handle pending = reserve(worker);
        record(pending, false);
        entreg_publish_at_tick(worker, pending);
        const entreg_handle parent = spawn(worker);
        entreg_set_parent(worker, spawn(worker), parent);
        entreg_kill(worker, parent);
        entreg_kill_at_tick(worker, spawn(worker));
        entreg_move(worker, spawn(worker), ZONE);
    }
}
