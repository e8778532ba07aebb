/* Importing, in four runs over the snapshot's pools: check them, take slots, load the entities, and
 * leave the features' requests. Only the first two can fail, and they call no hook that allocates.
 * It uses no scratch memory but the caller's map, so any number of imports can run at once. */
#include "base/sort.h"
#include "snapshot/call.h"
#include "snapshot/contents.h"
#include "snapshot/waiting.h"
#include "world/life.h"

/* ---- Checking ---- */

static entreg_pool *find_pool(struct snapshot_reader *in, const entreg_registry *registry) {
    entreg_pool *with_tag = pool_with_tag(registry, in->pool.tag);
    if (name_equals(in->pool.name, "") ||
        (with_tag && name_equals(in->pool.name, with_tag->name))) {
        return with_tag;
    }
    entreg_pool *with_name = NULL;
    FOR_EACH_POOL(pool, registry) {
        if (name_equals(in->pool.name, pool->name)) {
            require(&in->stream, !with_name || in->pool.alive == 0,
                    "several pools have the name of a pool in the snapshot");
            with_name = pool;
        }
    }
    return with_name || !with_tag || with_tag->name[0] != '\0' ? with_name : with_tag;
}

/** Checks or loads the living entities of the present pool. `rows` has their new handles when
 * applying, and is NULL before. */
static void load_entities(struct snapshot_reader *in, const struct snapshot_call *call,
                          entreg_pool *pool, entreg_mapping *rows) {
    struct contents_plan plan;
    require(&in->stream, !er_hooks_problem(pool), er_hooks_problem(pool));
    er_plan_contents(in, pool, &call->options, &plan);
    require(&in->stream, fills_by_hook(&plan) || !pool->config.immovable_,
            "a pool's payloads cannot be copied to other slots as bytes, since their type is not "
            "trivially copyable: give the pool save and load hooks");
    const uint32_t flags = HAS_REQUESTS | (fills_by_hook(&plan) ? FILLED_BY_HOOK : 0);
    size_t done = 0;
    enter_part(in, PART_SLOTS);
    for (struct saved_group group = {0}; er_next_group(in, &group);) {
        const uint64_t alive = staying_alive(&group);
        entreg_mapping *first = rows ? rows + done : NULL;
        entreg_mapping *row = first;
        for (struct slot_mask left = {alive, group.group}; row && left.bits != 0; row++) {
            row->saved = saved_handle(in, &group, mask_pop(&left));
            er_reserve_taken(call->worker, pool, row->imported, flags);
        }
        er_load_contents(in, &plan, &group, alive, first);
        done += count_bits(alive);
    }
    expect(&in->stream, done == in->pool.alive);
    leave_range(&in->stream);
}

/** Leaves the requests for zones and parents on the reserved slots. Publishing shows them to the
 *  tick. */
static void import_requests(struct snapshot_reader *in, entreg_pool *pool,
                            const struct import_map *map) {
    if (has_zones(pool) && enter_part(in, PART_ZONES)) {
        er_zones_import(&in->stream, &pool->zones, map);
        leave_range(&in->stream);
    }
    if (pool->config.parents && enter_part(in, PART_PARENTS)) {
        er_parents_import(&in->stream, &pool->parents, map,
                          (uint32_t)low_bits(in->pool.generation_bits));
        leave_range(&in->stream);
    }
    if (enter_part(in, PART_REQUESTS)) {
        er_waiting_import(&in->stream, pool, map);
        er_mirror_restore(&in->stream, table_of(pool), NULL);
        leave_range(&in->stream);
    }
}

static void check_pools(struct snapshot_reader *in, const struct snapshot_call *call,
                        struct import_map *map) {
    atomic64 targets[TAGS / 64] = {0};
    while (er_next_pool(in)) {
        entreg_pool *pool = find_pool(in, call->worker->registry);
        require(&in->stream,
                pool || in->pool.alive == 0 || call->options.pools || call->options.allow_changes,
                "the snapshot has a pool that the registry lacks, which needs allow_changes");
        if (!pool || !bitmap_has(call->tags, pool->config.tag, RELAXED)) {
            continue;
        }
        map->new_tags[in->pool.tag] = (uint16_t)pool->config.tag;
        if (in->pool.alive != 0) {
            require(&in->stream, !bitmap_has(targets, pool->config.tag, RELAXED),
                    "two pools of the snapshot would go into the same pool");
            require(&in->stream, !pool->config.mirror,
                    "a pool is a mirror, so it cannot issue handles for an import");
            bitmap_add(targets, pool->config.tag, RELAXED);
            load_entities(in, call, pool, NULL);
            import_requests(in, pool, map);
            map->count += in->pool.alive;
        }
    }
}

