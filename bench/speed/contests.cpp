/* Races the competitors in each workload, at each size and number of threads. */
#include "library/library.hpp"
#include "studies.hpp"
#include "trial.hpp"

#include <map>

bool is_workable(Setting setting) {
    const bool enough = setting.size / setting.threads >= 16;
    if (!enough) {
        print_table("\nSkipped %s: each thread needs 16 entities.\n", describe(setting).c_str());
    }
    return enough;
}

namespace {

/** Up to this size, much of a store stays in the caches. */
constexpr uint32_t CACHED_SIZE = 8 * USUAL_SIZE;

class Contests {
public:
    Contests(const Options &options, Report &report) : options_(options), report_(report) {}

    void run(const Workload &workload) {
        print_title(workload.name, workload.about);
        if (workload.has(Workload::NEEDS_COMPILER) && !bench_library.array_pass(workload.variant)) {
            print_table("  %-17s SKIPPED, since its compiler is not installed\n", workload.name);
            return;
        }
        for (const uint32_t size : sizes_of(workload)) {
            for (const uint32_t threads : options_.threads) {
                const Setting setting = {size, threads, workload.features, workload.variant};
                if (workload.admits(all_peers().front(), threads) &&
                    is_affordable(workload, setting) && is_workable(setting)) {
                    race_all(workload, setting);
                }
            }
        }
    }

private:
    std::vector<uint32_t> sizes_of(const Workload &workload) const {
        std::vector<uint32_t> sizes = usual_sizes(options_);
        if (options_.sizes.empty() && !workload.has(Workload::NOT_SMALL)) {
            sizes.insert(sizes.begin(), 4096);
        }
        if (options_.sizes.empty() && workload.has(Workload::LARGE) && !options_.quick) {
            sizes.push_back(10000000);
        }
        return sizes;
    }

    /** At the largest size, filling takes most of the time. So a default run keeps there to one
     *  thread, and to two for kills and spawns. */
    bool is_affordable(const Workload &workload, Setting setting) const {
        const uint32_t most_threads = workload.changes() ? 2 : 1;
        return setting.size <= LARGE_SIZE || !options_.sizes.empty() ||
               setting.threads <= std::max(most_threads, options_.threads.front());
    }

    /** The contestant keeps its trial alive. */
    Contestant enter(const Workload &workload, const Peer &peer, Setting setting) {
        Team &team = teams_.try_emplace(setting.threads, setting.threads).first->second;
        const std::shared_ptr<Trial> trial(
            workload.make({workload.name, peer, setting, team}).release(), [](Trial *done) {
                done->audit();
                delete done;
            });
        const bool changes = workload.changes();
        trial->warm_up((changes ? 10 : 1) * options_.turn_ns());
        /* A lead-in brings back what the last contestant pushed out of the caches. It is left out
         * where it would recycle, untimed, the dead that liburcu held back in the last turn. */
        const bool lags = peer.has(USES_CALL_RCU) && changes;
        const bool fits_caches = setting.size <= CACHED_SIZE;
        const uint64_t lead_in_ns = fits_caches && !lags ? options_.turn_ns() / 8 : 0;
        if (lags) { /* its memory must first grow to hold them */
            trial->measure(2 * options_.turn_ns());
            trial->settle();
        }
        return {peer.name, [trial, lead_in_ns, turn_ns = options_.turn_ns()] {
                    if (lead_in_ns != 0) {
                        trial->measure(lead_in_ns);
                    }
                    const Sample sample = trial->measure(turn_ns);
                    trial->settle();
                    return sample;
                }};
    }

    void race_all(const Workload &workload, Setting setting) {
        const Topic topic = {workload.name, setting};
        const Peer &entreg = all_peers().front();
        const bool large = setting.size > LARGE_SIZE;

        std::vector<Contestant> field = {enter(workload, entreg, setting)};
        const auto add = [&](Contestant contestant) {
            field.push_back(std::move(contestant));
            if (large) {
                report_.race(topic, field, options_.rounds);
                field.pop_back();
            }
        };
        std::string left_out;
        for (const Peer &peer : all_peers()) {
            if (&peer == &entreg || !takes_part(peer, options_) ||
                !workload.admits(peer, setting.threads)) {
                continue;
            }
            if (!::is_affordable(peer, setting.size, options_)) {
                left_out += std::string(" ") + peer.name;
                continue;
            }
            add(enter(workload, peer, setting));
        }
        if (!report_.find(topic, entreg.name, "ns")) {
            report_.race(topic, field, options_.rounds);
        }
        if (!left_out.empty()) {
            print_table("  Left out at this size, unless --peers names them:%s\n",
                        left_out.c_str());
        }
    }

    const Options &options_;
    Report &report_;
    std::map<uint32_t, Team> teams_;
};

} // namespace

void run_contests(const Options &options, Report &report) {
    Contests contests(options, report);
    for (const Workload &workload : all_workloads()) {
        if (is_chosen(options.workloads, workload.name)) {
            contests.run(workload);
        }
    }
}
