/* The workloads that read a list of handles. */
#include "makers.hpp"

namespace {

/** A trial with a list of handles to read, in random order, and the checksum of each job of it. */
class Targets : public Trial {
protected:
    Targets(const Entry &entry, std::optional<Consumer> batch_consumer)
        : Trial(entry), batch_consumer_(batch_consumer), aimed_(entry.setting.size),
          is_stale_(entry.setting.size) {}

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
        const uint64_t checksum = batch_consumer_
                                      ? worker.read_batch(*batch_consumer_, handles, JOB)
                                      : worker.read(handles, JOB);
        worker.leave();
        check(checksum, checksums_[job], "a job of reads");
        return JOB;
    }

private:
    void add_target(uint32_t place) {
        const Entity entity = entity_at(place);
        if (!is_stale_[place]) {
            checksums_[targets_.size() / JOB] +=
                with_consumer(batch_consumer_.value_or(Consumer::LIGHT),
                              [&](auto value) { return value(entity); });
        }
        targets_.push_back(is_stale_[place] && entry_.peer.has(NEEDS_NULLS) ? 0 : aimed_[place]);
    }

    std::optional<Consumer> batch_consumer_;
    std::vector<Handle> aimed_, targets_;
    std::vector<bool> is_stale_;
    std::vector<uint64_t> checksums_;
};

/** Every thread goes round the one list of targets, each from a different point. */
class Reads : public Targets {
public:
    Reads(const Entry &entry, Reading reading) : Targets(entry, reading.batch_consumer) {
        entry.team.run_on(0, [&] {
            fill(hands_[0], everyone(), Order::SHUFFLED);
            aim(hands_[0], everyone(), reading.some_stale ? short_lived(everyone()) : Range{0, 0});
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

/** Thread 0 keeps replacing the short-lived, whose slots lie among those that the rest read. */
struct ReadsBesideWriter final : Reads {
    explicit ReadsBesideWriter(const Entry &entry) : Reads(entry, {true, std::nullopt}) {}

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

/** Every entity reads a target; after a barrier every one is updated, and some of the short-lived
 *  are replaced; after another comes the tick. */
class Frame final : public Targets {
public:
    explicit Frame(const Entry &entry) : Targets(entry, Consumer::MEDIUM) {
        fill_shares(Order::RISING);
        entry.team.run_in_turn([&](uint32_t thread) {
            aim(hands_[thread], share_of(thread), short_lived(share_of(thread)));
        });
        list_targets();
        marks_below_.push_back(0);
        for (uint32_t place = 0; place < entry.setting.size; place++) {
            marks_below_.push_back(marks_below_.back() + entity_at(place).mark);
        }
        begin_frames();
        for (uint32_t frame = 0; entry.setting.features != 0 && frame < DELAY_FRAMES + 2; frame++) {
            measure(0); /* until the first dead have come back */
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
            for (uint32_t left = std::max(share.count / FRAME_TURNOVER, UINT32_C(1)); left != 0;
                 left -= hand.count) {
                pick_random(hand, short_lived(share), left);
                replace_picked(hand);
                hand.worker->collect();
            }
            entry_.team.meet(thread);
            if (thread == 0) {
                sample.tick_ns += end_frame();
                first_job_ = (first_job_ + jobs) % target_jobs();
            }
            sample.operations += share.count;
        } while (entry_.team.meet(thread, clock_now_ns() < deadline_ns));
        return sample;
    }

    uint32_t first_job_ = 0;
    std::vector<uint64_t> marks_below_;
};

} // namespace

std::unique_ptr<Trial> make_reads(const Trial::Entry &entry, Reading reading) {
    return std::make_unique<Reads>(entry, reading);
}

std::unique_ptr<Trial> make_reads_beside_writer(const Trial::Entry &entry) {
    return std::make_unique<ReadsBesideWriter>(entry);
}

std::unique_ptr<Trial> make_frame(const Trial::Entry &entry) {
    return std::make_unique<Frame>(entry);
}
