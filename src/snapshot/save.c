/* Saving, and the hash of the state, which is a save without the payloads. In a deterministic
 * registry nothing is written in an order that depends on threads, so equal states give equal
 * bytes. */
#include "snapshot/entity_set.h"
#include "snapshot/waiting.h"
#include "world/worker.h"

static void put_name(struct writer *out, const char *name) {
    const size_t length = strlen(name);
    put_u32(out, (uint32_t)length);
    uint8_t *place = put_bytes(out, length);
    for (size_t at = 0; place && at < length; at++) {
        place[at] = (uint8_t)name[at];
    }
}

static uint32_t count_staying_alive(const entreg_pool *pool) {
    return er_count_slots(&pool->slots).stats.alive - er_count_at_tick(pool, SLOT_DYING) +
           er_count_at_tick(pool, SLOT_PENDING);
}

/** The part of a pool's header that a hash leaves out. */
static void save_description(struct writer *out, const entreg_pool *pool, uint32_t alive) {
    put_u32(out, delay_was_set(&pool->slots.delay));
    put_u32(out, pool->config.version);
    put_u32(out, alive);
    put_u64(out, pool->config.save ? 0 : pool->config.process_key);
    put_name(out, pool->name);
    put_u32(out, pool->config.column_count);
    for (uint32_t number = 0; number < pool->config.column_count; number++) {
        put_name(out, pool->columns.each[number].name);
        put_u32(out, (uint32_t)pool->columns.each[number].size);
        put_u64(out, pool->columns.each[number].type);
        put_u32(out, pool->columns.each[number].version);
    }
}

void er_part_save(struct writer *out, const entreg_pool *pool, enum part part) {
    if (part == PART_SLOTS) {
        er_slots_save(out, pool);
    } else if (part == PART_DELAYS) {
        er_delay_save(out, &pool->slots);
    } else if (part == PART_LAG) {
        er_lag_save(out, &pool->slots, (uint32_t)pool->registry->lag_marks.turn);
    } else if (part == PART_LANES && has_lanes(&pool->lanes)) {
        er_lanes_save(out, &pool->lanes);
    } else if (part == PART_ZONES && has_zones(pool)) {
        er_zones_save(out, &pool->zones);
    } else if (part == PART_JOURNAL && pool->config.journal) {
        er_journal_save(out, &pool->journal);
    } else if (part == PART_PARENTS && pool->config.parents) {
        er_parents_save(out, &pool->parents);
    } else if (part == PART_REQUESTS && !out->hashing) {
        er_waiting_save(out, pool);
        er_mirror_save(out, table_of(pool));
    }
}

static void save_part_with_length(struct writer *out, const entreg_pool *pool,
                                  const struct entity_run *run, enum part part) {
    uint8_t *length = out->hashing ? NULL : put_bytes(out, sizeof(uint64_t));
    const uint64_t start = out->size;
    run ? er_entity_run_save(out, run, part) : er_part_save(out, pool, part);
    if (length) {
        encode_u32(length, (uint32_t)(out->size - start));
        encode_u32(length + sizeof(uint32_t), (uint32_t)((out->size - start) >> 32));
    }
}

/** `run` has the entities to save, or is NULL for the whole pool. */
static void save_pool(struct writer *out, const entreg_pool *pool, const struct entity_run *run) {
    const entreg_pool_config *config = &pool->config;
    const uint32_t header[] = {config->tag,
                               saved_features(config),
                               (uint32_t)config->payload_size,
                               config->generation_bits,
                               config->fixed_slots,
                               config->capacity,
                               config->min_free,
                               run ? slot_of_key(run->end[-1]) + 1 : extent_of(table_of(pool))};
    put_u32s(out, header, sizeof header / sizeof *header);
    put_u64(out, delay_ns_of(table_of(pool)));
    if (!out->hashing) {
        save_description(out, pool,
                         run ? (uint32_t)(run->end - run->begin) : count_staying_alive(pool));
    }
    for (enum part part = PART_SLOTS; part < PARTS; part++) {
        save_part_with_length(out, pool, run, part);
    }
}

static void save_registry(struct writer *out, const entreg_registry *registry,
                          const atomic64 *tags) {
    put_u32(out, registry->config.lanes);
    put_u32(out, registry->config.lag_ticks);
    put_u64(out, sync_load(&registry->ticks, RELAXED));
    put_u64(out, sync_load(&registry->clock_ns, RELAXED));
    if (!out->hashing && sync_load(&tags[0], RELAXED) % 2 == 0) {
        put_u64(out, PARTIAL_MARK); /* Only the set of every tag has tag 0. */
    }
    er_tags_save(out, &registry->tags, &registry->directory, tags);
    FOR_EACH_POOL_IN(pool, registry, tags) {
        save_pool(out, pool, NULL);
    }
    put_u32(out, END_OF_LIST);
}

