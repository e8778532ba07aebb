#include "snapshot/waiting.h"

/* In a snapshot, this bit of a slot says that its request is weak. */
#define SAVED_WEAK (UINT32_C(1) << 31)

enum subject { OF_ZONE, OF_PARENT, OF_CLAIM, SUBJECTS };

#define FOR_EACH_SUBJECT(subject)                                                                  \
    for (enum subject subject = OF_ZONE; (subject) < SUBJECTS; (subject)++)

uint32_t er_count_at_tick(const entreg_pool *pool, enum slot_state state) {
    uint32_t count = 0;
    FOR_EACH_REQUEST(index, &pool->at_tick, extent_of(table_of(pool))) {
        count += word_state(peek_word(table_of(pool), index)) == state;
    }
    return count;
}

static const struct requests *set_of(const entreg_pool *pool, enum subject subject) {
    if (subject == OF_CLAIM) {
        return &pool->claims.open.slots;
    }
    return subject == OF_ZONE ? &pool->zones.changed : &pool->parents.changed;
}

static bool takes_requests(const entreg_pool *pool, enum subject subject) {
    return set_of(pool, subject)->level[0] != NULL;
}

static struct request get_request(const entreg_pool *pool, enum subject subject, uint32_t index) {
    const uint32_t word = peek_word(table_of(pool), index);
    if (!word_is_live(word) && word_state(word) != SLOT_PENDING) {
        return (struct request){0}; /* No tick will apply a dead entity's request. */
    }
    if (subject == OF_CLAIM) {
        return er_claims_waiting(&pool->claims, index);
    }
    return subject == OF_ZONE ? er_zones_waiting(&pool->zones, index)
                              : er_parents_waiting(&pool->parents, index);
}

static void set_request(entreg_pool *pool, enum subject subject, uint32_t index,
                        struct request request) {
    if (subject == OF_ZONE) {
        er_zones_set_waiting(&pool->zones, index, request);
    } else if (subject == OF_PARENT) {
        er_parents_set_waiting(&pool->parents, index, request);
    } else {
        er_claims_add(&pool->claims, handle_at(table_of(pool), index), request.value);
    }
}

/* A walk over the slots that have a request, in rising order. A PENDING slot may have a
 * request that is in no feature's set until the slot is published. */
struct request_walk {
    const entreg_pool *pool;
    enum subject subject;
    uint32_t next[2]; /* the next members of the feature's set and of `at_tick` */
    uint32_t index;
    struct request request;
};

static struct request_walk walk_requests(const entreg_pool *pool, enum subject subject) {
    const uint32_t end = takes_requests(pool, subject) ? extent_of(table_of(pool)) : 0;
    return (struct request_walk){.pool = pool,
                                 .subject = subject,
                                 .next = {er_requests_find(set_of(pool, subject), 0, end),
                                          er_requests_find(&pool->at_tick, 0, end)}};
}

static bool next_request(struct request_walk *walk) {
    const entreg_pool *pool = walk->pool;
    const struct requests *const sets[2] = {set_of(pool, walk->subject), &pool->at_tick};
    const uint32_t end = takes_requests(pool, walk->subject) ? extent_of(table_of(pool)) : 0;
    while ((walk->index = min_u32(walk->next[0], walk->next[1])) < end) {
        for (size_t at = 0; at < 2; at++) {
            if (walk->next[at] == walk->index) {
                walk->next[at] = er_requests_find(sets[at], walk->index + 1, end);
            }
        }
        walk->request = get_request(pool, walk->subject, walk->index);
        if (walk->request.kind != NO_REQUEST) {
            return true;
        }
    }
    return false;
}

void er_waiting_save(struct writer *out, const entreg_pool *pool) {
    FOR_EACH_SUBJECT(subject) {
        for (struct request_walk walk = walk_requests(pool, subject); next_request(&walk);) {
            put_u32(out, walk.index | (walk.request.kind == WEAK_REQUEST ? SAVED_WEAK : 0));
            put_u64(out, walk.request.value);
        }
        put_u32(out, END_OF_LIST);
    }
}

void er_waiting_copy(entreg_pool *to, const entreg_pool *from) {
    FOR_EACH_REQUEST(index, &from->at_tick, extent_of(table_of(from))) {
        requests_add(&to->at_tick, table_of(to), index);
    }
    FOR_EACH_SUBJECT(subject) {
        for (struct request_walk walk = walk_requests(from, subject); next_request(&walk);) {
            set_request(to, subject, walk.index, walk.request);
        }
    }
}

static bool is_possible(enum subject subject, struct request request) {
    if (subject == OF_ZONE) {
        return request.value <= ENTREG_MAX_ZONE || request.value == ENTREG_NO_ZONE;
    }
    return subject == OF_PARENT ? request.value <= INT64_MAX &&
                                      (request.kind == CALL_REQUEST || request.value != ENTREG_NULL)
                                : request.kind == CALL_REQUEST;
}

/** Reads the item after that of the slot `*index`, which is NO_SLOT at first. It returns false at
 *  the end of the list. */
static bool read_request(struct reader *in, enum subject subject, uint32_t *index,
                         struct request *request) {
    const uint32_t least = *index + 1;
    const uint32_t slot = get_u32(in);
    if (slot == END_OF_LIST) {
        return false;
    }
    *index = slot & ~SAVED_WEAK;
    *request = (struct request){slot != *index ? WEAK_REQUEST : CALL_REQUEST, get_u64(in)};
    return expect(in, *index >= least && is_possible(subject, *request));
}

void er_waiting_restore(struct reader *in, entreg_pool *pool, bool allow_changes) {
    FOR_EACH_SUBJECT(subject) {
        struct request request;
        for (uint32_t index = NO_SLOT; read_request(in, subject, &index, &request) &&
                                       expect(in, index < pool->marks.extent);) {
            const struct group_marks *marks = &pool->marks.groups[index / GROUP_SLOTS];
            const bool may_be_pending = subject != OF_CLAIM;
            expect(in,
                   ((marks->alive | (may_be_pending ? marks->pending : 0)) & bit_at(index)) != 0);
            require(in, allow_changes || takes_requests(pool, subject),
                    subject == OF_CLAIM
                        ? "the snapshot has claims for a pool without on_claim, which needs "
                          "allow_changes"
                        : INCONSISTENT);
            if (in->applying && takes_requests(pool, subject)) {
                set_request(pool, subject, index, request);
            } else if (in->applying && subject == OF_CLAIM) {
                /* Some claim would have won, so the next tick still kills the entity. */
                set_state(table_of(pool), index, SLOT_DYING,
                          word_generation(peek_word(table_of(pool), index)));
                requests_add(&pool->at_tick, table_of(pool), index);
            }
        }
    }
}

void er_waiting_import(struct reader *in, entreg_pool *pool, const struct import_map *map) {
    FOR_EACH_SUBJECT(subject) {
        struct request request;
        size_t near = 0;
        size_t near_parent = 0;
        for (uint32_t index = NO_SLOT; read_request(in, subject, &index, &request);) {
            const entreg_mapping *row = in->applying && takes_requests(pool, subject)
                                            ? er_imported_slot(map, in->tag, index, &near)
                                            : NULL;
            if (row && subject == OF_ZONE) {
                er_zones_import_one(&pool->zones, entreg_handle_index(row->imported),
                                    request.value);
            } else if (row && subject == OF_PARENT) {
                er_parents_import_one(&pool->parents, entreg_handle_index(row->imported),
                                      request.value, map, &near_parent);
            }
        }
    }
}
