/* entreg_diff and entreg_hash_contents. */
#include "world_pair.h"

#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 4096 };

static uint64_t contents_of(const struct world *world) {
    return entreg_hash_contents(world->pool, 0, UINT32_MAX);
}

static void assert_changes(const struct pair *pair, const entreg_change *expected, size_t count) {
    static entreg_change changes[ROOM];
    size_t found;
    ASSERT_OK(entreg_diff(pair->kept.pool, pair->now.pool, 0, UINT32_MAX, changes, ROOM, &found));
    ASSERT_EQ(found, count);
    for (size_t at = 0; at < count; at++) {
        ASSERT_EQ(changes[at].handle, expected[at].handle);
        ASSERT_EQ(changes[at].what, expected[at].what);
        ASSERT_EQ(changes[at].columns, expected[at].columns);
        ASSERT_EQ(changes[at].offset, expected[at].offset);
    }
}

#define ASSERT_CHANGES(pair, ...)                                                                  \
    assert_changes(pair, (const entreg_change[]){__VA_ARGS__},                                     \
                   COUNT_OF(((const entreg_change[]){__VA_ARGS__})))

/* ---- Diffs ---- */

static void check_each_kind_of_change(bool deterministic) {
    const struct pair pair =
        open_pair(deterministic, with_all_features((entreg_pool_config){.reuse_delay_ns = 5}));
    const struct world *now = &pair.now;
    entreg_handle *crowd = spawn_crowd(now, now->pool, 8);
    ASSERT_OK(entreg_move(now->worker, crowd[2], 7));
    ASSERT_OK(entreg_set_parent(now->worker, crowd[3], crowd[0]));
    tick(now, 1);
    keep(&pair);
    assert_changes(&pair, NULL, 0);
    assert_explained(&pair, "");

    /* Requests are no changes. */
    entreg_handle pending;
    void *payload;
    ASSERT_OK(entreg_move(now->worker, crowd[2], ENTREG_NO_ZONE));
    ASSERT_OK(entreg_move(now->worker, crowd[4], 0));
    ASSERT_OK(entreg_move(now->worker, crowd[7], ENTREG_NO_ZONE));
    ASSERT_OK(entreg_set_parent(now->worker, crowd[3], ENTREG_NULL));
    ASSERT_OK(entreg_set_parent(now->worker, crowd[4], crowd[1]));
    ASSERT_OK(entreg_kill_at_tick(now->worker, crowd[5]));
    ASSERT_OK(entreg_reserve(now->worker, now->pool, &pending, &payload));
    ASSERT_OK(entreg_publish_at_tick(now->worker, pending));
    assert_changes(&pair, NULL, 0);
    ASSERT_EQ(contents_of(now), contents_of(&pair.kept));
    bytes_of(now, crowd[5])[1] = 1;
    ASSERT_CHANGES(&pair, {crowd[5], 0, ENTREG_PAYLOAD_CHANGED, 1});

    tick(now, 1);
    bytes_of(now, crowd[0])[5] = bytes_of(now, crowd[0])[7] = bytes_of(now, crowd[4])[0] = 1;
    *element_of(now->pool, 1, crowd[1]) = 1;
    *element_of(now->pool, 0, crowd[4]) = *element_of(now->pool, 1, crowd[4]) = 1;
    ASSERT_CHANGES(&pair, {crowd[0], 0, ENTREG_PAYLOAD_CHANGED, 5},
                   {crowd[1], 2, ENTREG_COLUMNS_CHANGED, 0}, {crowd[2], 0, ENTREG_ZONE_CHANGED, 0},
                   {crowd[3], 0, ENTREG_PARENT_CHANGED, 0},
                   {crowd[4], 3,
                    ENTREG_PAYLOAD_CHANGED | ENTREG_COLUMNS_CHANGED | ENTREG_ZONE_CHANGED |
                        ENTREG_PARENT_CHANGED,
                    0},
                   {crowd[5], 0, ENTREG_DIED, 0}, {pending, 0, ENTREG_BORN, 0});
    free(crowd);
    close_pair(&pair);
}

