/* The workloads that run through the competitors' common interface. */
#include "common/clock.h"
#include "trial.hpp"

#include <algorithm>

namespace {

/** Adds up what `job` returns until the deadline. It reads the clock too seldom for that to show.
 */
template <class Job>
uint64_t repeat_until(uint64_t deadline_ns, Job job) {
    uint64_t operations = 0;
    do {
        for (int jobs = 0; jobs < 32; jobs++) {
            operations += job();
        }
    } while (clock_now_ns() < deadline_ns);
    return operations;
}

/** A trial with a list of handles to read, in random order, and the checksum of each job of it. */
class Targets : public Trial {
protected:
    enum class Read { ONE_BY_ONE, BATCH };

    Targets(const Entry &entry, Read read)
        : Trial(entry), read_(read), aimed_(entry.setting.size), is_stale_(entry.setting.size) {}

    /** The first quarter of a range: its entities die young, and targets in it are stale. */
    static Range short_lived(Range range) { return {range.first, range.count / 4}; }

    /** Takes aim at a range, and then replaces the entities of `dying`, which is part of it. */
    void aim(Hand &hand, Range range, Range dying) {
        std::copy_n(&living_[range.first], range.count, &aimed_[range.first]);
        for (uint32_t done = 0; done < dying.count; done += JOB) {
            pick_next(hand, dying, std::min(JOB, dying.count - done));
            replace_picked(hand);
            hand.worker->collect();
        }
        std::fill_n(is_stale_.begin() + dying.first, dying.count, true);
    }

    /** A small population is listed in several orders, or the branch predictor would learn by
     *  heart which handles are stale. */
    void list_targets() {
        const uint32_t size = entry_.setting.size;
        const uint32_t length = std::max(size, UINT32_C(131072)) / JOB * JOB;
        checksums_.resize(length / JOB);
        targets_.reserve(length);
        for (uint64_t seed = 1; targets_.size() < length; seed++) {
            const std::vector<uint32_t> places = shuffled({0, size}, ~seed);
            for (uint32_t at = 0; at < size && targets_.size() < length; at++) {
                add_target(places[at]);
            }
        }
        aimed_ = std::vector<Handle>();
    }

    uint32_t target_jobs() const { return static_cast<uint32_t>(checksums_.size()); }

    uint32_t read_targets(Worker &worker, uint32_t job) const {
        const Handle *handles = &targets_[size_t{job} * JOB];
        worker.enter(false);
        const uint64_t checksum =
            read_ == Read::BATCH ? worker.read_batch(handles, JOB) : worker.read(handles, JOB);
        worker.leave();
        check(checksum, checksums_[job], "a job of reads");
        return JOB;
    }

private:
    void add_target(uint32_t place) {
        const Entity entity = entity_at(place);
        if (!is_stale_[place]) {
            checksums_[targets_.size() / JOB] +=
                read_ == Read::BATCH ? entity_distance(&entity) : entity.mark;
        }
        targets_.push_back(is_stale_[place] && entry_.peer.has(NEEDS_NULLS) ? 0 : aimed_[place]);
    }

    Read read_;
    std::vector<Handle> aimed_, targets_;
    std::vector<bool> is_stale_;
    std::vector<uint64_t> checksums_;
};

/** Every thread goes round the one list of targets, each from a different point. */
class Reads : public Targets {
public:
    explicit Reads(const Entry &entry, bool some_stale = false, Read read = Read::ONE_BY_ONE)
        : Targets(entry, read) {
        entry.team.run_on(0, [&] {
            fill(hands_[0], everyone(), Order::SHUFFLED);
            aim(hands_[0], everyone(), some_stale ? short_lived(everyone()) : Range{0, 0});
        });
        list_targets();
        for (uint32_t thread = 0; thread < hands_.size(); thread++) {
            hands_[thread].cursor = target_jobs() / entry.setting.threads * thread;
        }
    }

protected:
    Range everyone() const { return {0, entry_.setting.size}; }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        Hand &hand = hands_[thread];
        return {repeat_until(deadline_ns, [&] {
            hand.cursor = hand.cursor + 1 == target_jobs() ? 0 : hand.cursor + 1;
            return read_targets(*hand.worker, hand.cursor);
        })};
    }
};

struct StaleReads : Reads {
    explicit StaleReads(const Entry &entry) : Reads(entry, true) {}
};

struct BatchReads final : Reads {
    explicit BatchReads(const Entry &entry) : Reads(entry, true, Read::BATCH) {}
};

/** Thread 0 keeps replacing the short-lived, whose slots lie among those that the rest read. */
struct ReadsBesideWriter final : StaleReads {
    using StaleReads::StaleReads;

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        if (thread != 0) {
            return Reads::work(thread, deadline_ns);
        }
        Hand &hand = hands_[0];
        Sample sample;
        sample.writes = repeat_until(deadline_ns, [&] {
            pick_random(hand, short_lived(everyone()));
            replace_picked(hand);
            hand.worker->collect();
            return hand.count;
        });
        return sample;
    }
};

