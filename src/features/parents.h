/* Parents: any worker can request a change, and the tick carries it out.
 *
 * Each slot has a node, and a parent's node starts a list of its children, across pools
 * (parents_lists.h). Only the holder of the `ticking` flag touches these. A node names the entity
 * that it describes, so a slot's next entity inherits nothing, even if the slot is reused before
 * the tick.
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
 * entity. A reserved entity's request waits until the entity is published.
 *
 * A restore can cut a child off from its parent, and a later restore can bring that parent back. So
 * a node keeps its parent's handle until the tick, and a restore only records what became of it. */
#ifndef ENTREG_PARENTS_H
#define ENTREG_PARENTS_H

#include "base/sorter.h"
#include "slots/import_map.h"
#include "slots/mirror.h"
#include "slots/requests.h"

/* What a restore has made of a child's parent. Only an orphan's is not PARENT_KEPT. */
enum parent_fate {
    PARENT_KEPT,
    PARENT_ABANDONED, /* its handle may go to another entity, so the tick kills the child */
    PARENT_DETACHED /* it lives in a pool that no longer has parents, so the tick frees the child */
};

/* A node, a block or a list, in any pool. Tag 0 means no node or block. */
struct family_ref {
    uint32_t tag, index;
};

struct family_node {
    entreg_handle parent;
    uint32_t generation;  /* of the entity that it describes, or 0 if it is unused */
    uint32_t position;    /* its block and its place there, or 0 if it is in no list */
    uint32_t first_index; /* with `first_tag`, the first block of its own children */
    uint16_t first_tag;
    uint8_t fate;           /* an enum parent_fate */
    bool request_abandoned; /* it means something only while the request is weak */
};

enum { BLOCK_CHILDREN = 6 };
enum block_link { NEXT, PREVIOUS, BLOCK_LINKS };

/* It takes one cache line. */
struct child_block {
    entreg_handle children[BLOCK_CHILDREN];
    uint32_t link_index[BLOCK_LINKS];
    uint16_t link_tag[BLOCK_LINKS];
    uint32_t places; /* a bit for each element of `children` that is in use; 0 in a free block */
};

struct family_counts {
    uint32_t children;   /* the nodes with a parent that a snapshot would list */
    uint32_t blocks;     /* the blocks that are in lists */
    uint32_t last_block; /* blocks are numbered from 1, and those up to this are in lists or free */
    uint32_t free_block; /* the first of a chain of the free ones, or 0 */
};

/* The lists of children that have no parent's node. Only a restore uses the second. */
enum { ORPHANS, RELINKING, LOOSE_LISTS };

/* The registry's part. */
struct families {
    const struct directory *directory;
    struct family_ref loose[LOOSE_LISTS];
    /* For each tag. Read an entry only after finding the tag's table, or by a node's link. */
    struct family_pool {
        struct family_node *nodes;
        struct child_block *blocks;
        struct parents *parents;
    } pools[TAGS];
};

/* A pool's part. */
struct parents {
    struct families *families; /* NULL in a pool without parents */
    struct slot_table *table;
    struct sorter *doomed;
    struct family_node *nodes;
    struct child_block *blocks;
    struct family_counts counts;
    uint32_t most_blocks; /* no block after this and `last_block` was used since the last trim */
    /* For each slot. A call's request is the complement of the parent, so it has bit 63 set. A
     * *weak* request is the parent itself, so any call's request is greater and replaces it. An
     * import leaves weak requests, and a restore makes a request weak if it abandons the parent. 0
     * is no request. */
    atomic64 *requests;
    uint64_t *in_use; /* a bitmap of the nodes that describe an entity; no trim discards it */
    struct requests changed;  /* slots with a request or a death that the tick has not yet seen */
    struct requests reserved; /* slots that are, or were, reserved with a request */
    struct requests mirrored; /* those of them that may be asking for a parent in a mirror */
    atomic64 ever_requested;  /* while it is 0, a restore need not look for requests */
};

/** `doomed` is a sorter that the tick may use. The memory that the second carves need not be
 *  zeroed. */
void er_parents_carve(struct parents *parents, struct families *families, struct slot_table *table,
                      struct sorter *doomed, struct arena *arena);
void er_parents_carve_unzeroed(struct parents *parents, struct arena *arena);

/** Tells the families of a pool's part, before others can find the pool. It may be NULL. */
static inline void families_set_pool(struct families *families, uint32_t tag,
                                     struct parents *parents) {
    families->pools[tag] = parents ? (struct family_pool){parents->nodes, parents->blocks, parents}
                                   : (struct family_pool){0};
}

