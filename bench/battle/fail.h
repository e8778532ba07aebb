/* Errors that end the program. */
#ifndef BATTLE_FAIL_H
#define BATTLE_FAIL_H

#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

static inline _Noreturn void fail(const char *action, const char *reason) {
    fprintf(stderr, "battle: cannot %s: %s\n", action, reason);
    exit(EXIT_FAILURE);
}

/** For calls whose failure the game has no answer to. */
static inline void must(entreg_status status, const char *action) {
    if (status != ENTREG_OK) {
        fail(action, entreg_status_text(status));
    }
}

static inline void *allocate_zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fail("go on", "out of memory");
    }
    return memory;
}

#endif
