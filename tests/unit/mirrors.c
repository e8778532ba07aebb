/* Mirrors: a handle that leaves and comes back begins a new stay, which inherits nothing. */
#include "snapshot_helpers.h"

#include <stdlib.h>

#define SHIP forge_handle(1, 0, 5)
#define TURRET forge_handle(1, 1, 2)
#define FOR_BOTH_MODES(lanes) for (uint32_t lanes = 0; (lanes) <= 1; (lanes)++)

static const entreg_pool_config PLAIN = {
    .tag = 1, .capacity = 8, .payload_size = 8, .generation_bits = 3, .mirror = true};

static struct world open_in_mode(uint32_t lanes, entreg_pool_config config) {
    return open_world_with((entreg_config){.lanes = lanes, .lag_ticks = lanes}, config);
}

static struct world open_family_mirror(uint32_t lanes) {
    entreg_pool_config config = PLAIN;
    config.parents = true;
    config.max_loaded_zones = 1;
    return open_in_mode(lanes, config);
}

static entreg_status reserve(const struct world *world, entreg_handle handle) {
    return entreg_reserve_exact(world->worker, handle, NULL);
}

static void arrive(const struct world *world, entreg_handle handle) {
    ASSERT_OK(reserve(world, handle));
    ASSERT_OK(entreg_publish(world->worker, handle));
}

/** In an ordinary registry the slot is then free, although no tick has seen the death. */
static void leave(const struct world *world, entreg_handle handle) {
    ASSERT_OK(entreg_kill(world->worker, handle));
    await_recycling(world, world->pool, 0);
    cr_assert_null(entreg_validate(world->registry));
}

/* ---- Generations ---- */

Test(mirrors, a_free_slot_takes_any_generation_and_never_retires) {
    FOR_BOTH_MODES(lanes) {
        const struct world world = open_in_mode(lanes, PLAIN);
        static const uint32_t generations[] = {5, 5, 1, 7, 7, 2};
        for (size_t at = 0; at < COUNT_OF(generations); at++) {
            const entreg_handle handle = forge_handle(1, 3, generations[at]);
            arrive(&world, handle);
            ASSERT_STATUS(reserve(&world, handle), ENTREG_BUSY);
            ASSERT_STATUS(reserve(&world, forge_handle(1, 3, 4)), ENTREG_BUSY);
            ASSERT_EQ(entreg_state_of(world.registry, forge_handle(1, 3, 4)), ENTREG_STATE_FOREIGN);
            leave(&world, handle);
            ASSERT_OK(reserve(&world, handle));
            ASSERT_OK(entreg_cancel(world.worker, handle));
            ASSERT_STATS(world.pool, .free = 8);
        }
        close_world(&world);
    }
}

Test(mirrors, calls_that_would_issue_a_handle_are_invalid) {
    FOR_BOTH_MODES(lanes) {
        const struct world world = open_in_mode(lanes, PLAIN);
        arrive(&world, SHIP);
        const struct snapshot before = save_world(&world);
        const entreg_section section = entreg_enter(world.worker);
        entreg_worker *worker = world.worker;
        entreg_handle out;
        ASSERT_STATUS(entreg_spawn(worker, world.pool, NULL, &out), ENTREG_INVALID);
        ASSERT_STATUS(ENTREG_SPAWN_AS(uint64_t, worker, world.pool, NULL, &out), ENTREG_INVALID);
        ASSERT_STATUS(entreg_spawn_many(worker, world.pool, NULL, 1, &out), ENTREG_INVALID);
        ASSERT_STATUS(entreg_reserve(worker, world.pool, &out, NULL), ENTREG_INVALID);
        ASSERT_STATUS(entreg_reserve_at(worker, world.pool, 2, &out, NULL), ENTREG_INVALID);
        ASSERT_STATUS(entreg_set_quota(world.pool, 0, 1), ENTREG_INVALID);
        ASSERT_STATUS(reserve(&world, forge_handle(1, 2, 0)), ENTREG_INVALID);
        ASSERT_STATUS(reserve(&world, forge_handle(1, 2, 8)), ENTREG_INVALID);
        ASSERT_STATUS(reserve(&world, forge_handle(1, 8, 1)), ENTREG_INVALID);
        entreg_leave(section);
        entreg_mapping row;
        size_t count;
        const char *problem;
        ASSERT_STATUS(
            entreg_import(worker, NULL, before.bytes, before.size, &row, 1, &count, &problem),
            ENTREG_INVALID);
        assert_sentence(problem, "is a mirror");
        cr_assert(saves_as(&world, before));
        free(before.bytes);
        close_world(&world);
    }
}

