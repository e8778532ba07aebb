/* A world whose handler notes each misuse. Every file that includes this has its own notes. */
#ifndef ENTREG_UNIT_MISUSE_REPORTS_H
#define ENTREG_UNIT_MISUSE_REPORTS_H

#include "features.h"

struct reports {
    uint32_t count;
    const char *problem;
    char worker_name[ENTREG_MAX_NAME + 1];
};

static struct reports reports;

static inline void note_misuse(const char *problem, const char *worker_name, void *context) {
    struct reports *noted = context;
    noted->count++;
    noted->problem = problem;
    memcpy(noted->worker_name, worker_name, strlen(worker_name) + 1);
}

static inline struct world open_watched_world(entreg_pool_config config) {
    return open_world_with((entreg_config){.on_misuse = note_misuse, .context = &reports}, config);
}

static inline void assert_reported(uint32_t count, const char *phrase, const char *worker_name) {
    ASSERT_EQ(reports.count, count);
    cr_assert(strstr(reports.problem, phrase), "%s", reports.problem);
    cr_assert_str_eq(reports.worker_name, worker_name);
    reports.count = 0;
}

static inline bool keep_none(entreg_handle handle, const void *payload, void *context) {
    (void)handle, (void)payload, (void)context;
    return false;
}

#endif
