/* A check of the library that needs only a C compiler and the system's own threads, so that it runs
 * wherever entreg builds. Each function here aborts with a message if the library is wrong. */
#ifndef ENTREG_SELF_CHECK_H
#define ENTREG_SELF_CHECK_H

#include "common/check.h"

#include <entreg/entreg.h>

/* ---- The checks ---- */

void check_stress(const entreg_reclaimer *reclaimer);

/** Plays the deterministic game from its start, and compares it with the text of handles.txt. */
void check_golden_handles(const char *golden);

/** Restores the deterministic game, and compares the rest of it with the text of handles.txt. */
void check_deterministic_sample(const void *sample, size_t size, const char *golden);

void check_ordinary_sample(const void *sample, size_t size);

/** The partial sample lacks the history of the destroyed pool. */
void check_features_sample(const void *sample, size_t size, bool partial, uint32_t ammo_version);

void check_entities_sample(const void *sample, size_t size);

void check_waiting_sample(const void *sample, size_t size);

void check_mirror_sample(const void *sample, size_t size);

void check_pending_sample(const void *sample, size_t size);

/* ---- What they share ---- */

enum { THREADS = 4 };

/** Runs `job` on THREADS threads, each with a worker of its own, and joins them. */
void run_threads(entreg_registry *registry,
                 void (*job)(entreg_worker *worker, uint32_t thread, void *context), void *context);

void yield_thread(void);

/** Gives the pool a payload of 8 bytes, which loads from its decimal digits. */
entreg_pool_config with_decimal_hooks(entreg_pool_config config);

static inline void restore_sample(entreg_worker *worker, const void *sample, size_t size) {
    const char *problem;
    if (entreg_restore(worker, sample, size, &problem) != ENTREG_OK) {
        fprintf(stderr, "The restore said: %s\n", problem);
        CHECK_FAILED("the sample loads");
    }
}

static inline entreg_handle handle_of(uint32_t tag, uint32_t index, uint32_t generation) {
    return tag | (uint64_t)index << 10 | (uint64_t)generation << 36;
}

/* The samples' payloads were saved as bytes on a little-endian machine. */

static inline uint64_t read_little_endian(const void *payload) {
    uint64_t value = 0;
    for (uint32_t at = 0; at < 8; at++) {
        value |= (uint64_t)((const uint8_t *)payload)[at] << 8 * at;
    }
    return value;
}

static inline void write_little_endian(void *payload, uint64_t value) {
    for (uint32_t at = 0; at < 8; at++) {
        ((uint8_t *)payload)[at] = (uint8_t)(value >> 8 * at);
    }
}

static inline bool has_value(const void *payload, uint64_t value) {
    return payload && read_little_endian(payload) == value;
}

#endif
