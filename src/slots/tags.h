/* Tags: which are in use, and what the registry remembers of their destroyed pools, so that a tag's
 * next pool repeats no handle.
 *
 * Usually it remembers one number, the tag's floor: the highest generation that any slot issued.
 * But with that alone, one busy slot would use up the generations of all. So if a pool is destroyed
 * when any of its slots has used more than half of its generations, the floor is not raised.
 * Instead the registry adds the last generation of each used slot to a table, the *history*.
 *
 * A restore replaces the floors and the history with the snapshot's. So an ordinary registry keeps
 * a second record of the same kind, which no restore changes, and which also covers the pools'
 * abandoned handles (abandoned.h). */
#ifndef ENTREG_TAGS_H
#define ENTREG_TAGS_H

#include "slots/slots.h"

/* The last generation that one slot of a destroyed pool issued. */
struct history_entry {
    uint32_t tag, index, generation;
};

/* It is sorted by tag and then by index, and has an allocation of its own. */
struct history {
    struct history_entry *entries;
    size_t length;
};

struct tag_record {
    uint32_t floors[TAGS];
    struct history history;
};

struct tags {
    const entreg_allocator *allocator;
    atomic64 used[TAGS / 64];
    struct tag_record saved;  /* what a snapshot keeps; only a destroy or a restore changes it */
    struct tag_record issued; /* only a destroy changes it, and only in an ordinary registry */
};

/** NULL if the configuration's tag is unused and has generations left, or else a sentence that says
 *  why not. */
const char *er_tag_problem(const struct tags *tags, const entreg_pool_config *config);

/** Marks the configuration's tag as used, if it can have it. er_tag_release undoes that. */
bool er_tag_try_take(struct tags *tags, const entreg_pool_config *config);
void er_tag_release(struct tags *tags, uint32_t tag);

/** Adds the generations in a pool's slot words to the record `saved`. */
void er_tags_remember(struct tags *tags, const struct slot_table *table);

/** Adds all that a pool has issued to the record `issued`, when the pool is being destroyed. */
void er_tags_remember_issued(struct tags *tags, const struct slot_table *table);

/** Tells a new pool what the record `issued` has for its tag. */
void er_tags_inherit_issued(const struct tags *tags, struct slot_table *table);

/** Makes the pool's unused slots start above the generations that its tag has already issued. */
void er_tags_inherit(const struct tags *tags, struct slots *slots);

/** Allocates `history->length` entries. It returns false if there is no memory. */
bool er_tags_allocate(const struct tags *tags, struct history *history);

/** Releases the memory of both records. */
void er_tags_free(struct tags *tags);

void er_tags_set_floor(struct tags *tags, uint32_t tag, uint32_t floor);

/* The rest cover only the tags in the bitmap `chosen`. */

void er_tags_save(struct writer *out, const struct tags *tags, const struct directory *directory,
                  const atomic64 *chosen);

/** Reads the history. The checking run only counts the entries of the new history, in `merged`. The
 * caller then allocates them, and the applying run fills them in. */
void er_tags_restore(struct reader *in, struct tags *tags, const atomic64 *chosen,
                     struct history *merged);

/** Makes `merged` the history that `to` has after a copy. With no entries allocated, it only counts
 *  them. */
void er_tags_merge(const struct tags *to, const struct tags *from, const atomic64 *chosen,
                   struct history *merged);

/** `room` has been counted by er_tags_merge, and allocated. */
void er_tags_copy(struct tags *to, const struct tags *from, const atomic64 *chosen,
                  struct history room);

#endif
