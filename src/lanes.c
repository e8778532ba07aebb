/* The refill does not use the slot allocator's hints. Its result must depend only on the bitmap and
 * on the fields of `struct lanes`, which a snapshot keeps. */
#include "snapshot_reader.h"
#include "worker.h"

const char *er_lanes_problem(const entreg_registry *registry, const entreg_pool_config *config) {
    if (config->lane_quota > config->capacity) {
        return "lane_quota must be at most the capacity";
    }
    return config->lane_quota != 0 && !is_deterministic(registry)
               ? "lane_quota must be 0 unless the registry is deterministic"
               : NULL;
}

void er_lanes_carve(entreg_pool *pool, struct arena *arena) {
    if (is_deterministic(pool->registry)) {
        pool->lanes.lane = carve(arena, pool->registry->config.lanes, sizeof(struct lane));
        /* In the worst case every slot is in stock, each in a node of its own. */
        pool->lanes.nodes = carve(arena, 1 + pool->config.capacity, sizeof(struct stock_node));
    }
}

void er_lanes_reset(entreg_pool *pool) {
    pool->lanes = (struct lanes){.lane = pool->lanes.lane, .nodes = pool->lanes.nodes};
    for (uint32_t number = 0; number < pool->registry->config.lanes; number++) {
        pool->lanes.lane[number] = (struct lane){.quota = pool->config.lane_quota};
    }
}

/* ---- Stocks ---- */

static struct slot_mask mask_in_node(const entreg_pool *pool, uint32_t node) {
    return (struct slot_mask){pool->lanes.nodes[node].bits, pool->lanes.nodes[node].group};
}

static void add_to_stock(struct lanes *lanes, struct lane *lane, struct slot_mask mask) {
    const uint32_t node = lanes->free_node != 0 ? lanes->free_node : ++lanes->nodes_used;
    if (node == lanes->free_node) {
        lanes->free_node = lanes->nodes[node].next;
    }
    lanes->nodes[node] = (struct stock_node){mask.bits, mask.group, 0};
    if (lane->unread == 0) {
        lane->oldest = lane->unread = node;
    } else {
        lanes->nodes[lane->newest].next = node;
    }
    lane->newest = node;
    lane->stocked += count_bits(mask.bits);
}

void er_lane_next_mask(const entreg_pool *pool, struct lane *lane) {
    lane->current = mask_in_node(pool, lane->unread);
    lane->unread = pool->lanes.nodes[lane->unread].next;
    prefetch_slots(pool, mask_in_node(pool, lane->unread));
}

/** Frees the slots beyond a quota that was lowered, and the nodes that spawns have used up. */
static void trim_stock(entreg_pool *pool, uint32_t number) {
    struct lanes *lanes = &pool->lanes;
    struct lane *lane = &lanes->lane[number];
    while (lane->stocked > lane->quota) {
        er_alloc_free(pool, mask_of(lane_pop(pool, lanes, number)));
    }
    while (lane->oldest != lane->unread) {
        const uint32_t node = lane->oldest;
        lane->oldest = lanes->nodes[node].next;
        lanes->nodes[node].next = lanes->free_node;
        lanes->free_node = node;
    }
}

/** Raises groups_open until an eighth of the slots below it would still be free with `taken` slots
 *  in use. A group then has several free slots on average, which keeps the search short. */
static void open_groups(entreg_pool *pool, uint32_t taken) {
    const uint32_t slots = pool->config.fixed_slots + taken + taken / 7;
    pool->lanes.groups_open = max_u32(
        pool->lanes.groups_open, divide_up(min_u32(slots, pool->config.capacity), GROUP_SLOTS));
}

/** Precondition: `count` free slots exist below `groups_open`. */
static void stock_lane(entreg_pool *pool, struct lane *lane, uint32_t count) {
    struct lanes *lanes = &pool->lanes;
    const uint32_t first = pool->config.fixed_slots / GROUP_SLOTS;
    for (const uint32_t goal = lane->stocked + count; lane->stocked < goal;) {
        if (lanes->cursor < first || lanes->cursor >= lanes->groups_open) {
            lanes->cursor = first;
        }
        const struct slot_mask mask = er_take_in(pool, lanes->cursor, goal - lane->stocked);
        if (mask.bits != 0) {
            add_to_stock(lanes, lane, mask);
        }
        if (lane->stocked < goal && ++lanes->cursor % SEGMENT_GROUPS == 0) {
            const uint32_t segment = lanes->cursor / SEGMENT_GROUPS;
            er_check_full(pool, segment - 1);
            lanes->cursor = SEGMENT_GROUPS * er_skip_full(pool, segment, segment_count(pool));
        }
    }
}

