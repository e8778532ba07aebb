/* The bodies of the inline calls. Nothing here is for callers.
 *
 * Programs compile these bodies in, so a change to anything that they touch needs a new minor
 * release. Whatever reads a pool calls entreg_require_abi_; see abi.h. They rely on the following:
 *  - A pool starts with an entreg_table_, and its slot words start ENTREG_WORDS_OFFSET_ bytes in.
 *  - The word of a living entity equals its handle, with ENTREG_DYING_ set if it is dying.
 *  - A clear bit in `changed` means that the zone's member in that slot is still alive. */
#ifndef ENTREG_INLINE_H
#define ENTREG_INLINE_H

#include "abi.h"
#include "compiler.h"
#include "read.h"

#ifdef ENTREG_CHECKED
#define ENTREG_IS_OPEN_(section, pool) entreg_check_section_(section, pool)
#else
#define ENTREG_IS_OPEN_(section, pool) ((void)(section), true)
#endif

#define ENTREG_WORDS_OFFSET_ 2048

ENTREG_BEGIN_

typedef struct entreg_table_ {
    char *payloads;
    size_t stride;
    uint32_t capacity;
    /* Only a pool with zones has these two. `members` holds the zones' blocks of handles. `changed`
     * has a bit for each slot, which is set if its entity was moved or killed since the tick. */
    const entreg_handle *members;
    const uint64_t *changed;
} entreg_table_;

ENTREG_API bool entreg_check_section_(entreg_section section, const entreg_pool *pool);
ENTREG_API entreg_span_ entreg_slot_span_(const entreg_pool *pool, uint32_t first, uint32_t end);
ENTREG_API entreg_span_ entreg_zone_span_(const entreg_pool *pool, uint64_t zone);
ENTREG_API entreg_span_ entreg_member_span_(const entreg_pool *pool, uint32_t block);

static ENTREG_ALWAYS_INLINE_ const entreg_table_ *entreg_table_of_(const entreg_pool *pool) {
    entreg_require_abi_();
    return (const entreg_table_ *)(const void *)pool;
}

static ENTREG_ALWAYS_INLINE_ uint64_t entreg_word_(const entreg_pool *pool, size_t index) {
    entreg_require_abi_();
    const void *words = (const char *)(const void *)pool + ENTREG_WORDS_OFFSET_;
    /* [publish] Pairs with the release that made the word live. Without it a reader could match the
     * word and see a half-written payload. */
    return ENTREG_LOAD_((const uint64_t *)words + index);
}

/* Knowing this, the compiler merges the caller's test for NULL with the test of the word. */
static ENTREG_ALWAYS_INLINE_ void *entreg_not_null_(char *payload) {
    if (!payload) {
        ENTREG_UNREACHABLE_();
    }
    return payload;
}

static ENTREG_ALWAYS_INLINE_ void *entreg_payload_(const entreg_pool *pool, uint32_t index) {
    return entreg_not_null_(entreg_table_of_(pool)->payloads +
                            index * entreg_table_of_(pool)->stride);
}

ENTREG_INLINE void *entreg_resolve(entreg_section section, const entreg_pool *pool,
                                   entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    if (!ENTREG_IS_OPEN_(section, pool) || index >= entreg_table_of_(pool)->capacity ||
        (entreg_word_(pool, index) & ~ENTREG_DYING_) != handle) {
        return NULL;
    }
    return entreg_payload_(pool, index);
}

ENTREG_INLINE entreg_view entreg_view_of(entreg_section section, const entreg_pool *pool) {
    const entreg_table_ *table = entreg_table_of_(pool);
    const entreg_view view = {section, pool, table->payloads, table->stride,
                              (uint64_t)table->capacity << 10};
    return view;
}

ENTREG_INLINE void *entreg_view_resolve(const entreg_view *view, entreg_handle handle) {
    /* Bit 63 stays in, so that a forged handle cannot equal the word of a dying entity. */
    const uint64_t place = handle & (ENTREG_DYING_ | (uint64_t)(ENTREG_MAX_CAPACITY - 1) << 10);
    if (!ENTREG_IS_OPEN_(view->section_, view->pool_) || !ENTREG_LIKELY_(place < view->limit_)) {
        return NULL;
    }
    const size_t index = (size_t)(place >> 10);
    const uint64_t word = entreg_word_(view->pool_, index);
    if (!ENTREG_LIKELY_(word == handle) && word != (handle | ENTREG_DYING_)) {
        return NULL;
    }
    return entreg_not_null_(view->payloads_ + index * view->stride_);
}

ENTREG_INLINE bool entreg_is_alive(const entreg_pool *pool, entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    return handle < ENTREG_DYING_ && index < entreg_table_of_(pool)->capacity &&
           entreg_word_(pool, index) == handle;
}

ENTREG_INLINE entreg_iter entreg_iterate(entreg_section section, const entreg_pool *pool,
                                         uint32_t first, uint32_t end) {
    const entreg_iter iter = {ENTREG_NULL, NULL, section, pool, NULL, {0, 0, first}, end};
    return iter;
}

/* A kill sets the slot's bit before it returns or hands the slot over, so a clear bit proves that
 * the member lives. The bit is far more likely to be in the cache than the slot word is. The load
 * can be relaxed, because the tick that made it a member has already made its payload visible. */
static ENTREG_ALWAYS_INLINE_ bool entreg_member_lives_(const entreg_pool *pool,
                                                       entreg_handle member) {
    const uint32_t index = entreg_handle_index(member);
    return ENTREG_LIKELY_(
               (ENTREG_PEEK_(&entreg_table_of_(pool)->changed[index / 64]) >> index % 64 & 1) ==
               0) ||
           (entreg_word_(pool, index) & ~ENTREG_DYING_) == member;
}

ENTREG_INLINE bool entreg_next(entreg_iter *iter) {
    const entreg_pool *pool = iter->pool_;
    while (ENTREG_IS_OPEN_(iter->section_, pool)) {
        if (!ENTREG_LIKELY_(iter->span_.bits != 0)) {
            iter->span_ = iter->members_ ? entreg_member_span_(pool, iter->span_.next)
                                         : entreg_slot_span_(pool, iter->span_.next, iter->end_);
            if (iter->span_.bits == 0) {
                break;
            }
        }
        const uint32_t at = iter->span_.base + entreg_lowest_bit_(iter->span_.bits);
        iter->span_.bits &= iter->span_.bits - 1;

        uint32_t index = at;
        bool lives;
        if (iter->members_) {
            iter->handle = iter->members_[at];
            index = entreg_handle_index(iter->handle);
            lives = entreg_member_lives_(pool, iter->handle);
        } else {
            iter->handle = entreg_word_(pool, at) & ~ENTREG_DYING_;
            lives = entreg_handle_index(iter->handle) == at;
        }
        if (ENTREG_LIKELY_(lives)) {
            iter->payload = entreg_payload_(pool, index);
            return true;
        }
    }
    return false;
}

ENTREG_END_
#endif
