/* Nothing is finalized under a section that could have seen it. */
#include "weak_memory/scenario.h"

SCENARIO(a_reader_outlasts_a_kill, "grace unpin", .pool = {.capacity = 1}, .entities = 1,
         .threads = {kill_first_and_collect, read_first})

SCENARIO(a_reader_outlasts_a_kill_that_a_third_collects, "grace log", .pool = {.capacity = 1},
         .entities = 1, .threads = {kill_first, collect, read_first})

static void read_in_two_sections(entreg_worker *worker) {
    read_first(worker);
    read_first(worker);
}

SCENARIO(a_later_section_does_not_hide_an_earlier_one, "unpin", .pool = {.capacity = 1},
         .entities = 1, .threads = {kill_first_and_collect, read_in_two_sections})

static void read_across_a_nested_section(entreg_worker *worker) {
    const entreg_section outer = entreg_enter(worker);
    const void *payload = entreg_resolve(outer, world.pool, world.entities[0]);
    entreg_leave(entreg_enter(worker));
    SOMETIMES(payload && !entreg_is_alive(world.pool, world.entities[0]));
    inspect(world.entities[0], payload);
    entreg_leave(outer);
}

SCENARIO(a_nested_section_lets_go_of_nothing, "grace", .pool = {.capacity = 1}, .entities = 1,
         .threads = {kill_first_and_collect, read_across_a_nested_section})

static void attach_and_read(entreg_worker *worker) {
    CHECK(entreg_attach(world.registry, NULL, &worker) == ENTREG_OK);
    read_first(worker);
    CHECK(entreg_detach(worker) == ENTREG_OK);
}

SCENARIO(a_worker_that_has_just_attached_is_waited_for, "grace detach", .pool = {.capacity = 1},
         .entities = 1, .unattached = true, .threads = {kill_first_and_collect, attach_and_read})

/* The collector is under way for the second entity when the first is found, and then killed
 * into the same log. */

SCENARIO(a_mark_is_newer_than_all_of_its_dead, "grace", .pool = {.capacity = 2}, .entities = 2,
         .before = kill_second, .threads = {kill_first, collect, read_first})

static void kill_both_and_collect_each(entreg_worker *worker) {
    kill_second(worker);
    collect(worker);
    kill_first_and_collect(worker);
}

SCENARIO(a_reader_between_two_marks_holds_back_the_second, "grace", .pool = {.capacity = 2},
         .entities = 2, .threads = {kill_both_and_collect_each, read_first})

/* One scan of the workers serves every mark, those of other collectors too. */

static void kill_first_and_only_mark(entreg_worker *worker) {
    kill_first(worker);
    CHECK(entreg_collect(worker, 0) == 0);
}

SCENARIO(a_scan_comes_after_every_mark_that_it_passes, "mark", .broad = true,
         .pool = {.capacity = 1}, .entities = 1,
         .threads = {kill_first_and_only_mark, collect, read_first})

/* ---- The end of a delay ---- */

static void leave_a_corpse(entreg_worker *worker) {
    kill_first(worker);
    tick(worker);
}

static void read_corpse(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    SOMETIMES(inspect(world.entities[0], entreg_corpse(section, world.pool, world.entities[0])));
    entreg_leave(section);
}

static void tick_and_recycle(entreg_worker *worker) {
    tick(worker);
    SOMETIMES(world.finalized == 1);
}

SCENARIO(a_reader_of_a_corpse_outlasts_its_delay, "grace corpse",
         .pool = {.capacity = 1, .reuse_delay_ns = 1}, .entities = 1, .before = leave_a_corpse,
         .threads = {tick_and_recycle, read_corpse})

SCENARIO(a_reader_of_a_corpse_outlasts_a_third_who_collects, "grace corpse",
         .pool = {.capacity = 1, .reuse_delay_ns = 1}, .entities = 1, .before = leave_a_corpse,
         .threads = {advance, collect, read_corpse})

/* ---- Reuse ---- */

static void read_whoever_is_there(entreg_worker *worker) {
    const entreg_section section = entreg_enter(worker);
    inspect(world.entities[0], entreg_resolve(section, world.pool, world.entities[0]));
    for (entreg_iter pass = entreg_iterate(section, world.pool, 0, 1); entreg_next(&pass);) {
        SOMETIMES(inspect(pass.handle, pass.payload) && pass.handle != world.entities[0]);
    }
    entreg_leave(section);
}

SCENARIO(a_slot_is_never_reused_under_a_reader, "grace publish", .pool = {.capacity = 1},
         .entities = 1, .threads = {replace_first, read_whoever_is_there})

/* ---- Callback marks (callback_reclaimer.c) ---- */

static void kill_first_and_collect_one(entreg_worker *worker) {
    kill_first(worker);
    collect_one(worker);
}

SCENARIO(a_sentinel_covers_another_collectors_mark, "callback-mark callback-pass", .broad = true,
         .pool = {.capacity = 2, .shards = 2}, .entities = 2, .before = kill_second,
         .threads = {collect_one, kill_first_and_collect_one, read_first})
