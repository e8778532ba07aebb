#include "threads.h"

#include "common/clock.h"
#include "fail.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

struct crew {
    entreg_registry *registry;
    const char *name;

    pthread_mutex_t lock; /* guards the fields down to `dismissed` */
    pthread_cond_t work_posted, work_done;
    crew_job *job;
    void *context;
    uint32_t posted, started, finished;
    bool dismissed;

    uint32_t thread_count;
    pthread_t threads[];
};

static void finish_job(struct crew *crew) {
    if (++crew->finished == crew->posted) {
        pthread_cond_signal(&crew->work_done);
    }
}

/** Called with the lock held, which it lets go during each job. */
static void take_jobs(struct crew *crew, entreg_worker *worker) {
    while (crew->started < crew->posted) {
        const uint32_t number = crew->started++;
        pthread_mutex_unlock(&crew->lock);
        crew->job(worker, number, crew->context);
        pthread_mutex_lock(&crew->lock);
        finish_job(crew);
    }
}

static void *serve(void *argument) {
    struct crew *crew = argument;
    entreg_worker *worker;
    must(entreg_attach(crew->registry, crew->name, &worker), "attach a worker");
    pthread_mutex_lock(&crew->lock);
    finish_job(crew);
    for (take_jobs(crew, worker); !crew->dismissed; take_jobs(crew, worker)) {
        pthread_cond_wait(&crew->work_posted, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    must(entreg_detach(worker), "detach a worker");
    return NULL;
}

struct crew *crew_create(entreg_registry *registry, const char *name, uint32_t threads) {
    struct crew *crew = allocate_zeroed(1, sizeof *crew + threads * sizeof(pthread_t));
    crew->registry = registry;
    crew->name = name;
    crew->thread_count = threads;
    crew->posted = crew->started = threads; /* the first job of each is to attach */
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->work_posted, NULL);
    pthread_cond_init(&crew->work_done, NULL);
    for (uint32_t at = 0; at < threads; at++) {
        const int error = pthread_create(&crew->threads[at], NULL, serve, crew);
        if (error != 0) {
            fail("start a thread", strerror(error));
        }
    }
    crew_wait(crew); /* a restore may follow, and must not overlap an attach */
    return crew;
}

void crew_destroy(struct crew *crew) {
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->work_posted);
    for (uint32_t at = 0; at < crew->thread_count; at++) {
        pthread_join(crew->threads[at], NULL);
    }
    pthread_cond_destroy(&crew->work_done);
    pthread_cond_destroy(&crew->work_posted);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

void crew_post(struct crew *crew, crew_job *job, uint32_t count, void *context) {
    pthread_mutex_lock(&crew->lock);
    crew->job = job;
    crew->context = context;
    crew->posted = count;
    crew->started = crew->finished = 0;
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_broadcast(&crew->work_posted);
}

void crew_help(struct crew *crew, entreg_worker *worker) {
    pthread_mutex_lock(&crew->lock);
    take_jobs(crew, worker);
    pthread_mutex_unlock(&crew->lock);
}

void crew_wait(struct crew *crew) {
    pthread_mutex_lock(&crew->lock);
    while (crew->finished != crew->posted) {
        pthread_cond_wait(&crew->work_done, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
}

bool crew_is_idle(struct crew *crew) {
    pthread_mutex_lock(&crew->lock);
    const bool idle = crew->finished == crew->posted;
    pthread_mutex_unlock(&crew->lock);
    return idle;
}

uint32_t core_count(void) {
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        return (uint32_t)CPU_COUNT(&allowed);
    }
#endif
#ifdef _WIN32
    const long cores = pthread_num_processors_np();
#else
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
#endif
    return cores > 0 ? (uint32_t)cores : 1;
}

uint64_t wall_time_ns(void) {
    return clock_now_ns();
}

void pause_briefly(void) {
    nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}
