/* Links. audit.c compares every link with its target in the model after each step. */
#include "model.h"

static bool is_gone(entreg_handle handle) {
    return (state_of(handle) == ENTREG_STATE_DEAD || state_of(handle) == ENTREG_STATE_RECYCLED) &&
           !pool_of(handle)->config.mirror;
}

static void point_link(const struct worker *worker, const struct pool *pool, uint32_t link) {
    const entreg_handle target = choose_handle(pool, one_in(2) ? (enum life)choose(LIVES) : ALIVE);
    TRACE(worker, "link_set %" PRIu32 " to %s", link, show(target));
    entreg_link_set(&model.links[link], target);
    model.link_targets[link] = target;
}

static void set_link(struct worker *worker, struct pool *pool) {
    point_link(worker, pool, choose(LINKS));
}

static void replace_link(struct worker *worker, struct pool *pool) {
    const uint32_t link = choose(LINKS);
    const entreg_handle expected = model.link_targets[one_in(2) ? choose(LINKS) : link];
    const entreg_handle target = choose_handle(pool, ALIVE);
    const bool matches = model.link_targets[link] == expected;
    TRACE(worker, "link_replace %" PRIu32 " from %s to %s", link, show(expected), show(target));
    CHECK_EQUAL(entreg_link_replace(&model.links[link], expected, target), matches);
    if (matches) {
        model.link_targets[link] = target;
    }
}

static void follow_link(struct worker *worker, struct pool *pool) {
    const uint32_t link = choose(LINKS);
    const entreg_handle target = model.link_targets[link];
    struct slot *slot = resolved_in(pool, target);
    entreg_handle found = ~target;
    const entreg_section section = enter(worker);
    TRACE(worker, "link_follow %" PRIu32 " in pool %" PRIu32, link, pool->config.tag);
    check_payload(pool, slot, entreg_link_follow(section, pool->real, &model.links[link], &found));
    CHECK_EQUAL(found, slot ? target : ENTREG_NULL);
    if (pool_of(target) == pool && is_gone(target)) {
        model.link_targets[link] = ENTREG_NULL;
    }
    leave(worker);
}

static void kill_through_link(struct worker *worker, struct pool *pool) {
    const uint32_t link = choose(LINKS);
    if (one_in(2)) {
        point_link(worker, pool, link);
    }
    const entreg_handle target = model.link_targets[link];
    const bool wins = kill_if_alive(worker, target);
    entreg_handle killed = ~target;
    TRACE(worker, "link_kill %" PRIu32, link);
    answered("link_kill", entreg_link_kill(worker->real, &model.links[link], &killed),
             wins ? OK : STALE);
    CHECK_EQUAL(killed, wins ? target : ENTREG_NULL);
    if (is_gone(target) || (slot_if(target, DYING) && !pool_of(target)->config.mirror)) {
        model.link_targets[link] = ENTREG_NULL;
    }
}

const struct operation link_operations[] = {{"link_set", set_link, 5, 0},
                                            {"link_replace", replace_link, 2, 0},
                                            {"link_follow", follow_link, 4, 0},
                                            {"link_kill", kill_through_link, 3, OK | STALE},
                                            {NULL, NULL, 0, 0}};
