/* Ten times the size may cost about ten times the work, and no more. The measure is not time, but
 * the misses of a simulated cache of a few pages, so that a sweep counts each time it is made. */
#include "snapshot_helpers.h"

#include "common/random.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

/* ---- One range of memory for the registry and its pools ---- */

enum { CACHED_PAGES = 32, MOST_GROWTH = 13 };
#define RANGE_BYTES ((size_t)1 << 30)

static struct {
    char *start;
    size_t used, page_bytes;
    _Atomic size_t misses;
    char *cached[CACHED_PAGES];
    struct sigaction usual;
} range;

static void *allocate(void *context, size_t bytes, size_t alignment) {
    (void)context;
    ASSERT_EQ(alignment <= range.page_bytes && bytes <= RANGE_BYTES - range.used, true);
    void *block = range.start + range.used;
    range.used += (bytes + range.page_bytes - 1) / range.page_bytes * range.page_bytes;
    return block;
}

static void release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)block, (void)bytes, (void)alignment;
}

static struct world open_counted(entreg_config config, entreg_pool_config pool_config) {
    static const entreg_allocator allocator = {allocate, release, NULL, true};
    range.start = mmap(NULL, RANGE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(range.start, MAP_FAILED);
    range.used = 0;
    range.page_bytes = page_bytes();
    config.allocator = &allocator;
    config.reclaimer = entreg_reclaimer_c11(); /* It has no thread that could touch the range. */
    return open_world_with(config, pool_config);
}

static void close_counted(const struct world *world) {
    close_world(world);
    ASSERT_EQ(munmap(range.start, RANGE_BYTES), 0);
}

static void count_miss(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    const size_t offset = (uintptr_t)info->si_addr - (uintptr_t)range.start;
    if (offset >= range.used) {
        sigaction(signal_number, &range.usual, NULL);
        return;
    }
    char **oldest = &range.cached[range.misses % CACHED_PAGES];
    if (range.misses++ >= CACHED_PAGES) {
        mprotect(*oldest, range.page_bytes, PROT_NONE);
    }
    *oldest = range.start + (offset - offset % range.page_bytes);
    mprotect(*oldest, range.page_bytes, PROT_READ | PROT_WRITE);
}

static void start_counting(void) {
    range.misses = 0;
    const struct sigaction action = {.sa_sigaction = count_miss, .sa_flags = SA_SIGINFO};
    ASSERT_EQ(sigaction(SIGSEGV, &action, &range.usual), 0);
    ASSERT_EQ(mprotect(range.start, range.used, PROT_NONE), 0);
}

static size_t stop_counting(void) {
    ASSERT_EQ(mprotect(range.start, range.used, PROT_READ | PROT_WRITE), 0);
    ASSERT_EQ(sigaction(SIGSEGV, &range.usual, NULL), 0);
    return range.misses;
}

/** `size` must already overflow the cache. */
static void assert_linear(size_t (*misses_at)(uint32_t size), uint32_t size) {
    const size_t small = misses_at(size);
    const size_t large = misses_at(10 * size);
    cr_assert_leq(large, MOST_GROWTH * small, "%zu misses became %zu", small, large);
    cr_assert_gt(small, CACHED_PAGES);
}

/* ---- The cliffs ---- */

static void kill_one_in(const struct world *world, uint32_t odds, uint32_t slots) {
    for (uint32_t at = 0; at < slots / odds; at++) {
        const uint32_t index = (uint32_t)(random_mix(at + odds) % slots);
        entreg_kill(world->worker, entreg_handle_at(world->pool, index));
    }
}

static size_t hash_and_save(uint32_t lanes, uint32_t slots) {
    const struct world world =
        open_counted((entreg_config){.lanes = lanes},
                     (entreg_pool_config){.capacity = slots, .lane_quota = lanes * slots});
    free(spawn_crowd(&world, world.pool, slots));
    kill_one_in(&world, 200, slots);
    ASSERT_OK(lanes != 0 ? entreg_tick(world.worker, 1) : entreg_advance(world.worker, 1));
    start_counting();
    entreg_hash(world.registry);
    free(save_world(&world).bytes);
    const size_t misses = stop_counting();
    close_counted(&world);
    return misses;
}

static size_t hash_and_save_ordinary(uint32_t slots) {
    return hash_and_save(0, slots);
}

static size_t hash_and_save_deterministic(uint32_t slots) {
    return hash_and_save(1, slots);
}

Test(cliffs, hashing_and_saving_are_linear_in_the_newly_dead) {
    assert_linear(hash_and_save_ordinary, 200000);
    assert_linear(hash_and_save_deterministic, 200000);
}

Test(cliffs, no_spawn_pays_for_a_mass_death) {
    enum { SLOTS = 400000 };
    const struct world world =
        open_counted((entreg_config){.discard = scribble},
                     (entreg_pool_config){.capacity = SLOTS, .payload_size = 8});
    free(spawn_crowd(&world, world.pool, SLOTS));
    for (uint32_t index = 0; index < SLOTS; index++) {
        if (random_mix(~(uint64_t)index) % 10 < 7) {
            ASSERT_OK(entreg_kill(world.worker, entreg_handle_at(world.pool, index)));
        }
    }
    tick(&world, 1);
    entreg_pool_trim(world.worker, world.pool);
    spawn(world.worker, world.pool);
    kill_one_in(&world, 2, SLOTS);
    tick(&world, 1);
    const entreg_section section = entreg_enter(world.worker);
    size_t most = 0;
    start_counting();
    for (uint32_t count = 0; count < 1000; count++) {
        const size_t before = range.misses;
        spawn(world.worker, world.pool);
        most = range.misses - before > most ? range.misses - before : most;
    }
    stop_counting();
    cr_assert_leq(most, 256, "one spawn had %zu misses", most);
    entreg_leave(section);
    close_counted(&world);
}

static size_t attach_workers(uint32_t count) {
    static entreg_worker *workers[4000];
    const struct world world = open_counted((entreg_config){.max_workers = count + 1},
                                            (entreg_pool_config){.capacity = 1});
    start_counting();
    for (uint32_t at = 0; at < count; at++) {
        workers[at] = add_worker(&world, NULL);
    }
    const size_t misses = stop_counting();
    for (uint32_t at = 0; at < count; at++) {
        ASSERT_OK(entreg_detach(workers[at]));
    }
    close_counted(&world);
    return misses;
}

Test(cliffs, attaching_is_linear_in_the_workers) {
    assert_linear(attach_workers, 400);
}

static size_t hash_pools(uint32_t count) {
    const entreg_pool_config config = {.capacity = 64, .shards = 1};
    const struct world world = open_counted((entreg_config){.max_workers = 1}, config);
    for (uint32_t at = 1; at < count; at++) {
        spawn(world.worker, add_pool(&world, config));
    }
    start_counting();
    entreg_hash(world.registry);
    const size_t misses = stop_counting();
    close_counted(&world);
    return misses;
}

Test(cliffs, hashing_is_linear_in_the_pools) {
    assert_linear(hash_pools, 100);
}

static size_t import_chain(uint32_t length) {
    const struct world world = open_counted(
        (entreg_config){0}, (entreg_pool_config){.capacity = 2 * length, .parents = true});
    entreg_handle *chain = spawn_crowd(&world, world.pool, length);
    for (uint32_t at = 1; at < length; at++) {
        ASSERT_OK(entreg_set_parent(world.worker, chain[at], chain[at - 1]));
    }
    tick(&world, 1);
    const struct snapshot snapshot = save_world(&world);
    entreg_mapping *map = allocate(NULL, length * sizeof *map, 1);
    size_t count;
    start_counting();
    ASSERT_OK(entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, map, length, &count,
                            NULL));
    for (size_t at = 0; at < count; at++) {
        ASSERT_OK(entreg_publish(world.worker, map[at].imported));
    }
    tick(&world, 1);
    const size_t misses = stop_counting();
    ASSERT_EQ(parent_of(&world, map[count - 1].imported), map[count - 2].imported);
    free(chain);
    free(snapshot.bytes);
    close_counted(&world);
    return misses;
}

