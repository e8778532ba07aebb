#include "snapshot/call.h"

#include "snapshot/contents.h"
#include "snapshot/waiting.h"
#include "world/config.h"
#include "world/worker.h"

bool er_choose_pools(const entreg_registry *registry, entreg_pool *const *pools, size_t count,
                     atomic64 *tags) {
    for (uint32_t word = 0; word < TAGS / 64; word++) {
        atomic_init(&tags[word], pools ? 0 : UINT64_MAX);
    }
    for (size_t at = 0; at < count; at++) {
        if (!pools || !pools[at] || pools[at]->registry != registry) {
            return false;
        }
        bitmap_add(tags, pools[at]->config.tag, RELAXED);
    }
    return true;
}

struct outcome er_snapshot_begin(struct snapshot_call *call, entreg_worker *worker,
                                 const entreg_snapshot_options *options, size_t size,
                                 enum purpose purpose) {
    call->worker = worker;
    call->purpose = purpose;
    const bool unknown = er_copy_sized(&call->options, sizeof call->options, options, size) != NULL;
    name_refused_column(&call->options, NULL);
    if (unknown) {
        return (struct outcome){
            ENTREG_INVALID, "the options set a field that this version of the library lacks", 0};
    }
    if (call->options.entity_count != 0 && !call->options.entities) {
        return (struct outcome){ENTREG_INVALID, "entities must list entity_count handles", 0};
    }
    if (call->options.entities && purpose != FOR_SAVE) {
        return (struct outcome){
            ENTREG_INVALID, "only a save can choose entities: save them, and import the snapshot",
            0};
    }
    if (worker && !er_choose_pools(worker->registry, call->options.pools, call->options.pool_count,
                                   call->tags)) {
        return (struct outcome){ENTREG_INVALID,
                                "pools must list pool_count pools of the worker's registry", 0};
    }
    if (!begin_call(worker)) {
        return (struct outcome){ENTREG_INVALID,
                                "the worker is NULL, detached, or in use by another thread", 0};
    }
    return (struct outcome){0};
}

struct outcome er_check_between_frames(const entreg_registry *registry, const atomic64 *tags) {
    if (er_anyone_unflushed(registry, NULL)) {
        return (struct outcome){ENTREG_BUSY, "an open section has spawned or killed", 0};
    }
    FOR_EACH_POOL_IN(pool, registry, tags) {
        if (er_count_slots(&pool->slots).stats.reserved != er_count_at_tick(pool, SLOT_PENDING)) {
            return (struct outcome){ENTREG_BUSY, pool->reserved_problem, pool->config.tag};
        }
    }
    return (struct outcome){0};
}

static struct outcome check_registry(const struct snapshot_call *call) {
    FOR_EACH_POOL_IN(pool, call->worker->registry, call->tags) {
        if (call->purpose != FOR_COPY && er_hooks_problem(pool)) {
            return (struct outcome){ENTREG_INVALID, er_hooks_problem(pool), pool->config.tag};
        }
    }
    return er_check_between_frames(call->worker->registry, call->tags);
}

struct outcome er_snapshot_begin_between_frames(struct snapshot_call *call, entreg_worker *worker,
                                                const entreg_snapshot_options *options, size_t size,
                                                enum purpose purpose) {
    struct outcome outcome = er_snapshot_begin(call, worker, options, size, purpose);
    if (outcome.status != ENTREG_OK) {
        return outcome;
    }
    if (is_finalizing(worker)) {
        return (struct outcome){end_call_with(worker, ENTREG_INVALID),
                                "a finalizer cannot save, restore or copy", 0};
    }
    atomic64 *ticking = &worker->registry->ticking;
    if (!(purpose == FOR_SAVE ? flag_try_share(ticking) : flag_try_acquire(ticking))) {
        return (struct outcome){
            end_call_with(worker, ENTREG_BUSY),
            flag_has_holder(ticking) ? "a tick is under way" : "a save is under way", 0};
    }
    outcome = call->options.entities ? outcome : check_registry(call);
    return outcome.status == ENTREG_OK ? outcome : er_snapshot_end(call, outcome);
}

struct outcome er_snapshot_end(const struct snapshot_call *call, struct outcome outcome) {
    atomic64 *ticking = &call->worker->registry->ticking;
    call->purpose == FOR_SAVE ? flag_unshare(ticking) : flag_release(ticking);
    end_call(call->worker);
    return outcome;
}

entreg_status er_deliver_outcome(const struct snapshot_call *call, struct outcome outcome,
                                 const char **problem) {
    if (problem) {
        *problem = outcome.problem;
    }
    if (call->options.refused_tag) {
        *call->options.refused_tag = outcome.tag;
    }
    return outcome.status;
}
