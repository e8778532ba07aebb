/* A single-threaded model of the promises in include/entreg/, run beside the real library.
 *
 * An operation draws its arguments with choose(), works out which answers the headers allow, makes
 * the real call, and follows the answer that it got. An audit then compares all that can be seen.
 * To cover a new call, add an operation to its area's table. List a new area in sequence.c. */
#ifndef ENTREG_MODEL_H
#define ENTREG_MODEL_H

#include "common/check.h"
#include "sequence.h"
#include "state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EACH_POOL(it) for (struct pool * (it) = next_pool(NULL); (it); (it) = next_pool(it))
#define EACH_SELECTED(it, selection)                                                               \
    for (struct pool * (it) = next_selected(NULL, selection); (it);                                \
         (it) = next_selected(it, selection))
#define EACH_SLOT(it, of)                                                                          \
    for (struct slot * (it) = (of)->slots; (it) < (of)->slots + (of)->extent; (it)++)
#define EACH_WORKER(it)                                                                            \
    for (struct worker * (it) = model.workers; (it) < model.workers + WORKERS; (it)++)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* ---- Operations ---- */

/** A set of statuses. */
enum answers {
    OK = 1 << ENTREG_OK,
    STALE = 1 << ENTREG_STALE,
    FULL = 1 << ENTREG_FULL,
    WAITING = 1 << ENTREG_WAITING,
    BUSY = 1 << ENTREG_BUSY,
    INVALID = 1 << ENTREG_INVALID,
    NO_MEMORY = 1 << ENTREG_NO_MEMORY
};

struct operation {
    /** NULL ends a table. */
    const char *name;
    /** Gets an attached worker and a pool, chosen by the step. */
    void (*run)(struct worker *worker, struct pool *pool);
    uint32_t weight;
    /** The answers that a thorough run must have seen. */
    unsigned answers;
};

extern const struct operation pool_operations[], worker_operations[], entity_operations[],
    reading_operations[], frame_operations[], link_operations[], hold_operations[],
    zone_operations[], lane_operations[], snapshot_operations[], replay_operations[],
    parent_operations[], column_operations[], trim_operations[], pool_hold_operations[],
    churn_operations[], callback_operations[], import_operations[], copy_operations[],
    difference_operations[], mirror_operations[];

/* ---- choices.c ---- */

/** Makes choices come from the step's bytes and, when those run out, from a stream they seed. */
void choose_from(uint64_t step);
/** Below `bound`. */
uint32_t choose(uint32_t bound);
uint64_t choose_bits(void);
bool one_in(uint32_t odds);
#define CHOOSE_OF(array) ((array)[choose(COUNT_OF(array))])
struct worker *choose_worker(void);
struct pool *choose_pool(void);
/** The capacity, but at most USUAL_SLOTS. It keeps the model's scans of a large pool short. */
uint32_t usual_slots(const struct pool *pool);
/** A size for a batch: mostly small, sometimes all of the pool or more. */
uint32_t choose_count(const struct pool *pool);
/** Mostly one that is in the `wanted` state; else a stale, foreign or forged one. */
entreg_handle choose_handle(const struct pool *pool, enum life wanted);
/** Fills a batch with handles, mostly of `pool`, and returns their number. */
uint32_t choose_handles(const struct pool *pool, entreg_handle handles[MOST_BATCH]);

/* ---- checks.c ---- */

extern bool is_tracing;
/** Starts the trace's line for a call, before it is made. */
#define TRACE(worker, ...) (is_tracing ? (trace_line(worker), (void)printf(__VA_ARGS__)) : (void)0)
#define TRACE_MORE(...) (is_tracing ? (void)printf(__VA_ARGS__) : (void)0)
void trace_line(const struct worker *worker);
/** "tag:index@generation", in storage that lasts for a few calls. */
const char *show(entreg_handle handle);

void check_equal(const char *file, int line, const char *what, uint64_t got, uint64_t expected);
#define CHECK_EQUAL(got, expected) check_equal(__FILE__, __LINE__, #got, got, expected)
/** Checks and counts the status of the operation named `call`, and says whether it was OK. */
bool answered(const char *call, entreg_status status, unsigned allowed);
void add_to_history(const struct pool *pool, uint64_t outcome);

/* ---- slots.c ---- */

struct slot_counts {
    /** By life: all slots, and those that are not fixed. */
    uint32_t all[LIVES], ordinary[LIVES];
};

