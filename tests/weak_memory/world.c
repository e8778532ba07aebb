/* What every execution begins and ends with, and the helpers of scenario.h. */
#include "scenario.h"

enum { MOST_ENTITIES = 48, SMALL_POOL = 4, PAGE_BYTES = 4096 };

struct world world;

static struct world empty_world;
static const struct scenario *current;
static const entreg_reclaimer *current_reclaimer;
static entreg_worker *workers[MAX_THREADS];

static struct ledger {
    entreg_handle handles[MOST_ENTITIES];
    uint32_t count;
} recorded, finalized;

static bool is_in(const struct ledger *ledger, entreg_handle handle) {
    for (uint32_t at = 0; at < ledger->count; at++) {
        if (ledger->handles[at] == handle) {
            return true;
        }
    }
    return false;
}

void record_entity(entreg_handle handle) {
    CHECK(!is_in(&recorded, handle) && recorded.count < MOST_ENTITIES);
    recorded.handles[recorded.count++] = handle;
}

bool inspect(entreg_handle handle, const void *payload) {
    const struct unit *unit = payload;
    CHECK(!unit || (unit->condition == INTACT && !is_in(&finalized, handle)));
    return unit != NULL;
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)context;
    CHECK(inspect(handle, payload) && finalized.count < MOST_ENTITIES);
    *(struct unit *)payload = (struct unit){0};
    finalized.handles[finalized.count++] = handle;
    world.finalized++;
    world.last_finalized = handle;
}

entreg_status try_spawn(entreg_worker *worker, entreg_handle *out) {
    entreg_handle handle;
    const entreg_status status =
        entreg_spawn(worker, world.pool, &(struct unit){.condition = INTACT}, &handle);
    if (status == ENTREG_OK) {
        record_entity(handle);
    }
    if (out) {
        *out = handle;
    }
    return status;
}

entreg_handle must_spawn(entreg_worker *worker) {
    entreg_handle handle;
    CHECK(try_spawn(worker, &handle) == ENTREG_OK);
    return handle;
}

entreg_handle must_reserve(entreg_worker *worker) {
    entreg_handle handle;
    void *payload;
    CHECK(entreg_reserve(worker, world.pool, &handle, &payload) == ENTREG_OK);
    ((struct unit *)payload)->condition = INTACT;
    record_entity(handle);
    return handle;
}

entreg_handle must_spawn_at(entreg_worker *worker, uint32_t index) {
    entreg_handle handle;
    void *payload;
    CHECK(entreg_reserve_at(worker, world.pool, index, &handle, &payload) == ENTREG_OK);
    ((struct unit *)payload)->condition = INTACT;
    record_entity(handle);
    CHECK(entreg_publish(worker, handle) == ENTREG_OK);
    return handle;
}

void must_resolve(entreg_worker *worker, entreg_handle handle) {
    const entreg_section section = entreg_enter(worker);
    CHECK(inspect(handle, entreg_resolve(section, world.pool, handle)));
    entreg_leave(section);
}

entreg_pool_stats pool_stats(void) {
    entreg_pool_stats stats;
    CHECK(entreg_pool_get_stats(world.pool, &stats) == ENTREG_OK);
    return stats;
}

/* ---- Common threads ---- */

void spawn_and_post(entreg_worker *worker) {
    post(must_spawn(worker));
}

void try_to_spawn(entreg_worker *worker) {
    SOMETIMES(try_spawn(worker, &world.entities[2]) == ENTREG_OK);
}

void spawn_if_free(entreg_worker *worker) {
    const entreg_status status = try_spawn(worker, &world.entities[2]);
    CHECK(SOMETIMES(status == ENTREG_OK) || status == ENTREG_WAITING);
}

void spawn_in_a_section(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    spawn_if_free(worker);
    entreg_leave(section);
}

void read_first(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    SOMETIMES(inspect(world.entities[0], entreg_resolve(section, world.pool, world.entities[0])));
    entreg_leave(section);
}

void kill_first(entreg_worker *worker) {
    CHECK(entreg_kill(worker, world.entities[0]) == ENTREG_OK);
}

void kill_first_and_collect(entreg_worker *worker) {
    kill_first(worker);
    collect(worker);
}

void kill_second(entreg_worker *worker) {
    CHECK(entreg_kill(worker, world.entities[1]) == ENTREG_OK);
}

void kill_second_and_collect(entreg_worker *worker) {
    kill_second(worker);
    collect(worker);
}

void kill_both_in_a_section(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    kill_first(worker);
    kill_second(worker);
    entreg_leave(section);
}

void kill_first_at_tick(entreg_worker *worker) {
    CHECK(entreg_kill_at_tick(worker, world.entities[0]) == ENTREG_OK);
}

void kill_posted(entreg_worker *worker) {
    SOMETIMES(entreg_kill(worker, posted()) == ENTREG_OK);
}

void replace_first(entreg_worker *worker) {
    kill_first_and_collect(worker);
    SOMETIMES(try_spawn(worker, &world.entities[1]) == ENTREG_OK);
}

