#include "options.hpp"

#include "common/options.h"
#include "studies.hpp"
#include "trial.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>

namespace {

constexpr int BAD_USAGE = 2;
constexpr uint32_t MAX_THREADS = 256;

void print_help() {
    puts(
        "Usage: bench [FLAG VALUE]...      (or: make bench ARGS=\"...\")\n"
        "\n"
        "  --workloads A,B  which of those below; default all\n"
        "  --peers A,B      which competitors beside entreg; default all that are installed\n"
        "  --sizes N,N      entities, from 1024 to 30000000; default 4096,65536,1000000,10000000,\n"
        "                   but 100000,1000000 for zones and snapshot, 65536 for latency,\n"
        "                   and 65536,1000000 for memory\n"
        "  --threads N,N    default 1, 2, 4 and so on up to all cores\n"
        "  --rounds N       turns for each competitor, interleaved; default 7\n"
        "  --turn-ms N      the length of a turn; default 15\n"
        "  --csv FILE       write every figure there\n"
        "  --plots FOLDER   draw rate against threads there, with gnuplot\n"
        "  --help\n"
        "\nWorkloads:");
    for (const Workload &workload : all_workloads()) {
        printf("  %-13s %s\n", workload.name, workload.about);
    }
    for (const Study &study : STUDIES) {
        printf("  %-13s %s\n", study.name, study.about);
    }
    puts("\nCompetitors:");
    for (const Peer &peer : all_peers()) {
        print_peer(peer);
    }
}

[[noreturn]] void refuse(const std::string &problem) {
    fprintf(stderr, "%s\n", problem.c_str());
    exit(BAD_USAGE);
}

std::vector<std::string> split(const std::string &list) {
    std::vector<std::string> items;
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
        end = list.find(',', start);
        items.push_back(list.substr(start, end - start));
    }
    return items;
}

uint32_t number(const std::string &flag, const std::string &text, uint32_t least, uint32_t most) {
    uint64_t value;
    if (!parse_number(flag.c_str(), text.c_str(), least, most, &value)) {
        exit(BAD_USAGE);
    }
    return static_cast<uint32_t>(value);
}

std::vector<uint32_t> numbers(const std::string &flag, const std::string &list, uint32_t least,
                              uint32_t most) {
    std::vector<uint32_t> values;
    for (const std::string &item : split(list)) {
        values.push_back(number(flag, item, least, most));
    }
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
}

template <class... Tables>
std::vector<std::string> names(const std::string &flag, const std::string &list,
                               const Tables &...tables) {
    std::vector<std::string> items = split(list);
    const auto unknown = std::find_if(items.begin(), items.end(), [&](const std::string &item) {
        const auto is_it = [&](const auto &row) { return item == row.name; };
        return (std::none_of(tables.begin(), tables.end(), is_it) && ...);
    });
    if (unknown != items.end()) {
        refuse(flag + ": there is no '" + *unknown + "'; --help lists the names");
    }
    return items;
}

void set(Options &options, const std::string &flag, const char *given) {
    const auto value = [&] {
        if (!given || !*given) {
            refuse(flag + " needs a value");
        }
        return std::string(given);
    };
    if (flag == "--workloads") {
        options.workloads = names(flag, value(), all_workloads(), STUDIES);
    } else if (flag == "--peers") {
        options.peers = names(flag, value(), all_peers());
    } else if (flag == "--sizes") {
        options.sizes = numbers(flag, value(), 1024, 30000000);
    } else if (flag == "--threads") {
        options.threads = numbers(flag, value(), 1, MAX_THREADS);
    } else if (flag == "--rounds") {
        options.rounds = number(flag, value(), 1, 1000);
    } else if (flag == "--turn-ms") {
        options.turn_ms = number(flag, value(), 1, 1000);
    } else if (flag == "--csv") {
        options.csv_path = value();
    } else if (flag == "--plots") {
        options.plots_folder = value();
    } else {
        refuse("there is no flag '" + flag + "'; --help lists them");
    }
}

/** Now, and not after minutes of measuring. An earlier CSV stays whole until the end. */
void try_outputs(const Options &options) {
    const std::string &folder = options.plots_folder;
    if (!folder.empty() && mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) {
        refuse("--plots: cannot make '" + folder + "': " + strerror(errno));
    }
    if (!options.csv_path.empty()) {
        FILE *file = fopen(options.csv_path.c_str(), "a");
        if (!file) {
            refuse("--csv: cannot write '" + options.csv_path + "': " + strerror(errno));
        }
        fclose(file);
    }
}

} // namespace

Options parse_options(int count, char **arguments) {
    Options options;
    for (int at = 1; at < count; at += 2) {
        if (strcmp(arguments[at], "--help") == 0) {
            print_help();
            exit(EXIT_SUCCESS);
        }
        set(options, arguments[at], arguments[at + 1]);
    }
    if (options.threads.empty()) {
        const uint32_t most = std::min(static_cast<uint32_t>(cores().size()), MAX_THREADS);
        for (uint32_t threads = 1; threads < most; threads *= 2) {
            options.threads.push_back(threads);
        }
        options.threads.push_back(most);
    }
    try_outputs(options);
    return options;
}
