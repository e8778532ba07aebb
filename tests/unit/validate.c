/* entreg_validate and the internal assertions. These tests alone reach into the library: each
 * damages one structure, expects that structure's sentence, and repairs the damage. */
#include "harness.h"

#include "world/world.h"

/* ---- A world in which every structure has something ---- */

enum { CAPACITY = 3 * SEGMENT_SLOTS, CROWD = 600, ZONE = 7, DELAY_NS = 100 };

/* What becomes of the entity in each of the first slots. */
enum { PARENT, CHILD, SIBLING, HELD, PLAIN, RECYCLED, WAITING, CORPSE, NEWLY_DEAD, DYING, MOVING };

static struct world world;
static entreg_handle crowd[CROWD];
static entreg_handle newborn;

static void open_scene(uint32_t lanes, uint32_t max_pool_holds) {
    world = open_world_with((entreg_config){.lanes = lanes, .lag_ticks = 2 * lanes},
                            (entreg_pool_config){.capacity = CAPACITY,
                                                 .payload_size = 8,
                                                 .shards = 1,
                                                 .lane_quota = lanes * CROWD,
                                                 .reuse_delay_ns = DELAY_NS,
                                                 .journal = true,
                                                 .parents = true,
                                                 .max_loaded_zones = 2,
                                                 .holds = lanes == 0,
                                                 .max_pool_holds = max_pool_holds,
                                                 .on_claim = lanes ? claim_nothing : NULL});
    entreg_worker *worker = world.worker;
    ASSERT_OK(entreg_spawn_many(worker, world.pool, NULL, CROWD, crowd));
    ASSERT_EQ(entreg_handle_index(crowd[MOVING]), MOVING);
    ASSERT_OK(entreg_zone_load(world.pool, ZONE));
    for (uint32_t child = CHILD; child <= SIBLING; child++) {
        ASSERT_OK(entreg_set_parent(worker, crowd[child], crowd[PARENT]));
        ASSERT_OK(entreg_move(worker, crowd[child], ZONE));
    }
    ASSERT_OK(entreg_kill(worker, crowd[RECYCLED]));
    tick(&world, 0);
    tick(&world, DELAY_NS);
    await_recycling(&world, world.pool, 0);
    ASSERT_OK(entreg_kill(worker, crowd[WAITING]));
    tick(&world, 0);
    ASSERT_OK(entreg_kill(worker, crowd[CORPSE]));
    if (lanes != 0) {
        tick(&world, DELAY_NS);
    } else {
        ASSERT_OK(entreg_advance(worker, DELAY_NS));
    }
    ASSERT_OK(entreg_kill(worker, crowd[NEWLY_DEAD]));
    ASSERT_OK(entreg_kill_at_tick(worker, crowd[DYING]));
    ASSERT_OK(entreg_move(worker, crowd[MOVING], ZONE));
    ASSERT_OK(entreg_set_parent(worker, crowd[MOVING], crowd[PARENT]));
    newborn = spawn(worker, world.pool);
    ASSERT_EQ(pool_stats(world.pool).waiting, 3);
}

/* ---- Damage ---- */

static void assert_problem(const char *phrase, int line) {
    const char *problem = entreg_validate(world.registry);
    cr_assert(phrase ? problem && strstr(problem, phrase) : !problem,
              "line %d: expected \"%s\", but got \"%s\"", line, phrase ? phrase : "",
              problem ? problem : "");
}

static void flip(void *place, size_t size, uint64_t bits) {
    if (size == sizeof(uint64_t)) {
        *(uint64_t *)place ^= bits;
    } else {
        ASSERT_EQ(size, sizeof(uint32_t));
        *(uint32_t *)place ^= (uint32_t)bits;
    }
}

static void assert_caught(void *place, size_t size, uint64_t bits, const char *phrase, int line) {
    assert_problem(NULL, line);
    flip(place, size, bits);
    assert_problem(phrase, line);
    flip(place, size, bits);
}

#define FLIP(field, bits, phrase)                                                                  \
    assert_caught((void *)&(field), sizeof(field), bits, phrase, __LINE__)
#define SET(field, value, phrase) FLIP(field, (uint64_t)(field) ^ (value), phrase)

static struct worker_cache *own_cache(void) {
    return cache_of(world.pool, world.worker);
}

