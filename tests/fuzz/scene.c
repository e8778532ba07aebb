#include "scene.h"

#include "common/random.h"
#include "world/world.h"

#include <string.h>

enum { MOST_PAYLOAD_BYTES = 16 };

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker;
    struct ledger *ledger = context;
    const uint32_t index = entreg_handle_index(handle);
    CHECK(entreg_handle_tag(handle) == ledger->config.tag && index < ledger->config.capacity);
    CHECK(entreg_handle_generation(handle) == ledger->generation[index]);
    CHECK(!ledger->is_finalized[index]);
    memset(payload, 0xdd, ledger->config.payload_size);
    ledger->is_finalized[index] = true;
    ledger->finalized++;
}

static void on_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                     void *context) {
    (void)worker, (void)payload, (void)claim;
    CHECK(handle == latest_handle(context, entreg_handle_index(handle)));
}

/* A payload's saved form is its bytes up to the last that is not zero. */

static size_t save(entreg_handle handle, const void *payload, void *bytes, size_t room,
                   void *context) {
    (void)handle;
    size_t size = ((const struct ledger *)context)->config.payload_size;
    while (size != 0 && ((const uint8_t *)payload)[size - 1] == 0) {
        size--;
    }
    if (size <= room) {
        memcpy(bytes, payload, size);
    }
    return size;
}

/** It refuses a mark at the start, which loading and saving again can neither add nor move. */
static bool check(entreg_handle handle, const void *bytes, size_t size, void *context) {
    (void)handle, (void)context;
    return size <= MOST_PAYLOAD_BYTES && (size < 2 || memcmp(bytes, "\xff\xff", 2) != 0);
}

static void load(entreg_handle handle, void *payload, const void *bytes, size_t size,
                 void *context) {
    struct ledger *ledger = context;
    CHECK(check(handle, bytes, size, context) && entreg_handle_tag(handle) == ledger->config.tag);
    for (size_t at = 0; at < ledger->config.payload_size; at++) {
        CHECK(((uint8_t *)payload)[at] == 0);
        ((uint8_t *)payload)[at] = at < size ? ((const uint8_t *)bytes)[at] : 0;
    }
    ledger->loaded++;
}

static bool upgrade(uint32_t saved_version, entreg_handle handle, void *payload, const void *bytes,
                    size_t size, void *context) {
    CHECK(saved_version != ((const struct ledger *)context)->config.version);
    if (payload) {
        load(handle, payload, bytes, size, context);
    }
    return check(handle, bytes, size, context);
}

enum { UPGRADED_COLUMN_SIZE = 6 };

/** It reads all of the bytes and fills all of the element, so that AddressSanitizer sees both. */
static bool upgrade_element(uint32_t saved_version, entreg_handle handle, void *element,
                            const void *bytes, size_t size, void *context) {
    CHECK(size != 0 && (saved_version != 1 || size != UPGRADED_COLUMN_SIZE));
    uint8_t sum = 0;
    for (size_t at = 0; at < size; at++) {
        sum = (uint8_t)(sum + ((const uint8_t *)bytes)[at]);
    }
    const bool accepts = saved_version <= 2 && check(handle, bytes, size, context);
    if (element) {
        CHECK(accepts && entreg_handle_tag(handle) == ((struct ledger *)context)->config.tag);
        CHECK(memcmp(element, (uint8_t[UPGRADED_COLUMN_SIZE]){0}, UPGRADED_COLUMN_SIZE) == 0);
        memset(element, sum, UPGRADED_COLUMN_SIZE);
    }
    return accepts;
}

/* Blocks come from the heap so that AddressSanitizer knows where they end. */

static void *allocate(void *context, size_t bytes, size_t alignment) {
    (void)context;
    void *block = NULL;
    return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

static void release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)bytes, (void)alignment;
    free(block);
}

static void add_pool(struct scene *scene, entreg_pool_config config) {
    static const entreg_column builds[2][3] = {
        {{.name = "a", .size = 1}, {.name = "b", .size = 4}, {.name = "c", .size = 2}},
        {{.name = "a", .size = 1},
         {.name = "b", .size = UPGRADED_COLUMN_SIZE, .version = 1, .upgrade = upgrade_element},
         {.name = "c", .size = 2}}};
    const entreg_column *columns = builds[(scene->layout & UPGRADED) != 0];
    struct ledger *ledger = &scene->ledgers[scene->pool_count++];
    const uint32_t layout = scene->layout;
    if (layout & WITH_ZONES) {
        config.max_loaded_zones = 3;
    }
    if (layout & WITH_HOOKS || config.save) {
        config.save = save;
        config.check = check;
        config.load = load;
    }
    if (layout & WITH_COLUMNS) {
        config.columns = layout & PATCHED ? columns + 1 : columns;
        config.column_count = 2;
    }
    if (layout & PATCHED) {
        config.capacity += 50;
        config.min_free++;
    }
    if (layout & UPGRADED) {
        config.version = 1;
        config.payload_size += 2;
        config.upgrade = upgrade;
    }
    config.on_claim = layout & DETERMINISTIC && !(layout & PATCHED) ? on_claim : NULL;
    config.journal = (layout & WITH_JOURNAL) != 0;
    config.parents = (layout & WITH_PARENTS) != 0;
    config.lane_quota = layout & DETERMINISTIC ? config.capacity / (2 * scene->config.lanes) : 0;
    /* A pool with no finalizer can recycle without visiting its slots. */
    config.finalize = config.save || scene->pool_count == 1 ? finalize : NULL;
    config.self_contained = !config.save;
    config.context = ledger;
    ledger->config = config;
    CHECK_OK(entreg_pool_create(scene->registry, &config, &ledger->pool));
}

