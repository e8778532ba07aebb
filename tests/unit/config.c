/* Configurations: each limit, the defaults, and structs from other releases. */
#include "features.h"

#include <stdio.h>

/** NULL for `field` if the configuration is good; else its sentence names `field` and `limit`. */
static void assert_problem(const char *problem, const char *field, const char *limit) {
    if (!field) {
        cr_assert_null(problem, "%s", problem);
        return;
    }
    cr_assert(problem && strstr(problem, field) == problem && strstr(problem, limit),
              "'%s' does not name '%s' and '%s'", problem ? problem : "", field, limit);
}

static void assert_registry(entreg_config config, const char *field, const char *limit) {
    config.reclaimer = reclaimer_under_test();
    assert_problem(entreg_config_problem(&config), field, limit);
    entreg_registry *registry = (entreg_registry *)&config;
    ASSERT_STATUS(entreg_create(&config, &registry), field ? ENTREG_INVALID : ENTREG_OK);
    ASSERT_EQ(registry == NULL, field != NULL);
    if (registry) {
        ASSERT_OK(entreg_destroy(registry));
    }
}

static void *never_allocate(void *context, size_t bytes, size_t alignment) {
    (void)context, (void)bytes, (void)alignment;
    return NULL;
}

static void never_release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)block, (void)bytes, (void)alignment;
}

Test(config, a_registry_is_made_at_each_limit_and_refused_past_it) {
    assert_registry((entreg_config){.max_workers = 4096, .lanes = 4096, .lag_ticks = 64}, NULL, "");
    assert_registry((entreg_config){.max_workers = 1, .lanes = 1, .lag_ticks = 1}, NULL, "");
    assert_registry((entreg_config){.max_workers = 4097}, "max_workers", "4096");
    assert_registry((entreg_config){.max_workers = UINT32_MAX}, "max_workers", "4096");
    assert_registry((entreg_config){.lanes = 4097}, "lanes", "4096");
    assert_registry((entreg_config){.lanes = 1, .lag_ticks = 65}, "lag_ticks", "64");
    assert_registry((entreg_config){.lag_ticks = 1}, "lag_ticks", "deterministic");
    assert_registry((entreg_config){.discard = scribble}, "discard", "allocator");
    assert_registry((entreg_config){.allocator = &(entreg_allocator){.allocate = never_allocate}},
                    "allocator", "release");
    assert_registry((entreg_config){.allocator = &(entreg_allocator){.release = never_release}},
                    "allocator", "allocate");
}

static void assert_pool_is_refused(const struct world *world, entreg_pool_config config,
                                   const char *field, const char *limit) {
    assert_problem(entreg_pool_config_problem(world->registry, &config), field, limit);
    entreg_pool *pool = world->pool;
    ASSERT_STATUS(entreg_pool_create(world->registry, &config, &pool), ENTREG_INVALID);
    cr_assert_null(pool);
}

static void assert_pool_works(const struct world *world, entreg_pool_config config) {
    entreg_pool *pool = add_pool(world, config);
    entreg_handle handle;
    ASSERT_OK(config.fixed_slots != 0 ? entreg_reserve_at(world->worker, pool, 0, &handle, NULL)
                                      : entreg_reserve(world->worker, pool, &handle, NULL));
    ASSERT_OK(entreg_publish(world->worker, handle));
    ASSERT_OK(entreg_kill(world->worker, handle));
    tick(world, 1);
    ASSERT_OK(entreg_pool_destroy(pool));
}

