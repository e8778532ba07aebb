#include "features/journal.h"

void er_journal_carve(struct journal *journal, struct slots *slots, struct arena *arena) {
    journal->slots = slots;
    journal->births = carve(arena, slots->workers, sizeof *journal->births);
    journal->listed = carve(arena, group_count(&slots->table), sizeof *journal->listed);
}

void er_journal_carve_unzeroed(struct journal *journal, struct arena *arena) {
    const uint32_t capacity = journal->slots->table.shared.capacity;
    journal->born.handles = carve(arena, capacity, sizeof(entreg_handle));
    journal->died.handles = carve(arena, capacity, sizeof(entreg_handle));
}

#define FOR_EACH_WORKER_IN(worker, bitmap, journal)                                                \
    FOR_EACH_BIT(worker, (journal)->slots->bitmap, (journal)->slots->workers, RELAXED)

void er_journal_reset(struct journal *journal) {
    FOR_EACH_WORKER_IN(worker, used, journal) {
        memset(&journal->births[worker], 0, sizeof *journal->births);
    }
    FOR_EACH_USED_GROUP(group, &journal->slots->table) {
        journal->listed[group] = 0;
    }
    journal->born.count = journal->died.count = 0;
    journal->restored = 2;
}

void er_journal_read(const struct journal *journal, entreg_journal *out) {
    memset(out, 0, sizeof *out); /* A later release may put a field in the padding. */
    out->born = journal->born.handles;
    out->died = journal->died.handles;
    out->born_count = journal->born.count;
    out->died_count = journal->died.count;
    out->restored = journal->restored != 0;
}

/* ---- The tick ---- */

static bool is_listed(const uint64_t *listed, uint32_t index) {
    return (listed[index / 64] & bit_at(index)) != 0;
}

/** Only a tick ends a corpse's delay, so an entity that was published is in one of these states
 *  until its death is listed. */
static bool is_live_or_corpse(uint32_t word) {
    return word_is_live(word) || word_state(word) == SLOT_CORPSE;
}

static void set_count(struct journal_list *list, const entreg_handle *end) {
    list->count = (uint32_t)(end - list->handles);
    list->most = max_u32(list->most, list->count);
}

static void list_deaths(struct journal *journal, struct log_range corpses) {
    const struct slot_table *table = &journal->slots->table;
    entreg_handle *end = journal->died.handles;
    FOR_EACH_RUN(run, &corpses) {
        for (uint32_t at = 0; at < run.count; at++) {
            const uint32_t index = run_entry(run, at);
            *end++ = handle_at(table, index);
            if (UNLIKELY(!is_listed(journal->listed, index))) {
                sorter_add(&journal->slots->sorter, index);
            }
        }
    }
    set_count(&journal->died, end);
}

static void list_births(struct journal *journal) {
    struct slots *slots = journal->slots;
    FOR_EACH_WORKER_IN(worker, active, journal) {
        er_move_entries(slots, &journal->births[worker], NULL);
    }
    entreg_handle *end = journal->born.handles;
    uint64_t *const listed = journal->listed;
    uint32_t sorted[SORTED_ROOM];
    for (uint32_t count; (count = er_sorter_take(&slots->sorter, sorted)) != 0;) {
        for (uint32_t at = 0; at < count; at++) {
            const uint32_t index = sorted[at];
            const uint32_t word = peek_word(&slots->table, index);
            if (!is_listed(listed, index) && is_live_or_corpse(word)) {
                listed[index / 64] |= bit_at(index);
                *end++ = handle_in(&slots->table, index, word);
            }
        }
    }
    set_count(&journal->born, end);
}

void er_journal_write(struct journal *journal, struct log_range corpses) {
    journal->restored -= journal->restored != 0;
    list_deaths(journal, corpses);
    list_births(journal);
}

static void trim_list(struct pages *pages, struct journal_list *list) {
    er_discard_between(pages, list->handles + list->count, list->handles + list->most);
    list->most = list->count;
}

void er_journal_trim(struct journal *journal) {
    trim_list(&journal->slots->table.pages, &journal->born);
    trim_list(&journal->slots->table.pages, &journal->died);
}

void er_journal_forget(const struct journal *journal, const uint32_t *indexes, uint32_t count) {
    for (uint32_t at = 0; at < count; at++) {
        journal->listed[indexes[at] / 64] &= ~bit_at(indexes[at]);
    }
}

/* ---- Snapshots: the two lists, and the births that wait for the next tick. A slot in a list
 * cannot have been reused yet, so its index is enough ---- */

static void save_list(struct writer *out, const struct journal_list *list) {
    for (uint32_t at = 0; at < list->count; at++) {
        put_u32(out, entreg_handle_index(list->handles[at]));
    }
    put_u32(out, END_OF_LIST);
}

static struct slot_mask births_waiting_in(const struct journal *journal, uint32_t group) {
    const struct slot_table *table = &journal->slots->table;
    struct slot_mask waiting = {taken_in(&table->taken, group) & ~journal->listed[group], group};
    if (waiting.bits != 0) {
        waiting.bits = live_in(table, waiting) | slots_in_state(table, waiting, SLOT_CORPSE);
    }
    return waiting;
}

