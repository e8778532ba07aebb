/* The battle does not take the library on trust: it counts for itself, and compares. */
#ifndef BATTLE_BOOKS_H
#define BATTLE_BOOKS_H

#include "battle.h"

/** Reserves an entity, writes its handle into it and counts it. NULL if no slot is free yet,
 *  which is no error: the spawn is put off. */
void *books_reserve(const struct job *job, enum kind kind);

/** Both pools' finalizer. Its context is the world. */
void books_finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context);

/** `payload` is what `handle` resolved to, or NULL. */
static inline void books_note_resolve(struct books *books, entreg_handle handle,
                                      const void *payload) {
    if (handle != ENTREG_NULL) {
        books->resolves++;
        books->stale += !payload;
        books->impostors += payload && *(const entreg_handle *)payload != handle;
    }
}

static inline uint64_t books_alive(const struct books *books, enum kind kind) {
    return books->of[kind].spawned - books->of[kind].killed;
}

void books_add(struct books *sum, const struct books *part);

/** Compares the books with the registry, between frames. Says on stderr what is off. */
bool books_audit(struct world *world);
/** Checks the books that world_destroy has returned, likewise. */
bool books_close(const struct books *books);

/** A hash of all that the next frame depends on, field by field: the same on every platform. */
uint64_t world_hash(struct world *world);

#endif
