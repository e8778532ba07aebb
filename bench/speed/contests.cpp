/* Races the competitors in each workload, at each size and number of threads. */
#include "studies.hpp"
#include "trial.hpp"

#include <cstdio>
#include <map>

bool is_workable(Setting setting) {
    const bool enough = setting.size / setting.threads >= 16;
    if (!enough) {
        printf("\nSkipped %s: each thread needs 16 entities.\n", describe(setting).c_str());
    }
    return enough;
}

namespace {

class Contests {
public:
    Contests(const Options &options, Report &report) : options_(options), report_(report) {}

    void run(const Workload &workload) {
        print_title(workload.name, workload.about);
        for (const uint32_t size : options_.sizes_or(USUAL_SIZES)) {
            std::vector<uint32_t> counts = options_.threads;
            if (size > LARGE_SIZE && options_.sizes.empty()) { /* filling takes most of the time */
                counts.resize(workload.has(Workload::LARGE) ? 1 : 0);
                printf("\nAt %s entities this %s, unless --sizes names that size.\n",
                       with_commas(size).c_str(),
                       counts.empty() ? "is left out" : "runs on the fewest threads only");
            }
            for (const uint32_t threads : counts) {
                if (workload.admits(all_peers().front(), threads) && is_workable({size, threads})) {
                    race_all(workload, {size, threads});
                }
            }
        }
    }

private:
    /** The contestant keeps its trial alive. */
    Contestant enter(const Workload &workload, const Peer &peer, Setting setting) {
        Team &team = teams_.try_emplace(setting.threads, setting.threads).first->second;
        const std::shared_ptr<Trial> trial(
            workload.make({workload.name, peer, setting, team}).release(), [](Trial *done) {
                done->audit();
                delete done;
            });
        const bool changes = (workload.shared_abilities & SHARES_CHANGES) != 0;
        trial->warm_up((changes ? 10 : 1) * options_.turn_ns());
        /* A lead-in brings back what the last contestant pushed out of the caches. It is left out
         * where it would recycle, untimed, the dead that liburcu held back in the last turn. */
        const bool lags = peer.has(USES_CALL_RCU) && changes;
        const bool fits_caches = setting.size <= 8 * USUAL_SIZE;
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
        if (setting.threads > 1 && setting.size <= USUAL_SIZE && workload.admits(entreg, 1)) {
            field.push_back({ALONE, enter(workload, entreg, {setting.size, 1}).run});
        }
        std::string left_out;
        for (const Peer &peer : all_peers()) {
            if (&peer == &entreg || !takes_part(peer, options_) ||
                !workload.admits(peer, setting.threads)) {
                continue;
            }
            if (large && options_.peers.empty() && !peer.has(RUNS_LARGE)) {
                left_out += std::string(" ") + peer.name;
                continue;
            }
            field.push_back(enter(workload, peer, setting));
            if (large) {
                report_.race(topic, field, options_.rounds);
                field.pop_back();
            }
        }
        if (!report_.find(topic, entreg.name, "ns")) {
            report_.race(topic, field, options_.rounds);
        }
        if (!left_out.empty()) {
            printf("  Left out at this size, unless --peers names them:%s\n", left_out.c_str());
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
