/* Handles, statuses and the types that every other header shares. */
#ifndef ENTREG_BASE_H
#define ENTREG_BASE_H

#include "compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ENTREG_VERSION "2.0.0"

#ifndef ENTREG_API
#if defined(__GNUC__) && !defined(_WIN32)
#define ENTREG_API __attribute__((visibility("default")))
#else
#define ENTREG_API
#endif
#endif

/* The library also exports every inline call under the same name, for use by language bindings. */
#ifndef ENTREG_INLINE
#define ENTREG_INLINE static ENTREG_ALWAYS_INLINE_
#endif

#ifdef __cplusplus
#define ENTREG_BEGIN_ extern "C" {
#define ENTREG_END_ }
#else
#define ENTREG_BEGIN_
#define ENTREG_END_
#endif

ENTREG_BEGIN_

/** Returns the version of the library that is linked, in the same form as ENTREG_VERSION. */
ENTREG_API const char *entreg_version(void);

/** A generational handle. Bits 0-9 are the pool's tag, bits 10-35 are the slot's index, bits 36-62
 *  are the generation, and bit 63 is clear. It names one entity for ever, unless its pool is a
 *  mirror or a restore abandons it (see entreg_restore).
 *
 *  A double holds a handle exactly only below generation 2^17. Above that, rounding changes the
 *  tag, so the handle may name an entity of another pool, and a kill would hit that entity. Keep
 *  handles as 64-bit integers, or set the pool's generation_bits to 17. */
typedef uint64_t entreg_handle;

#define ENTREG_NULL UINT64_C(0)
#define ENTREG_MAX_TAG UINT32_C(1023)
#define ENTREG_MAX_CAPACITY (UINT32_C(1) << 26)
/** The greatest length of a pool's or a worker's name, in bytes, without the terminator. */
#define ENTREG_MAX_NAME 63

/** Returns the tag, which identifies the handle's pool and runs from 1 to ENTREG_MAX_TAG. */
ENTREG_INLINE uint32_t entreg_handle_tag(entreg_handle handle);
/** Returns the index of the handle's slot. If the handle has resolved, the index is below the
 *  pool's capacity, so you can use it to index arrays of your own. */
ENTREG_INLINE uint32_t entreg_handle_index(entreg_handle handle);
/** Returns the generation, which tells the successive entities of one slot apart. It starts at
 *  1. */
ENTREG_INLINE uint32_t entreg_handle_generation(entreg_handle handle);

typedef enum entreg_status {
    ENTREG_OK = 0,
    /** The handle does not name an entity that is in the state the call needs. */
    ENTREG_STALE,
    /** There is too little room, and waiting will not help. Either too many slots are alive,
     *  reserved or retired, or another stated limit has been reached. */
    ENTREG_FULL,
    /** The call cannot succeed yet, because slots are waiting to be recycled or other workers have
     *  cached them. Leave the section, tick, and try again. */
    ENTREG_WAITING,
    /** Something is still in use, or a concurrent call is in the way. */
    ENTREG_BUSY,
    /** An argument or a configuration is bad, or the call is not allowed here. */
    ENTREG_INVALID,
    ENTREG_NO_MEMORY
} entreg_status;

/** Returns a short phrase that describes a status. It is in static storage, and is never NULL. */
ENTREG_API const char *entreg_status_text(entreg_status status);

/** A registry holds the clock, the reclaimer, the workers and the pools of one world. */
typedef struct entreg_registry entreg_registry;
/** A pool is one slot table, for one kind of entity. */
typedef struct entreg_pool entreg_pool;
/** A worker is the context of a thread or fiber. Only one of them may use it at a time. */
typedef struct entreg_worker entreg_worker;
/** A reclaimer decides when a grace period is over, that is, when every read section that could
 *  have seen a dead entity has ended. */
typedef struct entreg_reclaimer entreg_reclaimer;

/** A token that proves that a read section is open. Calls that return a payload take one, so that
 *  code which forgets to enter a section does not compile. Only entreg_enter makes one. */
typedef struct entreg_section {
    entreg_worker *worker;
    uint64_t serial_;
} entreg_section;

/* ---- The bodies of the inline calls ---- */

ENTREG_INLINE uint32_t entreg_handle_tag(entreg_handle handle) {
    return (uint32_t)handle & ENTREG_MAX_TAG;
}

ENTREG_INLINE uint32_t entreg_handle_index(entreg_handle handle) {
    return (uint32_t)(handle >> 10) & (ENTREG_MAX_CAPACITY - 1);
}

ENTREG_INLINE uint32_t entreg_handle_generation(entreg_handle handle) {
    return (uint32_t)(handle << 1 >> 37);
}

ENTREG_END_
#endif
