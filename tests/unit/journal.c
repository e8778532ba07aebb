/* The journal of births and deaths. */
#include "features.h"

#include "common/random.h"

#include <stdlib.h>

static struct world open_journal_world(uint32_t lanes, entreg_pool_config config) {
    config.journal = true;
    config.payload_size = sizeof(uint64_t);
    config.capacity = config.capacity != 0 ? config.capacity : 1000;
    return open_world_with((entreg_config){.lanes = lanes}, config);
}

/** Asserts that each list has just this handle, or nothing for ENTREG_NULL. */
#define ASSERT_JOURNAL(pool, birth, death)                                                         \
    do {                                                                                           \
        const entreg_journal lists = journal_of(pool);                                             \
        ASSERT_EQ(lists.born_count, (birth) != ENTREG_NULL);                                       \
        ASSERT_EQ(lists.died_count, (death) != ENTREG_NULL);                                       \
        ASSERT_EQ(lists.born_count != 0 ? lists.born[0] : ENTREG_NULL, birth);                     \
        ASSERT_EQ(lists.died_count != 0 ? lists.died[0] : ENTREG_NULL, death);                     \
    } while (false)

Test(journal, only_a_pool_that_asks_for_one_has_one) {
    const struct world world = open_journal_world(0, (entreg_pool_config){0});
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    cr_assert_not(journal_of(world.pool).restored);
    entreg_journal journal = {.born_count = 9};
    const entreg_pool *plain = add_pool(&world, (entreg_pool_config){.capacity = 1});
    ASSERT_STATUS(entreg_pool_get_journal(plain, &journal), ENTREG_INVALID);
    ASSERT_EQ(journal.born_count, 0);
    ASSERT_STATUS(entreg_pool_get_journal(NULL, &journal), ENTREG_INVALID);
    ASSERT_STATUS(entreg_pool_get_journal(world.pool, NULL), ENTREG_INVALID);

    uint64_t larger[16];
    memset(larger, 0xff, sizeof larger);
    ASSERT_OK(entreg_pool_get_journal_sized(world.pool, (entreg_journal *)larger, 15 * 8));
    cr_assert(larger[14] == 0 && larger[15] == UINT64_MAX);
    close_world(&world);
}

enum birth { SPAWN, SPAWN_MANY, PUBLISH, PUBLISH_AT_TICK, PUBLISH_INTO, AT_INDEX, EXACT, BIRTHS };
enum death { KILL, KILL_AT_TICK, KILL_MANY, LINK_KILL, CLEAR, ZONE_KILL, ORPHAN, CLAIM, DEATHS };

static entreg_handle give_birth(const struct world *world, enum birth birth) {
    entreg_handle handle = forge_handle(1, 1, 7);
    if (birth == SPAWN) {
        return spawn(world->worker, world->pool);
    }
    if (birth == SPAWN_MANY) {
        ASSERT_OK(entreg_spawn_many(world->worker, world->pool, NULL, 1, &handle));
        return handle;
    }
    ASSERT_OK(birth == EXACT      ? entreg_reserve_exact(world->worker, handle, NULL)
              : birth == AT_INDEX ? entreg_reserve_at(world->worker, world->pool, 0, &handle, NULL)
                                  : entreg_reserve(world->worker, world->pool, &handle, NULL));
    ASSERT_OK(birth == PUBLISH_AT_TICK ? entreg_publish_at_tick(world->worker, handle)
              : birth == PUBLISH_INTO  ? entreg_publish_into(world->worker, handle, 3)
                                       : entreg_publish(world->worker, handle));
    return handle;
}

static void cause_death(const struct world *world, enum death death, entreg_handle handle) {
    entreg_link link = {0};
    switch (death) {
    case KILL:
        ASSERT_OK(entreg_kill(world->worker, handle));
        break;
    case KILL_AT_TICK:
        ASSERT_OK(entreg_kill_at_tick(world->worker, handle));
        break;
    case KILL_MANY:
        ASSERT_EQ(entreg_kill_many(world->worker, (entreg_handle[]){handle, handle}, 2, NULL), 1);
        break;
    case LINK_KILL:
        entreg_link_set(&link, handle);
        ASSERT_OK(entreg_link_kill(world->worker, &link, NULL));
        break;
    case CLEAR:
        ASSERT_OK(entreg_pool_clear(world->worker, world->pool));
        break;
    case ZONE_KILL:
        ASSERT_OK(entreg_move(world->worker, handle, 5));
        tick(world, 1);
        ASSERT_EQ(entreg_zone_kill(world->worker, world->pool, 5), 1);
        break;
    case ORPHAN:
        ASSERT_OK(entreg_set_parent(world->worker, handle, forge_handle(1, 999, 0)));
        break;
    default:
        ASSERT_OK(entreg_claim_kill(world->worker, handle, 1));
    }
}

