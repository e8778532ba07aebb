/* One competitor, set up for one workload at one size on one team.
 *
 * The benchmark keeps a list of the living, and an entity's payload follows from its place in that
 * list. So every job's checksum is known beforehand, and is the same for every competitor. */
#ifndef BENCH_TRIAL_HPP
#define BENCH_TRIAL_HPP

#include "peer.hpp"
#include "report.hpp"
#include "team.hpp"

/** What a thread has to itself. */
struct alignas(128) Hand {
    std::unique_ptr<Worker> worker;
    uint64_t random = 0;
    uint32_t cursor = 0;
    /* The job of kills and spawns that was picked last. */
    uint32_t count = 0;
    uint32_t places[JOB];
    Handle victims[JOB];
    Handle spawned[JOB];
};

class Trial {
public:
    /** What a workload is given to build one from. */
    struct Entry {
        const char *workload;
        const Peer &peer;
        Setting setting;
        Team &team;
    };

    explicit Trial(const Entry &entry);
    virtual ~Trial();

    /** Runs the workload on the whole team for about this long. */
    Sample measure(uint64_t duration_ns);
    /** Runs until the population has turned over twice, or the time is up. */
    void warm_up(uint64_t most_ns);
    /** Waits until nothing of the competitor's runs in the background. */
    void settle() const;
    /** Fails unless the living resolve to their own payloads, and the last victims to nothing.
     *  Of a large population it tries an even sample. */
    virtual void audit();

protected:
    /** One thread's part of measure. */
    virtual Sample work(uint32_t thread, uint64_t deadline_ns) = 0;
    /** The mark of the entity in a place, or 0 if none is living there now. */
    virtual uint64_t mark_at(uint32_t place) const { return entity_at(place).mark; }

    Range share_of(uint32_t thread) const;

    enum class Order { RISING, SHUFFLED };
    /** Spawns the entities of a range. SHUFFLED makes their places unrelated to their slots. */
    void fill(Hand &hand, Range range, Order order);
    /** Every thread fills its own share. */
    void fill_shares(Order order);

    /** Picks a job's victims at random: one from each of as many equal stretches of the range, so
     *  that none comes twice. At most a quarter of the range. */
    void pick_random(Hand &hand, Range range, uint32_t most = JOB) const;
    /** Picks the next `count` places, going round the range. */
    void pick_next(Hand &hand, Range range, uint32_t count) const;
    /** Kills and respawns what was picked, in one section. Returns how many. */
    uint32_t replace_picked(Hand &hand);
    /** Spawns into the places picked. */
    void spawn_picked(Hand &hand);
    /** Kills what was picked. */
    void kill_picked(Hand &hand);
    void keep_spawned(const Hand &hand);

    /** Ends the setting up with a tick. From here on, every tick must come from end_frame. */
    void begin_frames();
    /** Ticks and reads the journal, on thread 0. Returns the tick's time. */
    uint64_t end_frame();

    void check(uint64_t checksum, uint64_t expected, const char *what) const {
        if (checksum != expected) {
            mismatch(checksum, expected, what);
        }
    }

    const Entry entry_;
    std::unique_ptr<Store> store_;
    std::vector<Hand> hands_;
    std::vector<Handle> living_;

private:
    /** The sum of the living handles, as the journals have it. Thread 0 writes it. */
    alignas(128) uint64_t journal_sum_ = 0;

    [[noreturn]] void mismatch(uint64_t checksum, uint64_t expected, const char *what) const;
};

struct Workload {
    enum Trait : unsigned {
        /** It runs at the largest sizes without --sizes naming them. */
        LARGE = 1,
        /** It needs several threads, or an even number of them. */
        SEVERAL = 2,
        IN_PAIRS = 4,
        ONE_THREAD = 16,
        /** Its variant names a compiler, which may not be installed. */
        NEEDS_COMPILER = 32,
        /** It leaves out the smallest size, unless --sizes names it. */
        NOT_SMALL = 64
    };

    const char *name;
    const char *about;
    /** What a competitor must be able to do to run it on several threads. */
    unsigned shared_abilities;
    unsigned traits;
    std::unique_ptr<Trial> (*make)(const Trial::Entry &entry);
    /** The only competitors that run it. Empty if it is open to all. */
    std::vector<std::string> field = {};
    unsigned features = 0;
    Variant variant = Variant::PLAIN;

    bool has(Trait trait) const { return (traits & trait) != 0; }
    bool changes() const { return (shared_abilities & SHARES_CHANGES) != 0; }
    bool admits(const Peer &peer, uint32_t threads) const;
};

const std::vector<Workload> &all_workloads();

#endif
