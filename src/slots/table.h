/* The slot table: a pool's words and payloads, and the record of which slots are in use. It is all
 * that a feature knows of its pool. */
#ifndef ENTREG_TABLE_H
#define ENTREG_TABLE_H

#include "base/bitmap.h"
#include "base/check.h"
#include "slots/abandoned.h"
#include "slots/pages.h"
#include "slots/taken.h"

/* The ticks, as mirrors count them (mirror.h). No restore changes these numbers. */
struct mirror_ticks {
    atomic64 begun, ended;
};

/* The tables of one registry. */
struct directory {
    atomic64 tables[TAGS]; /* for each tag, the address of its table or 0 */
    atomic64 highest_tag;  /* of any table so far */

    /* The pools that have work for a tick or a collector, so that the idle ones cost nothing. A
     * thread that leaves work then *activates* the pool, by setting its bit. Only a tick clears a
     * bit, and it then looks for work once more.
     *
     * [active] Both threads write one word and then read the other's, all with SEQ_CST. So either
     * the tick sees the work, or the thread sees the bit clear and sets it. */
    _Alignas(CACHE_LINE) atomic64 active[TAGS / 64];

    _Alignas(CACHE_LINE) struct mirror_ticks mirror_ticks;
};

/* It starts its pool, and the slot words follow at ENTREG_WORDS_OFFSET_. */
struct slot_table {
    entreg_table_ shared; /* what the inline calls read */
    uint32_t tag;
    uint32_t fixed_slots, unfixed_slots;
    uint32_t last_generation;
    uint32_t spent_generation;   /* a slot retires after this one, which a mirror never reaches */
    uint32_t generation_floor;   /* generations start above this: see tags.h */
    const entreg_config *config; /* the registry's */
    struct directory *directory;

    /* A kill leaves a corpse unless both of these are 0. */
    atomic64 delay_ns;
    bool has_journal;

    bool is_mirror;
    atomic64 *awaited_ticks; /* for each slot of a mirror with zones or parents: see mirror.h */

    struct abandoned abandoned;
    struct taken taken;
    struct pages pages;
};

static inline bool is_lockstep(const struct slot_table *table) {
    return table->config->lanes != 0;
}

static ALWAYS_INLINE void activate_table(const struct slot_table *table) {
    /* [active] */
    bitmap_add(table->directory->active, table->tag, SEQ_CST);
}

/* ---- Finding a handle's table ---- */

static ALWAYS_INLINE struct slot_table *table_with_tag(const struct directory *directory,
                                                       uint32_t tag) {
    /* [pool] Pairs with the release in entreg_pool_create_sized. Without it a call could find a
     * half-built pool. */
    return (struct slot_table *)(uintptr_t)sync_load(&directory->tables[tag], ACQUIRE);
}

/** The table that has the handle's slot, or NULL if none here could have issued the handle. */
static ALWAYS_INLINE struct slot_table *table_of_slot(const struct directory *directory,
                                                      entreg_handle handle) {
    struct slot_table *table = table_with_tag(directory, entreg_handle_tag(handle));
    return table && handle <= INT64_MAX && entreg_handle_index(handle) < table->shared.capacity
               ? table
               : NULL;
}

/* ---- Words ---- */

static inline atomic32 *word_at(const struct slot_table *table, uint32_t index) {
    return (atomic32 *)(void *)((char *)table + ENTREG_WORDS_OFFSET_) + index;
}

/** A relaxed load, for the word's owner, or for a guess that a compare-and-swap will check. */
static inline uint32_t peek_word(const struct slot_table *table, uint32_t index) {
    return sync_load32(word_at(table, index), RELAXED);
}

/** An acquire load, for a reader that goes on to read the payload. */
static ALWAYS_INLINE uint32_t read_word(const struct slot_table *table, uint32_t index) {
    /* [publish] Pairs with the release that made the word live, or ([corpse]) a corpse. Without it
     * a reader could match the word and then see a half-written payload. */
    return sync_load32(word_at(table, index), ACQUIRE);
}

/** For the slot's owner: gives it a state that no reader can use. */
static inline void set_state(const struct slot_table *table, uint32_t index, enum slot_state state,
                             uint32_t generation) {
    sync_store32(word_at(table, index), make_word(state, generation), RELAXED);
}

/** The handle of the entity whose generation is in `word`. */
static inline entreg_handle handle_in(const struct slot_table *table, uint32_t index,
                                      uint32_t word) {
    return make_handle(table->tag, index, word_generation(word));
}

static inline entreg_handle handle_at(const struct slot_table *table, uint32_t index) {
    return handle_in(table, index, peek_word(table, index));
}

/** The state of the handle's own entity, or SLOT_FREE if its slot has another or none. Any handle
 *  is safe. The caller may then read the payload of an entity that is live or a corpse. */
