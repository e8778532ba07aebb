/* An autosave that costs the game one copy. Another thread saves that copy and writes the file,
 * while the game runs on. */
#include "game.h"

#include <pthread.h>

enum { SAVE_FRAME = 100, FRAMES = 200 };

typedef struct autosave {
    world frozen;
    FILE *file;
    size_t size;
} autosave;

static void *write_file(void *argument) {
    autosave *self = argument;
    entreg_worker *worker = self->frozen.worker;
    expect(entreg_save(worker, NULL, 0, &self->size, NULL) == ENTREG_FULL, "ask for the size");
    void *bytes = malloc(self->size);
    expect(bytes && entreg_save(worker, bytes, self->size, &self->size, NULL) == ENTREG_OK, "save");
    expect(fwrite(bytes, self->size, 1, self->file) == 1 && fflush(self->file) == 0, "write");
    free(bytes);
    return NULL;
}

static world load(FILE *file, size_t size) {
    const world game = create(PLAYERS);
    void *bytes = malloc(size);
    expect(bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, size, 1, file) == 1, "read");
    expect(entreg_restore(game.worker, bytes, size, NULL) == ENTREG_OK, "restore");
    free(bytes);
    return game;
}

static void run_frames(world game, uint32_t first, uint32_t end) {
    for (uint32_t frame = first; frame < end; frame++) {
        simulate(game, frame, real_input(frame));
    }
}

int main(void) {
    const world game = create(PLAYERS);
    autosave save = {.frozen = create_like(game), .file = tmpfile()};
    expect(save.file != NULL, "open a file");
    run_frames(game, 0, SAVE_FRAME);

    pthread_t thread;
    copy(save.frozen, game);
    expect(pthread_create(&thread, NULL, write_file, &save) == 0, "start the autosave");
    run_frames(game, SAVE_FRAME, FRAMES);
    expect(pthread_join(thread, NULL) == 0, "finish it before the next copy");

    const world loaded = load(save.file, save.size);
    run_frames(loaded, SAVE_FRAME, FRAMES);
    expect(hash(loaded) == hash(game), "the loaded game goes on as the first one did");

    expect(fclose(save.file) == 0, "close the file");
    destroy(loaded);
    destroy(save.frozen);
    destroy(game);
    puts("The game was saved in the background, and the save goes on exactly as the game did.");
    return 0;
}
