/* What a save or a restore refuses, each time with a sentence and with nothing changed. */
#include "snapshot_helpers.h"

#include <stdlib.h>
#include <string.h>

static struct ledger ledger;

static void assert_restore_gives(const struct world *world, struct snapshot snapshot,
                                 entreg_status status, const char *phrase) {
    const uint64_t hash = entreg_hash(world->registry);
    const size_t finalized = ledger.count;
    const char *problem = NULL;
    ASSERT_STATUS(entreg_restore(world->worker, snapshot.bytes, snapshot.size, &problem), status);
    assert_sentence(problem, phrase);
    ASSERT_EQ(entreg_hash(world->registry), hash);
    ASSERT_EQ(ledger.count, finalized);
}

static void assert_save_gives(const struct world *world, entreg_status status, const char *phrase) {
    uint8_t buffer[4096];
    size_t size = 1;
    const char *problem = NULL;
    ASSERT_STATUS(entreg_save(world->worker, buffer, sizeof buffer, &size, &problem), status);
    assert_sentence(problem, phrase);
    ASSERT_EQ(size, 0);
}

static void assert_both_busy(const struct world *world, struct snapshot snapshot,
                             const char *phrase) {
    assert_save_gives(world, ENTREG_BUSY, phrase);
    assert_restore_gives(world, snapshot, ENTREG_BUSY, phrase);
}

static entreg_pool_config base_config(void) {
    return with_ledger(&ledger, (entreg_pool_config){.capacity = 200,
                                                     .reuse_delay_ns = 10,
                                                     .max_loaded_zones = 2,
                                                     .self_contained = true});
}

/** Members, corpses and loaded zones, so that there is something to lose. */
static void populate(const struct world *world) {
    for (uint64_t frame = 0; frame < 3; frame++) {
        ASSERT_OK(entreg_zone_load(world->pool, frame % 2));
        spawn_into(world, frame);
        ASSERT_OK(entreg_kill(world->worker, spawn_value(world->worker, world->pool, frame)));
        tick(world, 1);
    }
}

/* ---- Not between frames ---- */

Test(snapshot_refusals, both_are_busy_until_a_reservation_is_handed_over) {
    const struct world world = open_world_with((entreg_config){.lanes = 1}, base_config());
    const struct snapshot snapshot = save_world(&world);
    entreg_handle handle;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &handle, NULL));
    assert_both_busy(&world, snapshot, "reserved");
    ASSERT_OK(entreg_publish_at_tick(world.worker, handle));
    cr_assert_not(saves_as(&world, snapshot));
    restore_world(&world, snapshot);
    free(snapshot.bytes);
    close_world(&world);
}

Test(snapshot_refusals, a_reader_stops_only_a_restore_and_a_writer_both) {
    const struct world world = open_world(base_config());
    entreg_worker *other = add_worker(&world, "other");
    const entreg_handle handle = spawn(world.worker, world.pool);
    const struct snapshot snapshot = save_world(&world);
    entreg_section section = entreg_enter(world.worker);
    assert_restore_gives(&world, snapshot, ENTREG_BUSY, "section is open");
    entreg_leave(section);

    section = entreg_enter(other);
    cr_assert(saves_as(&world, snapshot));
    assert_restore_gives(&world, snapshot, ENTREG_BUSY, "section is open");
    ASSERT_OK(entreg_kill(other, handle));
    assert_both_busy(&world, snapshot, "spawned or killed");
    entreg_leave(section);

    section = entreg_enter(other);
    spawn(other, world.pool);
    assert_both_busy(&world, snapshot, "spawned or killed");
    entreg_leave(section);
    restore_world(&world, snapshot);
    free(snapshot.bytes);
    ASSERT_OK(entreg_detach(other));
    close_world(&world);
}

