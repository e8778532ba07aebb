/* The nodes of parents and children, and their lists. Only the holder of the `ticking` flag changes
 * them.
 *
 * The PREVIOUS link of a list's first node has the bit IS_FIRST, and names the parent's node. If
 * its tag is 0, its index names one of the loose lists. The link is all zeroes in a node that is in
 * no list. */
#ifndef ENTREG_PARENTS_NODES_H
#define ENTREG_PARENTS_NODES_H

#include "features/parents.h"

#define IS_FIRST (UINT32_C(1) << 31)
#define NO_NODE ((struct node_name){0, 0})

/* ---- Entities ---- */

/** The part of the pool that has the handle's slot, or NULL if there is none or it has no
 *  parents. */
static inline struct parents *parents_of_slot(const struct families *families,
                                              entreg_handle handle) {
    return table_of_slot(families->directory, handle)
               ? families->pools[entreg_handle_tag(handle)].parents
               : NULL;
}

/** Whether the entity is alive, dying or reserved. */
static inline bool exists(const struct slot_table *table, entreg_handle handle) {
    const enum slot_state state = state_of_handle(table, handle);
    return state <= SLOT_DYING || is_reserved(state);
}

/** Whether the slot has yet to reach the handle's generation, so that an entity may still get
 *  it. */
static inline bool is_unissued(const struct slot_table *table, entreg_handle handle) {
    return entreg_handle_generation(handle) >
           max_u32(word_generation(read_word(table, entreg_handle_index(handle))),
                   table->generation_floor);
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

static inline entreg_handle requested_parent(uint64_t request) {
    return request > INT64_MAX ? ~request : request;
}

/** The parent that a request gives the node's entity, if the next tick applies it. */
static inline entreg_handle effective_parent(const struct family_node *node, uint64_t request) {
    return request <= INT64_MAX && node->request_abandoned ? no_entity(entreg_handle_tag(request))
                                                           : requested_parent(request);
}

/** It changes no list. */
static inline void set_parent(struct parents *parents, struct family_node *node,
                              entreg_handle parent, enum parent_fate fate) {
    parents->children -= node->parent != ENTREG_NULL && node->fate != PARENT_DETACHED;
    parents->children += parent != ENTREG_NULL && fate != PARENT_DETACHED;
    node->parent = parent;
    node->fate = (uint8_t)fate;
}

static inline bool node_is_in_use(const struct parents *parents, uint32_t index) {
    return (parents->in_use[index / 64] & bit_at(index)) != 0;
}

/* ---- Links ---- */

static inline struct node_name name_of(entreg_handle handle) {
    return (struct node_name){entreg_handle_tag(handle), entreg_handle_index(handle)};
}

static inline struct family_node *node_at(const struct families *families, struct node_name name) {
    return &families->pools[name.tag].nodes[name.index];
}

static inline struct node_name linked(const struct family_node *node, enum family_link link) {
    return (struct node_name){node->link_tag[link], node->link_index[link]};
}

static inline void set_link(struct family_node *node, enum family_link link, struct node_name to) {
    node->link_tag[link] = (uint16_t)to.tag;
    node->link_index[link] = to.index;
}

static inline bool is_in_list(const struct family_node *node) {
    return (node->link_tag[PREVIOUS] | node->link_index[PREVIOUS]) != 0;
}

/* A list is known by the PREVIOUS link of its first node. */

static inline struct node_name children_list(struct node_name parent) {
    return (struct node_name){parent.tag, parent.index | IS_FIRST};
}

static inline struct node_name loose_list(uint32_t number) {
    return (struct node_name){0, number | IS_FIRST};
}

static inline struct node_name first_in(const struct families *families, struct node_name list) {
    list.index &= ~IS_FIRST;
    return list.tag != 0 ? linked(node_at(families, list), FIRST_CHILD)
                         : families->loose[list.index];
}

/** Makes `node` follow `previous`, which is a node or a list. */
static inline void set_successor(struct families *families, struct node_name previous,
                                 struct node_name node) {
    const enum family_link link = previous.index & IS_FIRST ? FIRST_CHILD : NEXT_SIBLING;
    previous.index &= ~IS_FIRST;
    if (previous.tag != 0) {
        set_link(node_at(families, previous), link, node);
    } else {
        families->loose[previous.index] = node;
    }
}

static inline void leave_list(struct families *families, struct family_node *node) {
    if (is_in_list(node)) {
        const struct node_name previous = linked(node, PREVIOUS);
        const struct node_name next = linked(node, NEXT_SIBLING);
        set_successor(families, previous, next);
        if (next.tag != 0) {
            set_link(node_at(families, next), PREVIOUS, previous);
        }
        set_link(node, PREVIOUS, NO_NODE);
        set_link(node, NEXT_SIBLING, NO_NODE);
    }
}

static inline void move_to_list(struct families *families, struct node_name list,
                                struct node_name name) {
    struct family_node *node = node_at(families, name);
    leave_list(families, node);
    const struct node_name first = first_in(families, list);
    if (first.tag != 0) {
        set_link(node_at(families, first), PREVIOUS, name);
    }
    set_link(node, NEXT_SIBLING, first);
    set_link(node, PREVIOUS, list);
    set_successor(families, list, name);
}

/* ---- Families ---- */

/** Takes a node out of its list, and makes its children orphans. */
static inline void leave_family(struct families *families, struct family_node *node) {
    leave_list(families, node);
    while (node->link_tag[FIRST_CHILD] != 0) {
        move_to_list(families, loose_list(ORPHANS), linked(node, FIRST_CHILD));
    }
}

/** Makes a node describe the slot's entity of this generation, or none if that is 0. Any other
 *  entity that it described is dead. */
static inline void assign_node(struct parents *parents, uint32_t index, uint32_t generation) {
    struct family_node *node = &parents->nodes[index];
    if (node->generation != generation) {
        leave_family(parents->families, node);
        node->generation = generation;
        set_parent(parents, node, ENTREG_NULL, PARENT_KEPT);
        uint64_t *in_use = &parents->in_use[index / 64];
        *in_use = generation != 0 ? *in_use | bit_at(index) : *in_use & ~bit_at(index);
    }
}

/** Puts a child in the list of the parent that its node names, or among the orphans. */
static inline void join_parent(struct families *families, struct node_name child) {
    struct family_node *node = node_at(families, child);
    const entreg_handle parent = node->parent;
    struct parents *parents = parents_of_slot(families, parent);
    if (parent == ENTREG_NULL) {
        leave_list(families, node);
    } else if (parents && exists(parents->table, parent)) {
        assign_node(parents, entreg_handle_index(parent), entreg_handle_generation(parent));
        /* In a restore, a dead child can have been in its own parent's slot. */
        if (node->parent == parent) {
            move_to_list(families, children_list(name_of(parent)), child);
        }
    } else {
        move_to_list(families, loose_list(ORPHANS), child);
    }
}

/** The next tick must look at a node that describes a dead entity. */
static inline void restore_node(struct parents *parents, entreg_handle self) {
    const uint32_t index = entreg_handle_index(self);
    assign_node(parents, index, entreg_handle_generation(self));
    if (!exists(parents->table, self)) {
        er_taken_restore(parents->table, (struct slot_mask){0, index / GROUP_SLOTS});
        parents_note_change(parents, index);
        er_await_next_tick(parents->table, index);
    }
}

#endif
