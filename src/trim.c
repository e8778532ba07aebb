#include "feature_calls.h"
#include "worker.h"

/* A trim borrows about this many slots at a time, unless one page has more. */
enum { RUN_SLOTS = 4096 };

/* This bit is above the count in the registry's `trims`. */
#define TRIMS_EXCLUDED (UINT64_C(1) << 63)

/* Pages are numbered from the one that holds the start of the arena. Both ends are half open. */
struct page_range {
    size_t first, end;
};

struct slot_range {
    uint32_t first, end;
};

static size_t page_bytes(const entreg_pool *pool) {
    return (size_t)1 << pool->trim.page_shift;
}

static size_t page_of(const entreg_pool *pool, const char *address) {
    return ((uintptr_t)address >> pool->trim.page_shift) -
           ((uintptr_t)pool >> pool->trim.page_shift);
}

static char *page_address(const entreg_pool *pool, size_t page) {
    return pool->arena.memory + (page * page_bytes(pool) - (uintptr_t)pool % page_bytes(pool));
}

static struct page_range whole_pages(const entreg_pool *pool, const char *begin, const char *end) {
    return (struct page_range){page_of(pool, begin - 1) + 1, page_of(pool, end)};
}

/* ---- LeakSanitizer's roots ----
 *
 * What a payload or a column points to is no leak. The sanitizer reads every byte of a root, so the
 * slots become roots as they are used, in *bands*: band b is the 2^b groups from 2^b - 1 on. */

static void for_each_root(const entreg_pool *pool, uint32_t band,
                          void (*visit)(const void *address, size_t bytes)) {
    const uint32_t first = ((UINT32_C(1) << band) - 1) * GROUP_SLOTS;
    const uint32_t count = min_u32((uint32_t)GROUP_SLOTS << band, pool->config.capacity - first);
    for (uint32_t number = 0; number < pool->trim.array_count; number++) {
        const struct slot_array *array = &pool->trim.arrays[number];
        if (array->contents == ANY_CONTENTS) {
            visit(array->data + first * array->stride, count * array->stride);
        }
    }
}

static void add_leak_roots(entreg_pool *pool, uint32_t group) {
    const uint32_t band = highest_bit(group + 1);
    if ((sync_or(&pool->trim.root_bands, bit_at(band), RELAXED) & bit_at(band)) == 0) {
        for_each_root(pool, band, lsan_add_root);
    }
}

void er_remove_leak_roots(entreg_pool *pool) {
    for (uint64_t bands = sync_swap(&pool->trim.root_bands, 0, RELAXED); bands != 0;
         bands &= bands - 1) {
        for_each_root(pool, entreg_lowest_bit_(bands), lsan_remove_root);
    }
}

/* ---- Which pages are touched ---- */

/** Sets or clears the pages' bits, and keeps count of them. */
static void set_touched(entreg_pool *pool, struct page_range pages, bool touched) {
    for (size_t page = pages.first; page < pages.end; page += 64 - page % 64) {
        atomic64 *word = &pool->trim.touched[page / 64];
        const size_t left = pages.end - page;
        const uint64_t bits = low_bits(left < 64 ? (uint32_t)left : 64) << page % 64;
        if (!touched) {
            sync_sub(&pool->trim.touched_pages, count_bits(sync_clear(word, bits, RELAXED) & bits),
                     RELAXED);
        } else if ((~sync_load(word, RELAXED) & bits) != 0) {
            sync_add(&pool->trim.touched_pages, count_bits(~sync_or(word, bits, RELAXED) & bits),
                     RELAXED);
        }
    }
}

static void touch(entreg_pool *pool, const struct slot_array *array, struct slot_range slots) {
    set_touched(pool,
                (struct page_range){page_of(pool, array->data + slots.first * array->stride),
                                    page_of(pool, array->data + slots.end * array->stride - 1) + 1},
                true);
}

void er_trim_touch(entreg_pool *pool, struct slot_mask mask) {
    const uint32_t base = mask.group * GROUP_SLOTS;
    const struct slot_range slots = {base + entreg_lowest_bit_(mask.bits),
                                     base + highest_bit(mask.bits) + 1};
    for (uint32_t number = 0; number < pool->trim.array_count; number++) {
        touch(pool, &pool->trim.arrays[number], slots);
    }
    if (under_lsan()) {
        add_leak_roots(pool, mask.group);
    }
}

uint64_t er_touched_bytes(const entreg_pool *pool) {
    const uint32_t words = pool->config.prefault || !pool->registry->allocator.zeroed
                               ? pool->config.capacity
                               : extent_of(pool);
    /* A page can be discarded just before its touch is counted, so the count can be negative for a
     * moment. */
    const uint64_t pages = sync_load(&pool->trim.touched_pages, RELAXED);
    return (pages <= INT64_MAX ? pages << pool->trim.page_shift : 0) +
           (uint64_t)words * sizeof(atomic64);
}

/* ---- The list of arrays ---- */

