#include "features/parents_nodes.h"

/* In `unlisted`, a block counts as this many nodes, so that the two cannot cancel out. */
#define BLOCK_WEIGHT (UINT64_C(1) << 40)

static bool names_a_block(const struct families *families, struct family_ref block) {
    const struct parents *parents = block.tag < TAGS ? families->pools[block.tag].parents : NULL;
    return parents && block.index != 0 && block.index <= parents->counts.last_block &&
           block_at(families, block)->places - 1 < ALL_PLACES;
}

/** `parent` is ENTREG_NULL in a loose list. */
static bool is_listed_rightly(const struct parents *parents, uint32_t number, uint32_t place,
                              entreg_handle parent) {
    const entreg_handle child = parents->blocks[number].children[place];
    const uint32_t index = entreg_handle_index(child);
    if (index >= extent_of(parents->table) || !node_is_in_use(parents, index)) {
        return false;
    }
    const struct family_node *node = &parents->nodes[index];
    return child == make_handle(parents->table->tag, index, node->generation) &&
           node->position == number * POSITIONS_IN_BLOCK + place &&
           (parent == ENTREG_NULL || (node->parent == parent && node->fate == PARENT_KEPT));
}

/** Returns the weight of a list's nodes and blocks. Each block has one PREVIOUS link, so a cycle
 *  cannot pass. */
static uint64_t validate_children(const struct families *families, struct family_ref list,
                                  entreg_handle parent, const char **problem) {
    uint64_t weight = 0;
    for (struct family_ref previous = list, next = first_block_in(families, list);
         next.tag != 0 &&
         verify(problem, names_a_block(families, next), "a list of children links to no block");
         previous = next, next = linked(block_at(families, next), NEXT)) {
        const struct child_block *block = block_at(families, next);
        bool agree = linked(block, PREVIOUS).tag == previous.tag &&
                     linked(block, PREVIOUS).index == previous.index;
        for (uint64_t places = block->places; places != 0; weight++) {
            agree &= is_listed_rightly(families->pools[next.tag].parents, next.index,
                                       pop_bit(&places), parent);
        }
        verify(problem, agree, "a list of children and one of its nodes disagree");
        weight += BLOCK_WEIGHT;
    }
    return weight;
}

static void validate_free_blocks(const struct parents *parents, const char **problem) {
    const struct family_counts *counts = &parents->counts;
    uint32_t left = counts->last_block - counts->blocks;
    uint32_t number = counts->free_block;
    for (; left != 0 && number - 1 < counts->last_block && parents->blocks[number].places == 0;
         left--) {
        number = parents->blocks[number].link_index[NEXT];
    }
    verify(problem, left == 0 && number == 0, "a block of children is lost, or is free and in use");
}

static void validate_node(const struct parents *parents, uint32_t index, uint64_t *unlisted,
                          const char **problem) {
    const struct family_node *node = &parents->nodes[index];
    const entreg_handle self = make_handle(parents->table->tag, index, node->generation);
    const bool will_be_seen =
        (requests_in(&parents->changed, index / GROUP_SLOTS) & bit_at(index)) != 0;
    verify(problem, node_is_in_use(parents, index) == (node->generation != 0),
           "the bitmap of nodes in use is wrong");
    verify(problem, is_in_list(node) == (node->parent != ENTREG_NULL),
           "an entity has a parent but is in no list of children, or the other way round");
    verify(problem, will_be_seen || node->generation == 0 || exists(parents->table, self),
           "a member of a family is dead, and no tick will notice");
    verify(problem, node->generation == 0 || !can_come_back(parents->table, self),
           "a handle could come back to a mirror, and find its last stay's family");
    const uint32_t word = peek_word(parents->table, index);
    const bool has_request = sync_load(&parents->requests[index], RELAXED) != 0;
    verify(problem, word_state(word) != SLOT_FREE || !has_request,
           "a free slot has a request for a parent, which its next entity would inherit");
    verify(problem, will_be_seen || !needs_tick_for_requests(word) || !has_request,
           "a change of parent is in no set, so no tick will make it");
    *unlisted += is_in_list(node);
    *unlisted -= validate_children(parents->families, children_list(ref_of(self)), self, problem);
}

void er_parents_validate(const struct parents *parents, uint64_t *unlisted, const char **problem) {
    er_requests_validate(&parents->changed, parents->table, problem);
    uint32_t children = 0;
    FOR_EACH_USED_GROUP(group, parents->table) {
        for (uint32_t step = 0; step < slots_in_group(parents->table, group); step++) {
            validate_node(parents, group * GROUP_SLOTS + step, unlisted, problem);
            children += visible_parent(&parents->nodes[group * GROUP_SLOTS + step]) != ENTREG_NULL;
        }
    }
    verify(problem, children == parents->counts.children, "a pool's count of children is wrong");
    validate_free_blocks(parents, problem);
    *unlisted += parents->counts.blocks * BLOCK_WEIGHT;
}

void er_families_validate(const struct families *families, uint64_t *unlisted,
                          const char **problem) {
    *unlisted -= validate_children(families, loose_list(ORPHANS), ENTREG_NULL, problem);
}
