#include "bitset.h"

struct bitset er_bitset_carve(struct block *block, uint32_t size) {
    struct bitset set = {0};
    for (;; set.top++) {
        size = divide_up(size, 64);
        set.level[set.top] = carve(block, size, sizeof(atomic64));
        if (size <= 1) {
            return set;
        }
    }
}

void er_bitset_add(const struct bitset *set, uint32_t index) {
    /* [bitset] Pairs with take_word. If the drain takes this word first, the acquire shows that it
     * has cleared the word above too, so the slot cannot hide under a summary that is gone. */
    sync_or(&set->level[0][index / 64], bit_at(index), ACQ_REL);
    for (uint32_t level = 1; level <= set->top; level++) {
        index /= 64;
        atomic64 *summary = &set->level[level][index / 64];
        /* [bitset] The same, one level up. The read spares the upper words from most writes. */
        if (!(sync_load(summary, ACQUIRE) & bit_at(index))) {
            /* [bitset] Unchecked: without the release a drain could take this bit and then the
             * word below without the new bit, but Relacy never reorders two read-modify-writes. */
            sync_or(summary, bit_at(index), ACQ_REL);
        }
    }
}

static void take_word(struct bitset_drain *drain, uint32_t level, uint32_t word) {
    /* [bitset] Pairs with er_bitset_add. */
    drain->bits[level] = sync_swap(&drain->set->level[level][word], 0, ACQ_REL);
    drain->base[level] = word * 64;
}

struct bitset_drain er_bitset_drain(const struct bitset *set) {
    struct bitset_drain drain = {.set = set};
    if (!bitset_is_empty(set)) {
        take_word(&drain, set->top, 0);
    }
    return drain;
}

bool er_bitset_pop(struct bitset_drain *drain, uint32_t *index) {
    for (uint32_t level = 0; level <= drain->set->top;) {
        if (drain->bits[level] == 0) {
            level++;
            continue;
        }
        *index = drain->base[level] + pop_bit(&drain->bits[level]);
        if (level == 0) {
            return true;
        }
        take_word(drain, --level, *index);
    }
    return false;
}

void er_bitset_clear(const struct bitset *set) {
    struct bitset_drain drain = er_bitset_drain(set);
    for (uint32_t index; er_bitset_pop(&drain, &index);) {
    }
}
