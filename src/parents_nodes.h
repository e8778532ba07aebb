/* The nodes of parents and children, and their lists. Only the holder of the `ticking` flag changes
 * them. */
#ifndef ENTREG_PARENTS_NODES_H
#define ENTREG_PARENTS_NODES_H

#include "slot_table.h"

/** The pool of the handle's slot, or NULL if there is none or it has no parents. */
static inline entreg_pool *family_pool(const entreg_registry *registry, entreg_handle handle) {
    entreg_pool *pool = pool_of_slot(registry, handle);
    return pool && pool->config.parents ? pool : NULL;
}

static inline struct family_node *node_of(const entreg_pool *pool, entreg_handle handle) {
    return &pool->parents.nodes[entreg_handle_index(handle)];
}

/** Whether the entity is alive, dying or reserved. */
static inline bool exists(const entreg_pool *pool, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    const uint64_t word = peek_word(pool, index);
    return handle_in(pool, index, word) == handle &&
           (word_is_live(word, index) || is_reserved(word_state(word, index)));
}

/** Whether the slot has yet to reach the handle's generation, so that an entity may still get it.
 */
static inline bool is_unissued(const entreg_pool *pool, entreg_handle handle) {
    return entreg_handle_generation(handle) >
           max_u32(word_generation(read_word(pool, entreg_handle_index(handle))),
                   pool->generation_floor);
}

/** No entity has generation 0, so this stands for a parent that is dead. */
static inline entreg_handle no_entity(uint32_t tag) {
    return make_handle(tag, 0, 0);
}

/** The parent as entreg_parent_of and a snapshot give it. */
static inline entreg_handle visible_parent(const struct family_node *node) {
    if (node->fate == PARENT_ABANDONED) {
        return no_entity(entreg_handle_tag(node->parent));
    }
    return node->fate == PARENT_DETACHED ? ENTREG_NULL : node->parent;
}

static inline void note_request(entreg_pool *pool) {
    if (!flag_is_set(&pool->parents.ever_requested)) {
        sync_store(&pool->parents.ever_requested, 1, RELAXED);
    }
}

static inline void leave_list(struct family_node *node) {
    if (node->link_here) {
        *node->link_here = node->next_sibling;
        if (node->next_sibling) {
            node->next_sibling->link_here = node->link_here;
        }
        node->link_here = NULL;
        node->next_sibling = NULL;
    }
}

static inline void move_to_list(struct family_node **list, struct family_node *node) {
    leave_list(node);
    node->next_sibling = *list;
    if (*list) {
        (*list)->link_here = &node->next_sibling;
    }
    *list = node;
    node->link_here = list;
}

/** Takes a node out of its list, and makes its children orphans. */
static inline void leave_family(entreg_registry *registry, struct family_node *node) {
    leave_list(node);
    while (node->first_child) {
        move_to_list(&registry->orphans.first, node->first_child);
    }
}

/** Makes a node describe `self`, which may be ENTREG_NULL. Any other entity that it described is
 *  dead. */
static inline void assign_node(const entreg_pool *pool, uint32_t index, entreg_handle self) {
    struct family_node *node = &pool->parents.nodes[index];
    if (node->self != self) {
        leave_family(pool->registry, node);
        node->self = self;
        node->parent = ENTREG_NULL;
        node->fate = PARENT_KEPT;
        uint64_t *in_use = &pool->parents.in_use[index / 64];
        *in_use = self != ENTREG_NULL ? *in_use | bit_at(index) : *in_use & ~bit_at(index);
    }
}

static inline void join_parent(entreg_registry *registry, struct family_node *node) {
    const entreg_pool *pool = family_pool(registry, node->parent);
    if (node->parent == ENTREG_NULL) {
        leave_list(node);
    } else if (pool && exists(pool, node->parent)) {
        const entreg_handle parent = node->parent;
        assign_node(pool, entreg_handle_index(parent), parent);
        /* In a restore, a dead child can have been in its own parent's slot. */
        if (node->parent == parent) {
            move_to_list(&node_of(pool, parent)->first_child, node);
        }
    } else {
        move_to_list(&registry->orphans.first, node);
    }
}

#endif
