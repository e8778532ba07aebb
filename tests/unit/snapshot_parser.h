/* A second reader of all format versions, which follows docs/snapshot-format.md and shares nothing
 * with the library. It keeps that page true, and tells tests where each field is. */
#ifndef ENTREG_UNIT_SNAPSHOT_PARSER_H
#define ENTREG_UNIT_SNAPSHOT_PARSER_H

#include "features.h"

enum field {
    /* The entries of slots, by their state. */
    FIELD_FREE,
    FIELD_RETIRED,
    FIELD_ALIVE,
    FIELD_CORPSE,
    FIELD_DEAD,

    FIELD_FORMAT_VERSION,
    FIELD_FLOOR,
    FIELD_TAG,
    FIELD_FEATURES,
    FIELD_EXTENT,
    FIELD_GROUP,
    FIELD_PLAIN_PAYLOAD,
    FIELD_HOOKED_PAYLOAD,
    FIELD_DELAYED_SLOT,
    FIELD_LAGGING_SLOT,
    FIELD_STOCK,
    FIELD_LOADED_ZONE,
    FIELD_MEMBER,
    FIELD_GONE_MEMBER,
    VERSION_1_FIELDS,

    FIELD_PARTIAL_MARK = VERSION_1_FIELDS,
    FIELD_HISTORY,
    FIELD_POOL_VERSION, /* if it is not 0 */
    FIELD_ALIVE_COUNT,
    FIELD_PROCESS_KEY, /* if it is not 0 */
    FIELD_NAME,        /* if it is not empty */
    FIELD_COLUMN_COUNT,
    FIELD_COLUMN_SIZE,
    FIELD_PART_LENGTH,
    FIELD_SPAN,
    FIELD_RUN, /* a span above 1 */
    FIELD_ELEMENTS,
    FIELD_BORN,
    FIELD_DIED,
    FIELD_WAITING_BIRTH,
    FIELD_CHILD,
    VERSION_2_FIELDS,

    FIELD_DELAY_SET = VERSION_2_FIELDS, /* if it is not 0 */
    FIELD_QUOTA_SET,                    /* if it is not 0 */
    FIELD_COLUMN_VERSION,               /* if it is not 0 */
    FIELD_ENTITIES_MARK,
    FIELD_MOVE,
    FIELD_NEW_PARENT,
    FIELD_OVERDUE_ROW,
    FIELD_DYING,
    FIELD_PENDING,
    FIELD_CLAIM,
    FIELD_COLUMN_TYPE, /* if it is not 0 */
    FIELD_AWAITING_SLOT,

    /* Special values of the fields above. */
    FIELD_STATE_8,
    FIELD_STATE_9,
    FIELD_STATE_10,
    FIELD_STATE_11,
    FIELD_MIRROR_FEATURE,
    FIELD_FREE_AT_LAST_GENERATION,
    FIELD_ABANDONED_PARENT,
    FIELD_WEAK_MOVE,
    FIELD_MOVE_TO_NO_ZONE,
    FIELD_WEAK_NEW_PARENT,
    FIELD_NO_NEW_PARENT,
    FIELD_ABANDONED_NEW_PARENT,
    FIELDS
};

struct parsed_snapshot {
    uint32_t version;
    uint32_t count[FIELDS];
    size_t first[FIELDS]; /* the offset of each field's first occurrence */
};

/** Fails the test unless the snapshot is in the documented format. */
struct parsed_snapshot parse_snapshot(struct snapshot snapshot);

/** Makes the checksum right for the bytes before it. */
void seal_snapshot(struct snapshot snapshot);

/** A sealed copy in which one u32 is replaced. */
struct snapshot forge_snapshot(struct snapshot original, size_t offset, uint32_t value);

#endif
