#include "twins.h"

#include "common/random.h"

/* ---- Callbacks, which know nothing of the model ---- */

/** Only a deterministic registry promises the order of the calls. */
static void note_call(struct twin_pool *pool, uint64_t what, const uint8_t *payload) {
    for (size_t at = 0; at < pool->config.payload_size; at++) {
        what = what * 31 + payload[at];
    }
    pool->calls = pool->calls * (is_deterministic() ? 3 : 1) + random_mix(what);
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *pool) {
    (void)worker;
    note_call(pool, handle, payload);
}

static void on_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                     void *pool) {
    (void)worker;
    note_call(pool, handle + random_mix(claim), payload);
}

static size_t payload_size_in(const struct twin_pool *pool) {
    return pool->config.payload_size;
}

static size_t save(entreg_handle handle, const void *payload, void *bytes, size_t room,
                   void *pool) {
    return encode_payload(handle, payload, payload_size_in(pool), bytes, room);
}

static bool check(entreg_handle handle, const void *bytes, size_t size, void *pool) {
    (void)bytes;
    return size == encode_payload(handle, NULL, payload_size_in(pool), NULL, 0);
}

static void load(entreg_handle handle, void *payload, const void *bytes, size_t size, void *pool) {
    (void)handle, (void)size;
    decode_payload(payload, payload_size_in(pool), bytes);
}

static void copy(entreg_handle handle, void *to, const void *from, void *pool) {
    CHECK_EQUAL(entreg_handle_tag(handle), ((const struct twin_pool *)pool)->config.tag);
    fill_zeroed_payload(to, payload_size_in(pool), from);
}

/* ---- Opening and closing ---- */

static void describe_pool(struct twin_pool *twin, const struct pool *pool) {
    entreg_pool_config *config = &twin->config;
    *config = pool->config;
    config->reuse_delay_ns = pool->configured_delay_ns;
    config->shards = choose(5);
    config->prefault = config->huge_pages = false;
    config->finalize = config->finalize ? finalize : NULL;
    config->on_claim = config->on_claim ? on_claim : NULL;
    config->save = config->save ? save : NULL;
    config->check = config->check ? check : NULL;
    config->load = config->load ? load : NULL;
    config->copy = config->copy ? copy : NULL;
    config->context = twin;
}

static void open_twin(struct twin *twin, bool is_like, uint32_t tick_budget) {
    const entreg_config config = {.lanes = model.config.lanes,
                                  .lag_ticks = model.config.lag_ticks,
                                  .tick_budget = tick_budget,
                                  .max_workers = 1 + choose(70),
                                  .reclaimer = one_in(2) && entreg_reclaimer_ck()
                                                   ? entreg_reclaimer_ck()
                                                   : entreg_reclaimer_c11()};
    CHECK_OK(is_like ? entreg_create_like(model.registry, &twin->registry)
                     : entreg_create(&config, &twin->registry));
    CHECK_OK(entreg_attach(twin->registry, "twin", &twin->worker));
    EACH_POOL(pool) {
        struct twin_pool *own = &twin->pools[twin->pool_count++];
        describe_pool(own, pool);
        own->real = entreg_pool_like(twin->registry, pool->real);
        CHECK_OK(is_like ? entreg_pool_set_callbacks(own->real, &own->config)
                         : entreg_pool_create(twin->registry, &own->config, &own->real));
    }
}

void open_twins(struct twins *twins) {
    const bool is_like = grace_is_prompt() && one_in(2);
    const uint32_t tick_budget = choose_tick_budget();
    TRACE(NULL, "open twins%s", is_like ? " with create_like" : "");
    open_twin(&twins->copied, is_like, tick_budget);
    open_twin(&twins->restored, is_like && one_in(2),
              is_like ? model.config.tick_budget : tick_budget);
}

static void close_twin(const struct twin *twin) {
    CHECK_OK(entreg_detach(twin->worker));
    CHECK_OK(entreg_destroy(twin->registry));
}

static void compare_calls(const struct twins *twins) {
    for (size_t at = 0; at < twins->copied.pool_count; at++) {
        CHECK_EQUAL(twins->copied.pools[at].calls, twins->restored.pools[at].calls);
    }
}

void close_twins(struct twins *twins) {
    if (twins->copied.registry) {
        close_twin(&twins->copied);
        close_twin(&twins->restored);
        compare_calls(twins);
    }
    *twins = (struct twins){0};
}

/* ---- Comparing ---- */

const struct twin_pool *twin_pool_of(const struct twin *twin, uint32_t tag) {
    for (size_t at = 0; at < twin->pool_count; at++) {
        if (twin->pools[at].config.tag == tag) {
            return &twin->pools[at];
        }
    }
    return NULL;
}

entreg_snapshot_options twin_options(const struct twin *twin, struct selection selection,
                                     entreg_pool *pools[POOLS]) {
    for (uint32_t at = 0; at < selection.count; at++) {
        pools[at] = twin_pool_of(twin, selection.tags[at])->real;
    }
    return (entreg_snapshot_options){.pools = selection.count != 0 ? pools : NULL,
                                     .pool_count = selection.count};
}

uint8_t *save_twin(const struct twin *twin, struct selection selection, size_t *size) {
    entreg_pool *pools[POOLS];
    const entreg_snapshot_options options = twin_options(twin, selection, pools);
    CHECK_EQUAL(entreg_save_with(twin->worker, &options, NULL, 0, size, NULL), ENTREG_FULL);
    uint8_t *bytes = malloc(*size);
    CHECK(bytes);
    CHECK_OK(entreg_save_with(twin->worker, &options, bytes, *size, size, NULL));
    return bytes;
}

