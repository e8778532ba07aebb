/* Reports to the user's on_misuse, and the internal assertions of a checked build. */
#ifndef ENTREG_CHECK_H
#define ENTREG_CHECK_H

#include "base/platform.h"

#ifdef ENTREG_CHECKED
#define IS_CHECKED true
#else
#define IS_CHECKED false
#endif

static inline void report_problem(const entreg_config *config, const char *problem,
                                  const char *worker_name) {
    if (config->on_misuse) {
        config->on_misuse(problem, worker_name, config->context);
    }
}

/** States something that only a fault of the library can make false. `problem` is a literal. */
#define ASSERT(config, condition, problem)                                                         \
    (IS_CHECKED && !(condition) ? report_problem(config, "internal error: " problem, "") : (void)0)

/** For the validator: keeps the first problem that is found, and returns whether there is none. */
static inline bool verify(const char **found, bool condition, const char *problem) {
    if (!condition && !*found) {
        *found = problem;
    }
    return !*found;
}

#endif
