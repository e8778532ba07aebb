/* The tables of the README and of docs/performance.md. */
#include "markdown.hpp"
#include "studies.hpp"
#include "team.hpp"

namespace {

struct Race {
    const char *label, *workload;
    bool is_headline;
};

constexpr Race RACES[] = {
    {"Resolve", "resolve", true},
    {"Resolve, 25% stale", "stale", false},
    {"Resolve beside a writer, 25% stale", "readers", true},
    {"Batch resolve, 25% stale", "batch", true},
    {"Kill and spawn", "churn", true},
    {"Kill and spawn, oldest first", "fifo", false},
    {"Spawn on one thread, kill on another", "handoff", false},
    {"Iterate, 7/8 full", "iterate", false},
    {"A whole frame, per entity", "frame", true},
    {"The same with a finalizer, a delay and a journal", "frame-features", true},
};

/** These have a column of their own. */
constexpr std::array STRONG_PEERS = {"lockfree", "lockfree-batch", "rwlock-job",
                                     "rwlock-job-batch"};

constexpr std::pair<const char *, const char *> POOLS[] = {
    {"No feature", "churn"},
    {"No feature, outside a section", "churn-outside"},
    {"A finalizer", "churn-finalizer"},
    {"A delay and a finalizer", "churn-delay"},
    {"A journal", "churn-journal"},
    {"A finalizer, a delay and a journal", "churn-three"},
    {"Parents", "churn-parents"},
    {"Zones", "churn-zones"},
    {"Lanes", "churn-lanes"},
    {"All of these", "churn-everything"},
};

class Figures : Measures {
public:
    Figures(const Options &options, const Report &report)
        : Measures(report), options_(options), report_(report),
          size_(options.sizes_or({USUAL_SIZE}).front()) {}

    void print() const {
        if (!options_.names_workloads) {
            begin_part("<!-- For README.md -->");
            headline();
        }
        begin_part("<!-- For docs/performance.md -->");
        against_peers();
        leads();
        features();
        calls();
        against_limits();
        latency();
        memory();
        estimate();
    }

private:
    using Cell = std::function<std::string(uint32_t size)>;

    /** Adds these cells and one for each size, unless all of those are empty. */
    void add_by_size(Table &table, const Cells &labels, const Cell &cell) const {
        const Cells cells = by_size(labels, cell);
        if (cells != by_size(labels, [](uint32_t) { return ""; })) {
            table.add(cells);
        }
    }

    /** A row of `name`'s time over `other`'s, on one thread. */
    void add_ratios(Table &table, const Cells &labels, const char *workload, const char *name,
                    const char *other) const {
        add_by_size(table, labels, [&](uint32_t size) {
            return format_ratio(ratio(workload, 1, name, other)(size));
        });
    }

    /** The times of entreg and of the strong peers. The least of the row is in bold. */
    Cells times(const Topic &topic, Cells cells) const {
        cells.push_back(time_of(topic, "entreg"));
        for (const char *name : STRONG_PEERS) {
            cells.push_back(time_of(topic, name));
        }
        return cells;
    }

    std::string time_of(const Topic &topic, const std::string &name) const {
        const std::string peer = report_.peers_by_speed(topic).front();
        const bool is_best = name == (report_.find(topic, peer, "ratio") < 1 ? peer : "entreg");
        const std::string time = format_figure(report_.find(topic, name, "ns"));
        return is_best ? "**" + time + "**" : time;
    }

    /** entreg's rate over the strongest peer's, and that peer. */
    std::string lead(const Topic &topic, const char *name = "entreg") const {
        const std::vector<std::string> peers = report_.peers_by_speed(topic);
        const Measured lead =
            peers.empty() ? std::nullopt : report_.time_ratio(topic, peers[0], name);
        return lead ? format_ratio(lead) + " (" + label_of(peers[0]) + ')' : "";
    }

