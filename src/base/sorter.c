#include "base/sorter.h"

struct sorter er_sorter_carve(struct arena *arena, uint32_t end) {
    struct sorter sorter = {.top_words = end};
    for (uint32_t level = 0; level < 3; level++) {
        sorter.top_words = divide_up(sorter.top_words, 64);
        sorter.level[level] = carve(arena, sorter.top_words, sizeof(uint64_t));
    }
    return sorter;
}

uint32_t er_sorter_take(struct sorter *sorter, uint32_t out[SORTED_ROOM]) {
    uint32_t count = 0;
    while (count < SORTED_RUN && sorter->first_top_word < sorter->top_words) {
        uint64_t *top = &sorter->level[2][sorter->first_top_word];
        if (*top == 0) {
            sorter->first_top_word++;
            continue;
        }
        const uint32_t middle = sorter->first_top_word * 64 + entreg_lowest_bit_(*top);
        uint64_t words = sorter->level[1][middle];
        while (words != 0 && count < SORTED_RUN) {
            const uint32_t word = middle * 64 + pop_bit(&words);
            count += list_bits(sorter->level[0][word], word * 64, out + count);
            sorter->level[0][word] = 0;
        }
        sorter->level[1][middle] = words;
        *top &= *top - (words == 0);
    }
    if (count == 0) {
        sorter->first_top_word = 0;
    }
    return count;
}
