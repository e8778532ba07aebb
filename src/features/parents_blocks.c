/* The blocks of children: handing them out, moving them, and keeping them together. */
#include "features/parents_lists.h"

uint32_t er_parents_add_block(struct parents *parents, struct family_ref list) {
    struct family_counts *counts = &parents->counts;
    const uint32_t number = counts->free_block != 0 ? counts->free_block : ++counts->last_block;
    if (number == counts->free_block) {
        counts->free_block = parents->blocks[number].link_index[NEXT];
        PREFETCH_TO_WRITE(&parents->blocks[counts->free_block]);
    }
    counts->blocks++;
    parents->blocks[number].places = 0;
    const struct family_ref block = {parents->table->tag, number};
    link_blocks(parents->families, block, first_block_in(parents->families, list));
    link_blocks(parents->families, list, block);
    return number;
}

void er_families_move_all(struct families *families, struct family_ref from, struct family_ref to) {
    const struct family_ref first = first_block_in(families, from);
    if (first.tag != 0) {
        struct family_ref last = first;
        while (block_at(families, last)->link_tag[NEXT] != 0) {
            last = linked(block_at(families, last), NEXT);
        }
        link_blocks(families, from, NO_BLOCK);
        link_blocks(families, last, first_block_in(families, to));
        link_blocks(families, to, first);
    }
}

static void move_block(struct parents *parents, uint32_t from, uint32_t to) {
    struct child_block *block = &parents->blocks[to];
    *block = parents->blocks[from];
    const struct family_ref moved = {parents->table->tag, to};
    link_blocks(parents->families, linked(block, PREVIOUS), moved);
    link_blocks(parents->families, moved, linked(block, NEXT));
    for (uint64_t places = block->places; places != 0;) {
        parents->nodes[entreg_handle_index(pop_child(block, &places))].position -=
            (from - to) * POSITIONS_IN_BLOCK;
    }
}

void er_parents_compact(struct parents *parents) {
    enum { FEW_BLOCKS = 64 };
    struct family_counts *counts = &parents->counts;
    if (counts->last_block <= FEW_BLOCKS + 2 * counts->blocks) {
        return;
    }
    parents->most_blocks = max_u32(parents->most_blocks, counts->last_block);
    for (uint32_t hole = 1; counts->last_block > counts->blocks; counts->last_block--) {
        if (parents->blocks[counts->last_block].places != 0) {
            while (parents->blocks[hole].places != 0) {
                hole++;
            }
            move_block(parents, counts->last_block, hole);
        }
    }
    counts->free_block = 0;
}

void er_parents_trim(struct parents *parents) {
    const uint32_t last = parents->counts.last_block;
    er_discard_between(&parents->table->pages, &parents->blocks[last + 1],
                       &parents->blocks[max_u32(parents->most_blocks, last) + 1]);
    parents->most_blocks = 0;
}

void er_parents_set_counts(struct parents *parents, struct family_counts counts) {
    parents->most_blocks = max_u32(parents->most_blocks, parents->counts.last_block);
    parents->counts = counts;
}
