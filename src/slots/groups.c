/* Reading the slot words of a whole group at once.
 *
 * Each live bit comes from a load of that slot's word, with the ordering of entreg_resolve. So the
 * spawn's writes to the payload and the columns come before the caller's reads ([publish]), and the
 * caller's section keeps the slot from being recycled ([grace]). The bits of one group are not a
 * snapshot of one moment. */
#include "slots/table.h"

#ifdef HAS_VECTOR_READS
#include <emmintrin.h>

static ALWAYS_INLINE uint64_t among_sixteen(const __m128i *words, __m128i shift, __m128i limit) {
    __m128i found[4];
    UNROLL_4
    for (size_t at = 0; at < 4; at++) {
        found[at] = _mm_cmplt_epi32(_mm_sub_epi32(_mm_load_si128(&words[at]), shift), limit);
    }
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(found[0], found[1]), _mm_packs_epi32(found[2], found[3])));
}

/* On x86 a vector load does not tear an aligned 32-bit lane, and no later access passes a load. So
 * this needs only to keep the compiler from moving the loads. */
static ALWAYS_INLINE uint64_t find_by_vectors(const atomic32 *first, uint32_t low, uint32_t end) {
    const __m128i *words = (const __m128i *)(const void *)first;
    /* Flipping the top bits lets a signed comparison do the work of an unsigned one. */
    const __m128i shift = _mm_set1_epi32((int32_t)(low ^ UINT32_C(1) << 31));
    const __m128i limit = _mm_set1_epi32((int32_t)((end - low) ^ UINT32_C(1) << 31));
    atomic_signal_fence(SEQ_CST);
    const uint64_t found = among_sixteen(words, shift, limit) |
                           among_sixteen(words + 4, shift, limit) << 16 |
                           among_sixteen(words + 8, shift, limit) << 32 |
                           among_sixteen(words + 12, shift, limit) << 48;
    atomic_signal_fence(SEQ_CST);
    return found;
}
#endif

static ALWAYS_INLINE uint64_t find_words(const struct slot_table *table,
                                         struct slot_mask candidates, uint32_t low, uint32_t end) {
#ifdef HAS_VECTOR_READS
    if (!under_tsan()) {
        return find_by_vectors(word_at(table, candidates.group * GROUP_SLOTS), low, end) &
               candidates.bits;
    }
#endif
    uint64_t found = 0;
    while (candidates.bits != 0) {
        const uint32_t index = mask_pop(&candidates);
        found |= (uint64_t)(read_word(table, index) - low < end - low) << index % GROUP_SLOTS;
    }
    return found;
}

uint64_t er_words_in(const struct slot_table *table, struct slot_mask candidates, uint32_t low,
                     uint32_t end) {
    return find_words(table, candidates, low, end);
}

/* The bitmap of taken slots says which words are worth loading. */
static NEVER_INLINE entreg_span_ search_for_span(const struct slot_table *table, uint32_t first,
                                                 uint32_t end) {
    for (struct slot_mask taken; (taken = er_next_taken(table, first, end)).bits != 0;) {
        const uint64_t live = live_in(table, taken);
        first = (taken.group + 1) * GROUP_SLOTS;
        if (live != 0) {
            return (entreg_span_){live, taken.group * GROUP_SLOTS, first};
        }
    }
    return (entreg_span_){.next = UINT32_MAX};
}

entreg_span_ er_live_span(const struct slot_table *table, uint32_t first, uint32_t end) {
    const uint32_t group = first / GROUP_SLOTS;
    /* Usually the very next group is whole, and has entities. */
    if (!under_tsan() && first % GROUP_SLOTS == 0 &&
        group < min_u32(end, extent_of(table)) / GROUP_SLOTS) {
        const struct slot_mask taken = {taken_in(&table->taken, group), group};
        const uint64_t live = find_words(table, taken, 1, make_word(SLOT_DEAD, 0));
        if (live != 0) {
            return (entreg_span_){live, first, first + GROUP_SLOTS};
        }
    }
    return search_for_span(table, first, end);
}
