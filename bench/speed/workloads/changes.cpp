/* The workloads that only kill and spawn. */
#include "makers.hpp"

namespace {

/** In each frame, every thread replaces 1/32 of its share at random, in jobs of 256. All meet at a
 *  barrier, thread 0 ticks, and all meet again. Every entity is a NEWCOMER, so that the timed loop
 *  does nothing but pick, kill and spawn. */
class Churn final : public Trial {
public:
    /** A turn lasts a multiple of `frames`. */
    Churn(const Entry &entry, uint32_t frames)
        : Trial(entry), frames_(frames),
          collects_(!entry.peer.is_entreg() || entry.peer.has(COLLECTS)) {
        entry.team.run_in_turn([&](uint32_t thread) { fill_with_newcomers(thread); });
        begin_frames();
        /* However long it takes, the strong competitors start with their free slots well mixed. */
        for (uint32_t done = 0; entry.peer.has(EVERY_SIZE) && done < CHURN_TURNOVER;
             done += frames) {
            measure(0);
        }
    }

    /** Also checks the zones and parents, and that nobody else is alive. */
    void audit() override {
        Trial::audit();
        entry_.team.run_in_turn([&](uint32_t thread) {
            Worker &worker = *hands_[thread].worker;
            worker.enter(false);
            check(worker.is_arranged(living_.data(), share_of(thread)), true, "zones and parents");
            if (thread == 0) {
                check(worker.iterate(0, 1), NEWCOMER.mark * living_.size(), "a whole pass");
            }
            worker.leave();
        });
    }

private:
    void fill_with_newcomers(uint32_t thread) {
        Worker &worker = *hands_[thread].worker;
        const Range share = share_of(thread);
        const uint32_t newcomers[JOB] = {};
        for (uint32_t first = share.first; first < share.end(); first += JOB) {
            worker.enter(true);
            worker.spawn(newcomers, std::min(JOB, share.end() - first), &living_[first]);
            worker.leave();
        }
        worker.enter(true);
        worker.arrange(living_.data(), share);
        worker.leave();
    }

    uint64_t replace_some(Hand &hand, Range share) {
        const uint32_t deaths = std::max(share.count / CHURN_TURNOVER, UINT32_C(1));
        uint64_t replaced = 0;
        for (uint32_t done = 0; done < deaths; done += JOB) {
            hand.worker->enter(true);
            replaced += hand.worker->churn(living_.data(), share, std::min(JOB, deaths - done),
                                           hand.random);
            hand.worker->leave();
            if (collects_) {
                hand.worker->collect();
            }
        }
        return replaced;
    }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        const Range share = share_of(thread);
        Sample sample;
        for (uint32_t frame = 1;; frame++) {
            sample.operations += replace_some(hands_[thread], share);
            entry_.team.meet(thread);
            bool goes_on = false;
            if (thread == 0) {
                sample.tick_ns += end_frame();
                goes_on = frame % frames_ != 0 || clock_now_ns() < deadline_ns;
            }
            if (!entry_.team.meet(thread, goes_on)) {
                return sample;
            }
        }
    }

    uint64_t mark_at(uint32_t) const override { return NEWCOMER.mark; }

    const uint32_t frames_;
    const bool collects_;
};

struct Fifo final : Trial {
    explicit Fifo(const Entry &entry) : Trial(entry) { fill_shares(Order::RISING); }

    Sample work(uint32_t thread, uint64_t deadline_ns) override {
        Hand &hand = hands_[thread];
        const Range share = share_of(thread);
        return {repeat_until(deadline_ns, [&] {
            pick_next(hand, share, std::min(JOB, share.count / 4));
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

    uint64_t mark_at(uint32_t place) const override {
        uint32_t spawner = 0;
        while (place >= ring_of(spawner).first + ring_of(spawner).count) {
            spawner += 2;
        }
        const Range ring = ring_of(spawner);
        const bool is_taken =
            (place - ring.first + ring.count - hands_[spawner].cursor) % ring.count >=
            done_[spawner + 1].entities - done_[spawner].entities;
        return is_taken ? Trial::mark_at(place) : 0;
    }

    std::vector<Counter> done_;
};

} // namespace

std::unique_ptr<Trial> make_churn(const Trial::Entry &entry) {
    return std::make_unique<Churn>(entry, 1);
}

std::unique_ptr<Trial> make_churn_turnovers(const Trial::Entry &entry) {
    return std::make_unique<Churn>(entry, CHURN_TURNOVER);
}

std::unique_ptr<Trial> make_fifo(const Trial::Entry &entry) {
    return std::make_unique<Fifo>(entry);
}

std::unique_ptr<Trial> make_handoff(const Trial::Entry &entry) {
    return std::make_unique<Handoff>(entry);
}
