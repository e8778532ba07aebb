/* tick_budget spreads the recycling of a deterministic registry over several ticks. */
#include "snapshot_helpers.h"
#include "snapshot_parser.h"

#include "common/random.h"

#include <stdlib.h>

enum { LAG = 2, LANES = 4 };

static struct ledger ledger;

static struct world open_budgeted(uint32_t budget, entreg_pool_config config) {
    config.self_contained = true;
    config.lane_quota = config.lane_quota != 0 ? config.lane_quota : config.capacity;
    return open_world_with((entreg_config){.lanes = 1, .lag_ticks = LAG, .tick_budget = budget},
                           with_ledger(&ledger, config));
}

/** Returns how many entities the tick has finalized. */
static size_t counted_tick(const struct world *world) {
    const size_t before = ledger.count;
    tick(world, 1);
    cr_assert_null(entreg_validate(world->registry));
    return ledger.count - before;
}

static void kill_backwards(const struct world *world, const entreg_handle *handles, size_t count) {
    while (count != 0) {
        ASSERT_OK(entreg_kill(world->worker, handles[--count]));
    }
}

Test(tick_budget, an_ordinary_registry_refuses_it) {
    const entreg_config config = {.tick_budget = 1};
    entreg_registry *registry;
    ASSERT_STATUS(entreg_create(&config, &registry), ENTREG_INVALID);
    assert_sentence(entreg_config_problem(&config), "tick_budget");
}

Test(tick_budget, each_tick_finalizes_and_frees_exactly_the_budget_until_none_wait) {
    enum { CROWD = 500 };
    static const uint32_t budgets[] = {1, 7, 63, 64, 499, 500, 501, UINT32_MAX, 0};
    for (size_t at = 0; at < COUNT_OF(budgets); at++) {
        const struct world world =
            open_budgeted(budgets[at], (entreg_pool_config){.capacity = CROWD});
        free(spawn_crowd(&world, world.pool, CROWD));
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        for (uint32_t frame = 0; frame < LAG; frame++) {
            ASSERT_EQ(counted_tick(&world), 0);
        }
        ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);
        for (uint32_t left = CROWD; left != 0;) {
            const uint32_t share = budgets[at] != 0 && budgets[at] < left ? budgets[at] : left;
            ASSERT_EQ(counted_tick(&world), share);
            left -= share;
            ASSERT_STATS(world.pool, .waiting = left, .free = CROWD - left);
        }
        free(spawn_crowd(&world, world.pool, CROWD));
        close_world(&world);
    }
}

Test(tick_budget, pools_share_it_by_age_then_by_tag_and_then_by_slot) {
    enum { HALF = 10, BUDGET = 3 };
    const entreg_pool_config config = {.capacity = 2 * HALF, .lane_quota = 2 * HALF};
    const struct world world = open_budgeted(BUDGET, config);
    entreg_pool *second = add_pool(&world, with_ledger(&ledger, config));
    entreg_handle *low = spawn_crowd(&world, world.pool, config.capacity);
    entreg_handle *high = spawn_crowd(&world, second, config.capacity);
    kill_backwards(&world, high + HALF, HALF);
    tick(&world, 1);
    kill_backwards(&world, high, HALF);
    kill_backwards(&world, low + HALF, HALF);
    tick(&world, 1);
    kill_backwards(&world, low, HALF);
    for (size_t left = 4 * (size_t)HALF; left != 0;) {
        const size_t share = left < BUDGET ? left : BUDGET;
        ASSERT_EQ(counted_tick(&world), share);
        left -= share;
    }
    const entreg_handle *const order[] = {high + HALF, low + HALF, high, low};
    for (size_t at = 0; at < ledger.count; at++) {
        ASSERT_EQ(ledger.entries[at].handle, order[at / HALF][at % HALF]);
    }
    free(low);
    free(high);
    close_world(&world);
}

Test(tick_budget, fixed_and_retiring_slots_and_those_with_no_finalizer_count_too) {
    enum { SLOTS = 6 };
    const struct world world = open_world_with(
        (entreg_config){.lanes = 1, .lag_ticks = 1, .tick_budget = 1},
        (entreg_pool_config){
            .capacity = SLOTS, .fixed_slots = 1, .generation_bits = 1, .lane_quota = SLOTS});
    entreg_handle fixed;
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 0, &fixed, NULL));
    ASSERT_OK(entreg_publish(world.worker, fixed));
    free(spawn_crowd(&world, world.pool, SLOTS - 1));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    for (uint32_t done = 0; done <= SLOTS; done++) {
        tick(&world, 1);
        ASSERT_STATS(world.pool, .waiting = SLOTS - done, .retired = done);
    }
    close_world(&world);
}

