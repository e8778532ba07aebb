/* Memory: what a pool asks for beside its payloads, and what is resident. */
#include "common/random.h"
#include "library/world.hpp"
#include "resident.hpp"
#include "studies.hpp"
#include "workloads/makers.hpp"

#include <cstdlib>

namespace {

/** All that the pool asks of its allocator, but for the payloads, over its capacity. */
double bookkeeping_bytes(entreg_pool_config pool_config, entreg_config config) {
    size_t last_bytes = 0; /* the pool's block comes after the registry's */
    const entreg_allocator counting = {
        [](void *context, size_t bytes, size_t alignment) {
            *static_cast<size_t *>(context) = bytes;
            return aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
        },
        [](void *, void *block, size_t, size_t) { free(block); }, &last_bytes, false};
    config.allocator = &counting;
    const World world(pool_config, config);
    return static_cast<double>(last_bytes) / pool_config.capacity - sizeof(Entity);
}

void report_bookkeeping(Report &report, const Topic &topic) {
    const auto row = [&](const char *name, const entreg_pool_config &pool_config,
                         const entreg_config &config) {
        const double bytes = bookkeeping_bytes(pool_config, config);
        report.add(topic, name, "bytes_per_slot", bytes);
        print_table("    %-14s %7.2f\n", name, bytes);
    };
    entreg_pool_config plain = pool_for(topic.setting);
    plain.capacity = topic.setting.size;
    entreg_pool_config holds = plain, zones = plain;
    holds.holds = true;
    zones.max_loaded_zones = plain.capacity / 100;
    entreg_config lanes{};
    lanes.lanes = 64;

    print_table("  bookkeeping at that capacity, in bytes a slot\n");
    row("plain", plain, {});
    row("holds", holds, {});
    row("zones", zones, {});
    row("64-lanes", plain, lanes);
}

/** STEADY stays with one worker. DRIFTING passes from each worker to the next by random deaths,
 *  and JUMPING all dies before the next worker spawns it again. */
enum class Motion { STEADY, DRIFTING, JUMPING };

/** Resident memory, the registry's included, over the payloads of the most slots ever taken. */
double resident_ratio(uint32_t size, Motion motion) {
    constexpr uint32_t WORKERS = 8;
    std::vector<Handle> living(size, ~ENTREG_NULL);
    const double before = resident_bytes();

    entreg_pool_config config = pool_for({size, 1});
    config.capacity = ENTREG_MAX_CAPACITY; /* so that nothing but the library's thrift limits it */
    World world(config);
    std::array<entreg_worker *, WORKERS> workers;
    std::generate(workers.begin(), workers.end(), [&] { return world.add_worker(); });

    uint32_t peak = 0;
    uint64_t random = 1;
    for (uint32_t stage = 0; stage <= WORKERS; stage++) {
        entreg_worker *worker = workers[motion == Motion::STEADY ? 0 : stage % WORKERS];
        const bool afresh = stage == 0 || motion == Motion::JUMPING;
        if (afresh) {
            must(entreg_pool_clear(worker, world.pool), "entreg_pool_clear");
            must(entreg_tick(worker, FRAME_NS), "entreg_tick");
        }
        for (uint32_t first = 0; first < size; first += JOB) {
            const entreg_section section = entreg_enter(worker);
            for (uint32_t at = first; at < std::min(first + JOB, size); at++) {
                const uint32_t place = afresh ? at : random_below(&random, size);
                if (!afresh) {
                    must(entreg_kill(worker, living[place]), "entreg_kill");
                }
                living[place] = world.spawn(worker, place);
            }
            entreg_leave(section);
            peak = std::max(peak, config.capacity - world.stats().free);
            entreg_collect(worker, SIZE_MAX);
        }
    }
    return (resident_bytes() - before) / (static_cast<double>(peak) * sizeof(Entity));
}

void report_motions(Report &report, const Topic &topic) {
    print_table(
        "  resident / payloads of the peak of taken slots, with 8 workers and 2^26 slots\n");
    for (const auto &motion : {std::pair{"steady", Motion::STEADY},
                               {"drifting", Motion::DRIFTING},
                               {"jumping", Motion::JUMPING}}) {
        const double ratio =
            in_child([&] { return resident_ratio(topic.setting.size, motion.second); });
        report.add(topic, motion.first, "resident_percent", 100 * ratio);
        print_table("    %-14s %7.2f\n", motion.first, ratio);
    }
}

double resident_bytes_each(const Peer &peer, Setting setting) {
    Team team(1);
    team.run([](uint32_t) {}); /* its thread has started */
    const double before = resident_bytes();
    const std::unique_ptr<Trial> trial = make_churn({"resident", peer, setting, team});
    for (uint32_t frame = 0; frame < CHURN_TURNOVER; frame++) {
        trial->measure(0);
    }
    trial->audit();
    return (resident_bytes() - before) / setting.size - sizeof(Handle); /* the list of the living */
}

/** The peers have no features. */
void report_resident(const Options &options, Report &report, const Topic &topic) {
    print_table("\n%s, %s entities of 64 bytes\n", topic.workload.c_str(),
                with_commas(topic.setting.size).c_str());
    for (const Peer &peer : all_peers()) {
        if (takes_part(peer, options) && is_affordable(peer, topic.setting.size, options) &&
            !peer.only && (topic.setting.features == 0 || peer.is_entreg())) {
            const double bytes = in_child([&] { return resident_bytes_each(peer, topic.setting); });
            report.add(topic, peer.name, "bytes_each", bytes);
            print_table("  %-14s %7.1f\n", peer.name, bytes);
        }
    }
}

double empty_pool_mib() {
    const double before = resident_bytes();
    World world(pool_for({ENTREG_MAX_CAPACITY, 1}));
    must(entreg_tick(world.add_worker(), FRAME_NS), "entreg_tick");
    return (resident_bytes() - before) / (1 << 20);
}

} // namespace

void study_memory(const Study &, const Options &options, Report &report) {
    for (const uint32_t size : usual_sizes(options)) {
        const Topic topic = {"memory", {size, 1}};
        print_table("\nmemory, %s entities\n", with_commas(size).c_str());
        report_bookkeeping(report, topic);
        report_motions(report, topic);
    }
    const double mib = in_child(empty_pool_mib);
    report.add({"memory", {usual_sizes(options).front(), 1}}, "empty", "resident_kib", 1024 * mib);
    print_table("\nA registry with an empty pool of 2^26 slots has %.3f MiB resident.\n", mib);
}

template <unsigned FEATURES>
void study_resident(const Study &study, const Options &options, Report &report) {
    for (const uint32_t size : usual_sizes(options)) {
        report_resident(options, report, {study.name, {size, 1, FEATURES}});
    }
}

template Studier study_resident<0>;
template Studier study_resident<ALL_THREE>;
template Studier study_resident<EVERYTHING>;