Test(snapshot_refusals, a_hold_stops_only_a_restore_and_is_not_saved) {
    const struct world world = open_world((entreg_pool_config){.holds = true});
    const entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_OK(entreg_hold(section, world.pool, handle, NULL));
    entreg_leave(section);
    ASSERT_OK(entreg_kill(world.worker, handle));
    tempt_recycling(&world);
    const struct snapshot snapshot = save_world(&world);
    assert_restore_gives(&world, snapshot, ENTREG_BUSY, "hold");
    ASSERT_OK(entreg_drop(world.worker, handle));
    restore_world(&world, snapshot);
    ASSERT_EQ(pool_stats(world.pool).waiting, 1);
    await_recycling(&world, world.pool, 0);
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- Arguments and hooks ---- */

Test(snapshot_refusals, a_buffer_that_is_too_small_is_untouched_and_learns_the_size) {
    for (uint32_t hooks = 0; hooks <= 1; hooks++) {
        const struct world world =
            open_world(hooks ? with_decimal_hooks(base_config()) : base_config());
        populate(&world);
        const struct snapshot snapshot = save_world(&world);
        memset(snapshot.bytes, 0xa5, snapshot.size);
        for (size_t room = 0; room < snapshot.size; room++) {
            size_t size;
            const char *problem;
            ASSERT_STATUS(entreg_save(world.worker, snapshot.bytes, room, &size, &problem),
                          ENTREG_FULL);
            ASSERT_EQ(size, snapshot.size);
            assert_sentence(problem, "too small");
        }
        for (size_t at = 0; at < snapshot.size; at++) {
            ASSERT_EQ(snapshot.bytes[at], 0xa5);
        }
        free(snapshot.bytes);
        close_world(&world);
    }
}

Test(snapshot_refusals, null_arguments_are_invalid) {
    const struct world world = open_world(base_config());
    uint8_t buffer[1000];
    size_t size;
    ASSERT_STATUS(entreg_save(NULL, buffer, sizeof buffer, &size, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_save(world.worker, NULL, sizeof buffer, &size, NULL), ENTREG_INVALID);
    ASSERT_STATUS(entreg_save(world.worker, buffer, sizeof buffer, NULL, NULL), ENTREG_INVALID);
    ASSERT_OK(entreg_save(world.worker, buffer, sizeof buffer, &size, NULL));
    ASSERT_STATUS(entreg_restore(NULL, buffer, size, NULL), ENTREG_INVALID);
    assert_restore_gives(&world, (struct snapshot){NULL, size}, ENTREG_INVALID, "NULL");
    close_world(&world);
}

Test(snapshot_refusals, a_finalizer_needs_hooks_or_self_contained_bytes) {
    entreg_pool_config config = base_config();
    const struct world declared = open_world(config);
    const struct snapshot snapshot = save_world(&declared);
    close_world(&declared);
    config.self_contained = false;
    const struct world world = open_world(config);
    assert_save_gives(&world, ENTREG_INVALID, "self_contained");
    assert_restore_gives(&world, snapshot, ENTREG_INVALID, "self_contained");
    free(snapshot.bytes);
    close_world(&world);
}

static size_t save_ever_more(entreg_handle handle, const void *payload, void *bytes, size_t room,
                             void *context) {
    (void)handle, (void)payload;
    const size_t size = ++*(size_t *)context;
    if (size <= room) {
        memset(bytes, '1', size);
    }
    return size;
}

Test(snapshot_refusals, a_save_hook_must_give_a_steady_size_below_2_to_the_32) {
    size_t last_size = 0;
    entreg_pool_config config = with_decimal_hooks((entreg_pool_config){.context = &last_size});
    config.save = save_ever_more;
    const struct world world = open_world(config);
    spawn(world.worker, world.pool);
    assert_save_gives(&world, ENTREG_INVALID, "same size");
#if SIZE_MAX > UINT32_MAX
    last_size = UINT32_MAX;
    assert_save_gives(&world, ENTREG_INVALID, "below 2^32");
#endif
    close_world(&world);
}

static bool refuse_thirteen(entreg_handle handle, const void *bytes, size_t size, void *context) {
    (void)context;
    ASSERT_EQ(entreg_handle_generation(handle), 1);
    return size != 2 || memcmp(bytes, "13", 2) != 0;
}

Test(snapshot_refusals, a_check_hook_can_refuse_before_anything_changes) {
    entreg_pool_config config = with_decimal_hooks(base_config());
    config.check = refuse_thirteen;
    const struct world world = open_world(config);
    populate(&world);
    const struct snapshot good = save_world(&world);
    spawn_value(world.worker, world.pool, 13);
    const struct snapshot bad = save_world(&world);
    restore_world(&world, good);
    assert_restore_gives(&world, bad, ENTREG_INVALID, "check hook");
    cr_assert(saves_as(&world, good));
    free(good.bytes);
    free(bad.bytes);
    close_world(&world);
}

/* ---- Damage ---- */

static void refuse_damage(uint32_t lanes,
                          void (*try_damage)(const struct world *, struct snapshot)) {
    const struct world world = open_world_with((entreg_config){.lanes = lanes}, base_config());
    populate(&world);
    if (lanes != 0) { /* a worn tag, so that both format versions are tried */
        entreg_pool *worn =
            add_pool(&world, (entreg_pool_config){.capacity = 3, .generation_bits = 1});
        spawn(world.worker, worn);
        ASSERT_OK(entreg_pool_destroy(worn));
    }
    const struct snapshot snapshot = save_world(&world);
    populate(&world);
    const struct snapshot later = save_world(&world);
    try_damage(&world, snapshot);
    cr_assert(saves_as(&world, later));
    restore_world(&world, snapshot);
    free(snapshot.bytes);
    free(later.bytes);
    close_world(&world);
}

/** Each in a buffer of its own, so that a sanitizer sees any read past the end. */
static void try_other_lengths(const struct world *world, struct snapshot snapshot) {
    for (size_t size = 1; size <= snapshot.size + 1; size++) {
        const struct snapshot cut = {calloc(size, 1), size};
        memcpy(cut.bytes, snapshot.bytes, size < snapshot.size ? size : snapshot.size);
        if (size != snapshot.size) {
            assert_restore_gives(world, cut, ENTREG_INVALID,
                                 size < snapshot.size ? "truncated" : "longer");
        }
        free(cut.bytes);
    }
    assert_restore_gives(world, (struct snapshot){snapshot.bytes, 0}, ENTREG_INVALID, "truncated");
}

Test(snapshot_refusals, every_truncation_is_refused) {
    refuse_damage(0, try_other_lengths);
    refuse_damage(2, try_other_lengths);
}

static void try_flips(const struct world *world, struct snapshot snapshot) {
    static const uint8_t masks[] = {1, 2, 4, 8, 16, 32, 64, 128, 255};
    for (size_t at = 0; at < snapshot.size; at++) {
        const char *phrase = at < 8 ? "does not hold" : at < 20 ? "snapshot" : "checksum";
        for (size_t mask = 0; mask < COUNT_OF(masks); mask++) {
            snapshot.bytes[at] ^= masks[mask];
            assert_restore_gives(world, snapshot, ENTREG_INVALID, phrase);
            snapshot.bytes[at] ^= masks[mask];
        }
    }
}

Test(snapshot_refusals, every_flipped_bit_and_byte_is_refused) {
    refuse_damage(0, try_flips);
    refuse_damage(2, try_flips);
}

static void try_next_version(const struct world *world, struct snapshot snapshot) {
    const uint8_t version = snapshot.bytes[8];
    snapshot.bytes[8] = 4;
    assert_restore_gives(world, snapshot, ENTREG_INVALID, "newer format version");
    snapshot.bytes[8] = version;
}

Test(snapshot_refusals, a_newer_version_is_refused_as_such) {
    refuse_damage(0, try_next_version);
}

/* ---- Mismatches ---- */

/** The pool that differs is the second, so the first would be overwritten by then. */
static struct world open_pair(entreg_config config, entreg_pool_config second) {
    const struct world world = open_world_with(config, base_config());
    add_pool(&world, second);
    populate(&world);
    return world;
}

static void assert_mismatch(struct snapshot snapshot, entreg_config config,
                            entreg_pool_config second, const char *phrase) {
    const struct world world = open_pair(config, second);
    populate(&world);
    const struct snapshot before = save_world(&world);
    assert_restore_gives(&world, snapshot, ENTREG_INVALID, phrase);
    cr_assert(saves_as(&world, before));
    free(before.bytes);
    close_world(&world);
}

Test(snapshot_refusals, each_mismatch_of_a_pool_has_its_sentence) {
    const struct world world =
        open_pair((entreg_config){0}, (entreg_pool_config){.max_loaded_zones = 2});
    entreg_pool *second = entreg_pool_of(world.registry, forge_handle(2, 0, 1));
    entreg_handle far;
    ASSERT_OK(entreg_reserve_at(world.worker, second, 100, &far, NULL));
    ASSERT_OK(entreg_cancel(world.worker, far));
    ASSERT_OK(entreg_zone_load(second, 1));
    ASSERT_OK(entreg_zone_load(second, 2));
    const struct snapshot snapshot = save_world(&world);

    const struct {
        entreg_pool_config config;
        const char *phrase;
    } cases[] = {
        {{.max_loaded_zones = 2, .tag = 3}, "other tags"},
        {{.max_loaded_zones = 2, .payload_size = 1}, "payload_size"},
        {{.max_loaded_zones = 2, .generation_bits = 26}, "generation_bits"},
        {{.max_loaded_zones = 2, .fixed_slots = 1}, "fixed_slots"},
        {{.max_loaded_zones = 2, .capacity = 100}, "capacity is too small"},
        {{.max_loaded_zones = 2, .capacity = 64}, "capacity is too small"},
        {{.max_loaded_zones = 1}, "max_loaded_zones is too small"},
        {{.max_loaded_zones = 0}, "zones"},
        {with_decimal_hooks((entreg_pool_config){.max_loaded_zones = 2}), "hooks"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_mismatch(snapshot, (entreg_config){0}, cases[at].config, cases[at].phrase);
    }
    entreg_pool *third = add_pool(&world, (entreg_pool_config){0});
    assert_restore_gives(&world, snapshot, ENTREG_INVALID, "other tags");
    ASSERT_OK(entreg_pool_destroy(third));
    ASSERT_OK(entreg_pool_destroy(second));
    assert_restore_gives(&world, snapshot, ENTREG_INVALID, "a pool that the registry lacks");
    free(snapshot.bytes);
    close_world(&world);
}

Test(snapshot_refusals, each_mismatch_of_a_deterministic_registry_has_its_sentence) {
    const entreg_config config = {.lanes = 2};
    const entreg_pool_config pool = {.capacity = 100};
    const struct world world = open_pair(config, pool);
    const struct snapshot snapshot = save_world(&world);
    close_world(&world);
    assert_mismatch(snapshot, (entreg_config){0}, pool, "lanes");
    assert_mismatch(snapshot, (entreg_config){.lanes = 3}, pool, "lanes");
    assert_mismatch(snapshot, (entreg_config){.lanes = 2, .lag_ticks = 7}, pool, "lag_ticks");
    assert_mismatch(snapshot, config, (entreg_pool_config){.capacity = 101}, "capacity differs");
    assert_mismatch(snapshot, config, (entreg_pool_config){.capacity = 100, .min_free = 1},
                    "min_free");
    free(snapshot.bytes);
}
