/* Making a registry of the same shape as another. */
#include "world/world.h"

static entreg_status add_pool_like(entreg_registry *registry, const entreg_pool *like) {
    entreg_column columns[MAX_COLUMNS];
    for (uint32_t number = 0; number < like->columns.count; number++) {
        columns[number] = describe_column(&like->columns.each[number]);
    }
    entreg_pool_config config = like->config;
    config.columns = columns;
    config.column_type_ = NULL; /* Its code may have been unloaded since. */
    config.prefault = false;
    entreg_pool *pool;
    const entreg_status status = entreg_pool_create(registry, &config, &pool);
    if (status == ENTREG_OK) {
        pool->has_default_tag = like->has_default_tag;
        sync_store(&pool->copy_constructor, sync_load(&like->copy_constructor, RELAXED), RELAXED);
        if (config.key_per_pool_) {
            pool->config.process_key = (config.process_key * UINT64_C(0x9e3779b97f4a7c15) +
                                        (uintptr_t)table_of(pool)->shared.payloads) |
                                       UINT64_C(1) << 63;
        }
        for (uint32_t number = 0; number < like->columns.count; number++) {
            pool->columns.each[number].type = like->columns.each[number].type;
        }
    }
    return status;
}

entreg_status entreg_create_like(const entreg_registry *source, entreg_registry **out) {
    if (out) {
        *out = NULL;
    }
    entreg_registry *registry = NULL;
    entreg_status status =
        source && out ? entreg_create(&source->config, &registry) : ENTREG_INVALID;
    if (status != ENTREG_OK) {
        return status;
    }
    FOR_EACH_POOL(pool, source) {
        status = add_pool_like(registry, pool);
        if (status != ENTREG_OK) {
            entreg_destroy(registry);
            return status;
        }
    }
    *out = registry;
    return ENTREG_OK;
}

entreg_pool *entreg_pool_like(const entreg_registry *registry, const entreg_pool *like) {
    return registry && like ? pool_with_tag(registry, like->config.tag) : NULL;
}
