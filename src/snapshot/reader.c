#include "snapshot/reader.h"

#include "world/config.h"

enum { HEADER_BYTES = 8 + 4 + 8 }; /* the magic number, the version and the length */

/** Skips a list whose items have `item_bytes` each, and returns the whole of it. */
static struct byte_range skip_list(struct snapshot_reader *in, size_t item_bytes) {
    const uint8_t *begin = in->stream.at;
    while (get_u32(&in->stream) != END_OF_LIST) {
        get_bytes(&in->stream, item_bytes - sizeof(uint32_t));
    }
    return (struct byte_range){begin, in->stream.at};
}

/* ---- The whole snapshot ---- */

static const char *header_problem(const uint8_t *bytes, size_t size) {
    if (!bytes) {
        return "the buffer must not be NULL";
    }
    if (size >= 8 && decode_u64(bytes) != SNAPSHOT_MAGIC) {
        return "the buffer does not hold an entreg snapshot";
    }
    if (size >= 12 && decode_u32(bytes + 8) > NEWEST_SNAPSHOT_VERSION) {
        return "the snapshot has a newer format version than this library reads";
    }
    if (size >= 12 && decode_u32(bytes + 8) == 0) {
        return INCONSISTENT;
    }
    if (size < HEADER_BYTES + CHECKSUM_BYTES || size < decode_u64(bytes + 12)) {
        return "the snapshot is truncated";
    }
    if (size > decode_u64(bytes + 12)) {
        return "the buffer is longer than the snapshot says: pass the size that the save gave";
    }
    size -= CHECKSUM_BYTES;
    return er_checksum(bytes, size) != decode_u64(bytes + size)
               ? "the snapshot is damaged: its checksum is wrong"
               : NULL;
}

bool er_open_snapshot(struct snapshot_reader *in, const uint8_t *bytes, size_t size) {
    *in = (struct snapshot_reader){.stream.problem = header_problem(bytes, size)};
    if (in->stream.problem) {
        return false;
    }
    enter_range(&in->stream,
                (struct byte_range){bytes + HEADER_BYTES, bytes + size - CHECKSUM_BYTES});
    in->stream.version = decode_u32(bytes + 8);
    in->lanes = get_u32(&in->stream);
    in->lag_ticks = get_u32(&in->stream);
    in->ticks = get_u64(&in->stream);
    in->clock_ns = get_u64(&in->stream);
    expect(&in->stream, in->ticks <= INT64_MAX);
    for (uint32_t tag; (tag = get_u32(&in->stream)) != END_OF_LIST;) {
        const uint32_t floor = get_u32(&in->stream);
        if (in->stream.version >= 2 && (tag | floor) == PARTIAL_MARK) {
            in->partial = true;
        } else if (in->stream.version >= 3 && ((uint64_t)floor << 32 | tag) == ENTITIES_MARK) {
            in->has_chosen_entities = true;
        } else if (expect(&in->stream,
                          tag != 0 && tag < TAGS && floor >> MAX_GENERATION_BITS == 0)) {
            in->floors[tag] = floor;
        }
    }
    in->history = in->stream.version >= 2 ? skip_list(in, 3 * sizeof(uint32_t))
                                          : (struct byte_range){in->stream.at, in->stream.at};
    in->pools = (struct byte_range){in->stream.at, in->stream.end};
    in->next_pool = in->stream.at;
    return !in->stream.problem;
}

/* ---- Slots ---- */

