/* A save of a few chosen entities, in a pool of some size and in a thousandth of it. */
#include "../library/world.hpp"
#include "../studies.hpp"
#include "../team.hpp"

namespace {

constexpr uint32_t FAMILY = 4, SHIPS = 5, SAVES = 100;

/** Every entity has a zone and a column, and belongs to a family of a ship and three turrets. The
 *  ships that are saved are spread evenly over the pool. */
Step save_families(uint32_t size) {
    entreg_column velocity{};
    velocity.name = "velocity";
    velocity.size = 3 * sizeof(float);
    entreg_pool_config config = pool_for({size, 1});
    config.columns = &velocity;
    config.column_count = config.max_loaded_zones = 1;
    config.parents = true;
    const auto world = std::make_shared<World>(config);
    entreg_worker *worker = world->add_worker();
    const std::vector<Handle> all = world->populate(worker, size);
    for (uint32_t place = 0; place < size; place++) {
        must(entreg_move(worker, all[place], place / 100), "entreg_move");
        if (place % FAMILY != 0) {
            must(entreg_set_parent(worker, all[place], all[place - place % FAMILY]),
                 "entreg_set_parent");
        }
    }
    must(entreg_tick(worker, FRAME_NS), "entreg_tick");
    std::vector<Handle> ships;
    for (size_t number = 0; number < SHIPS; number++) {
        ships.push_back(all[size / FAMILY / SHIPS * number * FAMILY]);
    }

    return [world, worker, ships, snapshot = std::vector<char>(16384)]() mutable {
        entreg_snapshot_options options{};
        options.entities = ships.data();
        options.entity_count = ships.size();
        size_t bytes = 0;
        const Sample sample = timed(SAVES, [&] {
            for (uint32_t done = 0; done < SAVES; done++) {
                must(entreg_save_with(worker, &options, snapshot.data(), snapshot.size(), &bytes,
                                      nullptr),
                     "entreg_save_with");
            }
        });
        entreg_saved_pool saved{};
        size_t count;
        must(entreg_snapshot_pools(snapshot.data(), bytes, &saved, 1, &count, nullptr),
             "entreg_snapshot_pools");
        if (saved.alive != SHIPS * FAMILY) {
            fail("a save of chosen entities has the wrong number of them");
        }
        return sample;
    };
}

} // namespace

void study_entities(const Study &study, const Options &options, Report &report) {
    const uint32_t size = cliff_size(study, options);
    const auto step = [](uint32_t wanted) {
        return save_families(std::max(wanted, SHIPS * FAMILY));
    };
    Team(1).run([&](uint32_t) {
        std::vector<Contestant> field = {contestant("a-thousandth", options, step(size / 1000)),
                                         contestant("whole", options, step(size))};
        report.race({study.name, {size, 1}}, field, options.rounds);
    });
}