static void assert_routes_are_listed(uint32_t lanes, bool in_section, enum birth birth,
                                     enum death death) {
    const struct world world = open_journal_world(
        lanes, (entreg_pool_config){.fixed_slots = 2,
                                    .max_loaded_zones = birth == PUBLISH_INTO || death == ZONE_KILL,
                                    .parents = death == ORPHAN,
                                    .on_claim = death == CLAIM ? claim_nothing : NULL});
    entreg_section section = in_section ? entreg_enter(world.worker) : (entreg_section){0};
    const entreg_handle handle = give_birth(&world, birth);
    if (in_section) {
        entreg_leave(section);
    }
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, handle, ENTREG_NULL);
    section = in_section ? entreg_enter(world.worker) : section;
    cause_death(&world, death, handle);
    if (in_section) {
        entreg_leave(section);
    }
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, handle);
    cr_assert(is_corpse(world.worker, world.pool, handle));
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    cr_assert_not(is_corpse(world.worker, world.pool, handle));
    close_world(&world);
}

Test(journal, every_way_to_be_born_and_to_die_is_listed_once) {
    for (uint32_t mode = 0; mode < 4; mode++) {
        const uint32_t lanes = mode / 2;
        for (enum death death = 0; death < (lanes != 0 ? DEATHS : CLAIM); death++) {
            assert_routes_are_listed(lanes, mode % 2, (enum birth)(death % BIRTHS), death);
        }
    }
}

Test(journal, a_reservation_is_listed_only_if_it_is_published) {
    const struct world world = open_journal_world(0, (entreg_pool_config){0});
    entreg_handle kept, cancelled;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &kept, NULL));
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &cancelled, NULL));
    ASSERT_OK(entreg_publish_at_tick(world.worker, cancelled));
    ASSERT_OK(entreg_cancel(world.worker, cancelled));
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    ASSERT_OK(entreg_publish(world.worker, kept));
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, kept, ENTREG_NULL);
    close_world(&world);
}

Test(journal, the_listed_dead_stay_readable_until_the_next_tick_whatever_tries_to_recycle_them) {
    const struct world world = open_journal_world(
        0, (entreg_pool_config){.capacity = 1, .min_free = 1, .reuse_delay_ns = 1});
    const entreg_handle handle = spawn_value(world.worker, world.pool, 42);
    ASSERT_OK(entreg_kill(world.worker, handle));
    ASSERT_STATUS(entreg_drain(world.worker, world.pool), ENTREG_WAITING);
    tick(&world, SECOND_NS);
    entreg_pool_set_delay(world.pool, 0);
    ASSERT_EQ(entreg_collect(world.worker, SIZE_MAX), 0);
    ASSERT_STATUS(entreg_drain(world.worker, NULL), ENTREG_WAITING);
    ASSERT_STATUS(entreg_spawn(world.worker, world.pool, NULL, NULL), ENTREG_WAITING);
    ASSERT_JOURNAL(world.pool, handle, handle);
    const entreg_section section = entreg_enter(world.worker);
    const uint64_t *corpse = entreg_corpse(section, world.pool, handle);
    cr_assert(corpse && *corpse == 42);
    entreg_leave(section);

    ASSERT_OK(entreg_advance(world.worker, 0));
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    await_recycling(&world, world.pool, 0);
    ASSERT_STATS(world.pool, .free = 1);
    close_world(&world);
}

Test(journal, a_death_is_listed_at_once_despite_a_delay_a_long_section_and_holds) {
    const struct world world = open_journal_world(
        0,
        (entreg_pool_config){.reuse_delay_ns = 5 * SECOND_NS, .holds = true, .max_pool_holds = 1});
    const entreg_handle handle = spawn(world.worker, world.pool);
    const entreg_section section = entreg_enter(add_worker(&world, "reader"));
    entreg_pool_hold *hold;
    ASSERT_OK(entreg_hold(section, world.pool, handle, NULL));
    ASSERT_OK(entreg_hold_pool(world.worker, world.pool, &hold));
    ASSERT_OK(entreg_kill(world.worker, handle));
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, handle, handle);
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    cr_assert(is_corpse(world.worker, world.pool, handle));
    ASSERT_OK(entreg_drain(world.worker, add_pool(&world, (entreg_pool_config){.capacity = 1})));

    entreg_leave(section);
    ASSERT_OK(entreg_detach(section.worker));
    tick(&world, 6 * SECOND_NS);
    ASSERT_OK(entreg_drop(world.worker, handle));
    ASSERT_OK(entreg_drop_pool(world.worker, hold));
    tick(&world, 1);
    ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
    await_recycling(&world, world.pool, 0);
    close_world(&world);
}