static atomic32 *first_entry(const struct log *log) {
    struct log_range range = log_contents(&world.pool->slots.blocks, log);
    cr_assert_gt(range.left, 0);
    return er_range_next(&range, 1).entries;
}

Test(validate, null_is_a_problem) {
    cr_assert(strstr(entreg_validate(NULL), "NULL"));
}

Test(validate, an_uncounted_spawn_is_caught) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        world = open_world_with((entreg_config){.lanes = lanes}, (entreg_pool_config){0});
        const entreg_section section = entreg_enter(world.worker);
        spawn(world.worker, world.pool);
        atomic64 *spawns = &own_cache()->counters.counts[0][EVENT_SPAWN];
        const uint64_t before = *spawns;
        spawn(world.worker, world.pool);
        SET(*spawns, before, "counts differ from its slots");
        entreg_leave(section);
        close_world(&world);
    }
}

Test(validate, damage_to_words_is_caught) {
    world = open_world((entreg_pool_config){.generation_bits = 3});
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 2, crowd));
    ASSERT_OK(entreg_kill(world.worker, crowd[1]));
    atomic32 *words = word_at(table_of(world.pool), 0);
    FLIP(words[0], HAS_REQUESTS, "a generation or a flag");
    SET(words[0], make_word(SLOT_ALIVE, 8), "a generation or a flag");
    SET(words[0], make_word(SLOT_RETIRED, 1), "a generation or a flag");
    SET(words[0], make_word(SLOT_DEAD, 1), "slot is lost");
    SET(words[1], make_word(SLOT_ALIVE, 1), "does not match its stage");
    close_world(&world);
}

Test(validate, damage_to_bitmaps_summaries_and_counts_is_caught) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        open_scene(lanes, 0);
        struct slots *slots = &world.pool->slots;
        struct slot_table *table = &slots->table;
        FLIP(table->taken.groups[0], bit_at(PLAIN), "free in the bitmap");
        FLIP(table->taken.used[0], 1, "counts as unused");
        SET(table->taken.extent, 1, "beyond the extent");
        SET(table->taken.extent, CAPACITY + 1, "above its capacity");
        FLIP(table->taken.empty.words[0], 1, "a segment is empty");
        for (enum event event = EVENT_RESERVE; event <= EVENT_EXPIRE; event++) {
            atomic64 *counter = &own_cache()->counters.counts[0][event];
            SET(*counter, *counter + 1, "counts differ from its slots");
        }
        FLIP(slots->dead.holes, 1, "count of holes");
        FLIP(slots->dead.unusable, 1, "unusable slots");
        FLIP(world.registry->directory.active[0], bit_at(table->tag), "is not active");
        close_world(&world);
    }
}

Test(validate, a_free_slot_that_no_spawn_can_find_is_caught) {
    world = open_world((entreg_pool_config){.capacity = CAPACITY});
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, 2, crowd));
    ASSERT_OK(entreg_kill(world.worker, crowd[0]));
    await_recycling(&world, world.pool, 0);
    er_dead_spill_all(&world.pool->slots);
    struct taken *taken = &world.pool->slots.table.taken;
    FLIP(taken->groups[0], 1, "slot is lost");
    FLIP(taken->full.words[0], 1, "a segment is full");
    close_world(&world);
}

Test(validate, damage_to_logs_and_blocks_is_caught) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        open_scene(lanes, 0);
        struct slots *slots = &world.pool->slots;
        struct log *corpses = &own_cache()->corpses;
        SET(*first_entry(corpses), CORPSE, "in no log, or in two places");
        SET(*first_entry(corpses), PLAIN, "does not match its stage");
        SET(*first_entry(corpses), CAPACITY, "names an unused slot");
        SET(corpses->taken, log_end(corpses), "in no log, or in two places");
        SET(corpses->taken, cursor_plus(log_end(corpses), 1), "cursors are out of order");
        SET(corpses->tail.published, cursor_minus(log_end(corpses), 1), "no flush will hand back");
        SET(slots->blocks.shards[0].used, slots->blocks.shards[0].used + 1, "block is lost");
        FLIP(slots->active[0], bit_at(world.worker->id), "is not active");
        FLIP(slots->delay.ranges[0].length, 2, "delay's ranges");
        if (lanes != 0) {
            FLIP(slots->lag.first.length, 2, "lag's rows");
        } else {
            struct dead_log *dead = &slots->caches[home_cache(slots, world.worker->id)].dead;
            SET(dead->freed, log_end(&dead->log), "stages of a dead log");
        }
        close_world(&world);
    }
}

