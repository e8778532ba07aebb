/* entreg_validate. Each module checks its own structures, and this file checks what joins them. */
#include "world/tick.h"

static void validate_at_tick_calls(const entreg_pool *pool, const char **problem) {
    const struct slot_table *table = table_of(pool);
    er_requests_validate(&pool->at_tick, table, problem);
    FOR_EACH_USED_GROUP(group, table) {
        const uint64_t requested = requests_in(&pool->at_tick, group);
        for (struct slot_mask left = {taken_in(&table->taken, group) & ~requested, group};
             left.bits != 0;) {
            const enum slot_state state = word_state(peek_word(table, mask_pop(&left)));
            verify(problem, state != SLOT_DYING && state != SLOT_PENDING,
                   "an _at_tick call is in no set, so no tick will apply it");
        }
    }
}

static void validate_pool(const entreg_pool *pool, uint64_t *unlisted_children,
                          const char **problem) {
    struct slot_census census = {0};
    er_taken_validate(table_of(pool), problem);
    if (*problem) {
        return; /* The other checks trust the extent. */
    }
    if (pool->config.holds) {
        er_holds_validate(&pool->holds, &census, problem);
    }
    er_pool_holds_validate(&pool->pool_holds, &census, problem);
    er_lanes_validate(&pool->lanes, &census, problem);
    if (pool->config.journal) {
        er_journal_validate(&pool->journal, &census, problem);
    }
    er_slots_validate(&pool->slots, &census, problem);
    validate_at_tick_calls(pool, problem);
    if (pool->config.on_claim) {
        er_claims_validate(&pool->claims, problem);
    }
    if (has_zones(pool)) {
        er_zones_validate(&pool->zones, problem);
    }
    if (pool->config.parents) {
        er_parents_validate(&pool->parents, unlisted_children, problem);
    }
    verify(problem,
           bitmap_has(pool->registry->directory.active, pool->config.tag, RELAXED) ||
               !er_has_work(pool),
           "a pool has work, but is not active");
}

const char *entreg_validate(const entreg_registry *registry) {
    if (!registry) {
        return "registry must not be NULL";
    }
    const char *problem = NULL;
    uint64_t unlisted_children = 0;
    FOR_EACH_POOL(pool, registry) {
        validate_pool(pool, &unlisted_children, &problem);
    }
    er_families_validate(&registry->families, &unlisted_children, &problem);
    verify(&problem, unlisted_children == 0, "a child is missing from its parent's list");
    return problem;
}
