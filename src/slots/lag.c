#include "slots/slots.h"

/* In a snapshot, this bit and a number of turns come before an overdue row. */
#define OVERDUE_ROW (UINT32_C(1) << 31)
enum { MAX_OVERDUE = 1 << 30 };

/** Records a row whose slots have just been appended, and returns whether it has any. */
static bool add_row(struct slots *slots, struct lag_row row) {
    struct lag *lag = &slots->lag;
    if (row.length != 0 && lag->first.length == 0) {
        lag->first = row;
    } else if (row.length != 0) {
        er_log_append_all(&slots->blocks, &lag->rows, (const uint32_t[]){row.due, row.length}, 2);
        log_publish(&lag->rows);
    }
    return row.length != 0;
}

static bool add_sorted_row(struct slots *slots, uint32_t due) {
    return add_row(slots, (struct lag_row){due, er_append_sorted(slots, &slots->lag.slots)});
}

bool er_lag_add_row(struct slots *slots, uint32_t due) {
    FOR_EACH_ACTIVE_CACHE(number, slots) {
        er_move_entries(slots, &slots->caches[number].dead.log, NULL);
    }
    struct request_taker resumed;
    FOR_EACH_BATCH(resumed, &slots->dead.resumed) {
        sorter_add_all(&slots->sorter, resumed.slots, resumed.count);
    }
    return add_sorted_row(slots, due);
}

/** It returns 0 at the end. */
static uint32_t take_number(struct slots *slots) {
    struct taken_run run;
    return log_take_published(&slots->blocks, &slots->lag.rows, 1, &run) != 0 ? run.entries[0] : 0;
}

uint32_t er_lag_take(struct slots *slots, uint32_t most, struct taken_run *out) {
    struct lag *lag = &slots->lag;
    const uint32_t count =
        log_take_published(&slots->blocks, &lag->slots, min_u32(most, lag->first.length), out);
    lag->first.length -= count;
    if (lag->first.length == 0) {
        lag->first.due = take_number(slots);
        lag->first.length = take_number(slots);
    }
    return count;
}

/** Its length is 0 at the end. */
static struct lag_row next_row(struct log_range *rows) {
    struct lag_row row = {0};
    if (rows->left >= 2) {
        row.due = run_entry(er_range_next(rows, 1), 0);
        row.length = run_entry(er_range_next(rows, 1), 0);
    }
    return row;
}

uint32_t er_lag_length(const struct slots *slots) {
    struct log_range rows = log_contents(&slots->blocks, &slots->lag.rows);
    uint32_t length = 0;
    for (struct lag_row row = slots->lag.first; row.length != 0; row = next_row(&rows)) {
        length += row.length;
    }
    return length;
}

void er_lag_save(struct writer *out, const struct slots *slots, uint32_t turn) {
    struct log_range rows = log_contents(&slots->blocks, &slots->lag.rows);
    struct log_range dead = log_contents(&slots->blocks, &slots->lag.slots);
    struct lag_row row = slots->lag.first;
    for (; row.length != 0 && turns_overdue(row, turn) >= 0; row = next_row(&rows)) {
        put_u32(out, OVERDUE_ROW | min_u32(turn - row.due, MAX_OVERDUE));
        er_range_save(out, &dead, row.length);
    }
    for (uint32_t ahead = 1; ahead <= slots->table.config->lag_ticks; ahead++) {
        const bool has_row = row.length != 0 && row.due == turn + ahead;
        er_range_save(out, &dead, has_row ? row.length : 0);
        row = has_row ? next_row(&rows) : row;
    }
}

/** The format allows the slots in any order. */
static void restore_row(struct reader *in, struct slots *slots, struct restore_marks *marks,
                        uint32_t due) {
    for (uint32_t index; er_get_listed(in, marks, SLOT_DEAD, &index);) {
        if (in->applying) {
            sorter_add(&slots->sorter, index);
        }
    }
    if (in->applying) {
        add_sorted_row(slots, due);
    }
}

static bool overdue_row_follows(const struct reader *in) {
    const uint32_t next = !in->problem && in->end - in->at >= 4 ? decode_u32(in->at) : 0;
    return in->version >= 3 && next >= OVERDUE_ROW && next != END_OF_LIST;
}

void er_lag_restore(struct reader *in, struct slots *slots, struct restore_marks *marks,
                    uint32_t turn) {
    for (uint32_t oldest = MAX_OVERDUE; overdue_row_follows(in);) {
        const uint32_t overdue = get_u32(in) & ~OVERDUE_ROW;
        expect(in, overdue <= oldest);
        oldest = overdue;
        restore_row(in, slots, marks, turn - overdue);
    }
    for (uint32_t ahead = 1; ahead <= slots->table.config->lag_ticks; ahead++) {
        restore_row(in, slots, marks, turn + ahead);
    }
}

void er_lag_copy(struct slots *to, const struct slots *from, uint32_t turns_later) {
    struct log_range rows = log_contents(&from->blocks, &from->lag.rows);
    struct log_range dead = log_contents(&from->blocks, &from->lag.slots);
    for (struct lag_row row = from->lag.first; row.length != 0; row = next_row(&rows)) {
        er_copy_entries(to, &to->lag.slots, &dead, row.length);
        add_row(to, (struct lag_row){row.due + turns_later, row.length});
    }
}
