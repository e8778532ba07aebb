#include "base/sort.h"

enum { DIGITS = 256, FEW_ROWS = 32 };

static void insertion_sort(entreg_mapping *rows, size_t count) {
    for (size_t done = 1; done < count; done++) {
        const entreg_mapping row = rows[done];
        size_t at = done;
        for (; at != 0 && rows[at - 1].saved > row.saved; at--) {
            rows[at] = rows[at - 1];
        }
        rows[at] = row;
    }
}

static size_t digit_of(const entreg_mapping *row, uint32_t shift) {
    return (size_t)(row->saved >> shift) % DIGITS;
}

/** Swaps the rows into order of one digit. */
static void partition(entreg_mapping *rows, size_t count, uint32_t shift) {
    size_t next[DIGITS];
    size_t end[DIGITS] = {0};
    for (size_t at = 0; at < count; at++) {
        end[digit_of(&rows[at], shift)]++;
    }
    for (size_t digit = 0, total = 0; digit < DIGITS; digit++) {
        next[digit] = total;
        end[digit] = total += end[digit];
    }
    for (size_t digit = 0; digit < DIGITS; digit++) {
        while (next[digit] < end[digit]) {
            const entreg_mapping row = rows[next[digit]];
            const size_t place = next[digit_of(&row, shift)]++;
            if (digit_of(&row, shift) != digit) {
                rows[next[digit]] = rows[place];
                rows[place] = row;
            }
        }
    }
}

/* This is a radix sort from the highest byte down. Each round sorts the runs of rows that agree in
 * all higher bytes. */
void er_sort_mappings(entreg_mapping *rows, size_t count) {
    for (uint32_t shift = 64; shift != 0;) {
        shift -= 8;
        for (size_t first = 0, end = 0; first < count; first = end) {
            uint64_t different = 0;
            for (; end < count && (rows[end].saved ^ rows[first].saved) >> shift < DIGITS; end++) {
                different |= (rows[end].saved ^ rows[first].saved) >> shift;
            }
            if (end - first <= FEW_ROWS) {
                insertion_sort(rows + first, end - first);
            } else if (different != 0) {
                partition(rows + first, end - first, shift);
            }
        }
    }
}

/* Each number goes to its rank, so no branch depends on the numbers. It ranks four at a time, and
 * the last of them again if they do not come out even. */
void er_sort_few(uint64_t *to, const uint64_t *numbers, size_t count) {
    for (size_t first = 0; first < count; first += 4) {
        uint64_t four[4];
        size_t ranks[4] = {0};
        UNROLL_4
        for (size_t at = 0; at < 4; at++) {
            four[at] = numbers[first + at < count ? first + at : count - 1];
        }
        for (size_t other = 0; other < count; other++) {
            UNROLL_4
            for (size_t at = 0; at < 4; at++) {
                ranks[at] += numbers[other] < four[at];
            }
        }
        UNROLL_4
        for (size_t at = 0; at < 4; at++) {
            to[ranks[at]] = four[at];
        }
    }
}

/** Replaces the highest value. */
static void sift_down(uint64_t *heap, size_t count, uint64_t value) {
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= value) {
            break;
        }
        heap[at] = heap[child];
    }
    heap[at] = value;
}

void er_lowest_offer(struct lowest *lowest, uint64_t value) {
    uint64_t *heap = lowest->heap;
    if (lowest->count < lowest->room) {
        size_t at = lowest->count++;
        for (; at != 0 && heap[(at - 1) / 2] < value; at = (at - 1) / 2) {
            heap[at] = heap[(at - 1) / 2];
        }
        heap[at] = value;
    } else if (lowest->count != 0 && value < heap[0]) {
        sift_down(heap, lowest->count, value);
    }
}

void er_lowest_sort(struct lowest *lowest) {
    for (size_t count = lowest->count; count > 1; count--) {
        const uint64_t highest = lowest->heap[0];
        sift_down(lowest->heap, count - 1, lowest->heap[count - 1]);
        lowest->heap[count - 1] = highest;
    }
}
