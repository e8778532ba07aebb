/* Free slots: each has one owner, none is hidden, and no handle repeats. */
#include "weak_memory/scenario.h"

static void spawn_one(entreg_worker *worker) {
    must_spawn(worker);
}

SCENARIO(a_spawn_comes_after_its_slots_finalizer, "free", .pool = {.capacity = 1}, .entities = 1,
         .before = kill_first, .threads = {collect, spawn_if_free})

static void reserve_and_cancel(entreg_worker *worker) {
    entreg_handle handle;
    void *payload;
    if (SOMETIMES(entreg_reserve(worker, world.pool, &handle, &payload) == ENTREG_OK)) {
        ((struct unit *)payload)->note = NOTE;
        CHECK(entreg_cancel(worker, handle) == ENTREG_OK);
        world.result = handle;
    }
}

static void race_to_spawn(entreg_worker *worker) {
    SOMETIMES(try_spawn(worker, &world.entities[0]) == ENTREG_OK);
}

static void cancelled_handle_is_spent(entreg_worker *worker) {
    (void)worker;
    CHECK(world.entities[0] != world.result);
}

SCENARIO(a_cancel_frees_the_slot_and_spends_the_handle, "free", .pool = {.capacity = 1},
         .threads = {reserve_and_cancel, race_to_spawn}, .after = cancelled_handle_is_spent)

SCENARIO(spawners_find_the_last_slots, "free", .pool = {.capacity = 2, .shards = 2},
         .threads = {spawn_one, spawn_one})

/* The two unfixed slots are on either side of the end of the first segment. */
SCENARIO(spawners_find_the_last_slots_in_any_segment, "free",
         .pool = {.capacity = 513, .fixed_slots = 511, .shards = 2},
         .threads = {spawn_one, spawn_one})

SCENARIO(a_section_frees_the_slots_that_it_cached, "free", .pool = {.capacity = 3},
         .threads = {spawn_in_a_section, spawn_in_a_section})

static void spawn_two_or_none(entreg_worker *worker) {
    const struct unit units[2] = {{.condition = INTACT}, {.condition = INTACT}};
    entreg_handle handles[2];
    if (SOMETIMES(entreg_spawn_many(worker, world.pool, units, 2, handles) == ENTREG_OK)) {
        record_entity(handles[0]);
        record_entity(handles[1]);
    }
}

SCENARIO(a_batch_that_does_not_fit_loses_no_slot, "free", .pool = {.capacity = 3},
         .threads = {spawn_two_or_none, spawn_two_or_none})

/* ---- FULL is never false ---- */

/* The second entity is a corpse throughout, so its slot is always worth waiting for. */
static void leave_a_lasting_corpse(entreg_worker *worker) {
    kill_second(worker);
    entreg_pool_set_delay(world.pool, 0);
}

static void replace_first_if_free(entreg_worker *worker) {
    kill_first_and_collect(worker);
    spawn_if_free(worker);
}

SCENARIO(a_slot_that_changes_hands_never_counts_twice, "counters",
         .pool = {.capacity = 2, .reuse_delay_ns = 9}, .entities = 2,
         .before = leave_a_lasting_corpse, .threads = {replace_first_if_free, spawn_if_free})

static void replace_two_in_a_section(entreg_worker *worker) {
    CHECK(entreg_kill(worker, entreg_handle_at(world.pool, 2)) == ENTREG_OK);
    kill_first_and_collect(worker);
    const entreg_section section = entreg_enter(worker);
    spawn_if_free(worker);
    spawn_if_free(worker);
    entreg_leave(section);
}

SCENARIO(a_slot_of_a_short_spawn_never_counts_twice, "counters short",
         .pool = {.capacity = 3, .reuse_delay_ns = 9}, .entities = 3,
         .before = leave_a_lasting_corpse, .threads = {replace_two_in_a_section, spawn_if_free})

/* ---- Spent slots ---- */

static void spawn_in_vain(entreg_worker *worker) {
    CHECK(try_spawn(worker, NULL) != ENTREG_OK);
}

static void the_slot_has_retired(entreg_worker *worker) {
    CHECK(pool_stats().retired == 1 && try_spawn(worker, NULL) == ENTREG_FULL);
}

SCENARIO(a_spent_slot_never_returns, "spent", .pool = {.capacity = 1, .generation_bits = 1},
         .entities = 1, .threads = {kill_first_and_collect, spawn_in_vain},
         .after = the_slot_has_retired)

/* ---- Chosen slots and handles ---- */

static void publish_reserved(entreg_worker *worker, entreg_handle handle, void *payload) {
    ((struct unit *)payload)->condition = INTACT;
    record_entity(handle);
    CHECK(entreg_publish(worker, handle) == ENTREG_OK);
}

static void choose_first_slot(entreg_worker *worker) {
    entreg_handle handle;
    void *payload;
    const entreg_status status = entreg_reserve_at(worker, world.pool, 0, &handle, &payload);
    if (SOMETIMES(status == ENTREG_OK)) {
        publish_reserved(worker, handle, payload);
    } else {
        CHECK(status == ENTREG_BUSY || status == ENTREG_WAITING);
    }
}

SCENARIO(a_chosen_slot_has_one_owner, "chosen free", .pool = {.capacity = 2},
         .threads = {choose_first_slot, spawn_in_a_section})

SCENARIO(a_chosen_slot_comes_after_its_finalizer, "chosen free", .pool = {.capacity = 1},
         .entities = 1, .before = kill_first, .threads = {collect, choose_first_slot})

static void choose_first_handle(entreg_worker *worker) {
    const entreg_handle handle = UINT64_C(1) << 36 | 1; /* generation 1, slot 0, tag 1 */
    void *payload;
    const entreg_status status = entreg_reserve_exact(worker, handle, &payload);
    SOMETIMES(status == ENTREG_STALE);
    if (SOMETIMES(status == ENTREG_OK)) {
        publish_reserved(worker, handle, payload);
        world.entities[0] = handle;
        CHECK(entreg_is_alive(world.pool, handle));
    }
}

SCENARIO(a_chosen_handle_never_revives_an_old_one, "chosen", .pool = {.capacity = 1},
         .threads = {reserve_and_cancel, choose_first_handle}, .after = cancelled_handle_is_spent)
