#include "slots/import_map.h"

static uint64_t slot_key(uint32_t tag, uint32_t index) {
    return (uint64_t)tag << 32 | index;
}

static uint64_t key_by_slot(entreg_handle handle) {
    return slot_key(entreg_handle_tag(handle), entreg_handle_index(handle));
}

static uint64_t key_by_handle(entreg_handle handle) {
    return handle;
}

/** A binary search in rows whose keys rise. It returns the last row that is not above the key, or
 *  else the first. */
static ALWAYS_INLINE const entreg_mapping *find_row(const entreg_mapping *rows, size_t count,
                                                    uint64_t key,
                                                    uint64_t (*key_of)(entreg_handle saved)) {
    for (; count > 1; count -= count / 2) {
        rows += key_of(rows[count / 2].saved) <= key ? count / 2 : 0;
    }
    return rows;
}

/** The key's row, if every slot from that of the row `near` to the key's has one. */
static size_t guess_row(const struct import_map *map, size_t near, uint64_t key) {
    const uint64_t guess = near + (key - key_by_slot(map->rows[near].saved));
    return guess < map->count ? (size_t)guess : near;
}

const entreg_mapping *er_imported_slot(const struct import_map *map, uint32_t saved_tag,
                                       uint32_t index, size_t *near) {
    if (map->count == 0) {
        return NULL;
    }
    const uint64_t key = slot_key(saved_tag, index);
    size_t first = guess_row(map, *near, key);
    size_t last = first;
    for (size_t step = 1; first != 0 && key_by_slot(map->rows[first].saved) > key; step *= 4) {
        last = first;
        first -= step < first ? step : first;
    }
    for (size_t step = 1; last + 1 < map->count && key_by_slot(map->rows[last].saved) < key;
         step *= 4) {
        first = last;
        last = last + step < map->count ? last + step : map->count - 1;
    }
    const entreg_mapping *row = find_row(map->rows + first, last - first + 1, key, key_by_slot);
    *near = (size_t)(row - map->rows);
    return key_by_slot(row->saved) == key ? row : NULL;
}

entreg_handle er_imported_handle(const struct import_map *map, entreg_handle saved, size_t *near) {
    const entreg_mapping *row =
        er_imported_slot(map, entreg_handle_tag(saved), entreg_handle_index(saved), near);
    return row && row->saved == saved ? row->imported : ENTREG_NULL;
}

entreg_handle entreg_remap(const entreg_mapping *map, size_t count, entreg_handle saved) {
    const entreg_mapping *row =
        map && count != 0 ? find_row(map, count, saved, key_by_handle) : NULL;
    return row && row->saved == saved ? row->imported : ENTREG_NULL;
}