    void headline() const {
        const uint32_t threads = options_.threads.back();
        Table table("",
                    "Nanoseconds for each operation, on " + describe_threads(threads) + ", with " +
                        with_commas(size_) +
                        " entities of 64 bytes. The lock-free baseline is a specialised slot map "
                        "of our own. The lock per job is a slot map that is locked once for 256 "
                        "operations. Where entreg uses its batch call, each of them also runs with "
                        "a prefetching loop written by hand.",
                    {"", "entreg", "Lock-free baseline", "Prefetching", "Lock per job",
                     "Prefetching", "entreg's rate over the strongest peer's"});
        for (const Race &race : RACES) {
            const Topic topic = {race.workload, {size_, threads}};
            if (race.is_headline && !lead(topic).empty()) {
                Cells cells = times(topic, {race.label});
                cells.push_back(lead(topic));
                table.add(cells);
            }
        }
        table.print();
    }

    std::string best_of_the_others(const Topic &topic) const {
        for (const std::string &name : report_.peers_by_speed(topic)) {
            if (std::count(STRONG_PEERS.begin(), STRONG_PEERS.end(), name) == 0) {
                return time_of(topic, name) + ", " + label_of(name);
            }
        }
        return "";
    }

    void against_peers() const {
        Table table("## Against thread-safe peers",
                    "Nanoseconds of wall time for each operation, over all threads, at " +
                        with_commas(size_) +
                        " entities. A column headed Prefetching is the peer to its left with a "
                        "batch loop written by hand.",
                    {"Workload", "Threads", "entreg", "Lock-free baseline", "Prefetching",
                     "Lock per job", "Prefetching", "Best of the others"});
        for (const Race &race : RACES) {
            for (const uint32_t threads : options_.threads) {
                const Topic topic = {race.workload, {size_, threads}};
                if (!lead(topic).empty()) {
                    Cells cells = times(topic, {race.label, format_threads(threads)});
                    cells.push_back(best_of_the_others(topic));
                    table.add(cells);
                }
            }
        }
        table.print();
    }

    void leads() const {
        Table table("",
                    "By size, as entreg's rate over the strongest peer's. Above 1, entreg is "
                    "faster.",
                    by_size({"Workload", "Threads"}, with_commas));
        const auto add = [&](const char *label, const char *workload, const char *name) {
            for (const uint32_t threads : options_.threads) {
                add_by_size(table, {label, format_threads(threads)}, [&](uint32_t size) {
                    return lead({workload, {size, threads}}, name);
                });
            }
        };
        for (const Race &race : RACES) {
            if (race.is_headline) {
                add(race.label, race.workload, "entreg");
            }
        }
        add("Kill and spawn in batches", "churn-many", "entreg-many");
        add("Batch resolve without AVX-512", "batch", "entreg-portable");
        add("A whole frame without AVX-512", "frame", "entreg-portable");
        table.print();
    }

    void features() const {
        Table table("## What features cost",
                    "Nanoseconds for a kill and a spawn, and in brackets the part that is in the "
                    "tick. Each figure after a slash is the base commit's.",
                    by_size({"The pool has", "Threads"}, with_commas));
        const auto add = [&](const char *label, const char *workload, const char *name) {
            for (const uint32_t threads : options_.threads) {
                add_by_size(table, {label, format_threads(threads)}, [&](uint32_t size) {
                    const Topic topic = {workload, {size, threads}};
                    const std::string base = time_and_tick(topic, "base");
                    return time_and_tick(topic, name) + (base.empty() ? "" : " / " + base);
                });
            }
        };
        for (const auto &[label, workload] : POOLS) {
            add(label, workload, "entreg");
        }
        add("A pool hold out", "churn-hold", "entreg-held");
        table.print();
    }

    std::string time_and_tick(const Topic &topic, const char *name) const {
        const Measured tick_ns = report_.find(topic, name, "tick_ns");
        return tick_ns ? format_figure(report_.find(topic, name, "ns")) + " (" +
                             format_figure(tick_ns) + ')'
                       : "";
    }

