/* After each step: compares all that the library lets a caller see with the model. */
#include "model.h"

/** Larger pools have their slots compared only now and then. */
enum { SMALL_POOL_SLOTS = 32 };

static void audit_registry_stats(void) {
    uint32_t workers = 1; /* the observer */
    uint32_t sections = 0;
    entreg_stats stats;
    CHECK(entreg_get_stats(model.registry, &stats) == ENTREG_OK);
    bool names_the_stalled = stats.stalled_ticks == 0 && stats.stalled_worker[0] == '\0';
    EACH_WORKER(worker) {
        workers += worker->real != NULL;
        sections += worker->depth != 0;
        names_the_stalled |= worker->depth != 0 && stats.stalled_ticks != 0 &&
                             model.world.ticks - worker->entered_tick == stats.stalled_ticks &&
                             strcmp(stats.stalled_worker, worker->name) == 0;
    }
    CHECK_EQUAL(stats.ticks, model.world.ticks);
    CHECK_EQUAL(stats.clock_ns, model.world.clock_ns);
    CHECK_EQUAL(stats.workers, workers);
    CHECK_EQUAL(stats.sections, sections);
    CHECK_EQUAL(stats.stalled_ticks, stalled_ticks());
    CHECK(names_the_stalled);
}

static void audit_pool_stats(const struct pool *pool) {
    const struct slot_counts counts = count_slots(pool);
    uint32_t corpses = 0;
    uint32_t least_held = 0;
    uint32_t most_held = 0;
    EACH_SLOT(slot, pool) {
        corpses += slot->entity.is_corpse;
        least_held += slot->entity.must_count_as_held;
        most_held += slot->entity.may_count_as_held;
    }
    entreg_pool_stats stats;
    CHECK(entreg_pool_get_stats(pool->real, &stats) == ENTREG_OK);
    CHECK_EQUAL(stats.reserved, counts.all[RESERVED]);
    CHECK_EQUAL(stats.alive, counts.all[ALIVE] + counts.all[DYING]);
    CHECK_EQUAL(stats.waiting, counts.all[DEAD]);
    CHECK_EQUAL(stats.retired, counts.all[RETIRED]);
    CHECK_EQUAL(stats.free, counts.all[FREE]);
    CHECK_EQUAL(stats.free_fixed, counts.all[FREE] - counts.ordinary[FREE]);
    CHECK_EQUAL(stats.corpses, corpses);
    CHECK_EQUAL(stats.holds, holds_in(pool));
    CHECK_EQUAL(stats.pool_holds, pool_holds_in(pool));
    CHECK_EQUAL(stats.refused_spawns, pool->refused_spawns);
    for (uint32_t lane = 0; lane <= model.config.lanes; lane++) {
        CHECK_EQUAL(entreg_get_quota(pool->real, lane),
                    lane < model.config.lanes ? pool->lanes[lane].quota : 0);
    }
    check_touched_bytes(pool, &stats);
    CHECK(least_held <= stats.held && stats.held <= most_held);

    const uint32_t extent = entreg_pool_extent(pool->real);
    CHECK(pool->extent <= extent && extent <= pool->config.capacity);
}

static void audit_slot(entreg_section section, const struct pool *pool, struct slot *slot) {
    const entreg_handle handle = handle_in(pool, slot);
    const struct entity *entity = &slot->entity;
    CHECK_EQUAL(entreg_state_of(model.registry, handle), state_of(handle));
    CHECK_EQUAL(entreg_is_alive(pool->real, handle), slot->life == ALIVE);
    CHECK_EQUAL(entreg_handle_at(pool->real, entreg_handle_index(handle)),
                resolves(slot) ? handle : ENTREG_NULL);
    check_payload(pool, resolves(slot) ? slot : NULL, entreg_resolve(section, pool->real, handle));
    check_payload(pool, entity->is_corpse ? slot : NULL,
                  entreg_corpse(section, pool->real, handle));

    const bool old_pointer_lasts =
        slot->life == RESERVED || is_held(entity) || (slot->life == DEAD && is_watched(entity));
    if (old_pointer_lasts && entity->payload) {
        check_payload(pool, slot, entity->payload);
    }
}

static void audit_slots(struct pool *pool) {
    const entreg_section section = entreg_enter(model.observer);
    entreg_iter iter = entreg_iterate(section, pool->real, 0, UINT32_MAX);
    EACH_SLOT(slot, pool) {
        audit_slot(section, pool, slot);
        CHECK(!resolves(slot) || (entreg_next(&iter) && iter.handle == handle_in(pool, slot)));
    }
    CHECK(!entreg_next(&iter));
    audit_zones(section, pool);
    audit_parents(section, pool);
    entreg_leave(section);
    audit_pool_holds(pool);
}

void validate(const entreg_registry *registry) {
    const char *problem = entreg_validate(registry);
    if (problem) {
        fprintf(stderr, "entreg_validate: %s\n", problem);
    }
    CHECK(!problem);
}

void audit(bool is_thorough) {
    validate(model.registry);
    audit_registry_stats();
    EACH_POOL(pool) {
        audit_pool_stats(pool);
        audit_journal(pool);
        if (is_thorough || pool->extent <= SMALL_POOL_SLOTS) {
            audit_slots(pool);
        }
    }
    for (size_t link = 0; link < LINKS; link++) {
        CHECK_EQUAL(entreg_link_get(&model.links[link]), model.link_targets[link]);
    }
    CHECK(!model.misuse);
}
