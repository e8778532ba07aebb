/* Parents. The model keeps no lists: each slot notes a child and its parent, and a scan finds the
 * rest. */
#include "model.h"

static bool has_parents(const struct pool *pool) {
    return pool && pool->config.parents;
}

static bool exists(entreg_handle parent) {
    return has_parents(pool_of(parent)) && (resolves(slot_of(parent)) || slot_if(parent, RESERVED));
}

/** The handle that stands for a parent whose own handle is abandoned. */
static entreg_handle nobody_in(entreg_handle parent) {
    return make_handle(entreg_handle_tag(parent), 0, 0);
}

entreg_handle requested_parent(const struct entity *entity) {
    return entity->next_parent_is_abandoned ? nobody_in(entity->next_parent) : entity->next_parent;
}

static void apply_requests(const struct pool *pool) {
    EACH_SLOT(slot, pool) {
        if (!resolves(slot) || slot->family.child != handle_in(pool, slot)) {
            slot->family = (struct family){0};
        }
        if (resolves(slot) && slot->entity.changes_parent) {
            slot->family = (struct family){.child = handle_in(pool, slot),
                                           .parent = requested_parent(&slot->entity)};
        }
        slot->entity.changes_parent &= slot->life == RESERVED;
    }
}

static bool kill_orphans(const struct pool *pool) {
    bool has_killed = false;
    EACH_SLOT(slot, pool) {
        if (slot->family.parent != ENTREG_NULL && !exists(slot->family.parent)) {
            mark_dead(pool, slot, NULL);
            slot->family = (struct family){0};
            has_killed = true;
        }
    }
    return has_killed;
}

void follow_parents(void) {
    EACH_POOL(pool) {
        if (has_parents(pool)) {
            apply_requests(pool);
        }
    }
    for (bool has_killed = true; has_killed;) {
        has_killed = false;
        EACH_POOL(pool) {
            has_killed |= has_parents(pool) && kill_orphans(pool);
        }
    }
}

void lose_parents_in(const struct pool *gone) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            slot->family.parent_is_lost |= pool_of(slot->family.parent) == gone;
        }
    }
}

/** Whether an entity may yet get this handle. After a restore, no child may pass to that one. */
static bool is_unissued(entreg_handle parent) {
    const struct pool *pool = pool_of(parent);
    const uint32_t index = entreg_handle_index(parent);
    return has_parents(pool) && index < pool->config.capacity &&
           entreg_handle_generation(parent) > pool->slots[index].generation;
}

void follow_restored_parents(struct selection restored) {
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            struct family *family = &slot->family;
            struct entity *entity = &slot->entity;
            if (is_selected(restored, pool->config.tag) && entity->next_parent_is_abandoned) {
                entity->next_parent = nobody_in(entity->next_parent); /* as a snapshot has it */
            }
            if (entity->changes_parent &&
                (is_selected(restored, pool->config.tag) ||
                 is_selected(restored, entreg_handle_tag(entity->next_parent))) &&
                has_parents(pool_of(entity->next_parent))) {
                entity->next_parent_is_abandoned = is_unissued(entity->next_parent);
                entity->next_parent_yields |= entity->next_parent_is_abandoned;
            }
            const bool has_child = is_selected(restored, pool->config.tag);
            const bool has_parent = is_selected(restored, entreg_handle_tag(family->parent));
            if (has_child) {
                family->abandoned_parent = ENTREG_NULL; /* A snapshot does not keep it. */
            } else if (!has_parent) {
                continue;
            } else if (family->abandoned_parent != ENTREG_NULL && pool_of(family->parent)) {
                family->parent = family->abandoned_parent;
                family->abandoned_parent = ENTREG_NULL;
            }
            family->parent_is_lost =
                !exists(family->parent) &&
                (family->parent_is_lost || has_child != has_parent || !pool_of(family->parent));
            if (is_unissued(family->parent)) {
                family->abandoned_parent = family->parent;
                family->parent = nobody_in(family->parent);
            }
        }
    }
}

/** When a request is wrong in two ways, either reason may be given. */
static unsigned request_answers(entreg_handle child, entreg_handle parent) {
    const struct pool *home = pool_of(parent);
    const bool names_a_slot = has_parents(home) &&
                              entreg_handle_index(parent) < home->config.capacity &&
                              entreg_handle_generation(parent) <= last_generation(&home->config);
    const bool is_invalid = (pool_of(child) && !has_parents(pool_of(child))) ||
                            (parent != ENTREG_NULL && !names_a_slot);
    const bool is_fresh = resolves(slot_of(child)) || slot_if(child, RESERVED);
    const unsigned reasons = (is_invalid ? INVALID : 0U) | (is_fresh ? 0U : STALE);
    return (reasons != 0                                     ? reasons
            : is_unissued(parent) || has_left_mirror(parent) ? WAITING
                                                             : OK) |
           (home && home->config.mirror && home->is_closing ? WAITING : 0U) |
           (parent >> 63 ? INVALID : 0U);
}

static void set_parent(const struct worker *worker, entreg_handle child, entreg_handle parent) {
    TRACE(worker, "set_parent of %s to %s", show(child), show(parent));
    if (answered("set_parent", entreg_set_parent(worker->real, child, parent),
                 request_answers(child, parent))) {
        struct entity *entity = &slot_of(child)->entity;
        if (!is_deterministic() || !entity->changes_parent || entity->next_parent_yields ||
            parent < entity->next_parent) {
            entity->next_parent = parent;
            entity->next_parent_is_abandoned = entity->next_parent_yields = false;
        }
        entity->changes_parent = true;
    }
}

