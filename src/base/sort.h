/* Sorting in the caller's array. The C library's qsort may allocate, and is not linear. */
#ifndef ENTREG_SORT_H
#define ENTREG_SORT_H

#include "base/platform.h"

/** Sorts by `saved`, in linear time. */
void er_sort_mappings(entreg_mapping *rows, size_t count);

enum { FEW_NUMBERS = 24 };

/** Writes at most FEW_NUMBERS distinct numbers to `to`, in rising order. */
void er_sort_few(uint64_t *to, const uint64_t *numbers, size_t count);

/* The lowest of the numbers that were offered, as a binary heap. */
struct lowest {
    uint64_t *heap; /* the highest of them is first */
    size_t room, count;
};

void er_lowest_offer(struct lowest *lowest, uint64_t value);

/** Leaves the array in rising order. No more can be offered. */
void er_lowest_sort(struct lowest *lowest);

#endif
