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
    parents->reserved = er_requests_carve(table, arena);
    parents->mirrored = er_requests_carve(table, arena);
    er_pages_add(&table->pages, (struct slot_array){(char *)parents->nodes, sizeof *parents->nodes,
                                                    ZEROES, &parents->changed});
    er_pages_add(&table->pages,
                 (struct slot_array){(char *)parents->requests, sizeof *parents->requests, ZEROES,
                                     &parents->changed});
}

void er_parents_carve_unzeroed(struct parents *parents, struct arena *arena) {
    parents->blocks = carve(arena, parents->table->shared.capacity + 1, sizeof *parents->blocks);
}

/* ---- Requests ---- */

void er_parents_on_recycle(const struct parents *parents, const uint32_t *indexes, uint32_t count) {
    atomic64 *const requests = parents->requests;
    for (uint32_t at = 0; at < count; at++) {
        /* Read first, so that a pool in which few entities have parents touches few pages. */
        if (UNLIKELY(sync_load(&requests[indexes[at]], RELAXED) != 0)) {
            sync_store(&requests[indexes[at]], 0, RELAXED);
        }
    }
}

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
    parents_leave_request(parents, entreg_handle_index(child), parent);
    note_if_reserved(parents, entreg_handle_index(child), parent);
    /* A tick may have seen the parent's end meanwhile. No deterministic tick overlaps this call,
     * and there a save must not show whether it came before another lane's kill of the child. */
    if (home && UNLIKELY(home->is_mirror) && !is_lockstep(home)) {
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
    /* [parent] Pairs with parents_leave_request, as in take_requests_in. */
    const uint64_t request = sync_load(&parents->requests[index], ACQUIRE);
    const entreg_handle parent = requested_parent(request);
    const struct slot_table *home = mirror_of(parents->families, parent);
    /* Leave the node alone unless there is a mirror, since an import may be writing it. */
    if (home && !exists(home, parent) &&
        effective_parent(&parents->nodes[index], request) == parent) {
        /* The parent's slot awaits this tick or a later one, so the same request is as stale. */
        sync_cas(&parents->requests[index], request, no_entity(home->tag), RELAXED);
    }
    return home != NULL;
}

/* ---- Questions ---- */

entreg_handle er_parent_of(const struct families *families, entreg_handle child) {
    const struct family_node *node = find_node(families, child);
    return node ? visible_parent(node) : ENTREG_NULL;
}

size_t er_children_of(const struct families *families, entreg_handle parent,
                      entreg_handle *children, size_t room) {
    const struct family_node *node = find_node(families, parent);
    struct family_ref next = node ? first_block_of(node) : NO_BLOCK;
    entreg_handle few[FEW_NUMBERS];
    size_t count = 0;
    while (next.tag != 0 && count + BLOCK_CHILDREN <= FEW_NUMBERS) {
        const struct child_block *block = block_at(families, next);
        UNROLL_8
        for (uint32_t place = 0; place < BLOCK_CHILDREN; place++) {
            few[count] = block->children[place];
            count += block->places >> place & 1;
        }
        next = linked(block, NEXT);
    }
    if (next.tag == 0 && count <= room) {
        er_sort_few(children, few, count);
        return count;
    }
    struct lowest lowest = {children, room, 0};
    for (size_t at = 0; at < count; at++) {
        er_lowest_offer(&lowest, few[at]);
    }
    for (; next.tag != 0; next = linked(block_at(families, next), NEXT)) {
        for (uint64_t places = block_at(families, next)->places; places != 0; count++) {
            er_lowest_offer(&lowest, pop_child(block_at(families, next), &places));
        }
    }
    er_lowest_sort(&lowest);
    return count;
}