/** An import needs nothing of the registry, so this writes one with no lanes, time or past. */
static void save_entity_set(struct writer *out, const struct entity_set *set) {
    put_u32s(out, (const uint32_t[6]){0}, 6);
    put_u64(out, ENTITIES_MARK);
    put_u32s(out, (const uint32_t[]){END_OF_LIST, END_OF_LIST}, 2);
    FOR_EACH_ENTITY_RUN(run, set) {
        save_pool(out, run.pool, &run);
    }
    put_u32(out, END_OF_LIST);
}

uint64_t entreg_hash_pools(const entreg_registry *registry, entreg_pool *const *pools,
                           size_t pool_count) {
    atomic64 tags[TAGS / 64];
    if (!registry || !er_choose_pools(registry, pools, pool_count, tags)) {
        return 0;
    }
    struct writer out = {.hashing = true, .hash = SNAPSHOT_MAGIC};
    save_registry(&out, registry, tags);
    return checksum_step(out.hash, out.size);
}

uint64_t entreg_hash(const entreg_registry *registry) {
    return entreg_hash_pools(registry, NULL, 0);
}

static void save_snapshot(struct writer *out, const struct snapshot_call *call,
                          const struct entity_set *set, uint64_t length) {
    put_u64(out, SNAPSHOT_MAGIC);
    put_u32(out, NEWEST_SNAPSHOT_VERSION);
    put_u64(out, length);
    set ? save_entity_set(out, set) : save_registry(out, call->worker->registry, call->tags);
    put_u64(out,
            out->bytes && out->size <= out->room ? er_checksum(out->bytes, (size_t)out->size) : 0);
}

/** `set` is NULL unless the options choose entities. */
static struct outcome save(const struct snapshot_call *call, const struct entity_set *set,
                           void *buffer, size_t room, size_t *size) {
    if (!size || (!buffer && room != 0)) {
        return (struct outcome){ENTREG_INVALID, "size must not be NULL, nor a buffer that has room",
                                0};
    }
    /* Measure first, so that a buffer that is too small keeps the snapshot that it had. */
    struct writer measured = {0};
    save_snapshot(&measured, call, set, 0);
    if (measured.problem) {
        return (struct outcome){ENTREG_INVALID, measured.problem, measured.problem_tag};
    }
    if (measured.size > room) {
        *size = measured.size < SIZE_MAX ? (size_t)measured.size : SIZE_MAX;
        return (struct outcome){ENTREG_FULL, "the buffer is too small: size says what is needed",
                                0};
    }
    struct writer out = {.bytes = buffer, .room = (size_t)measured.size};
    save_snapshot(&out, call, set, measured.size);
    if (out.problem || out.size != measured.size) {
        return (struct outcome){ENTREG_INVALID, "a save hook must give the same size each time",
                                out.problem_tag};
    }
    *size = (size_t)out.size;
    return (struct outcome){0};
}

/* The section keeps an entity that another worker kills meanwhile from being finalized. */
static struct outcome save_entities(const struct snapshot_call *call, void *buffer, size_t room,
                                    size_t *size) {
    struct entity_set set;
    open_section(call->worker);
    struct outcome outcome = er_entity_set_open(&set, call);
    outcome = outcome.status == ENTREG_OK ? save(call, &set, buffer, room, size) : outcome;
    er_entity_set_close(&set);
    close_section(call->worker);
    return outcome;
}

entreg_status entreg_save_with_sized(entreg_worker *worker, const entreg_snapshot_options *options,
                                     size_t options_size, void *buffer, size_t room, size_t *size,
                                     const char **problem) {
    if (size) {
        *size = 0;
    }
    struct snapshot_call call;
    struct outcome outcome =
        er_snapshot_begin_between_frames(&call, worker, options, options_size, FOR_SAVE);
    if (outcome.status == ENTREG_OK) {
        outcome =
            er_snapshot_end(&call, call.options.entities ? save_entities(&call, buffer, room, size)
                                                         : save(&call, NULL, buffer, room, size));
    }
    return er_deliver_outcome(&call, outcome, problem);
}

entreg_status entreg_save(entreg_worker *worker, void *buffer, size_t room, size_t *size,
                          const char **problem) {
    return entreg_save_with(worker, NULL, buffer, room, size, problem);
}