Test(journal, a_tick_inside_a_section_lists_the_deaths_that_it_causes) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_journal_world(lanes, (entreg_pool_config){0});
        const entreg_section section = entreg_enter(world.worker);
        const entreg_handle handle = spawn(world.worker, world.pool);
        ASSERT_OK(entreg_kill_at_tick(world.worker, handle));
        tick(&world, 1);
        ASSERT_JOURNAL(world.pool, handle, handle);
        entreg_leave(section);
        close_world(&world);
    }
}

Test(journal, cannot_overflow_when_a_whole_pool_lives_and_dies_in_one_frame) {
    enum { CAPACITY = 5003 };
    const struct world world = open_journal_world(0, (entreg_pool_config){.capacity = CAPACITY});
    for (uint32_t generation = 1; generation <= 3; generation++) {
        free(spawn_crowd(&world, world.pool, CAPACITY));
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        tick(&world, 1);
        const entreg_journal journal = journal_of(world.pool);
        cr_assert(journal.born_count == CAPACITY && journal.died_count == CAPACITY);
        for (uint32_t index = 0; index < CAPACITY; index++) {
            ASSERT_EQ(journal.born[index], forge_handle(1, index, generation));
            ASSERT_EQ(journal.died[index], journal.born[index]);
        }
        tick(&world, 1);
        await_recycling(&world, world.pool, 0);
    }
    close_world(&world);
}

struct heir {
    entreg_pool *pool;
    entreg_handle victim, born;
};

static void replace_victim(entreg_worker *worker, entreg_handle handle, void *payload,
                           void *context) {
    (void)handle, (void)payload;
    struct heir *heir = context;
    ASSERT_OK(entreg_kill(worker, heir->victim));
    heir->born = spawn(worker, heir->pool);
}

Test(journal, a_finalizers_spawns_and_kills_wait_for_the_next_tick) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_journal_world(lanes, (entreg_pool_config){0});
        struct heir heir = {world.pool, spawn(world.worker, world.pool), ENTREG_NULL};
        entreg_pool *bombs = add_pool(
            &world,
            (entreg_pool_config){.capacity = 1, .finalize = replace_victim, .context = &heir});
        tick(&world, 1);
        ASSERT_OK(entreg_kill(world.worker, spawn(world.worker, bombs)));
        ASSERT_OK(lanes != 0 ? ENTREG_OK : entreg_advance(world.worker, 1));
        await_recycling(&world, bombs, 0);
        ASSERT_JOURNAL(world.pool, ENTREG_NULL, ENTREG_NULL);
        tick(&world, 1);
        ASSERT_JOURNAL(world.pool, heir.born, heir.victim);
        close_world(&world);
    }
}

Test(journal, says_restored_until_the_second_tick_and_continues_the_saved_history) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const struct world world = open_journal_world(lanes, (entreg_pool_config){0});
        const entreg_handle old = spawn(world.worker, world.pool);
        tick(&world, 1);
        ASSERT_OK(entreg_kill(world.worker, old));
        const entreg_handle young = spawn(world.worker, world.pool);
        const struct snapshot snapshot = save_world(&world);
        cr_assert_not(journal_of(world.pool).restored);
        spawn(world.worker, world.pool);

        restore_world(&world, snapshot);
        cr_assert(journal_of(world.pool).restored);
        ASSERT_JOURNAL(world.pool, old, ENTREG_NULL);
        tick(&world, 1);
        cr_assert(journal_of(world.pool).restored);
        ASSERT_JOURNAL(world.pool, young, old);
        tick(&world, 1);
        cr_assert_not(journal_of(world.pool).restored);
        free(snapshot.bytes);
        close_world(&world);
    }
}

Test(journal, an_idle_pool_also_stops_saying_restored) {
    const struct world world = open_journal_world(0, (entreg_pool_config){0});
    const struct snapshot snapshot = save_world(&world);
    restore_world(&world, snapshot);
    tick(&world, 1);
    cr_assert(journal_of(world.pool).restored);
    tick(&world, 1);
    cr_assert_not(journal_of(world.pool).restored);
    free(snapshot.bytes);
    close_world(&world);
}

/* ---- A tick that overlaps the workers ---- */

struct ambush {
    struct world world; /* with the rival's worker */
    entreg_handle handle;
    bool killed;
};

