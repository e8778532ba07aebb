/* The tick's three steps for parents. Each loop goes through a whole batch of slots, so that their
 * cache misses overlap, and so that no branch depends on what has happened to a slot. */
#include "features/parents_nodes.h"

enum { BATCH_ROOM = REQUEST_BATCH + LISTED_BITS_ROOM };

/* What the tick has found in one batch. A slot that has been reused can be in both lists. */
struct family_changes {
    uint32_t death_count, request_count;
    uint32_t deaths[BATCH_ROOM]; /* the slots whose nodes describe a dead entity */
    struct parent_request {
        uint32_t index, generation;
        uint64_t request;
    } requests[BATCH_ROOM];
};

/** Lists the deaths, and every living entity as if it had a request. */
static void find_changes(const struct parents *parents, const struct request_taker *changed,
                         struct family_changes *changes) {
    const struct slot_table *table = parents->table;
    static const struct family_node unused = {0};
    uint32_t deaths = 0;
    uint32_t requests = 0;
    for (uint32_t at = 0; at < changed->count; at++) {
        const uint32_t index = changed->slots[at];
        const uint32_t word = read_word(table, index);
        const uint32_t described =
            (node_is_in_use(parents, index) ? &parents->nodes[index] : &unused)->generation;
        const uint32_t present = word_exists(word) ? word_generation(word) : 0;
        changes->deaths[deaths] = index;
        deaths += (uint32_t)(described != 0) & (uint32_t)(described != present);
        changes->requests[requests] = (struct parent_request){index, present, 0};
        requests += word_is_live(word);
    }
    changes->death_count = deaths;
    changes->request_count = requests;
}

static void take_requests_in(const struct parents *parents, struct family_changes *changes) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < changes->request_count; at++) {
        struct parent_request found = changes->requests[at];
        atomic64 *request = &parents->requests[found.index];
        if (sync_load(request, RELAXED) != 0) {
            /* [parent] Pairs with parents_leave_request. Without it a parent that is new could seem
             * to be dead. */
            found.request = sync_swap(request, 0, ACQUIRE);
            changes->requests[count++] = found;
        }
    }
    changes->request_count = count;
}

static void prefetch_parents(const struct parents *parents, const struct family_changes *changes) {
    for (uint32_t at = 0; at < changes->request_count; at++) {
        const entreg_handle parent = requested_parent(changes->requests[at].request);
        const struct parents *other = parents_of_slot(parents->families, parent);
        if (other) {
            PREFETCH(word_at(other->table, entreg_handle_index(parent)));
            PREFETCH_TO_WRITE(&other->nodes[entreg_handle_index(parent)]);
        }
    }
}

static void remove_the_dead(struct parents *parents, const struct family_changes *changes) {
    for (uint32_t at = 0; at < changes->death_count; at++) {
        const struct family_node *node = &parents->nodes[changes->deaths[at]];
        PREFETCH_TO_WRITE(&parents->blocks[node->position / POSITIONS_IN_BLOCK]);
        prefetch_children(parents->families, first_block_of(node));
    }
    prefetch_parents(parents, changes);
    for (uint32_t at = 0; at < changes->death_count; at++) {
        assign_node(parents, changes->deaths[at], 0);
    }
}

static void join_parents(struct parents *parents, const struct family_changes *changes) {
    for (uint32_t at = 0; at < changes->request_count; at++) {
        const struct parent_request found = changes->requests[at];
        struct family_node *node = &parents->nodes[found.index];
        assign_node(parents, found.index, found.generation);
        set_parent(parents, node, effective_parent(node, found.request), PARENT_KEPT);
        const struct family_node *parent = find_node(parents->families, node->parent);
        if (parent) {
            prefetch_children(parents->families, first_block_of(parent));
        }
    }
    for (uint32_t at = 0; at < changes->request_count; at++) {
        join_parent(parents, changes->requests[at].index);
    }
}

void er_parents_apply(struct parents *parents) {
    struct request_taker changed;
    FOR_EACH_BATCH(changed, &parents->changed) {
        for (uint32_t at = 0; at < changed.count; at++) {
            PREFETCH(word_at(parents->table, changed.slots[at]));
            PREFETCH_TO_WRITE(&parents->requests[changed.slots[at]]);
            PREFETCH_TO_WRITE(&parents->nodes[changed.slots[at]]);
        }
        struct family_changes changes;
        find_changes(parents, &changed, &changes);
        /* The atomic operations come first, because each waits for all earlier writes. */
        take_requests_in(parents, &changes);
        remove_the_dead(parents, &changes);
        join_parents(parents, &changes);
    }
}

/** Starts to fetch the nodes of a block's children, and the block after it. */
static void prefetch_orphans(const struct families *families, struct family_ref next) {
    if (next.tag != 0) {
        const struct child_block *block = block_at(families, next);
        prefetch_children(families, linked(block, NEXT));
        for (uint64_t places = block->places; places != 0;) {
            PREFETCH_TO_WRITE(node_at(families, ref_of(pop_child(block, &places))));
        }
    }
}

void er_families_doom_orphans(struct families *families) {
    for (struct family_ref first; (first = families->loose[ORPHANS]).tag != 0;) {
        struct parents *parents = families->pools[first.tag].parents;
        const struct child_block *block = block_at(families, first);
        prefetch_orphans(families, linked(block, NEXT));
        for (uint64_t places = block->places; places != 0;) {
            const uint32_t index = entreg_handle_index(pop_child(block, &places));
            struct family_node *node = &parents->nodes[index];
            if (node->fate == PARENT_DETACHED) {
                leave_list(parents, node);
                set_parent(parents, node, ENTREG_NULL, PARENT_KEPT);
            } else {
                leave_family(parents, index);
                sorter_add(parents->doomed, index);
            }
        }
        activate_table(parents->table);
    }
}

uint32_t er_parents_take_doomed(struct parents *parents, entreg_handle doomed[SORTED_ROOM]) {
    uint32_t indexes[SORTED_ROOM];
    const uint32_t count = er_sorter_take(parents->doomed, indexes);
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t index = indexes[at];
        PREFETCH_TO_WRITE(word_at(parents->table, index));
        doomed[at] = make_handle(parents->table->tag, index, parents->nodes[index].generation);
        assign_node(parents, index, 0);
    }
    return count;
}
