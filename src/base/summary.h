/* A summary remembers the segments for which some condition is known to hold, such as "it has no
 * free slot", so that a search can skip 32 segments with one load.
 *
 * Each segment has two bits. A thread that checks the condition first sets both VALID and CHECKING,
 * then reads the segment, and then clears CHECKING. A thread that changes the segment afterwards
 * clears VALID. The condition is known while only VALID is set.
 *
 * [summary] Both threads write one word and then read the other's, all with SEQ_CST. So either the
 * checker sees the change, or the changer sees VALID and clears it. A checker that is stopped
 * halfway hides nothing, because CHECKING is still set. */
#ifndef ENTREG_SUMMARY_H
#define ENTREG_SUMMARY_H

#include "base/arena.h"
#include "base/sync.h"

enum { SUMMARY_SEGMENTS = 32 }; /* in each word: VALID in the low half, CHECKING in the high half */

struct summary {
    atomic64 *words;
    uint64_t inverted; /* the bits that are stored inverted, so that zeroes can mean "known" */
};

struct summary er_summary_carve(struct arena *arena, uint32_t segments, bool known_at_first);

/** Returns the first `segments` to their first state. No other call may overlap it. */
void er_summary_reset(const struct summary *summary, uint32_t segments);

/** Records the segment if `holds` says so. `holds` must read with SEQ_CST. */
void er_summary_check(const struct summary *summary, const void *subject, uint32_t segment,
                      bool (*holds)(const void *subject, uint32_t segment));

void er_summary_clear_bits(const struct summary *summary, uint32_t segment, uint64_t bits);

/** Call it after a SEQ_CST write that may have ended the condition. */
static ALWAYS_INLINE void summary_invalidate(const struct summary *summary, uint32_t segment) {
    const uint64_t valid = bit_at(segment % SUMMARY_SEGMENTS);
    /* [summary] */
    const uint64_t word = sync_load(&summary->words[segment / SUMMARY_SEGMENTS], SEQ_CST);
    if (UNLIKELY((word ^ summary->inverted) & valid)) {
        er_summary_clear_bits(summary, segment, valid);
    }
}

/** The first segment from `first` on for which the condition is not known. If there is none below
 *  `end`, the result is `end`. */
uint32_t er_summary_skip(const struct summary *summary, uint32_t first, uint32_t end);

#endif
