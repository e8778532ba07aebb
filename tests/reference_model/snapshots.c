/* Saving and restoring, and copying back. The model keeps its own world beside the latest snapshot.
 */
#include "model.h"

static struct snapshot {
    uint8_t *bytes;
    size_t size;
    struct selection selection;
    uint64_t number, hash, pool_hashes[POOLS];
    struct world world;
} saved;

void forget_snapshot(void) {
    for (size_t i = 0; i < POOLS; i++) {
        free(saved.world.pools[i].slots);
    }
    free(saved.bytes);
    saved = (struct snapshot){0};
}

static void *copy_of(const void *bytes, size_t size) {
    void *copy = malloc(size != 0 ? size : 1);
    CHECK(copy);
    return memcpy(copy, bytes, size);
}

bool config_can_be_saved(const entreg_pool_config *config) {
    return !config->finalize || config->save || config->self_contained;
}

bool can_be_saved(struct selection selection) {
    EACH_SELECTED(pool, selection) {
        if (!config_can_be_saved(&pool->config)) {
            return false;
        }
    }
    return true;
}

/** OK, BUSY or both, because what a section has cached cannot be seen. */
static unsigned answers_between_frames(struct selection selection) {
    bool is_busy = false;
    bool may_be_busy = false;
    EACH_POOL(pool) {
        const bool counts = is_selected(selection, pool->config.tag);
        EACH_WORKER(worker) {
            may_be_busy |= worker->has_killed || worker->may_have_cached[pool - model.world.pools];
        }
        EACH_SLOT(slot, pool) {
            is_busy |= slot->entity.killer != NULL;
            is_busy |= counts && slot->life == RESERVED && !slot->entity.publishes_at_tick;
        }
    }
    return is_busy ? BUSY : may_be_busy ? OK | BUSY : OK;
}

static unsigned unless_valid(unsigned answers, bool is_valid) {
    return is_valid ? answers : (answers & BUSY) | INVALID;
}

void finish_frame(struct worker *worker, struct selection selection) {
    leave_all();
    EACH_SELECTED(pool, selection) {
        cancel_all(worker, pool);
    }
}

static void keep_world(struct selection selection) {
    static uint64_t saves;
    saved.number = ++saves;
    saved.selection = selection;
    saved.hash = entreg_hash(model.registry);
    saved.world = model.world;
    EACH_POOL(pool) {
        saved.pool_hashes[pool - model.world.pools] = hash_of(select_only(pool));
        saved.world.pools[pool - model.world.pools].slots =
            copy_of(pool->slots, pool->config.capacity * sizeof *pool->slots);
    }
}

bool save_pools(const struct worker *worker, struct selection selection) {
    entreg_pool *pools[POOLS];
    const entreg_snapshot_options options = options_for(selection, pools);
    const unsigned allowed =
        unless_valid(answers_between_frames(selection), can_be_saved(selection));
    const char *problem = NULL;
    size_t size = 1;
    TRACE(worker, "save");
    trace_selection(selection);
    const entreg_status status = entreg_save_with(worker->real, &options, NULL, 0, &size, &problem);
    answered("save", status, (allowed & ~(unsigned)OK) | (allowed & OK ? FULL : 0U));
    CHECK(problem && (size != 0) == (status == ENTREG_FULL));
    if (status == ENTREG_BUSY && one_in(2)) {
        keep_copy(selection, 0, NULL, 0);
    }
    if (status != ENTREG_FULL) {
        return false;
    }
    forget_snapshot();
    saved.bytes = malloc(size);
    uint8_t *again = malloc(size);
    CHECK(saved.bytes && again);
    memset(saved.bytes, 0, size);
    memset(again, 0xff, size);

    const size_t short_by = 1 + choose(one_in(2) ? 16 : (uint32_t)size);
    answered("save",
             entreg_save_with(worker->real, &options, again + short_by, size - short_by,
                              &saved.size, NULL),
             FULL);
    CHECK_EQUAL(saved.size, size);
    answered("save",
             entreg_save_with(worker->real, &options, saved.bytes, size, &saved.size, &problem),
             OK);
    CHECK(saved.size == size && !problem);
    CHECK((selection.count != 0
               ? entreg_save_with(worker->real, &options, again, size, &size, NULL)
               : entreg_save(worker->real, again, size, &size, NULL)) == ENTREG_OK);
    CHECK(memcmp(saved.bytes, again, size) == 0);
    free(again);
    keep_world(selection);
    if (one_in(2)) {
        keep_copy(selection, saved.number, saved.bytes, saved.size);
    }
    return true;
}

