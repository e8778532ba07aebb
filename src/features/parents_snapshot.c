/* Saving, restoring and importing parents. A snapshot has each child and its parent as the last
 * tick left them, even if they have died since. */
#include "features/parents_nodes.h"

void er_parents_save(struct writer *out, const struct parents *parents) {
    FOR_EACH_USED_GROUP(group, parents->table) {
        for (struct slot_mask left = {parents->in_use[group], group}; left.bits != 0;) {
            const uint32_t index = mask_pop(&left);
            const struct family_node *node = &parents->nodes[index];
            if (visible_parent(node) != ENTREG_NULL) {
                put_u32s(out, (const uint32_t[]){index, node->generation}, 2);
                put_u64(out, visible_parent(node));
            }
        }
    }
    put_u32(out, END_OF_LIST);
}

/** The next tick must look at a node that describes a dead entity. */
static void restore_node(const struct parents *parents, entreg_handle self) {
    const uint32_t index = entreg_handle_index(self);
    assign_node(parents, index, entreg_handle_generation(self));
    if (!exists(parents->table, self)) {
        er_taken_restore(parents->table, (struct slot_mask){0, index / GROUP_SLOTS});
        parents_note_change(parents, index);
    }
}

/** Reads the pair after `child`, which is ENTREG_NULL at first. It returns false at the end. */
static bool next_pair(struct reader *in, uint32_t last_generation, entreg_handle *child,
                      entreg_handle *parent) {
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

void er_parents_restore(struct reader *in, struct parents *parents,
                        const struct restore_marks *marks) {
    for (entreg_handle child = ENTREG_NULL, parent;
         next_pair(in, parents->table->last_generation, &child, &parent);) {
        if (expect(in, entreg_handle_index(child) < marks->extent) && in->applying) {
            restore_node(parents, child);
            parents->nodes[entreg_handle_index(child)].parent = parent;
            move_to_list(parents->families, loose_list(ORPHANS), name_of(child));
        }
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
        const entreg_handle dead_parent = no_entity(map->new_tags[entreg_handle_tag(parent)]);
        if (new_child != ENTREG_NULL && parents_of_slot(parents->families, dead_parent)) {
            const entreg_handle new_parent = er_imported_handle(map, parent, &near_parent);
            const uint32_t index = entreg_handle_index(new_child);
            sync_store(&parents->requests[index],
                       new_parent != ENTREG_NULL ? new_parent : dead_parent, RELAXED);
            parents->nodes[index].request_abandoned = false;
            requests_add(&parents->imported, parents->table, index);
            bitmap_add(&parents->ever_requested, 0, RELAXED);
        }
    }
}

/* ---- After a restore ---- */

static bool is_restored(const struct families *families, const atomic64 *restored, uint32_t tag) {
    return bitmap_has(restored, tag, RELAXED) && table_with_tag(families->directory, tag);
}

static void relink_child(struct families *families, struct node_name child) {
    struct family_node *node = node_at(families, child);
    const entreg_handle parent = node->parent;
    const struct slot_table *table = table_of_slot(families->directory, parent);
    const struct parents *parents = parents_of_slot(families, parent);
    move_to_list(families, loose_list(ORPHANS), child);
    node->fate = PARENT_KEPT;
    if (!parents) {
        node->fate = table && exists(table, parent) ? PARENT_DETACHED : PARENT_KEPT;
        return;
    }
    if (is_unissued(table, parent)) {
        node->fate = PARENT_ABANDONED;
        return;
    }
    /* A parent that has died since the last tick keeps its children until the next one. */
    const uint32_t index = entreg_handle_index(parent);
    const uint32_t generation = entreg_handle_generation(parent);
    if (generation != 0 && index < extent_of(table) && !node_is_in_use(parents, index)) {
        restore_node(parents, parent);
    }
    if (generation != 0 && parents->nodes[index].generation == generation) {
        move_to_list(families, children_list(name_of(parent)), child);
    } else {
        join_parent(families, child);
    }
}

/** Keeps a request from reaching an entity that gets its parent's abandoned handle. */
static void review_request(const struct parents *parents, const atomic64 *restored,
                           uint32_t index) {
    const uint64_t request = sync_load(&parents->requests[index], RELAXED);
    const entreg_handle parent = requested_parent(request);
    const struct parents *other = parents_of_slot(parents->families, parent);
    if (other && bitmap_has(restored, other->table->tag, RELAXED)) {
        const bool abandoned = is_unissued(other->table, parent);
        parents->nodes[index].request_abandoned = abandoned;
        sync_store(&parents->requests[index], abandoned ? parent : request, RELAXED);
    }
}

static void review_requests(const struct parents *parents, const atomic64 *restored) {
    FOR_EACH_REQUEST(index, &parents->changed, extent_of(parents->table)) {
        review_request(parents, restored, index);
    }
    struct request_taker imported;
    FOR_EACH_BATCH(imported, &parents->imported) {
        for (uint32_t at = 0; at < imported.count; at++) {
            const uint32_t index = imported.slots[at];
            if (is_reserved(word_state(peek_word(parents->table, index)))) {
                review_request(parents, restored, index);
                requests_add(&parents->imported, parents->table, index);
            }
        }
    }
}

void er_families_relink(struct families *families, const atomic64 *restored) {
    while (families->loose[ORPHANS].tag != 0) {
        move_to_list(families, loose_list(RELINKING), families->loose[ORPHANS]);
    }
    for (struct node_name child; (child = families->loose[RELINKING]).tag != 0;) {
        const uint32_t parent_tag = entreg_handle_tag(node_at(families, child)->parent);
        if (is_restored(families, restored, child.tag) ||
            is_restored(families, restored, parent_tag)) {
            relink_child(families, child);
        } else {
            move_to_list(families, loose_list(ORPHANS), child);
        }
    }
    for (uint32_t tag = 1; tag < TAGS; tag++) {
        const struct parents *parents = families->pools[tag].parents;
        if (parents && !bitmap_has(restored, tag, RELAXED) &&
            flag_is_set(&parents->ever_requested)) {
            review_requests(parents, restored);
        }
    }
}
