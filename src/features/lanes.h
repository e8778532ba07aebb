/* Lanes, in a deterministic registry. Each lane spawns from its own stock of free slots, which only
 * the tick refills. No lane takes another's slots, so timing cannot affect a handle. */
#ifndef ENTREG_LANES_H
#define ENTREG_LANES_H

#include "slots/alloc.h"
#include "slots/census.h"
#include "slots/counters.h"
#include "slots/marks.h"

/* A stock is a linked queue of slot masks. Nodes are numbered from 1, and 0 means none. */
struct stock_node {
    uint64_t bits;
    uint32_t group;
    uint32_t next;
};

/* The queue runs from `oldest` to `newest`. Spawns have used the nodes before `unread`, but only
 * the tick may free them, because all lanes share the free list. */
struct lane_queue {
    struct slot_mask current; /* the slots that come next */
    uint32_t stocked; /* how many slots are in `current` and in the nodes from `unread` on */
    uint32_t oldest, unread, newest;
};

enum { PREPARED_SPAWNS = 48 };

struct lane {
    /* Spawns use `prepared`, which has the handles of the queue's first slots. The queue catches up
     * with them only when more are prepared, or in the tick. */
    _Alignas(RECORD_ALIGN) entreg_stock_ stock;
    uint32_t prepared_count;
    struct lane_queue queue;
    uint32_t quota;
    bool quota_set;    /* the quota came from entreg_set_quota, not from the configuration */
    atomic64 spawning; /* a flag, with which a checked build finds two workers in the lane */
    entreg_handle prepared[PREPARED_SPAWNS + ENTREG_SPAWNS_AHEAD_];
};

struct lanes {
    struct lane *lane; /* NULL in an ordinary registry */
    struct stock_node *nodes;
    struct slot_alloc *alloc;
    uint32_t count, default_quota;

    uint32_t nodes_used;  /* the highest node that was ever used */
    uint32_t free_node;   /* the head of a list of nodes to reuse */
    uint32_t cursor;      /* the group that the refill searches next */
    uint32_t groups_open; /* the search wraps round at this group */
    uint32_t room;        /* the unfixed slots that were free or dead at the last tick */
};

static ALWAYS_INLINE bool has_lanes(const struct lanes *lanes) {
    return lanes->lane != NULL;
}

/** How many prepared slots spawns have used. */
static inline uint32_t slots_used(const struct lane *lane) {
    return lane->prepared_count - (uint32_t)(lane->stock.end - lane->stock.next);
}

/** OK if the lane has `count` slots in stock. Otherwise it is the status that the spawn returns. */
static ALWAYS_INLINE entreg_status lane_status(const struct lanes *lanes, uint32_t number,
                                               uint32_t count) {
    const struct lane *lane = &lanes->lane[number];
    if (lane->queue.stocked - slots_used(lane) >= count) {
        return ENTREG_OK;
    }
    return min_u32(lanes->room, lane->quota) < count ? ENTREG_FULL : ENTREG_WAITING;
}

/** Prepares the lane's next slots, when all that were prepared are used. It has some in stock. */
void er_lane_prepare(const struct lanes *lanes, struct lane *lane);

void er_lanes_carve(struct lanes *lanes, struct slot_alloc *alloc, struct arena *arena,
                    uint32_t default_quota);

/** Gives every lane the default quota and an empty stock. It does not free the stocked slots. */
void er_lanes_reset(struct lanes *lanes);

/** Returns false if there is no such lane, or the quota is above the capacity. */
bool er_lanes_set_quota(struct lanes *lanes, uint32_t number, uint32_t quota);

/** Brings every stock up to its quota, as far as there are free slots. */
void er_lanes_refill(struct lanes *lanes, struct slot_totals totals, uint64_t ticks);

void er_lanes_save(struct writer *out, const struct lanes *lanes);
void er_lanes_restore(struct reader *in, struct lanes *lanes, struct restore_marks *marks);
/** `to` has been reset, and has the bitmap of `from`. */
void er_lanes_copy(struct lanes *to, const struct lanes *from);

void er_lanes_validate(const struct lanes *lanes, struct slot_census *census, const char **problem);

#endif
