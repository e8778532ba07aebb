/* Slot reuse in an ordinary pool, whose recycled slots go to the next spawns straight from the logs
 * of the dead. Users must not be able to tell. */
#include "features.h"

#include "common/random.h"

#include <stdlib.h>

enum { CAPACITY = 32768, WORKERS = 3 };

struct churn {
    struct world world;
    entreg_worker *workers[WORKERS];
    entreg_handle living[CAPACITY];
    uint32_t count;
    uint64_t random;
};

/** One worker replaces some of the population in a section, and the dead are then recycled. */
static void play_frame(struct churn *churn, uint32_t deaths) {
    entreg_worker *worker = churn->workers[random_below(&churn->random, WORKERS)];
    const entreg_section section = entreg_enter(worker);
    for (uint32_t death = 0; death < deaths; death++) {
        entreg_handle *victim = &churn->living[random_below(&churn->random, churn->count)];
        ASSERT_OK(entreg_kill(worker, *victim));
        *victim = spawn(worker, churn->world.pool);
    }
    entreg_leave(section);
    tick(&churn->world, 1);
    await_recycling(&churn->world, churn->world.pool, 0);
}

static struct churn *open_churn(entreg_pool_config config, uint32_t count, uint32_t deaths) {
    static struct churn churn;
    config.capacity = CAPACITY;
    config.payload_size = sizeof(uint64_t);
    churn = (struct churn){.world = open_world(config), .count = count, .random = deaths};
    for (size_t at = 0; at < WORKERS; at++) {
        churn.workers[at] = add_worker(&churn.world, NULL);
    }
    ASSERT_OK(entreg_spawn_many(churn.world.worker, churn.world.pool, NULL, count, churn.living));
    for (uint32_t frame = 0; frame < 4; frame++) {
        play_frame(&churn, deaths);
    }
    return &churn;
}

static void close_churn(const struct churn *churn) {
    for (size_t at = 0; at < WORKERS; at++) {
        ASSERT_OK(entreg_detach(churn->workers[at]));
    }
    close_world(&churn->world);
}

static uint32_t spawn_until(entreg_worker *worker, entreg_pool *pool, entreg_status refusal) {
    uint32_t count = 0;
    entreg_status status;
    while ((status = entreg_spawn(worker, pool, NULL, NULL)) == ENTREG_OK) {
        count++;
    }
    ASSERT_STATUS(status, refusal);
    return count;
}

/* A block of a log has 63 entries. */
static const uint32_t deaths[] = {1, 5, 62, 63, 64, 126, 127, 1500};

Test(reuse, the_statistics_are_exact_and_any_worker_can_spawn_into_every_free_slot) {
    for (size_t at = 0; at < 2 * COUNT_OF(deaths); at++) {
        struct churn *churn =
            open_churn((entreg_pool_config){.holds = at % 2}, 2000, deaths[at / 2]);
        entreg_pool *pool = churn->world.pool;
        ASSERT_STATS(pool, .alive = 2000, .free = CAPACITY - 2000);
        ASSERT_EQ(count_by_pass(&churn->world, pool), 2000);
        if (at % 4 == 0) {
            free(spawn_crowd(&churn->world, pool, CAPACITY - 2000));
        } else {
            ASSERT_EQ(spawn_until(churn->world.worker, pool, ENTREG_FULL), CAPACITY - 2000);
        }
        ASSERT_STATS(pool, .alive = CAPACITY);
        ASSERT_EQ(entreg_prune(churn->world.registry, churn->living, 2000), 2000);
        close_churn(churn);
    }
}

Test(reuse, a_section_caches_a_bounded_number_of_slots_and_none_after_it_ends) {
    static const uint32_t spawns[] = {1, 5, 90, 400};
    for (size_t at = 0; at < 2 * COUNT_OF(spawns); at++) {
        const bool roomy = at % 2;
        const uint32_t count = roomy ? 2000 : CAPACITY - 1100;
        struct churn *churn = open_churn((entreg_pool_config){0}, count, 500);
        entreg_pool *pool = churn->world.pool;
        const entreg_section section = entreg_enter(churn->workers[0]);
        for (uint32_t done = 0; done < spawns[at / 2]; done++) {
            spawn(section.worker, pool);
        }
        while (entreg_spawn(churn->workers[1], pool, NULL, NULL) == ENTREG_OK) {
        }
        const uint32_t cached = pool_stats(pool).free;
        cr_assert_leq(cached, 64);
        ASSERT_EQ(spawn_until(churn->workers[1], pool, cached ? ENTREG_WAITING : ENTREG_FULL), 0);
        entreg_leave(section);
        ASSERT_EQ(spawn_until(churn->workers[1], pool, ENTREG_FULL), cached);
        close_churn(churn);
    }
}

