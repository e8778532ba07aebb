/* The time of single calls: kills, spawns and ticks under load, and the tick at rest. */
#include "library/library.hpp"
#include "studies.hpp"
#include "trial.hpp"

namespace {

enum Call { KILL, SPAWN, TICK, CLOCK, CALLS };
using Times = std::array<std::vector<uint32_t>, CALLS>;

/** Random kills and spawns, with the clock read after each call. After each job, thread 0 ticks
 *  and the others collect. */
class Latency final : public Trial {
public:
    Latency(const Entry &entry, uint32_t jobs)
        : Trial(entry), jobs_(jobs), times_ns_(entry.setting.threads) {
        fill_shares(Order::SHUFFLED);
    }

    /** Of the last measure. */
    std::vector<uint32_t> times_ns(Call call) const {
        std::vector<uint32_t> all;
        for (const Times &times : times_ns_) {
            all.insert(all.end(), times[call].begin(), times[call].end());
        }
        return all;
    }

private:
    Sample work(uint32_t thread, uint64_t) override {
        Hand &hand = hands_[thread];
        Times times = std::move(times_ns_[thread]); /* away from the other threads' cache lines */
        for (std::vector<uint32_t> &list : times) {
            list.clear();
        }
        uint64_t last_ns = 0;
        const auto lap = [&](Call call) {
            const uint64_t now_ns = clock_now_ns();
            times[call].push_back(static_cast<uint32_t>(now_ns - last_ns));
            last_ns = now_ns;
        };
        for (uint32_t job = 0; job < jobs_; job++) {
            pick_random(hand, share_of(thread));
            uint32_t won = 0;
            hand.worker->enter(true);
            last_ns = clock_now_ns();
            for (uint32_t at = 0; at < hand.count; at++) {
                won += hand.worker->kill(&hand.victims[at], 1);
                lap(KILL);
                hand.worker->spawn(&hand.places[at], 1, &hand.spawned[at]);
                lap(SPAWN);
            }
            lap(CLOCK);
            hand.worker->leave();
            check(won, hand.count, "the kills won");
            keep_spawned(hand);
            if (thread == 0) {
                last_ns = clock_now_ns();
                hand.worker->tick();
                lap(TICK);
            } else {
                hand.worker->collect();
            }
        }
        times_ns_[thread] = std::move(times);
        return {};
    }

    uint32_t jobs_;
    std::vector<Times> times_ns_;
};

void print_percentiles(Report &report, const Topic &topic, const char *name, const char *call,
                       std::vector<uint32_t> times_ns) {
    static const std::pair<const char *, double> ranks[] = {
        {"_p50_ns", 0.5}, {"_p99_ns", 0.99}, {"_p99.9_ns", 0.999}};
    print_table("  ");
    for (const auto &[suffix, share] : ranks) {
        const uint32_t value = quantile(times_ns, share);
        report.add(topic, name, (std::string(call) + suffix).c_str(), value);
        print_table(" %7u", value);
    }
}

void compare_latencies(const Options &options, Report &report, Setting setting) {
    const Topic topic = {"latency", setting};
    print_table("\nlatency, %s: p50, p99 and p99.9 in ns\n  %-14s %25s %25s %25s\n",
                describe(setting).c_str(), "", "kill", "spawn", "tick");
    Team team(setting.threads);
    std::vector<uint32_t> clock_ns;
    for (const Peer &peer : all_peers()) {
        if (!takes_part(peer, options) || peer.only ||
            (setting.threads > 1 && !peer.has(THREAD_SAFE))) {
            continue;
        }
        /* By default 3,000 jobs, so that three ticks lie beyond p99.9. */
        Latency trial({"latency", peer, setting, team}, 200 * options.turn_ms);
        trial.measure(0); /* warms up the competitor, and the lists of times */
        trial.measure(0);
        trial.audit();
        print_table("  %-14s", peer.name);
        print_percentiles(report, topic, peer.name, "kill", trial.times_ns(KILL));
        print_percentiles(report, topic, peer.name, "spawn", trial.times_ns(SPAWN));
        if (peer.is_entreg()) {
            print_percentiles(report, topic, peer.name, "tick", trial.times_ns(TICK));
        }
        print_table("\n");
        clock_ns = trial.times_ns(CLOCK);
    }
    for (const std::string call : {"kill", "spawn", "tick"}) {
        const std::string metric = call + "_p50_ns";
        const auto ours = report.find(topic, "entreg", metric.c_str());
        const auto base = report.find(topic, "base", metric.c_str());
        if (ours && base) {
            print_table("  %s, p50: base's time / entreg's is %.2f\n", call.c_str(), *base / *ours);
        }
    }
    print_table(
        "  Each includes about %u ns for reading the clock. A tick follows each job of thread "
        "0.\n",
        quantile(clock_ns, 0.5));
}

void add_idle_pools(const Options &options, std::vector<Contestant> &field, uint32_t capacity_bits,
                    uint32_t population) {
    const uint32_t capacity = UINT32_C(1) << capacity_bits;
    const std::string name = std::to_string(population) + "-of-2^" + std::to_string(capacity_bits);
    field.push_back(contestant(name, options, bench_library.idle_ticks(capacity, population)));
    if (const Library *base = base_library()) {
        field.push_back(
            contestant("base-" + name, options, base->idle_ticks(capacity, population)));
    }
}

} // namespace

void study_latency(const Study &, const Options &options, Report &report) {
    for (const uint32_t size : options.sizes_or({USUAL_SIZE})) {
        for (const uint32_t threads : options.threads) {
            if (is_workable({size, threads})) {
                compare_latencies(options, report, {size, threads});
            }
        }
    }
}

void study_idle_tick(const Study &, const Options &options, Report &report) {
    const uint32_t most = options.sizes_or({UINT32_C(1000000)}).back();
    std::vector<Contestant> pools;
    for (const uint32_t capacity_bits : {12U, 16U, 20U, 26U}) {
        add_idle_pools(options, pools, capacity_bits, 0);
        add_idle_pools(options, pools, capacity_bits,
                       std::min(most, (UINT32_C(7) << capacity_bits) / 8));
    }
    Team(1).run([&](uint32_t) { report.race({"idle", {most, 1}}, pools, options.rounds); });
    double slowest_ns = 0;
    for (const Contestant &pool : pools) {
        if (pool.name.rfind("base", 0) != 0) {
            slowest_ns =
                std::max(slowest_ns, report.find({"idle", {most, 1}}, pool.name, "ns").value_or(0));
        }
    }
    report.add({"idle", {most, 1}}, "slowest", "ns", slowest_ns);
}