Test(validate, damage_to_a_workers_cache_is_caught) {
    world = open_world((entreg_pool_config){0});
    const entreg_section section = entreg_enter(world.worker);
    entreg_handle living;
    do {
        living = spawn(world.worker, world.pool);
    } while (cache_is_empty(own_cache()));
    FLIP(*own_cache()->stock.next, forge_handle(0, 0, 2), "not the next one of its slot");
    SET(*own_cache()->stock.next, living, "its word says that it cannot be used");
    SET(own_cache()->listed, 0, "no flush will hand back");
    entreg_leave(section);
    close_world(&world);
}

Test(validate, damage_to_requests_is_caught) {
    open_scene(1, 0);
    entreg_pool *pool = world.pool;
    ASSERT_OK(entreg_claim_kill(world.worker, crowd[PLAIN], 5));
    FLIP(pool->at_tick.level[0][0], bit_at(DYING), "_at_tick call is in no set");
    FLIP(pool->at_tick.level[1][0], 1, "upper levels");
    FLIP(pool->claims.open.slots.level[0][0], bit_at(PLAIN), "a claim is in no set");
    FLIP(pool->zones.changed.level[0][0], bit_at(MOVING), "a move is in no set");
    FLIP(pool->parents.changed.level[0][0], bit_at(MOVING), "change of parent is in no set");
    close_world(&world);
}

Test(validate, damage_to_the_requests_of_a_reservation_is_caught) {
    world = open_world((entreg_pool_config){.max_loaded_zones = 1, .parents = true});
    entreg_handle handle;
    ASSERT_OK(entreg_reserve(world.worker, world.pool, &handle, NULL));
    const uint32_t index = entreg_handle_index(handle);
    atomic64 *move = &world.pool->zones.table.slots[index].request;
    atomic64 *parent = &world.pool->parents.requests[index];
    SET(*move, ZONE + ZONE_BIAS, "a move is in no set");
    SET(*parent, ~handle, "change of parent is in no set");
    ASSERT_OK(entreg_cancel(world.worker, handle));
    SET(*move, ZONE + ZONE_BIAS, "a free slot has a move");
    SET(*parent, ~handle, "a free slot has a request for a parent");
    close_world(&world);
}

Test(validate, damage_to_a_lanes_stock_is_caught) {
    open_scene(1, 0);
    struct lane *lane = world.pool->lanes.lane;
    SET(lane->queue.stocked, lane->queue.stocked + 1, "fewer slots than it counts");
    SET(lane->queue.stocked, lane->queue.stocked - 1, "more slots than it counts");
    SET(lane->queue.unread, world.pool->lanes.nodes_used + 1, "an unused node");
    cr_assert_neq(lane->stock.next, lane->stock.end);
    FLIP(*lane->stock.next, forge_handle(0, 0, 4), "prepared handle");
    SET(*lane->stock.next, crowd[PLAIN], "prepared handle");
    close_world(&world);
}

Test(validate, damage_to_zones_is_caught) {
    open_scene(0, 0);
    struct zone_table *table = &world.pool->zones.table;
    struct zone *zone = &table->records[table->slots[CHILD].zone];
    SET(table->slots[PLAIN].owner, ZONE + ZONE_BIAS, "not among its members");
    FLIP(table->slots[CHILD].owner, 16, "belongs elsewhere");
    SET(table->members[table->slots[CHILD].position], crowd[PLAIN], "belongs elsewhere");
    SET(zone->count, 1, "a zone that does not list it");
    SET(zone->loaded_at, to_optional(1), "among the loaded zones");
    SET(zone->loaded_at, OPTIONAL_NONE, "count of zones");
    SET(table->counts.zones, table->counts.zones + 1, "count of zones");
    close_world(&world);
}

