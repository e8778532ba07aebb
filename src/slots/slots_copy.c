/* Making one pool's slots a copy of another's. The two may have different workers and shards, so
 * the logs' entries are appended anew, as in a restore. */
#include "slots/array_copy.h"
#include "slots/slots.h"

static void copy_words(struct slot_table *to, const struct slot_table *from) {
    FOR_EACH_GROUP_OF_EITHER(group, to, from) {
        const uint32_t first = group * GROUP_SLOTS;
        if (is_lockstep(to)) {
            memcpy(word_at(to, first), word_at(from, first), GROUP_SLOTS * sizeof(atomic32));
            continue;
        }
        /* A hash may be settling these words: see er_dead_settle. */
        UNROLL_4
        for (uint32_t index = first; index < first + GROUP_SLOTS; index++) {
            sync_store32(word_at(to, index), peek_word(from, index), RELAXED);
        }
    }
}

/** In the copy, the slots that are ready in the source are free in the bitmap. */
static void free_ready_slots(struct slot_table *to, const struct slots *from) {
    FOR_EACH_ACTIVE_CACHE(number, from) {
        struct log_range ready = dead_log_ready_range(&from->blocks, &from->caches[number].dead);
        FOR_EACH_RUN(run, &ready) {
            for (uint32_t at = 0; at < run.count; at++) {
                const uint32_t index = run_entry(run, at);
                if (index != HOLE) {
                    set_state(to, index, SLOT_FREE, word_generation(peek_word(to, index)));
                }
            }
        }
    }
}

static void copy_taken(struct slots *to, const struct slots *from) {
    struct slot_table *table = &to->table;
    sync_store(&table->taken.extent, extent_of(&from->table), RELAXED);
    FOR_EACH_USED_GROUP(group, &from->table) {
        struct slot_mask taken = {taken_in(&from->table.taken, group), group};
        if (!is_lockstep(table) && taken.bits != 0) {
            taken.bits =
                er_words_in(table, taken, 1, UINT32_MAX) & ~slots_in_state(table, taken, SLOT_FREE);
            /* The dead begin their grace period again, and those that were held are not. */
            uint32_t dead[LISTED_BITS_ROOM];
            er_dead_deal(
                to, dead,
                list_bits(slots_in_state(table, taken, SLOT_DEAD), group * GROUP_SLOTS, dead));
        }
        er_taken_restore(table, taken);
    }
}

static void sort_log(struct slots *to, const struct slots *from, const struct log *log) {
    struct log_range range = log_contents(&from->blocks, log);
    FOR_EACH_RUN(run, &range) {
        sorter_add_all(&to->sorter, (const uint32_t *)run.entries, run.count);
    }
}

static void pass_on_sorted(struct slots *slots,
                           void (*pass_on)(struct slots *, const uint32_t *, uint32_t)) {
    uint32_t sorted[SORTED_ROOM];
    for (uint32_t count; (count = er_sorter_take(&slots->sorter, sorted)) != 0;) {
        pass_on(slots, sorted, count);
    }
}

/** Those that were killed after the last tick go on as if a tick had just killed them. */
static void copy_newly_dead(struct slots *to, const struct slots *from) {
    FOR_EACH_ACTIVE_CACHE(number, from) {
        sort_log(to, from, &from->caches[number].corpses);
    }
    pass_on_sorted(to, er_delay_add_own);
    if (is_lockstep(&to->table)) {
        FOR_EACH_ACTIVE_CACHE(number, from) {
            sort_log(to, from, &from->caches[number].dead.log);
        }
        FOR_EACH_REQUEST(index, &from->dead.resumed, extent_of(&from->table)) {
            sorter_add(&to->sorter, index);
        }
        pass_on_sorted(to, er_dead_deal);
    }
}

void er_slots_copy(struct slots *to, const struct slots *from, uint32_t turns_later) {
    copy_words(&to->table, &from->table);
    er_slots_forget(to);
    if (!is_lockstep(&to->table)) {
        free_ready_slots(&to->table, from);
    }
    copy_taken(to, from);
    er_counters_copy(to, from);
    sync_store(&to->dead.unusable, sync_load(&from->dead.unusable, RELAXED), RELAXED);
    er_delay_copy(to, from);
    er_lag_copy(to, from, turns_later);
    copy_newly_dead(to, from);
    er_mirror_copy(&to->table, &from->table);
}
