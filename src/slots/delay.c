#include "slots/slots.h"

void er_delay_set(struct slots *slots, uint64_t delay_ns) {
    sync_store(&slots->table.delay_ns, delay_ns, RELAXED);
    sync_store(&slots->delay.was_set, 1, RELAXED);
}

void er_delay_reset(struct slots *slots) {
    memset(&slots->delay.log, 0, sizeof slots->delay.log);
    slots->delay.range_count = 0;
    sync_store(&slots->table.delay_ns, slots->delay.configured_ns, RELAXED);
    sync_store(&slots->delay.was_set, 0, RELAXED);
}

uint32_t er_delay_length(const struct slots *slots) {
    return log_contents(&slots->blocks, &slots->delay.log).left;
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

/* ---- Starting ---- */

void er_delay_add_own(struct slots *slots, const uint32_t *indexes, uint32_t count) {
    struct log *log = &slots->caches[slots->workers].corpses; /* that of the first shard */
    if (count != 0) {
        er_log_append_all(&slots->blocks, log, indexes, count);
        log_publish(log);
        activate_cache(slots, slots->workers);
    }
}

struct log_range er_delay_start(struct slots *slots, uint64_t now_ns) {
    struct reuse_delay *delay = &slots->delay;
    const bool sorted = is_lockstep(&slots->table) || slots->table.has_journal;
    const log_cursor start = log_end(&delay->log);
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        er_move_entries(slots, &slots->caches[number].corpses, sorted ? NULL : &delay->log);
    }
    er_append_sorted(slots, &delay->log);

    const struct log_range started =
        log_between(&slots->blocks, &delay->log, start, log_end(&delay->log));
    if (started.left != 0) {
        if (delay->range_count == MAX_DELAY_RANGES) {
            merge_closest_ranges(delay);
        }
        delay->ranges[delay->range_count++] = (struct delay_range){now_ns, now_ns, started.left};
    }
    return started;
}

/* ---- Ending ---- */

uint32_t er_delay_due(const struct slots *slots, uint64_t before_ns, uint64_t elapsed_ns) {
    const struct reuse_delay *delay = &slots->delay;
    const uint64_t delay_ns = delay_ns_of(&slots->table);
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

uint32_t er_delay_shortfall(const struct slots *slots, uint32_t min_free) {
    if (min_free == 0) {
        return 0;
    }
    const struct slot_totals totals = er_count_slots(slots);
    const uint32_t not_in_grace = totals.stats.corpses + totals.stats.held;
    const uint32_t coming =
        totals.free + max_u32(totals.stats.waiting, not_in_grace) - not_in_grace;
    return max_u32(min_free, coming) - coming;
}

uint32_t er_delay_end(struct slots *slots, struct worker_cache *cache, uint32_t most,
                      struct taken_run *ended) {
    struct reuse_delay *delay = &slots->delay;
    const struct slot_table *table = &slots->table;
    const uint32_t count = log_take_published(&slots->blocks, &delay->log,
                                              min_u32(most, delay->ranges[0].length), ended);
    delay->ranges[0].length -= count;
    if (delay->ranges[0].length == 0) {
        remove_range(delay, 0);
    }
    /* A slot must be unreachable before it enters a dead log, where its grace period begins. */
    for (uint32_t at = 0; at < count; at++) {
        const uint32_t word = peek_word(table, ended->entries[at]);
        ASSERT(table->config, word_state(word) == SLOT_CORPSE, "a delay ends for no corpse");
        set_state(table, ended->entries[at], SLOT_DEAD, word_generation(word));
    }
    count_events(slots, cache, false, EVENT_EXPIRE, count);
    er_dead_deal(slots, ended->entries, count);
    return count;
}

/* ---- Snapshots ---- */

void er_delay_shift(struct reuse_delay *delay, uint64_t by_ns) {
    for (uint32_t place = 0; place < delay->range_count; place++) {
        delay->ranges[place].first_ns += by_ns;
        delay->ranges[place].last_ns += by_ns;
    }
}

void er_delay_save(struct writer *out, const struct slots *slots) {
    const struct reuse_delay *delay = &slots->delay;
    struct log_range corpses = log_contents(&slots->blocks, &delay->log);
    put_u32(out, delay->range_count);
    for (uint32_t place = 0; place < delay->range_count; place++) {
        put_u64(out, delay->ranges[place].first_ns);
        put_u64(out, delay->ranges[place].last_ns);
        er_range_save(out, &corpses, delay->ranges[place].length);
    }
}

void er_delay_restore(struct reader *in, struct slots *slots, struct restore_marks *marks) {
    struct reuse_delay *delay = &slots->delay;
    const uint32_t count = get_u32(in);
    for (uint32_t place = 0; expect(in, count <= MAX_DELAY_RANGES) && place < count; place++) {
        struct delay_range range = {0};
        range.first_ns = get_u64(in);
        range.last_ns = get_u64(in);
        for (uint32_t index; er_get_listed(in, marks, SLOT_CORPSE, &index); range.length++) {
            if (in->applying) {
                log_append(&slots->blocks, &delay->log, index);
            }
        }
        if (expect(in, range.length != 0) && in->applying) {
            delay->ranges[delay->range_count++] = range;
            log_publish(&delay->log);
        }
    }
}

void er_delay_copy(struct slots *to, const struct slots *from) {
    struct log_range corpses = log_contents(&from->blocks, &from->delay.log);
    er_copy_entries(to, &to->delay.log, &corpses, corpses.left);
    to->delay.range_count = from->delay.range_count;
    memcpy(to->delay.ranges, from->delay.ranges,
           from->delay.range_count * sizeof(struct delay_range));
    if (delay_was_set(&from->delay)) {
        er_delay_set(to, delay_ns_of(&from->table));
    }
}
