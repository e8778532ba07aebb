/* The lists of children. Only the holder of the `ticking` flag changes them.
 *
 * A list is a doubly linked chain of blocks, each a cache line with up to six children. So reading
 * a family takes one cache miss for each six. A block belongs to the pool of its children, and is
 * freed with the last of them. So a pool never needs more blocks than it has slots, and leaves none
 * behind in the lists of other pools.
 *
 * A list's own reference has the bit IS_LIST, and otherwise that of the parent's node. If its tag
 * is 0, its index names one of the loose lists. It is the PREVIOUS link of the first block. */
#ifndef ENTREG_PARENTS_LISTS_H
#define ENTREG_PARENTS_LISTS_H

#include "features/parents.h"

#define IS_LIST (UINT32_C(1) << 31)
#define NO_BLOCK ((struct family_ref){0, 0})

enum { ALL_PLACES = (1 << BLOCK_CHILDREN) - 1, POSITIONS_IN_BLOCK = 8 };

/* A new child looks for a free place in this many blocks, which keeps a small family compact. */
enum { SEARCHED_BLOCKS = 3 };

/* ---- References ---- */

static inline struct family_ref ref_of(entreg_handle handle) {
    return (struct family_ref){entreg_handle_tag(handle), entreg_handle_index(handle)};
}

static inline struct family_node *node_at(const struct families *families, struct family_ref node) {
    return &families->pools[node.tag].nodes[node.index];
}

static inline struct child_block *block_at(const struct families *families,
                                           struct family_ref block) {
    return &families->pools[block.tag].blocks[block.index];
}

static inline struct family_ref children_list(struct family_ref parent) {
    return (struct family_ref){parent.tag, parent.index | IS_LIST};
}

static inline struct family_ref loose_list(uint32_t number) {
    return (struct family_ref){0, number | IS_LIST};
}

/* ---- Chains of blocks ---- */

static inline struct family_ref first_block_of(const struct family_node *parent) {
    return (struct family_ref){parent->first_tag, parent->first_index};
}

static inline struct family_ref first_block_in(const struct families *families,
                                               struct family_ref list) {
    list.index &= ~IS_LIST;
    return list.tag != 0 ? first_block_of(node_at(families, list)) : families->loose[list.index];
}

static inline struct family_ref linked(const struct child_block *block, enum block_link link) {
    return (struct family_ref){block->link_tag[link], block->link_index[link]};
}

static inline void set_link(struct child_block *block, enum block_link link, struct family_ref to) {
    block->link_tag[link] = (uint16_t)to.tag;
    block->link_index[link] = to.index;
}

/** Makes `next`, which may be NO_BLOCK, follow `previous`, which is a block or a list. */
static inline void link_blocks(struct families *families, struct family_ref previous,
                               struct family_ref next) {
    if (next.tag != 0) {
        set_link(block_at(families, next), PREVIOUS, previous);
    }
    if (!(previous.index & IS_LIST)) {
        set_link(block_at(families, previous), NEXT, next);
    } else if (previous.tag != 0) {
        struct family_node *parent =
            node_at(families, (struct family_ref){previous.tag, previous.index & ~IS_LIST});
        parent->first_tag = (uint16_t)next.tag;
        parent->first_index = next.index;
    } else {
        families->loose[previous.index & ~IS_LIST] = next;
    }
}

/** Starts to fetch a block, which may be NO_BLOCK. */
static inline void prefetch_children(const struct families *families, struct family_ref block) {
    PREFETCH_TO_WRITE((const void *)((uintptr_t)families->pools[block.tag].blocks +
                                     block.index * sizeof(struct child_block)));
}

/** Puts all the blocks of one list at the front of another. */
void er_families_move_all(struct families *families, struct family_ref from, struct family_ref to);

/* ---- Children ---- */

static inline bool is_in_list(const struct family_node *node) {
    return node->position != 0;
}

/** Removes one child from `*places`, which are some of the block's, and returns it. */
static inline entreg_handle pop_child(const struct child_block *block, uint64_t *places) {
    return block->children[pop_bit(places)];
}

static inline void leave_list(struct parents *parents, struct family_node *node) {
    if (is_in_list(node)) {
        const uint32_t number = node->position / POSITIONS_IN_BLOCK;
        struct child_block *block = &parents->blocks[number];
        block->places &= ~(UINT32_C(1) << node->position % POSITIONS_IN_BLOCK);
        node->position = 0;
        if (block->places == 0) {
            link_blocks(parents->families, linked(block, PREVIOUS), linked(block, NEXT));
            block->link_index[NEXT] = parents->counts.free_block;
            parents->counts.free_block = number;
            parents->counts.blocks--;
        }
    }
}

/** Puts an empty block of the pool at the front of a list, and returns its number. */
uint32_t er_parents_add_block(struct parents *parents, struct family_ref list);

/** Replaces the counts, as a reset or a copy does. */
void er_parents_set_counts(struct parents *parents, struct family_counts counts);

/** The number of a block of the pool that is in the list and has a free place. */
static inline uint32_t block_with_room(struct parents *parents, struct family_ref list) {
    struct family_ref next = first_block_in(parents->families, list);
    for (uint32_t step = 0; step < SEARCHED_BLOCKS && next.tag != 0; step++) {
        const struct child_block *block = block_at(parents->families, next);
        if (next.tag == parents->table->tag && block->places != ALL_PLACES) {
            return next.index;
        }
        next = linked(block, NEXT);
    }
    return er_parents_add_block(parents, list);
}

static inline void move_to_list(struct parents *parents, uint32_t index, struct family_ref list) {
    struct family_node *node = &parents->nodes[index];
    leave_list(parents, node);
    const uint32_t number = block_with_room(parents, list);
    struct child_block *block = &parents->blocks[number];
    const uint32_t place = entreg_lowest_bit_(~block->places);
    block->places |= UINT32_C(1) << place;
    block->children[place] = make_handle(parents->table->tag, index, node->generation);
    node->position = number * POSITIONS_IN_BLOCK + place;
}

#endif
