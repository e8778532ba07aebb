#include "slots/array_copy.h"

enum { DENSE_FROM = GROUP_SLOTS / 2 };

/** AddressSanitizer would report the copy of a free slot. */
static uint64_t widened(const struct slot_table *table, struct slot_mask mask) {
    return count_bits(mask.bits) >= DENSE_FROM && !under_asan()
               ? slots_below(table->shared.capacity, mask.group)
               : mask.bits;
}

void er_array_flush(struct array_copy *copy) {
    const size_t offset = copy->first * copy->stride;
    const size_t bytes = (copy->end - copy->first) * copy->stride;
    if (bytes != 0) {
        memcpy(copy->to + offset, copy->from + offset, bytes);
        er_pages_touch_bytes(&copy->table->pages, copy->to + offset, bytes);
    }
    copy->first = copy->end;
}

void er_array_replace(struct array_copy *copy, struct slot_mask wanted, uint64_t had) {
    wanted.bits = widened(copy->table, wanted);
    for (struct slot_mask stale = {had & ~wanted.bits, wanted.group}; stale.bits != 0;) {
        const struct slot_range run = mask_pop_run(&stale);
        memset(copy->to + run.first * copy->stride, 0, (run.end - run.first) * copy->stride);
    }
    while (wanted.bits != 0) {
        const struct slot_range run = mask_pop_run(&wanted);
        if (run.first != copy->end) {
            er_array_flush(copy);
            copy->first = run.first;
        }
        copy->end = run.end;
    }
}

void er_array_copy(struct array_copy *copy, struct slot_mask wanted) {
    er_array_replace(copy, wanted, 0);
}

uint32_t er_next_used_by_either(const struct slot_table *one, const struct slot_table *other,
                                uint32_t group) {
    const uint32_t end = divide_up(max_u32(extent_of(one), extent_of(other)), GROUP_SLOTS);
    for (; group < end; group += 64 - group % 64) {
        const uint64_t used = sync_load(&one->taken.used[group / 64], RELAXED) |
                              sync_load(&other->taken.used[group / 64], RELAXED);
        if (used >> group % 64 != 0) {
            return group + entreg_lowest_bit_(used >> group % 64);
        }
    }
    return NO_SLOT;
}
