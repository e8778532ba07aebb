#include "slots/trim.h"

/* A trim borrows about this many slots at a time, unless one page has more. */
enum { RUN_SLOTS = 4096 };

static struct slot_range slots_on(const struct slots *slots, const struct slot_array *array,
                                  struct page_range pages) {
    const size_t begin = (size_t)(page_address(&slots->table.pages, pages.first) - array->data);
    const size_t last = begin + (pages.end - pages.first) * page_bytes(&slots->table.pages) - 1;
    return (struct slot_range){(uint32_t)(begin / array->stride),
                               (uint32_t)(last / array->stride) + 1};
}

/** Removes the slots of the first group from a range, and returns them. */
static struct slot_mask pop_group(struct slot_range *range) {
    const uint32_t group = range->first / GROUP_SLOTS;
    const uint64_t bits = slots_below(range->end, group) & ~slots_below(range->first, group);
    range->first = (group + 1) * GROUP_SLOTS;
    return (struct slot_mask){bits, group};
}

static bool all_free(const struct slots *slots, struct slot_range range) {
    while (range.first < range.end) {
        const struct slot_mask mask = pop_group(&range);
        if ((taken_in(&slots->table.taken, mask.group) & mask.bits) != 0) {
            return false;
        }
    }
    return true;
}

static void give_back(struct slots *slots, struct slot_range range) {
    while (range.first < range.end) {
        er_alloc_free(&slots->alloc, pop_group(&range));
    }
}

/** Borrows all of the slots or none. */
static bool try_borrow(struct slots *slots, struct slot_range range) {
    for (struct slot_range left = range; left.first < left.end;) {
        const uint32_t done = left.first;
        const struct slot_mask wanted = pop_group(&left);
        const struct slot_mask got = {er_try_borrow(&slots->table, wanted), wanted.group};
        if (got.bits != wanted.bits) {
            if (got.bits != 0) {
                er_alloc_free(&slots->alloc, got);
            }
            give_back(slots, (struct slot_range){range.first, done});
            return false;
        }
    }
    return true;
}

/** Whether the tick has finished with the tables of slots that the caller has borrowed. A slot can
 *  be recycled before the tick has seen its death. */
static bool tick_is_done_with(const struct slots *slots, const struct slot_array *array,
                              struct slot_range range, const atomic64 *ticking) {
    while (array->unseen && range.first < range.end) {
        const struct slot_mask mask = pop_group(&range);
        if ((requests_in(array->unseen, mask.group) & mask.bits) != 0) {
            return false;
        }
    }
    /* A tick that has taken their bits may still be running. [flag] Pairs with its flag_release. */
    return is_lockstep(&slots->table) || sync_load(ticking, ACQUIRE) == 0;
}

static size_t try_discard_run(struct slots *slots, const struct slot_array *array,
                              struct page_range run, const atomic64 *ticking) {
    const struct slot_range range = slots_on(slots, array, run);
    if (!try_borrow(slots, range)) {
        return 0;
    }
    /* A custom discard may write to the pages. Only slots below the extent are ever poisoned. */
    const uint32_t poisoned =
        max_u32(min_u32(range.end, extent_of(&slots->table)), range.first) - range.first;
    unpoison_slots(&slots->table, range.first, poisoned);
    const bool discarded =
        (array->contents == ANY_CONTENTS || tick_is_done_with(slots, array, range, ticking)) &&
        er_discard(&slots->table.pages, run, array->contents);
    if (under_asan()) {
        er_set_poison(&slots->table.pages, range.first, poisoned, true);
    }
    give_back(slots, range);
    return discarded ? (run.end - run.first) * page_bytes(&slots->table.pages) : 0;
}

static bool is_worth_discarding(const struct slots *slots, const struct slot_array *array,
                                size_t page) {
    return (sync_load(&slots->table.pages.touched[page / 64], RELAXED) >> page % 64 & 1) != 0 &&
           all_free(slots, slots_on(slots, array, (struct page_range){page, page + 1}));
}

static size_t trim_array(struct slots *slots, const struct slot_array *array,
                         const atomic64 *ticking) {
    /* Borrowing a slot that callers choose could change the result of a deterministic call. */
    const struct slot_table *table = &slots->table;
    const uint32_t chosen = table->is_mirror ? table->shared.capacity : table->fixed_slots;
    const uint32_t first_slot = is_lockstep(table) ? chosen : 0;
    const struct page_range pages =
        er_whole_pages(&slots->table.pages, array->data + first_slot * array->stride,
                       array->data + slots->table.shared.capacity * array->stride);
    const uint64_t most_pages =
        (uint64_t)RUN_SLOTS * array->stride / page_bytes(&slots->table.pages);
    size_t bytes = 0;
    for (size_t page = pages.first; page < pages.end;) {
        if (sync_load(&slots->table.pages.touched[page / 64], RELAXED) >> page % 64 == 0) {
            page += 64 - page % 64;
        } else if (!is_worth_discarding(slots, array, page)) {
            page++;
        } else {
            const size_t first = page++;
            while (page < pages.end && page - first < most_pages &&
                   is_worth_discarding(slots, array, page)) {
                page++;
            }
            bytes += try_discard_run(slots, array, (struct page_range){first, page}, ticking);
        }
    }
    return bytes;
}

size_t er_trim(struct slots *slots, const atomic64 *ticking) {
    const struct pages *pages = &slots->table.pages;
    er_dead_spill_all(slots);
    er_alloc_lower_peak(&slots->alloc, slots->table.unfixed_slots - er_count_slots(slots).free);
    size_t bytes = 0;
    for (uint32_t number = 0; number < pages->array_count; number++) {
        const struct slot_array *array = &pages->arrays[number];
        bytes += er_can_discard(pages, array->contents) ? trim_array(slots, array, ticking) : 0;
    }
    return bytes;
}
