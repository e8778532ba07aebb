/* Copies, saves, hashes and diffs of a world, against a memcpy of its snapshot. */
#include "library/library.hpp"
#include "studies.hpp"
#include "team.hpp"

static void race_rollback(const Study &study, const Options &options, Report &report,
                          uint32_t size) {
    std::vector<Contestant> field;
    for (const Contestant &step : bench_library.rollback_steps(size)) {
        field.push_back(contestant(step.name, options, step.run));
    }
    if (const Library *base = base_library()) {
        for (const Contestant &step : base->rollback_steps(size)) {
            if (step.name.rfind("memcpy", 0) != 0) {
                field.push_back(contestant("base-" + step.name, options, step.run));
            }
        }
    }
    report.race({study.name, {size, 1}}, field, options.rounds);
}

void study_rollback(const Study &study, const Options &options, Report &report) {
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : rollback_sizes(options)) {
            race_rollback(study, options, report, size);
        }
    });
}