void collect(entreg_worker *worker) {
    SOMETIMES(entreg_collect(worker, SIZE_MAX) != 0);
}

void collect_one(entreg_worker *worker) {
    SOMETIMES(entreg_collect(worker, 1) == 1);
}

void advance(entreg_worker *worker) {
    CHECK(entreg_advance(worker, 1) == ENTREG_OK);
}

void count_births(entreg_worker *worker) {
    entreg_journal journal;
    advance(worker);
    CHECK(entreg_pool_get_journal(world.pool, &journal) == ENTREG_OK);
    world.wins += (uint32_t)journal.born_count;
}

void tick(entreg_worker *worker) {
    CHECK(entreg_tick(worker, 1) == ENTREG_OK);
}

/* ---- An execution ---- */

static void *allocate(void *context, size_t bytes, size_t alignment) {
    (void)context;
    return allocate_shared(bytes, alignment);
}

static void release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)block, (void)bytes, (void)alignment;
}

static void discard(void *context, void *pages, size_t bytes) {
    (void)context;
    memset(pages, 0xdd, bytes);
}

/* The linker puts this in place of er_page_size, so that a trim does the same on every system. */
size_t __wrap_er_page_size(void);
size_t __wrap_er_page_size(void) {
    return PAGE_BYTES;
}

static uint32_t thread_count(void) {
    return current->threads[2] ? 3 : 2;
}

static void set_up(void) {
    world = (struct world){.board = allocate_shared(sizeof(struct board), _Alignof(struct board))};

    entreg_config config = current->registry;
    config.allocator = &(entreg_allocator){allocate, release, NULL, true};
    config.discard = discard;
    config.reclaimer = current_reclaimer;
    config.max_workers = thread_count();
    CHECK(entreg_create(&config, &world.registry) == ENTREG_OK);

    entreg_pool_config pool = current->pool;
    pool.payload_size = sizeof(struct unit);
    pool.payload_align = pool.payload_align != 0 ? pool.payload_align : _Alignof(struct unit);
    pool.finalize = current->no_finalizer ? NULL : finalize;
    CHECK(entreg_pool_create(world.registry, &pool, &world.pool) == ENTREG_OK);

    for (uint32_t number = 0; number < thread_count(); number++) {
        workers[number] = NULL;
        if (!current->unattached || number + 1 < thread_count()) {
            CHECK(entreg_attach(world.registry, NULL, &workers[number]) == ENTREG_OK);
        }
        if (config.lanes != 0) {
            CHECK(entreg_set_lane(workers[number], number % config.lanes) == ENTREG_OK);
        }
    }
    empty_world = world;
}

static void before(void) {
    world = empty_world;
    recorded = finalized = (struct ledger){0};
    for (uint32_t at = 0; at < current->entities; at++) {
        world.entities[at] = must_spawn(workers[0]);
    }
    if (current->before) {
        current->before(workers[0]);
    }
}

static void thread(uint32_t number) {
    current->threads[number](workers[number]);
}

/** Once everything is killed, each entity has been finalized once, and no slot is lost. */
static void audit_ledger(entreg_worker *worker) {
    CHECK(entreg_pool_clear(worker, world.pool) == ENTREG_OK);
    if (current->pool.journal) {
        tick(worker); /* One tick lists the deaths, and the next lets go of them. */
        tick(worker);
    }
    if (current->registry.lanes == 0) {
        CHECK(entreg_drain(worker, world.pool) == ENTREG_OK);
    } else {
        for (uint32_t ticks = 0; ticks <= current->registry.lag_ticks; ticks++) {
            tick(worker);
        }
    }
    CHECK(finalized.count == (current->no_finalizer ? 0 : recorded.count));
    for (uint32_t at = 0; at < finalized.count; at++) {
        CHECK(is_in(&finalized, recorded.handles[at]));
    }
    const entreg_pool_stats stats = pool_stats();
    CHECK(stats.free + stats.retired == current->pool.capacity);
    CHECK(stats.alive + stats.reserved + stats.waiting + stats.corpses + stats.held == 0);
    CHECK(stats.holds == 0);

    if (current->registry.lanes == 0 && stats.free - stats.free_fixed <= SMALL_POOL) {
        const entreg_section section = entreg_enter(worker);
        for (uint32_t slot = stats.free_fixed; slot < stats.free; slot++) {
            must_spawn(worker);
        }
        CHECK(try_spawn(worker, NULL) == ENTREG_FULL);
        entreg_leave(section);
    }
}

static void after(void) {
    const char *problem = entreg_validate(world.registry);
    if (problem) {
        fail_execution(problem);
    }
    if (current->after) {
        current->after(workers[0]);
    }
    audit_ledger(workers[0]);
}

struct program program_for(const struct scenario *scenario, const entreg_reclaimer *reclaimer) {
    current_reclaimer = reclaimer;
    current = scenario;
    return (struct program){thread_count(), set_up, before, thread, after};
}