const uint8_t *saved_bytes(size_t *size) {
    *size = saved.size;
    return saved.bytes;
}

const struct pool *saved_pool(uint32_t tag) {
    for (size_t i = 0; i < POOLS; i++) {
        if (saved.world.pools[i].real && saved.world.pools[i].config.tag == tag &&
            is_selected(saved.selection, tag)) {
            return &saved.world.pools[i];
        }
    }
    return NULL;
}

bool has_same_contents(const entreg_pool_config *now, const entreg_pool_config *then) {
    return now->payload_size == then->payload_size && !now->save == !then->save &&
           now->journal == then->journal && now->parents == then->parents &&
           can_load_columns(now, then) && !now->max_loaded_zones == !then->max_loaded_zones;
}

static bool has_claims(const struct pool *pool) {
    EACH_SLOT(slot, pool) {
        if (slot->entity.is_claimed) {
            return true;
        }
    }
    return false;
}

static bool can_take(const entreg_pool_config *now, const struct pool *old) {
    const entreg_pool_config *then = &old->config;
    return has_same_contents(now, then) && now->fixed_slots == then->fixed_slots &&
           now->generation_bits == then->generation_bits && now->capacity >= old->extent &&
           (now->on_claim || !has_claims(old)) && (now->mirror || !then->mirror) &&
           now->max_loaded_zones >= (uint32_t)__builtin_popcountll(old->loaded_zones) &&
           (!is_deterministic() ||
            (now->capacity == then->capacity && now->min_free == then->min_free));
}

static unsigned restore_answers(struct selection selection, bool is_intact) {
    unsigned allowed = any_section_is_open() ? BUSY : answers_between_frames(selection);
    bool is_valid = is_intact && can_be_saved(selection);
    bool has_shrunk = false;
    EACH_SELECTED(pool, selection) {
        const struct pool *old = saved_pool(pool->config.tag);
        is_valid = is_valid && old && can_take(&pool->config, old);
        has_shrunk |= old && pool->config.capacity < old->config.capacity;
        allowed = holds_in(pool) + pool_holds_in(pool) != 0 ? BUSY : allowed;
    }
    for (size_t i = 0; selection.count == 0 && i < POOLS; i++) {
        const uint32_t tag = saved.world.pools[i].config.tag;
        is_valid &= !saved_pool(tag) || pool_of(tag);
    }
    /* The library may count slots as used that it never issued: see entreg_pool_extent. */
    return unless_valid(allowed, is_valid) | (has_shrunk ? INVALID : 0U);
}

static bool has_saved_settings(const struct pool *pool, const struct pool *old) {
    bool is_same = pool->config.capacity == old->config.capacity &&
                   pool->config.min_free == old->config.min_free &&
                   pool->config.mirror == old->config.mirror &&
                   pool->config.reuse_delay_ns == old->config.reuse_delay_ns;
    for (uint32_t lane = 0; lane < model.config.lanes; lane++) {
        is_same &= pool->lanes[lane].quota == old->lanes[lane].quota;
    }
    return is_same;
}

/** The hash covers settings that a restore may take from the configuration. */
static void check_restored_hashes(struct selection selection) {
    bool is_as_saved = selection.count == 0 && saved.selection.count == 0;
    EACH_SELECTED(pool, selection) {
        const struct pool *old = saved_pool(pool->config.tag);
        if (has_saved_settings(pool, old)) {
            CHECK_EQUAL(hash_of(select_only(pool)), saved.pool_hashes[old - saved.world.pools]);
        } else {
            is_as_saved = false;
        }
    }
    CHECK(!is_as_saved || entreg_hash(model.registry) == saved.hash);
}

