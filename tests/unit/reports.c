/* What the library tells people: sentences and statistics. */
#include "harness.h"

Test(report, the_version_and_each_status_have_their_own_text) {
    cr_assert_str_eq(entreg_version(), ENTREG_VERSION);
    for (int status = ENTREG_OK; status <= ENTREG_NO_MEMORY + 1; status++) {
        cr_assert_str_not_empty(entreg_status_text((entreg_status)status));
        for (int earlier = ENTREG_OK; earlier < status; earlier++) {
            cr_assert_str_neq(entreg_status_text((entreg_status)status),
                              entreg_status_text((entreg_status)earlier));
        }
    }
}

static void assert_explains(const struct world *world, entreg_handle handle, const char *phrase) {
    char sentence[512];
    const size_t length = entreg_explain(world->registry, handle, sentence, sizeof sentence);
    ASSERT_EQ(length, strlen(sentence));
    cr_assert(strstr(sentence, phrase), "'%s' lacks '%s'", sentence, phrase);
    ASSERT_EQ(sentence[length - 1], '.');
}

Test(explain, follows_an_entity_through_its_life) {
    char name[] = "ships";
    const struct world world =
        open_world((entreg_pool_config){.name = name, .tag = 3, .capacity = 8});
    name[0] = 'X'; /* it was copied */
    entreg_handle handle;
    ASSERT_OK(entreg_reserve_at(world.worker, world.pool, 7, &handle, NULL));
    assert_explains(&world, handle, "is reserved");
    ASSERT_OK(entreg_publish(world.worker, handle));
    assert_explains(&world, handle,
                    "Handle 0x0000001000001c03 (pool \"ships\", tag 3, slot 7, generation 1) is "
                    "alive.");
    ASSERT_OK(entreg_kill_at_tick(world.worker, handle));
    assert_explains(&world, handle, "is dying");
    tick(&world, 0);
    await_recycling(&world, world.pool, 0);
    assert_explains(&world, handle, "is dead");
    ASSERT_OK(entreg_reserve_exact(world.worker, forge_handle(3, 7, 2), NULL));
    assert_explains(&world, handle, "generation 1) is recycled");
    close_world(&world);
}

Test(explain, says_why_a_handle_is_foreign) {
    const struct world world = open_world((entreg_pool_config){.capacity = 8});
    const entreg_handle handle = spawn(world.worker, world.pool);
    assert_explains(&world, ENTREG_NULL, "is null");
    assert_explains(&world, handle, "(tag 1, slot 0, generation 1)");
    assert_explains(&world, handle + 1, "foreign: no pool");
    assert_explains(&world, handle | UINT64_C(1) << 63, "foreign: bit 63");
    assert_explains(&world, forge_handle(1, 8, 1), "foreign: the pool has no such slot");
    assert_explains(&world, forge_handle(1, 0, 2), "foreign: the pool has not issued");
    close_world(&world);
}

Test(explain, keeps_a_hostile_name_as_text) {
    const struct world world = open_world(
        (entreg_pool_config){.name = "%s%n \"a\\b\"\n\x1b[2J\x7f caf\xc3\xa9", .capacity = 1});
    assert_explains(&world, spawn(world.worker, world.pool),
                    "\"%s%n \\\"a\\\\b\\\"\\x0a\\x1b[2J\\x7f caf\xc3\xa9\"");
    close_world(&world);
}

Test(explain, fits_any_buffer_as_snprintf_does_and_512_bytes_suffice) {
    char name[ENTREG_MAX_NAME + 1] = {0};
    memset(name, '\1', ENTREG_MAX_NAME);
    const struct world world =
        open_world((entreg_pool_config){.name = name, .tag = ENTREG_MAX_TAG, .capacity = 10000001});
    const entreg_handle longest = forge_handle(ENTREG_MAX_TAG, 10000000, (1 << 27) - 1);
    ASSERT_OK(entreg_reserve_exact(world.worker, longest, NULL));
    ASSERT_OK(entreg_cancel(world.worker, longest));

    char whole[512];
    const size_t length = entreg_explain(world.registry, longest, whole, SIZE_MAX);
    cr_assert(length > 4 * ENTREG_MAX_NAME && length < sizeof whole && length == strlen(whole));
    ASSERT_EQ(entreg_explain(world.registry, longest, NULL, 0), length);
    ASSERT_EQ(entreg_explain(world.registry, longest, NULL, 100), length);
    for (size_t size = 0; size <= length + 1; size++) {
        char part[512], expected[512];
        memset(part, '#', sizeof part);
        memset(expected, '#', sizeof expected);
        if (size != 0) {
            memcpy(expected, whole, size - 1);
            expected[size - 1] = '\0';
        }
        ASSERT_EQ(entreg_explain(world.registry, longest, part, size), length);
        ASSERT_EQ(memcmp(part, expected, sizeof part), 0);
    }
    close_world(&world);
}