    void calls() const {
        Table table("## Which call to use",
                    "The time of one way over that of another, on one thread. Light work reads one "
                    "field, and heavy work is 40 dependent instructions.",
                    by_size({"This way", "Over this"}, with_commas));
        for (const auto &[label, workload] :
             {std::pair{"Resolves through a view, light work", "batch-light"},
              {"The same, 25% stale", "batch-light-stale"},
              {"Resolves through a view, heavy work", "batch-heavy"},
              {"The same, 25% stale", "batch-heavy-stale"}}) {
            add_ratios(table, {label, "`entreg_resolve_many`"}, workload, "entreg-typed", "entreg");
        }
        const char *const rows[][4] = {
            {"A resolve through a view", "`entreg_resolve`", "resolve", "entreg-typed"},
            {"`entreg_kill_many` and `entreg_spawn_many`", "Single calls", "churn-many",
             "entreg-many"},
            {"Kills and spawns with a collect in each job", "The tick alone", "churn",
             "entreg-collect"},
            {"A resolve with `huge_pages`", "Without", "resolve", "entreg-huge"},
            {"A kill and spawn with `huge_pages`", "Without", "churn", "entreg-huge"},
            {"A kill and spawn on the C11 reclaimer", "The default", "churn", "entreg-c11"},
            {"A kill and spawn on liburcu", "The default", "churn", "entreg-urcu"},
            {"A resolve in C++", "C", "resolve", "entreg-cpp"},
            {"A kill and spawn in C++", "C", "churn", "entreg-cpp"},
        };
        for (const auto &[way, other, workload, name] : rows) {
            add_ratios(table, {way, other}, workload, name, "entreg");
        }
        table.print();
    }

    void against_limits() const {
        Table table("## Against code that is not thread-safe",
                    "entreg's time over the other's, on one thread.",
                    by_size({"Workload", "Compared with"}, with_commas));
        // clang-format off
        const char *const rows[][5] = {
            {"Resolve through a view", "An unsynchronised slot map", "resolve", "entreg-typed", "slotmap"},
            {"Resolve", "EnTT", "resolve", "entreg", "entt"},
            {"Batch resolve, 25% stale", "Raw pointers with a NULL test", "batch", "entreg", "raw"},
            {"", "Raw pointers, prefetched", "batch", "entreg", "raw-packed"},
            {"Kill and spawn", "An unsynchronised slot map", "churn", "entreg", "slotmap"},
            {"Iterate, 7/8 full, with gcc", "A plain array", "iterate-gcc-c", "entreg", "array"},
            {"The same in C++", "A plain array", "iterate-gcc-cpp", "entreg", "array"},
            {"Iterate, 7/8 full, with clang", "A plain array", "iterate-clang-c", "entreg", "array"},
            {"The same in C++", "A plain array", "iterate-clang-cpp", "entreg", "array"},
            {"`position += velocity`, full", "Dense arrays", "columns-full", "entreg", "arrays"},
            {"The same at 7/8 full", "Dense arrays", "columns-7/8", "entreg", "arrays"},
            {"", "EnTT's view", "columns-7/8", "entreg", "entt-view"},
            {"", "EnTT's group", "columns-7/8", "entreg", "entt-group"},
            {"Zone pass", "Arrays of pointers", "zone-pass", "entreg", "arrays"},
            {"Zone move, with its tick", "Those in a locked map", "zone-move", "entreg", "arrays"},
        };
        // clang-format on
        for (const auto &[label, limit, workload, name, other] : rows) {
            add_ratios(table, {label, limit}, workload, name, other);
        }
        table.print();
    }

    void latency() const {
        Table table("## Latency",
                    "Nanoseconds for one call at " + with_commas(size_) +
                        " entities, with a reading of the clock. A tick follows each 256 kills.",
                    {"Call", "Threads", "p50", "p99", "p99.9"});
        for (const std::string call : {"kill", "spawn", "tick"}) {
            for (const uint32_t threads : options_.threads) {
                Cells cells = {"A " + call, format_threads(threads)};
                for (const char *rank : {"_p50_ns", "_p99_ns", "_p99.9_ns"}) {
                    cells.push_back(format_figure(
                        figure("latency", threads, "entreg", (call + rank).c_str())(size_)));
                }
                if (!cells.back().empty()) {
                    table.add(cells);
                }
            }
        }
        table.print();
    }

