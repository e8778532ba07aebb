/* Making and destroying pools. A pool is one arena in which zeroes are a valid empty state. So with
 * the system allocator, a page takes no memory until a slot on it is used. */
#include "world/pool.h"

#include "world/config.h"
#include "world/life.h"
#include "world/report.h"

static void describe_table(entreg_pool *pool) {
    const entreg_pool_config *config = &pool->config;
    entreg_registry *registry = pool->registry;
    struct slot_table *table = &pool->slots.table;
    const size_t align = config->payload_align;
    table->shared = (entreg_table_){
        .stride = (config->payload_size + align - 1) / align * align,
        .first_handle = make_handle(config->tag, 0, 1),
        .places = config->capacity,
        .capacity = config->capacity,
        .registry = registry,
        .inline_size = config->column_count != 0 ? SIZE_MAX : config->payload_size,
    };
    table->tag = config->tag;
    table->fixed_slots = config->fixed_slots;
    table->unfixed_slots = config->capacity - config->fixed_slots;
    table->last_generation = (uint32_t)low_bits(config->generation_bits);
    table->spent_generation = table->last_generation + config->mirror;
    table->is_mirror = config->mirror;
    table->has_journal = config->journal;
    table->config = &registry->config;
    table->directory = &registry->directory;
    table->pages.config = &registry->config;
    table->pages.capacity = config->capacity;
    table->pages.prefault = config->prefault;
    table->pages.huge = config->huge_pages;
    pool->slots.delay.configured_ns = config->reuse_delay_ns;
}

static void carve_features(entreg_pool *pool, struct arena *arena) {
    const entreg_pool_config *config = &pool->config;
    struct slots *slots = &pool->slots;
    if (config->holds) {
        er_holds_carve(&pool->holds, &slots->table, arena);
    }
    if (config->max_pool_holds != 0) {
        er_pool_holds_carve(&pool->pool_holds, &slots->table, arena, config->max_pool_holds);
    }
    if (config->on_claim) {
        er_claims_carve(&pool->claims, &slots->table, arena);
    }
    if (has_zones(pool)) {
        er_zones_carve(&pool->zones, &slots->table, arena, config->max_loaded_zones);
    }
    if (config->journal) {
        er_journal_carve(&pool->journal, slots, arena);
    }
    if (config->parents) {
        er_parents_carve(&pool->parents, &pool->registry->families, &slots->table, &slots->sorter,
                         arena);
    }
    if (config->mirror && notes_changes(pool)) {
        er_mirror_carve(&slots->table, arena);
    }
    if (is_deterministic(pool->registry)) {
        er_lanes_carve(&pool->lanes, &slots->alloc, arena, config->lane_quota);
    }
}

/** Returns how many bytes must start as zeroes. The rest are written before they are read. */
static uint64_t carve_pool(entreg_pool *pool, struct arena *arena) {
    struct slot_table *table = &pool->slots.table;
    describe_table(pool);
    er_slots_carve(&pool->slots, arena, &pool->config);
    pool->at_tick = er_requests_carve(table, arena);
    er_marks_carve(&pool->marks, table, arena);
    carve_features(pool, arena);
    const uint64_t zeroed = arena->bytes;

    er_slots_carve_unzeroed(&pool->slots, arena, &pool->config);
    const size_t align = pool->config.payload_align;
    /* The extra byte gives empty payloads an address too. */
    table->shared.payloads =
        carve_aligned(arena, (uint64_t)pool->config.capacity * table->shared.stride + 1,
                      align > CACHE_LINE ? align : CACHE_LINE);
    er_pages_add(&table->pages, (struct slot_array){table->shared.payloads, table->shared.stride,
                                                    ANY_CONTENTS, NULL});
    er_columns_carve(&pool->columns, table, arena, &pool->config);
    if (pool->config.journal) {
        er_journal_carve_unzeroed(&pool->journal, arena);
    }
    if (pool->config.parents) {
        er_parents_carve_unzeroed(&pool->parents, arena);
    }
    er_pages_carve_last(&table->pages, arena);
    return zeroed;
}

static void touch_pages(struct arena arena) {
    volatile char *memory = arena.memory;
    for (size_t at = 0; at < arena.bytes; at += SYSTEM_PAGE) {
        memory[at] = 0;
    }
    memory[arena.bytes - 1] = 0;
}

void er_pool_refill_lanes(entreg_pool *pool) {
    if (!pool->config.mirror) {
        er_lanes_refill(&pool->lanes, er_count_slots(&pool->slots),
                        sync_load(&pool->registry->ticks, RELAXED));
    }
}

static entreg_pool *build_pool(entreg_registry *registry, const entreg_pool_config *config) {
    entreg_pool measured = {.registry = registry, .config = *config};
    struct arena arena = {0};
    if (!arena_allocate(&arena, &registry->allocator, carve_pool(&measured, &arena))) {
        return NULL;
    }
    if (config->huge_pages && !registry->config.allocator) {
        er_prefer_huge_pages(arena.memory, (size_t)arena.bytes);
    }
    if (config->prefault) {
        touch_pages(arena);
    }

    entreg_pool *pool = (entreg_pool *)(void *)arena.memory;
    pool->slots.table.pages.arena = arena;
    pool->registry = registry;
    pool->config = *config;
    pool->config.name = memcpy(pool->name, config->name, strlen(config->name) + 1);
    er_write_reserved_problem(pool);
    carve_pool(pool, &(struct arena){.memory = arena.memory});
    pool->config.columns = NULL;

    er_delay_reset(&pool->slots);
    er_tags_inherit(&registry->tags, &pool->slots);
    er_tags_inherit_issued(&registry->tags, &pool->slots.table);
    er_alloc_rebuild_hints(&pool->slots.alloc, 0);
    if (is_deterministic(registry)) {
        er_lanes_reset(&pool->lanes);
        er_pool_refill_lanes(pool);
    }
    families_set_pool(&registry->families, config->tag, config->parents ? &pool->parents : NULL);
    return pool;
}

