/* What a workload sees of a competitor. Each call here is a whole job, so the loop over entities
 * is compiled with the competitor's own code, and the indirect call is paid once per job. */
#ifndef BENCH_PEER_HPP
#define BENCH_PEER_HPP

#include "entity.h"

#include <memory>
#include <string>
#include <vector>

using Handle = uint64_t;

/** The most operations in one job, and so in one section. */
constexpr uint32_t JOB = 256;

/** A frame kills and replaces one entity in this many. */
constexpr uint32_t FRAME_TURNOVER = 64;

/** One thread's way into a store. It is made, used and destroyed on that thread. */
class Worker {
public:
    virtual ~Worker() = default;

    /** `changes` tells whether the job will spawn or kill. */
    virtual void enter(bool changes) = 0;
    virtual void leave() = 0;

    /* Inside a section. */

    /** The sum of the marks of the entities that resolve. */
    virtual uint64_t read(const Handle *handles, uint32_t count) = 0;
    /** The sum of their entity_distance, through batch calls where there are any. */
    virtual uint64_t read_batch(const Handle *handles, uint32_t count) = 0;
    /** As read, and adds one to each age. */
    virtual uint64_t update(const Handle *handles, uint32_t count) = 0;
    /** The sum of the marks in one of `parts` disjoint parts of the store. */
    virtual uint64_t iterate(uint32_t part, uint32_t parts) = 0;
    virtual void spawn(const uint32_t *places, uint32_t count, Handle *out) = 0;
    /** Returns the kills won. */
    virtual uint32_t kill(const Handle *handles, uint32_t count) = 0;
    /** Kills each victim and spawns its successor. Returns the kills won. */
    virtual uint32_t replace(const Handle *victims, const uint32_t *places, uint32_t count,
                             Handle *out) = 0;

    /* Between sections. */

    virtual void collect() = 0;
    virtual void tick() = 0;
};

class Store {
public:
    virtual ~Store() = default;
    virtual std::unique_ptr<Worker> attach(uint32_t thread) = 0;
};

struct Setting {
    uint32_t size;
    uint32_t threads;
};

/** Only a PEER counts in targets against "every thread-safe peer". */
enum class Kind { ENTREG, PEER, LIMIT };

enum Ability : unsigned {
    SHARES_READS = 1,
    SHARES_CHANGES = 2,
    SPLITS_ITERATION = 4,
    THREAD_SAFE = SHARES_READS | SHARES_CHANGES,
    /** It cannot tell a stale handle, so its lists get NULL in their place for free. */
    NEEDS_NULLS = 8,
    /** Another thread frees its dead, and must finish before the next competitor starts. */
    USES_CALL_RCU = 16,
    /** It runs at the largest sizes without being named in --peers. */
    RUNS_LARGE = 32
};

struct Peer {
    const char *name;
    Kind kind;
    unsigned abilities;
    /** NULL if it is not installed. */
    std::unique_ptr<Store> (*open)(Setting setting);
    const char *about;
    /** The only workloads that it runs. Empty for all that are open to every peer. */
    std::vector<std::string> only;

    bool has(unsigned wanted) const { return (abilities & wanted) == wanted; }
};

/** entreg on its default reclaimer comes first: it is what every ratio is taken against. */
const std::vector<Peer> &all_peers();

/** Ends the run, from any thread. */
[[noreturn]] void fail(const std::string &problem);

#endif
