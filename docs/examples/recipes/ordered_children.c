/* Keeping children in an order: each has a rank in its payload, and a reader sorts by it. */
#include "world.h"

#include <string.h>

enum { MOST_CHILDREN = 16 };

typedef struct widget {
    int32_t rank;
    char letter;
} widget;

typedef struct child {
    entreg_handle handle;
    widget *self;
} child;

static entreg_pool *widgets;
static entreg_handle menu, items[JOBS];

static int by_rank(const void *one, const void *other) {
    const child *a = one, *b = other;
    if (a->self->rank != b->self->rank) {
        return a->self->rank < b->self->rank ? -1 : 1;
    }
    return (a->handle > b->handle) - (a->handle < b->handle);
}

static size_t children_in_order(entreg_section section, entreg_handle parent, child *children) {
    entreg_handle handles[MOST_CHILDREN];
    const size_t listed = entreg_children_of(section, parent, handles, MOST_CHILDREN);
    expect(listed <= MOST_CHILDREN, "there is room for every child");
    size_t count = 0;
    for (size_t at = 0; at < listed; at++) {
        widget *self = entreg_resolve(section, widgets, handles[at]);
        if (self) { /* It may have died since the tick. */
            children[count++] = (child){handles[at], self};
        }
    }
    qsort(children, count, sizeof *children, by_rank);
    return count;
}

static void expect_order(world game, const char *expected) {
    child children[MOST_CHILDREN];
    char letters[MOST_CHILDREN + 1] = {0};
    const entreg_section section = entreg_enter(game.worker);
    const size_t count = children_in_order(section, menu, children);
    for (size_t at = 0; at < count; at++) {
        letters[at] = children[at].self->letter;
    }
    entreg_leave(section);
    expect(strcmp(letters, expected) == 0, expected);
}

static void add_item(entreg_worker *me, uint32_t number) {
    const widget init = {.rank = -10 * (int32_t)number, .letter = (char)('a' + number)};
    items[number] = spawn(me, widgets, &init);
    expect(entreg_set_parent(me, items[number], menu) == ENTREG_OK, "add it to the menu");
}

static void set_up(world game, uint64_t delay_ns) {
    const entreg_pool_config config = {.payload_size = sizeof(widget), .parents = true};
    widgets = add_pool(game, config, delay_ns);
    menu = spawn(game.worker, widgets, NULL);
    run_jobs(game, add_item);
    tick(game);
}

static void play(world game) {
    expect_order(game, "dcba");
    const entreg_section section = entreg_enter(game.worker);
    widget *first = entreg_resolve(section, widgets, items[0]);
    expect(first != NULL, "find an item");
    first->rank = -25;
    entreg_leave(section);
    expect(entreg_kill(game.worker, items[1]) == ENTREG_OK, "remove an item");
    expect_order(game, "dac");

    const entreg_handle last = spawn(game.worker, widgets, &(widget){.rank = 10, .letter = 'e'});
    expect(entreg_set_parent(game.worker, last, menu) == ENTREG_OK, "add an item");
    tick(game);
    expect_order(game, "dace");
}

int main(void) {
    play_in_every_setting(set_up, play);
    puts("The menu's items kept their order, whichever handles they had.");
    return 0;
}
