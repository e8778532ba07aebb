/* The journal: each tick's lists of births and deaths. Only the holder of the `ticking` flag writes
 * them.
 *
 * Deaths need no record of their own. Every kill in such a pool leaves a corpse, the tick lists the
 * corpses whose delay it starts, and it ends none of those delays before the next tick. So a slot
 * has at most one birth and one death in a journal, and the lists cannot overflow.
 *
 * A spawn appends its slot to its worker's log of births after it has published the entity. Another
 * worker may kill the entity before that, so the tick also counts each death as a birth. The bitmap
 * `listed` then makes sure that the birth is listed only once. */
#ifndef ENTREG_SRC_JOURNAL_H
#define ENTREG_SRC_JOURNAL_H

#include "slots/census.h"
#include "slots/slots.h"

struct journal_list {
    entreg_handle *handles;
    uint32_t count;
    uint32_t most; /* the highest count since its spare pages were last discarded */
};

struct journal {
    struct slots *slots; /* NULL in a pool with no journal */
    struct log *births;  /* one for each worker id */
    uint64_t *listed;    /* a bit for each living entity or corpse whose birth is in some journal */
    _Alignas(CACHE_LINE) struct journal_list born;
    struct journal_list died;
    uint32_t restored; /* how many more journals say so, the present one included */
};

/** The memory that the second carves need not be zeroed. */
void er_journal_carve(struct journal *journal, struct slots *slots, struct arena *arena);
void er_journal_carve_unzeroed(struct journal *journal, struct arena *arena);

/** Call it before the slots are reset. */
void er_journal_reset(struct journal *journal);

/** Call it once the slot's word is live. The worker's cache must be listed. */
static ALWAYS_INLINE void journal_note_birth(const struct journal *journal, uint32_t worker,
                                             uint32_t index) {
    struct log *births = &journal->births[worker];
    if (UNLIKELY(log_block_is_full(births))) {
        sync_store32(&births->shard, home_shard(journal->slots, worker), RELAXED);
    }
    log_append(&journal->slots->blocks, births, index);
    log_publish(births);
    births->tail.limit = (uintptr_t)births->block_end;
}

/** `number` is that of any cache. */
static inline bool journal_has_births_in(const struct journal *journal, uint32_t number) {
    return journal->slots && number < journal->slots->workers &&
           !log_is_empty(&journal->births[number]);
}

/** Whether the next tick has anything to do here, apart from births and deaths. */
static inline bool journal_has_work(const struct journal *journal) {
    return journal->born.count != 0 || journal->died.count != 0 || journal->restored != 0;
}

/** Makes a tick's journal. `corpses` are those whose delay it has just started, in slot order. */
void er_journal_write(struct journal *journal, struct log_range corpses);

/** Call it when corpses have become DEAD. */
void er_journal_forget(const struct journal *journal, const uint32_t *indexes, uint32_t count);

/** For the tick: discards the lists' spare pages. */
void er_journal_trim(struct journal *journal);

void er_journal_read(const struct journal *journal, entreg_journal *out);

void er_journal_save(struct writer *out, const struct journal *journal);

/** The reader's range is empty if the snapshot has no journal. */
void er_journal_restore(struct reader *in, struct journal *journal, struct restore_marks *marks);

/** `to` has been reset, and has the slots of `from`. */
void er_journal_copy(struct journal *to, const struct journal *from);

void er_journal_validate(const struct journal *journal, struct slot_census *census,
                         const char **problem);

#endif
