#include "slots/requests.h"

struct requests er_requests_carve(const struct slot_table *table, struct arena *arena) {
    struct requests set = {0};
    for (uint32_t size = table->shared.capacity;; set.top++) {
        size = divide_up(size, 64);
        set.level[set.top] = carve(arena, size, sizeof(atomic64));
        if (size <= 1) {
            return set;
        }
    }
}

static void take_word(struct request_taker *taker, uint32_t level, uint32_t number) {
    taker->base[level] = number * 64;
    /* [requests] Pairs with requests_add_all. */
    taker->bits[level] = sync_swap(&taker->set->level[level][number], 0, ACQ_REL);
}

void er_requests_begin(struct request_taker *taker, const struct requests *set) {
    taker->set = set;
    memset(taker->bits, 0, sizeof taker->bits);
    memset(taker->base, 0, sizeof taker->base);
    if (requests_wait(set)) {
        take_word(taker, set->top, 0);
    }
}

bool er_requests_next(struct request_taker *taker) {
    taker->count = 0;
    for (uint32_t level = 0; level <= taker->set->top && taker->count < REQUEST_BATCH;) {
        if (taker->bits[level] == 0) {
            level++;
        } else if (level == 0) {
            taker->count += list_bits(taker->bits[0], taker->base[0], taker->slots + taker->count);
            taker->bits[level++] = 0;
        } else {
            const uint32_t number = taker->base[level] + pop_bit(&taker->bits[level]);
            take_word(taker, --level, number);
        }
    }
    return taker->count != 0;
}

void er_requests_clear(const struct requests *set) {
    struct request_taker taker;
    FOR_EACH_BATCH(taker, set) {}
}

uint32_t er_requests_find(const struct requests *set, uint32_t first, uint32_t end) {
    while (first < end && requests_wait(set)) {
        const uint32_t word_end = min_u32(first - first % 64 + 64, end);
        const uint32_t found = bitmap_next(set->level[0], first, word_end, RELAXED);
        if (found < word_end || word_end == end) {
            return found;
        }
        first = 64 * bitmap_next(set->level[1], first / 64 + 1, divide_up(end, 64), RELAXED);
    }
    return end;
}

void er_requests_copy(const struct requests *to, const struct slot_table *table,
                      const struct requests *from, uint32_t end) {
    er_requests_clear(to);
    FOR_EACH_REQUEST(index, from, end) {
        requests_add_all(to, table, (struct slot_mask){requests_in(from, index / 64), index / 64});
        index |= 63;
    }
}

void er_requests_validate(const struct requests *set, const struct slot_table *table,
                          const char **problem) {
    uint32_t words = extent_of(table);
    for (uint32_t level = 0; level < set->top; level++) {
        words = divide_up(words, 64);
        for (uint32_t word = 0; word < words; word++) {
            verify(problem,
                   sync_load(&set->level[level][word], RELAXED) == 0 ||
                       bitmap_has(set->level[level + 1], word, RELAXED),
                   "a set of requests has a member that its upper levels do not show");
        }
    }
}