Test(mirrors, a_mirror_ignores_its_tags_past_but_adds_to_it) {
    entreg_pool_config ordinary = PLAIN;
    ordinary.mirror = false;
    ordinary.capacity = 1;
    struct world world = open_world(ordinary);
    arrive(&world, forge_handle(1, 0, 2));
    ASSERT_OK(entreg_pool_destroy(world.pool));

    world.pool = add_pool(&world, PLAIN);
    arrive(&world, SHIP);
    leave(&world, SHIP);
    arrive(&world, forge_handle(1, 0, 1));
    const struct snapshot saved = save_world(&world);
    restore_world(&world, saved);
    assert_same_bytes(save_world(&world), saved);
    ASSERT_OK(entreg_pool_destroy(world.pool));

    world.pool = add_pool(&world, ordinary);
    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(1, 0, 6));
    leave(&world, forge_handle(1, 0, 6));
    ASSERT_EQ(spawn(world.worker, world.pool), forge_handle(1, 0, 7));
    ASSERT_OK(entreg_pool_destroy(world.pool));
    cr_assert_not_null(entreg_pool_config_problem(world.registry, &ordinary));
    world.pool = add_pool(&world, PLAIN);
    arrive(&world, SHIP);
    close_world(&world);
}

/* ---- What stays with the first stay ---- */

Test(mirrors, a_section_a_hold_and_a_corpse_each_keep_the_first_stay) {
    enum { SECTION, HOLD, POOL_HOLD, CORPSE };
    for (int keeper = SECTION; keeper <= CORPSE; keeper++) {
        entreg_pool_config config = PLAIN;
        config.holds = true;
        config.max_pool_holds = 1;
        config.reuse_delay_ns = keeper == CORPSE ? 10 : 0;
        const struct world world = open_world(config);
        entreg_worker *reader = add_worker(&world, "reader");
        arrive(&world, SHIP);
        entreg_pool_hold *hold = NULL;
        const entreg_section section = entreg_enter(reader);
        if (keeper == HOLD) {
            ASSERT_OK(entreg_hold(section, world.pool, SHIP, NULL));
        } else if (keeper == POOL_HOLD) {
            ASSERT_OK(entreg_hold_pool(reader, world.pool, &hold));
        }
        if (keeper != SECTION) {
            entreg_leave(section);
        }
        ASSERT_OK(entreg_kill(world.worker, SHIP));
        tempt_recycling(&world);
        ASSERT_STATUS(reserve(&world, SHIP), ENTREG_WAITING);
        if (keeper == SECTION) {
            entreg_leave(section);
        }
        ASSERT_EQ(entreg_drop(reader, SHIP) == ENTREG_OK, keeper == HOLD);
        ASSERT_EQ(entreg_drop_pool(reader, hold) == ENTREG_OK, keeper == POOL_HOLD);
        tick(&world, 20);
        await_recycling(&world, world.pool, 0);
        arrive(&world, SHIP);
        ASSERT_STATUS(entreg_drop(reader, SHIP), ENTREG_INVALID);
        ASSERT_STATS(world.pool, .free = 7, .alive = 1);
        ASSERT_OK(entreg_detach(reader));
        close_world(&world);
    }
}

Test(mirrors, each_stay_has_its_own_journal_entries_requests_and_claims) {
    FOR_BOTH_MODES(lanes) {
        entreg_pool_config config = with_all_features(PLAIN);
        config.on_claim = lanes != 0 ? claim_nothing : NULL;
        const struct world world = open_in_mode(lanes, config);
        arrive(&world, TURRET);
        tick(&world, 1);
        for (int stay = 0; stay < 2; stay++) {
            arrive(&world, SHIP);
            tick(&world, 1);
            ASSERT_EQ(journal_of(world.pool).born_count, 1);
            ASSERT_EQ(journal_of(world.pool).died_count, 0);
            ASSERT_EQ(*element_of(world.pool, 0, SHIP), 0);
            ASSERT_EQ(parent_of(&world, SHIP), ENTREG_NULL);
            cr_assert(has_zones(&world, SHIP, ENTREG_NO_ZONE, ENTREG_NO_ZONE));
            *element_of(world.pool, 0, SHIP) = 9;
            ASSERT_OK(entreg_move(world.worker, SHIP, 4));
            ASSERT_OK(entreg_set_parent(world.worker, SHIP, TURRET));
            ASSERT_EQ(entreg_claim_kill(world.worker, SHIP, 1) == ENTREG_OK, lanes != 0);
            ASSERT_OK(entreg_kill(world.worker, SHIP));
            tick(&world, 1);
            ASSERT_EQ(journal_of(world.pool).died_count, 1);
            ASSERT_STATUS(reserve(&world, SHIP), ENTREG_WAITING);
            tick(&world, 1);
            await_recycling(&world, world.pool, 0);
        }
        close_world(&world);
    }
}

