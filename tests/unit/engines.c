/* Six engines' ways with dead entities, each with the original's hazard gone. docs/migrating.md
 * describes them. */
#include "features.h"

#include <stdlib.h>

#define TENTH_NS (SECOND_NS / 10)

static struct ledger ledger;

static struct world open_game(entreg_pool_config config) {
    return open_world(with_ledger(&ledger, config));
}

static entreg_state state_of(const struct world *world, entreg_handle handle) {
    return entreg_state_of(world->registry, handle);
}

/* ---- DOOM: mark now, remove later ---- */

enum { A, B, C, THINKERS };

/** One pass in which A removes `victim`, which C refers to, and then the tick. */
static void play_doom_frame(uint32_t victim) {
    const struct world world = open_game((entreg_pool_config){.capacity = THINKERS});
    entreg_handle thinkers[THINKERS];
    const uint64_t names[THINKERS] = {A, B, C};
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, names, THINKERS, thinkers));

    uint64_t updates = 0;
    const entreg_section section = entreg_enter(world.worker);
    for (entreg_iter iter = entreg_iterate(section, world.pool, 0, UINT32_MAX);
         entreg_next(&iter);) {
        ASSERT_EQ(*(const uint64_t *)iter.payload, updates++);
        if (iter.handle == thinkers[A]) {
            ASSERT_OK(entreg_kill_at_tick(world.worker, thinkers[victim]));
        } else if (iter.handle == thinkers[C]) {
            ASSERT_EQ(state_of(&world, thinkers[victim]), ENTREG_STATE_DYING);
            ASSERT_EQ(value_of(world.worker, world.pool, thinkers[victim]), victim);
        }
    }
    entreg_leave(section);
    ASSERT_EQ(updates, THINKERS);

    tick(&world, TENTH_NS);
    cr_assert_not(resolves(world.worker, world.pool, thinkers[victim]));
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(ledger.count, 1);
    close_world(&world);
    ASSERT_EQ(ledger_count_of(&ledger, thinkers[victim]), 1);
}

Test(doom, a_thinker_removes_itself_mid_pass_and_the_rest_update_once) {
    play_doom_frame(A);
}

Test(doom, a_thinker_removes_another_whose_holder_sees_dying_and_then_null) {
    play_doom_frame(B);
}

Test(doom, a_holder_that_sleeps_a_thousand_frames_gets_null) {
    const struct world world = open_game((entreg_pool_config){.capacity = 1});
    const entreg_handle first = spawn(world.worker, world.pool);
    entreg_handle thinker = first;
    for (uint32_t frame = 0; frame < 1000; frame++) {
        entreg_kill_at_tick(world.worker, thinker);
        tick(&world, TENTH_NS);
        entreg_spawn(world.worker, world.pool, NULL, &thinker); /* whenever the slot is back */
    }
    ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
    await_recycling(&world, world.pool, 0);
    spawn(world.worker, world.pool);
    cr_assert_not(resolves(world.worker, world.pool, first));
    ASSERT_EQ(state_of(&world, first), ENTREG_STATE_RECYCLED);
    close_world(&world);
}

/* ---- Quake: a fixed table and a timed wait ---- */

enum { EDICTS = 768 };

static entreg_handle edicts[EDICTS];

static struct world open_full_quake_table(uint32_t fixed_slots) {
    const struct world world = open_game((entreg_pool_config){
        .capacity = EDICTS, .reuse_delay_ns = 2 * SECOND_NS, .fixed_slots = fixed_slots});
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, EDICTS - fixed_slots, edicts));
    return world;
}

Test(quake, a_slot_freed_at_3_s_is_reused_from_5_s) {
    const struct world world = open_full_quake_table(0);
    ASSERT_OK(entreg_kill(world.worker, edicts[100]));
    tick(&world, 3 * SECOND_NS);
    tick(&world, 2 * SECOND_NS - 1);
    tempt_recycling(&world);
    ASSERT_EQ(pool_stats(world.pool).free, 0);
    tick(&world, 1);
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(entreg_handle_index(spawn(world.worker, world.pool)),
              entreg_handle_index(edicts[100]));
    close_world(&world);
}

