/* The registry and its pools: creating and destroying them. */
#include "model.h"

enum { DEFAULT_GENERATION_BITS = 27, DEFAULT_LAG_TICKS = 8 };

bool is_deterministic(void) {
    return model.config.lanes != 0;
}

bool grace_is_prompt(void) {
    return model.config.reclaimer != entreg_reclaimer_urcu();
}

/** Gives memory that is not zeroed, in which AddressSanitizer sees overruns and leaks. */
static void *allocate(void *context, size_t bytes, size_t alignment) {
    CHECK(context == &model);
    void *block = NULL;
    if (model.allocation_fails || posix_memalign(&block, alignment, bytes) != 0) {
        return NULL;
    }
    return memset(block, 0xa5, bytes);
}

static void release(void *context, void *block, size_t bytes, size_t alignment) {
    CHECK(context == &model && bytes != 0 && (uintptr_t)block % alignment == 0);
    free(block);
}

static void note_misuse(const char *problem, const char *worker_name, void *context) {
    CHECK(context == &model && problem && worker_name);
    TRACE_MORE(" (misuse: %s)", problem);
    model.misuse = problem;
}

void open_registry(void) {
    static const entreg_allocator allocator = {allocate, release, &model, false};
    entreg_config *config = &model.config;
    config->max_workers = 2 + choose(WORKERS);
    config->allocator = one_in(2) ? &allocator : NULL;
    config->discard = config->allocator && !one_in(8) ? scribble : NULL;
    config->on_misuse = note_misuse;
    config->context = &model;
    TRACE(NULL,
          "create max_workers=%" PRIu32 " lanes=%" PRIu32 " lag_ticks=%" PRIu32
          " tick_budget=%" PRIu32 "%s",
          config->max_workers, config->lanes, config->lag_ticks, config->tick_budget,
          config->discard     ? " allocator discard"
          : config->allocator ? " allocator"
                              : "");
    CHECK(!entreg_config_problem(config));
    answered("create", entreg_create(config, &model.registry), OK);
    if (is_deterministic() && config->lag_ticks == 0) {
        config->lag_ticks = DEFAULT_LAG_TICKS;
    }
    model.world = (struct world){0};
    memset(model.issued, 0, sizeof model.issued);
    CHECK(entreg_attach(model.registry, "observer", &model.observer) == ENTREG_OK);
    attach_first_worker();
}

static void forget_pool(struct pool *pool) {
    check_finalized(pool);
    leave_generations(pool);
    if (pool->config.mirror) {
        empty_mirror(pool);
    }
    lose_parents_in(pool);
    free(pool->slots);
    free(pool->abandoned);
    *pool = (struct pool){0};
}

void close_registry(void) {
    leave_all();
    EACH_POOL(pool) {
        drop_all(choose_worker(), pool);
    }
    detach_all();
    CHECK(entreg_detach(model.observer) == ENTREG_OK);
    EACH_POOL(pool) {
        pool->is_closing = true;
    }
    TRACE(NULL, "destroy");
    answered("destroy", entreg_destroy(model.registry), OK);
    EACH_POOL(pool) {
        forget_pool(pool);
    }
}

static void trace_config(const entreg_pool_config *config) {
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {{"tag", config->tag},
                  {"capacity", config->capacity},
                  {"payload_size", config->payload_size},
                  {"payload_align", config->payload_align},
                  {"shards", config->shards},
                  {"generation_bits", config->generation_bits},
                  {"reuse_delay_ns", config->reuse_delay_ns},
                  {"min_free", config->min_free},
                  {"fixed_slots", config->fixed_slots},
                  {"max_loaded_zones", config->max_loaded_zones},
                  {"lane_quota", config->lane_quota},
                  {"holds", config->holds},
                  {"max_pool_holds", config->max_pool_holds},
                  {"journal", config->journal},
                  {"parents", config->parents},
                  {"mirror", config->mirror},
                  {"column_count", config->column_count},
                  {"first_column_size", config->column_count != 0 ? config->columns->size : 0},
                  {"prefault", config->prefault},
                  {"self_contained", config->self_contained},
                  {"finalize", config->finalize != NULL},
                  {"on_claim", config->on_claim != NULL},
                  {"copy", config->copy != NULL},
                  {"hooks", config->save != NULL}};
    TRACE(NULL, "pool_create");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i].value != 0) {
            TRACE_MORE(" %s=%" PRIu64, fields[i].name, fields[i].value);
        }
    }
}

struct pool *add_pool(const entreg_pool_config *config) {
    struct pool *pool = model.world.pools;
    while (pool < model.world.pools + POOLS && pool->real) {
        pool++;
    }
    if (pool == model.world.pools + POOLS) {
        return NULL;
    }
    entreg_pool_config full = *config;
    if (full.generation_bits == 0) {
        full.generation_bits = DEFAULT_GENERATION_BITS;
    }
    while (config->tag == 0 && (full.tag == 0 || !tag_is_usable(&full))) {
        full.tag++;
    }
    const bool is_good = tag_is_usable(&full) &&
                         !((config->holds || config->max_pool_holds != 0) && is_deterministic());
    const unsigned allowed = !is_good ? INVALID : model.allocation_fails ? NO_MEMORY : OK;

