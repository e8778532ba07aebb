/* Save and restore, checksums included, against a memcpy of the snapshot. */
#include "library/library.hpp"
#include "studies.hpp"
#include "team.hpp"

static void race_snapshots(const Options &options, Report &report, uint32_t size) {
    const std::unique_ptr<Saves> ours = bench_library.open_saves(size);
    const std::unique_ptr<Saves> base = base_library() ? base_library()->open_saves(size) : nullptr;
    std::vector<Contestant> field = {
        contestant("memcpy", options, [&] { return ours->copy(); }),
        contestant("save", options, [&] { return ours->save(); }),
        contestant("restore", options, [&] { return ours->restore(); })};
    if (base) {
        field.push_back(contestant("base-save", options, [&] { return base->save(); }));
        field.push_back(contestant("base-restore", options, [&] { return base->restore(); }));
    }
    report.race({"snapshot", {size, 1}}, field, options.rounds);
    ours->audit();
    if (base) {
        base->audit();
    }
    print_table("  The snapshot has %s bytes.\n", with_commas(ours->bytes()).c_str());
}

void study_snapshot(const Study &, const Options &options, Report &report) {
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : usual_sizes(options)) {
            race_snapshots(options, report, size);
        }
    });
}
