/* The refill does not use the slot allocator's hints. Its result must depend only on the bitmap and
 * on the fields of `struct lanes`, which a snapshot keeps. */
#include "features/lanes.h"

void er_lanes_carve(struct lanes *lanes, struct slot_alloc *alloc, struct arena *arena,
                    uint32_t default_quota) {
    lanes->alloc = alloc;
    lanes->count = alloc->table->config->lanes;
    lanes->default_quota = default_quota;
    lanes->lane = carve(arena, lanes->count, sizeof *lanes->lane);
    /* In the worst case every slot is in stock, each in a node of its own. */
    lanes->nodes = carve(arena, 1 + alloc->table->shared.capacity, sizeof *lanes->nodes);
}

void er_lanes_reset(struct lanes *lanes) {
    lanes->nodes_used = lanes->free_node = lanes->cursor = lanes->groups_open = lanes->room = 0;
    for (uint32_t number = 0; number < lanes->count; number++) {
        struct lane *lane = &lanes->lane[number];
        lane->stock = (entreg_stock_){lane->prepared, lane->prepared};
        lane->prepared_count = 0;
        lane->queue = (struct lane_queue){0};
        lane->quota = lanes->default_quota;
        lane->quota_set = false;
    }
}

bool er_lanes_set_quota(struct lanes *lanes, uint32_t number, uint32_t quota) {
    if (number >= lanes->count || quota > lanes->alloc->table->shared.capacity) {
        return false;
    }
    lanes->lane[number].quota = quota;
    lanes->lane[number].quota_set = true;
    activate_table(lanes->alloc->table);
    return true;
}

/* ---- Stocks ---- */

static struct slot_mask mask_in_node(const struct lanes *lanes, uint32_t node) {
    return (struct slot_mask){lanes->nodes[node].bits, lanes->nodes[node].group};
}

static void add_to_stock(struct lanes *lanes, struct lane_queue *queue, struct slot_mask mask) {
    const uint32_t node = lanes->free_node != 0 ? lanes->free_node : ++lanes->nodes_used;
    if (node == lanes->free_node) {
        lanes->free_node = lanes->nodes[node].next;
    }
    lanes->nodes[node] = (struct stock_node){mask.bits, mask.group, 0};
    if (queue->unread == 0) {
        queue->oldest = queue->unread = node;
    } else {
        lanes->nodes[queue->newest].next = node;
    }
    queue->newest = node;
    queue->stocked += count_bits(mask.bits);
}

/** Removes the lowest slots of the first mask, at most `most` of them. The queue is not empty. */
static struct slot_mask pop_slots(const struct lanes *lanes, struct lane_queue *queue,
                                  uint32_t most) {
    if (queue->current.bits == 0) {
        queue->current = mask_in_node(lanes, queue->unread);
        queue->unread = lanes->nodes[queue->unread].next;
    }
    struct slot_mask popped = queue->current;
    const uint32_t count = count_bits(popped.bits);
    queue->current.bits = count > most ? without_lowest_bits(popped.bits, most) : 0;
    queue->stocked -= min_u32(count, most);
    popped.bits &= ~queue->current.bits;
    return popped;
}

/** The lane's queue, without the prepared slots that spawns have used. */
static struct lane_queue queue_of(const struct lanes *lanes, const struct lane *lane) {
    struct lane_queue queue = lane->queue;
    for (const uint32_t left = queue.stocked - slots_used(lane); queue.stocked != left;) {
        pop_slots(lanes, &queue, queue.stocked - left);
    }
    return queue;
}

static void catch_up(const struct lanes *lanes, struct lane *lane) {
    lane->queue = queue_of(lanes, lane);
    lane->prepared_count = 0;
    lane->stock = (entreg_stock_){lane->prepared, lane->prepared};
}

void er_lane_prepare(const struct lanes *lanes, struct lane *lane) {
    const struct slot_table *table = lanes->alloc->table;
    catch_up(lanes, lane);
    uint32_t indexes[PREPARED_SPAWNS + LISTED_BITS_ROOM];
    const uint32_t count = min_u32(lane->queue.stocked, PREPARED_SPAWNS);
    struct slot_mask mask = lane->queue.current;
    for (uint32_t listed = 0, node = lane->queue.unread;; node = lanes->nodes[node].next) {
        listed += list_bits(mask.bits, mask.group * GROUP_SLOTS, indexes + listed);
        if (listed >= count) {
            break;
        }
        mask = mask_in_node(lanes, node);
    }
    for (uint32_t at = 0; at < count; at++) {
        lane->prepared[at] =
            make_handle(table->tag, indexes[at], least_generation(table, indexes[at]));
    }
    er_prefetch_slots(&table->pages, indexes, count);
    lane->prepared_count = count;
    lane->stock = make_stock(lane->prepared, count);
}

