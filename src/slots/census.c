/* The validator's part for the slots. It adds up the slots that the logs, the caches and the
 * features have, and compares those sets with the ones that the words and the bitmap describe. */
#include "slots/census.h"

#include "slots/slots.h"

void er_census_add(const struct slot_table *table, struct slot_census *census, uint32_t index,
                   enum slot_state state, const char **problem) {
    if (!verify(problem, index < extent_of(table), "a log, cache or stock names an unused slot")) {
        return;
    }
    const uint32_t word = peek_word(table, index);
    const bool unusable = is_unusable(table, index, word_generation(word));
    if (state == SLOT_FREE) {
        verify(problem,
               (word_state(word) == SLOT_FREE || word_state(word) == SLOT_DEAD) && !unusable,
               "a slot is offered to spawns, but its word says that it cannot be used");
        sum_add(&census->free, index);
    } else {
        verify(problem, word_state(word) == state, "a dead slot's word does not match its stage");
        sum_add(state == SLOT_CORPSE ? &census->corpses : &census->waiting, index);
        census->unusable += unusable;
    }
}

static void add_range(const struct slots *slots, struct slot_census *census, struct log_range range,
                      enum slot_state state, const char **problem) {
    FOR_EACH_RUN(run, &range) {
        for (uint32_t at = 0; at < run.count; at++) {
            if (state == SLOT_FREE && run_entry(run, at) == HOLE) {
                census->holes++;
            } else {
                er_census_add(&slots->table, census, run_entry(run, at), state, problem);
            }
        }
    }
}

static void add_log(const struct slots *slots, struct slot_census *census, const struct log *log,
                    enum slot_state state, const char **problem) {
    census->blocks += er_log_validate(&slots->blocks, log, problem);
    if (!*problem) {
        add_range(slots, census, log_contents(&slots->blocks, log), state, problem);
    }
}

static void add_dead_log(const struct slots *slots, struct slot_census *census, uint32_t number,
                         const char **problem) {
    const struct blocks *blocks = &slots->blocks;
    const struct dead_log *dead = &slots->caches[number].dead;
    const log_cursor taken = log_taken(&dead->log);
    const log_cursor freed = sync_load(&dead->freed, RELAXED);
    const log_cursor marked = sync_load(&dead->marked, RELAXED);
    uint32_t in_batches = 0;
    for (uint32_t at = 0; at < min_u32(dead->batch_count, MAX_GRACE_BATCHES); at++) {
        in_batches += slots->dead.batches[number].each[at].length;
    }
    census->blocks += er_log_validate(blocks, &dead->log, problem);
    if (verify(problem,
               log_distance(blocks, freed, taken) == 0 &&
                   log_distance(blocks, marked, freed) == 0 &&
                   log_distance(blocks, log_published(&dead->log), marked) == 0 &&
                   in_batches <= log_distance(blocks, freed, marked),
               "the stages of a dead log are out of order")) {
        add_range(slots, census, log_between(blocks, &dead->log, taken, freed), SLOT_FREE, problem);
        add_range(slots, census, log_between(blocks, &dead->log, freed, log_end(&dead->log)),
                  SLOT_DEAD, problem);
    }
}

static void add_cache(const struct slots *slots, struct slot_census *census, uint32_t number,
                      const char **problem) {
    const struct worker_cache *cache = &slots->caches[number];
    const uint64_t before = census->corpses.count + census->waiting.count + census->free.count;
    add_log(slots, census, &cache->corpses, SLOT_CORPSE, problem);
    if (is_lockstep(&slots->table)) {
        add_log(slots, census, &cache->dead.log, SLOT_DEAD, problem);
    } else {
        add_dead_log(slots, census, number, problem);
    }
    for (const entreg_handle *next = cache->stock.next; next != cache->stock.end; next++) {
        const uint32_t index = entreg_handle_index(*next);
        er_census_add(&slots->table, census, index, SLOT_FREE, problem);
        verify(problem,
               *problem || *next == make_handle(slots->table.tag, index,
                                                next_generation(&slots->table, index)),
               "a cached handle is not the next one of its slot");
    }
    verify(problem,
           flag_is_set(&cache->listed) ||
               (cache->stock.next == cache->stock.end &&
                log_end(&cache->dead.log) == log_published(&cache->dead.log) &&
                log_end(&cache->corpses) == log_published(&cache->corpses)),
           "a worker keeps slots that no flush will hand back");
    verify(problem,
           census->corpses.count + census->waiting.count + census->free.count == before ||
               bitmap_has(slots->active, number, RELAXED),
           "a log has entries, but is not active");
}

