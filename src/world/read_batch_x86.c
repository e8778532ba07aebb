/* entreg_resolve_many with AVX-512 gathers, chosen at run time. There is no AVX2 form, because it
 * gains little over the portable loop, and many of the processors that would use it have slow
 * gathers.
 *
 * C11 does not cover a gather, so this argument is about x86 itself. Each element of a gather is an
 * ordinary aligned 4-byte load, which does not tear. The elements may be read in any order, which
 * is harmless: each handle is judged on its own word alone. x86 does not move a later load ahead of
 * an earlier one, and the caller's payload reads also depend on the gathered words through the
 * packing; so the gather acts as the acquire of [publish]. The compiler must not move the gathers
 * either, so a compiler fence stands on each side.
 *
 * Sanitizers and model checkers cannot see into a gather, so their builds, and programs that run
 * under ThreadSanitizer, take the portable loop. So do unoptimised builds, and those with
 * ENTREG_NO_SIMD defined. */
#include "world/read_batch.h"

#ifdef HAS_VECTOR_READS
#include <cpuid.h>
#include <immintrin.h>

/* In clang 18 to 21, 512-bit vectors are a feature of their own, which zig cc switches off. Other
 * versions do not know its name, and Apple numbers its versions differently. */
#if defined(__clang__) && !defined(__apple_build_version__) && __clang_major__ >= 18 &&            \
    __clang_major__ <= 21
#define AVX512_FEATURES "avx512f,avx512vl,evex512,popcnt"
#else
#define AVX512_FEATURES "avx512f,avx512vl,popcnt"
#endif

static ALWAYS_INLINE void compiler_fence(void) {
    __asm__ volatile("" ::: "memory");
}

__attribute__((target(AVX512_FEATURES))) void er_resolve_avx512(struct batch_read *call) {
    const struct batch_read in = *call;
    const entreg_table_ *table = &in.table->shared;
    const __m512i first_handle = _mm512_set1_epi64((long long)table->first_handle);
    const __m512i place_mask = _mm512_set1_epi64((long long)ENTREG_PLACE_BITS_);
    const __m512i capacity = _mm512_set1_epi64(table->capacity);
    const __m512i stride = _mm512_set1_epi64((long long)table->stride);
    const __m512i base = _mm512_set1_epi64((long long)(uintptr_t)table->payloads);
    const __m256i not_dying = _mm256_set1_epi32((int)~ENTREG_WORD_DYING_);
    const __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    size_t done = in.done;
    size_t found = in.found;
    compiler_fence();
    for (; in.count - done >= 8; done += 8) {
        const __m512i handles = _mm512_loadu_si512(in.handles + done);
        /* These are entreg_place_ and entreg_word_matches_. */
        const __m512i index = _mm512_and_si512(
            _mm512_ror_epi64(_mm512_sub_epi64(handles, first_handle), INDEX_SHIFT), place_mask);
        const __mmask8 inside = _mm512_cmplt_epu64_mask(index, capacity);
        const __m256i words = _mm512_mask_i64gather_epi32(_mm256_setzero_si256(), inside, index,
                                                          (const void *)word_at(in.table, 0), 4);
        const __mmask8 hits = _mm256_mask_cmpeq_epi32_mask(
            inside, _mm256_and_si256(words, not_dying),
            _mm512_cvtepi64_epi32(_mm512_srli_epi64(handles, GENERATION_SHIFT)));
        const __m512i payloads = _mm512_add_epi64(base, _mm512_mul_epu32(index, stride));
        /* `found` is at most `done`, so the output has room for a whole vector. */
        _mm512_storeu_si512((void *)(in.payloads + found),
                            _mm512_maskz_compress_epi64(hits, payloads));
        if (in.positions) {
            const __m256i places = _mm256_add_epi32(lanes, _mm256_set1_epi32((int)done));
            _mm256_storeu_si256((void *)(in.positions + found),
                                _mm256_maskz_compress_epi32(hits, places));
        }
        found += (size_t)__builtin_popcount(hits);
    }
    compiler_fence();
    call->done = done;
    call->found = found;
}

static bool has_all(uint32_t bits, uint32_t wanted) {
    return (bits & wanted) == wanted;
}

/* __builtin_cpu_supports would need a symbol that some compilers' runtimes lack. */
bool er_has_avx512(void) {
    /* The bits of XCR0 that say that the system saves these registers when it switches threads. */
    enum { SAVES_ZMM = 0xe6 };
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    if (under_tsan() || !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_POPCNT) ||
        !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx)) {
        return false;
    }
    uint32_t saved;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    return has_all(saved, SAVES_ZMM) && has_all(ebx, bit_AVX512F | bit_AVX512VL);
}

#else

bool er_has_avx512(void) {
    return false;
}

#endif
