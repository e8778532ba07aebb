/* Differences between two states of a world: which entities changed, and why two peers disagree.
 *
 * These calls only read, and need no worker or section. Other reads may overlap them, on any
 * thread. Nothing else may, and that includes the game's own writes to payloads and columns. */
#ifndef ENTREG_DIFF_H
#define ENTREG_DIFF_H

#include "base.h"

ENTREG_BEGIN_

enum {
    ENTREG_BORN = 1,
    ENTREG_DIED = 2,
    ENTREG_PAYLOAD_CHANGED = 4,
    ENTREG_COLUMNS_CHANGED = 8,
    ENTREG_ZONE_CHANGED = 16,
    ENTREG_PARENT_CHANGED = 32
};

typedef struct entreg_change {
    entreg_handle handle;
    /** Bit n is set if the element of column n differs. A pool has at most 64 columns. */
    uint64_t columns;
    /** ENTREG_BORN alone, ENTREG_DIED alone, or any set of the other four. */
    uint32_t what;
    /** With ENTREG_PAYLOAD_CHANGED, the place of the first byte that differs. Otherwise 0. */
    uint32_t offset;
} entreg_change;

/** Lists what changed from `before` to `after` in the slots from `first` up to `end`, which may be
 *  past the capacity. Jobs can each take a range. The list is in slot order, and a slot's death
 *  comes before its birth. The time follows the slots in use.
 *
 *  - An entity was born if it resolves only in `after`, and died if it resolves only in `before`.
 *    So a dying entity has not died yet, and a reserved or pending one is not yet born.
 *  - Payloads and column elements are compared as bytes, padding and pointers included. A pool
 *    without payloads never reports ENTREG_PAYLOAD_CHANGED.
 *  - Zones and parents are compared as the last tick left them, so a request is no change. Parents
 *    are compared by handle, so a newer entity in the old parent's slot is another parent.
 *
 *  `count` gets the number of changes. If that is more than `room`, the call writes the first
 *  `room` of them and returns ENTREG_FULL. `changes` may be NULL if `room` is 0.
 *
 *  It returns ENTREG_INVALID if `first` is above `end`, or if the pools differ in their tag,
 *  capacity, payload size or columns, or in whether they have zones or parents. */
ENTREG_API entreg_status entreg_diff(const entreg_pool *before, const entreg_pool *after,
                                     uint32_t first, uint32_t end, entreg_change *changes,
                                     size_t room, size_t *count);

/** Hashes the handle, the payload and the column elements of each entity that resolves in the slots
 *  from `first` up to `end`. It covers what entreg_hash leaves out. The hashes of separate ranges
 *  add up, modulo 2^64, to the hash of their union, and a range with no entities gives 0.
 *
 *  Equal bytes give equal hashes on every platform, so payloads and elements must have no pointers
 *  and no padding. It detects accidents, but not forgery. */
ENTREG_API uint64_t entreg_hash_contents(const entreg_pool *pool, uint32_t first, uint32_t end);

/** Returns 0, and writes an empty string, if the registries have the same entreg_hash and each pool
 *  has the same entreg_hash_contents in both. Otherwise it writes a sentence about the first
 *  difference: the pool, the slot or lane, what differs, and both values. It also writes a sentence
 *  if a registry is NULL.
 *
 *  It writes and escapes names as entreg_explain does, and returns the sentence's full length. 1024
 *  bytes are always enough. */
ENTREG_API size_t entreg_explain_difference(const entreg_registry *a, const entreg_registry *b,
                                            char *buffer, size_t size);

/* For the C++ header: entreg_diff in steps, for arguments that it accepts. Each step writes the
 * changes of the next 64 slots that have any, and returns their number, or 0 at the end. Both
 * elements of `next` start as `first`. */
enum { ENTREG_DIFF_STEP_ = 128 };
ENTREG_API uint32_t entreg_diff_step_(const entreg_pool *before, const entreg_pool *after,
                                      uint32_t next[2], uint32_t end,
                                      entreg_change changes[ENTREG_DIFF_STEP_]);

ENTREG_END_
#endif