static void add_tick_logs(const struct slots *slots, struct slot_census *census,
                          const char **problem) {
    uint32_t in_ranges = 0;
    for (uint32_t place = 0; place < slots->delay.range_count; place++) {
        in_ranges += slots->delay.ranges[place].length;
    }
    add_log(slots, census, &slots->delay.log, SLOT_CORPSE, problem);
    verify(problem, in_ranges == er_delay_length(slots), "the delay's ranges do not cover its log");
    add_log(slots, census, &slots->lag.slots, SLOT_DEAD, problem);
    census->blocks += er_log_validate(&slots->blocks, &slots->lag.rows, problem);
    verify(problem,
           *problem || er_lag_length(slots) == log_contents(&slots->blocks, &slots->lag.slots).left,
           "the lag's rows do not cover its log");
    er_requests_validate(&slots->dead.resumed, &slots->table, problem);
    FOR_EACH_REQUEST(index, &slots->dead.resumed, extent_of(&slots->table)) {
        er_census_add(&slots->table, census, index, SLOT_DEAD, problem);
    }
}

/* What the words and the bitmap say. */
struct word_census {
    uint32_t in_state[SLOT_PENDING + 1];
    struct slot_sum corpses;
    struct slot_sum placed; /* taken, and DEAD or FREE: some log, cache or feature must have it */
    uint32_t fixed_taken;
};

static void add_word(const struct slot_table *table, struct word_census *words, uint32_t index,
                     const char **problem) {
    const uint32_t word = peek_word(table, index);
    const enum slot_state state = word_state(word);
    const uint32_t generation = word_generation(word);
    const bool taken = (taken_in(&table->taken, index / GROUP_SLOTS) & bit_at(index)) != 0;
    const bool is_last = generation == table->spent_generation;
    verify(problem,
           word == 0 ||
               (generation > table->generation_floor && generation <= table->last_generation &&
                index < extent_of(table) && state != (is_last ? SLOT_FREE : SLOT_RETIRED) &&
                (is_reserved(state) || (word & WORD_FLAGS) == 0)),
           "a slot's word has a generation or a flag that its state does not allow");
    verify(problem, taken || state == SLOT_FREE, "a slot is in use, but free in the bitmap");
    words->in_state[state]++;
    words->fixed_taken += taken && is_fixed(table, index);
    if (state == SLOT_CORPSE) {
        sum_add(&words->corpses, index);
    } else if (taken && (state == SLOT_DEAD || state == SLOT_FREE)) {
        sum_add(&words->placed, index);
    }
}

static void check_counts(const struct slots *slots, const struct slot_census *census,
                         const struct word_census *words, const char **problem) {
    const entreg_pool_stats stats = er_count_slots(slots).stats;
    const uint32_t *in_state = words->in_state;
    verify(problem,
           stats.alive == in_state[SLOT_ALIVE] + in_state[SLOT_DYING] &&
               stats.reserved == in_state[SLOT_RESERVED] + in_state[SLOT_PENDING] &&
               stats.retired == in_state[SLOT_RETIRED] && stats.corpses == in_state[SLOT_CORPSE] &&
               stats.waiting == census->corpses.count + census->waiting.count &&
               stats.free + stats.reserved + stats.alive + stats.waiting + stats.retired ==
                   slots->table.shared.capacity &&
               stats.free_fixed == slots->table.fixed_slots - words->fixed_taken,
           "a pool's counts differ from its slots");
    verify(problem, stats.held == census->held && stats.holds == census->holds,
           "a pool's counts of holds differ from its slots");
    verify(problem,
           sync_load(&slots->dead.holes, RELAXED) == census->holes &&
               sync_load(&slots->dead.unusable, RELAXED) == census->unusable,
           "a pool's count of holes or of unusable slots differs from its logs");
}

void er_slots_validate(const struct slots *slots, struct slot_census *census,
                       const char **problem) {
    const struct slot_table *table = &slots->table;
    FOR_EACH_USED_CACHE(number, slots) {
        add_cache(slots, census, number, problem);
    }
    add_tick_logs(slots, census, problem);
    er_blocks_validate(&slots->blocks, census->blocks, problem);

    struct word_census words = {0};
    FOR_EACH_USED_GROUP(group, table) {
        for (uint32_t step = 0; step < slots_in_group(table, group); step++) {
            add_word(table, &words, group * GROUP_SLOTS + step, problem);
        }
    }
    const struct slot_sum placed = {census->waiting.count + census->free.count,
                                    census->waiting.hash + census->free.hash};
    verify(problem, sums_agree(words.corpses, census->corpses),
           "a corpse is in no log, or in two places");
    verify(problem, sums_agree(words.placed, placed),
           "a dead or free slot is lost, or is in two places");
    check_counts(slots, census, &words, problem);
}
