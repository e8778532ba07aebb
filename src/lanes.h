/* Lanes, in a deterministic registry. Each lane spawns from its own stock of free slots, which only
 * the tick refills. No lane takes another's slots, so timing cannot affect a handle. */
#ifndef ENTREG_LANES_H
#define ENTREG_LANES_H

#include "arena.h"
#include "slot.h"

/* A stock is a linked queue of slot masks. Nodes are numbered from 1, and 0 means none. */
struct stock_node {
    uint64_t bits;
    uint32_t group;
    uint32_t next;
};

struct lane {
    _Alignas(RECORD_ALIGN) struct slot_mask current; /* the slots that the next spawns get */
    uint32_t stocked; /* how many slots are in `current` and in the nodes from `unread` on */
    uint32_t quota;
    bool quota_set; /* the quota came from entreg_set_quota, not from the configuration */
    /* The queue runs from `oldest` to `newest`. Spawns have used the nodes before `unread`, but
     * only the tick may free them, because all lanes share the free list. */
    uint32_t oldest, unread, newest;
    atomic64 spawning; /* a flag, with which a checked build finds two workers in the lane */
};

struct lanes {
    struct lane *lane; /* NULL in an ordinary registry */
    struct stock_node *nodes;
    uint32_t nodes_used;  /* the highest node that was ever used */
    uint32_t free_node;   /* the head of a list of nodes to reuse */
    uint32_t cursor;      /* the group that the refill searches next */
    uint32_t groups_open; /* the search wraps round at this group */
    uint32_t room;        /* the unfixed slots that were free or dead at the last tick */
};

static ALWAYS_INLINE bool has_lanes(const struct lanes *lanes) {
    return lanes->lane != NULL;
}

/** OK if the lane has `count` slots in stock. Otherwise it is the status that the spawn returns. */
static ALWAYS_INLINE entreg_status lane_status(const struct lanes *lanes, uint32_t number,
                                               uint32_t count) {
    const struct lane *lane = &lanes->lane[number];
    if (lane->stocked >= count) {
        return ENTREG_OK;
    }
    return min_u32(lanes->room, lane->quota) < count ? ENTREG_FULL : ENTREG_WAITING;
}

void er_lane_next_mask(const entreg_pool *pool, struct lane *lane);

/** Precondition: the lane has a slot in stock. */
static ALWAYS_INLINE uint32_t lane_pop(const entreg_pool *pool, struct lanes *lanes,
                                       uint32_t number) {
    struct lane *lane = &lanes->lane[number];
    if (UNLIKELY(lane->current.bits == 0)) {
        er_lane_next_mask(pool, lane);
    }
    lane->stocked--;
    return mask_pop(&lane->current);
}

const char *er_lanes_problem(const entreg_registry *registry, const entreg_pool_config *config);
void er_lanes_carve(entreg_pool *pool, struct arena *arena);

/** Gives every lane the default quota and an empty stock. It does not free the stocked slots. */
void er_lanes_reset(entreg_pool *pool);

/** Brings every stock up to its quota, as far as there are free slots. */
void er_lanes_refill(entreg_pool *pool);

void er_lanes_save(struct snapshot_writer *out, const entreg_pool *pool);
void er_lanes_restore(struct snapshot_reader *in, entreg_pool *pool);

#endif