static ALWAYS_INLINE void parents_note_change(const struct parents *parents, uint32_t index) {
    requests_add(&parents->changed, parents->table, index);
}

void er_parents_on_recycle(const struct parents *parents, const uint32_t *indexes, uint32_t count);

/** Whether `parent` is ENTREG_NULL, or could be issued by a pool that has parents. */
bool er_could_be_parent(const struct families *families, entreg_handle parent);

/** Precondition: er_could_be_parent holds, the child was live or reserved, and its slot cannot be
 *  freed meanwhile. */
entreg_status er_parents_request(struct parents *parents, entreg_handle child,
                                 entreg_handle parent);

/** All that er_parents_request does if the child is alive, and the parent lives in no mirror. */
static ALWAYS_INLINE void parents_leave_request(struct parents *parents, uint32_t child,
                                                entreg_handle parent) {
    if (is_lockstep(parents->table)) {
        sync_raise(&parents->requests[child], ~parent);
    } else {
        /* [parent] Pairs with take_requests_in. */
        sync_store(&parents->requests[child], ~parent, RELEASE);
    }
    bitmap_add(&parents->ever_requested, 0, RELAXED);
    parents_note_change(parents, child);
}

/** For a deterministic tick, with the same precondition on the slot: makes its request weak. */
void er_parents_weaken(struct parents *parents, uint32_t index);

/** For the tick, with the same precondition on the slot. If its request names a parent that has
 *  left a mirror, this makes it name no entity. It returns whether the next tick must look again.
 */
bool er_parents_forget_departed(struct parents *parents, uint32_t index);

/** The tick's first step. The caller is in a section. */
void er_parents_apply(struct parents *parents);

/** The second step. It activates the pools of the doomed. */
void er_families_doom_orphans(struct families *families);

/** For the third step: writes the next of the doomed, whom the caller must kill, and returns their
 *  number. Call it until that is 0. */
uint32_t er_parents_take_doomed(struct parents *parents, entreg_handle doomed[SORTED_ROOM]);

/** If most of the pool's blocks are free, this moves the others to the front, so that a copy need
 *  not take the rest. Its time is in proportion to the blocks that were freed since it last did. */
void er_parents_compact(struct parents *parents);

/** For the tick: discards the pages after the last block. */
void er_parents_trim(struct parents *parents);

entreg_handle er_parent_of(const struct families *families, entreg_handle child);
size_t er_children_of(const struct families *families, entreg_handle parent,
                      entreg_handle *children, size_t room);

/* These two are in parents_validate.c. Each adds to `unlisted` the nodes and blocks that should be
 * in lists, less those that it finds there. For a whole registry that must come to 0. */
void er_parents_validate(const struct parents *parents, uint64_t *unlisted, const char **problem);
void er_families_validate(const struct families *families, uint64_t *unlisted,
                          const char **problem);

/* The rest are in parents_snapshot.c and parents_relink.c. */

/** Takes all of the pool's entities out of their families. Their children in other pools become
 *  orphans. Call it before the slots are reset. */
void er_parents_reset(struct parents *parents);

/** Erases every node of every pool, which is faster than resetting them one at a time. */
void er_families_erase(struct families *families);

void er_parents_save(struct writer *out, const struct parents *parents);

/** It may leave children in no family. Call er_families_relink when all pools are
 *  restored. */
void er_parents_restore(struct reader *in, struct parents *parents,
                        const struct restore_marks *marks);

/** Decides anew what becomes of the children and requests that involve a pool whose tag is in the
 *  bitmap `restored`. */
void er_families_relink(struct families *families, const atomic64 *restored);

/** `last_generation` is that of the saved pool. */
void er_parents_import(struct reader *in, struct parents *parents, const struct import_map *map,
                       uint32_t last_generation);

/** Leaves a weak request on a reserved slot. `parent` is a saved handle, or ENTREG_NULL. `near` is
 *  for the search in the map. */
void er_parents_import_one(struct parents *parents, uint32_t index, entreg_handle parent,
                           const struct import_map *map, size_t *near);

/* The request of an entity that is live or PENDING. */
struct request er_parents_waiting(const struct parents *parents, uint32_t index);
void er_parents_set_waiting(struct parents *parents, uint32_t index, struct request request);

/* A copy of all the pools that have parents takes the nodes as they are, before the slots, and at
 * last the orphans. A copy of some pools resets each, and after the slots it takes the children as
 * a restore does. Neither takes the requests. */
void er_parents_copy_nodes(struct parents *to, const struct parents *from);
void er_families_copy_orphans(struct families *to, const struct families *from);
void er_parents_copy_children(struct parents *to, const struct parents *from);

#endif