Test(differences, each_kind_of_change_is_listed_once_it_takes_effect) {
    check_each_kind_of_change(false);
    check_each_kind_of_change(true);
}

Test(differences, a_newer_entity_in_a_slot_is_a_death_then_a_birth_and_another_parent) {
    const struct pair pair = open_pair(false, (entreg_pool_config){.parents = true});
    const struct world *now = &pair.now;
    const entreg_handle old = spawn_at(now, 63);
    const entreg_handle child = spawn_at(now, 64);
    ASSERT_OK(entreg_set_parent(now->worker, child, old));
    tick(now, 1);
    keep(&pair);
    ASSERT_OK(entreg_set_parent(now->worker, child, ENTREG_NULL));
    ASSERT_OK(entreg_kill(now->worker, old));
    tick(now, 1);
    await_recycling(now, now->pool, 0);
    const entreg_handle heir = spawn_at(now, 63);
    ASSERT_OK(entreg_set_parent(now->worker, child, heir));
    tick(now, 1);
    ASSERT_CHANGES(&pair, {old, 0, ENTREG_DIED, 0}, {heir, 0, ENTREG_BORN, 0},
                   {child, 0, ENTREG_PARENT_CHANGED, 0});
    cr_assert_neq(contents_of(now), contents_of(&pair.kept));
    close_pair(&pair);
}

/* The alignments differ, so that there are gaps between payloads, and then unequal strides. */
Test(differences, every_byte_of_a_payload_counts_and_no_byte_between_two) {
    static const size_t sizes[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 64, 100, 700};
    for (size_t number = 0; number < 2 * COUNT_OF(sizes); number++) {
        const size_t size = sizes[number / 2];
        entreg_pool_config config = {.capacity = 200, .payload_size = size, .payload_align = 16};
        struct pair pair = {.now = open_world(config)};
        config.payload_align = number % 2 ? 1 : 16;
        pair.kept = open_world(config);
        entreg_handle *crowd = spawn_crowd(&pair.now, pair.now.pool, 200);
        keep(&pair);
        for (size_t at = 0; size % 16 != 0 && at < 200; at++) {
            bytes_of(&pair.now, crowd[at])[size] = 0xee;
        }
        const uint64_t hash = contents_of(&pair.kept);
        ASSERT_EQ(contents_of(&pair.now), hash);
        for (uint32_t at = 0; at < size; at++) {
            const entreg_handle handle = crowd[(at * 7 + 63) % 200];
            bytes_of(&pair.now, handle)[at] = 0x80;
            ASSERT_CHANGES(&pair, {handle, 0, ENTREG_PAYLOAD_CHANGED, at});
            cr_assert_neq(contents_of(&pair.now), hash);
            bytes_of(&pair.now, handle)[at] = 0;
        }
        free(crowd);
        close_pair(&pair);
    }
}

Test(differences, the_last_of_64_columns_has_the_top_bit) {
    static char names[64][4];
    entreg_column columns[64];
    for (unsigned number = 0; number < 64; number++) {
        (void)snprintf(names[number], sizeof *names, "c%u", number);
        columns[number] = (entreg_column){.name = names[number], .size = 8};
    }
    const struct pair pair =
        open_pair(false, (entreg_pool_config){.columns = columns, .column_count = 64});
    const entreg_handle handle = spawn(pair.now.worker, pair.now.pool);
    keep(&pair);
    *element_of(pair.now.pool, 63, handle) = 1;
    ASSERT_CHANGES(&pair, {handle, UINT64_C(1) << 63, ENTREG_COLUMNS_CHANGED, 0});
    assert_explained(&pair, "column \"c63\" of slot 0");
    close_pair(&pair);
}