Test(mirrors, a_handle_comes_back_only_after_a_tick_has_taken_it_out_of_its_zone) {
    const struct world world = open_family_mirror(0);
    ASSERT_OK(entreg_zone_load(world.pool, 4));
    arrive(&world, SHIP);
    arrive(&world, TURRET);
    ASSERT_OK(entreg_move(world.worker, SHIP, 4));
    tick(&world, 1);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_OK(entreg_kill(world.worker, TURRET)); /* The next kill could take the short path. */
    ASSERT_OK(entreg_kill(world.worker, SHIP));
    entreg_leave(section);
    await_recycling(&world, world.pool, 0);
    ASSERT_STATUS(reserve(&world, SHIP), ENTREG_WAITING);
    tick(&world, 1);
    arrive(&world, SHIP);
    ASSERT_EQ(zone_visits(&world, 4, ENTREG_NULL), 0);
    close_world(&world);
}

Test(mirrors, one_tick_frees_a_whole_family_for_its_return) {
    const struct world world = open_family_mirror(0);
    arrive(&world, SHIP);
    arrive(&world, TURRET);
    ASSERT_OK(entreg_set_parent(world.worker, TURRET, SHIP));
    ASSERT_OK(entreg_kill_at_tick(world.worker, SHIP));
    tick(&world, 1);
    await_recycling(&world, world.pool, 0);
    arrive(&world, TURRET);
    ASSERT_STATUS(entreg_set_parent(world.worker, TURRET, SHIP), ENTREG_WAITING);
    ASSERT_STATUS(entreg_set_parent(world.worker, TURRET, forge_handle(1, 0, 1)), ENTREG_WAITING);
    ASSERT_OK(reserve(&world, SHIP));
    ASSERT_OK(entreg_set_parent(world.worker, TURRET, SHIP));
    tick(&world, 1);
    ASSERT_EQ(parent_of(&world, TURRET), SHIP);
    close_world(&world);
}

enum bond { APPLIED, REQUESTED, REQUESTED_WHILE_RESERVED, BONDS };
enum ending { KILLED, CANCELLED, POOL_DESTROYED, ENDINGS };
enum detour { NO_DETOUR, RESTORED, COPIED, DETOURS };

static void take_detour(struct world *world, enum detour detour) {
    if (detour != NO_DETOUR) {
        const struct world other = open_world_like(world);
        const struct snapshot saved = save_world(world);
        detour == COPIED ? copy_world(&other, world) : restore_world(&other, saved);
        ASSERT_EQ(entreg_hash(other.registry), entreg_hash(world->registry));
        assert_same_bytes(save_world(&other), saved);
        close_world(world);
        *world = other;
        world->pool = pool_with_tag(world, 1);
    }
}

static void outlive_the_ship(uint32_t lanes, enum bond bond, enum ending ending,
                             enum detour detour) {
    struct world world = open_family_mirror(lanes);
    entreg_pool *flames = add_pool(&world, (entreg_pool_config){.capacity = 4, .parents = true});
    entreg_handle flame;
    ASSERT_OK(entreg_reserve(world.worker, flames, &flame, NULL));
    if (bond != REQUESTED_WHILE_RESERVED) {
        ASSERT_OK(entreg_publish(world.worker, flame));
    }
    ending == CANCELLED ? ASSERT_OK(reserve(&world, SHIP)) : arrive(&world, SHIP);
    ASSERT_OK(entreg_set_parent(world.worker, flame, SHIP));
    if (bond != REQUESTED) {
        tick(&world, 1);
    }
    if (ending == POOL_DESTROYED) {
        entreg_pool_config config = PLAIN;
        config.parents = true;
        ASSERT_OK(entreg_pool_destroy(world.pool));
        world.pool = add_pool(&world, config);
    } else {
        ending == KILLED ? leave(&world, SHIP) : ASSERT_OK(entreg_cancel(world.worker, SHIP));
    }
    if (bond != REQUESTED_WHILE_RESERVED) { /* A reservation cannot be saved. */
        take_detour(&world, detour);
    }
    if (ending == CANCELLED || (ending == KILLED && lanes == 0)) {
        ASSERT_STATUS(reserve(&world, SHIP), ENTREG_WAITING);
        tick(&world, 1);
    }
    arrive(&world, SHIP);
    if (bond == REQUESTED_WHILE_RESERVED) {
        ASSERT_OK(entreg_publish_at_tick(world.worker, flame));
        take_detour(&world, detour);
    }
    tick(&world, 1);
    ASSERT_EQ(entreg_state_of(world.registry, flame), ENTREG_STATE_DEAD);
    ASSERT_EQ(child_count(&world, SHIP), 0);
    cr_assert(entreg_is_alive(world.pool, SHIP));
    close_world(&world);
}

