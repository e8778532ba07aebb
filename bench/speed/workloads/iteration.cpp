/* The workload that visits every entity. */
#include "makers.hpp"

namespace {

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

    uint64_t mark_at(uint32_t place) const override {
        return place >= dead_ ? Trial::mark_at(place) : 0;
    }

    uint32_t dead_;
    std::vector<uint64_t> checksums_;
};

} // namespace

std::unique_ptr<Trial> make_iteration(const Trial::Entry &entry) {
    return std::make_unique<Iteration>(entry);
}
