#include "features/parents_nodes.h"

static bool names_a_node(const struct families *families, struct node_name name) {
    const struct parents *parents = name.tag < TAGS ? families->pools[name.tag].parents : NULL;
    return parents && name.index < extent_of(parents->table) && node_is_in_use(parents, name.index);
}

/** Returns the length of a list. Each node has one PREVIOUS link, so a cycle cannot pass. */
static uint32_t validate_children(const struct families *families, struct node_name list,
                                  entreg_handle parent, const char **problem) {
    uint32_t length = 0;
    struct node_name previous = list;
    for (struct node_name name = first_in(families, list);
         name.tag != 0 && verify(problem, names_a_node(families, name), "a child has no node");
         length++) {
        const struct family_node *node = node_at(families, name);
        verify(problem,
               linked(node, PREVIOUS).tag == previous.tag &&
                   linked(node, PREVIOUS).index == previous.index &&
                   (list.tag == 0 || (node->parent == parent && node->fate == PARENT_KEPT)),
               "a list of children and one of its nodes disagree");
        previous = name;
        name = linked(node, NEXT_SIBLING);
    }
    return length;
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
    *unlisted -= validate_children(parents->families, children_list(name_of(self)), self, problem);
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
    verify(problem, children == parents->children, "a pool's count of children is wrong");
}

void er_families_validate(const struct families *families, uint64_t *unlisted,
                          const char **problem) {
    *unlisted -= validate_children(families, loose_list(ORPHANS), ENTREG_NULL, problem);
}