Test(reuse, reserve_at_gets_any_recycled_slot_at_its_next_generation) {
    for (size_t at = 0; at < COUNT_OF(deaths); at++) {
        struct churn *churn = open_churn((entreg_pool_config){0}, 2000, deaths[at]);
        const struct world *world = &churn->world;
        ASSERT_EQ(entreg_kill_many(world->worker, churn->living, deaths[at], NULL), deaths[at]);
        spawn(world->worker, world->pool);
        await_recycling(world, world->pool, 0);
        /* The caller's own cache may hold the slot. */
        const entreg_section section = entreg_enter(world->worker);
        const entreg_handle taken = spawn(world->worker, world->pool);
        for (uint32_t number = 0; number < deaths[at]; number++) {
            const entreg_handle old = churn->living[number];
            const uint32_t index = entreg_handle_index(old);
            const bool busy = index == entreg_handle_index(taken);
            entreg_handle handle;
            ASSERT_STATUS(entreg_reserve_at(world->worker, world->pool, index, &handle, NULL),
                          busy ? ENTREG_BUSY : ENTREG_OK);
            ASSERT_EQ(busy ? taken : handle, old + forge_handle(0, 0, 1));
        }
        entreg_leave(section);
        const uint32_t free_slots = pool_stats(world->pool).free;
        ASSERT_EQ(spawn_until(churn->workers[0], world->pool, ENTREG_FULL), free_slots);
        close_churn(churn);
    }
}

Test(reuse, spent_slots_retire_and_fixed_slots_never_go_to_a_spawn) {
    enum { SLOTS = 300, FIXED = 3, GENERATIONS = 7 };
    const struct world world = open_world(
        (entreg_pool_config){.capacity = SLOTS, .fixed_slots = FIXED, .generation_bits = 3});
    static entreg_handle issued[SLOTS * GENERATIONS];
    size_t count = 0;
    entreg_status status = ENTREG_OK;
    for (uint32_t frame = 0; status != ENTREG_FULL || pool_stats(world.pool).free > FIXED;
         frame++) {
        const entreg_section section = entreg_enter(world.worker);
        entreg_handle handle;
        if (frame < 2 * FIXED && frame % 2 == 1) {
            ASSERT_OK(entreg_reserve_at(world.worker, world.pool, frame / 2, &handle, NULL));
            ASSERT_OK(entreg_publish(world.worker, handle));
        }
        for (uint32_t step = 0;
             step < 100 && (status = entreg_spawn(world.worker, world.pool, NULL, &handle)) == 0;
             step++) {
            ASSERT_EQ(entreg_handle_index(handle) >= FIXED && count < COUNT_OF(issued), true);
            ASSERT_EQ(entreg_handle_generation(handle) <= GENERATIONS, true);
            issued[count++] = handle;
        }
        ASSERT_OK(entreg_pool_clear(world.worker, world.pool));
        entreg_leave(section);
        await_recycling(&world, world.pool, 0);
        cr_assert_lt(frame, 100);
    }
    cr_assert(count == (SLOTS - FIXED) * GENERATIONS && all_differ(issued, count));
    ASSERT_STATS(world.pool, .retired = SLOTS - FIXED, .free = FIXED, .free_fixed = FIXED);
    close_world(&world);
}

Test(reuse, steady_churn_by_several_workers_stays_within_the_memory_bound) {
    needs_recycling_within_one_tick();
    struct churn *churn = open_churn((entreg_pool_config){0}, 2000, 400);
    for (uint32_t frame = 0; frame < 300; frame++) {
        play_frame(churn, 1 + random_below(&churn->random, 400));
    }
    /* It is a fifth above the peak, and two segments of 512 slots. */
    cr_assert_leq(entreg_pool_extent(churn->world.pool), 2400 * 6 / 5 + 2 * 512);
    close_churn(churn);
}

Test(reuse, the_hash_is_the_same_before_a_save_after_it_after_its_restore_and_after_a_trim) {
    for (size_t at = 0; at < COUNT_OF(deaths); at++) {
        struct churn *churn = open_churn((entreg_pool_config){0}, 2000, deaths[at]);
        const struct world *world = &churn->world;
        const uint64_t hash = entreg_hash(world->registry);
        const struct snapshot snapshot = save_world(world);
        ASSERT_EQ(entreg_hash(world->registry), hash);
        play_frame(churn, deaths[at]);
        const uint64_t later = entreg_hash(world->registry);
        cr_assert_neq(later, hash);
        entreg_pool_trim(world->worker, world->pool);
        ASSERT_EQ(entreg_hash(world->registry), later);
        restore_world(world, snapshot);
        ASSERT_EQ(entreg_hash(world->registry), hash);
        cr_assert(saves_as(world, snapshot));
        ASSERT_EQ(spawn_until(churn->workers[0], world->pool, ENTREG_FULL), CAPACITY - 2000);
        free(snapshot.bytes);
        close_churn(churn);
    }
}
