/* Deterministic pools: each lane spawns from a stock of its own, which only the tick refills.
 * Nothing is stolen, so nothing that depends on who came first can reach a handle. */
#ifndef ENTREG_LANES_H
#define ENTREG_LANES_H

#include "shards.h"

/* A stock is a queue of runs. Nodes are numbered from 1, and 0 means none. */
struct stock_node {
    uint64_t bits;
    uint32_t group;
    uint32_t next;
};

struct lane {
    _Alignas(CACHE_LINE) struct run current;
    uint32_t stocked; /* slots in `current` and in the nodes from `unread` on */
    uint32_t quota;
    /* The lane moves `unread` on; the tick takes back the nodes from `oldest` up to it. */
    uint32_t oldest, unread, newest;
};

struct lanes {
    struct stock_node *nodes;
    uint32_t nodes_used, spare_node;
    uint32_t cursor;      /* the group that the refill sweeps next */
    uint32_t groups_open; /* it wraps here */
    uint32_t room;        /* the tally's at the last tick, which tells FULL from WAITING */
    struct lane lane[];
};

struct lanes *er_lanes_carve(const entreg_pool *pool, struct block *block);

/** Gives every lane the pool's default quota and no stock, and frees nothing. */
void er_lanes_reset(entreg_pool *pool);

/** Adds claimed slots to the end of a lane's stock. */
void er_lane_stock(struct lanes *lanes, struct lane *lane, struct run run);

/** Brings every stock to its quota, as far as the free slots go. */
void er_lanes_refill(entreg_pool *pool);

void er_lane_next_run(const entreg_pool *pool, struct lane *lane);

/** The lane must have stock. */
static ALWAYS_INLINE uint32_t lane_take(const entreg_pool *pool, struct lane *lane) {
    if (UNLIKELY(lane->current.bits == 0)) {
        er_lane_next_run(pool, lane);
    }
    lane->stocked--;
    return run_pop(&lane->current);
}

#endif