Test(tick_budget, every_slot_of_a_pool_can_be_overdue_since_a_different_tick) {
    const uint32_t slots = on_urcu() ? 100 : 3000; /* Each tick waits for a grace period. */
    const struct world world = open_budgeted(1, (entreg_pool_config){.capacity = slots + 10});
    const entreg_pool_config config = {
        .capacity = slots, .lane_quota = slots, .self_contained = true};
    entreg_pool *second = add_pool(&world, with_ledger(&ledger, config));
    free(spawn_crowd(&world, world.pool, slots + 10));
    entreg_handle *crowd = spawn_crowd(&world, second, slots);
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    for (size_t at = slots; at != 0; at--) {
        ASSERT_OK(entreg_kill(world.worker, crowd[at - 1]));
        tick(&world, 1);
    }
    ASSERT_STATS(second, .waiting = slots);
    const struct snapshot snapshot = save_world(&world);
    cr_assert_geq(parse_snapshot(snapshot).count[FIELD_OVERDUE_ROW], slots - LAG);
    restore_world(&world, snapshot);
    cr_assert_null(entreg_validate(world.registry));
    await_recycling(&world, second, 0);
    for (size_t at = 0; at < slots; at++) {
        ASSERT_EQ(ledger.entries[ledger.count - 1 - at].handle, crowd[at]);
    }
    free(snapshot.bytes);
    free(crowd);
    close_world(&world);
}

/* ---- Snapshots ---- */

enum { WAVES = 3, WAVE = 20, SLOW = 2, OVERDUE = WAVES * WAVE - WAVES * SLOW };

/** Three rows are overdue. The later a wave has died, the lower its slots are. */
static struct world open_overdue(void) {
    const struct world world = open_budgeted(SLOW, (entreg_pool_config){.capacity = 100});
    entreg_handle *crowd = spawn_crowd(&world, world.pool, WAVES * WAVE + 1);
    for (size_t frame = 0; frame < WAVES + LAG; frame++) {
        if (frame < WAVES) {
            kill_backwards(&world, crowd + (WAVES - 1 - frame) * WAVE, WAVE);
        }
        tick(&world, 1);
    }
    ASSERT_EQ(pool_stats(world.pool).waiting, OVERDUE);
    free(crowd);
    return world;
}

Test(tick_budget, a_restore_keeps_the_order_and_follows_its_own_registrys_budget) {
    const struct world saved = open_overdue();
    const struct snapshot snapshot = save_world(&saved);
    const uint64_t hash = entreg_hash(saved.registry);
    ASSERT_EQ(parse_snapshot(snapshot).count[FIELD_OVERDUE_ROW], WAVES);
    const struct ledger_entry *expected = &ledger.entries[ledger.count];
    for (size_t done = 0; done < OVERDUE; done += SLOW) {
        tick(&saved, 1);
    }
    static const uint32_t budgets[] = {SLOW, 1, 27, 0};
    for (size_t at = 0; at < COUNT_OF(budgets); at++) {
        const struct world world =
            open_budgeted(budgets[at], (entreg_pool_config){.capacity = 100});
        for (size_t frame = 0; frame < at; frame++) {
            tick(&world, 1); /* Its own past must not matter. */
        }
        restore_world(&world, snapshot);
        ASSERT_EQ(entreg_hash(world.registry), hash);
        cr_assert(saves_as(&world, snapshot));
        const struct ledger_entry *actual = &ledger.entries[ledger.count];
        const size_t share = budgets[at] != 0 ? budgets[at] : OVERDUE;
        for (size_t done = 0; done < OVERDUE; done += share) {
            ASSERT_EQ(counted_tick(&world), share);
        }
        cr_assert_arr_eq(actual, expected, OVERDUE * sizeof *actual);
        ASSERT_EQ(entreg_hash(world.registry) == entreg_hash(saved.registry), share == SLOW);
        close_world(&world);
    }
    free(snapshot.bytes);
    close_world(&saved);
}

Test(tick_budget, a_destroy_finalizes_the_overdue_once) {
    const struct world world = open_overdue();
    close_world(&world);
    ASSERT_EQ(ledger.count, WAVES * WAVE + 1);
    for (size_t at = 0; at < ledger.count; at++) {
        ASSERT_EQ(ledger_count_of(&ledger, ledger.entries[at].handle), 1);
    }
}

#define OVERDUE_BY(ticks) (UINT32_C(1) << 31 | (ticks))

Test(tick_budget, the_hash_covers_how_long_a_row_is_overdue) {
    const struct world world = open_overdue();
    const uint64_t hash = entreg_hash(world.registry);
    const struct snapshot snapshot = save_world(&world);
    const struct snapshot older = forge_snapshot(
        snapshot, parse_snapshot(snapshot).first[FIELD_OVERDUE_ROW], OVERDUE_BY(1U << 30));
    restore_world(&world, older);
    cr_assert_neq(entreg_hash(world.registry), hash);
    ASSERT_EQ(counted_tick(&world), SLOW);
    const struct snapshot later = save_world(&world); /* The age stays at its limit. */
    restore_world(&world, later);
    await_recycling(&world, world.pool, 0);
    free(snapshot.bytes);
    free(older.bytes);
    free(later.bytes);
    close_world(&world);
}

