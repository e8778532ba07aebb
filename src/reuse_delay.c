#include "feature_calls.h"
#include "snapshot_reader.h"

void er_delay_carve(entreg_pool *pool, struct arena *arena) {
    pool->delay.ranges = carve(arena, MAX_DELAY_RANGES, sizeof(struct delay_range));
}

void er_delay_reset(entreg_pool *pool) {
    pool->delay.queue.list.length = pool->delay.range_count = 0;
    sync_store(&pool->delay.delay_ns, pool->config.reuse_delay_ns, RELAXED);
    sync_store(&pool->delay.was_set, 0, RELAXED);
}

void entreg_pool_set_delay(entreg_pool *pool, uint64_t reuse_delay_ns) {
    if (pool) {
        sync_store(&pool->delay.delay_ns, reuse_delay_ns, RELAXED);
        sync_store(&pool->delay.was_set, 1, RELAXED);
    }
}

bool er_delay_has_corpses(const entreg_pool *pool) {
    return pool->delay.queue.list.length != 0;
}

static void remove_range(struct reuse_delay *delay, uint32_t place) {
    memmove(&delay->ranges[place], &delay->ranges[place + 1],
            (--delay->range_count - place) * sizeof(struct delay_range));
}

static void merge_closest_ranges(struct reuse_delay *delay) {
    struct delay_range *ranges = delay->ranges;
    uint32_t best = 0;
    for (uint32_t place = 1; place + 1 < delay->range_count; place++) {
        if (ranges[place + 1].last_ns - ranges[place].first_ns <
            ranges[best + 1].last_ns - ranges[best].first_ns) {
            best = place;
        }
    }
    ranges[best].last_ns = ranges[best + 1].last_ns;
    ranges[best].length += ranges[best + 1].length;
    remove_range(delay, best + 1);
}

/** Moves the corpses from the inboxes to the end of the queue, and returns them. */
static struct slot_list start_delays(entreg_pool *pool, uint64_t now_ns) {
    struct reuse_delay *delay = &pool->delay;
    const uint32_t queued = delay->queue.list.length;
    const uint32_t old_tail = delay->queue.tail;
    if (is_deterministic(pool->registry) || features_list_corpses(pool)) {
        er_sort_finish(pool, KIND_CORPSE, &delay->queue);
    } else {
        FOR_EACH_ACTIVE_SHARD(shard, pool) {
            er_queue_append_list(pool, &delay->queue, er_inbox_take(pool, shard, KIND_CORPSE));
        }
    }
    if (delay->queue.list.length != queued) {
        if (delay->range_count == MAX_DELAY_RANGES) {
            merge_closest_ranges(delay);
        }
        delay->ranges[delay->range_count++] =
            (struct delay_range){now_ns, now_ns, delay->queue.list.length - queued};
    }
    return (struct slot_list){queued != 0 ? entreg_handle_index(peek_word(pool, old_tail))
                                          : delay->queue.list.head,
                              delay->queue.list.length - queued};
}

/** Makes the `count` oldest corpses DEAD. If several workers are attached, it spreads them over the
 *  shards, so that collectors can share the work. */
static void end_delays(entreg_worker *worker, entreg_pool *pool, uint32_t count) {
    struct reuse_delay *delay = &pool->delay;
    const bool spread = sync_load(&pool->registry->workers_attached, RELAXED) > 1;
    uint32_t shard = home_shard(pool, worker);
    struct slot_queue dead = {0};
    while (count-- != 0) {
        const uint32_t index = list_pop(pool, &delay->queue.list);
        const uint32_t generation = word_generation(peek_word(pool, index));
        if (--delay->ranges[0].length == 0) {
            remove_range(delay, 0);
        }
        /* The slot must be unreachable before it enters an inbox, where its grace period begins. */
        sync_store(word_at(pool, index),
                   make_word(SLOT_DEAD, index, generation, list_head(dead.list)), RELAXED);
        queue_prepend(&dead, index);
        COUNT_EVENT(pool, cache_of(pool, worker), index, EVENT_EXPIRE);
        features_on_expire(pool, index);
        if (dead.list.length == PUSH_EVERY || count == 0) {
            er_inbox_push(pool, shard, KIND_DEAD, &dead);
            if (spread) {
                shard = shard + 1 < shards_in_use(pool) ? shard + 1 : 0;
            }
        }
    }
}