/** Sorts the listed slots by state, and checks their generations. */
static void read_entries(struct snapshot_reader *in, struct saved_group *group, uint32_t floor,
                         uint32_t last, uint32_t spent) {
    /* A bit for each state that an entry may have. */
    const uint32_t known = (uint32_t)low_bits(SAVED_DEAD + 1) |
                           (in->stream.version >= 3 ? 1U << SAVED_DYING | 15U << SAVED_PENDING : 0);
    /* A free slot must have a generation left, and a retired slot must not. */
    const uint32_t before_last = known & ~(1U << SAVED_RETIRED);
    const uint32_t at_last = known & ~(1U << SAVED_FREE);
    uint64_t in_state[16] = {0};
    bool good = true;
    /* Most are alive, and one comparison checks both the state and the generation of those. */
    const uint32_t least_alive = (uint32_t)SAVED_ALIVE << SAVED_STATE_SHIFT | (floor + 1);
    uint8_t places[GROUP_SLOTS] = {0}; /* of the others, in the list and in the group */
    uint8_t steps[GROUP_SLOTS] = {0};
    uint32_t count = 0;
    uint64_t left = group->listed;
    for (size_t place = 0; left != 0; place++) {
        places[count] = (uint8_t)place;
        steps[count] = (uint8_t)pop_bit(&left);
        count +=
            decode_u32(group->entries + place * sizeof(uint32_t)) - least_alive >= last - floor;
    }
    uint64_t alive = group->listed;
    for (uint32_t at = 0; at < count; at++) {
        const uint8_t *entry = group->entries + places[at] * sizeof(uint32_t);
        const uint32_t state = decode_u32(entry) >> SAVED_STATE_SHIFT;
        const uint32_t generation = entry_generation(entry);
        good &= generation - floor - 1 < last - floor;
        good &= ((generation == spent ? at_last : before_last) >> state & 1) != 0;
        in_state[state] |= bit_at(steps[at]);
        alive &= ~bit_at(steps[at]);
    }
    expect(&in->stream, good);
    group->in_state[SLOT_ALIVE] = alive;
    group->in_state[SLOT_DYING] = in_state[SAVED_DYING];
    group->in_state[SLOT_DEAD] = in_state[SAVED_DEAD];
    group->in_state[SLOT_CORPSE] = in_state[SAVED_CORPSE];
    group->in_state[SLOT_FREE] = in_state[SAVED_FREE];
    group->in_state[SLOT_RETIRED] = in_state[SAVED_RETIRED];
    group->in_state[SLOT_PENDING] = in_state[SAVED_PENDING] | in_state[SAVED_PENDING + 1] |
                                    in_state[SAVED_PENDING + 2] | in_state[SAVED_PENDING + 3];
    group->occupied = group->listed & ~(in_state[SAVED_FREE] | in_state[SAVED_RETIRED]);
}

bool er_next_group(struct snapshot_reader *in, struct saved_group *group) {
    const struct saved_pool *pool = &in->pool;
    const bool is_mirror = (pool->features & SAVED_MIRROR) != 0;
    const uint32_t floor = is_mirror ? 0 : in->floors[pool->tag];
    const uint32_t last = (uint32_t)low_bits(pool->generation_bits);
    const uint32_t spent = last + is_mirror;
    const uint32_t extent = min_u32(pool->extent, ENTREG_MAX_CAPACITY);
    const uint32_t least = group->group + group->span;
    group->group = get_u32(&in->stream);
    if (group->group == END_OF_LIST) {
        return false;
    }
    group->listed = get_u64(&in->stream);
    group->span = in->stream.version >= 2 ? get_u32(&in->stream) : 1;
    group->fill = in->stream.version >= 2 ? get_u32(&in->stream) : 0;
    const bool well_filled = group->fill == 0
                                 ? group->span == 1 && group->listed != 0
                                 : group->fill > floor && group->fill < spent && group->span != 0 &&
                                       (uint64_t)group->group + group->span <= extent / GROUP_SLOTS;
    if (!expect(&in->stream, well_filled && group->group >= least &&
                                 group->group < divide_up(extent, GROUP_SLOTS) &&
                                 (group->listed & ~slots_below(extent, group->group)) == 0) ||
        !(group->entries = get_bytes(&in->stream, count_bits(group->listed) * sizeof(uint32_t)))) {
        return false;
    }
    read_entries(in, group, floor, last, spent);
    const uint64_t count = count_bits(group->occupied);
    group->payloads = in->stream.at;
    if (pool->features & SAVED_HOOKS) {
        for (uint64_t done = 0; done < count; done++) {
            get_bytes(&in->stream, get_u32(&in->stream));
        }
    } else {
        get_bytes(&in->stream, count * pool->payload_size);
    }
    group->columns = get_bytes(&in->stream, count * pool->column_bytes);
    return !in->stream.problem;
}