static void check_ranges(bool deterministic) {
    const entreg_pool_config config = with_all_features((entreg_pool_config){.tag = TAG});
    const struct pair pair = open_pair(deterministic, config);
    const entreg_pool *before = pair.kept.pool;
    const entreg_pool *after = pair.now.pool;
    play_frames(&pair.now, &config, 30, NULL);
    keep(&pair);
    assert_explained(&pair, "");
    play_frames(&pair.now, &config, 3, NULL);
    static entreg_change whole[ROOM];
    static entreg_change parts[ROOM];
    size_t count;
    ASSERT_OK(entreg_diff(before, after, 0, UINT32_MAX, whole, ROOM, &count));
    cr_assert_gt(count, 30);
    for (uint32_t cut = 0; cut < 1100; cut++) {
        size_t low;
        size_t high;
        ASSERT_OK(entreg_diff(before, after, 0, cut, parts, count, &low));
        ASSERT_OK(entreg_diff(before, after, cut, UINT32_MAX, parts + low, count - low, &high));
        ASSERT_EQ(low + high, count);
        ASSERT_EQ(memcmp(parts, whole, count * sizeof *whole), 0);
        ASSERT_EQ(entreg_hash_contents(after, 0, cut) + entreg_hash_contents(after, cut, 5000),
                  contents_of(&pair.now));
    }
    for (size_t room = 0; room < count; room++) {
        size_t needed;
        memset(parts, 0, sizeof parts);
        ASSERT_STATUS(entreg_diff(before, after, 0, 1000, room ? parts : NULL, room, &needed),
                      ENTREG_FULL);
        ASSERT_EQ(needed, count);
        ASSERT_EQ(memcmp(parts, whole, room * sizeof *whole), 0);
        ASSERT_EQ(parts[room].handle, ENTREG_NULL);
    }
    close_pair(&pair);
}

Test(differences, ranges_add_up_and_a_short_list_gets_the_first_changes) {
    check_ranges(false);
    check_ranges(true);
}

static void assert_invalid(const entreg_pool *before, const entreg_pool *after, uint32_t first,
                           size_t room) {
    size_t count = 1;
    ASSERT_STATUS(entreg_diff(before, after, first, 10, NULL, room, &count), ENTREG_INVALID);
    ASSERT_EQ(count, 0);
}

Test(differences, bad_arguments_and_other_shapes_are_refused) {
    const entreg_pool_config config =
        with_all_features((entreg_pool_config){.tag = TAG, .capacity = 100});
    const struct world world = open_world(config);
    spawn(world.worker, world.pool);
    assert_invalid(NULL, world.pool, 0, 0);
    assert_invalid(world.pool, NULL, 0, 0);
    assert_invalid(world.pool, world.pool, 11, 0);
    assert_invalid(world.pool, world.pool, 0, 1);
    ASSERT_STATUS(entreg_diff(world.pool, world.pool, 0, 10, NULL, 0, NULL), ENTREG_INVALID);
    size_t count;
    ASSERT_OK(entreg_diff(world.pool, world.pool, 0, 10, NULL, 0, &count));
    ASSERT_OK(entreg_diff(world.pool, world.pool, UINT32_MAX, UINT32_MAX, NULL, 0, &count));
    ASSERT_EQ(entreg_hash_contents(NULL, 0, 10), 0);
    ASSERT_EQ(entreg_hash_contents(world.pool, 10, 0), 0);

    entreg_pool_config others[8];
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        others[at] = config;
    }
    others[0].tag++;
    others[1].capacity++;
    others[2].payload_size++;
    others[3].max_loaded_zones = 0;
    others[4].parents = false;
    others[5].column_count--;
    others[6].columns = (const entreg_column[]){{.name = "x", .size = 8}, {.name = "y", .size = 4}};
    others[7].columns = (const entreg_column[]){{.name = "x", .size = 8}, {.name = "z", .size = 8}};
    static const char *const phrases[] = {
        "whether it exists: yes in the first registry, and no",
        "capacity: 100 in the first",
        "payload_size: 8 in the first",
        "having zones: 1 in the first",
        "having parents: 1",
        "column_count: 2",
        "the size of column \"y\": 8 in the first registry, and 4",
        "" /* no hash covers a name */};
    for (size_t at = 0; at < COUNT_OF(others); at++) {
        const struct pair pair = {world, open_world(others[at])};
        spawn(pair.now.worker, pair.now.pool);
        assert_invalid(world.pool, pair.now.pool, 0, 0);
        assert_invalid(pair.now.pool, world.pool, 0, 0);
        assert_explained(&pair, phrases[at]);
        close_world(&pair.now);
    }
    close_world(&world);
}

