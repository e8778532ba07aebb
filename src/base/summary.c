#include "base/summary.h"

struct summary er_summary_carve(struct arena *arena, uint32_t segments, bool known_at_first) {
    atomic64 *words = carve(arena, divide_up(segments, SUMMARY_SEGMENTS), sizeof(atomic64));
    return (struct summary){words, known_at_first ? low_bits(SUMMARY_SEGMENTS) : 0};
}

void er_summary_reset(const struct summary *summary, uint32_t segments) {
    memset(summary->words, 0, divide_up(segments, SUMMARY_SEGMENTS) * sizeof(atomic64));
}

/** Sets `bits` if all of them are clear, and returns whether it did. */
static bool try_set_bits(const struct summary *summary, uint32_t segment, uint64_t bits) {
    atomic64 *word = &summary->words[segment / SUMMARY_SEGMENTS];
    for (uint64_t old; (((old = sync_load(word, RELAXED)) ^ summary->inverted) & bits) == 0;) {
        /* [summary] Equal words have the same meaning, so there is no ABA problem. */
        if (sync_cas(word, old, old ^ bits, SEQ_CST)) {
            return true;
        }
    }
    return false;
}

void er_summary_clear_bits(const struct summary *summary, uint32_t segment, uint64_t bits) {
    atomic64 *word = &summary->words[segment / SUMMARY_SEGMENTS];
    uint64_t old;
    do {
        old = sync_load(word, RELAXED);
    } while (!sync_cas(word, old, (old & ~bits) | (summary->inverted & bits), RELAXED));
}

void er_summary_check(const struct summary *summary, const void *subject, uint32_t segment,
                      bool (*holds)(const void *subject, uint32_t segment)) {
    const uint64_t valid = bit_at(segment % SUMMARY_SEGMENTS);
    const uint64_t checking = valid << SUMMARY_SEGMENTS;
    if (holds(subject, segment) && try_set_bits(summary, segment, valid | checking)) {
        er_summary_clear_bits(summary, segment,
                              holds(subject, segment) ? checking : valid | checking);
    }
}

uint32_t er_summary_skip(const struct summary *summary, uint32_t first, uint32_t end) {
    for (; first < end; first += SUMMARY_SEGMENTS - first % SUMMARY_SEGMENTS) {
        const uint64_t word =
            sync_load(&summary->words[first / SUMMARY_SEGMENTS], RELAXED) ^ summary->inverted;
        const uint32_t unknown =
            (uint32_t)(~word | word >> SUMMARY_SEGMENTS) >> first % SUMMARY_SEGMENTS;
        if (unknown != 0) {
            return min_u32(first + entreg_lowest_bit_(unknown), end);
        }
    }
    return end;
}
