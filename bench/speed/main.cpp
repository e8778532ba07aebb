/* The benchmark: entreg against its peers and its limits, in one interleaved run. */
#include "common/reclaimers.h"
#include "library/library.hpp"
#include "markdown.hpp"
#include "studies.hpp"
#include "team.hpp"
#include "trial.hpp"

#include <entreg/entreg.h>

#include <cstdio>
#include <fstream>

void fail(const std::string &problem) {
    show_progress("");
    fflush(nullptr);
    fprintf(stderr, "bench: %s\n", problem.c_str());
    _Exit(EXIT_FAILURE);
}

std::string describe(const Peer &peer) {
    std::string line = std::string("  ") + peer.name;
    line.resize(23, ' ');
    if (!peer.open) {
        line += peer.is_entreg() ? "SKIPPED, not in this build: " : "SKIPPED, not installed: ";
    }
    return line + (peer.kind == Kind::LIMIT ? "a limit: " : "") + peer.about;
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

/** Whether a chosen workload or study has a place for the competitor. */
static bool may_run(const Peer &peer, const Options &options) {
    const auto admits = [&](const Workload &workload) {
        return is_chosen(options.workloads, workload.name) &&
               (workload.admits(peer, 1) || workload.admits(peer, 2));
    };
    const bool is_studied =
        is_chosen(options.workloads, "latency") || is_chosen(options.workloads, "resident");
    return std::any_of(all_workloads().begin(), all_workloads().end(), admits) ||
           (is_studied && !peer.only);
}

static void print_preface(const Options &options) {
    print_everywhere("entreg %s on %s, %zu cores; compiler %s; reclaimer %s\n", entreg_version(),
                     processor_name().c_str(), cores().size(), __VERSION__, reclaimer_at(0).name);
    if (const Library *base = base_library()) {
        print_everywhere("\"base\" is commit %s.\n", base->commit);
    }
    print_table(
        "Entities have %zu bytes. Figures are medians of %u interleaved turns of %u ms, on pinned\n"
        "threads. \"ns each\" is wall time over all threads' operations, and the spread is from\n"
        "quartile to quartile. Ratios are taken round by round. Every job's checksum is "
        "checked.\n\n",
        sizeof(Entity), options.rounds, options.turn_ms);
    for (const Peer &peer : all_peers()) {
        if ((takes_part(peer, options) || is_chosen(options.peers, peer.name)) &&
            may_run(peer, options)) {
            print_table("%s\n", describe(peer).c_str());
        }
    }
}

int main(int count, char **arguments) {
    const Options options = parse_options(count, arguments);
    const uint64_t start_ns = clock_now_ns();
    if (!options.tables_path.empty()) {
        open_tables(options.tables_path, options.names_workloads);
    }
    print_preface(options);

    /* The studies come first, since those of memory need a process with no history. */
    Report report;
    for (const Study &study : STUDIES) {
        if (is_chosen(options.workloads, study.name)) {
            print_title(study.name, study.about);
            study.run(study, options, report);
        }
    }
    run_contests(options, report);

    show_progress("");
    print_table("\n==== summary\n\n");
    print_figures(options, report);
    print_targets(options, report);
    print_everywhere("All checksums agree. The run took %.0f s.\n",
                     static_cast<double>(clock_now_ns() - start_ns) / 1e9);
    close_tables();
    if (!options.tables_path.empty()) {
        printf("The whole tables are in %s\n", options.tables_path.c_str());
    }
    if (!options.markdown_path.empty()) {
        write_markdown(options.markdown_path);
        printf("The summary is in %s\n", options.markdown_path.c_str());
    }
    if (!options.csv_path.empty()) {
        write_csv(report, options.csv_path);
        printf("The figures are in %s\n", options.csv_path.c_str());
    }
    if (!options.plots_folder.empty()) {
        draw_plots(report, options.plots_folder);
    }
    return EXIT_SUCCESS;
}
