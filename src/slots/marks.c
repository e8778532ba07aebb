#include "slots/marks.h"

void er_marks_carve(struct restore_marks *marks, const struct slot_table *table,
                    struct arena *arena) {
    marks->group_count = group_count(table);
    marks->groups = carve(arena, marks->group_count, sizeof *marks->groups);
    marks->written = carve(arena, divide_up(marks->group_count, 64), sizeof *marks->written);
}

void er_marks_clear(struct restore_marks *marks, uint32_t extent) {
    for (uint32_t first = 0; first < marks->group_count; first += 64) {
        while (marks->written[first / 64] != 0) {
            marks->groups[first + pop_bit(&marks->written[first / 64])] = (struct group_marks){0};
        }
    }
    marks->extent = extent;
}

bool er_get_free_mask(struct reader *in, struct restore_marks *marks, struct slot_mask *mask) {
    mask->group = get_u32(in);
    if (mask->group == END_OF_LIST) {
        return false;
    }
    mask->bits = get_u64(in);
    if (!expect(in, mask->bits != 0 && mask->group < divide_up(marks->extent, GROUP_SLOTS) &&
                        (mask->bits & ~slots_below(marks->extent, mask->group)) == 0)) {
        return false;
    }
    struct group_marks *group = marks_of(marks, mask->group);
    const uint64_t not_free = group->retired | group->alive | group->corpse | group->dead |
                              group->pending | group->listed;
    group->listed |= mask->bits;
    return expect(in, (mask->bits & not_free) == 0);
}

bool er_get_listed(struct reader *in, struct restore_marks *marks, enum slot_state state,
                   uint32_t *index) {
    *index = get_u32(in);
    if (*index == END_OF_LIST || !expect(in, *index < marks->extent)) {
        return false;
    }
    struct group_marks *group = marks_of(marks, *index / GROUP_SLOTS);
    const uint64_t allowed = (state == SLOT_DEAD ? group->dead : group->corpse) & ~group->listed;
    group->listed |= bit_at(*index);
    return expect(in, (allowed & bit_at(*index)) != 0);
}
