/* A summary never hides an entity from a pass, or a free slot from a spawn. A segment has 512
 * slots, and fixed slots move the spawns to the ends of segments. */
#include "weak_memory/scenario.h"

/* A cancel frees its slot in the bitmap at once, while a death would go through a log. */

static void reserve_first(entreg_worker *worker) {
    CHECK(entreg_reserve(worker, world.pool, &world.entities[0], NULL) == ENTREG_OK);
}

static void cancel_first(entreg_worker *worker) {
    CHECK(entreg_cancel(worker, world.entities[0]) == ENTREG_OK);
}

static void see_only_the_new_entity(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    entreg_iter pass = entreg_iterate(section, world.pool, 511, 514);
    CHECK(entreg_next(&pass) && pass.handle == world.entities[1]);
    entreg_leave(section);
}

static void spawn_and_see_it(entreg_worker *worker) {
    world.entities[1] = must_spawn_at(worker, 513);
    see_only_the_new_entity(worker);
}

SCENARIO(a_pass_finds_an_entity_in_a_segment_that_was_just_emptied, "summary",
         .pool = {.capacity = 514, .fixed_slots = 512}, .before = reserve_first,
         .threads = {cancel_first, spawn_and_see_it}, .after = see_only_the_new_entity)

static void fill_both_segments(entreg_worker *worker) {
    reserve_first(worker);
    must_spawn(worker);
}

/* The allocator's hints all point to the second segment, so only a search of the summary finds the
 * slot that comes free in the first. */
static void someone_gets_the_slot(entreg_worker *worker) {
    if (SOMETIMES(world.entities[2] == ENTREG_NULL)) {
        must_spawn(worker);
    }
}

SCENARIO(a_spawn_finds_a_slot_in_a_segment_that_was_just_full, "summary",
         .pool = {.capacity = 513, .fixed_slots = 511, .shards = 1}, .before = fill_both_segments,
         .threads = {cancel_first, try_to_spawn}, .after = someone_gets_the_slot)