static entreg_handle choose_parent(const struct pool *pool) {
    static const enum life lives[] = {ALIVE, ALIVE, ALIVE, ALIVE, RESERVED, RESERVED, DYING, DEAD};
    const struct pool *other = choose_pool();
    pool = has_parents(other) || one_in(8) ? other : pool;
    return one_in(8) ? ENTREG_NULL : choose_handle(pool, CHOOSE_OF(lives));
}

void set_one_parent(struct worker *worker, struct pool *pool) {
    const entreg_handle child = choose_handle(pool, one_in(3) ? RESERVED : ALIVE);
    const struct pool *owner = pool_of(child);
    if (!owner || !owner->is_closing) {
        set_parent(worker, child, choose_parent(pool));
    }
}

void adopt_into(struct worker *worker, const struct pool *home) {
    EACH_POOL(pool) {
        for (uint32_t left = choose(4); pool != home && left > 0; left--) {
            const entreg_handle child = choose_handle(pool, one_in(3) ? RESERVED : ALIVE);
            if (pool_of(child) == pool) {
                set_parent(worker, child, choose_handle(home, ALIVE));
            }
        }
    }
}

/** Makes a deep, a wide or a mixed family from all the pools, and may close it into a cycle. */
void make_family(struct worker *worker, struct pool *chosen) {
    (void)chosen;
    static const uint32_t odds_of_descending[] = {1, 3, UINT32_MAX};
    const uint32_t descends = CHOOSE_OF(odds_of_descending);
    const uint32_t joins = 1 + choose(3);
    entreg_handle root = ENTREG_NULL;
    entreg_handle parent = ENTREG_NULL;
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            if (has_parents(pool) && (resolves(slot) || slot->life == RESERVED) && one_in(joins)) {
                const entreg_handle child = handle_in(pool, slot);
                if (root == ENTREG_NULL) {
                    root = parent = child;
                    continue;
                }
                set_parent(worker, child, parent);
                parent = one_in(descends) ? child : parent;
            }
        }
    }
    if (root != ENTREG_NULL && one_in(2)) {
        set_parent(worker, root, parent);
    }
}

/** Keeps a reservation for some frames, and makes requests in each. */
static void mount_for_frames(struct worker *worker, struct pool *pool) {
    const entreg_handle child = choose_handle(pool, RESERVED);
    for (uint32_t left = 3; left > 0 && slot_if(child, RESERVED); left--) {
        set_parent(worker, child, choose_parent(pool));
        move_one(worker, pool);
        if (left == 1) {
            end_reservation(worker, child);
        }
        tick(worker, 1);
    }
}

static void check_parent(entreg_section section, entreg_handle child) {
    const struct pool *pool = pool_of(child);
    const uint32_t index = entreg_handle_index(child);
    const bool is_noted = pool && index < pool->extent && pool->slots[index].family.child == child;
    CHECK_EQUAL(entreg_parent_of(section, child),
                is_noted ? pool->slots[index].family.parent : ENTREG_NULL);
}

static void check_children(entreg_section section, entreg_handle parent, uint32_t room) {
    enum { MOST_ROOM = 8 };
    entreg_handle children[MOST_ROOM + 1] = {0};
    room = room < MOST_ROOM ? room : MOST_ROOM;
    const size_t count = entreg_children_of(section, parent, children, room);
    const size_t written = count < room ? count : room;
    size_t expected = 0;
    size_t found = 0;
    EACH_POOL(pool) {
        EACH_SLOT(slot, pool) {
            if (parent == ENTREG_NULL || slot->family.parent != parent) {
                continue;
            }
            if (slot->family.parent_is_lost) {
                return;
            }
            expected++;
            size_t at = 0;
            while (at < written && children[at] < slot->family.child) {
                at++;
            }
            CHECK(at == written || children[at] == slot->family.child);
            found += at < written;
        }
    }
    CHECK_EQUAL(count, expected);
    CHECK_EQUAL(found, written);
    CHECK_EQUAL(children[written], ENTREG_NULL);
}

static void ask_family(struct worker *worker, struct pool *pool) {
    const entreg_handle handle = choose_handle(pool, (enum life)choose(LIVES));
    const entreg_section section = enter(worker);
    TRACE(worker, "parent_of and children_of %s", show(handle));
    check_parent(section, handle);
    check_children(section, handle, choose(4));
    leave(worker);
}

void audit_parents(entreg_section section, const struct pool *pool) {
    if (!has_parents(pool)) {
        return;
    }
    /* Each list of children costs a scan, so a large pool has only some of them checked. */
    const uint32_t stride = pool->extent / 16 + 1;
    EACH_SLOT(slot, pool) {
        check_parent(section, handle_in(pool, slot));
        if (slot->family.child != ENTREG_NULL) {
            check_parent(section, slot->family.child);
        }
        if ((uint32_t)(slot - pool->slots) % stride == model.world.ticks % stride) {
            const entreg_handle parent = slot->family.parent;
            check_children(section, parent != ENTREG_NULL ? parent : handle_in(pool, slot),
                           UINT32_MAX);
        }
    }
}

const struct operation parent_operations[] = {
    {"set_parent", set_one_parent, 14, OK | STALE | WAITING | INVALID},
    {"a family", make_family, 3, 0},
    {"a lasting reservation", mount_for_frames, 3, 0},
    {"parent_of", ask_family, 2, 0},
    {NULL, NULL, 0, 0}};
