/* Saving, restoring, importing and copying parents. A snapshot has each child and its parent as the
 * last tick left them, even if they have died since. */
#include "features/parents_nodes.h"
#include "slots/array_copy.h"

/* ---- Resetting ---- */

/** A living entity has a request only while it is in `changed`. */
static void forget_requests(struct parents *parents) {
    const struct slot_table *table = parents->table;
    FOR_EACH_BIT(group, table->taken.used,
                 flag_is_set(&parents->ever_requested) ? group_count(table) : 0, RELAXED) {
        struct slot_mask left = {taken_in(&table->taken, group), group};
        left.bits &=
            left.bits != 0 ? ~live_in(table, left) | requests_in(&parents->changed, group) : 0;
        uint32_t indexes[LISTED_BITS_ROOM];
        er_parents_on_recycle(parents, indexes, list_bits(left.bits, group * GROUP_SLOTS, indexes));
    }
    er_requests_clear(&parents->changed);
    er_requests_clear(&parents->reserved);
    er_requests_clear(&parents->mirrored);
    sync_store(&parents->ever_requested, 0, RELAXED);
}

void er_parents_reset(struct parents *parents) {
    FOR_EACH_USED_GROUP(group, parents->table) {
        for (struct slot_mask left = {parents->in_use[group], group}; left.bits != 0;) {
            assign_node(parents, mask_pop(&left), 0);
        }
    }
    er_parents_set_counts(parents, (struct family_counts){0});
    forget_requests(parents);
}

void er_families_erase(struct families *families) {
    families->loose[ORPHANS] = NO_BLOCK;
    for (uint32_t tag = 1; tag < TAGS; tag++) {
        struct parents *parents = families->pools[tag].parents;
        if (parents) {
            FOR_EACH_USED_GROUP(group, parents->table) {
                for (struct slot_mask left = {parents->in_use[group], group}; left.bits != 0;) {
                    parents->nodes[mask_pop(&left)] = (struct family_node){0};
                }
                parents->in_use[group] = 0;
            }
            er_parents_set_counts(parents, (struct family_counts){0});
        }
    }
}

/* ---- Saving and restoring ---- */

void er_parents_save(struct writer *out, const struct parents *parents) {
    enum { CHILD_WORDS = 4 };
    if (is_measuring(out)) {
        put_bytes(out, (uint64_t)parents->counts.children * CHILD_WORDS * sizeof(uint32_t));
    } else {
        FOR_EACH_USED_GROUP(group, parents->table) {
            uint32_t words[GROUP_SLOTS * CHILD_WORDS];
            uint32_t *end = words;
            for (struct slot_mask left = {parents->in_use[group], group}; left.bits != 0;) {
                const uint32_t index = mask_pop(&left);
                const entreg_handle parent = visible_parent(&parents->nodes[index]);
                end[0] = index;
                end[1] = parents->nodes[index].generation;
                end[2] = (uint32_t)parent;
                end[3] = (uint32_t)(parent >> 32);
                end += (size_t)(parent != ENTREG_NULL) * CHILD_WORDS;
            }
            put_u32s(out, words, (uint32_t)(end - words));
        }
    }
    put_u32(out, END_OF_LIST);
}

/** The parent's pool, if it has parents and its slots are final. Pools are restored by rising tag.
 */
static struct parents *restored_earlier(const struct parents *parents, entreg_handle parent) {
    return entreg_handle_tag(parent) <= parents->table->tag
               ? parents_of_slot(parents->families, parent)
               : NULL;
}

static void restore_child(struct parents *parents, entreg_handle child, entreg_handle parent) {
    restore_node(parents, child);
    set_parent(parents, &parents->nodes[entreg_handle_index(child)], parent, PARENT_KEPT);
    const struct parents *other = restored_earlier(parents, parent);
    if (other && handle_resolves(other->table, parent) && handle_resolves(parents->table, child)) {
        join_parent(parents, entreg_handle_index(child));
    } else {
        move_to_list(parents, entreg_handle_index(child), loose_list(RELINKING));
    }
}

/** Reads the pair after `child`, which is ENTREG_NULL at first. It returns false at the end. */
static ALWAYS_INLINE bool next_pair(struct reader *in, uint32_t last_generation,
                                    entreg_handle *child, entreg_handle *parent) {
    const uint32_t least = *child != ENTREG_NULL ? entreg_handle_index(*child) + 1 : 0;
    const uint32_t index = get_u32(in);
    if (index == END_OF_LIST) {
        return false;
    }
    const uint32_t generation = get_u32(in);
    *child = make_handle(in->tag, index, generation);
    *parent = get_u64(in);
    return expect(in, index >= least && index < ENTREG_MAX_CAPACITY && generation != 0 &&
                          generation <= last_generation && *parent != ENTREG_NULL &&
                          *parent <= INT64_MAX);
}

