/* Writes those samples of the newest format version that do not exist yet: see README.md. It is a
 * Criterion program of its own so that it can use the harness, and no part of the test suite. */
#include "../samples.h"
#include "../snapshot_helpers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void write_snapshot(const char *path, struct snapshot snapshot) {
    FILE *file = fopen(path, "wbx"); /* The x makes this fail if the file exists. */
    cr_assert(file || errno == EEXIST, "cannot write %s", path);
    if (file) {
        ASSERT_EQ(fwrite(snapshot.bytes, 1, snapshot.size, file), snapshot.size);
        ASSERT_EQ(fclose(file), 0);
        cr_log_info("wrote %s", path);
    }
    free(snapshot.bytes);
}

Test(write, the_game) {
    static struct game game;
    open_lockstep_game(&game, SAMPLE_SEED, (struct schedule){.workers = 1});
    play_until(&game, SAMPLE_FRAME);
    write_snapshot(LOCKSTEP_SAMPLE_3, save_world(&game.world));
    close_world(&game.world);
}

static void spend(const struct world *world, entreg_handle handle) {
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, NULL));
    ASSERT_OK(entreg_cancel(world->worker, handle));
}

/** Its payload is 1000 more than its slot. */
static entreg_handle reserve_numbered(const struct world *world, entreg_handle handle) {
    void *payload;
    ASSERT_OK(entreg_reserve_exact(world->worker, handle, &payload));
    *(uint64_t *)payload = 1000 + entreg_handle_index(handle);
    return handle;
}

static entreg_handle add_ship(const struct world *world, uint32_t index, uint32_t generation,
                              uint64_t zone) {
    const entreg_handle handle = reserve_numbered(world, forge_handle(SHIP_TAG, index, generation));
    ASSERT_OK(entreg_publish_into(world->worker, handle, zone));
    return handle;
}

/** Destroys the tag's pool once it has issued generation 10. */
static void raise_floor(const struct world *world, uint32_t tag) {
    const entreg_handle handle = forge_handle(tag, 0, 10);
    spend(world, handle);
    ASSERT_OK(entreg_pool_destroy(entreg_pool_of(world->registry, handle)));
}

Test(write, the_ordinary_sample) {
    const struct world world = open_sample_world();
    add_pool(&world, (entreg_pool_config){.tag = DESTROYED_TAG});
    raise_floor(&world, DESTROYED_TAG);
    raise_floor(&world, CARGO_TAG);
    entreg_pool *cargo = add_pool(
        &world, with_decimal_hooks((entreg_pool_config){.tag = CARGO_TAG, .capacity = 16}));
    spawn_value(world.worker, cargo, 123456789012);

    entreg_pool_set_delay(world.pool, 100);
    ASSERT_OK(entreg_zone_load(world.pool, 40));
    ASSERT_OK(entreg_zone_load(world.pool, 10));
    add_ship(&world, 0, 1, ENTREG_NO_ZONE);
    add_ship(&world, 2, 5, 10);
    add_ship(&world, 3, 1, 10);
    add_ship(&world, 900, 7, ENTREG_MAX_ZONE);
    spend(&world, forge_handle(SHIP_TAG, 4, 3)); /* free again */
    spend(&world, forge_handle(SHIP_TAG, 5, 7)); /* retired */
    const entreg_handle dead = add_ship(&world, 64, 1, 10);
    const entreg_handle corpse = add_ship(&world, 65, 1, 10);
    const entreg_handle just_killed = add_ship(&world, 66, 1, 10);

    ASSERT_OK(entreg_kill(world.worker, dead));
    ASSERT_OK(entreg_advance(world.worker, 1000));
    ASSERT_OK(entreg_kill(world.worker, corpse));
    ASSERT_OK(entreg_advance(world.worker, 100));
    ASSERT_OK(entreg_kill(world.worker, just_killed));
    write_snapshot(ORDINARY_SAMPLE_3, save_world(&world));
    close_world(&world);
}