/* FIELD works at LIMIT, and is refused one past it, and at its type's end, with TEXT. */
#define ASSERT_LIMIT(world, field, limit, text)                                                    \
    do {                                                                                           \
        entreg_pool_config config = {.capacity = 8};                                               \
        config.field = (limit);                                                                    \
        assert_pool_works(world, config);                                                          \
        config.field++;                                                                            \
        assert_pool_is_refused(world, config, #field, text);                                       \
        memset(&config.field, 0xff, sizeof config.field);                                          \
        assert_pool_is_refused(world, config, #field, text);                                       \
    } while (false)

Test(config, a_pool_works_at_each_limit_and_is_refused_past_it) {
    const struct world world = open_world((entreg_pool_config){.tag = 5, .capacity = 1});
    ASSERT_LIMIT(&world, tag, ENTREG_MAX_TAG, "1023");
    ASSERT_LIMIT(&world, capacity, ENTREG_MAX_CAPACITY, "2^26");
    ASSERT_LIMIT(&world, payload_size, 1 << 24, "2^24");
    ASSERT_LIMIT(&world, payload_align, 4096, "4096");
    ASSERT_LIMIT(&world, shards, 256, "256");
    ASSERT_LIMIT(&world, generation_bits, 27, "27");
    ASSERT_LIMIT(&world, min_free, 8, "capacity");
    ASSERT_LIMIT(&world, fixed_slots, 8, "capacity");
    ASSERT_LIMIT(&world, max_loaded_zones, 1 << 24, "2^24");
    ASSERT_LIMIT(&world, max_pool_holds, 64, "64");
    assert_pool_is_refused(&world, (entreg_pool_config){.payload_align = 8192}, "payload_align",
                           "4096");
    assert_pool_is_refused(&world, (entreg_pool_config){.payload_align = 24}, "payload_align",
                           "power of two");
    assert_pool_is_refused(&world, (entreg_pool_config){.tag = 5}, "tag", "no other pool");

    char name[ENTREG_MAX_NAME + 1]; /* with no terminator, which must not be looked for */
    memset(name, 'n', sizeof name);
    assert_pool_is_refused(&world, (entreg_pool_config){.name = name}, "name", "63");
    name[ENTREG_MAX_NAME] = '\0';
    assert_pool_works(&world, (entreg_pool_config){.name = name});
    close_world(&world);
}

/** The column comes after a good one. `field` is NULL if it is good too. */
static void assert_column(const struct world *world, entreg_column column, const char *field,
                          const char *limit) {
    const entreg_column columns[] = {{.name = "first", .size = 1}, column};
    const entreg_pool_config config = {.capacity = 8, .columns = columns, .column_count = 2};
    if (field) {
        assert_pool_is_refused(world, config, field, limit);
    } else {
        assert_pool_works(world, config);
    }
}

Test(config, columns_work_at_each_limit_and_are_refused_past_it) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    char name[ENTREG_MAX_NAME + 1];
    memset(name, 'n', sizeof name);
    assert_column(&world, (entreg_column){.name = name, .size = 1}, "a column's name", "63");
    name[ENTREG_MAX_NAME] = '\0';
    assert_column(&world, (entreg_column){.name = name, .size = 65536, .align = 4096}, NULL, "");
    assert_column(&world, (entreg_column){.name = NULL, .size = 1}, "a column's name", "from 1");
    assert_column(&world, (entreg_column){.name = "", .size = 1}, "a column's name", "from 1");
    assert_column(&world, (entreg_column){.name = "first", .size = 1}, "a column's name", "unique");
    assert_column(&world, (entreg_column){.name = "a", .size = 0}, "a column's size", "from 1");
    assert_column(&world, (entreg_column){.name = "a", .size = 65537}, "a column's size", "65536");
    assert_column(&world, (entreg_column){.name = "a", .size = SIZE_MAX}, "a column's size",
                  "65536");
    assert_column(&world, (entreg_column){.name = "a", .size = 8192, .align = 8192},
                  "a column's align", "4096");
    assert_column(&world, (entreg_column){.name = "a", .size = 12, .align = 3}, "a column's align",
                  "power of two");
    assert_column(&world, (entreg_column){.name = "a", .size = 12, .align = 8}, "a column's align",
                  "divides");
    assert_pool_is_refused(&world, (entreg_pool_config){.column_count = 1}, "columns", "NULL");

    entreg_column columns[64];
    char names[COUNT_OF(columns)][4];
    for (uint32_t at = 0; at < COUNT_OF(columns); at++) {
        snprintf(names[at], sizeof names[at], "%u", at);
        columns[at] = (entreg_column){.name = names[at], .size = at + 1};
    }
    entreg_pool_config config = {.capacity = 8, .columns = columns, .column_count = 64};
    assert_pool_works(&world, config);
    config.column_count++;
    assert_pool_is_refused(&world, config, "column_count", "64");
    close_world(&world);
}

static size_t save_nothing(entreg_handle handle, const void *payload, void *bytes, size_t room,
                           void *context) {
    (void)handle, (void)payload, (void)bytes, (void)room, (void)context;
    return 0;
}

static bool check_nothing(entreg_handle handle, const void *bytes, size_t size, void *context) {
    (void)handle, (void)bytes, (void)size, (void)context;
    return true;
}

Test(config, features_that_do_not_go_together_are_refused) {
    struct world world = open_world((entreg_pool_config){.capacity = 1});
    assert_pool_is_refused(&world, (entreg_pool_config){.lane_quota = 1}, "lane_quota",
                           "deterministic");
    assert_pool_is_refused(&world, (entreg_pool_config){.on_claim = claim_nothing}, "on_claim",
                           "deterministic");
    assert_pool_is_refused(&world, (entreg_pool_config){.save = save_nothing}, "save", "load");
    assert_pool_is_refused(&world, (entreg_pool_config){.load = load_nothing}, "save", "load");
    assert_pool_is_refused(&world, (entreg_pool_config){.check = check_nothing}, "check", "load");
    close_world(&world);

    world = open_world_with((entreg_config){.lanes = 2}, (entreg_pool_config){.capacity = 1});
    assert_pool_is_refused(&world, (entreg_pool_config){.holds = true}, "holds", "deterministic");
    assert_pool_is_refused(&world, (entreg_pool_config){.max_pool_holds = 1}, "max_pool_holds",
                           "deterministic");
    ASSERT_LIMIT(&world, lane_quota, 8, "capacity");
    close_world(&world);
}

Test(config, null_selects_every_default) {
    entreg_registry *registry;
    entreg_pool *pool;
    entreg_worker *worker;
    cr_assert_null(entreg_config_problem(NULL));
    ASSERT_OK(entreg_create(NULL, &registry));
    cr_assert_null(entreg_pool_config_problem(registry, NULL));
    ASSERT_OK(entreg_pool_create(registry, NULL, &pool));
    ASSERT_OK(entreg_attach(registry, NULL, &worker));
    const entreg_handle handle = spawn(worker, pool);
    cr_assert(resolves(worker, pool, handle));
    ASSERT_OK(entreg_kill(worker, handle));
    ASSERT_OK(entreg_tick(worker, 0));
    ASSERT_STATS(pool, .free = 1 << 20);
    ASSERT_OK(entreg_detach(worker));
    ASSERT_OK(entreg_destroy(registry));
}

Test(config, fields_past_an_older_programs_struct_take_their_defaults) {
    const entreg_config config = {.max_workers = 1, .lanes = UINT32_MAX};
    const size_t size = offsetof(entreg_config, lanes);
    entreg_registry *registry;
    cr_assert_null(entreg_config_problem_sized(&config, size));
    cr_assert_null(entreg_config_problem_sized(&config, 0));
    ASSERT_OK(entreg_create_sized(&config, size, &registry));
    entreg_worker *worker, *second;
    ASSERT_OK(entreg_attach(registry, NULL, &worker));
    ASSERT_STATUS(entreg_attach(registry, NULL, &second), ENTREG_FULL);

    /* An object of just this size, so that AddressSanitizer sees any read past it. */
    const struct {
        const char *name;
        uint32_t tag, capacity;
    } older = {NULL, 4, 6};
    entreg_pool *pool;
    cr_assert_null(entreg_pool_config_problem_sized(registry, (const void *)&older, sizeof older));
    ASSERT_OK(entreg_pool_create_sized(registry, (const void *)&older, sizeof older, &pool));
    ASSERT_EQ(spawn(worker, pool), forge_handle(4, 0, 1));
    ASSERT_STATS(pool, .free = 5, .alive = 1);
    ASSERT_OK(entreg_detach(worker));
    ASSERT_OK(entreg_destroy(registry));
}

Test(config, a_newer_programs_struct_is_good_unless_it_uses_a_new_field) {
    struct {
        entreg_config known;
        unsigned char added[16];
    } newer = {0};
    struct {
        entreg_pool_config known;
        unsigned char added[16];
    } newer_pool = {0};
    entreg_registry *registry, *refused;
    entreg_pool *pool;
    ASSERT_OK(entreg_create_sized(&newer.known, sizeof newer, &registry));
    ASSERT_OK(entreg_pool_create_sized(registry, &newer_pool.known, sizeof newer_pool, &pool));
    for (size_t at = 0; at < sizeof newer.added; at++) {
        newer.added[at] = newer_pool.added[at] = 1;
        ASSERT_STATUS(entreg_create_sized(&newer.known, sizeof newer, &refused), ENTREG_INVALID);
        ASSERT_STATUS(
            entreg_pool_create_sized(registry, &newer_pool.known, sizeof newer_pool, &pool),
            ENTREG_INVALID);
        assert_problem(entreg_config_problem_sized(&newer.known, sizeof newer), "the", "version");
        newer.added[at] = newer_pool.added[at] = 0;
    }
    assert_problem(entreg_config_problem_sized(&newer.known, SIZE_MAX), "the size", "4096");
    assert_problem(entreg_pool_config_problem_sized(registry, &newer_pool.known, SIZE_MAX),
                   "the size", "4096");
    ASSERT_OK(entreg_destroy(registry));
}