/** Destroys a pool in which one slot has reached a generation. Above 3, that leaves a history. */
static void spend_tag(const struct scene *scene, uint32_t tag, uint32_t index,
                      uint32_t generation) {
    const entreg_pool_config config = {
        .tag = tag, .capacity = 16, .generation_bits = 3, .fixed_slots = 15};
    const entreg_handle handle = make_handle(tag, index, generation);
    entreg_pool *pool;
    CHECK_OK(entreg_pool_create(scene->registry, &config, &pool));
    CHECK_OK(entreg_reserve_exact(scene->worker, handle, NULL));
    CHECK_OK(entreg_cancel(scene->worker, handle));
    CHECK_OK(entreg_pool_destroy(pool));
}

static const entreg_pool_config *pools_of(uint32_t layout) {
    static const entreg_pool_config own[MOST_POOLS] = {{.name = "ships",
                                                        .tag = 1,
                                                        .capacity = 20,
                                                        .payload_size = 3,
                                                        .payload_align = 1,
                                                        .generation_bits = 3,
                                                        .reuse_delay_ns = 640,
                                                        .min_free = 3,
                                                        .fixed_slots = 2},
                                                       {.name = "shots",
                                                        .tag = 7,
                                                        .capacity = 150,
                                                        .payload_size = 3,
                                                        .shards = 2,
                                                        .generation_bits = 3}};
    static const entreg_pool_config ordinary_sample[MOST_POOLS] = {
        {.tag = 1,
         .capacity = 1000,
         .payload_size = 8,
         .generation_bits = 3,
         .fixed_slots = 2,
         .max_loaded_zones = 2},
        {.tag = 3, .capacity = 16, .payload_size = 8, .generation_bits = 27, .save = save}};
    static const entreg_pool_config deterministic_sample[MOST_POOLS] = {
        {.tag = 1,
         .capacity = 320,
         .payload_size = 8,
         .generation_bits = 2,
         .min_free = 60,
         .fixed_slots = 8,
         .max_loaded_zones = MOST_LOADED_ZONES},
        {.tag = 2, .capacity = 48, .generation_bits = 27}};
    if (layout & LIKE_SAMPLE) {
        return layout & DETERMINISTIC ? deterministic_sample : ordinary_sample;
    }
    return own;
}

void scene_open(struct scene *scene, uint32_t layout) {
    static const entreg_allocator allocator = {allocate, release, NULL, false};
    *scene =
        (struct scene){.layout = layout, .config = {.max_workers = 1, .allocator = &allocator}};
    if (layout & DETERMINISTIC) {
        scene->config.lanes = layout & LIKE_SAMPLE ? 8 : 2;
        scene->config.lag_ticks = layout & LIKE_SAMPLE ? 3 : 2;
        scene->config.tick_budget = layout & WITH_BUDGET ? 2 : 0;
    }
    CHECK_OK(entreg_create(&scene->config, &scene->registry));
    CHECK_OK(entreg_attach(scene->registry, "fuzzer", &scene->worker));
    if (layout & WITH_HISTORY) {
        spend_tag(scene, 1, 9, 5);
        spend_tag(scene, 7, 0, 2);
        spend_tag(scene, 7, 4, 7);
        spend_tag(scene, 9, 3, 6);
    }
    for (uint32_t i = 0; i < (layout & WITH_TWO_POOLS ? MOST_POOLS : 1); i++) {
        add_pool(scene, pools_of(layout)[i]);
    }
    scene_read_ledgers(scene);
}

entreg_pool_stats stats_of(const struct ledger *ledger) {
    entreg_pool_stats stats;
    CHECK(entreg_pool_get_stats(ledger->pool, &stats) == ENTREG_OK);
    return stats;
}

void scene_close(struct scene *scene) {
    uint64_t expected[MOST_POOLS] = {0};
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        const entreg_pool_stats stats = stats_of(&scene->ledgers[i]);
        expected[i] =
            scene->ledgers[i].finalized +
            (scene->ledgers[i].config.finalize ? stats.alive + stats.waiting + stats.reserved : 0);
    }
    CHECK(entreg_detach(scene->worker) == ENTREG_OK);
    CHECK(entreg_destroy(scene->registry) == ENTREG_OK);
    for (uint32_t i = 0; i < MOST_POOLS; i++) {
        CHECK(scene->ledgers[i].finalized == expected[i]);
    }
}

entreg_handle latest_handle(const struct ledger *ledger, uint32_t index) {
    return make_handle(ledger->config.tag, index, ledger->generation[index]);
}

