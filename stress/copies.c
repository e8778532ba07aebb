/* Saves, hashes, copies, diffs and reads of one kept frame overlap, while the live world runs on.
 * Each must give what a second copy of that frame gave with nothing else running. */
#include "harness.h"

#include <string.h>

/* Ships have every feature. Shots have none, so a collector frees them without writing their words,
 * and the first save or hash of an ordinary registry does that while the others read them. */
enum { SHIPS, SHOTS, POOLS };
enum { CAPACITY = 600, ZONES = 5, FRAMES = 6, READS = 6, SNAPSHOT_ROOM = 1 << 18 };

struct world {
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *pools[POOLS];
};

static struct world live, kept, reference;

/* Written only between the races. */
static struct {
    uint64_t hash, contents[POOLS], sums[POOLS];
    size_t size;
    uint8_t bytes[SNAPSHOT_ROOM];
} expected;

static shared64 readers;
static struct goal overlaps = {.name = "calls that overlapped another"};
static struct goal rollbacks = {.name = "rollbacks"};

static bool is_deterministic(void) {
    return round_shape() == 1;
}

static struct world open_like(const struct world *source) {
    struct world world;
    CHECK_OK(entreg_create_like(source->registry, &world.registry));
    CHECK_OK(entreg_attach(world.registry, "owner", &world.worker));
    for (uint32_t at = 0; at < POOLS; at++) {
        world.pools[at] = entreg_pool_like(world.registry, source->pools[at]);
    }
    return world;
}

static void close_world(const struct world *world) {
    CHECK_OK(entreg_detach(world->worker));
    CHECK_OK(entreg_destroy(world->registry));
}

static void copy_value(entreg_handle handle, void *to, const void *from, void *context) {
    (void)handle, (void)context;
    memcpy(to, from, sizeof(uint64_t));
}

/* ---- Playing ---- */

static entreg_handle any_entity(struct actor *actor, const entreg_pool *pool) {
    return entreg_handle_at(pool, roll(actor, entreg_pool_extent(pool) + 1));
}

static void act(struct actor *actor, const struct world *world) {
    for (uint32_t step = 0; step < 60; step++) {
        entreg_pool *pool = world->pools[roll(actor, POOLS)];
        const entreg_handle ship = any_entity(actor, world->pools[SHIPS]);
        const uint64_t value = random_next(&actor->random);
        entreg_handle handle;
        if (entreg_spawn(world->worker, pool, &value, &handle) == ENTREG_OK) {
            count_toward(&recycled_in_race, entreg_handle_generation(handle) > 1);
        }
        if (one_in(actor, 2)) {
            entreg_kill(world->worker, any_entity(actor, pool));
        } else if (one_in(actor, 2)) {
            entreg_move(world->worker, ship, roll(actor, ZONES));
        } else if (one_in(actor, 2)) {
            entreg_set_parent(world->worker, ship, any_entity(actor, world->pools[SHIPS]));
        } else {
            entreg_kill_at_tick(world->worker, ship);
        }
    }
}

static entreg_status try_tick(entreg_worker *worker, entreg_pool *pool) {
    (void)pool;
    return entreg_tick(worker, 1);
}

static void play_frame(struct actor *actor, const struct world *world) {
    if (is_deterministic()) {
        CHECK_OK(entreg_set_lane(world->worker, 0));
    }
    act(actor, world);
    retry_while_waiting(&(struct actor){.registry = world->registry, .worker = world->worker},
                        try_tick, NULL);
}

/* ---- Reading ---- */

static uint64_t sum_up(entreg_worker *worker, const entreg_pool *pool) {
    uint64_t sum = 0;
    const entreg_section section = entreg_enter(worker);
    for (entreg_iter it = entreg_iterate(section, pool, 0, UINT32_MAX); entreg_next(&it);) {
        sum += *(const uint64_t *)entreg_resolve(section, pool, it.handle) +
               entreg_parent_of(section, it.handle) +
               entreg_children_of(section, it.handle, NULL, 0);
    }
    for (entreg_iter it = entreg_iterate_zone(section, pool, 0); entreg_next(&it);) {
        sum += it.handle;
    }
    entreg_leave(section);
    return sum;
}

static void check_save(entreg_worker *worker) {
    uint8_t *bytes = malloc(expected.size);
    size_t size;
    CHECK_OK(entreg_save(worker, bytes, expected.size, &size, NULL));
    CHECK(size == expected.size && memcmp(bytes, expected.bytes, size) == 0);
    free(bytes);
}

