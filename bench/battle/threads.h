/* All of the battle's threads and clocks. An engine would put its own job system here. */
#ifndef BATTLE_THREADS_H
#define BATTLE_THREADS_H

#include <entreg/entreg.h>

/** Threads that wait for jobs, each with a worker of its own. */
struct crew;

typedef void crew_job(entreg_worker *worker, uint32_t number, void *context);

/** `name` is the workers', and must outlive the crew. With no threads, crew_help does it all. */
struct crew *crew_create(entreg_registry *registry, const char *name, uint32_t threads);
void crew_destroy(struct crew *crew);

/** Sets an idle crew to the jobs from 0 up to `count`, and returns at once. */
void crew_post(struct crew *crew, crew_job *job, uint32_t count, void *context);
/** Takes jobs on the calling thread too, until all have been started. */
void crew_help(struct crew *crew, entreg_worker *worker);
void crew_wait(struct crew *crew);
bool crew_is_idle(struct crew *crew);

uint32_t core_count(void);
uint64_t wall_time_ns(void);
/** Lets other threads get on. */
void pause_briefly(void);

#endif