struct pool *next_pool(struct pool *pool);
struct pool *pool_of(entreg_handle handle);
struct slot_counts count_slots(const struct pool *pool);
entreg_handle make_handle(uint32_t tag, uint32_t index, uint32_t generation);
entreg_handle handle_in(const struct pool *pool, const struct slot *slot);
uint32_t last_generation(const entreg_pool_config *config);
entreg_state state_of(entreg_handle handle);
/** The slot whose latest entity `handle` names, or NULL. */
struct slot *slot_of(entreg_handle handle);
/** As slot_of, but only if the entity is in that state. */
struct slot *slot_if(entreg_handle handle, enum life life);
bool resolves(const struct slot *slot);
/** By a hold or a pool hold. */
bool is_held(const struct entity *entity);
/** The slot, if `handle` resolves in `pool`. */
struct slot *resolved_in(const struct pool *pool, entreg_handle handle);
/** Checks that `handle` is the next that its slot must issue, and starts its entity. */
struct slot *issue(struct pool *pool, entreg_handle handle, enum life life);
/** The same for a handle that the caller chose, which may be an abandoned one. */
struct slot *issue_exactly(struct pool *pool, entreg_handle handle, enum life life);
/** A call that takes slots retires those that it meets whose last generation is abandoned. */
void follow_retirements(struct pool *pool);
/** `killer` is NULL for the tick. */
void mark_dead(const struct pool *pool, struct slot *slot, struct worker *killer);
/** Kills the entity if it is alive, and says whether it was. */
bool kill_if_alive(struct worker *killer, entreg_handle handle);
void release_slot(const struct pool *pool, struct slot *slot);
void write_pattern(void *payload, size_t size, uint64_t pattern);
/** Gives the payload and the columns new bytes. */
void overwrite(const struct pool *pool, struct slot *slot, void *payload);
/** Checks the address, the bytes and the columns. With no slot, `payload` must be NULL. */
void check_payload(const struct pool *pool, struct slot *slot, const void *payload);

/* ---- What the areas do for one another ---- */

/* pools.c */
void open_registry(void);
void close_registry(void);
bool is_deterministic(void);
/** Whether grace periods end as soon as the sections do, which liburcu does not promise. */
bool grace_is_prompt(void);
/** NULL if it is refused, or the model has no place for it. */
struct pool *add_pool(const entreg_pool_config *config);
/** A plain pool has no finalizer, zones or parents, if the model can do without the first. */
entreg_pool_config choose_config(uint32_t capacity, bool is_plain);
void add_chosen_pool(void);
void destroy_pool(struct worker *worker, struct pool *pool);

/* tags.c */
bool tag_is_usable(const entreg_pool_config *config);
/** Makes the slots from `first` on as they are in a new pool. */
void inherit_generations(struct pool *pool, uint32_t first);
void inherit_abandoned(struct pool *pool);
/** Call it before a restore replaces the slots. */
void abandon_generations(struct pool *pool);
void leave_generations(struct pool *pool);
/** A snapshot leaves out the history that the slots of its pool cover, unless that is a mirror. */
void forget_covered_history(const struct pool *pool);
void forget_histories(void);

/* workers.c */
void attach_first_worker(void);
void detach_all(void);
entreg_section enter(struct worker *worker);
void leave(struct worker *worker);
void leave_all(void);
/** The worker gives up its dead and its claims. */
void hand_over(struct worker *worker);
bool any_section_is_open(void);
/** The ticks that the oldest open section has lasted. */
uint64_t stalled_ticks(void);
/** Whether a section that could have seen this dead entity is still open. */
bool is_watched(const struct entity *entity);

/* entities.c */
void spawn_one(struct worker *worker, struct pool *pool);
void spawn_many(struct worker *worker, struct pool *pool);
bool slots_may_be_kept_from(const struct worker *worker, const struct pool *pool);
unsigned spawn_answers(const struct worker *worker, const struct pool *pool, uint32_t count);
/** Follows a call that has tried to take `count` slots, in the worker's lane or cache. */
void follow_taking(struct worker *worker, struct pool *pool, uint32_t count, bool was_granted);
bool reserve_handle(struct worker *worker, entreg_handle handle);
void end_reservation(struct worker *worker, entreg_handle handle);
void kill_handle(struct worker *worker, entreg_handle handle);
void kill_one(struct worker *worker, struct pool *pool);
/** Leaves those that wait to be published at the tick. */
void cancel_all(struct worker *worker, struct pool *pool);

/* frame.c and delays.c */
void tick(struct worker *worker, uint64_t elapsed_ns);
/** It is 0 for an ordinary registry. */
uint32_t choose_tick_budget(void);
void collect(struct worker *worker, struct pool *chosen);
uint64_t choose_duration(void);
/** Bring the model as far as the tick or drain under way has come when it calls back. */
void catch_up_with_requests(void);
void catch_up_with_delays(void);
void follow_delays(struct pool *pool, uint64_t elapsed_ns);
void follow_drain(struct pool *pool);

/* callbacks.c */
void choose_callbacks(entreg_pool_config *config, bool avoids_finalizer);
bool any_pool_lacks_finalizer(void);
/* The work of the save, load and copy hooks. */
size_t encode_payload(entreg_handle handle, const void *payload, size_t size, void *bytes,
                      size_t room);
void decode_payload(void *payload, size_t size, const void *bytes);
void fill_zeroed_payload(void *payload, size_t size, const void *from);
/** Checks that all of a closing pool was finalized. */
void check_finalized(const struct pool *pool);

/* holds.c */
uint64_t holds_in(const struct pool *pool);
void drop_all(struct worker *worker, struct pool *pool);

