/* Joining children to their parents again after a restore or a copy. */
#include "features/parents_nodes.h"

static bool is_restored(const struct families *families, const atomic64 *restored, uint32_t tag) {
    return bitmap_has(restored, tag, RELAXED) && table_with_tag(families->directory, tag);
}

/** Whether the entity exists, in a pool that no longer has parents. */
static bool lost_parents(const struct families *families, entreg_handle handle) {
    const struct slot_table *table = table_of_slot(families->directory, handle);
    return table && !parents_of_slot(families, handle) && exists(table, handle);
}

static void make_orphan(struct parents *parents, uint32_t child, enum parent_fate fate) {
    set_parent(parents, &parents->nodes[child], parents->nodes[child].parent, fate);
    move_to_list(parents, child, loose_list(ORPHANS));
}

static void relink_child(struct parents *parents, uint32_t child) {
    struct family_node *node = &parents->nodes[child];
    const entreg_handle parent = node->parent;
    struct parents *other = parents_of_slot(parents->families, parent);
    if (!other) {
        make_orphan(parents, child,
                    lost_parents(parents->families, parent) ? PARENT_DETACHED : PARENT_KEPT);
        return;
    }
    if (is_unissued(other->table, parent)) {
        make_orphan(parents, child, PARENT_ABANDONED);
        return;
    }
    set_parent(parents, node, parent, PARENT_KEPT);
    /* A parent that has died since the last tick keeps its children until the next one. */
    const uint32_t index = entreg_handle_index(parent);
    const uint32_t generation = entreg_handle_generation(parent);
    if (generation != 0 && index < extent_of(other->table) && !node_is_in_use(other, index)) {
        restore_node(other, parent);
    }
    if (generation != 0 && other->nodes[index].generation == generation) {
        move_to_list(parents, child, children_list(ref_of(parent)));
    } else {
        join_parent(parents, child);
    }
}

/** Keeps a request from reaching an entity that gets its parent's abandoned handle. */
static void review_request(const struct parents *parents, const atomic64 *restored,
                           uint32_t index) {
    const uint64_t request = sync_load(&parents->requests[index], RELAXED);
    const entreg_handle parent = requested_parent(request);
    const struct parents *other = parents_of_slot(parents->families, parent);
    const bool is_new = bitmap_has(restored, parents->table->tag, RELAXED);
    if (is_new && lost_parents(parents->families, parent)) {
        sync_store(&parents->requests[index], ~(uint64_t)ENTREG_NULL, RELAXED);
    } else if (other && (is_new || bitmap_has(restored, other->table->tag, RELAXED))) {
        const bool abandoned = is_unissued(other->table, parent);
        parents->nodes[index].request_abandoned = abandoned;
        sync_store(&parents->requests[index], abandoned ? parent : request, RELAXED);
        if (!abandoned && entreg_handle_generation(parent) != 0 && !exists(other->table, parent)) {
            er_await_next_tick(other->table, entreg_handle_index(parent));
        }
    }
}

static void review_requests(const struct parents *parents, const atomic64 *restored) {
    FOR_EACH_REQUEST(index, &parents->changed, extent_of(parents->table)) {
        review_request(parents, restored, index);
    }
    struct request_taker reserved;
    FOR_EACH_BATCH(reserved, &parents->reserved) {
        for (uint32_t at = 0; at < reserved.count; at++) {
            const uint32_t index = reserved.slots[at];
            if (is_reserved(word_state(peek_word(parents->table, index)))) {
                review_request(parents, restored, index);
                requests_add(&parents->reserved, parents->table, index);
            }
        }
    }
}

/** Starts to fetch what relinking the children of a block will need. It may be NO_BLOCK. */
static void prefetch_parents_of(const struct families *families, struct family_ref block) {
    for (uint64_t places = block.tag != 0 ? block_at(families, block)->places : 0; places != 0;) {
        const entreg_handle parent =
            node_at(families, ref_of(pop_child(block_at(families, block), &places)))->parent;
        const struct parents *parents = parents_of_slot(families, parent);
        if (parents) {
            PREFETCH(word_at(parents->table, entreg_handle_index(parent)));
            PREFETCH_TO_WRITE(node_at(families, ref_of(parent)));
        }
    }
}

void er_families_relink(struct families *families, const atomic64 *restored) {
    er_families_move_all(families, loose_list(ORPHANS), loose_list(RELINKING));
    struct family_ref fetched = NO_BLOCK;
    /* Relinking one child can take another out of the list, so look at the list anew each time. */
    for (struct family_ref first; (first = families->loose[RELINKING]).tag != 0;) {
        const struct child_block *block = block_at(families, first);
        if (first.index != fetched.index) {
            prefetch_parents_of(families, linked(block, NEXT));
            fetched = first;
        }
        struct parents *parents = families->pools[first.tag].parents;
        const uint32_t child = entreg_handle_index(pop_child(block, &(uint64_t){block->places}));
        if (is_restored(families, restored, first.tag) ||
            is_restored(families, restored, entreg_handle_tag(parents->nodes[child].parent))) {
            relink_child(parents, child);
        } else {
            move_to_list(parents, child, loose_list(ORPHANS));
        }
    }
    for (uint32_t tag = 1; tag < TAGS; tag++) {
        const struct parents *parents = families->pools[tag].parents;
        if (parents && flag_is_set(&parents->ever_requested)) {
            review_requests(parents, restored);
        }
    }
}
