/* A set of slots that wait for a tick or a collector: the _at_tick calls, claims, zone moves,
 * changes of parent, and the slots that a last drop gives back. Any thread can add to it. It is
 * emptied in rising order, in time proportional to its members. A slot is a member at most once, so
 * the set cannot overflow.
 *
 * A caller first writes what it asks for, and then adds the slot. In the other order a tick could
 * take the slot before the request was there, and the request would be lost.
 *
 * Level 0 has one bit for each slot. Each higher level has one bit for each word of the level
 * below, and the top level is a single word. An add sets bits from the bottom up. A taker empties
 * the set from the top down, by exchanging words for zero.
 *
 * Invariant: once an add has returned, each bit above its own is either set, or has been taken by a
 * taker that has yet to visit the word below it. */
#ifndef ENTREG_REQUESTS_H
#define ENTREG_REQUESTS_H

#include "slots/table.h"

enum { REQUEST_LEVELS = 5 }; /* 64^5 > ENTREG_MAX_CAPACITY */

struct requests {
    atomic64 *level[REQUEST_LEVELS]; /* NULL if the pool does not use the set */
    uint32_t top;
};

/* What one slot has asked of a feature. Any call's request replaces a *weak* one. That comes from
 * an import, or has waited through a deterministic tick, or names a parent that has been abandoned.
 */
struct request {
    enum request_kind { NO_REQUEST, WEAK_REQUEST, CALL_REQUEST } kind;
    uint64_t value;
};

struct requests er_requests_carve(const struct slot_table *table, struct arena *arena);

/** The thread that takes the slots sees all that the caller did before this call. It also activates
 *  the pool. It is wait-free. */
static ALWAYS_INLINE void requests_add_all(const struct requests *set,
                                           const struct slot_table *table, struct slot_mask slots) {
    /* [requests] Pairs with take_word. The release lets the taker see the request. The acquire
     * protects the check below: if a taker took this word before our bits reached it, we also see
     * that it cleared the bit above. [active] needs the rest. */
    sync_or(&set->level[0][slots.group], slots.bits, SEQ_CST);
    const uint32_t top = set->top;
    UNROLL_4
    for (uint32_t level = 1; level < REQUEST_LEVELS; level++) {
        if (level > top) {
            break;
        }
        /* [requests] The same holds at each level. */
        bitmap_add(set->level[level], slots.group >> 6 * (level - 1), SEQ_CST);
    }
    activate_table(table);
}

static ALWAYS_INLINE void requests_add(const struct requests *set, const struct slot_table *table,
                                       uint32_t index) {
    requests_add_all(set, table, mask_of(index));
}

static inline bool requests_wait(const struct requests *set) {
    /* [active] */
    return set->level[0] && sync_load(set->level[set->top], SEQ_CST) != 0;
}

/** The members among 64 neighbouring slots. */
static inline uint64_t requests_in(const struct requests *set, uint32_t group) {
    /* [requests] Pairs with take_word, so that a caller who finds a bit clear sees all that came
     * before its taking. */
    return set->level[0] ? sync_load(&set->level[0][group], ACQUIRE) : 0;
}

/* ---- Emptying ---- */

enum { REQUEST_BATCH = 64 };

struct request_taker {
    const struct requests *set;
    uint64_t bits[REQUEST_LEVELS]; /* taken from each level, and not yet visited */
    uint32_t base[REQUEST_LEVELS]; /* the number of bit 0 of each of those words */
    uint32_t count;
    uint32_t slots[REQUEST_BATCH + LISTED_BITS_ROOM];
};

/** Starts to empty the set. The caller must go on to the end. A slot that is added meanwhile may be
 *  taken now or next time. That is safe, but not repeatable, so a deterministic tick must not let
 *  its callbacks add to a set that it is emptying. */
void er_requests_begin(struct request_taker *taker, const struct requests *set);

/** Puts the next members in `slots`, about REQUEST_BATCH of them, or returns false at the end. */
bool er_requests_next(struct request_taker *taker);

/** Empties the set. The body gets `taker.slots` and `taker.count`. */
#define FOR_EACH_BATCH(taker, set)                                                                 \
    for (er_requests_begin(&(taker), set); er_requests_next(&(taker));)

void er_requests_clear(const struct requests *set);

/* ---- Looking, while nothing empties the set ---- */

/** The lowest member from `first` on, or at least `end` if there is none below that. */
uint32_t er_requests_find(const struct requests *set, uint32_t first, uint32_t end);

#define FOR_EACH_REQUEST(index, set, end)                                                          \
    for (uint32_t(index) = 0; ((index) = er_requests_find(set, index, end)) < (end); (index)++)

/** Makes the set of `table` a copy of another pool's, whose members lie below `end`. */
void er_requests_copy(const struct requests *to, const struct slot_table *table,
                      const struct requests *from, uint32_t end);

/** Checks that a taker would find every member. */
void er_requests_validate(const struct requests *set, const struct slot_table *table,
                          const char **problem);

#endif
