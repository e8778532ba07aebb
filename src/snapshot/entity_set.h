/* The entities that a save of chosen entities holds. The set belongs to one call and marks nothing
 * in the pools, so any number of such saves can run at once. */
#ifndef ENTREG_ENTITY_SET_H
#define ENTREG_ENTITY_SET_H

#include "snapshot/call.h"

/* A set of up to so many entities needs no allocation. snapshot.h states the number. */
enum { FEW_ENTITIES = 512 };

struct entity_set {
    const entreg_registry *registry;
    uint64_t *keys; /* see key_of_entity; they rise once the set is complete */
    size_t count, room;
    struct arena arena; /* it has the keys once `few` is too small */
    uint64_t few[FEW_ENTITIES];
};

/* The members of a set that are in one pool. */
struct entity_run {
    const struct entity_set *set;
    const entreg_pool *pool;
    const uint64_t *begin, *end;
};

enum { KEY_TAG_SHIFT = GENERATION_SHIFT - INDEX_SHIFT + MAX_GENERATION_BITS };

/** Keys sort by tag and then by slot, as the entities of a snapshot do. */
static inline uint64_t key_of_entity(entreg_handle handle) {
    return (uint64_t)entreg_handle_tag(handle) << KEY_TAG_SHIFT |
           (uint64_t)entreg_handle_index(handle) << MAX_GENERATION_BITS |
           entreg_handle_generation(handle);
}

static inline uint32_t slot_of_key(uint64_t key) {
    return (uint32_t)((key & low_bits(KEY_TAG_SHIFT)) >> MAX_GENERATION_BITS);
}

static inline entreg_handle entity_of_key(uint64_t key) {
    return make_handle((uint32_t)(key >> KEY_TAG_SHIFT), slot_of_key(key),
                       (uint32_t)(key & low_bits(MAX_GENERATION_BITS)));
}

/** Finds the living entities that the call's options list, and their descendants, and keeps those
 *  of the chosen pools. Whatever the outcome, the caller must finish with er_entity_set_close.
 *  Precondition: the worker is in a section and shares the `ticking` flag. */
struct outcome er_entity_set_open(struct entity_set *set, const struct snapshot_call *call);
void er_entity_set_close(const struct entity_set *set);

bool er_entity_set_has(const struct entity_set *set, entreg_handle handle);

/** Moves on to the next pool that has members, or returns false at the end. */
bool er_next_entity_run(struct entity_run *run);

#define FOR_EACH_ENTITY_RUN(run, of)                                                               \
    for (struct entity_run run = {(of), NULL, (of)->keys, (of)->keys}; er_next_entity_run(&(run));)

/** Writes one part of the run's pool, as if the pool had no other entities. */
void er_entity_run_save(struct writer *out, const struct entity_run *run, enum part part);

#endif