Test(mirrors, no_child_passes_to_its_parents_next_stay) {
    FOR_BOTH_MODES(lanes) {
        for (int at = 0; at < BONDS * ENDINGS * DETOURS; at++) {
            outlive_the_ship(lanes, (enum bond)(at % BONDS), (enum ending)(at / BONDS % ENDINGS),
                             (enum detour)(at / (BONDS * ENDINGS)));
        }
    }
}

static void bring_back_the_ship(entreg_worker *worker, entreg_handle handle, void *payload,
                                void *status) {
    (void)payload;
    if (handle == TURRET) {
        *(entreg_status *)status = entreg_reserve_exact(worker, SHIP, NULL);
    }
}

Test(mirrors, a_deterministic_finalizer_finds_the_slots_before_it_free) {
    entreg_status status = ENTREG_INVALID;
    entreg_pool_config config = PLAIN;
    config.finalize = bring_back_the_ship;
    config.context = &status;
    const struct world world = open_in_mode(1, config);
    arrive(&world, SHIP);
    arrive(&world, TURRET);
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    await_recycling(&world, world.pool, 0);
    ASSERT_OK(status);
    close_world(&world);
}

Test(mirrors, a_link_finds_its_target_again) {
    const struct world world = open_world(PLAIN);
    entreg_link link = {0};
    entreg_link_set(&link, SHIP);
    arrive(&world, SHIP);
    ASSERT_OK(entreg_link_kill(world.worker, &link, NULL));
    await_recycling(&world, world.pool, 0);
    const entreg_section section = entreg_enter(world.worker);
    cr_assert_null(entreg_link_follow(section, world.pool, &link, NULL));
    arrive(&world, SHIP);
    cr_assert_not_null(entreg_link_follow(section, world.pool, &link, NULL));
    entreg_leave(section);
    close_world(&world);
}

/* ---- Snapshots and trims ---- */

Test(mirrors, a_client_can_start_from_its_servers_snapshot_but_not_the_other_way_round) {
    FOR_BOTH_MODES(lanes) {
        entreg_pool_config config = PLAIN;
        config.mirror = false;
        config.parents = true;
        config.max_loaded_zones = 1;
        config.fixed_slots = 4;
        const struct world server = open_in_mode(lanes, config);
        const entreg_handle last = forge_handle(1, 2, 7);
        arrive(&server, last);
        leave(&server, last);
        arrive(&server, TURRET);
        ASSERT_OK(reserve(&server, SHIP));
        ASSERT_OK(entreg_set_parent(server.worker, TURRET, SHIP));
        ASSERT_OK(entreg_cancel(server.worker, SHIP));
        const struct snapshot sent = save_world(&server);

        config.mirror = true;
        const struct world client = open_in_mode(lanes, config);
        restore_world(&client, sent);
        ASSERT_STATS(client.pool, .free = 7, .free_fixed = 3, .alive = 1);
        ASSERT_STATUS(reserve(&client, SHIP), ENTREG_WAITING);
        arrive(&client, last);
        arrive(&client, forge_handle(1, 4, 1)); /* which the server's lane has in stock */
        cr_assert_null(entreg_validate(client.registry));

        const struct snapshot kept = save_world(&client);
        assert_refused(&server, ALLOW_CHANGES, kept, "not a mirror", 1);
        const char *problem;
        ASSERT_STATUS(entreg_copy(client.worker, NULL, server.registry, &problem), ENTREG_INVALID);
        assert_sentence(problem, "being a mirror");
        char sentence[1024];
        cr_assert(entreg_explain_difference(client.registry, server.registry, sentence, 1024) != 0);
        assert_sentence(sentence, "being a mirror");
        free(sent.bytes);
        free(kept.bytes);
        close_world(&client);
        close_world(&server);
    }
}

Test(mirrors, only_an_ordinary_mirror_is_trimmed) {
    FOR_BOTH_MODES(lanes) {
        entreg_pool_config config = PLAIN;
        config.payload_size = 4 * page_bytes();
        const struct world world = open_in_mode(lanes, config);
        arrive(&world, SHIP);
        leave(&world, SHIP);
        ASSERT_EQ(entreg_pool_trim(world.worker, world.pool) != 0, lanes == 0);
        arrive(&world, SHIP);
        close_world(&world);
    }
}
