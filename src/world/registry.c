/* Making and destroying registries. */
#include "world/config.h"
#include "world/life.h"
#include "world/pool.h"
#include "world/read_batch.h"

entreg_pool *er_pool_after(const entreg_registry *registry, const atomic64 *tags, uint32_t tag) {
    entreg_pool *pool = NULL;
    const uint64_t highest = sync_load(&registry->directory.highest_tag, RELAXED);
    for (tag++; !pool && tag <= highest; tag += 64 - tag % 64) {
        uint64_t left = sync_load(&tags[tag / 64], RELAXED) &
                        sync_load(&registry->tags.used[tag / 64], RELAXED) & ~low_bits(tag % 64);
        while (!pool && left != 0) {
            pool = pool_with_tag(registry, tag - tag % 64 + pop_bit(&left));
        }
    }
    return pool;
}

static void carve_registry(entreg_registry *registry, const entreg_config *config,
                           struct arena *arena) {
    const uint32_t workers = config->max_workers + 1; /* one more for INTERNAL_WORKER */
    carve(arena, 1, sizeof *registry);
    entreg_worker *records = carve(arena, workers, sizeof *records);
    void *reclaimer_state = carve(arena, 1, config->reclaimer->state_bytes(workers));
    if (registry) {
        registry->workers = records;
        registry->reclamation =
            (struct reclamation){config->reclaimer,
                                 reclaimer_state,
                                 {registry->attached_ids, &registry->highest_worker}};
    }
}

entreg_status entreg_create_sized(const entreg_config *given, size_t size, entreg_registry **out) {
    if (out) {
        *out = NULL;
    }
    entreg_config config;
    if (!out || er_read_config(given, size, &config)) {
        return ENTREG_INVALID;
    }
    const entreg_allocator allocator = config.allocator ? *config.allocator : er_system_allocator();
    struct arena arena = {0};
    carve_registry(NULL, &config, &arena);
    if (!arena_allocate(&arena, &allocator, arena.bytes)) {
        return ENTREG_NO_MEMORY;
    }

    entreg_registry *registry = (entreg_registry *)(void *)arena.memory;
    registry->arena = arena;
    registry->allocator = allocator;
    registry->tags.allocator = &registry->allocator;
    registry->families.directory = &registry->directory;
    registry->has_avx512 = er_has_avx512();
    registry->config = config;
    registry->config.allocator = config.allocator ? &registry->allocator : NULL;
    carve_registry(registry, &config, &(struct arena){.memory = arena.memory});
    if (config.reclaimer->open) {
        config.reclaimer->open(registry->reclamation.state);
    }
    *out = registry;
    return ENTREG_OK;
}

entreg_status entreg_destroy(entreg_registry *registry) {
    if (!registry) {
        return ENTREG_INVALID;
    }
    const entreg_reclaimer *reclaimer = registry->config.reclaimer;
    if (sync_load(&registry->workers_attached, RELAXED) != 0 || flag_is_set(&registry->closing) ||
        (reclaimer->can_close && !reclaimer->can_close(registry->reclamation.state))) {
        return ENTREG_BUSY;
    }
    FOR_EACH_POOL(pool, registry) {
        if (er_pool_is_held(pool)) {
            return ENTREG_BUSY;
        }
    }
    entreg_worker *worker = er_worker_open(registry, INTERNAL_WORKER, "entreg_destroy");
    er_finalize_all(worker, registry->tags.used);
    er_worker_close(worker);

    for (entreg_pool *pool; (pool = er_pool_after(registry, registry->tags.used, 0)) != NULL;) {
        er_pool_free(pool);
    }
    if (reclaimer->close) {
        reclaimer->close(registry->reclamation.state);
    }
    er_tags_free(&registry->tags);
    arena_release(registry->arena, registry->allocator);
    return ENTREG_OK;
}