static void kill_and_tick(void *context) {
    struct ambush *ambush = context;
    ambush->killed = entreg_kill(ambush->world.worker, ambush->handle) == ENTREG_OK;
    tick(&ambush->world, 1);
}

Test(journal, a_birth_is_listed_once_if_a_kill_and_a_tick_interrupt_its_publication) {
    enum { CAPACITY = 1 << 17 };
    struct mapping block;
    const struct world world =
        open_mapped_world(&block, (entreg_pool_config){.capacity = CAPACITY, .journal = true});
    struct ambush ambush = {.world = world};
    ambush.world.worker = add_worker(&world, "rival");
    /* The rival strikes at the first write to each page of the pool in turn. */
    for (uint32_t page = 0; page < block.bytes / page_bytes(); page++) {
        char *memory = (char *)block.memory + page * page_bytes();
        ASSERT_OK(
            entreg_reserve_at(world.worker, world.pool, CAPACITY / 2 + page, &ambush.handle, NULL));
        before_first_write((struct mapping){memory, page_bytes()}, kill_and_tick, &ambush);
        ASSERT_OK(entreg_publish(world.worker, ambush.handle));
        *(volatile _Atomic char *)memory |= 0; /* If it has not struck yet, it does so now. */
        const entreg_handle early = ambush.killed ? ambush.handle : ENTREG_NULL;
        ASSERT_JOURNAL(world.pool, early, early);
        tick(&world, 1);
        ASSERT_JOURNAL(world.pool, ambush.killed ? ENTREG_NULL : ambush.handle, ENTREG_NULL);
    }
    ASSERT_OK(entreg_detach(ambush.world.worker));
    close_world(&world);
}

enum { RACE_SLOTS = 4096, RACE_SPAWNS = 20000, RACE_WORKERS = 2 };

struct race {
    entreg_pool *pool;
    _Atomic uint32_t finished;
    _Atomic size_t spawns, kills;
    /* Only the ticking thread uses the rest. */
    entreg_handle mirror[RACE_SLOTS];
    size_t births, deaths, mistakes;
};

static void tick_and_mirror(struct race *race, entreg_worker *worker) {
    entreg_journal journal = {0};
    race->mistakes += entreg_tick(worker, 1) != ENTREG_OK ||
                      entreg_pool_get_journal(race->pool, &journal) != ENTREG_OK;
    for (size_t at = 0; at < journal.born_count; at++) {
        entreg_handle *entry = &race->mirror[entreg_handle_index(journal.born[at])];
        race->mistakes += *entry != ENTREG_NULL;
        *entry = journal.born[at];
    }
    const entreg_section section = entreg_enter(worker);
    for (size_t at = 0; at < journal.died_count; at++) {
        entreg_handle *entry = &race->mirror[entreg_handle_index(journal.died[at])];
        race->mistakes += *entry != journal.died[at] || !entreg_corpse(section, race->pool, *entry);
        *entry = ENTREG_NULL;
    }
    entreg_leave(section);
    race->births += journal.born_count;
    race->deaths += journal.died_count;
}

static void play_or_tick(const struct thread *thread) {
    struct race *race = thread->context;
    if (thread->number == RACE_WORKERS) {
        while (race->finished < RACE_WORKERS) {
            tick_and_mirror(race, thread->worker);
        }
        return;
    }
    uint64_t random = thread->number;
    for (uint32_t attempt = 0; attempt < RACE_SPAWNS; attempt++) {
        const entreg_section section = entreg_enter(thread->worker);
        entreg_handle handle;
        race->spawns += entreg_spawn(thread->worker, race->pool, NULL, &handle) == ENTREG_OK;
        const entreg_handle other = entreg_handle_at(race->pool, random_below(&random, RACE_SLOTS));
        race->kills += entreg_kill(thread->worker, attempt % 2 ? handle : other) == ENTREG_OK;
        entreg_leave(section);
    }
    race->finished++;
}

Test(journal, lists_each_event_once_and_in_order_while_the_tick_overlaps_the_workers) {
    const struct world world = open_journal_world(0, (entreg_pool_config){.capacity = RACE_SLOTS});
    static struct race race;
    race.pool = world.pool;
    run_threads(world.registry, RACE_WORKERS + 1, play_or_tick, &race);
    tick_and_mirror(&race, world.worker);
    ASSERT_EQ(race.mistakes, 0);
    ASSERT_EQ(race.births, race.spawns);
    ASSERT_EQ(race.deaths, race.kills);
    for (uint32_t index = 0; index < RACE_SLOTS; index++) {
        ASSERT_EQ(race.mirror[index], entreg_handle_at(world.pool, index));
    }
    close_world(&world);
}
