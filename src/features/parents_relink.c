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

static void make_orphan(struct families *families, struct node_name child, enum parent_fate fate) {
    struct family_node *node = node_at(families, child);
    set_parent(families->pools[child.tag].parents, node, node->parent, fate);
    move_to_list(families, loose_list(ORPHANS), child);
}

static void relink_child(struct families *families, struct node_name child) {
    struct family_node *node = node_at(families, child);
    const entreg_handle parent = node->parent;
    struct parents *parents = parents_of_slot(families, parent);
    if (!parents) {
        make_orphan(families, child,
                    lost_parents(families, parent) ? PARENT_DETACHED : PARENT_KEPT);
        return;
    }
    if (is_unissued(parents->table, parent)) {
        make_orphan(families, child, PARENT_ABANDONED);
        return;
    }
    set_parent(families->pools[child.tag].parents, node, parent, PARENT_KEPT);
    /* A parent that has died since the last tick keeps its children until the next one. */
    const uint32_t index = entreg_handle_index(parent);
    const uint32_t generation = entreg_handle_generation(parent);
    if (generation != 0 && index < extent_of(parents->table) && !node_is_in_use(parents, index)) {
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

enum { RELINK_AHEAD = 16 };

/** Starts to fetch what relinking a child will need, and returns the next child of its list. */
static struct node_name prefetch_parent(const struct families *families, struct node_name child) {
    if (child.tag == 0) {
        return child;
    }
    const struct family_node *node = node_at(families, child);
    const struct parents *parents = parents_of_slot(families, node->parent);
    if (parents) {
        PREFETCH(word_at(parents->table, entreg_handle_index(node->parent)));
        PREFETCH_TO_WRITE(node_at(families, name_of(node->parent)));
    }
    return linked(node, NEXT_SIBLING);
}

void er_families_relink(struct families *families, const atomic64 *restored) {
    while (families->loose[ORPHANS].tag != 0) {
        move_to_list(families, loose_list(RELINKING), families->loose[ORPHANS]);
    }
    struct node_name ahead = families->loose[RELINKING];
    for (uint32_t step = 0; step < RELINK_AHEAD; step++) {
        ahead = prefetch_parent(families, ahead);
    }
    for (struct node_name child; (child = families->loose[RELINKING]).tag != 0;) {
        ahead = prefetch_parent(families, ahead);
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
        if (parents && flag_is_set(&parents->ever_requested)) {
            review_requests(parents, restored);
        }
    }
}
