#include "recycle.h"

void er_collector_carve(entreg_pool *pool, struct arena *arena) {
    pool->collector.shards = carve(arena, pool->config.shards, sizeof(struct grace_queue));
}

void er_collector_reset(entreg_pool *pool) {
    for (uint32_t shard = 0; shard < shards_in_use(pool); shard++) {
        sync_store(&pool->collector.shards[shard].length, 0, RELAXED);
    }
}

/* ---- A shard's queue ---- */

static uint32_t queue_length(const struct grace_queue *queue) {
    return (uint32_t)sync_load(&queue->length, RELAXED);
}

static void remove_batch(struct grace_queue *queue, uint32_t place) {
    const uint32_t length = queue_length(queue) - 1;
    memmove(&queue->batches[place], &queue->batches[place + 1],
            (length - place) * sizeof(struct grace_batch));
    sync_store(&queue->length, length, RELAXED);
}

/** Makes room by joining two neighbouring batches, which then wait for the later mark. It prefers
 *  two that wait for the same sections, because that delays nothing. Otherwise it takes the two
 *  with the fewest slots. */
static void merge_batches(const entreg_pool *pool, struct grace_queue *queue) {
    const entreg_registry *registry = pool->registry;
    struct grace_batch *batches = queue->batches;
    uint32_t best = MAX_GRACE_BATCHES - 1;
    for (uint32_t at = best; at != 0; at--) {
        if (registry->config.reclaimer->same_wait(registry->reclaimer_state, batches[at - 1].mark,
                                                  batches[at].mark, attached_workers(registry))) {
            best = at;
            break;
        }
        if (batches[at - 1].list.length + batches[at].list.length <
            batches[best - 1].list.length + batches[best].list.length) {
            best = at;
        }
    }
    batches[best].list = er_list_join(pool, batches[best - 1].list, batches[best].list);
    remove_batch(queue, best - 1);
}

static void add_batch(const entreg_pool *pool, struct grace_queue *queue,
                      struct grace_batch batch) {
    if (queue_length(queue) == MAX_GRACE_BATCHES) {
        merge_batches(pool, queue);
    }
    queue->batches[queue_length(queue)] = batch;
    sync_store(&queue->length, queue_length(queue) + 1, RELAXED);
}

bool er_collector_try_acquire_idle(entreg_pool *pool, uint32_t shard) {
    struct grace_queue *queue = &pool->collector.shards[shard];
    if (queue_length(queue) != 0 || !flag_try_acquire(&queue->collecting)) {
        return false;
    }
    const bool idle = queue_length(queue) == 0;
    if (!idle) {
        flag_release(&queue->collecting);
    }
    return idle;
}

void er_collector_release(entreg_pool *pool, uint32_t shard) {
    flag_release(&pool->collector.shards[shard].collecting);
}

/* The next two do nothing if another collector has the shard. */

/** Starts the grace period of the slots in a shard's inbox. */
static void start_grace(const entreg_worker *worker, entreg_pool *pool, uint32_t shard) {
    struct grace_queue *queue = &pool->collector.shards[shard];
    if (dead_inbox_is_empty(&pool->dead, shard) || !flag_try_acquire(&queue->collecting)) {
        return;
    }
    const struct slot_list dead = er_inbox_take(pool, shard, KIND_DEAD);
    if (dead.length != 0) {
        const uint64_t mark = take_mark(pool->registry);
        add_batch(pool, queue, (struct grace_batch){mark, dead});
        if (shard == home_shard(pool, worker)) {
            sync_store(&queue->owner_mark, mark, RELAXED);
        }
    }
    flag_release(&queue->collecting);
}