template <bool OLDEST_FIRST>
struct Churn final : Trial {
    explicit Churn(const Entry &entry) : Trial(entry) {
        fill_shares(OLDEST_FIRST ? Order::RISING : Order::SHUFFLED);
    }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        Hand &hand = hands_[thread];
        const Range share = share_of(thread);
        return {repeat_until(deadline_ns, [&] {
            if (OLDEST_FIRST) {
                pick_next(hand, share, std::min(JOB, share.count / 4));
            } else {
                pick_random(hand, share);
            }
            replace_picked(hand);
            hand.worker->collect();
            return hand.count;
        })};
    }
};

/** Threads work in pairs, whose two shares are a ring: the odd one kills the oldest, and the even
 *  one follows and fills the gap, which is at most eight jobs and half the ring. */
class Handoff final : public Trial {
public:
    explicit Handoff(const Entry &entry) : Trial(entry), done_(entry.setting.threads) {
        entry.team.run_in_turn([&](uint32_t thread) {
            if (thread % 2 == 0) {
                fill(hands_[thread], ring_of(thread), Order::RISING);
            }
        });
    }

private:
    struct alignas(128) Counter {
        std::atomic<uint64_t> entities{0};
    };

    Range ring_of(uint32_t thread) const {
        const Range spawner = share_of(thread & ~1U);
        return {spawner.first, spawner.count + share_of(thread | 1).count};
    }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        Hand &hand = hands_[thread];
        const bool kills = thread % 2 != 0;
        const Range ring = ring_of(thread);
        const uint32_t count = std::min(JOB, ring.count / 16);
        const uint32_t lead = kills ? 8 * count : 0;
        uint64_t done = done_[thread].entities.load(std::memory_order_relaxed);
        return {repeat_until(deadline_ns, [&] {
            if (done == done_[thread ^ 1].entities.load(std::memory_order_acquire) + lead) {
                entry_.team.relax();
                return UINT32_C(0);
            }
            pick_next(hand, ring, count);
            kills ? kill_picked(hand) : spawn_picked(hand);
            done_[thread].entities.store(done += count, std::memory_order_release);
            hand.worker->collect();
            return kills ? count : 0;
        })};
    }

    bool is_taken(uint32_t place) const override {
        uint32_t spawner = 0;
        while (place >= ring_of(spawner).first + ring_of(spawner).count) {
            spawner += 2;
        }
        const Range ring = ring_of(spawner);
        return (place - ring.first + ring.count - hands_[spawner].cursor) % ring.count >=
               done_[spawner + 1].entities - done_[spawner].entities;
    }

    std::vector<Counter> done_;
};

/** A random eighth is killed. Each thread then passes over its own part, again and again. */
class Iteration final : public Trial {
public:
    explicit Iteration(const Entry &entry)
        : Trial(entry), dead_(entry.setting.size / 8), checksums_(entry.setting.threads) {
        entry.team.run_on(0, [&] {
            fill(hands_[0], {0, entry.setting.size}, Order::SHUFFLED);
            for (uint32_t done = 0; done < dead_; done += JOB) {
                pick_next(hands_[0], {0, dead_}, std::min(JOB, dead_ - done));
                kill_picked(hands_[0]);
                hands_[0].worker->collect();
            }
        });
        /* Competitors draw the lines between parts differently, so only the total is known. */
        uint64_t total = 0, expected = 0;
        entry.team.run_in_turn(
            [&](uint32_t thread) { total += checksums_[thread] = pass(thread); });
        for (uint32_t place = dead_; place < entry.setting.size; place++) {
            expected += entity_at(place).mark;
        }
        check(total, expected, "a whole pass");
    }

private:
    uint64_t pass(uint32_t thread) {
        Worker &worker = *hands_[thread].worker;
        worker.enter(false);
        const uint64_t checksum = worker.iterate(thread, entry_.setting.threads);
        worker.leave();
        return checksum;
    }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        const uint32_t passes = std::max(UINT32_C(65536) / entry_.setting.size, UINT32_C(1));
        Sample sample;
        do {
            for (uint32_t done = 0; done < passes; done++) {
                check(pass(thread), checksums_[thread], "a part of a pass");
                sample.operations += thread == 0 ? entry_.setting.size - dead_ : 0;
            }
        } while (entry_.team.meet(thread, clock_now_ns() < deadline_ns));
        return sample;
    }

    bool is_taken(uint32_t place) const override { return place >= dead_; }

    uint32_t dead_;
    std::vector<uint64_t> checksums_;
};

uint32_t deaths_per_frame(Range share) {
    return std::max(share.count / FRAME_TURNOVER, UINT32_C(1));
}

/** Every entity reads a target; after a barrier every one is updated, and some of the short-lived
 *  are replaced; after another comes the tick. */
