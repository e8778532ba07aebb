/* Requests that wait for the tick travel in snapshots and copies. */
#include "snapshot_helpers.h"
#include "snapshot_parser.h"

#include <stdlib.h>

static void kill_next(entreg_worker *worker, entreg_handle handle, void *next, void *context) {
    (void)handle, (void)context;
    entreg_kill_at_tick(worker, *(entreg_handle *)next);
}

static void assert_chain_ends(const struct world *world, entreg_handle last) {
    cr_assert(resolves(world->worker, world->pool, last));
    for (uint32_t frame = 0; frame < 40; frame++) {
        tick(world, 1);
    }
    cr_assert_not(resolves(world->worker, world->pool, last));
}

Test(saved_requests, a_chain_of_finalizers_never_blocks_a_save_and_goes_on_afterwards) {
    enum { LINKS = 10 };
    needs_recycling_within_one_tick();
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world =
            open_world_with((entreg_config){.lanes = lanes, .lag_ticks = lanes},
                            (entreg_pool_config){.capacity = 64,
                                                 .lane_quota = lanes * LINKS,
                                                 .payload_size = sizeof(entreg_handle),
                                                 .finalize = kill_next,
                                                 .self_contained = true});
        const struct world other = open_world_like(&world);
        const entreg_handle last = spawn_value(world.worker, world.pool, ENTREG_NULL);
        entreg_handle first = last;
        for (uint32_t link = 1; link < LINKS; link++) {
            first = spawn_value(world.worker, world.pool, first);
        }
        ASSERT_OK(entreg_kill(world.worker, first));
        uint32_t dying = 0;
        for (tick(&world, 1); resolves(world.worker, world.pool, last); tick(&world, 1)) {
            const struct snapshot snapshot = save_world(&world);
            dying += parse_snapshot(snapshot).count[FIELD_DYING];
            restore_world(&other, snapshot);
            assert_chain_ends(&other, last);
            copy_world(&other, &world);
            assert_chain_ends(&other, last);
            free(snapshot.bytes);
        }
        ASSERT_EQ(dying, LINKS - 1);
        close_world(&other);
        close_world(&world);
    }
}

/* ---- One request of each kind ---- */

enum { ZONE = 3, CLAIM = 77, CORPSE_SLOT = 1, PENDING_SLOT = 6, UNUSED_SLOT = 20 };

struct scene {
    struct world world;
    entreg_handle parent, movers[2], claimed, dying, pending;
};

static uint64_t winning_claim;

static void note_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                       void *context) {
    (void)worker, (void)handle, (void)payload, (void)context;
    winning_claim = claim;
}

static struct world open_level(bool takes_claims) {
    return open_world_with(
        (entreg_config){.lanes = 1},
        with_all_features((entreg_pool_config){
            .capacity = 64, .lane_quota = 32, .on_claim = takes_claims ? note_claim : NULL}));
}

static struct scene open_scene(void) {
    struct scene scene = {.world = open_level(true)};
    entreg_worker *worker = scene.world.worker;
    entreg_pool *pool = scene.world.pool;
    scene.parent = spawn(worker, pool);
    const entreg_handle corpse = spawn(worker, pool);
    ASSERT_EQ(entreg_handle_index(corpse), CORPSE_SLOT);
    ASSERT_OK(entreg_kill(worker, corpse));
    for (size_t at = 0; at < 2; at++) {
        scene.movers[at] = spawn(worker, pool);
        ASSERT_OK(entreg_move(worker, scene.movers[at], ZONE));
        ASSERT_OK(entreg_set_parent(worker, scene.movers[at], scene.parent));
    }
    scene.claimed = spawn(worker, pool);
    ASSERT_OK(entreg_claim_kill(worker, scene.claimed, CLAIM));
    scene.dying = spawn(worker, pool);
    ASSERT_OK(entreg_kill_at_tick(worker, scene.dying));
    void *payload;
    ASSERT_OK(entreg_reserve(worker, pool, &scene.pending, &payload));
    *(uint64_t *)payload = 7;
    ASSERT_OK(entreg_publish_at_tick(worker, scene.pending));
    return scene;
}

