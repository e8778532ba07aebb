/* The sample that was saved just before a tick. tests/unit/data/write.c shows how it came about. */
#include "self_check.h"

/* The fixed slots of the pool with tag 1. Their entities have generation 1. */
enum { FLAGSHIP, MOVER, CLAIMED, DYING, PENDING, PENDING_WITH_REQUESTS, PENDING_FOR_LONG, ROLES };

static void store_claim(entreg_worker *worker, entreg_handle handle, void *payload, uint64_t claim,
                        void *winning_claim) {
    (void)worker, (void)handle, (void)payload;
    *(uint64_t *)winning_claim = claim;
}

static void check_mounted(entreg_section section, const entreg_pool *pool, uint32_t role,
                          uint64_t zone) {
    const entreg_handle handle = handle_of(1, role, 1);
    uint64_t present;
    CHECK_OK(entreg_zone_of(section, pool, handle, &present, NULL));
    CHECK(present == zone && entreg_parent_of(section, handle) == handle_of(1, FLAGSHIP, 1));
    CHECK(has_value(entreg_resolve(section, pool, handle), 1000 + role));
}

void check_waiting_sample(const void *sample, size_t size) {
    uint64_t winning_claim = 0;
    const entreg_config lockstep = {.lanes = 1, .lag_ticks = 1, .tick_budget = 2};
    const entreg_pool_config config = {.tag = 1,
                                       .capacity = 32,
                                       .payload_size = sizeof(uint64_t),
                                       .fixed_slots = ROLES,
                                       .lane_quota = 16,
                                       .max_loaded_zones = 1,
                                       .parents = true,
                                       .on_claim = store_claim,
                                       .context = &winning_claim};
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *pool;
    CHECK_OK(entreg_create(&lockstep, &registry));
    CHECK_OK(entreg_attach(registry, "main", &worker));
    CHECK_OK(entreg_pool_create(registry, &config, &pool));
    restore_sample(worker, sample, size);
    CHECK_OK(entreg_tick(worker, 1));

    entreg_pool_stats stats;
    CHECK_OK(entreg_pool_get_stats(pool, &stats));
    CHECK(winning_claim == 77 && stats.alive == 5 && stats.waiting == 3);
    const entreg_section section = entreg_enter(worker);
    check_mounted(section, pool, MOVER, 10);
    check_mounted(section, pool, PENDING_WITH_REQUESTS, 20);
    check_mounted(section, pool, PENDING_FOR_LONG, 30);
    entreg_leave(section);
    CHECK_OK(entreg_detach(worker));
    CHECK_OK(entreg_destroy(registry));
}
