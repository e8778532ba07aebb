#include "samples.h"
#include "snapshot_helpers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/** Writes out a game that has been played to its end, as GOLDEN_HANDLES has it. */
static void print_handles(FILE *file, const struct game *game) {
    for (uint32_t number = 0; number < GAME_FRAMES; number++) {
        const struct frame_record *frame = &game->frames[number];
        for (uint32_t lane = 0; lane < GAME_LANES; lane++) {
            fprintf(file, "frame %" PRIu32 " lane %" PRIu32 ":", number, lane);
            for (uint32_t step = 0; step < STEPS_PER_LANE; step++) {
                const uint64_t spawned = frame->spawns[lane][step];
                if (spawned == ENTREG_FULL || spawned == ENTREG_WAITING) {
                    fputs(spawned == ENTREG_FULL ? " full" : " waiting", file);
                } else if (spawned != ENTREG_NULL) {
                    fprintf(file, " %" PRIx64, spawned);
                }
            }
            fputc('\n', file);
        }
        fprintf(file,
                "frame %" PRIu32 " members %016" PRIx64 " finalizers %016" PRIx64
                " hash %016" PRIx64 "\n",
                number, frame->digests[ASPECT_MEMBERS], frame->digests[ASPECT_FINALIZERS],
                frame->digests[ASPECT_HASH]);
    }
}

static struct game expected, actual;

static void play_sample_game(struct game *game) {
    open_lockstep_game(game, SAMPLE_SEED, (struct schedule){.workers = 1});
    play_until(game, GAME_FRAMES);
    close_world(&game->world);
}

Test(samples, the_deterministic_handles_are_the_golden_ones) {
    play_sample_game(&actual);
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    cr_assert_not_null(file);
    print_handles(file, &actual);
    ASSERT_EQ(fclose(file), 0);

    const struct snapshot golden = read_sample(GOLDEN_HANDLES);
    size_t same = 0;
    size_t line = 1;
    while (same < size && same < golden.size && text[same] == (char)golden.bytes[same]) {
        line += text[same++] == '\n';
    }
    cr_assert(same == size && same == golden.size, "%s:%zu: the game differs from here on",
              GOLDEN_HANDLES, line);
    free(golden.bytes);
    free(text);
}

static void continue_game(const char *path) {
    const struct snapshot sample = read_sample(path);
    open_lockstep_game(&actual, SAMPLE_SEED, (struct schedule){.threads = 2});
    restore_world(&actual.world, sample);
    ASSERT_EQ(registry_stats(actual.world.registry).ticks, SAMPLE_FRAME);
    play_until(&actual, GAME_FRAMES);
    close_world(&actual.world);
    free(sample.bytes);
}

Test(samples, a_game_saved_by_another_process_continues_exactly) {
    play_sample_game(&expected);
    continue_game(LOCKSTEP_SAMPLE_3);
    assert_same_play(&actual, &expected, SAMPLE_FRAME);

    /* The game set some quotas to the configured value, which versions 1 and 2 do not record. So
     * the bytes of their later saves are compared with each other's. */
    continue_game(LOCKSTEP_SAMPLE);
    for (uint32_t frame = SAMPLE_FRAME; frame < GAME_FRAMES; frame++) {
        expected.frames[frame].digests[ASPECT_SNAPSHOT] =
            actual.frames[frame].digests[ASPECT_SNAPSHOT];
    }
    assert_same_play(&actual, &expected, SAMPLE_FRAME);
    continue_game(LOCKSTEP_SAMPLE_2);
    assert_same_play(&actual, &expected, SAMPLE_FRAME);
}

/* data/write.c shows how the other samples came about. */

static struct world load_ordinary_sample(void) {
    const struct world world = open_sample_world();
    const struct snapshot sample = read_sample(ORDINARY_SAMPLE);
    restore_world(&world, sample);
    free(sample.bytes);
    return world;
}

