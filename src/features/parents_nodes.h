/* The nodes of parents and children. Only the holder of the `ticking` flag changes them. */
#ifndef ENTREG_PARENTS_NODES_H
#define ENTREG_PARENTS_NODES_H

#include "features/parents_lists.h"

/* ---- Entities ---- */

/** The part of the pool that has the handle's slot, or NULL if there is none or it has no
 *  parents. */
static inline struct parents *parents_of_slot(const struct families *families,
                                              entreg_handle handle) {
    return table_of_slot(families->directory, handle)
               ? families->pools[entreg_handle_tag(handle)].parents
               : NULL;
}

static inline bool word_exists(uint32_t word) {
    return (uint32_t)word_is_live(word) | (uint32_t)(word >= make_word(SLOT_RESERVED, 0));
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

/** The mirror that a parent is of, or NULL. It is also NULL for what no_entity returns. */
static inline const struct slot_table *mirror_of(const struct families *families,
                                                 entreg_handle parent) {
    const struct slot_table *table = table_of_slot(families->directory, parent);
    return table && table->is_mirror && entreg_handle_generation(parent) != 0 ? table : NULL;
}

/** Call it after leaving a request. That of a reserved slot can outlast ticks and restores. */
static inline void note_if_reserved(const struct parents *parents, uint32_t index,
                                    entreg_handle parent) {
    if (is_reserved(word_state(peek_word(parents->table, index)))) {
        requests_add(&parents->reserved, parents->table, index);
        if (mirror_of(parents->families, parent)) {
            requests_add(&parents->mirrored, parents->table, index);
        }
    }
}

/** It changes no list. */
static inline void set_parent(struct parents *parents, struct family_node *node,
                              entreg_handle parent, enum parent_fate fate) {
    parents->counts.children -= node->parent != ENTREG_NULL && node->fate != PARENT_DETACHED;
    parents->counts.children += parent != ENTREG_NULL && fate != PARENT_DETACHED;
    node->parent = parent;
    node->fate = (uint8_t)fate;
}

static inline bool node_is_in_use(const struct parents *parents, uint32_t index) {
    return (parents->in_use[index / 64] & bit_at(index)) != 0;
}

/** The node that the last tick left for an entity, or NULL. It reads only a node that is in use,
 *  which no trim discards until a tick has seen its entity's death. */
static ALWAYS_INLINE const struct family_node *find_node(const struct families *families,
                                                         entreg_handle handle) {
    const struct parents *parents = parents_of_slot(families, handle);
    const uint32_t index = entreg_handle_index(handle);
    return parents && node_is_in_use(parents, index) &&
                   parents->nodes[index].generation == entreg_handle_generation(handle)
               ? &parents->nodes[index]
               : NULL;
}

/* ---- Families ---- */

/** Takes a node out of its list, and makes its children orphans. */
static inline void leave_family(struct parents *parents, uint32_t index) {
    leave_list(parents, &parents->nodes[index]);
    if (parents->nodes[index].first_tag != 0) {
        er_families_move_all(parents->families,
                             children_list((struct family_ref){parents->table->tag, index}),
                             loose_list(ORPHANS));
    }
}

/** Makes a node describe the slot's entity of this generation, or none if that is 0. Any other
 *  entity that it described is dead. */
static inline void assign_node(struct parents *parents, uint32_t index, uint32_t generation) {
    struct family_node *node = &parents->nodes[index];
    if (node->generation != generation) {
        leave_family(parents, index);
        node->generation = generation;
        set_parent(parents, node, ENTREG_NULL, PARENT_KEPT);
        uint64_t *in_use = &parents->in_use[index / 64];
        *in_use = generation != 0 ? *in_use | bit_at(index) : *in_use & ~bit_at(index);
    }
}

/** Puts a child in the list of the parent that its node names, or among the orphans. */
static inline void join_parent(struct parents *parents, uint32_t index) {
    struct family_node *node = &parents->nodes[index];
    const entreg_handle parent = node->parent;
    struct parents *other = parents_of_slot(parents->families, parent);
    if (parent == ENTREG_NULL) {
        leave_list(parents, node);
    } else if (other && exists(other->table, parent)) {
        assign_node(other, entreg_handle_index(parent), entreg_handle_generation(parent));
        /* In a restore, a dead child can have been in its own parent's slot. */
        if (node->parent == parent) {
            move_to_list(parents, index, children_list(ref_of(parent)));
        }
    } else {
        move_to_list(parents, index, loose_list(ORPHANS));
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
