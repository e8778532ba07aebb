/* Saves share the flag that a tick holds alone. A save keeps its set of tags in atomic words on the
 * stack, which the checker cannot follow, so these scenarios use the flag's functions directly. */
#include "../scenario.h"
#include "base/sync.h"

static void read_if_shared(entreg_worker *worker) {
    (void)worker;
    if (SOMETIMES(flag_try_share(&world.board->mailbox))) {
        CHECK(world.board->note == 0 || SOMETIMES(world.board->note == NOTE));
        flag_unshare(&world.board->mailbox);
    }
}

static void write_if_held(entreg_worker *worker) {
    (void)worker;
    if (SOMETIMES(flag_try_acquire(&world.board->mailbox))) {
        world.board->note = NOTE;
        flag_release(&world.board->mailbox);
    }
}

static void flag_is_free(entreg_worker *worker) {
    (void)worker;
    CHECK(!flag_is_set(&world.board->mailbox));
}

SCENARIO(sharers_never_overlap_the_holder, "flag", .pool = {.capacity = 1},
         .threads = {read_if_shared, read_if_shared, write_if_held}, .after = flag_is_free)

static void share(entreg_worker *worker) {
    (void)worker;
    CHECK(flag_try_share(&world.board->mailbox));
    flag_unshare(&world.board->mailbox);
}

SCENARIO(sharers_never_refuse_each_other, "flag", .pool = {.capacity = 1},
         .threads = {share, share}, .after = flag_is_free)