void er_trim_carve_first(entreg_pool *pool, struct arena *arena) {
    pool->trim.arrays =
        carve(arena, 1 + pool->config.column_count + MAX_FEATURE_TABLES, sizeof(struct slot_array));
}

void er_trim_add(entreg_pool *pool, void *data, size_t stride, enum free_contents contents) {
    if (data && stride != 0) {
        pool->trim.arrays[pool->trim.array_count++] = (struct slot_array){data, stride, contents};
    }
}

void er_trim_carve_last(entreg_pool *pool, struct arena *arena) {
    const uint64_t words = arena->bytes / SYSTEM_PAGE / 64 + 2;
    pool->trim.touched = carve(arena, words, sizeof(atomic64));
    pool->trim.page_shift = entreg_lowest_bit_(er_page_size());
    const bool zeroed = pool->registry->allocator.zeroed;
    if (pool->trim.touched && !zeroed) {
        memset(pool->trim.touched, 0, (size_t)words * sizeof(atomic64));
    }
    for (uint32_t number = 0; number < pool->trim.array_count; number++) {
        const struct slot_array *array = &pool->trim.arrays[number];
        if (pool->config.prefault || (array->contents == ZEROES && !zeroed)) {
            touch(pool, array, (struct slot_range){0, pool->config.capacity});
        }
    }
}

void er_set_poison(const entreg_pool *pool, uint32_t first, uint32_t count, bool poisoned) {
    for (uint32_t number = 0; number < pool->trim.array_count; number++) {
        const struct slot_array *array = &pool->trim.arrays[number];
        /* The sanitizer tracks memory in units of 8 bytes, so no two elements may share one. */
        if (array->contents == ANY_CONTENTS && array->stride % 8 == 0) {
            const char *data = array->data + first * array->stride;
            poisoned ? asan_poison(data, count * array->stride)
                     : asan_unpoison(data, count * array->stride);
        }
    }
}

/* ---- Discarding ---- */

static bool can_discard(const entreg_pool *pool, enum free_contents contents) {
    const entreg_config *config = &pool->registry->config;
    if (pool->config.prefault) {
        return false; /* It promises that no later call takes a page fault. */
    }
    return config->allocator ? config->discard != NULL
                             : contents == ANY_CONTENTS || DISCARD_KEEPS_ZEROES;
}

static bool discard(const entreg_pool *pool, struct page_range pages, enum free_contents contents) {
    const entreg_registry *registry = pool->registry;
    char *begin = page_address(pool, pages.first);
    const size_t bytes = (pages.end - pages.first) * page_bytes(pool);
    if (!registry->config.allocator) {
        if (pool->config.huge_pages) {
            /* Linux would fill the gaps again to make huge pages. Advice for these pages alone
             * would split the mapping at each survivor, and a process has few mappings. */
            er_avoid_huge_pages(pool->arena.memory, (size_t)pool->arena.bytes);
        }
        return er_discard_pages(begin, bytes);
    }
    registry->config.discard(registry->allocator.context, begin, bytes);
    /* Write only if the zeroes are gone, because writing takes the pages back. */
    if (contents == ZEROES && (begin[0] != 0 || memcmp(begin, begin + 1, bytes - 1) != 0)) {
        memset(begin, 0, bytes);
    }
    return true;
}

void er_discard_between(const entreg_pool *pool, void *begin, void *end) {
    const struct page_range pages = whole_pages(pool, begin, end);
    if (pages.first < pages.end) {
        discard(pool, pages, ANY_CONTENTS);
    }
}

static struct slot_range slots_on(const entreg_pool *pool, const struct slot_array *array,
                                  struct page_range pages) {
    const size_t begin = (size_t)(page_address(pool, pages.first) - array->data);
    const size_t last = begin + (pages.end - pages.first) * page_bytes(pool) - 1;
    return (struct slot_range){(uint32_t)(begin / array->stride),
                               (uint32_t)(last / array->stride) + 1};
}

/** Removes the slots of the first group from a range, and returns them. */
static struct slot_mask pop_group(struct slot_range *slots) {
    const uint32_t group = slots->first / GROUP_SLOTS;
    const uint64_t bits = slots_below(slots->end, group) & ~slots_below(slots->first, group);
    slots->first = (group + 1) * GROUP_SLOTS;
    return (struct slot_mask){bits, group};
}

static bool all_free(const entreg_pool *pool, struct slot_range slots) {
    while (slots.first < slots.end) {
        const struct slot_mask mask = pop_group(&slots);
        if ((taken_in(&pool->taken, mask.group) & mask.bits) != 0) {
            return false;
        }
    }
    return true;
}

static void give_back(entreg_pool *pool, struct slot_range slots) {
    while (slots.first < slots.end) {
        er_alloc_free(pool, pop_group(&slots));
    }
}

/** Borrows all of the slots or none. */
static bool try_borrow(entreg_pool *pool, struct slot_range slots) {
    for (struct slot_range left = slots; left.first < left.end;) {
        const uint32_t done = left.first;
        const struct slot_mask wanted = pop_group(&left);
        const struct slot_mask got = {er_try_borrow(pool, wanted), wanted.group};
        if (got.bits != wanted.bits) {
            if (got.bits != 0) {
                er_alloc_free(pool, got);
            }
            give_back(pool, (struct slot_range){slots.first, done});
            return false;
        }
    }
    return true;
}