static void restore_pool(struct pool *pool, const struct pool *old) {
    abandon_generations(pool);
    const struct pool now = *pool;
    *pool = *old;
    pool->real = now.real;
    pool->slots = now.slots;
    pool->abandoned = now.abandoned;
    pool->has_spent_slots = now.has_spent_slots;
    pool->refused_spawns = now.refused_spawns;
    pool->config = now.config;
    pool->configured_delay_ns = now.configured_delay_ns;
    memcpy(pool->columns, now.columns, sizeof now.columns);
    memcpy(pool->pool_holds, now.pool_holds, sizeof now.pool_holds);
    pool->restored_journals = 2;
    pool->config.reuse_delay_ns =
        old->delay_was_set ? old->config.reuse_delay_ns : now.configured_delay_ns;
    for (struct lane *lane = pool->lanes; lane < pool->lanes + model.config.lanes; lane++) {
        lane->quota = lane->quota_was_set ? lane->quota : configured_quota(pool);
    }
    inherit_generations(pool, old->extent);
    for (uint32_t index = 0; index < old->extent; index++) {
        struct slot *slot = &pool->slots[index];
        *slot = old->slots[index];
        slot->entity.payload = NULL;
        slot->entity.holds = slot->entity.pool_holds = 0;
        slot->is_resident = resolves(slot) || slot->life == RESERVED;
        slot->entity.may_count_as_held = slot->entity.must_count_as_held = false;
    }
    if (now.config.mirror && !old->config.mirror) {
        become_mirror(pool, old->spent_before);
    }
}

/** The other pools keep their entities, and their dead the rest of their lag. */
static void follow_restore(struct selection selection) {
    for (uint32_t tag = 0; tag <= ENTREG_MAX_TAG; tag++) {
        if (is_selected(selection, tag) && is_selected(saved.selection, tag)) {
            model.world.tags[tag] = saved.world.tags[tag];
        }
    }
    EACH_POOL(pool) {
        if (is_selected(selection, pool->config.tag)) {
            check_finalized(pool);
            restore_pool(pool, saved_pool(pool->config.tag));
            continue;
        }
        EACH_SLOT(slot, pool) {
            slot->entity.hidden_tick += saved.world.ticks - model.world.ticks;
        }
    }
    model.world.ticks = saved.world.ticks;
    model.world.clock_ns = saved.world.clock_ns;
    follow_restored_parents(selection);
    follow_restored_mirrors();
}

