/* Listing the entities that differ between two pools, one group at a time. It reads only the
 * payloads and elements of entities that resolve in both, because the others may be poisoned. */
#include "features/parents_nodes.h"
#include "world/world.h"

/** The place of the first byte that differs. Precondition: one does. */
static size_t first_mismatch(const char *a, const char *b, size_t size) {
    size_t at = 0;
    UNROLL_4
    for (size_t step = 512; step != 0; step /= 8) {
        while (size - at > step && memcmp(a + at, b + at, step) == 0) {
            at += step;
        }
    }
    return at;
}

/* An array with an element for each slot. */
struct elements {
    const char *data;
    size_t stride;
};

/** Those of the slots whose elements differ. It compares a whole run of neighbours at once. */
static uint64_t differing_elements(struct elements a, struct elements b, size_t size,
                                   struct slot_mask left) {
    uint64_t found = 0;
    while (left.bits != 0 && size != 0) {
        for (struct slot_range run = mask_pop_run(&left); run.first != run.end;) {
            uint32_t count = a.stride == b.stride ? run.end - run.first : 1;
            const char *in_a = a.data + run.first * a.stride;
            const char *in_b = b.data + run.first * b.stride;
            const size_t bytes = (count - 1) * a.stride + size;
            if (memcmp(in_a, in_b, bytes) != 0) {
                const size_t at = first_mismatch(in_a, in_b, bytes);
                count = (uint32_t)(at / a.stride) + 1;
                /* The bytes between two elements do not count. */
                found |= at % a.stride < size ? bit_at(run.first + count - 1) : 0;
            }
            run.first += count;
        }
    }
    return found;
}

/** Those of the slots, which resolve in both pools, that have the same entity in both. */
static uint64_t same_entities(const struct slot_table *a, const struct slot_table *b,
                              struct slot_mask live) {
    const struct elements in_a = {(const char *)word_at(a, 0), sizeof(uint32_t)};
    const struct elements in_b = {(const char *)word_at(b, 0), sizeof(uint32_t)};
    struct slot_mask left = {differing_elements(in_a, in_b, sizeof(uint32_t), live), live.group};
    while (left.bits != 0) {
        const uint32_t index = mask_pop(&left);
        live.bits ^= handle_at(a, index) != handle_at(b, index) ? bit_at(index) : 0;
    }
    return live.bits;
}

static uint64_t differing_zones(const struct zones *a, const struct zones *b,
                                struct slot_mask left) {
    const struct zone_slot *in_a = a->table.slots + (size_t)left.group * GROUP_SLOTS;
    const struct zone_slot *in_b = b->table.slots + (size_t)left.group * GROUP_SLOTS;
    uint64_t found = 0;
    while (left.bits != 0) {
        const uint32_t step = pop_bit(&left.bits);
        const uint64_t one = sync_load(&in_a[step].owner, RELAXED);
        const uint64_t other = sync_load(&in_b[step].owner, RELAXED);
        /* Both 0 and 1 mean that the entity is in no zone: see ZONE_BIAS. */
        if (UNLIKELY(one != other) && (one | other) > 1) {
            found |= bit_at(step);
        }
    }
    return found;
}

static uint64_t differing_parents(const struct parents *a, const struct parents *b,
                                  struct slot_mask left) {
    const uint64_t in_both = a->in_use[left.group] & b->in_use[left.group];
    const struct family_node *in_a = a->nodes + (size_t)left.group * GROUP_SLOTS;
    const struct family_node *in_b = b->nodes + (size_t)left.group * GROUP_SLOTS;
    left.bits &= a->in_use[left.group] | b->in_use[left.group];
    /* Nodes that agree give the same answer, so ask only about the others. */
    uint64_t doubtful = left.bits & ~in_both;
    for (uint64_t bits = left.bits & in_both; bits != 0;) {
        const uint32_t step = pop_bit(&bits);
        if (UNLIKELY(in_a[step].parent != in_b[step].parent || in_a[step].fate != in_b[step].fate ||
                     in_a[step].generation != in_b[step].generation)) {
            doubtful |= bit_at(step);
        }
    }
    uint64_t found = 0;
    for (left.bits = doubtful; left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        const entreg_handle child = handle_at(a->table, index);
        if (er_parent_of(a->families, child) != er_parent_of(b->families, child)) {
            found |= bit_at(index);
        }
    }
    return found;
}

/* For each way in which an entity can change, the slots of one group in which it has. */
struct group_changes {
    uint64_t payload, zone, parent;
    uint64_t columns[MAX_COLUMNS];
    uint32_t column_count;
};

/** Returns the slots that have any change. */
static uint64_t compare_entities(const entreg_pool *a, const entreg_pool *b, struct slot_mask same,
                                 struct group_changes *found) {
    const entreg_table_ *in_a = &table_of(a)->shared;
    const entreg_table_ *in_b = &table_of(b)->shared;
    found->payload = differing_elements((struct elements){in_a->payloads, in_a->stride},
                                        (struct elements){in_b->payloads, in_b->stride},
                                        a->config.payload_size, same);
    found->zone = has_zones(a) ? differing_zones(&a->zones, &b->zones, same) : 0;
    found->parent = a->config.parents ? differing_parents(&a->parents, &b->parents, same) : 0;
    uint64_t any = found->payload | found->zone | found->parent;
    found->column_count = a->columns.count;
    for (uint32_t number = 0; number < found->column_count; number++) {
        const size_t size = a->columns.each[number].size;
        found->columns[number] =
            differing_elements((struct elements){a->columns.each[number].data, size},
                               (struct elements){b->columns.each[number].data, size}, size, same);
        any |= found->columns[number];
    }
    return any;
}