entreg_status entreg_pool_create_sized(entreg_registry *registry, const entreg_pool_config *given,
                                       size_t size, entreg_pool **out) {
    if (out) {
        *out = NULL;
    }
    entreg_pool_config config;
    if (!out || er_read_pool_config(registry, given, size, &config) ||
        flag_is_set(&registry->closing)) {
        return ENTREG_INVALID;
    }
    if (config.tag != 0 && !er_tag_try_take(&registry->tags, &config)) {
        return ENTREG_INVALID; /* Another thread has just taken the tag. */
    }
    const bool has_default_tag = config.tag == 0;
    if (has_default_tag) {
        for (config.tag = 1; !er_tag_try_take(&registry->tags, &config); config.tag++) {
            if (config.tag == ENTREG_MAX_TAG) {
                return ENTREG_FULL;
            }
        }
    }
    *out = build_pool(registry, &config);
    if (!*out) {
        er_tag_release(&registry->tags, config.tag);
        return ENTREG_NO_MEMORY;
    }
    (*out)->has_default_tag = has_default_tag;
    sync_raise(&registry->directory.highest_tag, config.tag);
    /* [pool] Pairs with table_with_tag. */
    sync_store(&registry->directory.tables[config.tag], (uintptr_t)*out, RELEASE);
    return ENTREG_OK;
}

static bool same_callbacks_set(const entreg_pool_config *a, const entreg_pool_config *b) {
    return !a->finalize == !b->finalize && !a->on_claim == !b->on_claim && !a->save == !b->save &&
           !a->check == !b->check && !a->load == !b->load && !a->upgrade == !b->upgrade &&
           !a->copy == !b->copy;
}

entreg_status entreg_pool_set_callbacks_sized(entreg_pool *pool, const entreg_pool_config *given,
                                              size_t size) {
    entreg_pool_config config;
    if (!pool || !given || er_copy_sized(&config, sizeof config, given, size) ||
        !same_callbacks_set(&config, &pool->config) ||
        !er_columns_same_hooks_set(&pool->columns, &config)) {
        return ENTREG_INVALID;
    }
    if (er_anyone_in_callback(pool->registry) || !flag_try_acquire(&pool->registry->ticking)) {
        return ENTREG_BUSY;
    }
    pool->config.finalize = config.finalize;
    pool->config.only_destructs_ = config.only_destructs_;
    pool->config.on_claim = config.on_claim;
    pool->config.save = config.save;
    pool->config.check = config.check;
    pool->config.load = config.load;
    pool->config.upgrade = config.upgrade;
    pool->config.copy = config.copy;
    pool->config.context = config.context;
    er_columns_set_hooks(&pool->columns, &config);
    flag_release(&pool->registry->ticking);
    return ENTREG_OK;
}

bool er_pool_is_held(const entreg_pool *pool) {
    return (pool->config.holds && er_count_slots(&pool->slots).stats.holds != 0) ||
           pool_holds_in_use(&pool->pool_holds) != 0;
}

void er_pool_reset_lists(entreg_pool *pool) {
    if (pool->config.journal) {
        er_journal_reset(&pool->journal);
    }
    er_claims_reset(&pool->claims);
    er_lanes_reset(&pool->lanes);
    er_requests_clear(&pool->at_tick);
}

void er_pool_reset(entreg_pool *pool) {
    er_abandon_all(&pool->slots.table);
    if (has_zones(pool)) {
        er_zones_reset(&pool->zones);
    }
    if (pool->config.parents) {
        er_parents_reset(&pool->parents);
    }
    er_pool_reset_lists(pool);
    er_slots_reset(&pool->slots);
}

void er_pool_free(entreg_pool *pool) {
    entreg_registry *registry = pool->registry;
    struct slot_table *table = &pool->slots.table;
    if (pool->config.parents) {
        er_parents_reset(&pool->parents);
    }
    families_set_pool(&registry->families, table->tag, NULL);
    sync_store(&registry->directory.tables[table->tag], 0, RELAXED);
    bitmap_remove(registry->directory.active, table->tag, RELAXED);
    er_tag_release(&registry->tags, table->tag);
    er_remove_leak_roots(&table->pages);
    unpoison_slots(table, 0, extent_of(table));
    arena_release(table->pages.arena, registry->allocator);
}

entreg_status entreg_pool_destroy(entreg_pool *pool) {
    if (!pool) {
        return ENTREG_INVALID;
    }
    entreg_registry *registry = pool->registry;
    if (er_anyone_reading(registry) || er_pool_is_held(pool)) {
        return ENTREG_BUSY;
    }
    entreg_worker *worker = er_worker_open(registry, INTERNAL_WORKER, "entreg_pool_destroy");
    worker->lane = 0;
    atomic64 only[TAGS / 64] = {0};
    bitmap_add(only, pool->config.tag, RELAXED);
    er_finalize_all(worker, only);
    er_worker_close(worker);
    sync_store(&registry->closing, 0, RELAXED);
    er_tags_remember(&registry->tags, table_of(pool));
    if (pool->config.mirror) { /* No child may pass to its parent's next stay, in another pool. */
        er_pool_reset(pool);
        er_families_relink(&registry->families, only);
    }
    er_tags_remember_issued(&registry->tags, table_of(pool));
    er_pool_free(pool);
    return ENTREG_OK;
}
