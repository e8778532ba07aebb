#include "stealing.h"

#include "world.h"

enum { SLOTS = 64, READY = 48, ROUNDS = 3 };

/* The busiest call makes 9 spawns, and may have the 7 slots of a block in its cache. */
enum { MOST_IN_HAND = 9 + 7 };

static void kill_all(entreg_worker *worker, const entreg_handle *handles, size_t count) {
    CHECK(entreg_kill_many(worker, handles, count, NULL) == count);
}

/** The ledger fails if any handle is issued twice. */
static size_t spawn_all(entreg_worker *worker, entreg_handle handles[SLOTS]) {
    size_t count = 0;
    const entreg_section section = entreg_enter(worker);
    for (entreg_handle handle;
         entreg_spawn(worker, world.pool, &(uint64_t){1}, &handle) == ENTREG_OK;) {
        CHECK(count < SLOTS);
        record(handle, false);
        handles[count++] = handle;
    }
    entreg_leave(section);
    return count;
}

void make_owned_world(void) {
    open_world(&(entreg_pool_config){.capacity = SLOTS, .payload_size = sizeof(uint64_t)});
    entreg_worker *owner = world.stopped;
    CHECK(trial.kind == OWNED || entreg_attach(world.registry, "owner", &owner) == ENTREG_OK);

    entreg_handle handles[SLOTS];
    CHECK(spawn_all(owner, handles) == SLOTS);
    kill_all(owner, handles, READY);
    CHECK(entreg_drain(owner, NULL) == ENTREG_OK);
    world.target = handles[READY];
    entreg_pool_set_delay(world.pool, trial.delay_ns);
    kill_all(owner, handles + READY + 1, SLOTS - READY - 1); /* for a tick or collect to find */
    CHECK(trial.kind == OWNED || entreg_detach(owner) == ENTREG_OK);
}

void others_steal(void) {
    entreg_handle handles[SLOTS];
    size_t count = spawn_all(world.other, handles);
    CHECK(count >= READY - MOST_IN_HAND);
    for (int round = 0; round < ROUNDS; round++) {
        kill_all(world.other, handles, count);
        const entreg_status status = entreg_drain(world.other, NULL);
        CHECK(status == ENTREG_OK || status == ENTREG_WAITING ||
              (status == ENTREG_BUSY && trial.holds_ticking));
        count = spawn_all(world.other, handles);
    }
    /* Some live on, so that a late taker that kept its copy would take a slot that is in use. */
    kill_all(world.other, handles, count - count / 4);
    entreg_drain(world.other, NULL);
}

void audit_owned_world(void) {
    CHECK(entreg_pool_clear(world.other, world.pool) == ENTREG_OK);
    CHECK(entreg_drain(world.other, NULL) == ENTREG_OK);
    entreg_handle handles[SLOTS];
    CHECK(spawn_all(world.other, handles) == SLOTS);
}