/* ---- Pools ---- */

/** Version 1 has no lengths, so only reading a part finds its end. */
static void skip_version_1_part(struct snapshot_reader *in, enum part part) {
    if (part == PART_SLOTS) {
        for (struct saved_group group = {0}; er_next_group(in, &group);) {
            in->pool.alive += count_bits(group.in_state[SLOT_ALIVE]);
        }
    } else if (part == PART_DELAYS) {
        for (uint32_t left = get_u32(&in->stream);
             left != 0 && get_bytes(&in->stream, 2 * sizeof(uint64_t)); left--) {
            skip_list(in, sizeof(uint32_t));
        }
    } else if (part == PART_LAG) {
        for (uint32_t left = in->lag_ticks; left != 0 && !in->stream.problem; left--) {
            skip_list(in, sizeof(uint32_t));
        }
    } else if (part == PART_LANES && in->lanes != 0) {
        get_bytes(&in->stream, 3 * sizeof(uint32_t));
        for (uint32_t left = in->lanes; left != 0 && get_bytes(&in->stream, sizeof(uint32_t));
             left--) {
            skip_list(in, sizeof(uint32_t) + sizeof(uint64_t));
        }
    } else if (part == PART_ZONES && (in->pool.features & SAVED_ZONES)) {
        get_bytes(&in->stream, (uint64_t)get_u32(&in->stream) * sizeof(uint64_t));
        for (uint32_t count; (count = get_u32(&in->stream)) != END_OF_LIST;) {
            get_bytes(&in->stream, sizeof(uint64_t) + (uint64_t)count * sizeof(uint32_t));
        }
    }
}

static struct byte_range get_name(struct snapshot_reader *in) {
    const uint32_t length = get_u32(&in->stream);
    const uint8_t *name =
        expect(&in->stream, length <= ENTREG_MAX_NAME) ? get_bytes(&in->stream, length) : NULL;
    return (struct byte_range){
        name && expect(&in->stream, !memchr(name, 0, length)) ? name : in->stream.at,
        in->stream.at};
}

static void read_version_2_header(struct snapshot_reader *in, struct saved_pool *pool) {
    pool->version = get_u32(&in->stream);
    pool->alive = get_u32(&in->stream);
    pool->process_key = get_u64(&in->stream);
    pool->name = get_name(in);
    const uint32_t count = get_u32(&in->stream);
    for (; expect(&in->stream, count <= MAX_COLUMNS) && pool->column_count < count;
         pool->column_count++) {
        struct saved_column *column = &pool->columns[pool->column_count];
        column->name = get_name(in);
        column->size = get_u32(&in->stream);
        column->type = in->stream.version >= 3 ? get_u64(&in->stream) : 0;
        column->version = in->stream.version >= 3 ? get_u32(&in->stream) : 0;
        expect(&in->stream,
               column->name.begin != column->name.end && column->size - 1 < MAX_COLUMN_SIZE);
        pool->column_bytes += column->size;
    }
}

static bool should_have_part(const struct snapshot_reader *in, enum part part) {
    static const uint32_t feature_of[PARTS] = {
        [PART_ZONES] = SAVED_ZONES, [PART_JOURNAL] = SAVED_JOURNAL, [PART_PARENTS] = SAVED_PARENTS};
    return part == PART_LAG || part == PART_LANES
               ? in->lanes != 0
               : (in->pool.features & feature_of[part]) == feature_of[part];
}

