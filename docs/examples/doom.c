/* Coming from DOOM: mark now, remove later.
 * entreg_kill_at_tick is the mark, and the tick removes. A thing may remove any other in the
 * middle of a pass, and those who refer to it need not notice in time. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>

#define TIC_NS (UINT64_C(1000000000) / 35)

typedef struct thing {
    entreg_handle target;
    entreg_handle removes; /* when it next thinks */
    uint32_t thoughts;
    bool saw_target_dying;
} thing;

static entreg_worker *worker;
static entreg_pool *things;
static uint32_t freed;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

static void free_thing(entreg_worker *by, entreg_handle handle, void *payload, void *context) {
    (void)by, (void)handle, (void)context;
    expect(((thing *)payload)->thoughts != 0, "a marked thing still finishes its tic");
    freed++;
}

static entreg_handle spawn(thing init) {
    entreg_handle handle;
    expect(entreg_spawn(worker, things, &init, &handle) == ENTREG_OK, "spawn");
    return handle;
}

static void run_tic(void) {
    const entreg_section section = entreg_enter(worker);
    for (entreg_iter it = entreg_iterate(section, things, 0, UINT32_MAX); entreg_next(&it);) {
        thing *self = it.payload;
        self->thoughts++;
        entreg_kill_at_tick(worker, self->removes); /* a null or stale handle does no harm */
        if (entreg_resolve(section, things, self->target)) {
            self->saw_target_dying = !entreg_is_alive(things, self->target);
        }
    }
    entreg_leave(section);
    expect(entreg_tick(worker, TIC_NS) == ENTREG_OK, "tick");
}

int main(void) {
    const entreg_pool_config config = {
        .capacity = 3, .payload_size = sizeof(thing), .finalize = free_thing};
    entreg_registry *registry = NULL;
    expect(entreg_create(NULL, &registry) == ENTREG_OK &&
               entreg_pool_create(registry, &config, &things) == ENTREG_OK &&
               entreg_attach(registry, "game", &worker) == ENTREG_OK,
           "set up");

    /* The rocket removes the imp, which the demon is after. */
    const entreg_handle imp = spawn((thing){0});
    spawn((thing){.removes = imp});
    const entreg_handle demon = spawn((thing){.target = imp});
    run_tic();
    expect(freed == 1, "the tick removes the imp");

    const entreg_handle barrel = spawn((thing){0});
    expect(entreg_handle_index(barrel) == entreg_handle_index(imp), "a barrel takes its slot");
    for (uint32_t tic = 0; tic < 1000; tic++) {
        run_tic();
    }

    const entreg_section section = entreg_enter(worker);
    const thing *hunter = entreg_resolve(section, things, demon);
    expect(hunter && hunter->thoughts == 1001, "the demon thinks once in every tic");
    expect(hunter->saw_target_dying, "it could read the imp in the tic of the removal");
    expect(!entreg_resolve(section, things, hunter->target), "its old handle is not the barrel");
    entreg_leave(section);

    expect(entreg_detach(worker) == ENTREG_OK && entreg_destroy(registry) == ENTREG_OK,
           "shut down");
    expect(freed == 4, "each thing is freed once");
    puts("The demon saw the imp dying, and 1,000 tics later does not take a barrel for it.");
    return 0;
}