Test(samples, the_ordinary_sample_has_the_hash_that_release_1_0_gives_it) {
    const struct world world = load_ordinary_sample();
    ASSERT_EQ(entreg_hash(world.registry), UINT64_C(0x3ce0c741b6528269));
    close_world(&world);
}

Test(samples, the_ordinary_samples_of_all_versions_hold_the_same_state) {
    static const char *const paths[] = {ORDINARY_SAMPLE, ORDINARY_SAMPLE_2, ORDINARY_SAMPLE_3};
    const struct world first = load_ordinary_sample();
    for (size_t at = 0; at < COUNT_OF(paths); at++) {
        const struct world other = open_sample_world();
        const struct snapshot sample = read_sample(paths[at]);
        restore_world(&other, sample);
        ASSERT_EQ(entreg_hash(other.registry), entreg_hash(first.registry));
        assert_same_bytes(save_world(&other), read_sample(ORDINARY_SAMPLE_3));
        free(sample.bytes);
        close_world(&other);
    }
    close_world(&first);
}

static void check_features_samples(const char *whole_path, const char *partial_path) {
    const struct world world = open_features_world();
    const struct snapshot sample = read_sample(whole_path);
    restore_world(&world, sample);
    assert_same_bytes(save_world(&world), read_sample(FEATURES_SAMPLE_3));
    const struct snapshot partial = read_sample(partial_path);
    restore_world(&world, partial); /* It must leave the history of the other tag. */
    assert_same_bytes(save_with(&world, only_pool(&world.pool)), read_sample(PARTIAL_SAMPLE_3));
    free(sample.bytes);
    free(partial.bytes);

    const entreg_handle turret = forge_handle(TURRET_TAG, 70, 3);
    ASSERT_STATS(world.pool, .free = 252, .alive = 3, .waiting = 1, .corpses = 1);
    ASSERT_EQ(value_of(world.worker, world.pool, turret), 1070);
    ASSERT_EQ(((const uint8_t *)entreg_column_data(world.pool, 0))[70], 71);
    ASSERT_EQ(*element_of(world.pool, 1, turret), 2070);
    ASSERT_EQ(parent_of(&world, turret), forge_handle(TURRET_TAG, 0, 1));
    entreg_journal journal = journal_of(world.pool);
    cr_assert(journal.restored && journal.born_count == 3 && journal.born[2] == turret);
    cr_assert(journal.died_count == 1 && journal.died[0] == forge_handle(TURRET_TAG, 2, 1));
    tick(&world, 0);
    journal = journal_of(world.pool);
    cr_assert(journal.born_count == 1 && journal.born[0] == forge_handle(TURRET_TAG, 3, 1));

    entreg_handle next;
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 255, &next, NULL));
    ASSERT_EQ(next, forge_handle(TURRET_TAG, 255, 3));
    entreg_pool *heir = add_pool(&world, (entreg_pool_config){.tag = WORN_TAG});
    ASSERT_OK(entreg_reserve_at(world.worker, heir, 1, &next, NULL));
    ASSERT_EQ(next, forge_handle(WORN_TAG, 1, 13));
    close_world(&world);
}

Test(samples, the_features_samples_have_their_columns_journal_parents_and_generations) {
    check_features_samples(FEATURES_SAMPLE, PARTIAL_SAMPLE);
    check_features_samples(FEATURES_SAMPLE_3, PARTIAL_SAMPLE_3);
}

Test(samples, the_columns_of_either_format_are_upgraded_to_those_of_the_patched_sample) {
    static const char *const paths[] = {FEATURES_SAMPLE, FEATURES_SAMPLE_3, PATCHED_SAMPLE_3};
    for (size_t at = 0; at < COUNT_OF(paths); at++) {
        const struct world world = open_patched_world();
        const struct snapshot sample = read_sample(paths[at]);
        restore_world(&world, sample);
        ASSERT_EQ(*element_of(world.pool, 1, forge_handle(TURRET_TAG, 70, 3)), 2070);
        assert_same_bytes(save_world(&world), read_sample(PATCHED_SAMPLE_3));
        free(sample.bytes);
        close_world(&world);
    }
}