/** How many corpses will have waited out the delay when the clock is `elapsed_ns` past
 *  `before_ns`. */
static uint32_t corpses_due(const struct reuse_delay *delay, uint64_t before_ns,
                            uint64_t elapsed_ns) {
    const uint64_t delay_ns = delay_ns_of(delay);
    uint32_t due = 0;
    for (uint32_t place = 0; place < delay->range_count; place++) {
        /* This compares without adding, so no value of elapsed_ns can overflow. */
        const uint64_t waited_ns = before_ns - delay->ranges[place].last_ns;
        if (waited_ns < delay_ns && elapsed_ns < delay_ns - waited_ns) {
            break;
        }
        due += delay->ranges[place].length;
    }
    return due;
}

/** How many more slots must be free or in their grace period to reach min_free. */
static uint32_t shortfall(const entreg_pool *pool) {
    if (pool->config.min_free == 0) {
        return 0;
    }
    const struct slot_totals totals = er_count_slots(pool);
    const uint32_t not_in_grace = totals.stats.corpses + totals.stats.held;
    const uint32_t coming =
        totals.free + max_u32(totals.stats.waiting, not_in_grace) - not_in_grace;
    return max_u32(pool->config.min_free, coming) - coming;
}

/** How many of the oldest corpses may expire before the next tick. */
static uint32_t corpses_not_kept(const entreg_pool *pool) {
    const uint32_t length = pool->delay.queue.list.length;
    return length - min_u32(features_corpses_kept(pool), length);
}

void er_delay_on_tick(entreg_worker *worker, entreg_pool *pool, uint64_t before_ns,
                      uint64_t elapsed_ns) {
    const struct reuse_delay *delay = &pool->delay;
    const uint64_t now_ns = before_ns + elapsed_ns;
    end_delays(worker, pool, corpses_due(delay, before_ns, elapsed_ns));
    features_on_corpses(pool, start_delays(pool, now_ns));
    /* The new corpses are due at once if the delay has become 0, and min_free may need more. */
    if (corpses_not_kept(pool) != 0) {
        const uint32_t early = max_u32(corpses_due(delay, now_ns, 0), shortfall(pool));
        end_delays(worker, pool, min_u32(early, corpses_not_kept(pool)));
    }
}

void er_delay_end_all(entreg_worker *worker, entreg_pool *pool) {
    if (!features_list_corpses(pool)) {
        start_delays(pool, 0);
    }
    end_delays(worker, pool, corpses_not_kept(pool));
}

/* ---- Snapshots ---- */

void er_delay_shift(entreg_pool *pool, uint64_t by_ns) {
    for (uint32_t place = 0; place < pool->delay.range_count; place++) {
        pool->delay.ranges[place].first_ns += by_ns;
        pool->delay.ranges[place].last_ns += by_ns;
    }
}

void er_delay_save(struct snapshot_writer *out, const entreg_pool *pool) {
    struct slot_list corpses = pool->delay.queue.list;
    put_u32(out, pool->delay.range_count);
    for (uint32_t place = 0; place < pool->delay.range_count; place++) {
        const struct delay_range *range = &pool->delay.ranges[place];
        put_u64(out, range->first_ns);
        put_u64(out, range->last_ns);
        er_put_list(out, pool, &corpses, range->length);
    }
}

void er_delay_restore(struct snapshot_reader *in, entreg_pool *pool) {
    if (in->applying &&
        overrides(in, in->pool.delay_set, in->pool.delay_ns != pool->config.reuse_delay_ns)) {
        entreg_pool_set_delay(pool, in->pool.delay_ns);
    }
    enter_part(in, PART_DELAYS);
    const uint32_t count = get_u32(in);
    for (uint32_t place = 0; expect(in, count <= MAX_DELAY_RANGES) && place < count; place++) {
        struct delay_range range;
        range.first_ns = get_u64(in);
        range.last_ns = get_u64(in);
        range.length = er_get_list(in, pool, SLOT_CORPSE, &pool->delay.queue);
        if (expect(in, range.length != 0) && in->applying) {
            pool->delay.ranges[pool->delay.range_count++] = range;
        }
    }
    leave_part(in);
}