/** Moves to the next saved pool that has entities to import, and returns the pool that gets
 *  them. */
static entreg_pool *next_target(struct snapshot_reader *in, const entreg_registry *registry,
                                const struct import_map *map) {
    while (er_next_pool(in)) {
        if (in->pool.alive != 0 && map->new_tags[in->pool.tag] != 0) {
            return pool_with_tag(registry, map->new_tags[in->pool.tag]);
        }
    }
    return NULL;
}

/* ---- Taking slots ---- */

static struct outcome no_slots(entreg_status status, uint32_t tag) {
    return (struct outcome){
        status,
        status == ENTREG_INVALID
            ? "a pool cannot spawn: it is being destroyed, or the worker has no lane"
            : "a pool has too few free slots for the entities in the snapshot",
        tag};
}

/** A lane cannot take slots back, so make sure first that it has enough in every pool. */
static struct outcome check_lane(struct snapshot_reader *in, const entreg_worker *worker,
                                 const struct import_map *map) {
    for (const entreg_pool *pool; (pool = next_target(in, worker->registry, map)) != NULL;) {
        const entreg_status status = worker->lane == ENTREG_NO_LANE || flag_is_set(&pool->closing)
                                         ? ENTREG_INVALID
                                         : lane_status(&pool->lanes, worker->lane, in->pool.alive);
        if (status != ENTREG_OK) {
            return no_slots(status, in->pool.tag);
        }
    }
    return (struct outcome){0};
}

/** Leaves the handle that each slot will issue in a row's `imported`. */
static struct outcome take_imported_slots(struct snapshot_reader *in, entreg_worker *worker,
                                          const struct import_map *map) {
    entreg_mapping *row = map->rows;
    for (entreg_pool *pool; (pool = next_target(in, worker->registry, map)) != NULL;) {
        const entreg_status status = er_take_slots(worker, pool, in->pool.alive, &row->imported,
                                                   sizeof *row / sizeof row->imported);
        if (status != ENTREG_OK) {
            while (row != map->rows) {
                row--;
                er_return_slot(pool_of_slot(worker->registry, row->imported), row->imported);
            }
            return no_slots(status, in->pool.tag);
        }
        row += in->pool.alive;
    }
    return (struct outcome){0};
}

/* ---- The call ---- */

static struct outcome import(const struct snapshot_call *call, const uint8_t *bytes, size_t size,
                             entreg_mapping *rows, size_t room, size_t *count) {
    if (!count || (!rows && room != 0)) {
        return (struct outcome){ENTREG_INVALID, "count must not be NULL, nor a map that has room",
                                0};
    }
    const entreg_registry *registry = call->worker->registry;
    struct snapshot_reader in;
    struct import_map map = {.rows = rows};
    if (er_open_snapshot(&in, bytes, size)) {
        check_pools(&in, call, &map);
    }
    if (in.stream.problem) {
        return (struct outcome){ENTREG_INVALID, in.stream.problem, in.stream.problem_tag};
    }
    if (map.count > room) {
        *count = map.count;
        return (struct outcome){ENTREG_FULL, "the map is too small: count says what is needed", 0};
    }
    struct outcome outcome =
        is_deterministic(registry) ? check_lane(&in, call->worker, &map) : (struct outcome){0};
    outcome = outcome.status == ENTREG_OK ? take_imported_slots(&in, call->worker, &map) : outcome;
    if (outcome.status != ENTREG_OK) {
        return outcome;
    }
    in.stream.applying = true;
    for (entreg_pool *pool; (pool = next_target(&in, registry, &map)) != NULL;
         rows += in.pool.alive) {
        load_entities(&in, call, pool, rows);
    }
    for (entreg_pool *pool; (pool = next_target(&in, registry, &map)) != NULL;) {
        import_requests(&in, pool, &map);
    }
    er_sort_mappings(map.rows, map.count);
    *count = map.count;
    return outcome;
}

entreg_status entreg_import_sized(entreg_worker *worker, const entreg_snapshot_options *options,
                                  size_t options_size, const void *buffer, size_t size,
                                  entreg_mapping *map, size_t room, size_t *count,
                                  const char **problem) {
    if (count) {
        *count = 0;
    }
    struct snapshot_call call;
    struct outcome outcome = er_snapshot_begin(&call, worker, options, options_size, FOR_IMPORT);
    if (outcome.status == ENTREG_OK) {
        outcome = import(&call, buffer, size, map, room, count);
        end_call(worker);
    }
    return er_deliver_outcome(&call, outcome, problem);
}
