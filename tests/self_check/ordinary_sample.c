/* What the ordinary sample must hold once it is restored. tests/unit/data/write.c made it. */
#include "self_check.h"

enum { SHIP_TAG = 1, CARGO_TAG = 3 };

/* A crate's saved form is the decimal digits of its payload. */

static size_t save_decimal(entreg_handle handle, const void *payload, void *bytes, size_t room,
                           void *context) {
    (void)handle, (void)payload, (void)bytes, (void)room, (void)context;
    CHECK_FAILED("a restore saves nothing");
    return 0;
}

static void load_decimal(entreg_handle handle, void *payload, const void *bytes, size_t size,
                         void *context) {
    (void)handle, (void)context;
    uint64_t value = 0;
    for (size_t at = 0; at < size; at++) {
        value = value * 10 + (uint64_t)(((const char *)bytes)[at] - '0');
    }
    write_little_endian(payload, value);
}

entreg_pool_config with_decimal_hooks(entreg_pool_config config) {
    config.payload_size = sizeof(uint64_t);
    config.save = save_decimal;
    config.load = load_decimal;
    return config;
}

static void check_entities(entreg_section section, const entreg_pool *ships) {
    CHECK(has_value(entreg_resolve(section, ships, handle_of(SHIP_TAG, 0, 1)), 1000));
    CHECK(has_value(entreg_resolve(section, ships, handle_of(SHIP_TAG, 900, 7)), 1900));
    CHECK(has_value(entreg_corpse(section, ships, handle_of(SHIP_TAG, 65, 1)), 1065));
    CHECK(has_value(entreg_resolve_any(section, handle_of(CARGO_TAG, 0, 11)), 123456789012));
    CHECK(entreg_resolve(section, ships, handle_of(SHIP_TAG, 2, 4)) == NULL);

    entreg_iter zone = entreg_iterate_zone(section, ships, 10);
    CHECK(entreg_next(&zone) && zone.handle == handle_of(SHIP_TAG, 2, 5));
    CHECK(entreg_next(&zone) && has_value(zone.payload, 1003));
    CHECK(!entreg_next(&zone));
}

static void check_counts(const entreg_registry *registry, const entreg_pool *ships) {
    entreg_stats stats;
    CHECK_OK(entreg_get_stats(registry, &stats));
    CHECK(stats.ticks == 2 && stats.clock_ns == 1100);
    entreg_pool_stats slots;
    CHECK_OK(entreg_pool_get_stats(ships, &slots));
    CHECK(slots.free == 992 && slots.alive == 4 && slots.waiting == 3 && slots.retired == 1);
}

void check_ordinary_sample(const void *sample, size_t size) {
    const entreg_pool_config ship_config = {.tag = SHIP_TAG,
                                            .capacity = 1000,
                                            .payload_size = sizeof(uint64_t),
                                            .generation_bits = 3,
                                            .fixed_slots = 2,
                                            .max_loaded_zones = 2};
    const entreg_pool_config cargo_config =
        with_decimal_hooks((entreg_pool_config){.tag = CARGO_TAG, .capacity = 16});
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *ships;
    entreg_pool *cargo;
    CHECK_OK(entreg_create(NULL, &registry));
    CHECK_OK(entreg_attach(registry, "main", &worker));
    CHECK_OK(entreg_pool_create(registry, &ship_config, &ships));
    CHECK_OK(entreg_pool_create(registry, &cargo_config, &cargo));
    restore_sample(worker, sample, size);

    check_counts(registry, ships);
    const entreg_section section = entreg_enter(worker);
    check_entities(section, ships);
    entreg_leave(section);
    entreg_handle next;
    CHECK_OK(entreg_reserve_at(worker, ships, 4, &next, NULL));
    CHECK(next == handle_of(SHIP_TAG, 4, 4));

    CHECK_OK(entreg_detach(worker));
    CHECK_OK(entreg_destroy(registry));
}
