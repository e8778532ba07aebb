/* Making and destroying pools. A pool is one arena in which zeroes are a valid empty state. So with
 * the system allocator, a page takes no memory until a slot on it is used. */
#include "pool.h"

#include "config.h"
#include "recycle.h"
#include "worker.h"

/** Returns how many bytes come before the payloads. Only those must start as zeroes. */
static uint64_t carve_pool(entreg_pool *pool, struct arena *arena) {
    const uint32_t capacity = pool->config.capacity;
    carve(arena, 1, ENTREG_WORDS_OFFSET_);
    carve(arena, capacity, sizeof(atomic64));
    pool->caches = carve(arena, pool->registry->config.max_workers + 1, sizeof *pool->caches);
    er_trim_carve_first(pool, arena);
    er_counters_carve(pool, arena);
    er_taken_carve(pool, arena);
    er_ready_carve(pool, arena);
    er_alloc_carve(pool, arena);
    er_dead_carve(pool, arena);
    er_delay_carve(pool, arena);
    er_collector_carve(pool, arena);
    er_requests_carve(pool, arena);
    er_marks_carve(pool, arena);
    er_abandoned_carve(pool, arena);
    features_carve(pool, arena);
    const uint64_t bookkeeping = arena->bytes;

    const size_t align = pool->config.payload_align;
    pool->table.capacity = capacity;
    pool->table.stride = (pool->config.payload_size + align - 1) / align * align;
    /* The extra byte gives empty payloads an address too. */
    pool->table.payloads = carve_aligned(arena, (uint64_t)capacity * pool->table.stride + 1,
                                         align > CACHE_LINE ? align : CACHE_LINE);
    er_trim_add(pool, pool->table.payloads, pool->table.stride, ANY_CONTENTS);
    features_carve_unzeroed(pool, arena);
    er_trim_carve_last(pool, arena);
    return bookkeeping;
}

static void touch_pages(struct arena arena) {
    volatile char *memory = arena.memory;
    for (size_t at = 0; at < arena.bytes; at += SYSTEM_PAGE) {
        memory[at] = 0;
    }
    memory[arena.bytes - 1] = 0;
}

/** A zero word holds index 0, so in slot 0 it would be live and equal to the null handle. */
static void set_first_word(entreg_pool *pool) {
    set_state(pool, 0, SLOT_FREE, 0);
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
    pool->arena = arena;
    pool->registry = registry;
    pool->config = *config;
    pool->config.name = memcpy(pool->name, config->name, strlen(config->name) + 1);
    pool->last_generation = last_generation_for(config);
    pool->last_handles = make_handle(0, 0, pool->last_generation);
    pool->unfixed_slots = config->capacity - config->fixed_slots;
    pool->short_spawns = short_paths_allowed() && !features_watch_spawns(config) &&
                         config->payload_size <= SMALL_PAYLOAD;
    pool->short_kills = !features_watch_kills(config);
    carve_pool(pool, &(struct arena){.memory = arena.memory});

    pool->prefetch_stride = is_deterministic(registry) ? 0 : pool->table.stride;
    set_first_word(pool);
    er_delay_reset(pool);
    er_tags_inherit(pool);
    er_tags_inherit_issued(pool);
    er_alloc_rebuild_hints(pool, 0);
    if (is_deterministic(registry)) {
        er_lanes_reset(pool);
        er_lanes_refill(pool);
    }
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
    if (config.tag != 0 && !er_tag_try_take(registry, &config)) {
        return ENTREG_INVALID; /* Another thread has just taken the tag. */
    }
    const bool has_default_tag = config.tag == 0;
    if (has_default_tag) {
        for (config.tag = 1; !er_tag_try_take(registry, &config); config.tag++) {
            if (config.tag == ENTREG_MAX_TAG) {
                return ENTREG_FULL;
            }
        }
    }
    *out = build_pool(registry, &config);
    if (!*out) {
        er_tag_release(registry, config.tag);
        return ENTREG_NO_MEMORY;
    }
    (*out)->has_default_tag = has_default_tag;
    /* [pool] Pairs with pool_with_tag. */
    sync_store(&registry->pools[config.tag], (uintptr_t)*out, RELEASE);
    return ENTREG_OK;
}

static bool same_callbacks_set(const entreg_pool_config *a, const entreg_pool_config *b) {
    return !a->finalize == !b->finalize && !a->on_claim == !b->on_claim && !a->save == !b->save &&
           !a->check == !b->check && !a->load == !b->load && !a->upgrade == !b->upgrade;
}

entreg_status entreg_pool_set_callbacks_sized(entreg_pool *pool, const entreg_pool_config *given,
                                              size_t size) {
    entreg_pool_config config;
    if (!pool || !given || er_copy_sized(&config, sizeof config, given, size) ||
        !same_callbacks_set(&config, &pool->config)) {
        return ENTREG_INVALID;
    }
    if (er_anyone_in_callback(pool->registry) || !flag_try_acquire(&pool->registry->ticking)) {
        return ENTREG_BUSY;
    }
    pool->config.finalize = config.finalize;
    pool->config.on_claim = config.on_claim;
    pool->config.save = config.save;
    pool->config.check = config.check;
    pool->config.load = config.load;
    pool->config.upgrade = config.upgrade;
    pool->config.context = config.context;
    flag_release(&pool->registry->ticking);
    return ENTREG_OK;
}

void er_pool_reset(entreg_pool *pool) {
    er_abandon_all(pool);
    features_reset(pool);
    er_remove_leak_roots(pool);
    unpoison_slots(pool, 0, extent_of(pool));
    FOR_EACH_USED_GROUP(group, pool) {
        memset(word_at(pool, group * GROUP_SLOTS), 0,
               slots_in_group(pool, group) * sizeof(atomic64));
    }
    er_counters_reset(pool);
    er_taken_reset(pool);
    er_ready_reset(pool);
    er_dead_reset(pool);
    er_delay_reset(pool);
    er_collector_reset(pool);
    er_requests_reset(pool);
    set_first_word(pool);
    sync_store(&pool->extent, 0, RELAXED);
}

void er_pool_free(entreg_pool *pool) {
    entreg_registry *registry = pool->registry;
    features_on_destroy(pool);
    sync_store(&registry->pools[pool->config.tag], 0, RELAXED);
    bitmap_remove(registry->active_pools, pool->config.tag, RELAXED);
    er_tag_release(registry, pool->config.tag);
    er_remove_leak_roots(pool);
    unpoison_slots(pool, 0, extent_of(pool));
    arena_release(pool->arena, registry->allocator);
}

entreg_status entreg_pool_destroy(entreg_pool *pool) {
    if (!pool) {
        return ENTREG_INVALID;
    }
    entreg_registry *registry = pool->registry;
    if (er_anyone_reading(registry) || features_are_busy(pool)) {
        return ENTREG_BUSY;
    }
    entreg_worker *worker = er_worker_open(registry, INTERNAL_WORKER, "entreg_pool_destroy");
    worker->lane = 0;
    atomic64 only[TAGS / 64] = {0};
    bitmap_add(only, pool->config.tag, RELAXED);
    er_finalize_all(worker, only);
    er_worker_close(worker);
    sync_store(&registry->closing, 0, RELAXED);
    er_tags_remember(pool);
    er_tags_remember_issued(pool);
    er_pool_free(pool);
    return ENTREG_OK;
}