bool er_next_pool(struct snapshot_reader *in) {
    struct saved_pool *pool = &in->pool;
    const uint32_t previous = pool->tag;
    enter_range(&in->stream, (struct byte_range){in->next_pool, in->pools.end});
    pool->tag = in->stream.tag = 0;
    const uint32_t tag = get_u32(&in->stream);
    if (tag == END_OF_LIST || !expect(&in->stream, tag > previous && tag < TAGS)) {
        leave_range(&in->stream);
        in->next_pool = in->pools.begin;
        return false;
    }
    in->stream.tag = tag;
    *pool = (struct saved_pool){.tag = tag, .name = {in->stream.at, in->stream.at}};
    uint32_t *const fields[] = {&pool->features,    &pool->payload_size, &pool->generation_bits,
                                &pool->fixed_slots, &pool->capacity,     &pool->min_free,
                                &pool->extent};
    for (size_t at = 0; at < sizeof fields / sizeof *fields; at++) {
        *fields[at] = get_u32(&in->stream);
    }
    pool->delay_ns = get_u64(&in->stream);
    pool->delay_set = get_was_set(&in->stream);
    const uint32_t first_unknown = in->stream.version >= 3   ? 2 * SAVED_MIRROR
                                   : in->stream.version == 2 ? SAVED_MIRROR
                                                             : SAVED_JOURNAL;
    expect(&in->stream, pool->features < first_unknown &&
                            pool->generation_bits <= MAX_GENERATION_BITS &&
                            ((pool->features & SAVED_MIRROR) ||
                             in->floors[tag] < low_bits(pool->generation_bits)));
    if (in->stream.version >= 2) {
        read_version_2_header(in, pool);
    }
    const enum part parts = in->stream.version >= 3 ? PARTS : PART_REQUESTS;
    for (enum part part = PART_SLOTS; part < parts && !in->stream.problem; part++) {
        const uint64_t length = in->stream.version >= 2 ? get_u64(&in->stream) : 0;
        const uint8_t *begin = in->stream.at;
        if (in->stream.version >= 2) {
            get_bytes(&in->stream, length);
        } else {
            skip_version_1_part(in, part);
        }
        pool->parts[part] = (struct byte_range){begin, in->stream.at};
        expect(&in->stream, (begin != in->stream.at) == should_have_part(in, part));
    }
    in->next_pool = in->stream.at;
    /* Each living entity has an entry, so a caller can trust this count to size an array. */
    return !in->stream.problem &&
           expect(&in->stream, pool->alive <= (size_t)(pool->parts[PART_SLOTS].end -
                                                       pool->parts[PART_SLOTS].begin) /
                                                  sizeof(uint32_t));
}

static void describe_pool(const struct saved_pool *saved, void *out, size_t size) {
    entreg_saved_pool pool = {.tag = saved->tag,
                              .version = saved->version,
                              .capacity = saved->capacity,
                              .alive = saved->alive,
                              .payload_size = saved->payload_size};
    memcpy(pool.name, saved->name.begin, (size_t)(saved->name.end - saved->name.begin));
    er_fill_sized(out, size, &pool, sizeof pool);
}

entreg_status entreg_snapshot_pools_sized(const void *buffer, size_t size, entreg_saved_pool *pools,
                                          size_t pool_size, size_t room, size_t *count,
                                          const char **problem) {
    struct snapshot_reader in;
    er_open_snapshot(&in, buffer, size);
    require(&in.stream, count && (pools || room == 0) && pool_size <= SYSTEM_PAGE,
            "count must not be NULL, nor an array that has room");
    size_t found = 0;
    while (!in.stream.problem && er_next_pool(&in)) {
        found++;
    }
    for (size_t at = 0; !in.stream.problem && at < room && er_next_pool(&in); at++) {
        describe_pool(&in.pool, (char *)pools + at * pool_size, pool_size);
    }
    if (count) {
        *count = in.stream.problem ? 0 : found;
    }
    if (problem) {
        *problem = in.stream.problem;
    }
    return in.stream.problem ? ENTREG_INVALID : ENTREG_OK;
}