    trace_config(config);
    CHECK(is_good == !entreg_pool_config_problem(model.registry, config));
    entreg_pool *real = NULL;
    if (!answered("pool_create", entreg_pool_create(model.registry, config, &real), allowed)) {
        CHECK(!real);
        return NULL;
    }
    TRACE_MORE(" pool %" PRIu32, full.tag);
    *pool = (struct pool){.real = real,
                          .config = full,
                          .configured_delay_ns = full.reuse_delay_ns,
                          .slots = calloc(full.capacity, sizeof(struct slot)),
                          .abandoned = calloc(full.capacity, sizeof(uint32_t))};
    CHECK(pool->slots && pool->abandoned);
    inherit_abandoned(pool);
    inherit_generations(pool, 0);
    find_columns(pool);
    open_lanes(pool);
    return pool;
}

static uint32_t choose_capacity(void) {
    static const uint32_t edges[] = {63, 64, 65, 128, 129, 511, 512, 513, 1024, 1025};
    switch (choose(16)) {
    case 15:
        return 200 + choose(USUAL_SLOTS - 199);
    case 14:
        return CHOOSE_OF(edges);
    case 13:
    case 12:
        return 20 + choose(120);
    default:
        return 1 + choose(20);
    }
}

entreg_pool_config choose_config(uint32_t capacity, bool is_plain) {
    static const uint32_t tags[] = {0, 0, 0, 1, 2, 3, ENTREG_MAX_TAG};
    static const uint32_t bits[] = {0, 1, 2, 2, 3, 3, 4, 6, 17};
    static const size_t sizes[] = {8, 0, 1, 3, 5, 12, 16, 27, 40, 64, MOST_PAYLOAD_BYTES};
    static const size_t aligns[] = {0, 1, 4, 8, 64};
    entreg_pool_config config = {.name = "a \"pool\"\n", .capacity = capacity};
    config.generation_bits = CHOOSE_OF(bits);
    config.reuse_delay_ns = one_in(2) ? choose_duration() : 0;
    config.tag = CHOOSE_OF(tags);
    config.payload_size = CHOOSE_OF(sizes);
    config.payload_align = CHOOSE_OF(aligns);
    if (capacity <= 64 && one_in(3)) { /* so that a small pool has pages to trim */
        config.payload_align = (size_t)1024 << choose(3);
    }
    config.shards = choose(5);
    config.fixed_slots = one_in(3) ? choose(config.capacity / (one_in(4) ? 1 : 3) + 1) : 0;
    config.min_free = one_in(3) ? choose(config.capacity - config.fixed_slots + 1) : 0;
    config.max_loaded_zones = !is_plain && one_in(2) ? 1 + choose(one_in(4) ? ZONES : 4) : 0;
    config.lane_quota = is_deterministic() && !one_in(4) ? choose(config.capacity + 1) : 0;
    config.holds = one_in(is_deterministic() ? 16 : 2);
    config.prefault = one_in(8);
    config.huge_pages = one_in(32);
    config.journal = one_in(3);
    config.parents = !is_plain && one_in(2);
    config.max_pool_holds = one_in(is_deterministic() ? 32 : 2) ? 1 + choose(POOL_HOLDS) : 0;
    if (one_in(3)) {
        choose_columns(&config);
    }
    choose_callbacks(&config, is_plain);
    config.mirror = one_in(6);
    return config;
}

void add_chosen_pool(void) {
    const uint32_t capacity = choose_capacity();
    const entreg_pool_config config = choose_config(capacity, one_in(4));
    add_pool(&config);
}

static void create_pool(struct worker *worker, struct pool *pool) {
    (void)worker, (void)pool;
    model.allocation_fails = model.config.allocator && one_in(8);
    add_chosen_pool();
    model.allocation_fails = false;
}

void destroy_pool(struct worker *worker, struct pool *pool) {
    (void)worker;
    if (one_in(2)) {
        leave_all();
    }
    const bool is_busy = any_section_is_open() || holds_in(pool) + pool_holds_in(pool) != 0;
    TRACE(NULL, "pool_destroy %" PRIu32, pool->config.tag);
    pool->is_closing = !is_busy;
    model.allocation_fails = model.config.allocator && one_in(8);
    if (answered("pool_destroy", entreg_pool_destroy(pool->real), is_busy ? BUSY : OK)) {
        forget_pool(pool);
    }
    model.allocation_fails = false;
}

static void destroy_with_workers(struct worker *worker, struct pool *pool) {
    (void)worker, (void)pool;
    TRACE(NULL, "destroy");
    answered("destroy", entreg_destroy(model.registry), BUSY);
}

const struct operation pool_operations[] = {
    {"pool_create", create_pool, 3, OK | INVALID | NO_MEMORY},
    {"pool_destroy", destroy_pool, 2, OK | BUSY},
    {"destroy", destroy_with_workers, 1, OK | BUSY},
    {NULL, NULL, 0, 0}};
