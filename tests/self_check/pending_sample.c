/* The sample with filled payloads that are pending, and with an abandoned parent.
 * tests/unit/data/write.c shows how it came about. */
#include "self_check.h"

enum { SHIP_TAG = 1, CREW_TAG = 5 };
enum { CAPTAIN, STRANDED, BOARDING, LEAVING, CONSTRUCTED, RECRUIT };

static entreg_handle member(uint32_t slot) {
    return handle_of(CREW_TAG, slot, 1);
}

static void check_after_tick(entreg_section section, const entreg_pool *crew) {
    CHECK(!entreg_is_alive(crew, member(STRANDED)) && !entreg_is_alive(crew, member(BOARDING)));
    CHECK(has_value(entreg_resolve(section, crew, member(CONSTRUCTED)), 1000 + CONSTRUCTED));
    CHECK(has_value(entreg_resolve(section, crew, member(RECRUIT)), 1000 + RECRUIT));
    CHECK(has_value((const uint64_t *)entreg_column_data(crew, 0) + RECRUIT, 2000 + LEAVING));
    CHECK(entreg_parent_of(section, member(LEAVING)) == ENTREG_NULL);
    uint64_t zone;
    CHECK_OK(entreg_zone_of(section, crew, member(LEAVING), &zone, NULL));
    CHECK(zone == ENTREG_NO_ZONE);
    CHECK_OK(entreg_zone_of(section, crew, member(RECRUIT), &zone, NULL));
    CHECK(zone == 10);
}

void check_pending_sample(const void *sample, size_t size) {
    const entreg_column rank = {.name = "rank", .size = 8};
    const entreg_pool_config crew_config =
        with_decimal_hooks((entreg_pool_config){.tag = CREW_TAG,
                                                .capacity = 16,
                                                .max_loaded_zones = 1,
                                                .parents = true,
                                                .columns = &rank,
                                                .column_count = 1});
    const entreg_pool_config ship_config = {.tag = SHIP_TAG, .capacity = 1, .parents = true};
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *crew;
    entreg_pool *ships;
    CHECK_OK(entreg_create(NULL, &registry));
    CHECK_OK(entreg_attach(registry, "main", &worker));
    CHECK_OK(entreg_pool_create(registry, &crew_config, &crew));
    CHECK_OK(entreg_pool_create(registry, &ship_config, &ships));
    restore_sample(worker, sample, size);
    CHECK(entreg_is_alive(crew, member(STRANDED)) && entreg_is_alive(crew, member(BOARDING)));

    CHECK_OK(entreg_tick(worker, 0));
    const entreg_section section = entreg_enter(worker);
    check_after_tick(section, crew);
    entreg_leave(section);
    CHECK_OK(entreg_detach(worker));
    CHECK_OK(entreg_destroy(registry));
}
