/* What a spike in the population leaves behind: slower passes, and larger snapshots. */
#include "../library/world.hpp"
#include "../studies.hpp"
#include "../team.hpp"

namespace {

/** The survivors are the first to be spawned, or lie evenly among all the slots of the peak. */
enum class Survivors { NEIGHBOURS, SCATTERED };

class Aftermath {
public:
    Aftermath(uint32_t peak, uint32_t survivors, Survivors where)
        : world_(pool_for({peak, 1})), worker_(world_.add_worker()) {
        const std::vector<Handle> handles = world_.populate(worker_, peak);
        const uint32_t step = where == Survivors::SCATTERED ? peak / survivors : 1;
        for (uint32_t place = 0; place < peak; place++) {
            if (place % step == 0 && place / step < survivors) {
                marks_ += entity_at(place).mark;
            } else {
                must(entreg_kill(worker_, handles[place]), "entreg_kill");
            }
        }
        must(entreg_drain(worker_, nullptr), "entreg_drain");
    }

    Sample passes() const {
        constexpr uint32_t PASSES = 100;
        return timed(PASSES, [&] {
            for (uint32_t done = 0; done < PASSES; done++) {
                pass();
            }
        });
    }

    /** Fails unless the snapshot brings the survivors back. */
    size_t snapshot_bytes() const {
        size_t bytes = 0;
        entreg_save(worker_, nullptr, 0, &bytes, nullptr);
        std::vector<char> snapshot(bytes);
        must(entreg_save(worker_, snapshot.data(), bytes, &bytes, nullptr), "entreg_save");
        must(entreg_restore(worker_, snapshot.data(), bytes, nullptr), "entreg_restore");
        pass();
        return bytes;
    }

private:
    void pass() const {
        const entreg_section section = entreg_enter(worker_);
        uint64_t marks = 0;
        for (entreg_iter iter = entreg_iterate(section, world_.pool, 0, UINT32_MAX);
             entreg_next(&iter);) {
            marks += static_cast<const Entity *>(iter.payload)->mark;
        }
        entreg_leave(section);
        if (marks != marks_) {
            fail("spike: a pass has the wrong checksum");
        }
    }

    World world_;
    entreg_worker *worker_;
    uint64_t marks_ = 0;
};

void measure_spike(const Options &options, Report &report, uint32_t peak) {
    const Topic topic = {"spike", {peak, 1}};
    const Aftermath no_spike(100, 100, Survivors::NEIGHBOURS);
    const Aftermath neighbours(peak, 100, Survivors::NEIGHBOURS);
    const Aftermath scattered(peak, 100, Survivors::SCATTERED);
    report.race(topic,
                {contestant("no-spike", options, [&] { return no_spike.passes(); }),
                 contestant("neighbours", options, [&] { return neighbours.passes(); }),
                 contestant("scattered", options, [&] { return scattered.passes(); })},
                options.rounds);
    for (const auto &[name, where] :
         {std::pair{"neighbours", Survivors::NEIGHBOURS}, {"scattered", Survivors::SCATTERED}}) {
        const size_t bytes = Aftermath(peak, 1000, where).snapshot_bytes();
        report.add(topic, name, "snapshot_kb", static_cast<double>(bytes) / 1000);
        print_table("  A snapshot of 1,000 survivors, %s, has %s bytes.\n", name,
                    with_commas(bytes).c_str());
    }
}

} // namespace

void study_spike(const Study &, const Options &options, Report &report) {
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : spike_sizes(options)) {
            measure_spike(options, report, size);
        }
    });
}
