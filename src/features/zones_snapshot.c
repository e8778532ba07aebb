/* Saving, restoring and copying zones, with their members in the same order. */
#include "features/zones.h"
#include "slots/array_copy.h"

/* This bit marks a member that has died since the last tick. */
#define MEMBER_IS_DEAD (UINT32_C(1) << 31)

/** The slots of a group whose entries may not be zeroes. The tick may have yet to see a death. */
static struct slot_mask entries_in_use(const struct zones *zones, uint32_t group) {
    return (struct slot_mask){
        slots_with_payloads(zones->slot_table, group) | requests_in(&zones->changed, group), group};
}

static void forget_all_saved(struct zones *zones) {
    if (flag_is_set(&zones->any_saved)) {
        FOR_EACH_TAKEN_SLOT(index, zones->slot_table) {
            zones_forget_saved(zones, index);
        }
        sync_store(&zones->any_saved, 0, RELAXED);
    }
}

void er_zones_reset(struct zones *zones) {
    FOR_EACH_USED_GROUP(group, zones->slot_table) {
        if (entries_in_use(zones, group).bits != 0) {
            memset(&zones->table.slots[(size_t)group * GROUP_SLOTS], 0,
                   slots_in_group(zones->slot_table, group) * sizeof(struct zone_slot));
        }
    }
    forget_all_saved(zones);
    er_requests_clear(&zones->changed);
    er_zone_table_reset(&zones->table);
}

/** The slots of a group whose entities are the oldest members of their zones. */
static struct slot_mask oldest_members(const struct zones *zones, uint32_t group) {
    struct slot_mask oldest = {0, group};
    for (struct slot_mask left = entries_in_use(zones, group); left.bits != 0;) {
        const uint32_t index = mask_pop(&left);
        if (UNLIKELY(is_oldest_member(&zones->table, zones->table.slots[index].position))) {
            oldest.bits |= bit_at(index);
        }
    }
    return oldest;
}

static const struct zone *zone_of_slot(const struct zone_table *table, uint32_t index) {
    return &table->records[table->slots[index].zone];
}

/* ---- Saving ---- */

static void save_zone(struct writer *out, const struct zones *zones, const struct zone *zone) {
    const struct zone_table *table = &zones->table;
    const bool any_dead = requests_wait(&zones->changed);
    put_u32(out, zone->count);
    put_u64(out, zone->key);
    for (uint32_t block = zone->newest_block, count = members_in_newest_block(zone); block != 0;
         block = block_before(table, block), count = members_in_full(table, block)) {
        prefetch_block(table, block_before(table, block), LARGE_WORDS - 1);
        uint32_t saved[LARGE_WORDS];
        for (uint32_t at = 0; at < count; at++) {
            const entreg_handle member = table->members[block + count - 1 - at];
            saved[at] = entreg_handle_index(member);
            if (UNLIKELY(any_dead) &&
                (requests_in(&zones->changed, saved[at] / GROUP_SLOTS) & bit_at(saved[at])) &&
                !handle_resolves(zones->slot_table, member)) {
                saved[at] |= MEMBER_IS_DEAD;
            }
        }
        put_u32s(out, saved, count);
    }
}

static void save_zones(struct writer *out, const struct zones *zones) {
    const struct zone_table *table = &zones->table;
    /* Record numbers depend on the order in which zones came and went, so order the zones by the
     * slot of the member in their first place. Finding a batch first lets its misses overlap. */
    enum { BATCH = 8 };
    const struct zone *batch[BATCH + GROUP_SLOTS];
    uint32_t count = 0;
    uint32_t left = table->counts.inhabited;
    FOR_EACH_USED_GROUP(group, zones->slot_table) {
        for (struct slot_mask found = oldest_members(zones, group); found.bits != 0; left--) {
            const struct zone *zone = batch[count++] = zone_of_slot(table, mask_pop(&found));
            prefetch_block(table, zone->newest_block, members_in_newest_block(zone));
        }
        if (count >= BATCH || left == 0) {
            for (uint32_t at = 0; at < count; at++) {
                save_zone(out, zones, batch[at]);
            }
            count = 0;
        }
        if (left == 0) {
            return;
        }
    }
}

void er_zones_save(struct writer *out, const struct zones *zones) {
    const struct zone_table *table = &zones->table;
    put_u32(out, table->counts.loaded);
    for (uint32_t at = 0; at < table->counts.loaded; at++) {
        put_u64(out, table->records[table->loaded[at]].key);
    }
    if (is_measuring(out)) {
        put_bytes(out, (table->counts.inhabited * UINT64_C(3) + table->counts.members) *
                           sizeof(uint32_t));
    } else {
        save_zones(out, zones);
    }
    put_u32(out, END_OF_LIST);
}

/* ---- Restoring and importing ---- */

static uint64_t get_key(struct reader *in) {
    const uint64_t key = get_u64(in);
    expect(in, key <= ENTREG_MAX_ZONE);
    return key;
}