Test(stats, count_every_state_whichever_worker_caused_it) {
    const struct world world = open_world((entreg_pool_config){.capacity = 40,
                                                               .fixed_slots = 4,
                                                               .generation_bits = 1,
                                                               .reuse_delay_ns = 10,
                                                               .holds = true});
    ASSERT_STATS(world.pool, .free = 40, .free_fixed = 4);
    entreg_worker *other = add_worker(&world, "other");
    entreg_handle handles[10], fixed;
    entreg_section section = entreg_enter(other);
    ASSERT_OK(entreg_spawn_many(other, world.pool, NULL, 10, handles));
    ASSERT_OK(entreg_reserve_at(other, world.pool, 0, &fixed, NULL));
    ASSERT_OK(entreg_hold(section, world.pool, handles[0], NULL));
    ASSERT_OK(entreg_hold(section, world.pool, handles[9], NULL));
    ASSERT_STATS(world.pool, .free = 29, .free_fixed = 3, .reserved = 1, .alive = 10, .holds = 2);
    entreg_leave(section);
    ASSERT_OK(entreg_detach(other));

    ASSERT_EQ(entreg_kill_many(world.worker, handles, 4, NULL), 4);
    tick(&world, 0);
    tick(&world, 10);
    await_recycling(&world, world.pool, 1);
    ASSERT_EQ(entreg_kill_many(world.worker, handles, 6, NULL), 2);
    ASSERT_OK(entreg_kill_at_tick(world.worker, handles[6]));
    ASSERT_STATS(world.pool, .free = 29, .free_fixed = 3, .reserved = 1, .alive = 4, .waiting = 3,
                 .retired = 3, .corpses = 2, .held = 1, .holds = 2);
    ASSERT_OK(entreg_drop(world.worker, handles[0]));
    ASSERT_OK(entreg_drop(world.worker, handles[9]));
    close_world(&world);
}

/** `filled` began as all ones, and a call was asked for `size` bytes of `whole`. */
static void assert_filled(const unsigned char filled[200], size_t size, const void *whole,
                          size_t whole_size) {
    for (size_t at = 0; at < 200; at++) {
        const unsigned char known = at < whole_size ? ((const unsigned char *)whole)[at] : 0;
        ASSERT_EQ(filled[at], at < size ? known : 0xff);
    }
}

Test(stats, fill_an_older_or_newer_programs_struct) {
    const struct world world = open_world((entreg_pool_config){.capacity = 5});
    spawn(world.worker, world.pool);
    tick(&world, 99);
    const entreg_pool_stats of_pool = pool_stats(world.pool);
    const entreg_stats of_registry = registry_stats(world.registry);
    union {
        entreg_pool_stats of_pool;
        entreg_stats of_registry;
        unsigned char bytes[200];
    } out;
    for (size_t size = 0; size <= sizeof out; size += 4) {
        memset(&out, 0xff, sizeof out);
        ASSERT_OK(entreg_pool_get_stats_sized(world.pool, &out.of_pool, size));
        assert_filled(out.bytes, size, &of_pool, sizeof of_pool);
        memset(&out, 0xff, sizeof out);
        ASSERT_OK(entreg_get_stats_sized(world.registry, &out.of_registry, size));
        assert_filled(out.bytes, size, &of_registry, sizeof of_registry);
    }
    ASSERT_STATUS(entreg_pool_get_stats_sized(world.pool, &out.of_pool, SIZE_MAX), ENTREG_INVALID);
    ASSERT_STATUS(entreg_get_stats_sized(world.registry, &out.of_registry, SIZE_MAX),
                  ENTREG_INVALID);
    close_world(&world);
}
