/* Parents: any worker can request a change, and the tick carries it out.
 *
 * Each slot has a node, and a parent's children form a doubly linked list of nodes, across pools.
 * Only the holder of the `ticking` flag touches the links. A node names the entity that it
 * describes, so a slot's next entity inherits nothing, even if the slot is reused before the tick.
 *
 * A tick has three steps:
 *  1. It visits the slots that have a request or a death. The children of the dead become
 *     *orphans*. A request moves a child to its new parent's list, or to the orphans if that parent
 *     is dead.
 *  2. It marks each orphan as doomed, and makes its children orphans in turn. That needs no
 *     recursion.
 *  3. It kills the doomed in slot order, so that the order of the lists affects nothing.
 *
 * A requester and the tick both look at a slot from inside a section, and recycling clears the
 * slot's request only after the grace period. So a late request never reaches the slot's next
 * entity.
 *
 * A restore can cut a child off from its parent, and a later restore can bring that parent back. So
 * a node keeps its parent's handle until the tick, and a restore only records what became of it. */
#ifndef ENTREG_PARENTS_H
#define ENTREG_PARENTS_H

#include "bitset.h"
#include "slot.h"

/* What a restore has made of a child's parent. Only an orphan's is not PARENT_KEPT. */
enum parent_fate {
    PARENT_KEPT,
    PARENT_ABANDONED, /* its handle may go to another entity, so the tick kills the child */
    PARENT_DETACHED /* it lives in a pool that no longer has parents, so the tick frees the child */
};

/* A call's request is the complement of the parent, so it has bit 63 set. A *weak* request is the
 * parent itself, so any call's request is greater and replaces it. An import leaves weak requests,
 * and a restore makes a request weak if it abandons the parent. 0 is no request. */
static inline entreg_handle requested_parent(uint64_t request) {
    return request & ENTREG_DYING_ ? ~request : request;
}

struct family_node {
    atomic64 request;
    entreg_handle self; /* ENTREG_NULL if the node is unused */
    entreg_handle parent;
    struct family_node *first_child, *next_sibling;
    struct family_node **link_here; /* the pointer to this node in its list, or NULL */
    enum parent_fate fate;
    bool request_abandoned; /* it means something only while the request is weak */
};

/* A pool's part. The registry's part is its list of orphans. */
struct parents {
    struct family_node *nodes; /* NULL in a pool without parents */
    struct bitset changed;     /* slots with a request or a death that the tick has not yet seen */
    struct bitset doomed;      /* it is empty outside a tick */
    struct bitset imported;    /* slots that are, or were, reserved with an import's request */
    uint64_t *in_use; /* a bitmap of the nodes that describe an entity; no trim discards it */
    atomic64 ever_requested; /* until it is set, a restore of other pools need not read the sets */
    bool restored;           /* the restore that is under way has replaced the pool */
};

struct orphans {
    struct family_node *first;
};

static ALWAYS_INLINE void parents_on_recycle(const struct parents *parents, uint32_t index) {
    /* Read first, so that a pool in which few entities have parents touches few pages. */
    if (UNLIKELY(parents->nodes) && sync_load(&parents->nodes[index].request, RELAXED) != 0) {
        sync_store(&parents->nodes[index].request, 0, RELAXED);
    }
}

void er_parents_carve(entreg_pool *pool, struct arena *arena);

/** Takes all of the pool's entities out of their families. Their children in other pools become
 *  orphans. */
void er_parents_reset(entreg_pool *pool);

void er_parents_note_change(const entreg_pool *pool, uint32_t index);
bool er_parents_have_work(const entreg_pool *pool);
uint64_t er_parents_await_tick(const entreg_pool *pool, uint32_t group);
bool er_parents_have_requests(const entreg_pool *pool);
void er_parents_on_tick(entreg_worker *worker);

/* The rest are in parents_snapshot.c. */

void er_parents_save(struct snapshot_writer *out, const entreg_pool *pool);

/** Leaves the pool's children among the orphans. Call er_parents_relink when all pools are
 *  restored. */
void er_parents_restore(struct snapshot_reader *in, entreg_pool *pool);

/** Decides anew what becomes of the children and requests that involve a restored pool. */
void er_parents_relink(entreg_registry *registry);

void er_parents_import(struct snapshot_reader *in, entreg_pool *pool, const struct import_map *map);

#endif
