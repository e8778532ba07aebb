#include "counters.h"

#include "fail.h"

void *counters_reserve(const struct job *job, enum kind kind) {
    entreg_handle handle;
    void *payload;
    const entreg_status status =
        entreg_reserve(job->section.worker, job->world->pool[kind], &handle, &payload);
    if (status == ENTREG_WAITING || status == ENTREG_FULL) {
        job->counters->spawns_deferred++;
        return NULL;
    }
    must(status, "reserve a slot");
    *(entreg_handle *)payload = handle;
    job->counters->of[kind].spawned++;
    job->counters->of[kind].checksum += random_mix(handle);
    return payload;
}

/* Only the main thread ticks and copies, so this may write the world's own counters. */
void counters_finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker;
    struct world *world = context;
    /* A copy finalizes all that it overwrites, in the world or in a copy of it. That is no end of
     * an entity in the battle. */
    if (!world->counts_finalized) {
        return;
    }
    const enum kind kind =
        entreg_pool_of(world->registry, handle) == world->pool[SHIPS] ? SHIPS : SHOTS;
    world->counters.of[kind].finalized++;
    world->counters.of[kind].checksum -= random_mix(handle);

    /* A slot's generations only rise, so this also catches a handle that was issued twice.
     * A replay finalizes the same handles again, as it should. */
    if (!world->replaying) {
        uint32_t *last = &world->last_finalized[kind][entreg_handle_index(handle)];
        world->counters.finalized_twice += entreg_handle_generation(handle) <= *last;
        *last = entreg_handle_generation(handle);
    }

    entreg_handle *self = payload;
    world->counters.wrong_entities += *self != handle;
    *self = ENTREG_NULL; /* whoever still reads this payload will notice */
}

void counters_add(struct counters *sum, const struct counters *part) {
    for (enum kind kind = SHIPS; kind < KINDS; kind++) {
        sum->of[kind].spawned += part->of[kind].spawned;
        sum->of[kind].killed += part->of[kind].killed;
        sum->of[kind].finalized += part->of[kind].finalized;
        sum->of[kind].checksum += part->of[kind].checksum;
    }
    sum->resolves += part->resolves;
    sum->stale += part->stale;
    sum->hits += part->hits;
    sum->spawns_deferred += part->spawns_deferred;
    sum->wrecks_read += part->wrecks_read;
    sum->orders_given += part->orders_given;
    sum->wrong_entities += part->wrong_entities;
    sum->finalized_twice += part->finalized_twice;
}
