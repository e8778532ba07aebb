/* Reading entities. These calls are wait-free, and write nothing that is shared. A payload pointer
 * is valid until the outermost entreg_leave. The registry protects only a payload's lifetime, so
 * the caller must prevent races on its fields. */
#ifndef ENTREG_READ_H
#define ENTREG_READ_H

#include "base.h"

ENTREG_BEGIN_

/** Returns the entity's payload, or NULL if `handle` names nothing that is alive or dying in
 *  `pool`. */
ENTREG_INLINE void *entreg_resolve(entreg_section section, const entreg_pool *pool,
                                   entreg_handle handle);

/** Does what entreg_resolve does, for a handle of any pool in the section's registry. It is not
 *  inline. */
ENTREG_API void *entreg_resolve_any(entreg_section section, entreg_handle handle);

/** A view is a copy of the pool's fields that a resolve needs, for use in one section. In a loop
 *  the compiler can keep a view in registers, whereas entreg_resolve must load those fields again
 *  after each atomic load of a slot's state. */
typedef struct entreg_view {
    entreg_section section_;
    const entreg_pool *pool_;
    char *payloads_;
    size_t stride_;
    uint64_t first_handle_, capacity_;
} entreg_view;

/** Returns a view that is valid as long as the section is open. Keep it in a local variable. */
ENTREG_INLINE entreg_view entreg_view_of(entreg_section section, const entreg_pool *pool);

/** Returns the same result as entreg_resolve. */
ENTREG_INLINE void *entreg_view_resolve(const entreg_view *view, entreg_handle handle);

/** Calls entreg_view_resolve, and casts the result to a pointer to `type`. */
#define ENTREG_RESOLVE_AS(type, view, handle) ((type *)entreg_view_resolve(&(view), handle))

/** Returns whether the entity is alive and not dying. It needs no section. */
ENTREG_INLINE bool entreg_is_alive(const entreg_pool *pool, entreg_handle handle);

/** Returns the payload of a corpse, which is a dead entity whose reuse delay is not over. For any
 *  other handle it returns NULL. */
ENTREG_API const void *entreg_corpse(entreg_section section, const entreg_pool *pool,
                                     entreg_handle handle);

/** Returns the handle of the living or dying entity in slot `index`, or ENTREG_NULL if there is
 *  none. Any index is safe. */
ENTREG_API entreg_handle entreg_handle_at(const entreg_pool *pool, uint32_t index);

/** Returns the handle of the entity that owns `payload`. This works for as long as the pointer is
 *  valid. Returns ENTREG_NULL if the address is not the start of one of the pool's payloads, or if
 *  the pool's payload_size is 0. */
ENTREG_API entreg_handle entreg_handle_of(const entreg_pool *pool, const void *payload);

/** Resolves a batch of handles, and returns how many of them resolved. It writes their payloads to
 *  the front of `payloads`, in order, and prefetches them. Unless `positions` is NULL, it receives
 *  their positions in `handles`. The call may write to all `count` elements of each output, but
 *  never beyond them. Batches of a few hundred work best. If `count` is above UINT32_MAX, the call
 *  does nothing and returns 0. */
ENTREG_API size_t entreg_resolve_many(entreg_section section, const entreg_pool *pool,
                                      const entreg_handle *handles, size_t count, void **payloads,
                                      uint32_t *positions);

/** Compacts `handles` in place, and returns how many are left. It keeps, in order, the handles that
 *  are reserved, or alive and not dying. They may be of any pools. It needs no section. If
 *  `registry` is NULL, it keeps them all. */
ENTREG_API size_t entreg_prune(const entreg_registry *registry, entreg_handle *handles,
                               size_t count);

/** Does what entreg_prune does, and also drops each living entity for which `keep` returns false.
 *  It keeps reserved handles without calling `keep`. If `keep` is NULL, it keeps every handle. */
ENTREG_API size_t entreg_prune_by(entreg_section section, entreg_handle *handles, size_t count,
                                  bool (*keep)(entreg_handle handle, const void *payload,
                                               void *context),
                                  void *context);

typedef enum entreg_state {
    ENTREG_STATE_NULL,
    /** The handle is malformed, or names a pool or slot that this registry does not have, or has a
     *  generation that the pool has not issued. A handle of an earlier pool with the same tag may
     *  count as foreign, dead or recycled. In a mirror, every generation but the slot's latest is
     *  foreign. */
    ENTREG_STATE_FOREIGN,
    ENTREG_STATE_RESERVED,
    ENTREG_STATE_ALIVE,
    ENTREG_STATE_DYING,
    /** The entity was killed or cancelled, and its slot has no newer entity. */
    ENTREG_STATE_DEAD,
    /** The slot has gone to a newer entity. */
    ENTREG_STATE_RECYCLED
} entreg_state;

/** Returns the state of the entity that `handle` names, even if its slot has a newer entity. */
ENTREG_API entreg_state entreg_state_of(const entreg_registry *registry, entreg_handle handle);

/** Writes a sentence that gives a handle's pool name, slot, generation and state. Like snprintf, it
 *  writes at most `size` bytes, including the terminator, and returns the full length. 512 bytes
 *  are always enough. Quotes, backslashes and control bytes in the name are escaped. */
ENTREG_API size_t entreg_explain(const entreg_registry *registry, entreg_handle handle,
                                 char *buffer, size_t size);

/* ---- Iteration ----
 *
 * A pass covers a range of slots, so that a job system can split the work. It visits exactly once
 * each entity that resolves throughout the pass. An entity that is published or killed during the
 * pass may or may not be visited; the _at_tick calls avoid that uncertainty. */

/* Each set bit stands for a candidate at `base` plus the bit's position. `next` says where to look
 * for more. */
typedef struct entreg_span_ {
    uint64_t bits;
    uint32_t base, next;
} entreg_span_;

/** After entreg_next has returned true, `handle` and `payload` are those of the entity. */
typedef struct entreg_iter {
    entreg_handle handle;
    void *payload;
    entreg_section section_;
    const entreg_pool *pool_;
    const entreg_handle *members_;
    char *payloads_;
    size_t stride_;
    uint32_t tag_, end_;
    entreg_span_ span_;
    const uint32_t *span_words_;
    char *span_payloads_;
} entreg_iter;

/** Returns the pool's extent: every slot that has ever been used has an index below it. */
ENTREG_API uint32_t entreg_pool_extent(const entreg_pool *pool);

/** Starts a pass over the slots from `first` up to but not including `end`, in rising order. `end`
 *  is clamped, so pass UINT32_MAX to reach the end of the pool. */
ENTREG_INLINE entreg_iter entreg_iterate(entreg_section section, const entreg_pool *pool,
                                         uint32_t first, uint32_t end);

/** Steps to the next entity that is alive or dying. Returns false when there are no more. */
ENTREG_INLINE bool entreg_next(entreg_iter *iter);

/** Bit b of `live` says that slot `first` + b resolves. `first` is a multiple of 64. */
typedef struct entreg_group {
    uint64_t live;
    uint32_t first;
} entreg_group;

/** Steps to the next 64 slots of which any resolves, in place of entreg_next. Until the section
 *  ends, you may use the payloads and column elements of the slots whose bit is set. Do not touch
 *  the others, because a spawn may be filling them. Returns false when there are no more, and for a
 *  pass over a zone. */
ENTREG_API bool entreg_next_group(entreg_iter *iter, entreg_group *group);

ENTREG_END_

#include "inline_read.h"

#endif