static void read_kept(struct actor *actor, entreg_worker *visitor, const struct world *own) {
    const uint32_t at = roll(actor, POOLS);
    size_t changes;
    count_toward(&overlaps, add(&readers, 1) != 0);
    maybe_yield(actor, 2);
    switch (roll(actor, 6)) {
    case 0:
        check_save(visitor);
        break;
    case 1:
        CHECK(entreg_hash(kept.registry) == expected.hash);
        CHECK(entreg_hash_contents(kept.pools[at], 0, UINT32_MAX) == expected.contents[at]);
        break;
    case 2:
        CHECK_OK(
            entreg_diff(reference.pools[at], kept.pools[at], 0, UINT32_MAX, NULL, 0, &changes));
        CHECK(entreg_explain_difference(reference.registry, kept.registry, NULL, 0) == 0);
        break;
    case 3:
        CHECK(sum_up(visitor, kept.pools[at]) == expected.sums[at]);
        break;
    default:
        CHECK_OK(entreg_copy(own->worker, NULL, kept.registry, NULL));
        CHECK(!entreg_validate(own->registry));
        check_save(own->worker);
    }
    add(&readers, UINT64_MAX);
}

/* ---- The threads ---- */

static void keep_frame(struct actor *actor, const struct world *world, entreg_worker *keeper,
                       entreg_worker *referee) {
    const struct world source = {kept.registry, keeper, {kept.pools[SHIPS], kept.pools[SHOTS]}};
    CHECK_OK(entreg_copy(keeper, NULL, world->registry, NULL));
    if (!one_in(actor, 4)) { /* A fresh copy has nothing in its workers' logs. */
        play_frame(actor, &source);
        play_frame(actor, &source);
    }
    if (one_in(actor, 4)) {
        play_frame(actor, &source);
        act(actor, &source);
    }
    CHECK_OK(entreg_copy(referee, NULL, kept.registry, NULL));
    CHECK_OK(entreg_save(referee, expected.bytes, SNAPSHOT_ROOM, &expected.size, NULL));
    expected.hash = entreg_hash(reference.registry);
    for (uint32_t at = 0; at < POOLS; at++) {
        expected.contents[at] = entreg_hash_contents(reference.pools[at], 0, UINT32_MAX);
        expected.sums[at] = sum_up(referee, reference.pools[at]);
    }
}

static uint32_t thread_count(void) {
    return options.threads < 3 ? 3 : (uint32_t)options.threads;
}

static void simulate(struct actor *actor) {
    struct world world = live;
    world.worker = actor->worker;
    entreg_worker *keeper;
    entreg_worker *referee;
    CHECK_OK(entreg_attach(kept.registry, "keeper", &keeper));
    CHECK_OK(entreg_attach(reference.registry, "referee", &referee));
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        keep_frame(actor, &world, keeper, referee);
        barrier(thread_count());
        for (uint32_t step = 0; step < READS; step++) {
            play_frame(actor, &world);
            if (one_in(actor, 4)) {
                CHECK_OK(entreg_copy(world.worker, NULL, kept.registry, NULL));
                CHECK(entreg_hash(world.registry) == expected.hash);
                count_toward(&rollbacks, 1);
            }
        }
        barrier(thread_count());
    }
    CHECK_OK(entreg_detach(keeper));
    CHECK_OK(entreg_detach(referee));
}

static void visit(struct actor *actor) {
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        barrier(thread_count());
        const struct world own = open_like(&kept);
        entreg_worker *visitor;
        CHECK_OK(entreg_attach(kept.registry, "visitor", &visitor));
        for (uint32_t step = 0; step < READS; step++) {
            read_kept(actor, visitor, &own);
        }
        CHECK_OK(entreg_detach(visitor));
        close_world(&own);
        barrier(thread_count());
    }
}

static void simulate_or_visit(struct actor *actor) {
    actor->number == 0 ? simulate(actor) : visit(actor);
}

static void play_round(struct actor *host) {
    static const entreg_column column = {.name = "heat", .size = 4};
    open_registry(host, (entreg_config){.max_workers = thread_count() + 1,
                                        .lanes = is_deterministic(),
                                        .lag_ticks = is_deterministic() ? 2 : 0});
    live = (struct world){.registry = host->registry};
    entreg_pool_config config = {.capacity = CAPACITY,
                                 .payload_size = sizeof(uint64_t),
                                 .lane_quota = is_deterministic() ? CAPACITY / 4 : 0};
    CHECK_OK(entreg_pool_create(live.registry, &config, &live.pools[SHOTS]));
    config.reuse_delay_ns = 2;
    config.max_loaded_zones = ZONES;
    config.journal = config.parents = true;
    config.columns = &column;
    config.column_count = 1;
    config.copy = one_in(host, 2) ? copy_value : NULL;
    CHECK_OK(entreg_pool_create(live.registry, &config, &live.pools[SHIPS]));
    kept = open_like(&live);
    reference = open_like(&live);

    run_threads(host, thread_count(), simulate_or_visit);

    close_world(&reference);
    close_world(&kept);
    close_registry(host);
}

int main(int argc, char **argv) {
    struct goal *const goals[] = {&overlaps, &rollbacks, NULL};
    const struct program program = {.summary = "Races the calls that only read a kept frame.",
                                    .play_round = play_round,
                                    .goals = goals,
                                    .shapes = 2};
    return stress_main(argc, argv, &program);
}
