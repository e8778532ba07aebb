/* The oracle: a pool whose payloads show when they are torn, finalized or another entity's, and
 * whose spawns and kills are recorded apart from the library's own statistics. */
#ifndef ENTREG_STRESS_LEDGER_H
#define ENTREG_STRESS_LEDGER_H

#include "ticks.h"

/** The payload. The finalizer poisons its seal with plain writes. */
struct body {
    uint64_t nonce, seal[2];
    shared64 handle;     /* null for a moment after a spawn, which cannot know it beforehand */
    entreg_handle stamp; /* what the columns hold: the handle if it was reserved, or else null */

    /* Zero at first, and the program's to use. */
    uint64_t note;
    shared64 shared_note;
    entreg_link link;
};

/** The note of an entity that only its spawner may kill. */
enum { PRIVATE_NOTE = 1 };

/** The columns that a ledger's pool may have. It has both or neither. */
enum { STAMPS, ECHOES, LEDGER_COLUMNS };
extern const entreg_column ledger_columns[LEDGER_COLUMNS];

struct ledger {
    entreg_pool *pool;
    entreg_pool_config config;
    struct slot_entry *slots;

    /* Where threads find each other's handles, living or not. */
    shared64 *board;
    uint32_t board_size; /* a quarter of the capacity, unless it is set before the first post */

    shared64 published, killed, finalized;
    shared64 unfinalized_sum; /* of the scrambled handles */
    shared64 cleared;         /* entreg_pool_clear has made kills that nobody could record */
    bool never_full; /* may be set by a program that keeps the population below the capacity */
    bool closing;

    /** May be set. The finalizer calls it before it poisons the payload. */
    void (*on_finalize)(struct ledger *ledger, entreg_worker *worker, entreg_handle handle,
                        struct body *body);
};

/** Creates a pool of bodies. The configuration's context becomes the ledger. */
struct ledger *ledger_open(entreg_registry *registry, entreg_pool_config config);

/** The same with no finalizer, so that a collector need not visit each slot. */
struct ledger *ledger_open_plain(entreg_registry *registry, entreg_pool_config config);

entreg_pool_stats stats_of(const struct ledger *ledger);

/** Recycles all the dead. Nothing else may run. */
void ledger_drain(struct actor *host, const struct ledger *ledger);

/** Validates, and compares the ledger with the statistics and with a pass over the pool. Nothing
 *  else may run, and no request may wait for the tick. */
void ledger_audit(struct actor *host, const struct ledger *ledger);

/** Audits and drains the pool, sees that every free slot can be had, destroys it, and sees that
 *  each entity was finalized once. */
void ledger_close(struct actor *host, struct ledger *ledger);

/* ---- Payloads ---- */

struct body make_body(uint64_t nonce);

/** The payload is whole, not finalized, and that of `handle`. */
void check_body(const struct body *body, entreg_handle handle);

/** Checks that a slot's column elements are whole, and returns their stamp. */
entreg_handle read_columns(const struct ledger *ledger, uint32_t index);

/** Does what check_body does, and checks the entity's columns too. */
void check_entity(const struct ledger *ledger, const struct body *body, entreg_handle handle);

/** Resolves and checks. NULL for a miss. */
struct body *look_up(entreg_section section, const struct ledger *ledger, entreg_handle handle);

/* ---- Recording ---- */

/** Checks the status of a spawn or a reserve that failed. */
void check_shortage(const struct ledger *ledger, entreg_status status);

void record_publish(struct ledger *ledger, entreg_handle handle);

/** Records a publish, and writes the handle into the payload. */
void record_spawn(struct ledger *ledger, entreg_worker *worker, entreg_handle handle);

/** Checks a new reservation, and fills its payload and columns. */
void record_reserve(struct ledger *ledger, entreg_handle handle, struct body *body, uint64_t nonce);

/** Checks that an imported entity is a copy of `saved`, and makes it a private reservation. */
void record_import(struct ledger *ledger, entreg_handle saved, entreg_handle imported);

/** Records the result of a kill of any kind, and says whether it won. */
bool record_kill(struct ledger *ledger, entreg_handle handle, entreg_status status);

/* ---- Recorded calls. The first three give ENTREG_NULL for a shortage ---- */

entreg_handle ledger_spawn(struct ledger *ledger, entreg_worker *worker, uint64_t nonce);
entreg_handle ledger_reserve(struct ledger *ledger, entreg_worker *worker, uint64_t nonce);
entreg_handle ledger_reserve_private(struct ledger *ledger, entreg_worker *worker, uint64_t nonce);
void ledger_publish(struct ledger *ledger, entreg_worker *worker, entreg_handle handle);
bool ledger_kill(struct ledger *ledger, entreg_worker *worker, entreg_handle handle);

/* ---- The board ---- */

/** Posts a handle, unless it is null, and kills the entity whose place it takes. So the board
 *  bounds the population. */
void post(struct ledger *ledger, entreg_worker *worker, entreg_handle handle);

/** Spawns and posts an entity, and returns its handle or ENTREG_NULL. */
entreg_handle post_new(struct actor *actor, struct ledger *ledger);

entreg_handle pick(struct actor *actor, const struct ledger *ledger);

#endif
