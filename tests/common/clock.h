/* Wall time, for deadlines and measurements. The library itself has no clock. */
#ifndef ENTREG_COMMON_CLOCK_H
#define ENTREG_COMMON_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * UINT64_C(1000000000) + (uint64_t)now.tv_nsec;
}

#endif
