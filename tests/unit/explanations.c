/* entreg_explain_difference. */
#include "world_pair.h"

#include <stdio.h>

static void tick_both(const struct pair *pair) {
    tick(&pair->kept, 1);
    tick(&pair->now, 1);
}

static void check_sentences(bool deterministic) {
    const struct pair pair =
        open_pair(deterministic, with_all_features((entreg_pool_config){.reuse_delay_ns = 50}));
    const struct world *now = &pair.now;
    entreg_handle *crowd = spawn_crowd(now, now->pool, 8);
    assert_explained(&pair, "Pool \"ships\" (tag 3) differs in slot 0: free at generation 0 in the "
                            "first registry, and alive at generation 1 in the second.");
    keep(&pair);
    tick(now, 2);
    assert_explained(&pair, "The registries differ in the number of ticks: 0 in the first "
                            "registry, and 1 in the second.");
    tick(&pair.kept, 3);
    assert_explained(&pair, "nanoseconds: 3 in the first registry, and 2");

    keep(&pair);
    bytes_of(now, crowd[2])[6] = 0xab;
    assert_explained(&pair,
                     "byte 6 of the payload of slot 2: 0x00 in the first registry, and 0xab");
    keep(&pair);
    ((uint8_t *)element_of(now->pool, 1, crowd[3]))[7] = 1;
    assert_explained(&pair,
                     "byte 7 of column \"y\" of slot 3: 0x00 in the first registry, and 0x01");
    keep(&pair);
    ASSERT_OK(entreg_move(now->worker, crowd[4], 12));
    tick_both(&pair);
    assert_explained(&pair, "the zone of slot 4: none in the first registry, and 12");
    keep(&pair);
    ASSERT_OK(entreg_set_parent(now->worker, crowd[5], crowd[0]));
    tick_both(&pair);
    assert_explained(&pair, "parent of slot 5: none in the first registry, and handle "
                            "0x0000001000000003");
    keep(&pair);
    ASSERT_OK(entreg_zone_load(pair.kept.pool, 5));
    ASSERT_OK(entreg_zone_load(now->pool, 6));
    assert_explained(&pair, "the zones' members, at word 1: 5 in the first registry, and 6");
    keep(&pair);
    entreg_pool_set_delay(now->pool, 60);
    assert_explained(&pair, "reuse_delay_ns: 50 in the first registry, and 60");

    /* The same entity dies in both, a tick apart. */
    keep(&pair);
    ASSERT_OK(entreg_kill(now->worker, crowd[6]));
    assert_explained(&pair, "slot 6: alive at generation 1 in the first registry, and a corpse");
    tick_both(&pair);
    ASSERT_OK(entreg_kill(pair.kept.worker, crowd[6]));
    tick_both(&pair);
    assert_explained(&pair, "the corpses that are in their reuse delay, at word");
    keep(&pair);
    assert_explained(&pair, "");
    if (deterministic) {
        ASSERT_OK(entreg_set_quota(pair.kept.pool, 2, 10));
        ASSERT_OK(entreg_set_quota(now->pool, 2, 11));
        assert_explained(&pair, "the quota of lane 2: 10 in the first registry, and 11");
    }
    free(crowd);
    close_pair(&pair);
}

Test(differences, a_sentence_names_the_place_and_both_values) {
    check_sentences(false);
    check_sentences(true);
}

Test(differences, one_word_is_found_far_into_a_long_list) {
    const struct pair pair =
        open_pair(false, (entreg_pool_config){.capacity = 40000, .journal = true});
    for (uint32_t index = 0; index < 30000; index++) {
        spawn_at(&pair.kept, index);
        spawn_at(&pair.now, index);
    }
    spawn_at(&pair.kept, 35000);
    spawn_at(&pair.now, 36000);
    tick_both(&pair);
    spawn_at(&pair.kept, 36000);
    spawn_at(&pair.now, 35000);
    assert_explained(&pair, "the journal, at word 30000: 35000 in the first registry, and 36000");
    close_pair(&pair);
}

Test(differences, a_destroyed_pool_leaves_a_difference) {
    const struct pair pair = open_pair(false, (entreg_pool_config){0});
    entreg_pool *extra = add_pool(&pair.now, (entreg_pool_config){.name = "extra", .capacity = 9});
    spawn(pair.now.worker, extra);
    assert_explained(&pair, "Pool \"extra\" (tag 1) differs in whether it exists: no in the first");
    ASSERT_OK(entreg_pool_destroy(extra));
    assert_explained(&pair, "The registries differ in the generations that destroyed pools used");
    close_pair(&pair);
}

Test(differences, names_stay_text_and_a_short_buffer_gets_the_start) {
    char controls[ENTREG_MAX_NAME + 1] = {0};
    char name[ENTREG_MAX_NAME + 1] = "%s%n\"\\";
    memset(controls, '\n', ENTREG_MAX_NAME);
    memset(name + 6, '\n', ENTREG_MAX_NAME - 6);
    const entreg_column column = {.name = controls, .size = 8};
    const struct pair pair =
        open_pair(false, (entreg_pool_config){.name = name, .columns = &column, .column_count = 1});
    const entreg_handle handle = spawn(pair.now.worker, pair.now.pool);
    keep(&pair);
    *element_of(pair.now.pool, 0, handle) = UINT64_MAX;
    assert_explained(&pair, "Pool \"%s%n\\\"\\\\\\x0a");
    assert_explained(&pair,
                     "\\x0a\" of slot 0: 0x00 in the first registry, and 0xff in the second.");

    const entreg_registry *a = pair.kept.registry;
    const entreg_registry *b = pair.now.registry;
    char sentence[64];
    const size_t length = entreg_explain_difference(a, b, NULL, 99);
    cr_assert_gt(length, 500);
    ASSERT_EQ(entreg_explain_difference(a, b, sentence, 5), length);
    cr_assert_str_eq(sentence, "Pool");
    cr_assert_gt(entreg_explain_difference(NULL, b, sentence, sizeof sentence), 0);
    cr_assert_str_eq(sentence, "The first registry is NULL.");
    cr_assert_gt(entreg_explain_difference(a, NULL, sentence, sizeof sentence), 0);
    cr_assert_str_eq(sentence, "The second registry is NULL.");
    close_pair(&pair);
}
