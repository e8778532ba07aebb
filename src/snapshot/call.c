#include "snapshot/call.h"

#include "snapshot/contents.h"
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
                                 const entreg_snapshot_options *options, size_t size) {
    call->worker = worker;
    if (er_copy_sized(&call->options, sizeof call->options, options, size)) {
        return (struct outcome){
            ENTREG_INVALID, "the options set a field that this version of the library lacks", 0};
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

/** Whether a request waits for the tick, which a snapshot cannot record. */
static bool has_requests(const entreg_pool *pool) {
    return requests_wait(&pool->at_tick) || claims_wait(&pool->claims) ||
           (has_zones(pool) && er_zones_have_requests(&pool->zones)) ||
           (pool->config.parents && er_parents_have_requests(&pool->parents));
}

static struct outcome check_between_frames(const struct snapshot_call *call) {
    const entreg_registry *registry = call->worker->registry;
    FOR_EACH_POOL_IN(pool, registry, call->tags) {
        if (er_hooks_problem(pool)) {
            return (struct outcome){ENTREG_INVALID, er_hooks_problem(pool), pool->config.tag};
        }
    }
    if (er_anyone_unflushed(registry, NULL)) {
        return (struct outcome){ENTREG_BUSY, "an open section has spawned or killed", 0};
    }
    FOR_EACH_POOL_IN(pool, registry, call->tags) {
        if (er_count_slots(&pool->slots).stats.reserved != 0) {
            return (struct outcome){ENTREG_BUSY, "a slot is reserved", pool->config.tag};
        }
        if (has_requests(pool)) {
            return (struct outcome){ENTREG_BUSY, "a request waits for the tick", pool->config.tag};
        }
    }
    return (struct outcome){0};
}

struct outcome er_snapshot_begin_between_frames(struct snapshot_call *call, entreg_worker *worker,
                                                const entreg_snapshot_options *options,
                                                size_t size) {
    struct outcome outcome = er_snapshot_begin(call, worker, options, size);
    if (outcome.status != ENTREG_OK) {
        return outcome;
    }
    if (is_finalizing(worker)) {
        return (struct outcome){end_call_with(worker, ENTREG_INVALID),
                                "a finalizer cannot save or restore", 0};
    }
    if (!flag_try_acquire(&worker->registry->ticking)) {
        return (struct outcome){end_call_with(worker, ENTREG_BUSY), "a tick is under way", 0};
    }
    outcome = check_between_frames(call);
    return outcome.status == ENTREG_OK ? outcome : er_snapshot_end(call, outcome);
}

struct outcome er_snapshot_end(const struct snapshot_call *call, struct outcome outcome) {
    flag_release(&call->worker->registry->ticking);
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
