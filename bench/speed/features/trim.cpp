/* Trims after a peak of entities of 128 bytes, of which a scattered 1% survive. */
#include "../library/world.hpp"
#include "../resident.hpp"
#include "../studies.hpp"
#include "../trial.hpp"

namespace {

class Peak {
public:
    /** `handles` is as long as the peak, and belongs to the caller so that it is not measured. */
    explicit Peak(std::vector<Handle> &handles)
        : world_(config_for(static_cast<uint32_t>(handles.size()))), worker_(world_.add_worker()),
          handles_(handles), survivors_(static_cast<uint32_t>(handles.size() / 100)) {
        for (const uint32_t place : shuffled({0, static_cast<uint32_t>(handles.size())}, 1)) {
            spawn(place);
        }
    }

    void kill_most() {
        for (size_t place = survivors_; place < handles_.size(); place++) {
            must(entreg_kill(worker_, handles_[place]), "entreg_kill");
        }
        must(entreg_drain(worker_, nullptr), "entreg_drain");
    }

    /** A job a frame. */
    void replace_survivors() {
        for (uint32_t first = 0; first < survivors_; first += JOB) {
            const entreg_section section = entreg_enter(worker_);
            for (uint32_t place = first; place < std::min(first + JOB, survivors_); place++) {
                must(entreg_kill(worker_, handles_[place]), "entreg_kill");
                spawn(place);
            }
            entreg_leave(section);
            must(entreg_tick(worker_, FRAME_NS), "entreg_tick");
        }
        must(entreg_drain(worker_, nullptr), "entreg_drain");
    }

    /** Fails if the trim has damaged a survivor. */
    void trim() {
        entreg_pool_trim(worker_, world_.pool);
        const entreg_section section = entreg_enter(worker_);
        for (uint32_t place = 0; place < survivors_; place++) {
            const auto *payload =
                static_cast<const Payload *>(entreg_resolve(section, world_.pool, handles_[place]));
            if (!payload || payload->back().mark != entity_at(place).mark) {
                fail("trim: a survivor has the wrong payload");
            }
        }
        entreg_leave(section);
    }

    Sample trim_again() {
        return timed(1, [&] {
            if (entreg_pool_trim(worker_, world_.pool) != 0) {
                fail("trim: pages were given back twice");
            }
        });
    }

private:
    using Payload = std::array<Entity, 2>;

    static entreg_pool_config config_for(uint32_t size) {
        entreg_pool_config config = pool_for({size, 1});
        config.payload_size = sizeof(Payload);
        return config;
    }

    void spawn(uint32_t place) {
        const Payload payload = {entity_at(place), entity_at(place)};
        must(entreg_spawn(worker_, world_.pool, &payload, &handles_[place]), "entreg_spawn");
    }

    World world_;
    entreg_worker *worker_;
    std::vector<Handle> &handles_;
    uint32_t survivors_;
};

/** Resident memory after the second trim over that at the peak, the registry's included. */
double resident_share(uint32_t size) {
    std::vector<Handle> handles(size, ~ENTREG_NULL);
    const double before = resident_bytes();
    Peak peak(handles);
    const double at_peak = resident_bytes() - before;
    peak.kill_most();
    peak.trim();
    peak.replace_survivors();
    peak.trim();
    return (resident_bytes() - before) / at_peak;
}

/** The scattered survivors are the dearer case, since each page that they keep is looked at. */
void race_idle_trim(const Options &options, Report &report, const Topic &topic) {
    std::vector<Handle> handles(topic.setting.size);
    Peak peak(handles);
    peak.kill_most();
    peak.trim();
    report.race(topic, {contestant("nothing-new", options, [&] { return peak.trim_again(); })},
                options.rounds);
}

} // namespace

void study_trim(const Study &, const Options &options, Report &report) {
    for (const uint32_t size : spike_sizes(options)) {
        const Topic topic = {"trim", {size, 1}};
        const double share = in_child([&] { return resident_share(size); });
        Team(1).run([&](uint32_t) { race_idle_trim(options, report, topic); });
        report.add(topic, "second-trim", "resident_percent", 100 * share);
        print_table("  Once the survivors are replaced, a second trim leaves %.1f%% of the peak "
                    "resident.\n",
                    100 * share);
    }
}
