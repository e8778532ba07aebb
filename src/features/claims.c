#include "features/claims.h"

static struct claim_set carve_claim_set(struct slot_table *table, struct arena *arena) {
    atomic64 *lowest = carve(arena, table->shared.capacity, sizeof *lowest);
    er_pages_add(&table->pages, (struct slot_array){(char *)lowest, sizeof *lowest, ZEROES, NULL});
    return (struct claim_set){lowest, er_requests_carve(table, arena)};
}

void er_claims_carve(struct claims *claims, struct slot_table *table, struct arena *arena) {
    claims->table = table;
    claims->open = carve_claim_set(table, arena);
    claims->closed = carve_claim_set(table, arena);
}

void er_claims_reset(const struct claims *claims) {
    struct request_taker claimed;
    FOR_EACH_BATCH(claimed, &claims->open.slots) {
        for (uint32_t at = 0; at < claimed.count; at++) {
            sync_store(&claims->open.lowest[claimed.slots[at]], 0, RELAXED);
        }
    }
}

bool er_claims_add(const struct claims *claims, entreg_handle handle, uint64_t claim) {
    if (state_of_handle(claims->table, handle) != SLOT_ALIVE) {
        return false;
    }
    sync_raise(&claims->open.lowest[entreg_handle_index(handle)], ~claim);
    requests_add(&claims->open.slots, claims->table, entreg_handle_index(handle));
    return true;
}

struct request er_claims_waiting(const struct claims *claims, uint32_t index) {
    /* The claim on a dying entity is never decided. */
    const bool claimed = (requests_in(&claims->open.slots, index / GROUP_SLOTS) & bit_at(index)) &&
                         word_state(peek_word(claims->table, index)) == SLOT_ALIVE;
    return (struct request){claimed ? CALL_REQUEST : NO_REQUEST,
                            ~sync_load(&claims->open.lowest[index], RELAXED)};
}

void er_claims_close(struct claims *claims) {
    if (claims_wait(claims)) {
        *claims = (struct claims){claims->table, .open = claims->closed, .closed = claims->open};
    }
}

uint64_t er_claims_take(const struct claims *claims, uint32_t index) {
    return ~sync_swap(&claims->closed.lowest[index], 0, RELAXED);
}

void er_claims_validate(const struct claims *claims, const char **problem) {
    const struct slot_table *table = claims->table;
    er_requests_validate(&claims->open.slots, table, problem);
    FOR_EACH_USED_GROUP(group, table) {
        const uint64_t claimed = requests_in(&claims->open.slots, group);
        for (uint32_t step = 0; step < slots_in_group(table, group); step++) {
            const uint32_t index = group * GROUP_SLOTS + step;
            verify(problem,
                   sync_load(&claims->closed.lowest[index], RELAXED) == 0 &&
                       (sync_load(&claims->open.lowest[index], RELAXED) == 0 ||
                        (claimed & bit_at(index)) != 0),
                   "a claim is in no set, so no tick will decide it");
        }
    }
}