Test(tick_budget, forged_overdue_rows_are_refused) {
    static const struct {
        uint32_t offset, value; /* of the u32 that is replaced, from the start of the first row */
    } cases[] = {
        {0, OVERDUE_BY(0)},              /* the next row is older */
        {0, OVERDUE_BY((1U << 30) + 1)}, /* above the limit */
        {0, WAVES - 1},                  /* no mark */
        {0, UINT32_MAX},
        {4, WAVES * WAVE},     /* alive */
        {4, 2 * WAVE},         /* free */
        {4, 0},                /* also in another row */
        {4, WAVES * WAVE - 1}, /* twice in this one */
        {4, 100},              /* beyond the capacity */
        {4, OVERDUE_BY(1)},
        {4, UINT32_MAX},
    };
    const struct world world = open_overdue();
    const struct snapshot snapshot = save_world(&world);
    const size_t row = parse_snapshot(snapshot).first[FIELD_OVERDUE_ROW];
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        const struct snapshot forged =
            forge_snapshot(snapshot, row + cases[at].offset, cases[at].value);
        assert_refused(&world, NO_OPTIONS, forged, "contradict", 1);
        free(forged.bytes);
    }
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- With every feature, and any number of workers ---- */

enum { FRAMES = 60, GAME_BUDGET = 9, GAME_SLOTS = 2000, SPAWNS = 12 };

struct match {
    struct world world;
    uint32_t workers;
    uint64_t frame;
    entreg_journal journal;
    _Atomic uint32_t failures;
};

/** Each lane kills, moves and adopts among its own share of the newly born, and spawns. */
static void play_lanes(const struct thread *thread) {
    struct match *match = thread->context;
    entreg_pool *pool = match->world.pool;
    const entreg_journal journal = match->journal;
    for (uint32_t lane = thread->number; lane < LANES; lane += match->workers) {
        match->failures += entreg_set_lane(thread->worker, lane) != ENTREG_OK;
        const entreg_section section = entreg_enter(thread->worker);
        for (size_t at = lane; at < journal.born_count; at += LANES) {
            const uint64_t choice = random_mix(journal.born[at] ^ match->frame) % 8;
            if (choice < 4) {
                entreg_kill_at_tick(thread->worker, journal.born[at]);
            } else if (choice < 6) {
                entreg_set_parent(thread->worker, journal.born[at], journal.born[at / 2]);
            } else {
                entreg_move(thread->worker, journal.born[at], choice);
            }
        }
        for (uint64_t value = 0; value < SPAWNS; value++) {
            entreg_handle handle;
            const entreg_status status =
                ENTREG_SPAWN_AS(uint64_t, thread->worker, pool, &value, &handle);
            match->failures += status == ENTREG_INVALID;
        }
        entreg_leave(section);
    }
}

static struct world open_match(void) {
    return open_world_with(
        (entreg_config){.lanes = LANES, .lag_ticks = LAG, .tick_budget = GAME_BUDGET},
        with_all_features(with_ledger(&ledger, (entreg_pool_config){.capacity = GAME_SLOTS,
                                                                    .payload_align = 256,
                                                                    .reuse_delay_ns = 3,
                                                                    .self_contained = true})));
}

/** Sums up each frame's hash and finalizers. A `disturbed` match trims and changes registry. */
static void play_match(uint32_t workers, bool disturbed, uint64_t sums[FRAMES]) {
    struct match match = {.world = open_match(), .workers = workers};
    for (; match.frame < FRAMES; match.frame++) {
        match.journal = journal_of(match.world.pool);
        run_threads(match.world.registry, workers, play_lanes, &match);
        if (match.frame == FRAMES / 2) {
            ASSERT_OK(entreg_pool_clear(match.world.worker, match.world.pool));
        }
        const size_t finalized = counted_tick(&match.world);
        cr_assert_leq(finalized, GAME_BUDGET);
        uint64_t sum = entreg_hash(match.world.registry);
        for (size_t at = ledger.count - finalized; at < ledger.count; at++) {
            sum = random_mix(sum ^ ledger.entries[at].handle) + ledger.entries[at].value;
        }
        sums[match.frame] = sum;
        if (disturbed && match.frame % 7 == 6) {
            const struct snapshot snapshot = save_world(&match.world);
            cr_assert(match.frame < 7 || parse_snapshot(snapshot).count[FIELD_OVERDUE_ROW] != 0);
            close_world(&match.world);
            match.world = open_match();
            restore_world(&match.world, snapshot);
            free(snapshot.bytes);
        } else if (disturbed) {
            entreg_pool_trim(match.world.worker, match.world.pool);
        }
    }
    ASSERT_EQ(match.failures, 0);
    close_world(&match.world);
}

Test(tick_budget, workers_trims_and_restores_change_no_hash_and_no_finalizer) {
    uint64_t expected[FRAMES];
    uint64_t actual[FRAMES];
    play_match(1, false, expected);
    for (uint32_t workers = 1; workers <= LANES; workers++) {
        play_match(workers, workers % 2, actual);
        cr_assert_arr_eq(actual, expected, sizeof actual, "%u workers", workers);
    }
}
