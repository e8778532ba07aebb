#include "base/sort.h"
#include "features/parents_nodes.h"

void er_parents_carve(struct parents *parents, struct families *families, struct slot_table *table,
                      struct sorter *doomed, struct arena *arena) {
    parents->families = families;
    parents->table = table;
    parents->doomed = doomed;
    parents->nodes = carve(arena, table->shared.capacity, sizeof *parents->nodes);
    parents->requests = carve(arena, table->shared.capacity, sizeof *parents->requests);
    parents->in_use = carve(arena, group_count(table), sizeof *parents->in_use);
    parents->changed = er_requests_carve(table, arena);
    parents->imported = er_requests_carve(table, arena);
    er_pages_add(&table->pages, (struct slot_array){(char *)parents->nodes, sizeof *parents->nodes,
                                                    ZEROES, &parents->changed});
    er_pages_add(&table->pages,
                 (struct slot_array){(char *)parents->requests, sizeof *parents->requests, ZEROES,
                                     &parents->changed});
}

/* ---- Requests ---- */

bool er_could_be_parent(const struct families *families, entreg_handle parent) {
    const struct parents *parents = parents_of_slot(families, parent);
    return parents ? entreg_handle_generation(parent) <= parents->table->last_generation
                   : parent == ENTREG_NULL;
}

entreg_status er_parents_request(struct parents *parents, entreg_handle child,
                                 entreg_handle parent) {
    const struct slot_table *home =
        parent != ENTREG_NULL ? parents->families->pools[entreg_handle_tag(parent)].parents->table
                              : NULL;
    if (home && (home->is_mirror ? !exists(home, parent) : is_unissued(home, parent))) {
        return ENTREG_WAITING;
    }
    atomic64 *request = &parents->requests[entreg_handle_index(child)];
    if (is_lockstep(parents->table)) {
        sync_raise(request, ~parent);
    } else {
        /* [parent] Pairs with take_change. */
        sync_store(request, ~parent, RELEASE);
    }
    bitmap_add(&parents->ever_requested, 0, RELAXED);
    if (UNLIKELY(is_reserved(word_state(peek_word(parents->table, entreg_handle_index(child)))))) {
        requests_add(&parents->imported, parents->table, entreg_handle_index(child));
    }
    parents_note_change(parents, entreg_handle_index(child));
    if (home && UNLIKELY(home->is_mirror)) { /* A tick may have seen the parent's end meanwhile. */
        er_await_next_tick(home, entreg_handle_index(parent));
    }
    return ENTREG_OK;
}

void er_parents_weaken(struct parents *parents, uint32_t index) {
    const uint64_t request = sync_load(&parents->requests[index], RELAXED);
    /* Calls only raise a request, so there is no ABA problem. */
    if (request > INT64_MAX && sync_cas(&parents->requests[index], request, ~request, RELAXED)) {
        parents->nodes[index].request_abandoned = false;
    }
}

bool er_parents_forget_departed(struct parents *parents, uint32_t index) {
    /* [parent] Pairs with er_parents_request, as in take_change. */
    const uint64_t request = sync_load(&parents->requests[index], ACQUIRE);
    const entreg_handle parent = effective_parent(&parents->nodes[index], request);
    const struct parents *home = request != 0 ? parents_of_slot(parents->families, parent) : NULL;
    if (home && home->table->is_mirror && entreg_handle_generation(parent) != 0 &&
        !exists(home->table, parent)) {
        /* The parent's slot awaits this tick or a later one, so the same request is as stale. */
        sync_cas(&parents->requests[index], request, no_entity(home->table->tag), RELAXED);
    }
    return request != 0;
}

/* ---- The tick ---- */

/* What the tick has found in a slot. */
struct change {
    uint32_t word;
    uint64_t request;
};

static struct change take_change(const struct parents *parents, uint32_t index) {
    struct change change = {read_word(parents->table, index), 0};
    atomic64 *request = &parents->requests[index];
    if (word_is_live(change.word) && sync_load(request, RELAXED) != 0) {
        /* [parent] Pairs with er_parents_request. Without it a parent that is new could seem to be
         * dead. */
        change.request = sync_swap(request, 0, ACQUIRE);
    }
    return change;
}

