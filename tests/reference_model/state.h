/* What the model knows of the registry. */
#ifndef ENTREG_MODEL_STATE_H
#define ENTREG_MODEL_STATE_H

#include <entreg/entreg.h>

enum { POOLS = 3, WORKERS = 4, LANES = 4, NESTING = 3, LINKS = 3, ZONES = 64 };
enum { COLUMNS = 3, POOL_HOLDS = 3 };
/* Only churn.c makes pools of more than USUAL_SLOTS. */
enum {
    USUAL_SLOTS = 1500,
    MOST_SLOTS = 17000,
    MOST_BATCH = USUAL_SLOTS + 2,
    MOST_PAYLOAD_BYTES = 72
};

enum life { FREE, RESERVED, ALIVE, DYING, DEAD, RETIRED, LIVES };

struct entity {
    /** Decides every byte of the payload. 0 stands for zeroes. */
    uint64_t pattern;
    void *payload;
    uint32_t holds;
    /** A bit for each place in its pool's `pool_holds`. */
    uint32_t pool_holds;
    /** Decides every byte of its columns. 0 stands for zeroes. */
    uint8_t column_pattern;

    /** An import's `load` hook has filled its payload, which is then owed to the finalizer. */
    bool was_loaded;

    /* Whether the last journal lists it, and whether any has. */
    bool is_in_born, is_in_died, birth_was_listed, death_was_listed;

    /* Requests that wait for the tick. */
    bool publishes_at_tick, is_claimed, moves, changes_parent;
    uint64_t claim, destination;
    entreg_handle next_parent;
    bool next_parent_is_abandoned;
    /* Any other request wins over one that an import made, or whose parent a restore abandoned. */
    bool next_parent_yields, destination_yields;
    /* The claim that the tick under way decides. A callback's claim waits for the next tick. */
    bool has_closed_claim;
    uint64_t closed_claim;

    /* The rest is for the dead. */

    /** The worker whose open section has not yet handed it over. */
    const struct worker *killer;
    bool is_corpse, delay_has_begun;
    /** How long its delay has run, and by how much batching may lengthen that. */
    uint64_t age_ns, slack_ns;
    /** When it went out of sight: the last section opened by then, and the tick. */
    uint64_t hidden_section, hidden_tick;
    /** The call under way has promised to recycle it. */
    bool is_due;
    bool may_count_as_held, must_count_as_held;
};

/** The child that the last tick left in a slot, if any, and its parent. */
struct family {
    entreg_handle child, parent;
    /** The parent's pool was destroyed or restored, and need not list the child any more. */
    bool parent_is_lost;
    /** The parent that a restore has abandoned, and that another may bring back before the tick. */
    entreg_handle abandoned_parent;
};

struct slot {
    enum life life;
    uint32_t generation;
    struct entity entity;
    /** The member that the last tick left here, if any, and its zone. */
    entreg_handle member;
    uint64_t zone;
    struct family family;
    /** Its first column has been used since its page was last discarded. */
    bool is_resident;
    /** Which tick must see the end of its last stay in a mirror. A restore can make it unknown. */
    bool awaits_next_tick, awaits_this_tick, may_await_tick;
};

struct pool_hold {
    /** It is kept after the drop, to try a second drop. */
    entreg_pool_hold *real;
    bool is_out;
};

/** The headers do not say how scarce slots are shared out, so a stock is known within bounds. */
struct lane {
    uint32_t quota, least, most;
    bool quota_was_set;
};

struct pool {
    /** NULL for an unused place. */
    entreg_pool *real;
    /** With the tag, generation_bits and the present delay filled in. */
    entreg_pool_config config;
    uint64_t configured_delay_ns;
    bool delay_was_set;
    struct slot *slots;
    /** For each slot, a generation that no restore takes back. It stays 0 in deterministic mode. */
    uint32_t *abandoned;
    /** Some slot has its last generation there. */
    bool has_spent_slots;
    /** Generations up to this belong to the tag's earlier pools. */
    uint32_t spent_before;
    /** One past the highest slot that was ever issued, or that inherited its own generation. */
    uint32_t extent;
    /** A bit for each zone_key(). */
    uint64_t loaded_zones;
    /** A destroy or a restore is finalizing everything in it. */
    bool is_closing;
    struct lane lanes[LANES];
    /** The free and the dead that the last tick left, outside the fixed slots. */
    uint32_t room_at_tick;
    /** How many journals will still say `restored`, with the present one. */
    uint32_t restored_journals;
    uint64_t refused_spawns;
    uint8_t *columns[COLUMNS];
    struct pool_hold pool_holds[POOL_HOLDS];
};

struct worker {
    entreg_worker *real;
    const char *name;
    uint32_t lane, depth;
    entreg_section sections[NESTING + 1];
    /* Of the outermost open section. */
    uint64_t section_number, entered_tick, inherited_ticks;
    bool has_killed, may_have_cached[POOLS];
};

/** What the destroyed pools of a tag have left. See tags.c. */
struct tag {
    uint32_t floor;
    const struct slot_history *history;
};

/** The pools that a snapshot call is limited to, by tag. */
struct selection {
    /** 0 stands for the whole registry. */
    uint32_t count;
    uint32_t tags[POOLS];
};

#define ALL_POOLS ((struct selection){0})

/** All that a snapshot brings back. */
struct world {
    struct pool pools[POOLS];
    uint64_t ticks, clock_ns;
    struct tag tags[ENTREG_MAX_TAG + 1];
};

struct model {
    entreg_registry *registry;
    entreg_config config;
    struct world world;
    /** What the destroyed pools of an ordinary registry have issued. No restore changes it. */
    struct tag issued[ENTREG_MAX_TAG + 1];
    struct worker workers[WORKERS];
    /** Lets the checks look without disturbing the other workers. */
    entreg_worker *observer;
    uint64_t sections_opened, finalized;
    /** How many ticks the oldest section had lasted when the last tick ended. */
    uint64_t stalled_at_tick;
    bool in_callback, in_import, allocation_fails;
    /** A report to on_misuse that no failed call has accounted for yet. */
    const char *misuse;
    /** Sums up everything that deterministic mode promises to repeat. */
    uint64_t history;
    /** While one pool is replayed alone, choices and the history leave the others out. */
    struct pool *focus;
    entreg_link links[LINKS];
    entreg_handle link_targets[LINKS];
};

extern struct model model;

#endif