/** Whether any worker has logged a birth since the last tick. */
static bool any_birth_waits(const struct journal *journal) {
    FOR_EACH_WORKER_IN(worker, active, journal) {
        if (journal_has_births_in(journal, worker)) {
            return true;
        }
    }
    return false;
}

#define FOR_EACH_WAITING_BIRTH(left, journal)                                                      \
    FOR_EACH_BIT(group, (journal)->slots->table.taken.used,                                        \
                 any_birth_waits(journal) ? group_count(&(journal)->slots->table) : 0, RELAXED)    \
        for (struct slot_mask left = births_waiting_in(journal, group); (left).bits != 0;)

void er_journal_save(struct writer *out, const struct journal *journal) {
    save_list(out, &journal->born);
    save_list(out, &journal->died);
    FOR_EACH_WAITING_BIRTH(left, journal) {
        put_u32(out, mask_pop(&left));
    }
    put_u32(out, END_OF_LIST);
}

static void restore_birth(struct journal *journal, uint32_t index) {
    er_journal_forget(journal, &index, 1);
    journal_note_birth(journal, INTERNAL_WORKER, index);
    activate_cache(journal->slots, INTERNAL_WORKER);
}

/** `list` is NULL for the births that wait. */
static void restore_list(struct reader *in, struct journal *journal, struct restore_marks *marks,
                         struct journal_list *list) {
    for (uint32_t index, least = 0; (index = get_u32(in)) != END_OF_LIST &&
                                    expect(in, index >= least && index < marks->extent);
         least = index + 1) {
        const struct group_marks *group = &marks->groups[index / GROUP_SLOTS];
        const uint64_t possible = group->corpse | (list != &journal->died ? group->alive : 0);
        if (!expect(in, (possible & bit_at(index)) != 0) || !in->applying) {
            continue;
        }
        if (list) {
            list->handles[list->count] = handle_at(&journal->slots->table, index);
            set_count(list, list->handles + list->count + 1);
        } else {
            restore_birth(journal, index);
        }
    }
}

void er_journal_restore(struct reader *in, struct journal *journal, struct restore_marks *marks) {
    if (in->applying) {
        FOR_EACH_USED_GROUP(group, &journal->slots->table) {
            journal->listed[group] = marks->groups[group].alive | marks->groups[group].corpse;
        }
    }
    if (in->at != in->end) {
        restore_list(in, journal, marks, &journal->born);
        restore_list(in, journal, marks, &journal->died);
        restore_list(in, journal, marks, NULL);
    }
}

static void copy_list(struct journal_list *to, const struct journal_list *from) {
    memcpy(to->handles, from->handles, from->count * sizeof *from->handles);
    set_count(to, to->handles + from->count);
}

void er_journal_copy(struct journal *to, const struct journal *from) {
    FOR_EACH_USED_GROUP(group, &from->slots->table) {
        to->listed[group] = from->listed[group];
    }
    copy_list(&to->born, &from->born);
    copy_list(&to->died, &from->died);
    FOR_EACH_WAITING_BIRTH(left, from) {
        restore_birth(to, mask_pop(&left));
    }
}

/* ---- Validating ---- */

static void validate_list(const struct journal *journal, const struct journal_list *list,
                          const char **problem) {
    for (uint32_t at = 0; at < list->count; at++) {
        const entreg_handle handle = list->handles[at];
        const enum slot_state state = state_of_handle(&journal->slots->table, handle);
        verify(
            problem,
            (at == 0 || entreg_handle_index(list->handles[at - 1]) < entreg_handle_index(handle)) &&
                (list == &journal->born ? state != SLOT_RESERVED : state == SLOT_CORPSE),
            "a journal is out of order, or lists a death that left no corpse");
    }
}

void er_journal_validate(const struct journal *journal, struct slot_census *census,
                         const char **problem) {
    const struct slots *slots = journal->slots;
    struct slot_sum logged = {0};
    FOR_EACH_WORKER_IN(worker, used, journal) {
        census->blocks += er_log_validate(&slots->blocks, &journal->births[worker], problem);
        struct log_range births = log_contents(&slots->blocks, &journal->births[worker]);
        verify(problem, births.left == 0 || bitmap_has(slots->active, worker, RELAXED),
               "a log has births, but is not active");
        for (struct log_run run; !*problem && (run = er_range_next(&births, 1)).count != 0;) {
            const uint32_t index = run_entry(run, 0);
            /* A slot may be there again, after a tick has overtaken the spawn that logged it. */
            if (verify(problem, index < extent_of(&slots->table), "a birth names an unused slot") &&
                !is_listed(journal->listed, index)) {
                sum_add(&logged, index);
            }
        }
    }
    struct slot_sum waiting = {0};
    FOR_EACH_USED_GROUP(group, &slots->table) {
        for (struct slot_mask left = births_waiting_in(journal, group); left.bits != 0;) {
            sum_add(&waiting, mask_pop(&left));
        }
        for (struct slot_mask left = {journal->listed[group], group}; left.bits != 0;) {
            verify(problem, is_live_or_corpse(peek_word(&slots->table, mask_pop(&left))),
                   "a recycled slot still counts as listed in the journal");
        }
    }
    verify(problem, logged.count > waiting.count || sums_agree(logged, waiting),
           "a birth is in no log, so no journal will list it");
    validate_list(journal, &journal->born, problem);
    validate_list(journal, &journal->died, problem);
}
