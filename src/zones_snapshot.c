/* Saving and restoring zones, with their members in the same order. */
#include "import.h"
#include "snapshot_reader.h"

/* This bit marks a member that has died since the last tick. */
#define MEMBER_IS_DEAD (UINT32_C(1) << 31)

static void save_zone(struct snapshot_writer *out, const entreg_pool *pool,
                      const struct zone *zone) {
    put_u32(out, zone->count);
    put_u64(out, zone->key);
    struct member_walk walk = walk_members(&pool->zones.table, zone);
    for (entreg_handle member; (member = next_member(&walk)) != ENTREG_NULL;) {
        put_u32(out,
                entreg_handle_index(member) | (handle_resolves(pool, member) ? 0 : MEMBER_IS_DEAD));
    }
}

void er_zones_save(struct snapshot_writer *out, const entreg_pool *pool) {
    const struct zone_table *table = &pool->zones.table;
    if (!table->slots) {
        return;
    }
    put_u32(out, table->counts.loaded);
    for (uint32_t at = 0; at < table->counts.loaded; at++) {
        put_u64(out, table->records[table->loaded[at]].key);
    }
    /* Record numbers depend on the order in which zones came and went, so order the zones by the
     * slot of the member in their first place. */
    FOR_EACH_USED_GROUP(group, pool) {
        for (struct slot_mask left = {taken_in(&pool->taken, group) |
                                          er_zones_await_tick(pool, group),
                                      group};
             left.bits != 0;) {
            const struct zone_slot *slot = &table->slots[mask_pop(&left)];
            if (slot->zone != 0 && is_oldest_member(table, slot->position)) {
                save_zone(out, pool, &table->records[slot->zone]);
            }
        }
    }
    put_u32(out, END_OF_LIST);
}

static uint64_t get_key(struct snapshot_reader *in) {
    const uint64_t key = get_u64(in);
    expect(in, key <= ENTREG_MAX_ZONE);
    return key;
}

static void restore_member(struct snapshot_reader *in, entreg_pool *pool, uint64_t key,
                           uint32_t member) {
    struct zone_table *table = &pool->zones.table;
    const uint32_t index = member & ~MEMBER_IS_DEAD;
    const bool dead = index != member;
    if (!expect(in, index < in->extent)) {
        return;
    }
    struct group_marks *marks = er_marks_of(pool, index / GROUP_SLOTS);
    expect(in, (~marks->in_zone & (dead ? UINT64_MAX : marks->alive) & bit_at(index)) != 0);
    marks->in_zone |= bit_at(index);
    if (in->applying && dead) {
        /* A dead member keeps its place until the tick, or the others would end up in another
         * order. It is listed with generation 0, which never resolves. */
        er_zone_add(table, key, make_handle(pool->config.tag, index, 0));
        er_zones_note_change(pool, index);
        er_taken_restore(pool, (struct slot_mask){0, index / GROUP_SLOTS});
    } else if (in->applying) {
        er_zone_add(table, key, peek_word(pool, index));
        sync_store(&table->slots[index].owner, key + ZONE_BIAS, RELAXED);
    }
}

/* A key that occurs twice does no harm, because it names the same zone. */
void er_zones_restore(struct snapshot_reader *in, entreg_pool *pool) {
    if (!pool->zones.table.slots || !enter_part(in, PART_ZONES)) {
        return;
    }
    const uint32_t loaded = get_u32(in);
    require(in, loaded <= pool->config.max_loaded_zones,
            "a pool's max_loaded_zones is too small for the zones loaded in the snapshot");
    for (uint32_t at = 0; !in->problem && at < loaded; at++) {
        const uint64_t key = get_key(in);
        if (in->applying) {
            er_zone_load(&pool->zones.table, key);
        }
    }
    for (uint32_t count; (count = get_u32(in)) != END_OF_LIST;) {
        const uint64_t key = get_key(in);
        const uint8_t *newest_first = get_bytes(in, (uint64_t)count * sizeof(uint32_t));
        while (newest_first && !in->problem && count != 0) {
            restore_member(in, pool, key, decode_u32(newest_first + --count * sizeof(uint32_t)));
        }
    }
    leave_part(in);
}

void er_zones_import(struct snapshot_reader *in, entreg_pool *pool, const struct import_map *map) {
    if (!pool->zones.table.slots || !enter_part(in, PART_ZONES)) {
        return;
    }
    get_bytes(in, (uint64_t)get_u32(in) *
                      sizeof(uint64_t)); /* Which zones are loaded is the world's business. */
    for (uint32_t count; (count = get_u32(in)) != END_OF_LIST;) {
        const uint64_t key = get_key(in);
        const uint8_t *members = get_bytes(in, (uint64_t)count * sizeof(uint32_t));
        for (size_t at = 0; in->applying && at < count; at++) {
            const entreg_mapping *row =
                er_imported_slot(map, in->pool.tag, decode_u32(members + at * sizeof(uint32_t)));
            if (row) {
                sync_store(&pool->zones.table.slots[entreg_handle_index(row->imported)].saved,
                           key + ZONE_BIAS, RELAXED);
            }
        }
    }
    leave_part(in);
}
