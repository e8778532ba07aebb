/* The time of single calls: kills, spawns and ticks under load, and the tick at rest. */
#include "studies.hpp"
#include "trial.hpp"
#include "world.hpp"

#include <cstdio>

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
    printf("  ");
    for (const auto &[suffix, share] : ranks) {
        const uint32_t value = quantile(times_ns, share);
        report.add(topic, name, (std::string(call) + suffix).c_str(), value);
        printf(" %7u", value);
    }
}

void compare_latencies(const Options &options, Report &report, Setting setting) {
    const Topic topic = {"latency", setting};
    printf("\nlatency, %s: p50, p99 and p99.9 in ns\n  %-14s %25s %25s %25s\n",
           describe(setting).c_str(), "", "kill", "spawn", "tick");
    Team team(setting.threads);
    std::vector<uint32_t> clock_ns;
    for (const Peer &peer : all_peers()) {
        if (!takes_part(peer, options) || !peer.only.empty() ||
            (setting.threads > 1 && !peer.has(THREAD_SAFE))) {
            continue;
        }
        /* By default 3,000 jobs, so that three ticks lie beyond p99.9. */
        Latency trial({"latency", peer, setting, team}, 200 * options.turn_ms);
        trial.measure(0); /* warms up the competitor, and the lists of times */
        trial.measure(0);
        trial.audit();
        printf("  %-14s", peer.name);
        print_percentiles(report, topic, peer.name, "kill", trial.times_ns(KILL));
        print_percentiles(report, topic, peer.name, "spawn", trial.times_ns(SPAWN));
        if (peer.kind == Kind::ENTREG) {
            print_percentiles(report, topic, peer.name, "tick", trial.times_ns(TICK));
        }
        putchar('\n');
        clock_ns = trial.times_ns(CLOCK);
    }
    printf("  Each includes about %u ns for reading the clock. A tick follows each job of thread "
           "0.\n",
           quantile(clock_ns, 0.5));
}

/** Its tick has nothing to do, but has had: some entities died and were recycled. */
Contestant idle_pool(const Options &options, uint32_t capacity_bits, uint32_t population) {
    entreg_pool_config config = pool_for({0, 0});
    config.capacity = UINT32_C(1) << capacity_bits;
    const auto world = std::make_shared<World>(config);
    entreg_worker *worker = world->add_worker();
    const std::vector<Handle> handles = world->populate(worker, population + JOB);
    entreg_kill_many(worker, handles.data(), JOB, nullptr);
    must(entreg_drain(worker, nullptr), "entreg_drain");

    const std::string name = std::to_string(population) + "-of-2^" + std::to_string(capacity_bits);
    return contestant(name, options, [world, worker] {
        constexpr uint32_t TICKS = 1000;
        return timed(TICKS, [&] {
            for (uint32_t tick = 0; tick < TICKS; tick++) {
                must(entreg_tick(worker, FRAME_NS), "entreg_tick");
            }
        });
    });
}

} // namespace

void study_latency(const Options &options, Report &report) {
    for (const uint32_t size : options.sizes_or(std::array{USUAL_SIZE})) {
        for (const uint32_t threads : options.threads) {
            if (is_workable({size, threads})) {
                compare_latencies(options, report, {size, threads});
            }
        }
    }
}

void study_idle_tick(const Options &options, Report &report) {
    const uint32_t most = options.sizes_or(std::array{UINT32_C(1000000)}).back();
    std::vector<Contestant> pools;
    for (const uint32_t capacity_bits : {12U, 16U, 20U, 26U}) {
        pools.push_back(idle_pool(options, capacity_bits, 0));
        pools.push_back(
            idle_pool(options, capacity_bits, std::min(most, (UINT32_C(7) << capacity_bits) / 8)));
    }
    Team(1).run([&](uint32_t) { report.race({"idle", {most, 1}}, pools, options.rounds); });
}
