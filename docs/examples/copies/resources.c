/* Rolling back payloads that own memory. The copy hook gives each copy a path of its own, and the
 * finalizer frees it, in whichever registry it is. */
#include "game.h"

#include <string.h>

enum { PATH_BYTES = 64 };

typedef struct scout {
    char *path;
} scout;

/** `context` counts the paths that exist. */
static char *new_path(const char *text, void *context) {
    char *path = malloc(PATH_BYTES);
    expect(path != NULL, "allocate a path");
    snprintf(path, PATH_BYTES, "%s", text);
    ++*(int *)context;
    return path;
}

static void copy_scout(entreg_handle handle, void *to, const void *from, void *context) {
    (void)handle;
    ((scout *)to)->path = new_path(((const scout *)from)->path, context);
}

static void free_scout(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)handle;
    free(((scout *)payload)->path);
    --*(int *)context;
}

int main(void) {
    int paths = 0;
    const entreg_pool_config config = {.payload_size = sizeof(scout),
                                       .finalize = free_scout,
                                       .copy = copy_scout,
                                       .context = &paths};
    const world game = create(0);
    entreg_pool *scouts;
    expect(entreg_pool_create(game.registry, &config, &scouts) == ENTREG_OK, "add a pool");
    const world kept = create_like(game);

    entreg_handle handle;
    const scout init = {new_path("north, east", &paths)};
    expect(entreg_spawn(game.worker, scouts, &init, &handle) == ENTREG_OK, "spawn");
    copy(kept, game);
    copy(kept, game);
    expect(paths == 2, "the second copy finalized what the first one made");

    expect(entreg_kill(game.worker, handle) == ENTREG_OK, "kill");
    expect(entreg_tick(game.worker, 0) == ENTREG_OK && paths == 1, "the tick frees one path");
    copy(game, kept);
    const entreg_section section = entreg_enter(game.worker);
    const scout *back = entreg_resolve(section, scouts, handle);
    expect(back && strcmp(back->path, "north, east") == 0, "the scout is back, with its path");
    entreg_leave(section);

    destroy(kept);
    destroy(game);
    expect(paths == 0, "every path is freed once");
    puts("A payload that owns memory came back from a copy, and nothing leaked.");
    return 0;
}