/** Recycles at most `budget` slots of the batches whose marks are at most `passed`. */
static size_t end_grace(entreg_worker *worker, entreg_pool *pool, uint32_t shard, uint64_t passed,
                        size_t budget) {
    struct grace_queue *queue = &pool->collector.shards[shard];
    if (queue_length(queue) == 0 || !flag_try_acquire(&queue->collecting)) {
        return 0;
    }
    size_t count = 0;
    struct grace_batch *oldest = &queue->batches[0];
    const bool to_ready =
        queue_length(queue) != 0 && oldest->mark <= passed && er_ready_wanted(pool, shard);
    while (queue_length(queue) != 0 && oldest->mark <= passed && count < budget) {
        if (to_ready && oldest->list.length <= budget - count) {
            count += er_ready_add(worker, pool, shard, &oldest->list);
        }
        count += er_recycle(worker, pool, &oldest->list, budget - count);
        if (oldest->list.length == 0) {
            remove_batch(queue, 0);
        }
    }
    flag_release(&queue->collecting);
    return count;
}

/* ---- All shards ---- */

/** Whether to skip a shard because its owner collected recently, judged by the marks. The owner
 *  will come back for its dead, and collecting them here would move their cache lines to this core.
 *  This applies only while some of the caller's own dead still wait for a section. Otherwise the
 *  caller takes everything, so that a quiet pool is always emptied. */
static bool owner_is_collecting(const entreg_pool *pool, uint32_t home, uint32_t shard) {
    const struct grace_queue *ours = &pool->collector.shards[home];
    const uint64_t their_mark = sync_load(&pool->collector.shards[shard].owner_mark, RELAXED);
    /* Every collect takes a mark, so this is about 16 collects by each worker. */
    const uint64_t recent = UINT64_C(16) * workers_seen(pool->registry);
    return their_mark != 0 && queue_length(ours) != 0 &&
           sync_load(&ours->owner_mark, RELAXED) < their_mark + recent;
}

enum scope { HOME_SHARDS, NEGLECTED_SHARDS, ALL_SHARDS };

static bool is_in_scope(const entreg_pool *pool, uint32_t home, uint32_t shard, enum scope scope) {
    return scope == NEGLECTED_SHARDS ? shard != home && !owner_is_collecting(pool, home, shard)
                                     : scope == ALL_SHARDS || shard == home;
}

/** It takes all the marks first, so that one scan of the workers serves every shard. */
static size_t collect_shards(entreg_worker *worker, enum scope scope, size_t budget) {
    bool any_batch = false;
    size_t may_spill = budget;
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        const uint32_t home = home_shard(pool, worker);
        FOR_EACH_ACTIVE_SHARD(shard, pool) {
            if (is_in_scope(pool, home, shard, scope)) {
                may_spill = er_ready_spill_old(pool, shard, may_spill);
                start_grace(worker, pool, shard);
                any_batch |= queue_length(&pool->collector.shards[shard]) != 0;
            }
        }
    }
    if (!any_batch) {
        return 0;
    }
    /* Ask even with no budget, because some reclaimers advance only when they are asked. */
    uint64_t passed = newest_passed_mark(worker->registry);
    const uint32_t flushes = worker->flushes;
    size_t count = 0;
    FOR_EACH_ACTIVE_POOL(pool, worker->registry) {
        const uint32_t home = home_shard(pool, worker);
        /* What an earlier pool's finalizers have killed here need not wait for the next collect. */
        if (worker->flushes != flushes && scope != NEGLECTED_SHARDS &&
            !dead_inbox_is_empty(&pool->dead, home)) {
            start_grace(worker, pool, home);
            passed = newest_passed_mark(worker->registry);
        }
        FOR_EACH_ACTIVE_SHARD(shard, pool) {
            if (count < budget && is_in_scope(pool, home, shard, scope)) {
                count += end_grace(worker, pool, shard, passed, budget - count);
            }
        }
    }
    return count;
}

size_t er_collect(entreg_worker *worker, size_t budget, bool thorough) {
    for (struct worker_cache *cache = worker->listed_caches; cache; cache = cache->next_listed) {
        er_inbox_push(cache->listed_pool, home_shard(cache->listed_pool, worker), KIND_DEAD,
                      &cache->kills.of[KIND_DEAD]);
    }
    const size_t count = collect_shards(worker, thorough ? ALL_SHARDS : HOME_SHARDS, budget);
    return thorough || count == budget
               ? count
               : count + collect_shards(worker, NEGLECTED_SHARDS, budget - count);
}