/** Sums up what reads show of a pool, and a snapshot does not. */
static uint64_t sum_up_reads(const struct twin *twin, const entreg_pool *pool) {
    entreg_pool_stats stats;
    CHECK_OK(entreg_pool_get_stats(pool, &stats));
    const uint32_t counts[] = {stats.free,    stats.free_fixed, stats.reserved, stats.alive,
                               stats.waiting, stats.corpses,    stats.retired,  stats.held};
    uint64_t sum = 0;
    for (size_t at = 0; at < COUNT_OF(counts); at++) {
        sum = random_mix(sum + counts[at]);
    }
    const entreg_section section = entreg_enter(twin->worker);
    for (entreg_iter iter = entreg_iterate(section, pool, 0, UINT32_MAX); entreg_next(&iter);) {
        uint64_t present = 0;
        uint64_t pending = 0;
        entreg_zone_of(section, pool, iter.handle, &present, &pending);
        sum = random_mix(sum + iter.handle) + entreg_children_of(section, iter.handle, NULL, 0);
        sum = random_mix(random_mix(sum + present) + pending);
    }
    entreg_leave(section);
    return sum;
}

static void compare_pool(const struct twins *twins, size_t at) {
    const struct twin_pool *pool = &twins->copied.pools[at];
    CHECK_EQUAL(sum_up_reads(&twins->copied, pool->real),
                sum_up_reads(&twins->restored, twins->restored.pools[at].real));
    if (!config_can_be_saved(&pool->config)) {
        return;
    }
    const struct selection selection = {1, {pool->config.tag}};
    size_t size, expected_size;
    uint8_t *bytes = save_twin(&twins->copied, selection, &size);
    uint8_t *expected = save_twin(&twins->restored, selection, &expected_size);
    CHECK_EQUAL(size, expected_size);
    CHECK(memcmp(bytes, expected, size) == 0);
    free(bytes);
    free(expected);
}

void compare_twins(const struct twins *twins) {
    validate(twins->restored.registry);
    validate(twins->copied.registry);
    char difference[256];
    const size_t length = entreg_explain_difference(
        twins->copied.registry, twins->restored.registry, difference, sizeof difference);
    if (length != 0) {
        fprintf(stderr, "%s\n", difference);
    }
    CHECK_EQUAL(length, 0);
    CHECK_EQUAL(entreg_hash(twins->copied.registry), entreg_hash(twins->restored.registry));
    compare_calls(twins);
    for (size_t at = 0; at < twins->copied.pool_count; at++) {
        compare_pool(twins, at);
    }
}

/* ---- Playing on ---- */

static const struct twin_pool *any_pool(const struct twin *twin, uint64_t *random) {
    return &twin->pools[random_below(random, (uint32_t)twin->pool_count)];
}

static entreg_handle any_entity(const struct twin_pool *pool, uint64_t *random) {
    return entreg_handle_at(pool->real, random_below(random, entreg_pool_extent(pool->real) + 1));
}

/** An ordinary registry does not promise which slot a spawn takes, so there it names one. */
static uint64_t add_entity(const struct twin *twin, const struct twin_pool *pool,
                           uint64_t *random) {
    entreg_handle handle;
    void *payload;
    const entreg_status status =
        is_deterministic()
            ? entreg_reserve(twin->worker, pool->real, &handle, &payload)
            : entreg_reserve_at(twin->worker, pool->real,
                                random_below(random, pool->config.capacity), &handle, &payload);
    if (status != ENTREG_OK) {
        return status;
    }
    write_pattern(payload, pool->config.payload_size, random_next(random));
    CHECK_OK(random_below(random, 4) == 0 ? entreg_publish_at_tick(twin->worker, handle)
                                          : entreg_publish(twin->worker, handle));
    return handle;
}

static uint64_t act(const struct twin *twin, uint64_t *random) {
    const struct twin_pool *pool = any_pool(twin, random);
    const entreg_handle handle = any_entity(pool, random);
    switch (random_below(random, 8)) {
    case 0:
        return entreg_kill(twin->worker, handle);
    case 1:
        return entreg_kill_at_tick(twin->worker, handle);
    case 2:
        return entreg_move(twin->worker, handle, random_below(random, 3));
    case 3:
        return entreg_set_parent(twin->worker, handle, any_entity(any_pool(twin, random), random));
    case 4:
        return is_deterministic() ? entreg_claim_kill(twin->worker, handle, random_next(random))
                                  : 0;
    default:
        return add_entity(twin, pool, random);
    }
}

/** Returns a sum of all the answers. */
static uint64_t play(const struct twin *twin, uint64_t random, uint64_t elapsed_ns) {
    uint64_t answers = 0;
    for (uint32_t calls = random_below(&random, 24); calls > 0; calls--) {
        if (is_deterministic()) {
            CHECK_OK(entreg_set_lane(twin->worker, random_below(&random, model.config.lanes)));
        }
        if (random_below(&random, 8) == 0) {
            CHECK_OK(entreg_tick(twin->worker, elapsed_ns));
        } else {
            answers = random_mix(answers + act(twin, &random));
        }
    }
    return answers;
}

void play_twins(struct twins *twins) {
    for (uint32_t rounds = 1 + choose(3); rounds > 0; rounds--) {
        const uint64_t script = choose_bits();
        const uint64_t elapsed_ns = choose_duration();
        TRACE(NULL, "the twins play on");
        CHECK_EQUAL(play(&twins->copied, script, elapsed_ns),
                    play(&twins->restored, script, elapsed_ns));
        compare_twins(twins);
    }
}