Test(validate, damage_to_parents_is_caught) {
    open_scene(0, 0);
    struct parents *parents = &world.pool->parents;
    FLIP(parents->in_use[0], bit_at(PLAIN), "nodes in use");
    SET(parents->nodes[CHILD].parent, crowd[PLAIN], "one of its nodes disagree");
    SET(parents->nodes[PARENT].parent, crowd[PLAIN], "in no list of children");
    FLIP(parents->nodes[PARENT].generation, 2, "no tick will notice");
    FLIP(parents->nodes[CHILD].position, 1, "one of its nodes disagree");
    FLIP(parents->blocks[1].children[0], bit_at(40), "one of its nodes disagree");
    FLIP(parents->blocks[1].link_index[PREVIOUS], 1, "one of its nodes disagree");
    FLIP(parents->blocks[1].places, 1, "missing from its parent's list");
    SET(parents->nodes[PARENT].first_index, 2, "links to no block");
    SET(parents->counts.last_block, 2, "a block of children is lost");
    close_world(&world);
}

Test(validate, damage_to_a_journal_is_caught) {
    open_scene(0, 0);
    struct journal *journal = &world.pool->journal;
    SET(journal->died.handles[0], crowd[PLAIN], "a death that left no corpse");
    FLIP(journal->listed[0], bit_at(PLAIN), "a birth is in no log");
    FLIP(journal->listed[0], bit_at(WAITING), "still counts as listed");
    atomic32 *birth = first_entry(&journal->births[world.worker->id]);
    ASSERT_EQ(*birth, entreg_handle_index(newborn));
    SET(*birth, PLAIN, "a birth is in no log");
    close_world(&world);
}

Test(validate, damage_to_holds_is_caught) {
    open_scene(0, 1);
    entreg_pool_hold *hold;
    ASSERT_OK(entreg_hold_pool(world.worker, world.pool, &hold));
    const entreg_section section = entreg_enter(world.worker);
    void *payload;
    ASSERT_OK(entreg_hold(section, world.pool, crowd[HELD], &payload));
    entreg_leave(section);
    atomic64 *counts = world.pool->holds.counts;
    FLIP(counts[HELD], 2, "counts of holds");
    SET(counts[HELD], 0, "counts of holds");
    SET(counts[PLAIN], 1, "a hold is on no entity");
    SET(hold->is_out, 0, "half out");
    FLIP(hold->words[0], bit_at(32 + WAITING), "does not hold");
    FLIP(hold->words[0], bit_at(32 + PLAIN), "does not match its stage");
    ASSERT_OK(entreg_drop(world.worker, crowd[HELD]));
    ASSERT_OK(entreg_drop_pool(world.worker, hold));
    close_world(&world);
}

Test(validate, a_mirror_that_would_take_a_handle_back_too_soon_is_caught) {
    for (uint32_t parents = 0; parents <= 1; parents++) {
        world = open_world((entreg_pool_config){
            .capacity = 4, .max_loaded_zones = !parents, .parents = parents, .mirror = true});
        const entreg_handle handle = forge_handle(1, 0, 1);
        ASSERT_OK(entreg_reserve_exact(world.worker, handle, NULL));
        ASSERT_OK(entreg_publish(world.worker, handle));
        ASSERT_OK(parents ? entreg_set_parent(world.worker, handle, handle)
                          : entreg_move(world.worker, handle, ZONE));
        tick(&world, 0);
        ASSERT_OK(entreg_kill(world.worker, handle));
        SET(table_of(world.pool)->awaited_ticks[0], 0, parents ? "stay's family" : "stay's zone");
        close_world(&world);
    }
}

/* ---- Assertions ---- */

static void keep_first_report(const char *problem, const char *worker_name, void *context) {
    (void)worker_name;
    const char **first = context;
    *first = *first ? *first : problem;
}

Test(validate, a_checked_build_reports_an_internal_error_to_on_misuse) {
    if (!IS_CHECKED) {
        cr_skip_test("needs a checked build");
    }
    const char *report = NULL;
    world = open_world_with((entreg_config){.on_misuse = keep_first_report, .context = &report},
                            (entreg_pool_config){.reuse_delay_ns = DELAY_NS});
    const entreg_handle handle = spawn(world.worker, world.pool);
    ASSERT_OK(entreg_kill(world.worker, handle));
    tick(&world, 0);
    cr_assert_null(report);
    set_state(table_of(world.pool), entreg_handle_index(handle), SLOT_DEAD, 1);
    tick(&world, DELAY_NS);
    cr_assert_not_null(report);
    cr_assert_str_eq(report, "internal error: a delay ends for no corpse");
    close_world(&world);
}