void er_lanes_refill(entreg_pool *pool) {
    struct lanes *lanes = &pool->lanes;
    const uint32_t lane_count = pool->registry->config.lanes;
    const struct slot_totals totals = er_count_slots(pool);
    lanes->room = totals.room;

    uint32_t unstocked = totals.free;
    uint64_t slots_wanted = 0;
    uint32_t lanes_wanting = 0;
    for (uint32_t number = 0; number < lane_count; number++) {
        const struct lane *lane = &lanes->lane[number];
        trim_stock(pool, number);
        unstocked -= lane->stocked;
        slots_wanted += lane->quota - lane->stocked;
        lanes_wanting += lane->stocked < lane->quota;
    }
    if (lanes_wanting == 0) {
        return;
    }
    uint32_t to_give = slots_wanted < unstocked ? (uint32_t)slots_wanted : unstocked;
    open_groups(pool, pool->unfixed_slots - unstocked + to_give);

    /* If there are too few slots, they are dealt in rounds. Each round offers an equal share, of at
     * least one slot, to each lane that is below its quota. The lane that goes first rotates with
     * the tick count. */
    uint32_t number = (uint32_t)(sync_load(&pool->registry->ticks, RELAXED) % lane_count);
    while (to_give != 0 && lanes_wanting != 0) {
        const uint32_t share =
            slots_wanted <= unstocked ? to_give : max_u32(to_give / lanes_wanting, 1);
        lanes_wanting = 0;
        for (uint32_t step = 0; step < lane_count && to_give != 0; step++) {
            struct lane *lane = &lanes->lane[number];
            const uint32_t count = min_u32(min_u32(share, to_give), lane->quota - lane->stocked);
            stock_lane(pool, lane, count);
            to_give -= count;
            lanes_wanting += lane->stocked < lane->quota;
            number = number + 1 < lane_count ? number + 1 : 0;
        }
    }
}

/* ---- The public calls ---- */

entreg_status entreg_set_lane(entreg_worker *worker, uint32_t lane) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    const uint32_t lane_count = worker->registry->config.lanes;
    if (lane_count == 0 || (lane >= lane_count && lane != ENTREG_NO_LANE)) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    worker->lane = lane;
    return end_call_with(worker, ENTREG_OK);
}

uint32_t entreg_get_lane(const entreg_worker *worker) {
    return worker && is_attached(worker) ? worker->lane : ENTREG_NO_LANE;
}

entreg_status entreg_set_quota(entreg_pool *pool, uint32_t lane, uint32_t quota) {
    if (!pool || lane >= pool->registry->config.lanes || quota > pool->config.capacity) {
        return ENTREG_INVALID;
    }
    pool->lanes.lane[lane].quota = quota;
    pool->lanes.lane[lane].quota_set = true;
    activate_pool(pool);
    return ENTREG_OK;
}

/* ---- Snapshots ---- */

void er_lanes_save(struct snapshot_writer *out, const entreg_pool *pool) {
    const struct lanes *lanes = &pool->lanes;
    put_u32s(out, (const uint32_t[]){lanes->cursor, lanes->groups_open, lanes->room},
             has_lanes(lanes) ? 3 : 0);
    for (uint32_t number = 0; number < pool->registry->config.lanes; number++) {
        const struct lane *lane = &lanes->lane[number];
        put_u32(out, lane->quota);
        if (!out->hashing) {
            put_u32(out, lane->quota_set);
        }
        put_mask(out, lane->current);
        for (uint32_t node = lane->unread; node != 0; node = lanes->nodes[node].next) {
            put_mask(out, mask_in_node(pool, node));
        }
        put_u32(out, END_OF_LIST);
    }
}

static void restore_lane(struct snapshot_reader *in, entreg_pool *pool, struct lane *lane) {
    const uint32_t quota = get_u32(in);
    const bool set = overrides(in, get_was_set(in), quota != pool->config.lane_quota);
    if (expect(in, quota <= pool->config.capacity) && in->applying && set) {
        lane->quota = quota;
        lane->quota_set = true;
    }
    for (struct slot_mask mask; er_get_mask(in, &mask);) {
        expect(in, (mask.bits & slots_below(pool->config.fixed_slots, mask.group)) == 0);
        er_expect_free(in, pool, mask);
        if (in->applying) {
            er_taken_restore(pool, mask);
            add_to_stock(&pool->lanes, lane, mask);
        }
    }
}

void er_lanes_restore(struct snapshot_reader *in, entreg_pool *pool) {
    struct lanes *lanes = &pool->lanes;
    if (!enter_part(in, PART_LANES)) {
        return;
    }
    const uint32_t cursor = get_u32(in);
    const uint32_t groups_open = get_u32(in);
    const uint32_t room = get_u32(in);
    if (expect(in, groups_open <= divide_up(pool->config.capacity, GROUP_SLOTS)) && in->applying) {
        lanes->cursor = cursor;
        lanes->groups_open = groups_open;
        lanes->room = room;
    }
    for (uint32_t number = 0; number < pool->registry->config.lanes; number++) {
        restore_lane(in, pool, &lanes->lane[number]);
    }
    leave_part(in);
}