static void assert_tick_applies_all(const struct world *world, const struct scene *scene) {
    ASSERT_EQ(entreg_state_of(world->registry, scene->dying), ENTREG_STATE_DYING);
    ASSERT_EQ(entreg_state_of(world->registry, scene->pending), ENTREG_STATE_RESERVED);
    cr_assert(has_zones(world, scene->movers[0], ENTREG_NO_ZONE, ZONE));
    winning_claim = 0;
    tick(world, 1);
    cr_assert(has_zones(world, scene->movers[0], ZONE, ZONE));
    ASSERT_EQ(child_count(world, scene->parent), 2);
    ASSERT_EQ(value_of(world->worker, world->pool, scene->pending), 7);
    cr_assert(is_corpse(world->worker, world->pool, scene->dying));
    cr_assert(is_corpse(world->worker, world->pool, scene->claimed));
}

Test(saved_requests, the_next_tick_applies_each_kind_after_a_restore_or_a_copy) {
    const struct scene scene = open_scene();
    const struct world other = open_level(true);
    const struct snapshot snapshot = save_world(&scene.world);
    restore_world(&other, snapshot);
    assert_tick_applies_all(&other, &scene);
    ASSERT_EQ(winning_claim, CLAIM);
    copy_world(&other, &scene.world);
    assert_tick_applies_all(&other, &scene);
    ASSERT_EQ(winning_claim, CLAIM);
    free(snapshot.bytes);
    close_world(&other);
    close_world(&scene.world);
}

Test(saved_requests, a_pool_that_has_lost_on_claim_needs_allow_changes_and_still_kills) {
    const struct scene scene = open_scene();
    const struct world patched = open_level(false);
    const struct snapshot snapshot = save_world(&scene.world);
    assert_refused(&patched, NO_OPTIONS, snapshot, "without on_claim", 1);
    restore_with(&patched, ALLOW_CHANGES, snapshot);
    cr_assert_null(entreg_validate(patched.registry));
    assert_tick_applies_all(&patched, &scene);
    free(snapshot.bytes);
    close_world(&patched);
    close_world(&scene.world);
}

Test(saved_requests, each_forged_request_is_refused) {
    const uint32_t weak = 1U << 31;
    const struct {
        enum field field;
        uint32_t offset, value; /* of the u32 that is replaced */
    } cases[] = {
        {FIELD_MOVE, 0, CORPSE_SLOT},
        {FIELD_MOVE, 12, UNUSED_SLOT},
        {FIELD_MOVE, 12, 64}, /* beyond the capacity */
        {FIELD_MOVE, 12, INT32_MAX - 1},
        {FIELD_MOVE, 12, 2}, /* twice */
        {FIELD_MOVE, 12, 0}, /* out of order */
        {FIELD_MOVE, 0, UINT32_MAX},
        {FIELD_NEW_PARENT, 0, CORPSE_SLOT},
        {FIELD_NEW_PARENT, 12, weak | 2},
        {FIELD_NEW_PARENT, 8, 1U << 31},
        {FIELD_CLAIM, 0, CORPSE_SLOT},
        {FIELD_CLAIM, 0, PENDING_SLOT},
        {FIELD_CLAIM, 0, weak | 4},
        {FIELD_DYING, 0, 2U << 28 | 1}, /* The header counts one fewer of the living. */
        {FIELD_DYING, 0, 6U << 28},
        {FIELD_DYING, 0, 7U << 28 | 1},
        {FIELD_PENDING, 0, 5U << 28 | 1},
        {FIELD_PENDING, 0, 8U << 28},
        {FIELD_PENDING, 0, 12U << 28 | 1},
        {FIELD_WAITING_BIRTH, 20, PENDING_SLOT},
    };
    const struct scene scene = open_scene();
    const struct snapshot snapshot = save_world(&scene.world);
    const struct parsed_snapshot parsed = parse_snapshot(snapshot);
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        cr_assert_gt(parsed.count[cases[at].field], 0);
        const struct snapshot forged = forge_snapshot(
            snapshot, parsed.first[cases[at].field] + cases[at].offset, cases[at].value);
        cr_assert_neq(entreg_restore(scene.world.worker, forged.bytes, forged.size, NULL),
                      ENTREG_OK, "case %zu", at);
        assert_refused(&scene.world, ALLOW_CHANGES, forged, "contradict", 1);
        free(forged.bytes);
    }

    /* The key between the last zone and ENTREG_NO_ZONE names nothing. */
    const size_t key = parsed.first[FIELD_MOVE] + 4;
    const struct snapshot half = forge_snapshot(snapshot, key + 4, UINT32_MAX);
    const struct snapshot forged = forge_snapshot(half, key, (uint32_t)(ENTREG_MAX_ZONE + 1));
    assert_refused(&scene.world, ALLOW_CHANGES, forged, "contradict", 1);
    free(forged.bytes);
    free(half.bytes);
    free(snapshot.bytes);
    close_world(&scene.world);
}
