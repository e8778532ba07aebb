/* The studies that race one step of library/steps.cpp against the base commit's. */
#include "library/library.hpp"
#include "studies.hpp"
#include "team.hpp"

static void add_step(std::vector<Contestant> &field, const Study &study, const Options &options,
                     const std::string &name, uint32_t size) {
    field.push_back(contestant(name, options, bench_library.step_named(study.name, size)));
    if (const Library *base = base_library()) {
        field.push_back(contestant(name == "entreg" ? "base" : "base-" + name, options,
                                   base->step_named(study.name, size)));
    }
}

void study_children(const Study &study, const Options &options, Report &report) {
    Team(1).run([&](uint32_t) {
        for (const uint32_t size : usual_sizes(options)) {
            std::vector<Contestant> field;
            add_step(field, study, options, "entreg", size);
            report.race({study.name, {size, 1}}, field, options.rounds);
        }
    });
}

void study_cliff(const Study &study, const Options &options, Report &report) {
    const uint32_t size = cliff_size(study, options);
    Team(1).run([&](uint32_t) {
        std::vector<Contestant> field;
        add_step(field, study, options, "a-tenth", size / 10);
        add_step(field, study, options, "whole", size);
        report.race({study.name, {size, 1}}, field, options.rounds);
    });
}