Test(differences, the_cost_follows_the_slots_in_use_and_not_an_old_peak) {
    enum { PEAK = 1 << 20 };
    const entreg_pool_config config = {.capacity = 4 * PEAK, .payload_size = 8};
    struct mapping block;
    const struct pair pair = {open_world(config), open_mapped_world(&block, config)};
    free(spawn_crowd(&pair.now, pair.now.pool, PEAK));
    ASSERT_OK(entreg_pool_clear(pair.now.worker, pair.now.pool));
    await_recycling(&pair.now, pair.now.pool, 0);
    for (int frame = 0; frame < 4; frame++) {
        tick(&pair.now, 1);
    }
    const entreg_handle last = spawn_at(&pair.now, 4 * PEAK - 1);
    start_counting_pages(block);
    ASSERT_CHANGES(&pair, {last, 0, ENTREG_BORN, 0});
    cr_assert_neq(contents_of(&pair.now), 0);
    cr_assert_lt(stop_counting_pages(), 16);
    close_pair(&pair);
}

/* ---- The hash ---- */

/* This covers swaps of bytes, of fields, of columns and of entities, and pairs of flipped signs. */
Test(differences, no_two_placings_of_two_bits_have_the_same_hash) {
    enum { ENTITIES = 3, BYTES = 64 + 8 + 8, BITS = ENTITIES * BYTES * 8 };
    entreg_pool_config config = with_all_features((entreg_pool_config){.capacity = 64});
    config.payload_size = 64;
    const struct world world = open_world(config);
    uint8_t *places[ENTITIES * BYTES];
    for (size_t entity = 0; entity < ENTITIES; entity++) {
        const entreg_handle handle = spawn(world.worker, world.pool);
        for (uint32_t at = 0; at < BYTES; at++) {
            places[entity * BYTES + at] =
                at < 64 ? bytes_of(&world, handle) + at
                        : (uint8_t *)element_of(world.pool, at / 8 - 8, handle) + at % 8;
        }
    }
    uint64_t *hashes = malloc(sizeof *hashes * BITS * BITS / 2);
    size_t count = 0;
    for (size_t one = 0; one < BITS; one++) {
        for (size_t other = 0; other < one; other++) {
            *places[one / 8] |= (uint8_t)(1 << one % 8);
            *places[other / 8] |= (uint8_t)(1 << other % 8);
            hashes[count++] = contents_of(&world);
            *places[one / 8] = *places[other / 8] = 0;
        }
    }
    ASSERT_EQ(all_differ(hashes, count), true);
    free(hashes);
    close_world(&world);
}

/* Peers on other platforms and of other releases compare these. Never change the number. */
Test(differences, the_hash_has_the_same_value_everywhere) {
    static const entreg_column columns[] = {{.name = "a", .size = 3},
                                            {.name = "b", .size = 6},
                                            {.name = "c", .size = 12},
                                            {.name = "d", .size = 64}};
    const struct world world = open_world((entreg_pool_config){
        .tag = TAG, .capacity = 100, .payload_size = 41, .columns = columns, .column_count = 4});
    for (uint32_t index = 5; index < 100; index += 30) {
        uint8_t *payload = bytes_of(&world, spawn_at(&world, index));
        for (uint32_t at = 0; at < 41; at++) {
            payload[at] = (uint8_t)(index + 37 * at);
        }
        for (uint32_t number = 0; number < 4; number++) {
            uint8_t *data = entreg_column_data(world.pool, number);
            for (uint32_t at = 0; at < columns[number].size; at++) {
                data[index * columns[number].size + at] = (uint8_t)(index + number + 101 * at);
            }
        }
    }
    ASSERT_EQ(contents_of(&world), UINT64_C(0x2753ff1f086df5b4));
    close_world(&world);
}