    void memory() const {
        Table table("## Memory, spikes and idle ticks",
                    "The size is the capacity for bookkeeping, the peak for a spike or a trim, and "
                    "otherwise the population.",
                    by_size({"What"}, with_commas));
        // clang-format off
        const char *const rows[][4] = {
            {"Resident bytes an entity, after a churn", "resident", "entreg", "bytes_each"},
            {"With a finalizer, a delay and a journal", "resident-three", "entreg", "bytes_each"},
            {"With parents, zones and lanes too", "resident-everything", "entreg", "bytes_each"},
            {"Bookkeeping asked of the allocator, in bytes a slot", "memory", "plain", "bytes_per_slot"},
            {"With holds", "memory", "holds", "bytes_per_slot"},
            {"With 64 lanes", "memory", "64-lanes", "bytes_per_slot"},
            {"With zones", "memory", "zones", "bytes_per_slot"},
            {"Resident memory, in % of the payloads of the peak", "memory", "steady", "resident_percent"},
            {"As the population drifts between workers", "memory", "drifting", "resident_percent"},
            {"As it jumps between workers", "memory", "jumping", "resident_percent"},
            {"Resident KiB of an empty pool of 2^26 slots", "memory", "empty", "resident_kib"},
            {"After a spike, a pass over 100 neighbours, over its time with no spike", "spike", "neighbours", "ratio"},
            {"The same over 100 scattered survivors", "spike", "scattered", "ratio"},
            {"After a spike, KB of a snapshot of 1,000 neighbours", "spike", "neighbours", "snapshot_kb"},
            {"The same of 1,000 scattered survivors", "spike", "scattered", "snapshot_kb"},
            {"% of a peak that is resident after a trim, the replacement of the scattered 1% that "
             "survived, and a second trim", "trim", "second-trim", "resident_percent"},
            {"Nanoseconds of a trim with nothing new to give back", "trim", "nothing-new", "ns"},
            {"Nanoseconds of the slowest idle tick, at any capacity", "idle", "slowest", "ns"},
        };
        // clang-format on
        for (const auto &row : rows) {
            add_by_size(table, {row[0]}, [&](uint32_t size) {
                return format_figure(figure(row[1], 1, row[2], row[3])(size));
            });
        }
        table.print();
    }

    void estimate() const {
        Table table(
            "## More cores: an estimate",
            "**These gains are estimates, not measurements.** The tick runs on one thread. "
            "If it takes a share s of a frame on one core, then n cores are at most "
            "1 / (s + (1 - s) / n) times as fast. Memory bandwidth, contention and waits at "
            "barriers can only lower that.",
            {"Workload", "Entities", "The tick's measured share", "Estimate for 8 cores",
             "Estimate for 64 cores"});
        for (const auto &[label, workload] :
             {std::pair{"A whole frame", "frame"},
              {"The same with a finalizer, a delay and a journal", "frame-features"},
              {"Nothing but kills and spawns", "churn"},
              {"The same with a finalizer, a delay and a journal", "churn-three"},
              {"The same with parents, zones and lanes too", "churn-everything"}}) {
            for (const uint32_t size : usual_sizes(options_)) {
                if (const Measured share = figure(workload, 1, "entreg", "tick_share")(size)) {
                    const auto gain = [&](double cores) {
                        return format_figure(1 / (*share + (1 - *share) / cores));
                    };
                    table.add({label, with_commas(size), format_figure(100 * *share) + '%', gain(8),
                               gain(64)});
                }
            }
        }
        table.print();
    }

    const Options &options_;
    const Report &report_;
    /** Of the tables that have only one. */
    const uint32_t size_;
};

} // namespace

void print_figures(const Options &options, const Report &report) {
    Figures(options, report).print();
}