static void apply_change(struct parents *parents, uint32_t index, struct change change) {
    struct family_node *node = &parents->nodes[index];
    const uint32_t generation = word_generation(change.word);
    if (node_is_in_use(parents, index) &&
        !exists(parents->table, make_handle(parents->table->tag, index, node->generation))) {
        assign_node(parents, index, 0);
    }
    if (change.request != 0) {
        assign_node(parents, index, generation);
        set_parent(parents, node, effective_parent(node, change.request), PARENT_KEPT);
        join_parent(parents->families, (struct node_name){parents->table->tag, index});
    }
}

/** Starts to fetch the nodes that a change to this slot will write. */
static void prefetch_relatives(const struct parents *parents, uint32_t index, uint64_t request) {
    const struct families *families = parents->families;
    const entreg_handle parent = requested_parent(request);
    const struct parents *other = request != 0 ? parents_of_slot(families, parent) : NULL;
    if (other) {
        PREFETCH(word_at(other->table, entreg_handle_index(parent)));
        PREFETCH_TO_WRITE(node_at(families, name_of(parent)));
    }
    if (node_is_in_use(parents, index)) {
        UNROLL_4
        for (enum family_link link = FIRST_CHILD; link < FAMILY_LINKS; link++) {
            const struct node_name name = linked(&parents->nodes[index], link);
            PREFETCH_TO_WRITE((const void *)((uintptr_t)families->pools[name.tag].nodes +
                                             (name.index & ~IS_FIRST) * sizeof *parents->nodes));
        }
    }
}

void er_parents_apply(struct parents *parents) {
    struct request_taker changed;
    /* Each step goes through a whole batch, so that its cache misses overlap. The atomic operations
     * come first, because each waits for all earlier writes. */
    FOR_EACH_BATCH(changed, &parents->changed) {
        for (uint32_t at = 0; at < changed.count; at++) {
            PREFETCH(word_at(parents->table, changed.slots[at]));
            PREFETCH_TO_WRITE(&parents->requests[changed.slots[at]]);
            PREFETCH_TO_WRITE(&parents->nodes[changed.slots[at]]);
        }
        struct change changes[REQUEST_BATCH + LISTED_BITS_ROOM];
        for (uint32_t at = 0; at < changed.count; at++) {
            changes[at] = take_change(parents, changed.slots[at]);
        }
        for (uint32_t at = 0; at < changed.count; at++) {
            prefetch_relatives(parents, changed.slots[at], changes[at].request);
        }
        for (uint32_t at = 0; at < changed.count; at++) {
            apply_change(parents, changed.slots[at], changes[at]);
        }
    }
}

bool er_families_doom_orphans(struct families *families) {
    bool any = false;
    for (struct node_name name; (name = families->loose[ORPHANS]).tag != 0;) {
        struct family_node *node = node_at(families, name);
        struct parents *parents = families->pools[name.tag].parents;
        if (node->fate == PARENT_DETACHED) {
            leave_list(families, node);
            set_parent(parents, node, ENTREG_NULL, PARENT_KEPT);
        } else {
            leave_family(families, node);
            sorter_add(parents->doomed, name.index);
            activate_table(parents->table);
            any = true;
        }
    }
    return any;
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

/* ---- Questions ---- */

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

entreg_handle er_parent_of(const struct families *families, entreg_handle child) {
    const struct family_node *node = find_node(families, child);
    return node ? visible_parent(node) : ENTREG_NULL;
}

/** Returns the handle of the child `*name`, and moves on to its next sibling. */
static ALWAYS_INLINE entreg_handle pass_child(const struct families *families,
                                              struct node_name *name) {
    const struct family_node *node = node_at(families, *name);
    const entreg_handle child = make_handle(name->tag, name->index, node->generation);
    *name = linked(node, NEXT_SIBLING);
    return child;
}

size_t er_children_of(const struct families *families, entreg_handle parent,
                      entreg_handle *children, size_t room) {
    const struct family_node *node = find_node(families, parent);
    struct node_name next = node ? linked(node, FIRST_CHILD) : NO_NODE;
    entreg_handle few[FEW_NUMBERS];
    size_t count = 0;
    while (next.tag != 0 && count < FEW_NUMBERS) {
        few[count++] = pass_child(families, &next);
    }
    if (next.tag == 0 && count <= room) {
        er_sort_few(children, few, count);
        return count;
    }
    struct lowest lowest = {children, room, 0};
    for (size_t at = 0; at < count; at++) {
        er_lowest_offer(&lowest, few[at]);
    }
    for (; next.tag != 0; count++) {
        er_lowest_offer(&lowest, pass_child(families, &next));
    }
    er_lowest_sort(&lowest);
    return count;
}