Test(cliffs, importing_is_linear_in_the_depth_of_a_family) {
    assert_linear(import_chain, 20000);
}

/** Clones five families of four, which lie as far apart as they can. */
static size_t clone_twenty(uint32_t slots, size_t *bytes) {
    enum { SHIPS = 5, FAMILY = 4, COUNT = SHIPS * FAMILY };
    const struct world world = open_counted(
        (entreg_config){0}, with_all_features((entreg_pool_config){.capacity = slots + COUNT}));
    entreg_handle *crowd = spawn_crowd(&world, world.pool, slots);
    entreg_handle ships[SHIPS];
    for (size_t at = 0; at < COUNT; at++) {
        const entreg_handle *family = crowd + at / FAMILY * (slots / SHIPS);
        ships[at / FAMILY] = family[0];
        ASSERT_OK(entreg_move(world.worker, family[at % FAMILY], at));
        ASSERT_OK(entreg_set_parent(world.worker, family[at % FAMILY], family[0]));
    }
    tick(&world, 1);
    for (uint32_t at = FAMILY; at < slots / SHIPS; at += 2) { /* work that waits for the tick */
        ASSERT_OK(entreg_set_parent(world.worker, crowd[at], crowd[at + 1]));
    }
    entreg_mapping map[COUNT];
    size_t count;
    start_counting();
    const struct snapshot snapshot =
        save_with(&world, (entreg_snapshot_options){.entities = ships, .entity_count = SHIPS});
    ASSERT_OK(
        entreg_import(world.worker, NULL, snapshot.bytes, snapshot.size, map, COUNT, &count, NULL));
    const size_t misses = stop_counting();
    ASSERT_EQ(count, COUNT);
    *bytes = snapshot.size;
    free(snapshot.bytes);
    free(crowd);
    close_counted(&world);
    return misses;
}

/* Even the smaller pool puts each family on pages of its own. */
Test(cliffs, cloning_chosen_entities_costs_the_same_in_a_larger_pool) {
    size_t bytes[2];
    const size_t small = clone_twenty(6400, &bytes[0]);
    const size_t large = clone_twenty(640000, &bytes[1]);
    cr_assert_leq(2 * large, 3 * small, "%zu misses became %zu", small, large);
    cr_assert_gt(small, CACHED_PAGES);
    ASSERT_EQ(bytes[1], bytes[0]);
}
