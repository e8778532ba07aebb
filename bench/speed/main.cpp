/* The benchmark: entreg against its peers and its limits, in one interleaved run. */
#include "studies.hpp"
#include "team.hpp"

#include <entreg/entreg.h>

#include <cstdio>
#include <fstream>

void fail(const std::string &problem) {
    fflush(stdout);
    fprintf(stderr, "bench: %s\n", problem.c_str());
    _Exit(EXIT_FAILURE);
}

void print_peer(const Peer &peer) {
    printf("  %-13s %s%s%s\n", peer.name,
           peer.open ? "" : "SKIPPED, not installed: ", peer.kind == Kind::LIMIT ? "a limit: " : "",
           peer.about);
}

static std::string processor_name() {
    std::ifstream facts("/proc/cpuinfo");
    for (std::string line; std::getline(facts, line);) {
        if (line.rfind("model name", 0) == 0) {
            return line.substr(line.find(':') + 2);
        }
    }
    return "an unnamed processor";
}

static void print_preface(const Options &options) {
    printf("entreg %s on %s, %zu cores; compiler %s; default reclaimer %s\n", entreg_version(),
           processor_name().c_str(), cores().size(), __VERSION__,
           entreg_reclaimer_ck() ? "ck" : "c11");
    printf(
        "Entities have %zu bytes. Figures are medians of %u interleaved turns of %u ms, on pinned\n"
        "threads. \"ns each\" is wall time over all threads' operations, and the spread is from\n"
        "quartile to quartile. Ratios are taken round by round. Every job's checksum is "
        "checked.\n\n",
        sizeof(Entity), options.rounds, options.turn_ms);
    for (const Peer &peer : all_peers()) {
        if (takes_part(peer, options) || is_chosen(options.peers, peer.name)) {
            print_peer(peer);
        }
    }
}

int main(int count, char **arguments) {
    const Options options = parse_options(count, arguments);
    const uint64_t start_ns = clock_now_ns();
    print_preface(options);

    /* The studies come first, since that of memory needs a process with no history. */
    Report report;
    for (const Study &study : STUDIES) {
        if (is_chosen(options.workloads, study.name)) {
            print_title(study.name, study.about);
            study.run(options, report);
        }
    }
    run_contests(options, report);

    print_targets(report);
    printf("All checksums agree. The run took %.0f s.\n",
           static_cast<double>(clock_now_ns() - start_ns) / 1e9);
    if (!options.csv_path.empty()) {
        write_csv(report, options.csv_path);
        printf("The figures are in %s\n", options.csv_path.c_str());
    }
    if (!options.plots_folder.empty()) {
        draw_plots(report, options.plots_folder);
    }
    return EXIT_SUCCESS;
}
