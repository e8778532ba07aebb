#include "kill.h"
#include "parents_nodes.h"
#include "sort.h"

void er_parents_carve(entreg_pool *pool, struct arena *arena) {
    struct parents *parents = &pool->parents;
    if (pool->config.parents) {
        parents->nodes = carve(arena, pool->config.capacity, sizeof *parents->nodes);
        parents->changed = er_bitset_carve(arena, pool->config.capacity);
        parents->doomed = er_bitset_carve(arena, pool->config.capacity);
        parents->doomed.unshared = true;
        parents->imported = er_bitset_carve(arena, pool->config.capacity);
        parents->in_use = carve(arena, divide_up(pool->config.capacity, 64), sizeof(uint64_t));
        er_trim_add(pool, parents->nodes, sizeof *parents->nodes, ZEROES);
    }
}

void er_parents_note_change(const entreg_pool *pool, uint32_t index) {
    if (pool->config.parents) {
        er_bitset_add(&pool->parents.changed, index);
        activate_pool(pool);
    }
}

bool er_parents_have_work(const entreg_pool *pool) {
    return pool->config.parents && !bitset_is_empty(&pool->parents.changed);
}

uint64_t er_parents_await_tick(const entreg_pool *pool, uint32_t group) {
    return pool->config.parents ? bitset_group(&pool->parents.changed, group) : 0;
}

bool er_parents_have_requests(const entreg_pool *pool) {
    if (!pool->config.parents) {
        return false;
    }
    FOR_EACH_MEMBER(index, &pool->parents.changed, extent_of(pool)) {
        /* A dead entity keeps its request until it is recycled, but no tick will apply it. */
        if (word_is_live(peek_word(pool, index), index) &&
            sync_load(&pool->parents.nodes[index].request, RELAXED) != 0) {
            return true;
        }
    }
    return false;
}

void er_parents_reset(entreg_pool *pool) {
    pool->parents.restored = true;
    if (!pool->config.parents) {
        return;
    }
    /* A node is in use only if its slot is taken, or the tick has yet to see its death. */
    FOR_EACH_TAKEN_SLOT(index, pool) {
        assign_node(pool, index, ENTREG_NULL);
        parents_on_recycle(&pool->parents, index);
    }
    struct bitset_cursor changed = er_bitset_take_all(&pool->parents.changed);
    for (uint32_t index; bitset_pop(&changed, &index);) {
        assign_node(pool, index, ENTREG_NULL);
    }
}

/* ---- The tick ---- */

static void apply_change(entreg_pool *pool, uint32_t index) {
    struct family_node *node = &pool->parents.nodes[index];
    if (node->self != ENTREG_NULL && !exists(pool, node->self)) {
        assign_node(pool, index, ENTREG_NULL);
    }
    const entreg_handle word = read_word(pool, index) & ~ENTREG_DYING_;
    if (word_is_live(word, index) && sync_load(&node->request, RELAXED) != 0) {
        assign_node(pool, index, word);
        /* [parent] Pairs with request_parent. Without it a parent that is new could seem to be
         * dead. */
        const uint64_t request = sync_swap(&node->request, 0, ACQUIRE);
        const entreg_handle parent = requested_parent(request);
        node->parent = request == parent && node->request_abandoned
                           ? no_entity(entreg_handle_tag(parent))
                           : parent;
        node->fate = PARENT_KEPT;
        join_parent(pool->registry, node);
    }
}

static void kill_doomed(entreg_worker *worker, entreg_pool *pool) {
    struct worker_cache *cache = cache_of(pool, worker);
    /* These kills must not wait for the end of the worker's section, as its own lists would. */
    struct kill_lists kills = {0};
    struct bitset_cursor doomed = er_bitset_take_all(&pool->parents.doomed);
    for (uint32_t index; bitset_pop(&doomed, &index);) {
        struct family_node *node = &pool->parents.nodes[index];
        if (!try_kill_into(pool, cache, &kills, node->self)) {
            try_kill_into(pool, cache, &kills, node->self | ENTREG_DYING_);
        }
        assign_node(pool, index, ENTREG_NULL);
    }
    er_dead_flush(pool, home_shard(pool, worker), &kills);
}