/** A member must be alive unless it is marked as dead, and must be in no other zone. */
static bool check_members(struct restore_marks *marks, const uint8_t *members, uint32_t count) {
    uint64_t wrong = 0;
    for (size_t at = 0; at < count; at++) {
        const uint32_t member = decode_u32(members + at * sizeof(uint32_t));
        const uint32_t index = member & ~MEMBER_IS_DEAD;
        if (index >= marks->extent) {
            return false;
        }
        struct group_marks *group = marks_of(marks, index / GROUP_SLOTS);
        wrong |= (group->in_zone | (index == member ? ~group->alive : 0)) & bit_at(index);
        group->in_zone |= bit_at(index);
    }
    return wrong == 0;
}

static void restore_member(struct zones *zones, uint32_t record, uint32_t member) {
    struct zone_table *table = &zones->table;
    const uint32_t index = member & ~MEMBER_IS_DEAD;
    if (index != member) {
        /* A dead member keeps its place until the tick, or the others would end up in another
         * order. Generation 0 with bit 63 matches no word, not even that of an unused slot. */
        er_zone_add(table, record, make_handle(zones->slot_table->tag, index, 0) | bit_at(63));
        zones_note_change(zones, index);
        er_taken_restore(zones->slot_table, (struct slot_mask){0, index / GROUP_SLOTS});
    } else {
        er_zone_add(table, record, handle_at(zones->slot_table, index));
        sync_store(&table->slots[index].owner, table->records[record].key + ZONE_BIAS, RELAXED);
    }
}

static void restore_zone(struct zones *zones, uint64_t key, const uint8_t *newest_first,
                         size_t count) {
    enum { AHEAD = 16 };
    const uint32_t record = er_zone_record(&zones->table, key);
    for (size_t left = count + AHEAD; left-- != 0;) {
        if (left >= AHEAD) {
            const uint32_t index =
                decode_u32(newest_first + (left - AHEAD) * sizeof(uint32_t)) & ~MEMBER_IS_DEAD;
            PREFETCH(word_at(zones->slot_table, index));
            PREFETCH_TO_WRITE(&zones->table.slots[index].zone);
        }
        if (left < count) {
            restore_member(zones, record, decode_u32(newest_first + left * sizeof(uint32_t)));
        }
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
        if (!in->applying) {
            expect(in, newest_first && check_members(marks, newest_first, count));
        } else if (count != 0) {
            restore_zone(zones, key, newest_first, count);
        }
    }
}

void er_zones_import_one(struct zones *zones, uint32_t index, uint64_t key) {
    /* Relaxed is enough, because the entity's publishing comes after both. */
    bitmap_add(&zones->any_saved, 0, RELAXED);
    sync_store(&zones->saved[index], key + ZONE_BIAS, RELAXED);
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
                er_zones_import_one(zones, entreg_handle_index(row->imported), key);
            }
        }
    }
}

/* ---- Requests that wait ---- */

struct request er_zones_waiting(const struct zones *zones, uint32_t index) {
    const uint64_t request = sync_load(&zones->table.slots[index].request, RELAXED);
    if (request != 0) {
        return (struct request){CALL_REQUEST, request - ZONE_BIAS};
    }
    const uint64_t saved = saved_zone(zones, index);
    return (struct request){saved != 0 ? WEAK_REQUEST : NO_REQUEST, saved - ZONE_BIAS};
}

void er_zones_set_waiting(struct zones *zones, uint32_t index, struct request request) {
    if (request.kind == WEAK_REQUEST) {
        er_zones_import_one(zones, index, request.value);
    } else {
        sync_store(&zones->table.slots[index].request, request.value + ZONE_BIAS, RELAXED);
    }
    zones_note_change(zones, index);
}

/* ---- Copying ---- */

/** It takes longer for each member than a plain copy, but leaves out the free blocks. */
static void rebuild_table(struct zone_table *to, const struct zones *from) {
    er_zone_table_reset(to);
    for (uint32_t at = 0; at < from->table.counts.loaded; at++) {
        er_zone_load(to, from->table.records[from->table.loaded[at]].key);
    }
    FOR_EACH_USED_GROUP(group, from->slot_table) {
        for (struct slot_mask found = oldest_members(from, group); found.bits != 0;) {
            er_zone_copy_members(to, &from->table, zone_of_slot(&from->table, mask_pop(&found)));
        }
    }
}

void er_zones_copy(struct zones *to, const struct zones *from) {
    struct array_copy slots = {to->slot_table,
                               (char *)to->table.slots,
                               (const char *)from->table.slots,
                               sizeof(struct zone_slot),
                               0,
                               0};
    FOR_EACH_GROUP_OF_EITHER(group, to->slot_table, from->slot_table) {
        er_array_replace(&slots, entries_in_use(from, group), entries_in_use(to, group).bits);
    }
    er_array_flush(&slots);
    forget_all_saved(to);
    er_requests_copy(&to->changed, to->slot_table, &from->changed, extent_of(from->slot_table));
    if (er_zone_table_is_sparse(&from->table)) {
        rebuild_table(&to->table, from);
    } else {
        er_zone_table_copy(&to->table, &from->table);
    }
}