class Frame final : public Targets {
public:
    explicit Frame(const Entry &entry) : Targets(entry, Read::BATCH) {
        fill_shares(Order::RISING);
        entry.team.run_in_turn([&](uint32_t thread) {
            aim(hands_[thread], share_of(thread), short_lived(share_of(thread)));
        });
        list_targets();
        marks_below_.push_back(0);
        for (uint32_t place = 0; place < entry.setting.size; place++) {
            marks_below_.push_back(marks_below_.back() + entity_at(place).mark);
        }
    }

private:
    void update(Worker &worker, Range share) const {
        for (uint32_t done = 0; done < share.count; done += JOB) {
            const uint32_t first = share.first + done, count = std::min(JOB, share.count - done);
            worker.enter(false);
            const uint64_t checksum = worker.update(&living_[first], count);
            worker.leave();
            check(checksum, marks_below_[first + count] - marks_below_[first], "a job of updates");
        }
    }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        Hand &hand = hands_[thread];
        const Range share = share_of(thread);
        const uint32_t jobs = entry_.setting.size / JOB;
        Sample sample;
        do {
            for (uint32_t job = thread; job < jobs; job += entry_.setting.threads) {
                read_targets(*hand.worker, (first_job_ + job) % target_jobs());
            }
            entry_.team.meet(thread);
            update(*hand.worker, share);
            for (uint32_t left = deaths_per_frame(share); left != 0; left -= hand.count) {
                pick_random(hand, short_lived(share), left);
                replace_picked(hand);
                hand.worker->collect();
            }
            entry_.team.meet(thread);
            if (thread == 0) {
                hand.worker->tick();
                first_job_ = (first_job_ + jobs) % target_jobs();
            }
            sample.operations += share.count;
        } while (entry_.team.meet(thread, clock_now_ns() < deadline_ns));
        return sample;
    }

    uint32_t first_job_ = 0;
    std::vector<uint64_t> marks_below_;
};

/** Frames of nothing but kills and spawns, in which only the tick recycles. */
template <bool TICK_ALONE>
struct Lockstep final : Trial {
    explicit Lockstep(const Entry &entry) : Trial(entry) { fill_shares(Order::SHUFFLED); }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        Hand &hand = hands_[thread];
        const Range share = share_of(thread);
        Sample sample;
        uint64_t now_ns = 0;
        do {
            for (uint32_t left = deaths_per_frame(share); left != 0; left -= hand.count) {
                pick_random(hand, share, left);
                sample.operations += replace_picked(hand);
            }
            entry_.team.meet(thread);
            if (thread == 0) {
                const uint64_t start_ns = TICK_ALONE ? clock_now_ns() : 0;
                hand.worker->tick();
                now_ns = clock_now_ns();
                sample.ns += TICK_ALONE ? now_ns - start_ns : 0;
            }
        } while (entry_.team.meet(thread, now_ns < deadline_ns));
        return sample;
    }
};

template <class Kind>
std::unique_ptr<Trial> make(const Trial::Entry &entry) {
    return std::make_unique<Kind>(entry);
}

} // namespace

const std::vector<Workload> &all_workloads() {
    // clang-format off
    static const std::vector<Workload> workloads = {
        {"resolve", "resolve and read one field, in random order, none stale",
         SHARES_READS, 0, make<Reads>},
        {"stale", "resolve and read one field, in random order, 25% stale",
         SHARES_READS, Workload::LARGE, make<StaleReads>},
        {"batch", "batch resolve with a little arithmetic, 25% stale",
         SHARES_READS, 0, make<BatchReads>},
        {"churn", "kill a random entity and spawn one, recycling included",
         THREAD_SAFE, Workload::LARGE, make<Churn<false>>},
        {"fifo", "kill the oldest entity and spawn one, recycling included",
         THREAD_SAFE, 0, make<Churn<true>>},
        {"handoff", "spawn on one thread and kill on another, recycling included",
         THREAD_SAFE, Workload::SEVERAL | Workload::IN_PAIRS, make<Handoff>},
        {"readers", "resolve, 25% stale, while one of the threads kills and spawns",
         THREAD_SAFE, Workload::SEVERAL, make<ReadsBesideWriter>},
        {"iterate", "visit each entity of a store that is 7/8 full",
         SHARES_READS | SPLITS_ITERATION, 0, make<Iteration>},
        {"frame", "a game's frame, per entity: read a target, update, replace 1/64, tick",
         THREAD_SAFE, 0, make<Frame>},
        {"lockstep", "kill a random entity and spawn one, 1/64 a frame, tick included",
         THREAD_SAFE, Workload::ENTREG_ONLY, make<Lockstep<false>>},
        {"tick", "the tick alone in those frames, per death",
         THREAD_SAFE, Workload::ENTREG_ONLY, make<Lockstep<true>>},
    };
    // clang-format on
    return workloads;
}