/** Whether the tick has finished with the tables of slots that the caller has borrowed. A slot can
 *  be recycled before the tick has seen its death. */
static bool tick_is_done_with(const entreg_pool *pool, struct slot_range slots) {
    while (slots.first < slots.end) {
        const struct slot_mask mask = pop_group(&slots);
        if ((features_await_tick(pool, mask.group) & mask.bits) != 0) {
            return false;
        }
    }
    /* A tick that has taken their bits may still be running. [flag] Pairs with its flag_release. */
    return is_deterministic(pool->registry) || sync_load(&pool->registry->ticking, ACQUIRE) == 0;
}

static size_t try_discard_run(entreg_pool *pool, const struct slot_array *array,
                              struct page_range run) {
    const struct slot_range slots = slots_on(pool, array, run);
    if (!try_borrow(pool, slots)) {
        return 0;
    }
    /* A custom discard may write to the pages. Only slots below the extent are ever poisoned. */
    const uint32_t poisoned =
        max_u32(min_u32(slots.end, extent_of(pool)), slots.first) - slots.first;
    unpoison_slots(pool, slots.first, poisoned);
    const bool discarded = (array->contents == ANY_CONTENTS || tick_is_done_with(pool, slots)) &&
                           discard(pool, run, array->contents);
    if (under_asan()) {
        er_set_poison(pool, slots.first, poisoned, true);
    }
    if (discarded) {
        set_touched(pool, run, false);
    }
    give_back(pool, slots);
    return discarded ? (run.end - run.first) * page_bytes(pool) : 0;
}

static bool is_worth_discarding(const entreg_pool *pool, const struct slot_array *array,
                                size_t page) {
    return (sync_load(&pool->trim.touched[page / 64], RELAXED) >> page % 64 & 1) != 0 &&
           all_free(pool, slots_on(pool, array, (struct page_range){page, page + 1}));
}

static size_t trim_array(entreg_pool *pool, const struct slot_array *array) {
    /* Borrowing a fixed slot could change the result of a deterministic entreg_reserve_at. */
    const uint32_t first_slot = is_deterministic(pool->registry) ? pool->config.fixed_slots : 0;
    const struct page_range pages =
        whole_pages(pool, array->data + first_slot * array->stride,
                    array->data + pool->config.capacity * array->stride);
    const uint64_t most_pages = (uint64_t)RUN_SLOTS * array->stride / page_bytes(pool);
    size_t bytes = 0;
    for (size_t page = pages.first; page < pages.end;) {
        if (sync_load(&pool->trim.touched[page / 64], RELAXED) >> page % 64 == 0) {
            page += 64 - page % 64;
        } else if (!is_worth_discarding(pool, array, page)) {
            page++;
        } else {
            const size_t first = page++;
            while (page < pages.end && page - first < most_pages &&
                   is_worth_discarding(pool, array, page)) {
                page++;
            }
            bytes += try_discard_run(pool, array, (struct page_range){first, page});
        }
    }
    return bytes;
}

static size_t trim(const entreg_worker *worker, entreg_pool *pool) {
    er_alloc_flush(pool, &cache_of(pool, worker)->slots);
    er_ready_spill_all(pool);
    er_alloc_forget_peak(pool);
    features_on_trim(pool);
    size_t bytes = 0;
    for (uint32_t number = 0; number < pool->trim.array_count; number++) {
        const struct slot_array *array = &pool->trim.arrays[number];
        bytes += can_discard(pool, array->contents) ? trim_array(pool, array) : 0;
    }
    return bytes;
}

size_t entreg_pool_trim(entreg_worker *worker, entreg_pool *pool) {
    if (!begin_call_on(worker, pool)) {
        return 0;
    }
    size_t bytes = 0;
    if (can_discard(pool, ANY_CONTENTS) && !flag_is_set(&pool->closing) &&
        flag_try_acquire(&pool->trim.trimming)) {
        /* [trims] Pairs with er_allow_trims. */
        if (!(sync_add(&pool->registry->trims, 1, ACQUIRE) & TRIMS_EXCLUDED)) {
            bytes = trim(worker, pool);
        }
        /* [trims] Pairs with er_try_exclude_trims. */
        sync_sub(&pool->registry->trims, 1, RELEASE);
        flag_release(&pool->trim.trimming);
    }
    end_call(worker);
    return bytes;
}

bool er_try_exclude_trims(entreg_registry *registry) {
    /* [trims] The tick must see the bitmap as the last trim left it. */
    return sync_cas(&registry->trims, 0, TRIMS_EXCLUDED, ACQUIRE);
}

void er_allow_trims(entreg_registry *registry) {
    /* [trims] A trim must come after the tick's use of the features' tables. */
    sync_sub(&registry->trims, TRIMS_EXCLUDED, RELEASE);
}