/** Its payload is 1000 more than its slot, its heat 1 more, and its ammo 2000 more. */
static entreg_handle add_turret(const struct world *world, uint32_t index, uint32_t generation) {
    const entreg_handle handle =
        reserve_numbered(world, forge_handle(TURRET_TAG, index, generation));
    ((uint8_t *)entreg_column_data(world->pool, 0))[index] = (uint8_t)(1 + index);
    *element_of(world->pool, 1, handle) = 2000 + index;
    ASSERT_OK(entreg_publish(world->worker, handle));
    return handle;
}

Test(write, the_features_sample_and_the_partial_and_patched_ones) {
    const struct world world = open_features_world();
    entreg_pool *worn = add_pool(
        &world, (entreg_pool_config){.tag = WORN_TAG, .capacity = 2, .generation_bits = 4});
    spend(&world, forge_handle(WORN_TAG, 1, 12));
    ASSERT_OK(entreg_pool_destroy(worn));

    for (uint32_t index = 64; index < 256; index++) {
        spend(&world, forge_handle(TURRET_TAG, index, 2)); /* a run of three groups */
    }
    const entreg_handle base = add_turret(&world, 0, 1);
    ASSERT_OK(entreg_set_parent(world.worker, add_turret(&world, 70, 3), base));
    ASSERT_OK(entreg_kill(world.worker, add_turret(&world, 2, 1)));
    tick(&world, 10);
    add_turret(&world, 3, 1); /* Its birth waits for the next journal. */
    write_snapshot(FEATURES_SAMPLE_3, save_world(&world));
    write_snapshot(PARTIAL_SAMPLE_3, save_with(&world, only_pool(&world.pool)));

    const struct world patched = open_patched_world();
    const struct snapshot before = save_world(&world);
    restore_world(&patched, before);
    write_snapshot(PATCHED_SAMPLE_3, save_world(&patched));
    free(before.bytes);
    close_world(&patched);
    close_world(&world);
}

Test(write, the_sample_of_chosen_entities) {
    const struct world world = open_features_world();
    const entreg_handle base = add_turret(&world, 0, 1);
    const entreg_handle turret = add_turret(&world, 70, 3);
    const entreg_handle gunner = spawn_value(world.worker, add_crew_pool(&world), 987654321);
    add_turret(&world, 1, 1); /* It is not saved. */
    ASSERT_OK(entreg_set_parent(world.worker, turret, base));
    ASSERT_OK(entreg_set_parent(world.worker, gunner, turret));
    ASSERT_OK(entreg_move(world.worker, gunner, 40));
    tick(&world, 10);
    write_snapshot(ENTITIES_SAMPLE_3, save_with(&world, (entreg_snapshot_options){
                                                            .entities = &base, .entity_count = 1}));
    close_world(&world);
}

static void mount(const struct world *world, uint32_t role, uint64_t zone) {
    ASSERT_OK(entreg_set_parent(world->worker, with_role(role), with_role(FLAGSHIP)));
    ASSERT_OK(entreg_move(world->worker, with_role(role), zone));
}

Test(write, the_waiting_sample) {
    uint64_t winning_claim;
    const struct world world = open_waiting_world(&winning_claim);
    free(spawn_crowd(&world, world.pool, 7));
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    for (uint32_t role = 0; role < ROLES; role++) {
        reserve_numbered(&world, with_role(role));
        if (role < PENDING) {
            ASSERT_OK(entreg_publish(world.worker, with_role(role)));
        }
    }
    mount(&world, PENDING_FOR_LONG, 30); /* The ticks make these requests weak. */
    for (uint32_t frame = 0; frame < 3; frame++) {
        tick(&world, 1); /* The last two free four of the seven dead. */
    }
    mount(&world, MOVER, 10);
    mount(&world, PENDING_WITH_REQUESTS, 20);
    ASSERT_OK(entreg_claim_kill(world.worker, with_role(CLAIMED), 77));
    ASSERT_OK(entreg_kill_at_tick(world.worker, with_role(DYING)));
    for (uint32_t role = PENDING; role < ROLES; role++) {
        ASSERT_OK(entreg_publish_at_tick(world.worker, with_role(role)));
    }
    write_snapshot(WAITING_SAMPLE_3, save_world(&world));
    close_world(&world);
}

