/* Saving, restoring and importing parents. A snapshot has each child and its parent as the last
 * tick left them, even if they have died since. */
#include "import.h"
#include "parents_nodes.h"
#include "snapshot_reader.h"

void er_parents_save(struct snapshot_writer *out, const entreg_pool *pool) {
    if (!pool->config.parents) {
        return;
    }
    FOR_EACH_USED_GROUP(group, pool) {
        struct slot_mask used = {taken_in(&pool->taken, group) | er_parents_await_tick(pool, group),
                                 group};
        while (used.bits != 0) {
            const uint32_t index = mask_pop(&used);
            const struct family_node *node = &pool->parents.nodes[index];
            if (visible_parent(node) != ENTREG_NULL) {
                put_u32(out, index);
                put_u32(out, entreg_handle_generation(node->self));
                put_u64(out, visible_parent(node));
            }
        }
    }
    put_u32(out, END_OF_LIST);
}

/** The next tick must look at a node that describes a dead entity. */
static void restore_node(entreg_pool *pool, entreg_handle self) {
    assign_node(pool, entreg_handle_index(self), self);
    if (!exists(pool, self)) {
        er_parents_note_change(pool, entreg_handle_index(self));
    }
}

/** Reads the pair after `child`, which is ENTREG_NULL at first. It returns false at the end. */
static bool next_pair(struct snapshot_reader *in, entreg_handle *child, entreg_handle *parent) {
    const uint32_t least = *child != ENTREG_NULL ? entreg_handle_index(*child) + 1 : 0;
    const uint32_t index = get_u32(in);
    if (index == END_OF_LIST) {
        leave_part(in);
        return false;
    }
    const uint32_t generation = get_u32(in);
    *child = make_handle(in->pool.tag, index, generation);
    *parent = get_u64(in);
    return expect(in, index >= least && index < ENTREG_MAX_CAPACITY && generation != 0 &&
                          generation <= low_bits(in->pool.generation_bits) &&
                          *parent != ENTREG_NULL && *parent < ENTREG_DYING_);
}

void er_parents_restore(struct snapshot_reader *in, entreg_pool *pool) {
    if (!pool->config.parents || !enter_part(in, PART_PARENTS)) {
        return;
    }
    for (entreg_handle child = ENTREG_NULL, parent; next_pair(in, &child, &parent);) {
        if (expect(in, entreg_handle_index(child) < in->extent) && in->applying) {
            restore_node(pool, child);
            node_of(pool, child)->parent = parent;
            move_to_list(&pool->registry->orphans.first, node_of(pool, child));
        }
    }
}

void er_parents_import(struct snapshot_reader *in, entreg_pool *pool,
                       const struct import_map *map) {
    if (!pool->config.parents || !enter_part(in, PART_PARENTS)) {
        return;
    }
    for (entreg_handle child = ENTREG_NULL, parent; next_pair(in, &child, &parent);) {
        const entreg_handle new_child = in->applying ? er_imported_handle(map, child) : ENTREG_NULL;
        const entreg_pool *parents_pool =
            pool_with_tag(pool->registry, map->new_tags[entreg_handle_tag(parent)]);
        if (new_child != ENTREG_NULL && parents_pool && parents_pool->config.parents) {
            const entreg_handle new_parent = er_imported_handle(map, parent);
            sync_store(&node_of(pool, new_child)->request,
                       new_parent != ENTREG_NULL ? new_parent : no_entity(parents_pool->config.tag),
                       RELAXED);
            node_of(pool, new_child)->request_abandoned = false;
            er_bitset_add(&pool->parents.imported, entreg_handle_index(new_child));
            note_request(pool);
        }
    }
}

/* ---- After a restore ---- */

static bool is_restored(const entreg_registry *registry, entreg_handle handle) {
    const entreg_pool *pool = pool_with_tag(registry, entreg_handle_tag(handle));
    return pool && pool->parents.restored;
}

static void relink_child(entreg_registry *registry, struct family_node *node) {
    entreg_pool *pool = pool_of_slot(registry, node->parent);
    move_to_list(&registry->orphans.first, node);
    node->fate = PARENT_KEPT;
    if (!pool || !pool->config.parents) {
        node->fate = pool && exists(pool, node->parent) ? PARENT_DETACHED : PARENT_KEPT;
        return;
    }
    if (is_unissued(pool, node->parent)) {
        node->fate = PARENT_ABANDONED;
        return;
    }
    /* A parent that has died since the last tick keeps its children until the next one. */
    if (node->parent != no_entity(pool->config.tag) &&
        entreg_handle_index(node->parent) < extent_of(pool) &&
        node_of(pool, node->parent)->self == ENTREG_NULL) {
        restore_node(pool, node->parent);
    }
    if (node_of(pool, node->parent)->self == node->parent) {
        move_to_list(&node_of(pool, node->parent)->first_child, node);
    } else {
        join_parent(registry, node);
    }
}

/** Keeps a request from reaching an entity that gets its parent's abandoned handle. */
static void review_request(const entreg_registry *registry, struct family_node *node) {
    const uint64_t request = sync_load(&node->request, RELAXED);
    const entreg_handle parent = requested_parent(request);
    const entreg_pool *pool = family_pool(registry, parent);
    if (pool && pool->parents.restored) {
        node->request_abandoned = is_unissued(pool, parent);
        sync_store(&node->request, node->request_abandoned ? parent : request, RELAXED);
    }
}

static void review_requests(const entreg_pool *pool) {
    FOR_EACH_MEMBER(index, &pool->parents.changed, extent_of(pool)) {
        review_request(pool->registry, &pool->parents.nodes[index]);
    }
    struct bitset_cursor imported = er_bitset_take_all(&pool->parents.imported);
    for (uint32_t index; bitset_pop(&imported, &index);) {
        if (is_reserved(word_state(peek_word(pool, index), index))) {
            review_request(pool->registry, &pool->parents.nodes[index]);
            er_bitset_add(&pool->parents.imported, index);
        }
    }
}

void er_parents_relink(entreg_registry *registry) {
    struct family_node *waiting = NULL;
    while (registry->orphans.first) {
        move_to_list(&waiting, registry->orphans.first);
    }
    while (waiting) {
        if (is_restored(registry, waiting->self) || is_restored(registry, waiting->parent)) {
            relink_child(registry, waiting);
        } else {
            move_to_list(&registry->orphans.first, waiting);
        }
    }
    FOR_EACH_POOL(pool, registry) {
        if (flag_is_set(&pool->parents.ever_requested) && !pool->parents.restored) {
            review_requests(pool);
        }
    }
    FOR_EACH_POOL(pool, registry) {
        pool->parents.restored = false;
    }
}
