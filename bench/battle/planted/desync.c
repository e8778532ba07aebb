/* Desyncs for check.sh to find. In the program battle-desync, world.c calls this in place of
 * ships_move. It acts on a variable that no rollback restores, so a replay goes another way. */
#include "../battle.h"

#include "../fail.h"

enum { FAULTY_FRAME = 20 };

void ships_move_with_desync(const struct job *job);

static bool has_struck[JOBS];

void ships_move_with_desync(const struct job *job) {
    ships_move(job);
    const struct world *world = job->world;
    if (world->frame != FAULTY_FRAME || has_struck[job->number]) {
        return;
    }
    has_struck[job->number] = true;
    entreg_iter it =
        entreg_iterate(job->section, world->pool[SHIPS], job->first_slot, job->end_slot);
    if (!entreg_next(&it)) {
        return;
    }
    /* Only entreg_hash_contents covers the first fault, and only entreg_hash the second. */
    if (world->rules.seed == 1) {
        ((struct ship *)it.payload)->speed_x ^= 1;
    } else {
        must(entreg_move(job->section.worker, it.handle, ENTREG_NO_ZONE), "move a ship");
    }
}
