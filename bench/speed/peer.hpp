/* What a workload sees of a competitor. Each call here is a whole job, so the loop over entities
 * is compiled with the competitor's own code, and the indirect call is paid once per job. */
#ifndef BENCH_PEER_HPP
#define BENCH_PEER_HPP

#include "entity.h"
#include "variant.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

using Handle = uint64_t;

/** The most operations in one job, and so in one section. */
constexpr uint32_t JOB = 256;

/** A game's frame replaces one entity in this many, and a frame of churn one in this many. */
constexpr uint32_t FRAME_TURNOVER = 64, CHURN_TURNOVER = 32;

/** How long a reuse delay lasts. */
constexpr uint32_t DELAY_FRAMES = 8;

/** Every entity of a churn is a copy of this one, which is entity_at(0). */
inline constexpr Entity NEWCOMER = {1, 0, UINT32_MAX, 0, {0}};

/** Places in the list of the living. */
struct Range {
    uint32_t first, count;

    uint32_t end() const { return first + count; }
};

/** The places of a range, in an order that follows from the seed. */
std::vector<uint32_t> shuffled(Range range, uint64_t seed);

/** A random place. It is inside the timed loop, so it is only a linear congruential generator. */
inline uint32_t pick_place(uint64_t &random, Range range) {
    random = random * UINT64_C(6364136223846793005) + 1;
    return range.first + static_cast<uint32_t>((random >> 32) * range.count >> 32);
}

inline uint64_t sum_of(const Handle *handles, size_t count) {
    uint64_t sum = 0;
    for (size_t at = 0; at < count; at++) {
        sum += handles[at];
    }
    return sum;
}

/** What a batch read does with each entity. */
enum class Consumer { LIGHT, MEDIUM, HEAVY };

/** Returns loop(value), where value(entity) is the consumer's work, so that it can be inlined. */
template <class Loop>
uint64_t with_consumer(Consumer consumer, Loop loop) {
    if (consumer == Consumer::LIGHT) {
        return loop([](const Entity &entity) { return entity.mark; });
    }
    if (consumer == Consumer::MEDIUM) {
        return loop([](const Entity &entity) { return entity_distance(&entity); });
    }
    return loop([](const Entity &entity) { return entity_score(&entity); });
}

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
    /** The sum of what the consumer makes of them, through batch calls where there are any. */
    virtual uint64_t read_batch(Consumer consumer, const Handle *handles, uint32_t count) = 0;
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
    /** Puts a NEWCOMER in `count` random places of the range, and kills what was there. Returns the
     *  number of entities replaced. */
    virtual uint32_t churn(Handle *living, Range range, uint32_t count, uint64_t &random) = 0;
    /** Gives the living of a range the zones and parents that a churn keeps up. */
    virtual void arrange(const Handle *, Range) {}
    virtual bool is_arranged(const Handle *, Range) { return true; }

    /* Between sections. */

    virtual void collect() = 0;
    virtual void tick() = 0;
    /** The sum of the handles that the last tick listed as born, less that of those that died. */
    virtual uint64_t read_journal() { return 0; }
};

class Store {
public:
    virtual ~Store() = default;
    virtual std::unique_ptr<Worker> attach(uint32_t thread) = 0;
};

struct Setting {
    uint32_t size;
    uint32_t threads;
    unsigned features = 0;
    Variant variant = Variant::PLAIN;
};

/** The slots that each thread adds to a store, for the dead that a paused reader holds up. */
constexpr uint64_t SPARE_SLOTS = 65536;

inline uint64_t capacity_for(Setting setting, uint64_t spare = SPARE_SLOTS) {
    return UINT64_C(2) * setting.size + spare * setting.threads;
}

using Opener = std::unique_ptr<Store>(Setting setting);

/** BASE is an earlier commit of entreg. A PEER is thread-safe, and counts in every "best peer"
 *  figure. A LIMIT is not, and shows what the work costs with no safety. */
enum class Kind { ENTREG, BASE, PEER, LIMIT };

enum Ability : unsigned {
    SHARES_READS = 1,
    SHARES_CHANGES = 2,
    SPLITS_ITERATION = 4,
    THREAD_SAFE = SHARES_READS | SHARES_CHANGES,
    /** It cannot tell a stale handle, so its lists get NULL in their place for free. */
    NEEDS_NULLS = 8,
    /** Another thread frees its dead, and must finish before the next competitor starts. */
    USES_CALL_RCU = 16,
    /** A default run has it at every size up to a million, and not only at the usual size. */
    EVERY_SIZE = 32,
    /** It also runs at the largest size. */
    RUNS_LARGE = EVERY_SIZE | 64,
    /** entreg collects after each job of a churn, as the peers do, and not only in the tick. */
    COLLECTS = 128
};

struct Peer {
    const char *name;
    Kind kind;
    unsigned abilities;
    /** NULL if it is not installed. */
    Opener *open;
    const char *about;
    /** Of the workloads that are open to every competitor, the only ones that it runs, which may be
     *  none. If it is not given, the competitor runs all of them. */
    std::optional<std::vector<std::string>> only = std::nullopt;

    bool has(unsigned wanted) const { return (abilities & wanted) == wanted; }
    bool is_entreg() const { return kind == Kind::ENTREG || kind == Kind::BASE; }
};

/** entreg on its default reclaimer comes first: it is what every ratio is taken against. */
const std::vector<Peer> &all_peers();

/** Ends the run, from any thread. */
[[noreturn]] void fail(const std::string &problem);

/** Like a finalizer that releases something, it reads the payload. */
inline void finalize_entity(const Entity &entity) {
    if (entity.y != ~entity.x) {
        fail("a finalizer was given a damaged payload");
    }
}

#endif
