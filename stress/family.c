#include "family.h"

enum { MOST_MEMBERS = 12, MOST_TICKS = 4 };

/* A set of members has a bit for each. */
struct family {
    uint32_t count;
    uint32_t reserved, ended; /* `ended` are those that the actor itself killed or cancelled */
    struct member {
        struct ledger *ledger;
        entreg_handle handle;
        entreg_handle parent;              /* the last that it asked for */
        uint32_t parent_set, past_parents; /* that one, and all that it ever asked for */
    } members[MOST_MEMBERS];
};

struct goal descendants_killed = {.name = "descendants killed"};
struct goal parents_cancelled = {.name = "parents cancelled"};
struct goal children_compared = {.name = "children compared"};

static bool has(uint32_t set, uint32_t number) {
    return (set >> number & 1) != 0;
}

void adopt_at_random(struct actor *actor, struct ledger *const ledgers[2]) {
    struct ledger *ledger = ledgers[roll(actor, 2)];
    const entreg_handle child = pick(actor, ledger);
    const entreg_handle parent = pick(actor, ledgers[roll(actor, 2)]);
    const entreg_status status = entreg_set_parent(actor->worker, child, parent);
    CHECK(status == ENTREG_OK || status == ENTREG_STALE);
    if (one_in(actor, 4)) { /* The request must not reach the slot's next entity. */
        ledger_kill(ledger, actor->worker, child);
        entreg_collect(actor->worker, SIZE_MAX);
    }
}

/* ---- Changes ---- */

/** The members that are neither alive nor reserved. */
static uint32_t dead_members(const struct family *family) {
    uint32_t dead = 0;
    for (uint32_t number = 0; number < family->count; number++) {
        const struct member *member = &family->members[number];
        const bool exists =
            has(family->reserved, number) || entreg_is_alive(member->ledger->pool, member->handle);
        dead |= (uint32_t)!exists << number;
    }
    return dead;
}

/** A `parent` beyond the members stands for none. Cycles are allowed. */
static void set_parent(struct actor *actor, struct family *family, uint32_t child,
                       uint32_t parent) {
    struct member *member = &family->members[child];
    const bool any = parent < family->count;
    const entreg_handle handle = any ? family->members[parent].handle : ENTREG_NULL;
    const entreg_status status = entreg_set_parent(actor->worker, member->handle, handle);
    if (status == ENTREG_OK) {
        member->parent = handle;
        member->parent_set = (uint32_t)any << parent;
        member->past_parents |= member->parent_set;
    } else {
        CHECK(status == ENTREG_STALE && has(dead_members(family), child));
    }
}

static void add_member(struct actor *actor, struct family *family, struct ledger *ledger) {
    const entreg_handle handle =
        ledger_reserve_private(ledger, actor->worker, random_next(&actor->random));
    if (handle == ENTREG_NULL) {
        return;
    }
    const uint32_t number = family->count++;
    family->members[number] = (struct member){.ledger = ledger, .handle = handle};
    if (one_in(actor, 8)) {
        family->reserved |= 1U << number;
    } else {
        ledger_publish(ledger, actor->worker, handle);
    }
    if (number != 0 && !one_in(actor, 4)) {
        set_parent(actor, family, number, one_in(actor, 2) ? number - 1 : roll(actor, number));
    }
}

static void end_member(struct actor *actor, struct family *family, uint32_t number) {
    const struct member *member = &family->members[number];
    if (has(family->reserved, number)) {
        CHECK_OK(entreg_cancel(actor->worker, member->handle));
        family->reserved &= ~(1U << number);
        family->ended |= 1U << number;
        count_toward(&parents_cancelled, 1);
    } else if (ledger_kill(member->ledger, actor->worker, member->handle)) {
        family->ended |= 1U << number;
    }
}

static void change(struct actor *actor, struct family *family, struct ledger *const ledgers[2]) {
    const uint32_t choice = roll(actor, 8);
    if (family->count == 0 || (choice < 4 && family->count < MOST_MEMBERS)) {
        add_member(actor, family, ledgers[roll(actor, 2)]);
    } else if (choice < 6) {
        set_parent(actor, family, roll(actor, family->count), roll(actor, family->count + 1));
    } else if (choice == 6) {
        const uint32_t number = roll(actor, family->count);
        if (has(family->reserved, number) && one_in(actor, 2)) {
            const struct member *member = &family->members[number];
            ledger_publish(member->ledger, actor->worker, member->handle);
            family->reserved &= ~(1U << number);
        } else {
            end_member(actor, family, number);
        }
    } else {
        entreg_collect(actor->worker,
                       SIZE_MAX); /* A parent's slot can be reused before the tick. */
    }
}

/* ---- Checks ---- */

static void check_children(entreg_section section, const struct family *family, uint32_t dead,
                           entreg_handle parent) {
    entreg_handle children[MOST_MEMBERS];
    const size_t count = entreg_children_of(section, parent, children, MOST_MEMBERS);
    size_t expected = 0;
    for (uint32_t number = 0; number < family->count; number++) {
        const struct member *member = &family->members[number];
        if (!has(dead | family->reserved, number) && member->parent == parent) {
            size_t at = 0;
            while (at < count && at < MOST_MEMBERS && children[at] != member->handle) {
                at++;
            }
            CHECK(at < count);
            expected++;
        }
    }
    CHECK(count == expected);
    count_toward(&children_compared, count);
}

static void check_after_tick(struct actor *actor, const struct family *family) {
    const uint32_t dead = dead_members(family);
    const entreg_section section = entreg_enter(actor->worker);
    for (uint32_t number = 0; number < family->count; number++) {
        const struct member *member = &family->members[number];
        if (has(dead, number)) {
            /* Another thread's tick may have come before a change of parent. */
            CHECK(has(family->ended, number) || (member->past_parents & dead & ~(1U << number)));
        } else {
            const bool waits = has(family->reserved, number);
            CHECK(waits || (member->parent_set & dead) == 0);
            CHECK(entreg_parent_of(section, member->handle) ==
                  (waits ? ENTREG_NULL : member->parent));
            check_children(section, family, dead, member->handle);
        }
    }
    entreg_leave(section);
    count_toward(&descendants_killed, (dead & ~family->ended) != 0);
}

void raise_family(struct actor *actor, struct ledger *const ledgers[2]) {
    struct family family = {0};
    for (uint32_t ticks = 1 + roll(actor, MOST_TICKS); ticks != 0; ticks--) {
        for (uint32_t left = roll(actor, 2 * MOST_MEMBERS); left != 0; left--) {
            change(actor, &family, ledgers);
        }
        tick_in_turn(actor);
        check_after_tick(actor, &family);
        end_turn();
    }
    for (uint32_t number = 0; number < family.count; number++) {
        end_member(actor, &family, number);
    }
}

void check_no_orphans(struct actor *host, const struct ledger *ledger) {
    const entreg_section section = entreg_enter(host->worker);
    for (entreg_iter it = entreg_iterate(section, ledger->pool, 0, UINT32_MAX); entreg_next(&it);) {
        const entreg_handle parent = entreg_parent_of(section, it.handle);
        CHECK(parent == ENTREG_NULL || entreg_resolve_any(section, parent));
    }
    entreg_leave(section);
}
