#include "world/config.h"

const char *er_copy_sized(void *whole, size_t whole_size, const void *given, size_t size) {
    memset(whole, 0, whole_size);
    if (!given) {
        return NULL;
    }
    if (size > SYSTEM_PAGE) {
        return "the size of a configuration must be at most 4096 bytes";
    }
    memcpy(whole, given, size < whole_size ? size : whole_size);
    for (size_t at = whole_size; at < size; at++) {
        if (((const unsigned char *)given)[at] != 0) {
            return "the configuration sets a field that this version of the library lacks";
        }
    }
    return NULL;
}

entreg_status er_fill_sized(void *out, size_t size, const void *whole, size_t whole_size) {
    if (!out || size > SYSTEM_PAGE) {
        return ENTREG_INVALID;
    }
    memset(out, 0, size);
    if (whole) {
        memcpy(out, whole, size < whole_size ? size : whole_size);
    }
    return whole ? ENTREG_OK : ENTREG_INVALID;
}

static uint32_t or_default(uint32_t value, uint32_t otherwise) {
    return value != 0 ? value : otherwise;
}

const char *er_read_config(const entreg_config *given, size_t size, entreg_config *config) {
    const char *problem = er_copy_sized(config, sizeof *config, given, size);
    if (problem) {
        return problem;
    }
    if (config->max_workers > MAX_WORKERS) {
        return "max_workers must be at most 4096";
    }
    if (config->lanes > 4096) {
        return "lanes must be at most 4096";
    }
    if (config->lag_ticks > MAX_LAG_TICKS) {
        return "lag_ticks must be at most 64";
    }
    if (config->lag_ticks != 0 && config->lanes == 0) {
        return "lag_ticks must be 0 unless lanes makes the registry deterministic";
    }
    if (config->tick_budget != 0 && config->lanes == 0) {
        return "tick_budget must be 0 unless lanes makes the registry deterministic";
    }
    if (config->allocator && (!config->allocator->allocate || !config->allocator->release)) {
        return "allocator must have both allocate and release";
    }
    if (config->discard && !config->allocator) {
        return "discard must be NULL unless allocator is set";
    }
    config->max_workers = or_default(config->max_workers, 256);
    config->lag_ticks = config->lanes != 0 ? or_default(config->lag_ticks, 8) : 0;
    if (!config->reclaimer) {
        config->reclaimer = entreg_reclaimer_ck() ? entreg_reclaimer_ck() : entreg_reclaimer_c11();
    }
    return NULL;
}

static const char *field_problem(const entreg_pool_config *config) {
    if (!name_fits(config->name)) {
        return "name must be at most 63 bytes";
    }
    if (config->tag > ENTREG_MAX_TAG) {
        return "tag must be at most 1023";
    }
    if (config->capacity > ENTREG_MAX_CAPACITY) {
        return "capacity must be at most 67108864 (2^26)";
    }
    if (config->payload_size > UINT32_C(1) << 24) {
        return "payload_size must be at most 16777216 (2^24)";
    }
    if (config->payload_align > SYSTEM_PAGE ||
        (config->payload_align & (config->payload_align - 1)) != 0) {
        return "payload_align must be a power of two, at most 4096";
    }
    if (config->shards > MAX_SHARDS) {
        return "shards must be at most 256";
    }
    if (config->generation_bits > MAX_GENERATION_BITS) {
        return "generation_bits must be at most 27";
    }
    if (config->min_free > config->capacity) {
        return "min_free must be at most the capacity";
    }
    if (config->fixed_slots > config->capacity) {
        return "fixed_slots must be at most the capacity";
    }
    if (!config->save != !config->load) {
        return "save and load must both be set, or neither";
    }
    return config->check && !config->load ? "check must be NULL unless load is set" : NULL;
}

