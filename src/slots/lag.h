/* Recycling in a deterministic registry. A slot is due exactly lag_ticks ticks after it became
 * DEAD, so that the timing of readers cannot decide when it is reused.
 *
 * Each tick sorts the new entries of all dead logs into one log, as a *row*. So the order of their
 * arrival affects nothing. A row knows the *turn* at which it is due. Turns count ticks, but a
 * restore leaves them alone, so that other pools keep their rows. A row is *overdue* if a
 * tick_budget has kept its tick from finishing it. */
#ifndef ENTREG_LAG_H
#define ENTREG_LAG_H

#include "slots/log.h"
#include "slots/marks.h"

enum { MAX_LAG_TICKS = 64 };

/* Turns wrap, so only their differences are used. */
struct lag_row {
    uint32_t due, length;
};

struct lag {
    struct log slots;
    struct log rows;      /* the two numbers of each row after the first */
    struct lag_row first; /* its length is 0 only if there are no rows */
};

struct slots;

/** For how many turns a row has been due. It is negative for a row that is not due yet. */
static inline int32_t turns_overdue(struct lag_row row, uint32_t turn) {
    return turn - row.due <= INT32_MAX ? (int32_t)(turn - row.due) : -(int32_t)(row.due - turn);
}

/** Makes a row of the newly dead, and returns whether there were any. */
bool er_lag_add_row(struct slots *slots, uint32_t due);

/** Takes from 1 to `most` slots of the first row, and returns their number. */
uint32_t er_lag_take(struct slots *slots, uint32_t most, struct taken_run *out);

/** The number of slots in all rows, by their lengths. */
uint32_t er_lag_length(const struct slots *slots);

/* `turn` is that of the last tick. */
void er_lag_save(struct writer *out, const struct slots *slots, uint32_t turn);
void er_lag_restore(struct reader *in, struct slots *slots, struct restore_marks *marks,
                    uint32_t turn);

/** `turns_later` is how far the turn of `to` is ahead of that of `from`. */
void er_lag_copy(struct slots *to, const struct slots *from, uint32_t turns_later);

#endif
