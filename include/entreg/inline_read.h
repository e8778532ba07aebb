/* The bodies of the inline calls of read.h. Nothing here is for callers. */
#ifndef ENTREG_INLINE_READ_H
#define ENTREG_INLINE_READ_H

#include "layout.h"
#include "read.h"

#ifdef ENTREG_CHECKED
#define ENTREG_IS_OPEN_(section, pool) entreg_check_section_(section, pool)
#else
#define ENTREG_IS_OPEN_(section, pool) ((void)(section), true)
#endif

ENTREG_BEGIN_

ENTREG_API bool entreg_check_section_(entreg_section section, const entreg_pool *pool);

/* For the C++ header, whose section objects may end in any order. The first of these enters on a
 * worker opens a section, the others share it, and the last leave closes it. */
ENTREG_API entreg_section entreg_enter_shared_(entreg_worker *worker);
ENTREG_API void entreg_leave_shared_(entreg_section section);

ENTREG_API entreg_span_ entreg_slot_span_(const entreg_pool *pool, uint32_t first, uint32_t end);
ENTREG_API entreg_span_ entreg_zone_span_(const entreg_pool *pool, uint64_t zone);
ENTREG_API entreg_span_ entreg_member_span_(const entreg_pool *pool, uint32_t block);

static ENTREG_ALWAYS_INLINE_ uint32_t entreg_word_(const entreg_pool *pool, size_t index) {
    /* [publish] Pairs with the release that made the word live. Without it a reader could match the
     * word and see a half-written payload. */
    return ENTREG_LOAD32_(entreg_words_of_(pool) + index);
}

/* Few entities are dying, so the usual case takes one comparison. */
static ENTREG_ALWAYS_INLINE_ bool entreg_word_matches_(uint32_t word, entreg_handle handle) {
    const uint32_t generation = (uint32_t)(handle >> 36);
    return ENTREG_LIKELY_(word == generation) || word - ENTREG_WORD_DYING_ == generation;
}

ENTREG_INLINE void *entreg_resolve(entreg_section section, const entreg_pool *pool,
                                   entreg_handle handle) {
    const entreg_table_ *table = entreg_table_of_(pool);
    const uint64_t index = entreg_place_(handle, table->first_handle);
    if (!ENTREG_IS_OPEN_(section, pool) || !ENTREG_LIKELY_(index < table->places) ||
        !entreg_word_matches_(entreg_word_(pool, (size_t)index), handle)) {
        return NULL;
    }
    return entreg_not_null_(table->payloads + (size_t)index * table->stride);
}

ENTREG_INLINE entreg_view entreg_view_of(entreg_section section, const entreg_pool *pool) {
    const entreg_table_ *table = entreg_table_of_(pool);
    const entreg_view view = {
        section, pool, table->payloads, table->stride, table->first_handle, table->places};
    return view;
}

ENTREG_INLINE void *entreg_view_resolve(const entreg_view *view, entreg_handle handle) {
    const uint64_t index = entreg_place_(handle, view->first_handle_);
    if (!ENTREG_IS_OPEN_(view->section_, view->pool_) || !ENTREG_LIKELY_(index < view->capacity_) ||
        !ENTREG_LIKELY_(entreg_word_matches_(entreg_word_(view->pool_, (size_t)index), handle))) {
        return NULL;
    }
    return entreg_not_null_(view->payloads_ + (size_t)index * view->stride_);
}

ENTREG_INLINE bool entreg_is_alive(const entreg_pool *pool, entreg_handle handle) {
    const uint64_t index = entreg_place_(handle, entreg_table_of_(pool)->first_handle);
    return index < entreg_table_of_(pool)->places &&
           entreg_word_(pool, (size_t)index) == (uint32_t)(handle >> 36);
}

ENTREG_INLINE entreg_iter entreg_iterate(entreg_section section, const entreg_pool *pool,
                                         uint32_t first, uint32_t end) {
    const entreg_table_ *table = entreg_table_of_(pool);
    const entreg_iter iter = {ENTREG_NULL,   NULL,
                              section,       pool,
                              NULL,          table->payloads,
                              table->stride, entreg_handle_tag(table->first_handle),
                              end,           {0, 0, first},
                              NULL,          NULL};
    return iter;
}

/* In a pass over a zone, a span's `bits` is only a count of the members from `base` on. */
static ENTREG_ALWAYS_INLINE_ bool entreg_next_member_(entreg_iter *iter) {
    while (ENTREG_IS_OPEN_(iter->section_, iter->pool_)) {
        if (!ENTREG_LIKELY_(iter->span_.bits != 0)) {
            iter->span_ = entreg_member_span_(iter->pool_, iter->span_.next);
            if (iter->span_.bits == 0) {
                break;
            }
        }
        iter->span_.bits--;
        iter->handle = iter->members_[iter->span_.base++];
        const size_t index = entreg_handle_index(iter->handle);
        if (entreg_word_matches_(entreg_word_(iter->pool_, index), iter->handle)) {
            iter->payload = entreg_not_null_(iter->payloads_ + index * iter->stride_);
            return true;
        }
    }
    return false;
}

ENTREG_INLINE bool entreg_next(entreg_iter *iter) {
    if (iter->members_) {
        return entreg_next_member_(iter);
    }
    while (ENTREG_IS_OPEN_(iter->section_, iter->pool_)) {
        if (!ENTREG_LIKELY_(iter->span_.bits != 0)) {
            iter->span_ = entreg_slot_span_(iter->pool_, iter->span_.next, iter->end_);
            if (iter->span_.bits == 0) {
                break;
            }
            iter->span_words_ = entreg_words_of_(iter->pool_) + iter->span_.base;
            iter->span_payloads_ = iter->payloads_ + iter->span_.base * iter->stride_;
        }
        const size_t step = entreg_lowest_bit_(iter->span_.bits);
        iter->span_.bits &= iter->span_.bits - 1;
        /* The span has acquired this entity's word, and the section keeps the slot from being
         * reused. So this only looks for a kill since then. */
        const uint32_t word = ENTREG_PEEK32_(iter->span_words_ + step);
        if (ENTREG_LIKELY_(word < ENTREG_WORD_DEAD_)) {
            iter->handle = (uint64_t)(word & ~ENTREG_WORD_DYING_) << 36 |
                           (uint64_t)(iter->span_.base + step) << 10 | iter->tag_;
            iter->payload = entreg_not_null_(iter->span_payloads_ + step * iter->stride_);
            return true;
        }
    }
    return false;
}

ENTREG_END_
#endif