/* pool_holds.c */
uint32_t pool_holds_in(const struct pool *pool);
void drop_pool_holds(const struct worker *worker, struct pool *pool);
void audit_pool_holds(const struct pool *pool);

/* journal.c */
void write_journal(struct pool *pool);
/** Whether this corpse must last, because its death is listed now or is yet to be. */
bool journal_keeps(const struct pool *pool, const struct entity *corpse);
void audit_journal(const struct pool *pool);

/* parents.c */
void make_family(struct worker *worker, struct pool *chosen);
/** Asks for parents in `home` for some of the other pools' entities. */
void adopt_into(struct worker *worker, const struct pool *home);
void set_one_parent(struct worker *worker, struct pool *pool);
/** The tick's step: applies the requests, and kills the descendants of the dead. */
void follow_parents(void);
/** The parent that an entity with `changes_parent` will get. */
entreg_handle requested_parent(const struct entity *entity);
void lose_parents_in(const struct pool *gone);
void follow_restored_parents(struct selection restored);
void audit_parents(entreg_section section, const struct pool *pool);

/* mirrors.c */
void arrive_in_mirror(struct worker *worker, struct pool *pool);
/** For reserving a free slot. */
unsigned mirror_answers(const struct pool *pool, const struct slot *slot);
void begin_tick_in_mirrors(void);
void end_tick_in_mirrors(void);
bool has_left_mirror(entreg_handle handle);
/** For a mirror that has been restored from a pool that was none. */
void become_mirror(struct pool *pool, uint32_t floor);
void follow_restored_mirrors(void);
void empty_mirror(struct pool *pool);

/* columns.c */
void choose_columns(entreg_pool_config *config);
/** Changes to the columns of the other build of the game, whether older or newer. */
void patch_columns(entreg_pool_config *config);
bool can_load_columns(const entreg_pool_config *now, const entreg_pool_config *then);
void find_columns(struct pool *pool);
void write_columns(const struct pool *pool, struct slot *slot, uint8_t pattern);
void check_columns(const struct pool *pool, const struct slot *slot);

/* trim.c */
/** A `discard` that destroys what the pages held. */
void scribble(void *context, void *pages, size_t bytes);
void trim(struct worker *worker, struct pool *pool);
void check_touched_bytes(const struct pool *pool, const entreg_pool_stats *stats);

/* zones.c */
void move_one(struct worker *worker, struct pool *pool);
uint64_t present_zone(const struct pool *pool, const struct slot *slot);
void apply_moves(struct pool *pool);
void audit_zones(entreg_section section, struct pool *pool);

/* lanes.c */
void set_lane(struct worker *worker, uint32_t lane);
void claim_one(struct worker *worker, struct pool *pool);
uint32_t configured_quota(const struct pool *pool);
void open_lanes(struct pool *pool);
void refill_lanes(struct pool *pool);
unsigned lane_answers(const struct worker *worker, const struct pool *pool, uint32_t count);
void follow_lane(const struct worker *worker, struct pool *pool, uint32_t count, bool was_granted);

/* selections.c */
/** Some of the pools that there are now, in any order. */
struct selection choose_selection(void);
struct selection select_only(const struct pool *pool);
bool is_selected(struct selection selection, uint32_t tag);
struct pool *next_selected(struct pool *pool, struct selection selection);
/** Lists the pools in `pools`, to which the options then point. */
entreg_snapshot_options options_for(struct selection selection, entreg_pool *pools[POOLS]);
uint64_t hash_of(struct selection selection);
void trace_selection(struct selection selection);

/* snapshots.c */
/** Brings the selected pools to a state in which they can be saved. */
void finish_frame(struct worker *worker, struct selection selection);
bool save_pools(const struct worker *worker, struct selection selection);
void restore_pools(const struct worker *worker, struct selection selection, bool is_damaged);
/** Starts again with a new registry, whose pools differ in ways that must not matter. */
struct worker *recreate_registry(void);
void forget_snapshot(void);
/** The latest snapshot, or NULL. */
const uint8_t *saved_bytes(size_t *size);
/** The pool with this tag as it is in the latest snapshot, or NULL. */
const struct pool *saved_pool(uint32_t tag);
bool config_can_be_saved(const entreg_pool_config *config);
bool can_be_saved(struct selection selection);
/** Whether the two have the same payloads and features, and `now` can load the columns. */
bool has_same_contents(const entreg_pool_config *now, const entreg_pool_config *then);

/* differences.c */
void forget_kept_world(void);

/* copies.c */
/** Copies what the save with this number has just saved. `bytes` is NULL if the save was busy. */
void keep_copy(struct selection selection, uint64_t save, const uint8_t *bytes, size_t size);
/** A registry from which a copy does what a restore of that save would, or NULL. */
const entreg_registry *find_copy(struct selection selection, uint64_t save);
void forget_copies(void);

/* audit.c */
void validate(const entreg_registry *registry);
void audit(bool is_thorough);

#endif
