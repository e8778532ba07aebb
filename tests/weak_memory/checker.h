/* Runs a small program under Relacy, in every way that the C11 memory model allows within a bound.
 *
 * The program and the library are compiled with -fsanitize=thread, so the compiler puts a call at
 * each access to memory. checker.cpp answers those calls in place of ThreadSanitizer's runtime.
 *
 * An execution's *depth* is its number of surprises: a thread preempted, or a load that misses the
 * newest store. A search at some depth tries every execution of that depth or less. */
#ifndef ENTREG_VERIFY_CHECKER_H
#define ENTREG_VERIFY_CHECKER_H

#include <entreg/entreg.h>

ENTREG_BEGIN_

enum { MAX_THREADS = 3 };

/** Must do the same whenever the checker makes the same choices. */
struct program {
    uint32_t threads; /* 2 or 3 */
    /* It runs once. Each execution begins with the shared memory that it left, and `before`. */
    void (*set_up)(void);
    void (*before)(void);
    void (*thread)(uint32_t number);
    /* It is skipped if it has already passed on the same shared memory and static variables. So
     * the program must keep its state nowhere else. */
    void (*after)(void);
};

/** One access to shared memory, or a fence. */
struct step {
    const char *action;
    const char *order; /* NULL for a plain access */
    const void *code;  /* a return address */
    uint64_t value;
    uint32_t offset; /* in shared memory */
    uint32_t thread;
    bool stale;
};

struct verdict {
    uint64_t executions; /* of the last search, which repeats those of the shallower ones */
    uint32_t depth;
    const char *failure;      /* NULL if there was none */
    const struct step *steps; /* of the execution that failed */
    size_t step_count;
};

/** Searches at each depth up to `depth`, and stops at the first failure. */
struct verdict explore(const struct program *program, uint32_t depth);

/** Zeroed memory that lasts for this execution. The checker watches no other: atomics that change
 * must be here, and plain accesses here are checked for races. */
void *allocate_shared(size_t bytes, size_t alignment);

/** A number below `count`. The search tries each, at no cost in depth. */
uint32_t choose(uint32_t count);

/** Ends the execution and the search. `failure` is in static storage. */
__attribute__((noreturn)) void fail_execution(const char *failure);

/** Prints the steps of a failure, each with its line of source. */
void print_steps(const struct verdict *verdict);

ENTREG_END_
#endif