static ALWAYS_INLINE enum slot_state state_of_handle(const struct slot_table *table,
                                                     entreg_handle handle) {
    const uint32_t index = entreg_handle_index(handle);
    const uint32_t word = index < table->shared.capacity ? read_word(table, index) : 0;
    return handle_in(table, index, word) == handle ? word_state(word) : SLOT_FREE;
}

/** Whether the entity is alive or dying. */
static ALWAYS_INLINE bool handle_resolves(const struct slot_table *table, entreg_handle handle) {
    return state_of_handle(table, handle) <= SLOT_DYING;
}

/** The lowest generation that entreg_reserve_exact accepts, which may be an abandoned one. */
static ALWAYS_INLINE uint32_t least_generation(const struct slot_table *table, uint32_t index) {
    return max_u32(word_generation(peek_word(table, index)), table->generation_floor) + 1;
}

/** It is above the last generation only if a restore has abandoned that one. */
static ALWAYS_INLINE uint32_t next_generation(const struct slot_table *table, uint32_t index) {
    return max_u32(least_generation(table, index),
                   abandoned_generation(&table->abandoned, index) + 1);
}

static ALWAYS_INLINE bool is_fixed(const struct slot_table *table, uint32_t index) {
    return index < table->fixed_slots;
}

/** Whether no spawn may get this slot after the death of its entity of this generation. */
static ALWAYS_INLINE bool is_unusable(const struct slot_table *table, uint32_t index,
                                      uint32_t generation) {
    return is_fixed(table, index) || generation == table->spent_generation;
}

static inline uint32_t extent_of(const struct slot_table *table) {
    return (uint32_t)sync_load(&table->taken.extent, RELAXED);
}

static inline uint32_t group_count(const struct slot_table *table) {
    return divide_up(table->shared.capacity, GROUP_SLOTS);
}

static inline uint32_t segment_count(const struct slot_table *table) {
    return divide_up(table->shared.capacity, SEGMENT_SLOTS);
}

/** How many slots of a group lie below the capacity. */
static inline uint32_t slots_in_group(const struct slot_table *table, uint32_t group) {
    return min_u32(table->shared.capacity - group * GROUP_SLOTS, GROUP_SLOTS);
}

/** Returns the bits of those of `candidates` whose words are from `low` up to `end`. */
uint64_t er_words_in(const struct slot_table *table, struct slot_mask candidates, uint32_t low,
                     uint32_t end);

/** The same for those that resolve. Inside a section, the caller may then use their payloads and
 *  columns. */
static inline uint64_t live_in(const struct slot_table *table, struct slot_mask candidates) {
    return er_words_in(table, candidates, 1, make_word(SLOT_DEAD, 0));
}

/** The slots that resolve in the first group that has any, from slot `first` up to `end`. */
entreg_span_ er_live_span(const struct slot_table *table, uint32_t first, uint32_t end);

/** What er_words_in returns for those that have been used, and are in a state below RESERVED. */
static inline uint64_t slots_in_state(const struct slot_table *table, struct slot_mask candidates,
                                      enum slot_state state) {
    return er_words_in(table, candidates, make_word(state, 1), make_word(state + 1, 0));
}

/** The slots of a group that are occupied or reserved. */
static inline uint64_t slots_with_payloads(const struct slot_table *table, uint32_t group) {
    const struct slot_mask taken = {taken_in(&table->taken, group), group};
    return taken.bits == 0 ? 0
                           : er_words_in(table, taken, 1, make_word(SLOT_FREE, 0)) |
                                 er_words_in(table, taken, make_word(SLOT_RESERVED, 0), 0);
}

/* ---- Payloads ---- */

static inline void *payload_at(const struct slot_table *table, uint32_t index) {
    return entreg_not_null_(table->shared.payloads + index * table->shared.stride);
}

/** Makes a stock of handles that have room for ENTREG_SPAWNS_AHEAD_ more after them. */
static ALWAYS_INLINE entreg_stock_ make_stock(entreg_handle *handles, size_t count) {
    const entreg_handle last = count != 0 ? handles[count - 1] : ENTREG_NULL;
    UNROLL_8
    for (size_t at = 0; at < ENTREG_SPAWNS_AHEAD_; at++) {
        handles[count + at] = last;
    }
    return (entreg_stock_){handles, handles + count};
}

/* The payload and columns of a free slot are poisoned, so that AddressSanitizer reports a pointer
 * that was kept too long. */

static ALWAYS_INLINE void poison_slot(const struct slot_table *table, uint32_t index) {
    if (under_asan()) {
        er_set_poison(&table->pages, index, 1, true);
    }
}

static ALWAYS_INLINE void unpoison_slots(const struct slot_table *table, uint32_t first,
                                         uint32_t count) {
    if (under_asan()) {
        er_set_poison(&table->pages, first, count, false);
    }
}

#endif
