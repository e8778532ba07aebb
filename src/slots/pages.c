#include "slots/pages.h"

static size_t page_of(const struct pages *pages, const char *address) {
    return ((uintptr_t)address >> pages->page_shift) -
           ((uintptr_t)pages->arena.memory >> pages->page_shift);
}

struct page_range er_whole_pages(const struct pages *pages, const void *begin, const void *end) {
    return (struct page_range){page_of(pages, (const char *)begin - 1) + 1, page_of(pages, end)};
}

/** Whether the arena's pages take no memory until they are written. */
static bool starts_untouched(const struct pages *pages) {
    return !pages->config->allocator || pages->config->allocator->zeroed;
}

void er_prefetch_slots(const struct pages *pages, const uint32_t *indexes, uint32_t count) {
    for (uint32_t number = 0; number < pages->array_count; number++) {
        const struct slot_array array = pages->arrays[number];
        if (array.contents == ANY_CONTENTS || array.unseen) {
            UNROLL_4
            for (uint32_t at = 0; at < count; at++) {
                PREFETCH_TO_WRITE(array.data + indexes[at] * array.stride);
            }
        }
    }
}

/* ---- The sanitizers ---- */

void er_set_poison(const struct pages *pages, uint32_t first, uint32_t count, bool poisoned) {
    for (uint32_t number = 0; number < pages->array_count; number++) {
        const struct slot_array *array = &pages->arrays[number];
        /* The sanitizer tracks memory in units of 8 bytes, so no two elements may share one. */
        if (array->contents == ANY_CONTENTS && array->stride % 8 == 0) {
            const char *data = array->data + first * array->stride;
            poisoned ? asan_poison(data, count * array->stride)
                     : asan_unpoison(data, count * array->stride);
        }
    }
}

/* What a payload or a column points to is no leak. LeakSanitizer reads every byte of a root, so the
 * slots become roots as they are used, in *bands*: band b is the 2^b groups from 2^b - 1 on. */
static void for_each_root(const struct pages *pages, uint32_t band,
                          void (*visit)(const void *address, size_t bytes)) {
    const uint32_t first = ((UINT32_C(1) << band) - 1) * GROUP_SLOTS;
    const uint32_t count = min_u32((uint32_t)GROUP_SLOTS << band, pages->capacity - first);
    for (uint32_t number = 0; number < pages->array_count; number++) {
        const struct slot_array *array = &pages->arrays[number];
        if (array->contents == ANY_CONTENTS) {
            visit(array->data + first * array->stride, count * array->stride);
        }
    }
}

static void add_leak_roots(struct pages *pages, uint32_t group) {
    const uint32_t band = highest_bit(group + 1);
    if ((sync_or(&pages->root_bands, bit_at(band), RELAXED) & bit_at(band)) == 0) {
        for_each_root(pages, band, lsan_add_root);
    }
}

void er_remove_leak_roots(struct pages *pages) {
    for (uint64_t bands = sync_swap(&pages->root_bands, 0, RELAXED); bands != 0;) {
        for_each_root(pages, pop_bit(&bands), lsan_remove_root);
    }
}

/* ---- Which pages are touched ---- */

/** Sets or clears the pages' bits, and keeps count of them. */
static ALWAYS_INLINE void set_touched(struct pages *pages, struct page_range range, bool touched) {
    for (size_t page = range.first; page < range.end; page += 64 - page % 64) {
        atomic64 *word = &pages->touched[page / 64];
        const size_t left = range.end - page;
        const uint64_t bits = low_bits(left < 64 ? (uint32_t)left : 64) << page % 64;
        if (!touched) {
            sync_sub(&pages->touched_pages, count_bits(sync_clear(word, bits, RELAXED) & bits),
                     RELAXED);
        } else if ((~sync_load(word, RELAXED) & bits) != 0) {
            sync_add(&pages->touched_pages, count_bits(~sync_or(word, bits, RELAXED) & bits),
                     RELAXED);
        }
    }
}

