/* Saving and restoring zones, with their members in the same order. */
#include "features/zones.h"

/* This bit marks a member that has died since the last tick. */
#define MEMBER_IS_DEAD (UINT32_C(1) << 31)

static void save_zone(struct writer *out, const struct zones *zones, const struct zone *zone) {
    put_u32(out, zone->count);
    put_u64(out, zone->key);
    struct member_walk walk = walk_members(&zones->table, zone);
    for (entreg_handle member; (member = next_member(&walk)) != ENTREG_NULL;) {
        put_u32(out, entreg_handle_index(member) |
                         (handle_resolves(zones->slot_table, member) ? 0 : MEMBER_IS_DEAD));
    }
}

void er_zones_save(struct writer *out, const struct zones *zones) {
    const struct zone_table *table = &zones->table;
    put_u32(out, table->counts.loaded);
    for (uint32_t at = 0; at < table->counts.loaded; at++) {
        put_u64(out, table->records[table->loaded[at]].key);
    }
    /* Record numbers depend on the order in which zones came and went, so order the zones by the
     * slot of the member in their first place. */
    FOR_EACH_USED_GROUP(group, zones->slot_table) {
        for (struct slot_mask left = {taken_in(&zones->slot_table->taken, group) |
                                          requests_in(&zones->changed, group),
                                      group};
             left.bits != 0;) {
            const struct zone_slot *slot = &table->slots[mask_pop(&left)];
            if (slot->zone != 0 && is_oldest_member(table, slot->position)) {
                save_zone(out, zones, &table->records[slot->zone]);
            }
        }
    }
    put_u32(out, END_OF_LIST);
}

static uint64_t get_key(struct reader *in) {
    const uint64_t key = get_u64(in);
    expect(in, key <= ENTREG_MAX_ZONE);
    return key;
}

static void restore_member(struct reader *in, struct zones *zones, struct restore_marks *marks,
                           uint64_t key, uint32_t member) {
    struct zone_table *table = &zones->table;
    const uint32_t index = member & ~MEMBER_IS_DEAD;
    const bool dead = index != member;
    if (!expect(in, index < marks->extent)) {
        return;
    }
    struct group_marks *group = marks_of(marks, index / GROUP_SLOTS);
    expect(in, (~group->in_zone & (dead ? UINT64_MAX : group->alive) & bit_at(index)) != 0);
    group->in_zone |= bit_at(index);
    if (in->applying && dead) {
        /* A dead member keeps its place until the tick, or the others would end up in another
         * order. It is listed with generation 0, which never resolves. */
        er_zone_add(table, key, make_handle(zones->slot_table->tag, index, 0));
        zones_note_change(zones, index);
        er_taken_restore(zones->slot_table, (struct slot_mask){0, index / GROUP_SLOTS});
    } else if (in->applying) {
        er_zone_add(table, key, handle_at(zones->slot_table, index));
        sync_store(&table->slots[index].owner, key + ZONE_BIAS, RELAXED);
    }
}

/* A key that occurs twice does no harm, because it names the same zone. */
void er_zones_restore(struct reader *in, struct zones *zones, struct restore_marks *marks) {
    const uint32_t loaded = get_u32(in);
    require(in, loaded <= zones->max_loaded,
            "a pool's max_loaded_zones is too small for the zones loaded in the snapshot");
    for (uint32_t at = 0; !in->problem && at < loaded; at++) {
        const uint64_t key = get_key(in);
        if (in->applying) {
            er_zone_load(&zones->table, key);
        }
    }
    for (uint32_t count; (count = get_u32(in)) != END_OF_LIST;) {
        const uint64_t key = get_key(in);
        const uint8_t *newest_first = get_bytes(in, (uint64_t)count * sizeof(uint32_t));
        while (newest_first && !in->problem && count != 0) {
            restore_member(in, zones, marks, key,
                           decode_u32(newest_first + --count * sizeof(uint32_t)));
        }
    }
}

void er_zones_import(struct reader *in, struct zones *zones, const struct import_map *map) {
    /* Which zones are loaded is the world's business. */
    get_bytes(in, (uint64_t)get_u32(in) * sizeof(uint64_t));
    size_t near = 0;
    for (uint32_t count; (count = get_u32(in)) != END_OF_LIST;) {
        const uint64_t key = get_key(in);
        const uint8_t *members = get_bytes(in, (uint64_t)count * sizeof(uint32_t));
        for (size_t at = 0; in->applying && at < count; at++) {
            const entreg_mapping *row =
                er_imported_slot(map, in->tag, decode_u32(members + at * sizeof(uint32_t)), &near);
            if (row) {
                /* Relaxed is enough, because the entity's publishing comes after both. */
                bitmap_add(&zones->any_saved, 0, RELAXED);
                sync_store(&zones->saved[entreg_handle_index(row->imported)], key + ZONE_BIAS,
                           RELAXED);
            }
        }
    }
}