Test(quake, the_wait_is_lifted_while_a_level_loads) {
    const struct world world = open_full_quake_table(0);
    entreg_pool_set_delay(world.pool, 0);
    for (uint32_t round = 0; round < 10; round++) {
        ASSERT_EQ(entreg_kill_many(world.worker, edicts, EDICTS, NULL), EDICTS);
        tick(&world, 0);
        await_recycling(&world, world.pool, 0);
        ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, EDICTS, edicts));
    }
    entreg_pool_set_delay(world.pool, 2 * SECOND_NS);
    ASSERT_OK(entreg_kill(world.worker, edicts[0]));
    tempt_recycling(&world);
    ASSERT_EQ(ledger.count, 10 * EDICTS);
    cr_assert(is_corpse(world.worker, world.pool, edicts[0]));
    close_world(&world);
}

Test(quake, a_full_table_with_one_freed_says_waiting_until_the_wait_is_over) {
    const struct world world = open_full_quake_table(0);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);
    ASSERT_OK(entreg_kill(world.worker, edicts[5]));
    for (uint32_t tenths = 0; tenths <= 20; tenths++) {
        ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);
        tick(&world, TENTH_NS);
    }
    await_recycling(&world, world.pool, 0);
    spawn(world.worker, world.pool);
    close_world(&world);
}

Test(quake, the_world_and_the_players_keep_the_first_slots) {
    enum { WORLD_AND_PLAYERS = 17 };
    const struct world world = open_full_quake_table(WORLD_AND_PLAYERS);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_FULL);
    for (uint32_t index = 0; index < WORLD_AND_PLAYERS; index++) {
        entreg_handle handle;
        ASSERT_OK(entreg_reserve_at(world.worker, world.pool, index, &handle, NULL));
        ASSERT_OK(entreg_publish(world.worker, handle));
        ASSERT_EQ(entreg_handle_at(world.pool, index), handle);
    }
    close_world(&world);
}

/* ---- Doom 3: index plus spawn id ---- */

/** Kills the only entity that a pool has room for, and spawns the next. */
static entreg_handle succeed(const struct world *world, entreg_handle handle, uint64_t value) {
    ASSERT_OK(entreg_kill(world->worker, handle));
    await_recycling(world, world->pool, 0);
    return spawn_value(world->worker, world->pool, value);
}

Test(doom3, an_old_handle_misses_the_entity_that_took_its_slot) {
    const struct world world = open_game((entreg_pool_config){.capacity = 1});
    const entreg_handle a = spawn_value(world.worker, world.pool, 'A');
    const entreg_handle d = succeed(&world, a, 'D');
    cr_assert_not(resolves(world.worker, world.pool, a));
    ASSERT_EQ(value_of(world.worker, world.pool, d), 'D');
    close_world(&world);
}

Test(doom3, one_slot_outlasts_2_to_the_20_spawns) {
    /* A cancel spends a generation too, and needs no grace period. So every reclaimer gets
     * through them all, with real lives on both sides of each power of two. */
    const struct world world = open_game((entreg_pool_config){.capacity = 1});
    entreg_handle lives[64];
    size_t life_count = 0;
    for (uint32_t generation = 1; generation <= (1 << 21) + 1; generation++) {
        entreg_handle handle;
        ASSERT_OK(entreg_reserve(world.worker, world.pool, &handle, NULL));
        ASSERT_EQ(handle, forge_handle(1, 0, generation));
        if (((generation - 1) & (generation - 2)) != 0 && (generation & (generation - 1)) != 0) {
            ASSERT_OK(entreg_cancel(world.worker, handle));
            continue;
        }
        ASSERT_OK(entreg_publish(world.worker, handle));
        lives[life_count++] = handle;
        for (size_t at = 0; at < life_count; at++) {
            ASSERT_EQ(resolves(world.worker, world.pool, lives[at]), lives[at] == handle);
        }
        ASSERT_OK(entreg_kill(world.worker, handle));
        await_recycling(&world, world.pool, 0);
    }
    ASSERT_EQ(entreg_handle_generation(spawn(world.worker, world.pool)), (1 << 21) + 2);
    close_world(&world);
}

Test(doom3, saved_handle_bits_give_the_same_answers_after_a_load) {
    const entreg_pool_config config = {.capacity = 1, .self_contained = true};
    const struct world world = open_game(config);
    const entreg_handle stale = spawn_value(world.worker, world.pool, 'A');
    const entreg_handle live = succeed(&world, stale, 'D');
    const struct snapshot snapshot = save_world(&world);
    close_world(&world);

    const struct world loaded = open_game(config);
    restore_world(&loaded, snapshot);
    ASSERT_EQ(value_of(loaded.worker, loaded.pool, live), 'D');
    cr_assert_not(resolves(loaded.worker, loaded.pool, stale));
    ASSERT_EQ(state_of(&loaded, stale), ENTREG_STATE_RECYCLED);
    free(snapshot.bytes);
    close_world(&loaded);
}