void er_parents_on_tick(entreg_worker *worker) {
    entreg_registry *registry = worker->registry;
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (er_parents_have_work(pool)) {
            open_section(worker);
            struct bitset_cursor changed = er_bitset_take_all(&pool->parents.changed);
            for (uint32_t index; bitset_pop(&changed, &index);) {
                apply_change(pool, index);
            }
            close_section(worker);
        }
    }
    if (!registry->orphans.first) {
        return;
    }
    for (struct family_node *node; (node = registry->orphans.first) != NULL;) {
        if (node->fate == PARENT_DETACHED) {
            leave_list(node);
            node->parent = ENTREG_NULL;
            node->fate = PARENT_KEPT;
            continue;
        }
        const entreg_pool *pool = pool_of_slot(registry, node->self);
        leave_family(registry, node);
        bitset_add_unshared(&pool->parents.doomed, entreg_handle_index(node->self));
        activate_pool(pool);
    }
    FOR_EACH_ACTIVE_POOL(pool, registry) {
        if (pool->config.parents) {
            kill_doomed(worker, pool);
        }
    }
}

/* ---- The public calls ---- */

/** Precondition: the caller is in a section. */
static entreg_status request_parent(entreg_pool *pool, entreg_handle child, entreg_handle parent) {
    /* Recycling cleared the request of the slot's previous entity. The acquire in here orders our
     * store after that. */
    if (!handle_resolves(pool, child)) {
        return ENTREG_STALE;
    }
    if (parent != ENTREG_NULL && is_unissued(family_pool(pool->registry, parent), parent)) {
        return ENTREG_WAITING;
    }
    if (is_deterministic(pool->registry)) {
        sync_raise(&node_of(pool, child)->request, ~parent);
    } else {
        /* [parent] Pairs with apply_change. */
        sync_store(&node_of(pool, child)->request, ~parent, RELEASE);
    }
    note_request(pool);
    er_parents_note_change(pool, entreg_handle_index(child));
    return ENTREG_OK;
}

entreg_status entreg_set_parent(entreg_worker *worker, entreg_handle child, entreg_handle parent) {
    if (!begin_call(worker)) {
        return ENTREG_INVALID;
    }
    entreg_pool *pool = pool_of_slot(worker->registry, child);
    const entreg_pool *parents_pool = family_pool(worker->registry, parent);
    const bool could_be_issued =
        parents_pool && entreg_handle_generation(parent) <= parents_pool->last_generation;
    if ((pool && !pool->config.parents) || (parent != ENTREG_NULL && !could_be_issued)) {
        return end_call_with(worker, ENTREG_INVALID);
    }
    open_section(worker);
    const entreg_status status = pool ? request_parent(pool, child, parent) : ENTREG_STALE;
    close_section(worker);
    return end_call_with(worker, status);
}

/** The node that the last tick left for an entity, or NULL. It reads only a node that is in use,
 *  which no trim discards until a tick has seen its entity's death. */
static const struct family_node *find_node(entreg_section section, entreg_handle handle) {
    const entreg_pool *pool =
        may_read(section, NULL) ? family_pool(section.worker->registry, handle) : NULL;
    const uint32_t index = entreg_handle_index(handle);
    return pool && (pool->parents.in_use[index / 64] & bit_at(index)) != 0 &&
                   node_of(pool, handle)->self == handle
               ? node_of(pool, handle)
               : NULL;
}

entreg_handle entreg_parent_of(entreg_section section, entreg_handle child) {
    const struct family_node *node = find_node(section, child);
    return node ? visible_parent(node) : ENTREG_NULL;
}

size_t entreg_children_of(entreg_section section, entreg_handle parent, entreg_handle *children,
                          size_t room) {
    const struct family_node *node = children || room == 0 ? find_node(section, parent) : NULL;
    struct lowest lowest = {children, room, 0};
    size_t count = 0;
    for (node = node ? node->first_child : NULL; node; node = node->next_sibling, count++) {
        er_lowest_offer(&lowest, node->self);
    }
    er_lowest_sort(&lowest);
    return count;
}
