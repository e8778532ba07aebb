/* Grace periods from Concurrency Kit's ck_epoch.
 *
 * ck_epoch_poll does not advance the epoch while no reader is active, and its result does not say
 * whether a grace period has ended. So a mark cannot be an epoch number, and uses a sentinel
 * instead (reclaimer_callback.h). One record, the poller, queues and polls them. It does so under a
 * flag, because an entry that is queued during a poll of its record can fire too early. Only the
 * poller advances the epoch, so one sentinel for each epoch is enough: a later mark in the same
 * epoch is covered by the sentinel that is already queued.
 *
 * This is built on x86-64 only. Every release up to 0.7 lacks a barrier in ck_epoch_begin, and runs
 * callbacks one epoch early. The memory model of x86 hides that, but that of ARM does not. */
#include "epoch/reclaimer_callback.h"

#if defined(ENTREG_WITH_CK) && defined(__x86_64__)
#include <ck_epoch.h>

struct sentinel {
    ck_epoch_entry_t entry; /* first, so that the callback can cast */
    struct callback_marks *marks;
    size_t number;
    bool queued;
};

struct ck_reader {
    ck_epoch_record_t record;
    bool registered; /* it stays so, because ck cannot remove a record from its domain */
    _Alignas(8) char tsan_token;
};

struct ck_state {
    struct callback_marks marks;
    uint64_t covered; /* the newest mark that any sentinel has covered */
    struct sentinel sentinels[MAX_SENTINELS];
    ck_epoch_record_t poller;
    _Alignas(CACHE_LINE) ck_epoch_t domain;
    struct ck_reader readers[];
};

static size_t ck_state_bytes(uint32_t workers) {
    return sizeof(struct ck_state) + workers * sizeof(struct ck_reader);
}

static void ck_state_open(void *state) {
    struct ck_state *ck = state;
    ck_epoch_init(&ck->domain);
    ck_epoch_register(&ck->domain, &ck->poller, NULL);
}

static void ck_state_attach(void *state, uint32_t worker) {
    struct ck_state *ck = state;
    struct ck_reader *reader = &ck->readers[worker];
    if (!reader->registered) {
        ck_epoch_register(&ck->domain, &reader->record, NULL);
        reader->registered = true;
    }
}

static void ck_state_enter(void *state, uint32_t worker) {
    struct ck_state *ck = state;
    ck_epoch_begin(&ck->readers[worker].record, NULL);
}

static void ck_state_leave(void *state, uint32_t worker) {
    struct ck_state *ck = state;
    tsan_release(&ck->readers[worker].tsan_token);
    ck_epoch_end(&ck->readers[worker].record, NULL);
}

static void sentinel_fired(ck_epoch_entry_t *entry) {
    struct sentinel *sentinel = (struct sentinel *)entry;
    callback_pass(sentinel->marks, sentinel->number);
    sentinel->queued = false;
}

static void cover_new_marks(struct ck_state *ck) {
    _Static_assert(CK_EPOCH_LENGTH == MAX_SENTINELS, "each of ck's epochs has one sentinel");
    if (sync_load(&ck->marks.taken, RELAXED) == ck->covered) {
        return;
    }
    ck_epoch_begin(&ck->poller, NULL); /* ck requires that entries are queued inside a section. */
    const size_t number = ck_epoch_value(&ck->domain) % CK_EPOCH_LENGTH;
    struct sentinel *sentinel = &ck->sentinels[number];
    callback_cover(&ck->marks, number);
    ck->covered = sync_load(&ck->marks.covers[number], RELAXED);
    if (!sentinel->queued) {
        *sentinel = (struct sentinel){.marks = &ck->marks, .number = number, .queued = true};
        ck_epoch_call(&ck->poller, &sentinel->entry, sentinel_fired);
    }
    ck_epoch_end(&ck->poller, NULL);
}

static uint64_t ck_state_newest_passed(void *state, struct worker_set workers) {
    struct ck_state *ck = state;
    if (callback_any_mark_waits(&ck->marks) && flag_try_acquire(&ck->marks.queueing)) {
        cover_new_marks(ck);
        ck_epoch_poll(&ck->poller);
        /* The epoch has advanced twice since these marks were covered, so each open section began
         * after them. Versions of ck after 0.7 run their sentinel's callback an epoch later. */
        callback_pass(&ck->marks, (ck_epoch_value(&ck->domain) - 2) % CK_EPOCH_LENGTH);
        flag_release(&ck->marks.queueing);
    }
    return callback_newest_passed(&ck->marks, &ck->readers[0].tsan_token, sizeof(struct ck_reader),
                                  workers);
}

static const entreg_reclaimer ck_reclaimer = {
    .state_bytes = ck_state_bytes,
    .open = ck_state_open,
    .attach = ck_state_attach,
    .enter = ck_state_enter,
    .leave = ck_state_leave,
    .mark = callback_mark,
    .newest_passed = ck_state_newest_passed,
    .same_wait = callback_same_wait,
};
#define CK_RECLAIMER (&ck_reclaimer)
#else
#define CK_RECLAIMER NULL
#endif

const entreg_reclaimer *entreg_reclaimer_ck(void) {
    return CK_RECLAIMER;
}
