/* Epoch-based reclamation (K. Fraser, "Practical lock-freedom", 2004) on C11 atomics.
 *
 * Taking a mark starts a new epoch, and the mark is that epoch's number. A worker that enters a
 * section *pins* the current epoch, by storing it where others can read it. A mark has passed when
 * no worker pins an earlier epoch. Epochs have 64 bits and never wrap.
 *
 * To see that this is safe, take a slot that became unreachable before mark M, and any section. The
 * section's fence and the mark's fence come in some order. If the mark's is first, the section
 * cannot find the slot. If the section's is first, it has pinned an epoch before M, and every scan
 * after the mark sees that pin or a later value. So M passes only after the section has ended. */
#include "epoch/reclaimer.h"

struct pin {
    _Alignas(RECORD_ALIGN) atomic64 epoch; /* to_optional: none outside a section */
};

struct epochs {
    _Alignas(RECORD_ALIGN) atomic64 current;
    struct pin pins[];
};

static size_t epochs_bytes(uint32_t workers) {
    return sizeof(struct epochs) + workers * sizeof(struct pin);
}

static void epochs_enter(void *state, uint32_t worker) {
    struct epochs *epochs = state;
    const uint64_t epoch = sync_load(&epochs->current, RELAXED);
    /* [unpin] Pairs with the scan. The scan may read this pin without ever seeing our previous
     * unpin, so this store must also release the previous section's reads. */
    sync_store(&epochs->pins[worker].epoch, to_optional(epoch), RELEASE);
    /* [grace] Pairs with the fence in epochs_mark. Without it the section could read a slot word
     * before its pin is visible, and the slot could be reused under it. */
    sync_fence(SEQ_CST);
}

static void epochs_leave(void *state, uint32_t worker) {
    struct epochs *epochs = state;
    /* [unpin] Pairs with the scan. Without it a finalizer could race the section's reads. */
    sync_store(&epochs->pins[worker].epoch, OPTIONAL_NONE, RELEASE);
}

static uint64_t epochs_mark(void *state) {
    struct epochs *epochs = state;
    /* [grace] Pairs with the fence in epochs_enter. Without it the scan could miss a pin while that
     * section misses the kill. */
    sync_fence(SEQ_CST);
    return sync_add(&epochs->current, 1, RELAXED) + 1;
}

static uint64_t epochs_newest_passed(void *state, struct worker_set workers) {
    const struct epochs *epochs = state;
    /* [mark] Pairs with the fence in epochs_mark, so that this scan comes after every mark that it
     * declares passed. */
    uint64_t passed = sync_load(&epochs->current, ACQUIRE);
    FOR_EACH_WORKER(worker, workers) {
        /* [unpin] Pairs with the releases in epochs_enter and epochs_leave. */
        const uint64_t pin = sync_load(&epochs->pins[worker].epoch, ACQUIRE);
        if (pin != OPTIONAL_NONE && from_optional(pin) < passed) {
            passed = from_optional(pin);
        }
    }
    return passed;
}

static bool epochs_same_wait(void *state, uint64_t older, uint64_t newer,
                             struct worker_set workers) {
    const struct epochs *epochs = state;
    FOR_EACH_WORKER(worker, workers) {
        const uint64_t pin = sync_load(&epochs->pins[worker].epoch, RELAXED);
        if (pin != OPTIONAL_NONE && older <= from_optional(pin) && from_optional(pin) < newer) {
            return false;
        }
    }
    return true;
}

const entreg_reclaimer *entreg_reclaimer_c11(void) {
    static const entreg_reclaimer reclaimer = {
        .state_bytes = epochs_bytes,
        .enter = epochs_enter,
        .leave = epochs_leave,
        .mark = epochs_mark,
        .newest_passed = epochs_newest_passed,
        .same_wait = epochs_same_wait,
    };
    return &reclaimer;
}