Test(samples, the_sample_of_chosen_entities_has_its_family) {
    const struct world world = open_features_world();
    const struct world crew = {world.registry, world.worker, add_crew_pool(&world), false};
    const struct snapshot sample = read_sample(ENTITIES_SAMPLE_3);
    assert_refused(&world, NO_OPTIONS, sample, "only chosen entities", 0);
    entreg_mapping map[3];
    size_t count;
    ASSERT_OK(entreg_import(world.worker, NULL, sample.bytes, sample.size, map, 3, &count, NULL));
    for (size_t at = 0; at < count; at++) {
        ASSERT_OK(entreg_publish(world.worker, map[at].imported));
    }
    tick(&world, 0);
    const entreg_handle base = entreg_remap(map, count, forge_handle(TURRET_TAG, 0, 1));
    const entreg_handle turret = entreg_remap(map, count, forge_handle(TURRET_TAG, 70, 3));
    const entreg_handle gunner = entreg_remap(map, count, forge_handle(CREW_TAG, 0, 1));
    ASSERT_EQ(value_of(world.worker, world.pool, base), 1000);
    ASSERT_EQ(*element_of(world.pool, 1, turret), 2070);
    ASSERT_EQ(value_of(world.worker, crew.pool, gunner), 987654321);
    ASSERT_EQ(parent_of(&world, turret), base);
    ASSERT_EQ(parent_of(&world, gunner), turret);
    cr_assert(has_zones(&crew, gunner, 40, 40));
    free(sample.bytes);
    close_world(&world);
}

Test(samples, the_next_tick_does_all_that_waits_in_the_waiting_sample) {
    uint64_t winning_claim = 0;
    const struct world world = open_waiting_world(&winning_claim);
    const struct snapshot sample = read_sample(WAITING_SAMPLE_3);
    restore_world(&world, sample);
    assert_same_bytes(save_world(&world), sample);
    ASSERT_EQ(entreg_state_of(world.registry, with_role(DYING)), ENTREG_STATE_DYING);
    cr_assert(pool_stats(world.pool).reserved == 3 && pool_stats(world.pool).waiting == 3);

    /* A call beats a weak request, although the lowest key wins among calls. */
    ASSERT_OK(entreg_move(world.worker, with_role(PENDING_FOR_LONG), 31));
    ASSERT_OK(entreg_move(world.worker, with_role(PENDING_WITH_REQUESTS), 21));
    tick(&world, 1);
    ASSERT_EQ(winning_claim, 77);
    cr_assert_not(resolves(world.worker, world.pool, with_role(CLAIMED)));
    cr_assert_not(resolves(world.worker, world.pool, with_role(DYING)));
    static const uint64_t places[][3] = {{MOVER, 10, true},
                                         {PENDING, ENTREG_NO_ZONE, false},
                                         {PENDING_WITH_REQUESTS, 20, true},
                                         {PENDING_FOR_LONG, 31, true}};
    for (size_t at = 0; at < COUNT_OF(places); at++) {
        const entreg_handle handle = with_role((uint32_t)places[at][0]);
        ASSERT_EQ(value_of(world.worker, world.pool, handle), 1000 + places[at][0]);
        cr_assert(has_zones(&world, handle, places[at][1], places[at][1]));
        ASSERT_EQ(parent_of(&world, handle), places[at][2] ? with_role(FLAGSHIP) : ENTREG_NULL);
    }

    /* That tick freed two overdue slots. The third comes before the two that it killed. */
    ASSERT_EQ(pool_stats(world.pool).waiting, 3);
    tick(&world, 1);
    ASSERT_EQ(pool_stats(world.pool).waiting, 1);
    ASSERT_EQ(entreg_state_of(world.registry, with_role(DYING)), ENTREG_STATE_DEAD);
    cr_assert_null(entreg_validate(world.registry));
    close_world(&world);
}