void scene_read_ledgers(struct scene *scene) {
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        struct ledger *ledger = &scene->ledgers[i];
        for (uint32_t index = 0; index < ledger->config.capacity; index++) {
            ledger->generation[index] = word_generation(peek_word(table_of(ledger->pool), index));
            ledger->is_finalized[index] = false;
        }
    }
}

void note_issue(struct ledger *ledger, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t generation = entreg_handle_generation(handle);
    CHECK(index < ledger->config.capacity && generation >> ledger->config.generation_bits == 0);
    CHECK(generation > ledger->generation[index]);
    ledger->generation[index] = generation;
    ledger->is_finalized[index] = false;
}

/** Checks that a new entity's columns are zero, and then fills them. */
static void fill_columns(const struct ledger *ledger, uint32_t index) {
    for (uint32_t column = 0; column < ledger->config.column_count; column++) {
        const size_t size = ledger->config.columns[column].size;
        uint8_t *element = (uint8_t *)entreg_column_data(ledger->pool, column) + index * size;
        for (size_t at = 0; at < size; at++) {
            CHECK(element[at] == 0);
            element[at] = (uint8_t)(index + at + 1);
        }
    }
}

entreg_status scene_spawn(struct scene *scene, struct ledger *ledger) {
    const uint64_t bytes = random_mix(ledger->finalized) & 0x7f7f7f; /* `check` refuses 0xff. */
    const uint64_t init[MOST_PAYLOAD_BYTES / 8] = {bytes >> ledger->finalized % 4 * 8};
    entreg_handle handle;
    const entreg_status status = entreg_spawn(scene->worker, ledger->pool, init, &handle);
    if (status == ENTREG_OK) {
        CHECK(entreg_handle_index(handle) >= ledger->config.fixed_slots);
        note_issue(ledger, handle);
        fill_columns(ledger, entreg_handle_index(handle));
    }
    return status;
}

static entreg_handle any_entity(const entreg_pool *pool, uint64_t *random) {
    return entreg_handle_at(pool, random_below(random, entreg_pool_extent(pool)));
}

static void act(struct scene *scene, struct ledger *ledger, uint64_t *random, bool tick_follows) {
    entreg_pool *pool = ledger->pool;
    entreg_handle handle = any_entity(pool, random);
    const uint64_t zone = random_below(random, ZONES_IN_PLAY);
    const uint32_t deed = random_below(random, 19);
    if (deed < 6) {
        entreg_set_lane(scene->worker, deed % 2);
        scene_spawn(scene, ledger);
    } else if (deed < 10) {
        entreg_kill(scene->worker, handle);
    } else if (deed < 13 && tick_follows) {
        entreg_move(scene->worker, handle, zone);
    } else if (deed >= 16 && tick_follows) {
        const entreg_pool *other = scene->ledgers[random_below(random, scene->pool_count)].pool;
        entreg_set_parent(scene->worker, handle, any_entity(other, random));
    } else if (deed == 13) {
        entreg_zone_load(pool, zone);
    } else if (deed == 14) {
        entreg_zone_unload(pool, zone);
    } else if (entreg_reserve_at(scene->worker, pool, (uint32_t)zone, &handle, NULL) == ENTREG_OK) {
        note_issue(ledger, handle);
        CHECK(entreg_publish(scene->worker, handle) == ENTREG_OK);
    }
}

static void act_in_each_pool(struct scene *scene, uint64_t *random, bool tick_follows) {
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        struct ledger *ledger = &scene->ledgers[i];
        for (uint32_t deeds = 10 + min_u32(ledger->config.capacity / 6, 30); deeds > 0; deeds--) {
            act(scene, ledger, random, tick_follows);
        }
    }
}

void scene_play(struct scene *scene, uint64_t seed, uint32_t frames) {
    for (; frames > 0; frames--) {
        act_in_each_pool(scene, &seed, true);
        CHECK(entreg_tick(scene->worker, random_below(&seed, 300)) == ENTREG_OK);
    }
    act_in_each_pool(scene, &seed, false);
}

void scene_request(struct scene *scene, uint64_t seed) {
    act_in_each_pool(scene, &seed, true);
    for (struct ledger *ledger = scene->ledgers; ledger < scene->ledgers + scene->pool_count;
         ledger++) {
        entreg_kill_at_tick(scene->worker, any_entity(ledger->pool, &seed));
        entreg_claim_kill(scene->worker, any_entity(ledger->pool, &seed), seed);
        entreg_handle handle;
        if (entreg_reserve(scene->worker, ledger->pool, &handle, NULL) == ENTREG_OK) {
            note_issue(ledger, handle);
            CHECK_OK(entreg_publish_at_tick(scene->worker, handle));
        }
    }
}

struct snapshot scene_save(const struct scene *scene) {
    struct snapshot snapshot;
    CHECK(entreg_save(scene->worker, NULL, 0, &snapshot.size, NULL) == ENTREG_FULL);
    snapshot.bytes = malloc(snapshot.size);
    CHECK(snapshot.bytes && entreg_save(scene->worker, snapshot.bytes, snapshot.size,
                                        &snapshot.size, NULL) == ENTREG_OK);
    return snapshot;
}