static void prefetch_later_pair(const struct reader *in, const struct parents *parents) {
    enum { PAIR_BYTES = 16, AHEAD = 16 * PAIR_BYTES };
    if (in->end - in->at > AHEAD + PAIR_BYTES) {
        const entreg_handle parent = decode_u64(in->at + AHEAD + sizeof(uint64_t));
        const struct parents *other = restored_earlier(parents, parent);
        if (other) {
            PREFETCH(word_at(other->table, entreg_handle_index(parent)));
            PREFETCH_TO_WRITE(&other->nodes[entreg_handle_index(parent)]);
        }
    }
}

void er_parents_restore(struct reader *in, struct parents *parents,
                        const struct restore_marks *marks) {
    for (entreg_handle child = ENTREG_NULL, parent;
         next_pair(in, parents->table->last_generation, &child, &parent);) {
        if (expect(in, entreg_handle_index(child) < marks->extent) && in->applying) {
            prefetch_later_pair(in, parents);
            restore_child(parents, child, parent);
        }
    }
}

/* ---- Importing ---- */

static void leave_request(struct parents *parents, uint32_t index, uint64_t request) {
    sync_store(&parents->requests[index], request, RELAXED);
    parents->nodes[index].request_abandoned = false;
    bitmap_add(&parents->ever_requested, 0, RELAXED);
    note_if_reserved(parents, index, requested_parent(request));
}

void er_parents_import_one(struct parents *parents, uint32_t index, entreg_handle parent,
                           const struct import_map *map, size_t *near) {
    const entreg_handle dead_parent = no_entity(map->new_tags[entreg_handle_tag(parent)]);
    if (parent != ENTREG_NULL && parents_of_slot(parents->families, dead_parent)) {
        const entreg_handle new_parent = er_imported_handle(map, parent, near);
        leave_request(parents, index, new_parent != ENTREG_NULL ? new_parent : dead_parent);
    } else {
        er_parents_on_recycle(parents, &index, 1);
    }
}

void er_parents_import(struct reader *in, struct parents *parents, const struct import_map *map,
                       uint32_t last_generation) {
    size_t near_child = 0;
    size_t near_parent = 0;
    for (entreg_handle child = ENTREG_NULL, parent;
         next_pair(in, last_generation, &child, &parent);) {
        const entreg_handle new_child =
            in->applying ? er_imported_handle(map, child, &near_child) : ENTREG_NULL;
        if (new_child != ENTREG_NULL) {
            er_parents_import_one(parents, entreg_handle_index(new_child), parent, map,
                                  &near_parent);
        }
    }
}

/* ---- Requests that wait ---- */

struct request er_parents_waiting(const struct parents *parents, uint32_t index) {
    /* [parent] Pairs with parents_leave_request. Without it a save of chosen entities could take a
     * new parent for a dead one. Unchecked: no scenario makes such a save. */
    const uint64_t request = sync_load(&parents->requests[index], ACQUIRE);
    if (request == 0) {
        return (struct request){0};
    }
    return (struct request){request <= INT64_MAX ? WEAK_REQUEST : CALL_REQUEST,
                            effective_parent(&parents->nodes[index], request)};
}

void er_parents_set_waiting(struct parents *parents, uint32_t index, struct request request) {
    leave_request(parents, index, request.kind == WEAK_REQUEST ? request.value : ~request.value);
    parents_note_change(parents, index);
}

/* ---- Copying ---- */

void er_parents_copy_nodes(struct parents *to, const struct parents *from) {
    struct array_copy nodes = {
        to->table, (char *)to->nodes, (const char *)from->nodes, sizeof *to->nodes, 0, 0};
    FOR_EACH_GROUP_OF_EITHER(group, to->table, from->table) {
        er_array_replace(&nodes, (struct slot_mask){from->in_use[group], group}, to->in_use[group]);
        to->in_use[group] = from->in_use[group];
    }
    er_array_flush(&nodes);
    memcpy(to->blocks + 1, from->blocks + 1, from->counts.last_block * sizeof *to->blocks);
    er_parents_set_counts(to, from->counts);
    forget_requests(to);
    er_requests_copy(&to->changed, to->table, &from->changed, extent_of(from->table));
}

void er_families_copy_orphans(struct families *to, const struct families *from) {
    to->loose[ORPHANS] = from->loose[ORPHANS];
    for (struct family_ref next = from->loose[ORPHANS]; next.tag != 0;) {
        const struct child_block *block = block_at(from, next);
        struct parents *parents = to->pools[next.tag].parents;
        for (uint64_t places = block->places; places != 0;) {
            struct family_node *node = node_at(to, ref_of(pop_child(block, &places)));
            set_parent(parents, node, visible_parent(node), PARENT_KEPT);
            if (node->parent == ENTREG_NULL) {
                leave_list(parents, node);
            }
        }
        next = linked(block, NEXT);
    }
}

void er_parents_copy_children(struct parents *to, const struct parents *from) {
    FOR_EACH_USED_GROUP(group, from->table) {
        for (struct slot_mask left = {from->in_use[group], group}; left.bits != 0;) {
            const uint32_t index = mask_pop(&left);
            const struct family_node *node = &from->nodes[index];
            if (visible_parent(node) != ENTREG_NULL) {
                restore_child(to, make_handle(to->table->tag, index, node->generation),
                              visible_parent(node));
            }
        }
    }
}