static entreg_change change_at(const entreg_pool *a, const entreg_pool *b, uint32_t index,
                               const struct group_changes *found) {
    entreg_change change = {.handle = handle_at(table_of(a), index)};
    for (uint32_t number = 0; number < found->column_count; number++) {
        change.columns |= found->columns[number] & bit_at(index) ? bit_at(number) : 0;
    }
    change.what = (change.columns != 0 ? ENTREG_COLUMNS_CHANGED : 0U) |
                  (found->zone & bit_at(index) ? ENTREG_ZONE_CHANGED : 0U) |
                  (found->parent & bit_at(index) ? ENTREG_PARENT_CHANGED : 0U);
    if (found->payload & bit_at(index)) {
        change.what |= ENTREG_PAYLOAD_CHANGED;
        change.offset = (uint32_t)first_mismatch(
            payload_at(table_of(a), index), payload_at(table_of(b), index), a->config.payload_size);
    }
    return change;
}

/** `live` has the slots of the group that resolve, before and after. */
static uint32_t diff_group(const entreg_pool *before, const entreg_pool *after, uint32_t group,
                           const uint64_t live[2], entreg_change *changes) {
    const uint64_t same = same_entities(table_of(before), table_of(after),
                                        (struct slot_mask){live[0] & live[1], group});
    struct group_changes found;
    const uint64_t changed =
        compare_entities(before, after, (struct slot_mask){same, group}, &found);
    const uint64_t died = live[0] & ~same;
    const uint64_t born = live[1] & ~same;
    uint32_t count = 0;
    for (struct slot_mask left = {changed | died | born, group}; left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        if (changed & bit_at(index)) {
            changes[count++] = change_at(before, after, index, &found);
        }
        if (died & bit_at(index)) {
            changes[count++] =
                (entreg_change){handle_at(table_of(before), index), 0, ENTREG_DIED, 0};
        }
        if (born & bit_at(index)) {
            changes[count++] =
                (entreg_change){handle_at(table_of(after), index), 0, ENTREG_BORN, 0};
        }
    }
    return count;
}

/* Each pool has its own place in `next`, so that neither searches an empty stretch twice. */
uint32_t entreg_diff_step_(const entreg_pool *before, const entreg_pool *after, uint32_t next[2],
                           uint32_t end, entreg_change changes[ENTREG_DIFF_STEP_]) {
    const struct slot_table *tables[2] = {table_of(before), table_of(after)};
    uint32_t count = 0;
    while (count == 0) {
        struct slot_mask taken[2];
        for (size_t side = 0; side < 2; side++) {
            taken[side] = er_next_taken(tables[side], next[side], end);
            next[side] = taken[side].bits != 0 ? taken[side].group * GROUP_SLOTS +
                                                     entreg_lowest_bit_(taken[side].bits)
                                               : NO_SLOT;
        }
        if (next[0] == NO_SLOT && next[1] == NO_SLOT) {
            break;
        }
        const uint32_t group = min_u32(next[0], next[1]) / GROUP_SLOTS;
        uint64_t live[2] = {0, 0};
        for (size_t side = 0; side < 2; side++) {
            if (next[side] / GROUP_SLOTS == group) {
                live[side] = live_in(tables[side], taken[side]);
                next[side] = (group + 1) * GROUP_SLOTS;
            }
        }
        count = diff_group(before, after, group, live, changes);
    }
    return count;
}

static bool can_be_compared(const entreg_pool *a, const entreg_pool *b) {
    const char *column;
    return a->config.tag == b->config.tag && a->config.capacity == b->config.capacity &&
           a->config.payload_size == b->config.payload_size &&
           a->config.parents == b->config.parents && has_zones(a) == has_zones(b) &&
           er_columns_alike(&a->columns, &b->columns, &column);
}

entreg_status entreg_diff(const entreg_pool *before, const entreg_pool *after, uint32_t first,
                          uint32_t end, entreg_change *changes, size_t room, size_t *count) {
    if (count) {
        *count = 0;
    }
    if (!before || !after || !count || (!changes && room != 0) || first > end ||
        !can_be_compared(before, after)) {
        return ENTREG_INVALID;
    }
    uint32_t next[2] = {first, first};
    entreg_change step[ENTREG_DIFF_STEP_];
    size_t total = 0;
    for (uint32_t found; (found = entreg_diff_step_(before, after, next, end, step)) != 0;) {
        for (uint32_t at = 0; at < found && total + at < room; at++) {
            changes[total + at] = step[at];
        }
        total += found;
    }
    *count = total;
    return total <= room ? ENTREG_OK : ENTREG_FULL;
}