/** Frees the slots beyond a quota that was lowered, and the nodes that spawns have used up. */
static void trim_stock(struct lanes *lanes, struct lane *lane) {
    struct lane_queue *queue = &lane->queue;
    catch_up(lanes, lane);
    while (queue->stocked > lane->quota) {
        er_alloc_free(lanes->alloc, pop_slots(lanes, queue, queue->stocked - lane->quota));
    }
    while (queue->oldest != queue->unread) {
        const uint32_t node = queue->oldest;
        queue->oldest = lanes->nodes[node].next;
        lanes->nodes[node].next = lanes->free_node;
        lanes->free_node = node;
    }
}

/** Raises groups_open until an eighth of the slots below it would still be free with `taken` slots
 *  in use. A group then has several free slots on average, which keeps the search short. */
static void open_groups(struct lanes *lanes, uint32_t taken) {
    const struct slot_table *table = lanes->alloc->table;
    const uint32_t slots = table->fixed_slots + taken + taken / 7;
    lanes->groups_open =
        max_u32(lanes->groups_open, divide_up(min_u32(slots, table->shared.capacity), GROUP_SLOTS));
}

/** Precondition: `count` free slots exist below `groups_open`. */
static void stock_lane(struct lanes *lanes, struct lane *lane, uint32_t count) {
    struct slot_table *table = lanes->alloc->table;
    const uint32_t first = table->fixed_slots / GROUP_SLOTS;
    for (const uint32_t goal = lane->queue.stocked + count; lane->queue.stocked < goal;) {
        if (lanes->cursor < first || lanes->cursor >= lanes->groups_open) {
            lanes->cursor = first;
        }
        const struct slot_mask mask = er_take_in(table, lanes->cursor, goal - lane->queue.stocked);
        if (mask.bits != 0) {
            add_to_stock(lanes, &lane->queue, mask);
        }
        if (lane->queue.stocked < goal && ++lanes->cursor % SEGMENT_GROUPS == 0) {
            const uint32_t segment = lanes->cursor / SEGMENT_GROUPS;
            er_check_full(table, segment - 1);
            lanes->cursor =
                SEGMENT_GROUPS * skip_full(&table->taken, segment, segment_count(table));
        }
    }
}

void er_lanes_refill(struct lanes *lanes, struct slot_totals totals, uint64_t ticks) {
    lanes->room = totals.room;

    uint32_t unstocked = totals.free;
    uint64_t slots_wanted = 0;
    uint32_t lanes_wanting = 0;
    for (uint32_t number = 0; number < lanes->count; number++) {
        struct lane *lane = &lanes->lane[number];
        trim_stock(lanes, lane);
        unstocked -= lane->queue.stocked;
        slots_wanted += lane->quota - lane->queue.stocked;
        lanes_wanting += lane->queue.stocked < lane->quota;
    }
    if (lanes_wanting == 0) {
        return;
    }
    uint32_t to_give = slots_wanted < unstocked ? (uint32_t)slots_wanted : unstocked;
    open_groups(lanes, lanes->alloc->table->unfixed_slots - unstocked + to_give);

    /* If there are too few slots, they are dealt in rounds. Each round offers an equal share, of at
     * least one slot, to each lane that is below its quota. The lane that goes first rotates with
     * the tick count. */
    uint32_t number = (uint32_t)(ticks % lanes->count);
    while (to_give != 0 && lanes_wanting != 0) {
        const uint32_t share =
            slots_wanted <= unstocked ? to_give : max_u32(to_give / lanes_wanting, 1);
        lanes_wanting = 0;
        for (uint32_t step = 0; step < lanes->count && to_give != 0; step++) {
            struct lane *lane = &lanes->lane[number];
            const uint32_t count =
                min_u32(min_u32(share, to_give), lane->quota - lane->queue.stocked);
            stock_lane(lanes, lane, count);
            to_give -= count;
            lanes_wanting += lane->queue.stocked < lane->quota;
            number = number + 1 < lanes->count ? number + 1 : 0;
        }
    }
}

/* ---- Snapshots ---- */