Test(samples, the_slots_of_the_mirror_sample_await_a_tick) {
    const struct world world = open_world(sample_mirror_config());
    const struct snapshot sample = read_sample(MIRROR_SAMPLE_3);
    restore_world(&world, sample);
    assert_same_bytes(save_world(&world), sample);
    ASSERT_STATS(world.pool, .free = 6, .alive = 2);

    const entreg_handle parent = forge_handle(MIRROR_TAG, 0, 5);
    const entreg_handle child = forge_handle(MIRROR_TAG, 1, 2);
    const entreg_handle passing = forge_handle(MIRROR_TAG, 3, 1);
    ASSERT_EQ(value_of(world.worker, world.pool, child), 1001);
    ASSERT_STATUS(entreg_reserve_exact(world.worker, parent, NULL), ENTREG_WAITING);
    ASSERT_STATUS(entreg_reserve_exact(world.worker, passing, NULL), ENTREG_WAITING);
    ASSERT_OK(entreg_reserve_exact(world.worker, forge_handle(MIRROR_TAG, 2, 7), NULL));
    tick(&world, 0);
    cr_assert_not(resolves(world.worker, world.pool, child));
    ASSERT_OK(entreg_reserve_exact(world.worker, parent, NULL));
    ASSERT_OK(entreg_reserve_exact(world.worker, passing, NULL));
    ASSERT_EQ(entreg_zone_count(world.pool, 10), 1);

    /* The mirror ignored its tag's floor, but the tag's next pool does not. */
    ASSERT_OK(entreg_cancel(world.worker, parent));
    ASSERT_OK(entreg_cancel(world.worker, passing));
    ASSERT_OK(entreg_cancel(world.worker, forge_handle(MIRROR_TAG, 2, 7)));
    ASSERT_OK(entreg_pool_destroy(world.pool));
    entreg_pool *heir = add_pool(&world, (entreg_pool_config){.tag = MIRROR_TAG});
    ASSERT_EQ(entreg_handle_generation(spawn(world.worker, heir)), 11);
    close_world(&world);
}

static struct world load_pending_sample(uint64_t *finalized_sum) {
    const struct world world = open_pending_world(finalized_sum);
    const struct snapshot sample = read_sample(PENDING_SAMPLE_3);
    restore_world(&world, sample);
    assert_same_bytes(save_world(&world), sample);
    return world;
}

Test(samples, the_next_tick_applies_the_requests_of_the_pending_sample) {
    uint64_t finalized_sum = 0;
    const struct world world = load_pending_sample(&finalized_sum);
    ASSERT_EQ(parent_of(&world, crew_member(LEAVING)), crew_member(CAPTAIN));
    spawn(world.worker, pool_with_tag(&world, SHIP_TAG)); /* It is nobody's parent. */
    tick(&world, 0);
    cr_assert_not(resolves(world.worker, world.pool, crew_member(STRANDED)));
    cr_assert_not(resolves(world.worker, world.pool, crew_member(BOARDING)));
    ASSERT_EQ(parent_of(&world, crew_member(LEAVING)), ENTREG_NULL);
    cr_assert(has_zones(&world, crew_member(LEAVING), ENTREG_NO_ZONE, ENTREG_NO_ZONE));
    ASSERT_EQ(value_of(world.worker, world.pool, crew_member(CONSTRUCTED)), 1000 + CONSTRUCTED);
    cr_assert(has_zones(&world, crew_member(RECRUIT), 10, 10));
    ASSERT_EQ(*element_of(world.pool, 0, crew_member(RECRUIT)), 2000 + LEAVING);
    close_world(&world);
}

Test(samples, a_cancel_finalizes_the_filled_payloads_of_the_pending_sample) {
    uint64_t finalized_sum = 0;
    const struct world world = load_pending_sample(&finalized_sum);
    ASSERT_OK(entreg_cancel(world.worker, crew_member(CONSTRUCTED)));
    ASSERT_OK(entreg_cancel(world.worker, crew_member(RECRUIT)));
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(finalized_sum, 1000 + CONSTRUCTED + 1000 + RECRUIT);
    close_world(&world);
}