static const char *feature_problem(const entreg_pool_config *config, bool deterministic) {
    if (config->holds && deterministic) {
        return "holds must be off in a deterministic registry, since a drop depends on timing";
    }
    if (config->max_pool_holds > MAX_POOL_HOLDS) {
        return "max_pool_holds must be at most 64";
    }
    if (config->max_pool_holds != 0 && deterministic) {
        return "max_pool_holds must be 0 in a deterministic registry, since a drop depends on "
               "timing";
    }
    if (config->lane_quota > config->capacity) {
        return "lane_quota must be at most the capacity";
    }
    if (config->lane_quota != 0 && !deterministic) {
        return "lane_quota must be 0 unless the registry is deterministic";
    }
    if (config->on_claim && !deterministic) {
        return "on_claim must be NULL unless the registry is deterministic";
    }
    return config->max_loaded_zones > UINT32_C(1) << 24
               ? "max_loaded_zones must be at most 16777216 (2^24)"
               : NULL;
}

static const char *column_problem(const entreg_column *column) {
    if (!column->name || column->name[0] == '\0' || !name_fits(column->name)) {
        return "a column's name must have from 1 to 63 bytes";
    }
    if (column->size == 0 || column->size > MAX_COLUMN_SIZE) {
        return "a column's size must be from 1 to 65536";
    }
    const size_t align = column->align;
    return align > SYSTEM_PAGE || (align & (align - 1)) != 0 ||
                   (align != 0 && column->size % align != 0)
               ? "a column's align must be a power of two, at most 4096, that divides its size"
               : NULL;
}

static const char *columns_problem(const entreg_pool_config *config) {
    if (config->column_count > MAX_COLUMNS) {
        return "column_count must be at most 64";
    }
    if (config->column_count != 0 && !config->columns) {
        return "columns must not be NULL unless column_count is 0";
    }
    for (uint32_t number = 0; number < config->column_count; number++) {
        const char *problem = column_problem(&config->columns[number]);
        for (uint32_t earlier = 0; !problem && earlier < number; earlier++) {
            const char *name = config->columns[number].name;
            if (strcmp(name, config->columns[earlier].name) == 0) {
                problem = "a column's name must be unique in its pool";
            }
        }
        if (problem) {
            return problem;
        }
    }
    return NULL;
}

const char *er_read_pool_config(const entreg_registry *registry, const entreg_pool_config *given,
                                size_t size, entreg_pool_config *config) {
    const char *problem = er_copy_sized(config, sizeof *config, given, size);
    if (!registry) {
        return "registry must not be NULL";
    }
    config->name = config->name ? config->name : "";
    config->capacity = or_default(config->capacity, UINT32_C(1) << 20);
    config->payload_align = config->payload_align ? config->payload_align : DEFAULT_PAYLOAD_ALIGN;
    config->generation_bits = or_default(config->generation_bits, MAX_GENERATION_BITS);

    problem = problem ? problem : field_problem(config);
    problem = problem ? problem : feature_problem(config, is_deterministic(registry));
    problem = problem ? problem : columns_problem(config);
    problem = problem || config->tag == 0 ? problem : er_tag_problem(&registry->tags, config);

    /* It is useless to have more shards than workers, or than segments of 512 slots. */
    const uint32_t useful = min_u32(divide_up(config->capacity, 512), registry->config.max_workers);
    config->shards = or_default(config->shards, min_u32(useful, 64));
    if (config->mirror) {
        config->lane_quota = 0;
    } else if (is_deterministic(registry)) {
        /* With this default, idle lanes keep at most a sixteenth of the pool in stock. */
        const uint32_t share = config->capacity / (16 * registry->config.lanes);
        config->lane_quota = or_default(config->lane_quota, max_u32(min_u32(share, 4096), 1));
    }
    return problem;
}

const char *entreg_config_problem_sized(const entreg_config *config, size_t size) {
    entreg_config whole;
    return er_read_config(config, size, &whole);
}

const char *entreg_pool_config_problem_sized(const entreg_registry *registry,
                                             const entreg_pool_config *config, size_t size) {
    entreg_pool_config whole;
    return er_read_pool_config(registry, config, size, &whole);
}