static ALWAYS_INLINE void touch(struct pages *pages, const struct slot_array *array, uint32_t first,
                                uint32_t end) {
    set_touched(pages,
                (struct page_range){page_of(pages, array->data + first * array->stride),
                                    page_of(pages, array->data + end * array->stride - 1) + 1},
                true);
}

void er_pages_touch(struct pages *pages, struct slot_mask mask) {
    const uint32_t first = mask.group * GROUP_SLOTS + entreg_lowest_bit_(mask.bits);
    const uint32_t end = mask.group * GROUP_SLOTS + highest_bit(mask.bits) + 1;
    for (uint32_t number = 0; number < pages->array_count; number++) {
        touch(pages, &pages->arrays[number], first, end);
    }
    if (under_lsan()) {
        add_leak_roots(pages, mask.group);
    }
}

void er_pages_touch_bytes(struct pages *pages, const char *begin, size_t bytes) {
    set_touched(pages,
                (struct page_range){page_of(pages, begin), page_of(pages, begin + bytes - 1) + 1},
                true);
}

uint64_t er_touched_bytes(const struct pages *pages, uint32_t extent) {
    const uint32_t words = pages->prefault || !starts_untouched(pages) ? pages->capacity : extent;
    /* A page can be discarded just before its touch is counted, so the count can be negative for a
     * moment. */
    const uint64_t count = sync_load(&pages->touched_pages, RELAXED);
    return (count <= INT64_MAX ? count << pages->page_shift : 0) +
           (uint64_t)words * sizeof(atomic32);
}

/* ---- The list of arrays ---- */

void er_pages_carve_first(struct pages *pages, struct arena *arena, uint32_t columns) {
    pages->arrays = carve(arena, 1 + columns + MAX_FEATURE_TABLES, sizeof *pages->arrays);
}

void er_pages_add(struct pages *pages, struct slot_array array) {
    if (array.data && array.stride != 0) {
        pages->arrays[pages->array_count++] = array;
    }
}

void er_pages_carve_last(struct pages *pages, struct arena *arena) {
    const uint64_t words = arena->bytes / SYSTEM_PAGE / 64 + 2;
    pages->touched = carve(arena, words, sizeof(atomic64));
    pages->page_shift = entreg_lowest_bit_(er_page_size());
    if (pages->touched && !starts_untouched(pages)) {
        memset(pages->touched, 0, (size_t)words * sizeof(atomic64));
    }
    for (uint32_t number = 0; number < pages->array_count; number++) {
        const struct slot_array *array = &pages->arrays[number];
        if (pages->prefault || (array->contents == ZEROES && !starts_untouched(pages))) {
            touch(pages, array, 0, pages->capacity);
        }
    }
}

/* ---- Discarding ---- */

bool er_can_discard(const struct pages *pages, enum free_contents contents) {
    if (pages->prefault) {
        return false; /* It promises that no later call takes a page fault. */
    }
    return pages->config->allocator ? pages->config->discard != NULL
                                    : contents == ANY_CONTENTS || DISCARD_KEEPS_ZEROES;
}

bool er_discard(struct pages *pages, struct page_range range, enum free_contents contents) {
    char *begin = page_address(pages, range.first);
    const size_t bytes = (range.end - range.first) * page_bytes(pages);
    if (pages->config->allocator) {
        pages->config->discard(pages->config->allocator->context, begin, bytes);
        /* Write only if the zeroes are gone, because writing takes the pages back. */
        if (contents == ZEROES && (begin[0] != 0 || memcmp(begin, begin + 1, bytes - 1) != 0)) {
            memset(begin, 0, bytes);
        }
    } else {
        if (pages->huge) {
            /* Linux would fill the gaps again to make huge pages. Advice for these pages alone
             * would split the mapping at each survivor, and a process has few mappings. */
            er_avoid_huge_pages(pages->arena.memory, (size_t)pages->arena.bytes);
        }
        if (!er_discard_pages(begin, bytes)) {
            return false;
        }
    }
    set_touched(pages, range, false);
    return true;
}

void er_discard_between(struct pages *pages, const void *begin, const void *end) {
    const struct page_range range = er_whole_pages(pages, begin, end);
    if (range.first < range.end) {
        er_discard(pages, range, ANY_CONTENTS);
    }
}