static entreg_handle ship(uint32_t index, uint32_t generation) {
    return forge_handle(SHIP_TAG, index, generation);
}

Test(samples, the_ordinary_sample_has_its_entities_and_generations) {
    const struct world world = load_ordinary_sample();
    ASSERT_STATS(world.pool, .free = 992, .alive = 4, .waiting = 3, .retired = 1, .corpses = 2,
                 .free_fixed = 1);
    ASSERT_EQ(value_of(world.worker, world.pool, ship(0, 1)), 1000);
    ASSERT_EQ(value_of(world.worker, world.pool, ship(2, 5)), 1002);
    ASSERT_EQ(value_of(world.worker, world.pool, ship(3, 1)), 1003);
    ASSERT_EQ(value_of(world.worker, world.pool, ship(900, 7)), 1900);
    ASSERT_EQ(entreg_state_of(world.registry, ship(2, 4)), ENTREG_STATE_RECYCLED);
    ASSERT_EQ(entreg_state_of(world.registry, ship(2, 6)), ENTREG_STATE_FOREIGN);

    entreg_handle handle;
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 4, &handle, NULL));
    ASSERT_EQ(handle, ship(4, 4));
    ASSERT_STATUS(entreg_reserve_at(world.worker, world.pool, 5, &handle, NULL), ENTREG_FULL);

    const entreg_handle crate = forge_handle(CARGO_TAG, 0, 11);
    entreg_pool *cargo = entreg_pool_of(world.registry, crate);
    ASSERT_EQ(value_of(world.worker, cargo, crate), 123456789012);
    ASSERT_EQ(entreg_handle_generation(spawn(world.worker, cargo)), 11);
    entreg_pool *heir = add_pool(&world, (entreg_pool_config){.tag = DESTROYED_TAG});
    ASSERT_EQ(entreg_handle_generation(spawn(world.worker, heir)), 11);
    close_world(&world);
}

Test(samples, the_ordinary_sample_has_its_clock_and_delays) {
    const struct world world = load_ordinary_sample();
    ASSERT_EQ(registry_stats(world.registry).ticks, 2);
    ASSERT_EQ(registry_stats(world.registry).clock_ns, 1100);
    ASSERT_EQ(entreg_state_of(world.registry, ship(64, 1)), ENTREG_STATE_DEAD);
    await_recycling(&world, world.pool, 2);

    const entreg_section section = entreg_enter(world.worker);
    ASSERT_EQ(*(const uint64_t *)entreg_corpse(section, world.pool, ship(65, 1)), 1065);
    entreg_leave(section);
    tick(&world, 99);
    cr_assert(is_corpse(world.worker, world.pool, ship(65, 1)));
    tick(&world, 1);
    await_recycling(&world, world.pool, 1);
    tick(&world, 98);
    cr_assert(is_corpse(world.worker, world.pool, ship(66, 1)));
    tick(&world, 1);
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

Test(samples, the_ordinary_sample_has_its_zones) {
    const struct world world = load_ordinary_sample();
    uint64_t loaded[2];
    ASSERT_EQ(entreg_zone_list(world.pool, loaded, 2), 2);
    cr_assert(loaded[0] == 40 && loaded[1] == 10);
    cr_assert(has_zones(&world, ship(0, 1), ENTREG_NO_ZONE, ENTREG_NO_ZONE));
    cr_assert(has_zones(&world, ship(900, 7), ENTREG_MAX_ZONE, ENTREG_MAX_ZONE));

    const entreg_section section = entreg_enter(world.worker);
    entreg_iter iter = entreg_iterate_zone(section, world.pool, 10);
    cr_assert(entreg_next(&iter) && iter.handle == ship(2, 5));
    cr_assert(entreg_next(&iter) && iter.handle == ship(3, 1));
    cr_assert_not(entreg_next(&iter));
    entreg_leave(section);
    ASSERT_EQ(entreg_zone_count(world.pool, 10), 3);
    tick(&world, 0);
    ASSERT_EQ(entreg_zone_count(world.pool, 10), 2);
    close_world(&world);
}
