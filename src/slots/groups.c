/* Reading the slot words of a whole group at once.
 *
 * Each live bit comes from a load of that slot's word, with the ordering of entreg_resolve. So the
 * spawn's writes to the payload and the columns come before the caller's reads ([publish]), and the
 * caller's section keeps the slot from being recycled ([grace]). The bits of one group are not a
 * snapshot of one moment. */
#include "slots/table.h"

#ifdef HAS_VECTOR_READS
#include <emmintrin.h>

static ALWAYS_INLINE uint64_t live_among_sixteen(const __m128i *words) {
    /* This is word_is_live, shifted so that a signed comparison does it. */
    const __m128i shift = _mm_set1_epi32(INT32_MAX);
    const __m128i end = _mm_set1_epi32(INT32_MIN + (int)make_word(SLOT_DEAD, 0) - 1);
    __m128i live[4];
    UNROLL_4
    for (size_t at = 0; at < 4; at++) {
        live[at] = _mm_cmplt_epi32(_mm_add_epi32(_mm_load_si128(&words[at]), shift), end);
    }
    return (uint32_t)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(live[0], live[1]), _mm_packs_epi32(live[2], live[3])));
}

/* On x86 a vector load does not tear an aligned 32-bit lane, and no later access passes a load. So
 * this needs only to keep the compiler from moving the loads. */
static uint64_t live_by_vectors(const struct slot_table *table, uint32_t first) {
    const __m128i *words = (const __m128i *)(const void *)word_at(table, first);
    atomic_signal_fence(SEQ_CST);
    const uint64_t live = live_among_sixteen(words) | live_among_sixteen(words + 4) << 16 |
                          live_among_sixteen(words + 8) << 32 |
                          live_among_sixteen(words + 12) << 48;
    atomic_signal_fence(SEQ_CST);
    return live;
}
#endif

uint64_t er_live_in(const struct slot_table *table, struct slot_mask candidates) {
#ifdef HAS_VECTOR_READS
    if (!under_tsan()) {
        return live_by_vectors(table, candidates.group * GROUP_SLOTS) & candidates.bits;
    }
#endif
    uint64_t live = 0;
    while (candidates.bits != 0) {
        const uint32_t index = mask_pop(&candidates);
        live |= (uint64_t)word_is_live(read_word(table, index)) << index % GROUP_SLOTS;
    }
    return live;
}