static entreg_handle arrive(const struct world *world, uint32_t index, uint32_t generation) {
    const entreg_handle handle =
        reserve_numbered(world, forge_handle(MIRROR_TAG, index, generation));
    ASSERT_OK(entreg_publish_into(world->worker, handle, 10));
    return handle;
}

Test(write, the_mirror_sample) {
    struct world world = open_world((entreg_pool_config){.tag = MIRROR_TAG});
    raise_floor(&world, MIRROR_TAG); /* above the mirror's last generation */
    world.pool = add_pool(&world, sample_mirror_config());
    const entreg_handle ship = arrive(&world, 0, 5);
    ASSERT_OK(entreg_set_parent(world.worker, arrive(&world, 1, 2), ship));
    ASSERT_OK(entreg_kill(world.worker, arrive(&world, 2, 7)));
    const entreg_handle passing = arrive(&world, 3, 1);
    arrive(&world, 4, 3);
    tick(&world, 1);
    ASSERT_OK(entreg_kill(world.worker, ship));
    ASSERT_OK(entreg_kill(world.worker, passing));
    await_recycling(&world, world.pool, 0); /* Their slots are free, but await a tick. */
    write_snapshot(MIRROR_SAMPLE_3, save_world(&world));
    close_world(&world);
}

/** Imports a copy of an entity, which the next tick is to publish. */
static entreg_handle import_copy(const struct world *world, entreg_handle original) {
    const struct snapshot saved =
        save_with(world, (entreg_snapshot_options){.entities = &original, .entity_count = 1});
    entreg_mapping row;
    size_t count;
    ASSERT_OK(entreg_import(world->worker, NULL, saved.bytes, saved.size, &row, 1, &count, NULL));
    ASSERT_OK(entreg_publish_at_tick(world->worker, row.imported));
    free(saved.bytes);
    return row.imported;
}

Test(write, the_pending_sample) {
    uint64_t finalized_sum = 0;
    const struct world world = open_pending_world(&finalized_sum);
    entreg_pool *ships = pool_with_tag(&world, SHIP_TAG);
    const struct snapshot no_ship = save_with(&world, only_pool(&ships));
    const entreg_handle ship = spawn(world.worker, ships);
    for (uint32_t slot = CAPTAIN; slot <= LEAVING; slot++) {
        ASSERT_OK(
            entreg_publish_into(world.worker, reserve_numbered(&world, crew_member(slot)), 10));
        *element_of(world.pool, 0, crew_member(slot)) = 2000 + slot;
    }
    ASSERT_OK(entreg_set_parent(world.worker, crew_member(STRANDED), ship));
    ASSERT_OK(entreg_set_parent(world.worker, crew_member(LEAVING), crew_member(CAPTAIN)));
    tick(&world, 1);

    /* A C++ reserved_slot makes the same three calls. */
    reserve_numbered(&world, crew_member(CONSTRUCTED));
    entreg_set_constructed_(world.registry, crew_member(CONSTRUCTED), true);
    ASSERT_OK(entreg_publish_at_tick(world.worker, crew_member(CONSTRUCTED)));
    ASSERT_EQ(import_copy(&world, crew_member(LEAVING)), crew_member(RECRUIT));
    *(uint64_t *)entreg_reserved_payload(world.pool, crew_member(RECRUIT)) = 1000 + RECRUIT;

    ASSERT_OK(entreg_move(world.worker, crew_member(LEAVING), ENTREG_NO_ZONE));
    ASSERT_OK(entreg_set_parent(world.worker, crew_member(LEAVING), ENTREG_NULL));
    ASSERT_OK(entreg_set_parent(world.worker, crew_member(BOARDING), ship));
    restore_with(&world, only_pool(&ships), no_ship); /* This abandons the ship. */
    write_snapshot(PENDING_SAMPLE_3, save_world(&world));
    free(no_ship.bytes);
    close_world(&world);
}