/* ---- Atari Game Tools: links between entities ---- */

Test(atari, one_call_tests_kills_clears_and_reports) {
    const struct world world = open_game((entreg_pool_config){0});
    const entreg_handle target = spawn(world.worker, world.pool);
    entreg_link link = {0};
    entreg_handle killed;
    ASSERT_STATUS(entreg_link_kill(world.worker, &link, &killed), ENTREG_STALE);
    entreg_link_set(&link, target);
    ASSERT_OK(entreg_link_kill(world.worker, &link, &killed));
    ASSERT_EQ(killed, target);
    ASSERT_EQ(state_of(&world, target), ENTREG_STATE_DEAD);
    ASSERT_EQ(entreg_link_get(&link), ENTREG_NULL);
    close_world(&world);
}

enum { DUELS = 20000 };

struct duels {
    entreg_link links[2][DUELS];
    bool won[2][DUELS];
};

static void fight_duels(const struct thread *thread) {
    struct duels *duels = thread->context;
    for (uint32_t at = 0; at < DUELS; at++) {
        entreg_link *link = &duels->links[thread->number][at];
        duels->won[thread->number][at] = entreg_link_kill(thread->worker, link, NULL) == ENTREG_OK;
    }
}

Test(atari, of_two_kills_through_links_one_wins_and_both_links_end_null) {
    const struct world world = open_game((entreg_pool_config){0});
    static struct duels duels;
    for (uint32_t at = 0; at < DUELS; at++) {
        const entreg_handle target = spawn(world.worker, world.pool);
        entreg_link_set(&duels.links[0][at], target);
        entreg_link_set(&duels.links[1][at], target);
    }
    run_threads(world.registry, 2, fight_duels, &duels);
    for (uint32_t at = 0; at < DUELS; at++) {
        ASSERT_EQ(duels.won[0][at] + duels.won[1][at], 1);
        ASSERT_EQ(entreg_link_get(&duels.links[0][at]), ENTREG_NULL);
        ASSERT_EQ(entreg_link_get(&duels.links[1][at]), ENTREG_NULL);
    }
    close_world(&world);
    ASSERT_EQ(ledger.count, DUELS);
}

Test(atari, an_old_link_cannot_kill_the_entity_that_took_the_slot) {
    const struct world world = open_game((entreg_pool_config){.capacity = 1});
    const entreg_handle p = spawn(world.worker, world.pool);
    entreg_link link = {0};
    entreg_link_set(&link, p);
    const entreg_handle q = succeed(&world, p, 'Q');
    ASSERT_STATUS(entreg_link_kill(world.worker, &link, NULL), ENTREG_STALE);
    ASSERT_EQ(entreg_link_get(&link), ENTREG_NULL);
    cr_assert(entreg_is_alive(world.pool, q));
    entreg_link_set(&link, q);
    ASSERT_OK(entreg_link_kill(world.worker, &link, NULL));
    close_world(&world);
}

Test(atari, clearing_a_dead_link_never_erases_a_new_target) {
    const struct world world = open_game((entreg_pool_config){0});
    const entreg_handle old = spawn(world.worker, world.pool);
    const entreg_handle fresh = spawn(world.worker, world.pool);
    entreg_link *link = contested_link(old, fresh);
    ASSERT_OK(entreg_link_kill(world.worker, link, NULL));
    ASSERT_EQ(entreg_link_get(link), fresh);

    link = contested_link(old, fresh);
    const entreg_section section = entreg_enter(world.worker);
    cr_assert_null(entreg_link_follow(section, world.pool, link, NULL));
    entreg_leave(section);
    ASSERT_EQ(entreg_link_get(link), fresh);
    cr_assert(entreg_is_alive(world.pool, fresh));
    close_world(&world);
}

/* ---- AI War 2: background planners and a 15-second pool ---- */

static struct world open_ai_war(uint32_t capacity) {
    return open_game((entreg_pool_config){
        .capacity = capacity, .reuse_delay_ns = 15 * SECOND_NS, .holds = true});
}

static bool has_health(entreg_handle handle, const void *payload, void *context) {
    (void)handle, (void)context;
    return *(const uint64_t *)payload != 0;
}

