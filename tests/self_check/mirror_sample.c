/* The sample of a mirror. tests/unit/data/write.c shows how it came about. */
#include "self_check.h"

enum { MIRROR_TAG = 4 };

void check_mirror_sample(const void *sample, size_t size) {
    const entreg_pool_config config = {.tag = MIRROR_TAG,
                                       .capacity = 8,
                                       .payload_size = sizeof(uint64_t),
                                       .generation_bits = 3,
                                       .max_loaded_zones = 1,
                                       .parents = true,
                                       .mirror = true};
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *pool;
    CHECK_OK(entreg_create(NULL, &registry));
    CHECK_OK(entreg_attach(registry, "main", &worker));
    CHECK_OK(entreg_pool_create(registry, &config, &pool));
    restore_sample(worker, sample, size);

    const entreg_handle parent = handle_of(MIRROR_TAG, 0, 5);
    const entreg_handle child = handle_of(MIRROR_TAG, 1, 2);
    const entreg_handle last = handle_of(MIRROR_TAG, 2, 7);
    const entreg_section section = entreg_enter(worker);
    CHECK(has_value(entreg_resolve(section, pool, child), 1001));
    entreg_leave(section);
    CHECK_OK(entreg_reserve_exact(worker, last, NULL));
    CHECK_OK(entreg_publish(worker, last));
    CHECK(entreg_reserve_exact(worker, parent, NULL) == ENTREG_WAITING);
    CHECK(entreg_reserve_exact(worker, handle_of(MIRROR_TAG, 3, 1), NULL) == ENTREG_WAITING);
    CHECK_OK(entreg_tick(worker, 0));
    CHECK_OK(entreg_reserve_exact(worker, parent, NULL));
    CHECK_OK(entreg_publish(worker, parent));
    CHECK(!entreg_is_alive(pool, child) && entreg_zone_count(pool, 10) == 1);
    CHECK_OK(entreg_detach(worker));
    CHECK_OK(entreg_destroy(registry));
}
