#include "slots/table.h"

void er_taken_carve(struct slot_table *table, struct arena *arena) {
    const uint32_t segments = segment_count(table);
    table->taken.groups = carve(arena, (uint64_t)segments * SEGMENT_GROUPS, sizeof(atomic64));
    table->taken.used = carve(arena, divide_up(segments * SEGMENT_GROUPS, 64), sizeof(atomic64));
    table->taken.full = er_summary_carve(arena, segments, false);
    table->taken.empty = er_summary_carve(arena, segments, true);
}

void er_taken_reset(struct slot_table *table) {
    FOR_EACH_USED_GROUP(group, table) {
        sync_store(&table->taken.groups[group], 0, RELAXED);
    }
    memset(table->taken.used, 0, divide_up(extent_of(table), 64 * GROUP_SLOTS) * sizeof(atomic64));
    er_summary_reset(&table->taken.full, divide_up(extent_of(table), SEGMENT_SLOTS));
    er_summary_reset(&table->taken.empty, divide_up(extent_of(table), SEGMENT_SLOTS));
    sync_store(&table->taken.extent, 0, RELAXED);
}

/* ---- Taking ---- */

/** All of this must happen before anyone can publish an entity in the slots. */
static void prepare_for_use(struct slot_table *table, struct slot_mask mask) {
    sync_raise(&table->taken.extent,
               min_u32((mask.group + 1) * GROUP_SLOTS, table->shared.capacity));
    bitmap_add(table->taken.used, mask.group, RELAXED);
    summary_invalidate(&table->taken.empty, mask.group / SEGMENT_GROUPS);
    er_pages_touch(&table->pages, mask);
}

void er_taken_restore(struct slot_table *table, struct slot_mask mask) {
    bitmap_add(table->taken.used, mask.group, RELAXED);
    if (mask.bits != 0) {
        sync_store(&table->taken.groups[mask.group],
                   taken_in(&table->taken, mask.group) | mask.bits, RELAXED);
        summary_invalidate(&table->taken.empty, mask.group / SEGMENT_GROUPS);
        er_pages_touch(&table->pages, mask);
    }
}

static uint64_t unfixed_in(const struct slot_table *table, uint32_t group) {
    return slots_below(table->shared.capacity, group) & ~slots_below(table->fixed_slots, group);
}

uint64_t er_free_in(const struct slot_table *table, uint32_t group) {
    return ~taken_in(&table->taken, group) & unfixed_in(table, group);
}

uint64_t er_try_borrow(struct slot_table *table, struct slot_mask mask) {
    /* [free] The acquire pairs with taken_free. Without it a spawn could race the slot's finalizer.
     * [summary] needs the rest. */
    return mask.bits & ~sync_or(&table->taken.groups[mask.group], mask.bits, SEQ_CST);
}

uint64_t er_try_take(struct slot_table *table, struct slot_mask mask) {
    mask.bits = er_try_borrow(table, mask);
    if (mask.bits != 0) {
        prepare_for_use(table, mask);
    }
    return mask.bits;
}

struct slot_mask er_take_in(struct slot_table *table, uint32_t group, uint32_t want) {
    struct slot_mask mask = {0, group};
    for (uint64_t free_bits; mask.bits == 0 && (free_bits = er_free_in(table, group)) != 0;) {
        const uint64_t unwanted = want < GROUP_SLOTS ? without_lowest_bits(free_bits, want) : 0;
        mask.bits = er_try_take(table, (struct slot_mask){free_bits & ~unwanted, group});
    }
    return mask;
}

/* ---- The summaries ---- */

static uint64_t read_for_summary(const struct taken *taken, uint32_t segment, uint32_t step) {
    /* [summary] */
    return sync_load(&taken->groups[segment * SEGMENT_GROUPS + step], SEQ_CST);
}

static bool is_empty(const void *taken, uint32_t segment) {
    uint32_t step = 0;
    while (step < SEGMENT_GROUPS && read_for_summary(taken, segment, step) == 0) {
        step++;
    }
    return step == SEGMENT_GROUPS;
}

static bool is_full(const void *subject, uint32_t segment) {
    const struct slot_table *table = subject;
    uint32_t step = 0;
    while (step < SEGMENT_GROUPS && (~read_for_summary(&table->taken, segment, step) &
                                     unfixed_in(table, segment * SEGMENT_GROUPS + step)) == 0) {
        step++;
    }
    return step == SEGMENT_GROUPS;
}

void er_check_empty(const struct taken *taken, uint32_t segment) {
    er_summary_check(&taken->empty, taken, segment, is_empty);
}

void er_check_full(const struct slot_table *table, uint32_t segment) {
    er_summary_check(&table->taken.full, table, segment, is_full);
}

struct slot_mask er_next_taken(const struct slot_table *table, uint32_t first, uint32_t end) {
    end = min_u32(end, extent_of(table));
    while (first < end) {
        const uint32_t group = first / GROUP_SLOTS;
        const uint64_t bits = taken_in(&table->taken, group) & ~low_bits(first % GROUP_SLOTS) &
                              slots_below(end, group);
        if (bits != 0) {
            return (struct slot_mask){bits, group};
        }
        first = (group + 1) * GROUP_SLOTS;
        if (first % SEGMENT_SLOTS == 0) {
            first = SEGMENT_SLOTS * er_summary_skip(&table->taken.empty, first / SEGMENT_SLOTS,
                                                    divide_up(end, SEGMENT_SLOTS));
        }
    }
    return (struct slot_mask){0};
}

void er_taken_validate(const struct slot_table *table, const char **problem) {
    const struct taken *taken = &table->taken;
    const uint32_t extent = extent_of(table);
    const uint32_t segments = divide_up(min_u32(extent, table->shared.capacity), SEGMENT_SLOTS);
    verify(problem, extent <= table->shared.capacity, "a pool's extent is above its capacity");
    for (uint32_t segment = 0; segment < segments; segment++) {
        verify(problem,
               skip_full(taken, segment, segment + 1) == segment || is_full(table, segment),
               "a summary says that a segment is full, but it has a free slot");
        verify(problem,
               er_summary_skip(&taken->empty, segment, segment + 1) == segment ||
                   is_empty(taken, segment),
               "a summary says that a segment is empty, but it has a taken slot");
    }
    for (uint32_t group = 0; group < segments * SEGMENT_GROUPS; group++) {
        const uint64_t allowed =
            bitmap_has(taken->used, group, RELAXED) ? slots_below(extent, group) : 0;
        verify(problem, (taken_in(taken, group) & ~allowed) == 0,
               "a slot is taken beyond the extent, or in a group that counts as unused");
    }
}