Test(ai_war, of_five_the_quick_prune_keeps_three_and_the_thorough_one_two) {
    const struct world world = open_ai_war(5);
    const uint64_t health[] = {10, 10, 0, 10, 10};
    entreg_handle quick[5];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, health, 5, quick));
    entreg_handle thorough[] = {quick[0], quick[1], quick[2], quick[3], quick[4]};
    ASSERT_OK(entreg_kill(world.worker, quick[0]));
    ASSERT_OK(entreg_kill_at_tick(world.worker, quick[3]));

    ASSERT_EQ(entreg_prune(world.registry, quick, 5), 3);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_EQ(entreg_prune_by(section, thorough, 5, has_health, NULL), 2);
    entreg_leave(section);
    cr_assert(thorough[0] == quick[0] && thorough[1] == quick[2]);
    close_world(&world);
}

Test(ai_war, a_unit_dead_at_100_s_is_readable_at_114_9_s_and_reused_after_115_s) {
    const struct world world = open_ai_war(1);
    const entreg_handle unit = spawn_value(world.worker, world.pool, 42);
    tick(&world, 999 * TENTH_NS);
    ASSERT_OK(entreg_kill(world.worker, unit));
    while (registry_stats(world.registry).clock_ns < 1149 * TENTH_NS) {
        tick(&world, TENTH_NS);
    }
    tempt_recycling(&world);
    const entreg_section section = entreg_enter(world.worker);
    ASSERT_EQ(*(const uint64_t *)entreg_corpse(section, world.pool, unit), 42);
    entreg_leave(section);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);

    tick(&world, TENTH_NS);
    await_recycling(&world, world.pool, 0);
    spawn(world.worker, world.pool);
    cr_assert_not(resolves(world.worker, world.pool, unit));
    tick(&world, 3600 * SECOND_NS);
    cr_assert_not(resolves(world.worker, world.pool, unit));
    cr_assert_not(is_corpse(world.worker, world.pool, unit));
    close_world(&world);
}

/** A minute of frames, each a second long, in each of which a unit is born and dies. */
static void play_a_minute(const struct world *world) {
    for (uint32_t second = 0; second < 60; second++) {
        ASSERT_OK(entreg_kill(world->worker, spawn_value(world->worker, world->pool, second)));
        tick(world, SECOND_NS);
    }
}

Test(ai_war, a_planner_that_stays_in_a_section_reads_intact_memory_while_frames_go_on) {
    const struct world world = open_ai_war(64);
    entreg_worker *planner = add_worker(&world, "planner");
    const entreg_handle unit = spawn_value(world.worker, world.pool, 4242);
    const entreg_section section = entreg_enter(planner);
    const uint64_t *payload = entreg_resolve(section, world.pool, unit);
    ASSERT_OK(entreg_kill(world.worker, unit));
    play_a_minute(&world);
    tempt_recycling(&world);
    ASSERT_EQ(*payload, 4242);
    ASSERT_EQ(ledger.count, 0);
    entreg_leave(section);

    await_recycling(&world, world.pool, pool_stats(world.pool).corpses);
    ASSERT_EQ(ledger_count_of(&ledger, unit), 1);
    ASSERT_OK(entreg_detach(planner));
    close_world(&world);
}

Test(ai_war, a_planner_that_holds_a_few_units_for_a_minute_delays_those_alone) {
    enum { HELD = 3 };
    const struct world world = open_ai_war(64);
    entreg_worker *planner = add_worker(&world, "planner");
    entreg_handle units[HELD];
    void *payloads[HELD];
    const entreg_section section = entreg_enter(planner);
    for (uint32_t at = 0; at < HELD; at++) {
        units[at] = spawn_value(world.worker, world.pool, 1000 + at);
        ASSERT_OK(entreg_hold(section, world.pool, units[at], &payloads[at]));
    }
    entreg_leave(section);
    ASSERT_EQ(entreg_kill_many(world.worker, units, HELD, NULL), HELD);
    play_a_minute(&world);
    tick(&world, 15 * SECOND_NS);
    await_recycling(&world, world.pool, HELD);
    ASSERT_EQ(ledger.count, 60);

    for (uint32_t at = 0; at < HELD; at++) {
        ASSERT_EQ(*(const uint64_t *)payloads[at], 1000 + at);
        ASSERT_OK(entreg_drop(planner, units[at]));
    }
    await_recycling(&world, world.pool, 0);
    ASSERT_EQ(ledger.count, 60 + HELD);
    ASSERT_OK(entreg_detach(planner));
    close_world(&world);
}
