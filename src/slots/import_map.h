/* The map of an import that is under way. Its rows are still in order of saved tag and then
 * slot. */
#ifndef ENTREG_IMPORT_MAP_H
#define ENTREG_IMPORT_MAP_H

#include "slots/word.h"

struct import_map {
    entreg_mapping *rows;
    size_t count;
    uint16_t new_tags[TAGS]; /* for each saved tag, its pool's tag here, or 0 if it is skipped */
};

/** The row of the entity that was saved in this slot, or NULL. Any index is safe. The search starts
 *  at the row `*near`, and leaves its result there, so that neighbours, and any two slots of a full
 *  pool, cost constant time. */
const entreg_mapping *er_imported_slot(const struct import_map *map, uint32_t saved_tag,
                                       uint32_t index, size_t *near);

/** The same for a saved handle. It returns the new handle, or ENTREG_NULL. */
entreg_handle er_imported_handle(const struct import_map *map, entreg_handle saved, size_t *near);

#endif