void er_lanes_save(struct writer *out, const struct lanes *lanes) {
    put_u32s(out, (const uint32_t[]){lanes->cursor, lanes->groups_open, lanes->room}, 3);
    for (uint32_t number = 0; number < lanes->count; number++) {
        const struct lane *lane = &lanes->lane[number];
        label_words(out, "the quota of lane", number);
        put_u32(out, lane->quota);
        if (!out->hashing) {
            put_u32(out, lane->quota_set);
        }
        const struct lane_queue queue = queue_of(lanes, lane);
        label_words(out, "the stock of lane", number);
        put_mask(out, queue.current);
        for (uint32_t node = queue.unread; node != 0; node = lanes->nodes[node].next) {
            put_mask(out, mask_in_node(lanes, node));
        }
        put_u32(out, END_OF_LIST);
    }
}

static void restore_lane(struct reader *in, struct lanes *lanes, struct restore_marks *marks,
                         struct lane *lane) {
    struct slot_table *table = lanes->alloc->table;
    const uint32_t quota = get_u32(in);
    const bool set = overrides(in, get_was_set(in), quota != lanes->default_quota);
    if (expect(in, quota <= table->shared.capacity) && in->applying && set) {
        lane->quota = quota;
        lane->quota_set = true;
    }
    for (struct slot_mask mask; er_get_free_mask(in, marks, &mask);) {
        expect(in, (mask.bits & slots_below(table->fixed_slots, mask.group)) == 0);
        if (in->applying) {
            er_taken_restore(table, mask);
            add_to_stock(lanes, &lane->queue, mask);
        }
    }
}

void er_lanes_restore(struct reader *in, struct lanes *lanes, struct restore_marks *marks) {
    const uint32_t cursor = get_u32(in);
    const uint32_t groups_open = get_u32(in);
    const uint32_t room = get_u32(in);
    if (expect(in, groups_open <= group_count(lanes->alloc->table)) && in->applying) {
        lanes->cursor = cursor;
        lanes->groups_open = groups_open;
        lanes->room = room;
    }
    for (uint32_t number = 0; number < lanes->count; number++) {
        restore_lane(in, lanes, marks, &lanes->lane[number]);
    }
}

void er_lanes_copy(struct lanes *to, const struct lanes *from) {
    to->cursor = from->cursor;
    to->groups_open = from->groups_open;
    to->room = from->room;
    for (uint32_t number = 0; number < from->count; number++) {
        const struct lane *lane = &from->lane[number];
        if (lane->quota_set) {
            er_lanes_set_quota(to, number, lane->quota);
        }
        const struct lane_queue queue = queue_of(from, lane);
        if (queue.current.bits != 0) {
            add_to_stock(to, &to->lane[number].queue, queue.current);
        }
        for (uint32_t node = queue.unread; node != 0; node = from->nodes[node].next) {
            add_to_stock(to, &to->lane[number].queue, mask_in_node(from, node));
        }
    }
}

/** It reads the queue as it is stored, because queue_of trusts the counts and the links. */
static void validate_lane(const struct lanes *lanes, const struct lane *lane,
                          struct slot_census *census, const char **problem) {
    const struct slot_table *table = lanes->alloc->table;
    entreg_stock_ prepared = lane->stock;
    struct slot_mask mask = lane->queue.current;
    uint32_t found = 0;
    for (uint32_t node = lane->queue.unread; !*problem && (mask.bits != 0 || node != 0);) {
        if (mask.bits != 0) {
            const uint32_t index = mask_pop(&mask);
            verify(problem, ++found <= lane->queue.stocked, "a lane has more slots than it counts");
            if (found > slots_used(lane)) {
                er_census_add(table, census, index, SLOT_FREE, problem);
                verify(problem,
                       *problem || prepared.next == prepared.end ||
                           *prepared.next++ ==
                               make_handle(table->tag, index, least_generation(table, index)),
                       "a prepared handle is not the next one of its lane");
            }
        } else if (verify(problem, node <= lanes->nodes_used && lanes->nodes[node].bits != 0,
                          "a lane's stock links to an unused node")) {
            mask = mask_in_node(lanes, node);
            node = lanes->nodes[node].next;
        }
    }
    verify(problem, found == lane->queue.stocked, "a lane has fewer slots than it counts");
}

void er_lanes_validate(const struct lanes *lanes, struct slot_census *census,
                       const char **problem) {
    for (uint32_t number = 0; number < lanes->count; number++) {
        validate_lane(lanes, &lanes->lane[number], census, problem);
    }
}