void restore_pools(const struct worker *worker, struct selection selection, bool is_damaged) {
    const size_t size = is_damaged && one_in(2) ? choose((uint32_t)saved.size) : saved.size;
    uint8_t *bytes = copy_of(saved.bytes, size);
    if (is_damaged && size == saved.size) {
        const uint32_t bit = choose((uint32_t)size * 8);
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    const unsigned allowed = restore_answers(selection, !is_damaged);
    const uint64_t hash = entreg_hash(model.registry);
    const char *problem = "";
    entreg_pool *pools[POOLS];
    const entreg_snapshot_options options = options_for(selection, pools);
    EACH_SELECTED(pool, selection) {
        pool->is_closing = allowed & OK;
    }
    const entreg_registry *copy = is_damaged ? NULL : find_copy(selection, saved.number);
    const char *call = copy ? "copy" : "restore";
    TRACE(worker, "%s%s", call, is_damaged ? " damaged bytes" : "");
    trace_selection(selection);
    const entreg_status status =
        copy                   ? entreg_copy(worker->real, &options, copy, &problem)
        : selection.count != 0 ? entreg_restore_with(worker->real, &options, bytes, size, &problem)
                               : entreg_restore(worker->real, bytes, size, &problem);
    free(bytes);
    TRACE_MORE("%s%s", problem ? ": " : "", problem ? problem : "");
    const bool ok = answered(call, status, allowed);
    CHECK(ok ? !problem : problem && *problem);
    EACH_POOL(pool) {
        pool->is_closing = false;
    }
    if (ok) {
        follow_restore(selection);
        check_restored_hashes(selection);
    } else {
        CHECK_EQUAL(entreg_hash(model.registry), hash);
    }
}

struct worker *recreate_registry(void) {
    close_registry();
    open_registry();
    for (size_t i = 0; i < POOLS; i++) {
        const struct pool *old = &saved.world.pools[i];
        entreg_pool_config config = old->config;
        config.shards = choose(5);
        config.payload_align = (size_t)1 << choose(7);
        if (!is_deterministic() && config.capacity < USUAL_SLOTS && one_in(2)) {
            config.capacity += choose(USUAL_SLOTS - config.capacity + 1) / (1 + choose(50));
        }
        if (old->real) {
            add_pool(&config);
        }
    }
    return choose_worker();
}

static void save_now(struct worker *worker, struct pool *pool) {
    (void)pool;
    const struct selection selection = one_in(3) ? choose_selection() : ALL_POOLS;
    if (!one_in(3)) {
        finish_frame(worker, selection);
    }
    save_pools(worker, selection);
}

static void restore_now(struct worker *worker, struct pool *chosen) {
    (void)chosen;
    if (!saved.bytes) {
        return;
    }
    struct selection selection = one_in(3)   ? choose_selection()
                                 : one_in(3) ? ALL_POOLS
                                             : saved.selection;
    for (uint32_t i = 0; i < selection.count; i++) {
        selection.tags[i] =
            pool_of(selection.tags[i]) ? selection.tags[i] : choose_pool()->config.tag;
    }
    if (!one_in(4)) {
        finish_frame(worker, selection);
        EACH_SELECTED(pool, selection) {
            drop_all(worker, pool);
        }
    }
    restore_pools(worker, selection, one_in(6));
}

static void restore_elsewhere(struct worker *worker, struct pool *pool) {
    (void)pool;
    finish_frame(worker, ALL_POOLS);
    if (save_pools(worker, ALL_POOLS)) {
        model.config.tick_budget = choose_tick_budget();
        restore_pools(recreate_registry(), ALL_POOLS, false);
    }
}

static void swap_snapshots(struct snapshot *other) {
    const struct snapshot present = saved;
    saved = *other;
    *other = present;
}

/** Rolls one pool back, after the others have had time to refer to its newer entities. In
 *  deterministic mode it then issues their handles again. It may also go forward again, to a save
 *  that has those entities. */
static void roll_back(struct worker *worker, struct pool *pool) {
    const struct selection selection = select_only(pool);
    const struct selection kept = one_in(2) ? selection : ALL_POOLS; /* A copy back needs all. */
    finish_frame(worker, kept);
    if (!save_pools(worker, kept)) {
        return;
    }
    for (uint32_t spawns = choose(4); spawns > 0; spawns--) {
        spawn_one(worker, pool);
        spawn_one(worker, choose_pool());
    }
    make_family(worker, pool);
    tick(worker, choose_duration());
    finish_frame(worker, selection);
    drop_all(worker, pool);
    adopt_into(worker, pool);
    struct snapshot other = {0};
    swap_snapshots(&other);
    const bool comes_back = one_in(3) && save_pools(worker, kept);
    swap_snapshots(&other);
    restore_pools(worker, selection, false);
    for (uint32_t spawns = choose(4); spawns > 0; spawns--) {
        spawn_one(worker, pool);
    }
    if (comes_back) {
        forget_snapshot();
        swap_snapshots(&other);
        restore_pools(worker, selection, false);
    }
    if (one_in(2)) {
        adopt_into(worker, pool);
    }
}

/** Makes the pool again between a save and its restore, as a patch or a change of level would. */
static void restore_into_heir(struct worker *worker, struct pool *pool) {
    finish_frame(worker, ALL_POOLS);
    if (!save_pools(worker, ALL_POOLS)) {
        return;
    }
    spawn_many(worker, pool);
    drop_all(worker, pool);
    entreg_pool_config config = pool->config;
    config.reuse_delay_ns = one_in(2) ? choose_duration() : 0;
    config.mirror ^= one_in(4);
    config.lane_quota = is_deterministic() ? choose(config.capacity + 1) : 0;
    if (one_in(2)) {
        patch_columns(&config);
    }
    destroy_pool(worker, pool);
    pool = add_pool(&config);
    if (pool) {
        spawn_one(worker, pool);
        restore_pools(worker, ALL_POOLS, false);
        spawn_many(worker, pool);
    }
}

const struct operation snapshot_operations[] = {{"save", save_now, 4, OK | FULL | BUSY | INVALID},
                                                {"restore", restore_now, 5, OK | BUSY | INVALID},
                                                {"restore elsewhere", restore_elsewhere, 1, 0},
                                                {"a rollback", roll_back, 1, 0},
                                                {"restore into an heir", restore_into_heir, 1, 0},
                                                {NULL, NULL, 0, 0}};
