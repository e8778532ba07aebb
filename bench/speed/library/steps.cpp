/* entreg's side of the studies that time one kind of call: idle ticks, entreg_children_of, and the
 * cliffs. */
#include "parts.hpp"
#include "world.hpp"

namespace {

entreg_pool_config config_for(uint32_t capacity, bool parents = false) {
    entreg_pool_config config = pool_for({0, 0});
    config.capacity = capacity;
    config.parents = parents;
    return config;
}

/** A full pool, and its handles in random order. */
struct Crowd : World {
    entreg_worker *const worker = add_worker();
    std::vector<Handle> handles;

    explicit Crowd(const entreg_pool_config &pool_config, const entreg_config &config = {})
        : World(pool_config, config) {
        if (config.lanes != 0) {
            must(entreg_set_lane(worker, 0), "entreg_set_lane");
        }
        const std::vector<Handle> rising = populate(worker, pool_config.capacity);
        for (const uint32_t place : shuffled({0, pool_config.capacity}, 1)) {
            handles.push_back(rising[place]);
        }
    }

    void tick() const { must(entreg_tick(worker, FRAME_NS), "entreg_tick"); }

    void kill_and_tick(uint32_t count) {
        if (entreg_kill_many(worker, &handles[handles.size() - count], count, nullptr) != count) {
            fail("a kill of a living entity failed");
        }
        handles.resize(handles.size() - count);
        tick();
    }

    std::vector<char> save() const {
        size_t bytes = 0;
        entreg_save(worker, nullptr, 0, &bytes, nullptr);
        std::vector<char> snapshot(bytes);
        must(entreg_save(worker, snapshot.data(), bytes, &bytes, nullptr), "entreg_save");
        return snapshot;
    }
};

/** A deterministic pool of handles alone, of which a tenth died in the last frame. */
std::shared_ptr<Crowd> newly_dead(uint32_t size) {
    entreg_config config{};
    config.lanes = 1;
    entreg_pool_config pool_config{};
    pool_config.capacity = pool_config.lane_quota = size;
    auto crowd = std::make_shared<Crowd>(pool_config, config);
    crowd->kill_and_tick(size / 10);
    return crowd;
}

Step hashes_of(const std::shared_ptr<World> &world) {
    return [world, hash = entreg_hash(world->registry)] {
        return timed(1, [&] {
            if (entreg_hash(world->registry) != hash) {
                fail("two hashes of one state differ");
            }
        });
    };
}

} // namespace

/* The tick has nothing to do, but has had: some entities died and were recycled. */
Step idle_ticks(uint32_t capacity, uint32_t population) {
    const auto world = std::make_shared<World>(config_for(capacity));
    entreg_worker *worker = world->add_worker();
    const std::vector<Handle> handles = world->populate(worker, population + JOB);
    entreg_kill_many(worker, handles.data(), JOB, nullptr);
    must(entreg_drain(worker, nullptr), "entreg_drain");

    return [world, worker] {
        constexpr uint32_t TICKS = 1000;
        return timed(TICKS, [&] {
            for (uint32_t tick = 0; tick < TICKS; tick++) {
                must(entreg_tick(worker, FRAME_NS), "entreg_tick");
            }
        });
    };
}

/* Families have 1 to 16 children, whose slots are scattered, as they are after some play. The
 * parents are asked in slot order, as in a pass. */
Step list_children(uint32_t size) {
    constexpr uint32_t MOST = 16;
    const auto crowd = std::make_shared<Crowd>(config_for(size, true));
    std::vector<Handle> parents;
    uint64_t expected = 0, random = 1;
    for (uint32_t at = 0; at + MOST < size;) {
        parents.push_back(crowd->handles[at++]);
        for (uint32_t left = 1 + random_below(&random, MOST); left != 0; left--, at++) {
            must(entreg_set_parent(crowd->worker, crowd->handles[at], parents.back()),
                 "entreg_set_parent");
            expected += crowd->handles[at];
        }
    }
    crowd->tick();
    std::sort(parents.begin(), parents.end());

    return [crowd, parents, expected] {
        return timed(parents.size(), [&] {
            uint64_t sum = 0;
            const entreg_section section = entreg_enter(crowd->worker);
            for (const Handle parent : parents) {
                Handle children[MOST];
                sum += sum_of(children, entreg_children_of(section, parent, children, MOST));
            }
            entreg_leave(section);
            if (sum != expected) {
                fail("children: the families have the wrong checksum");
            }
        });
    };
}

Step hash_newly_dead(uint32_t size) {
    return hashes_of(newly_dead(size));
}

Step save_newly_dead(uint32_t size) {
    const std::shared_ptr<Crowd> crowd = newly_dead(size);
    return [crowd, snapshot = crowd->save()]() mutable {
        return timed(1, [&] {
            size_t bytes;
            must(entreg_save(crowd->worker, snapshot.data(), snapshot.size(), &bytes, nullptr),
                 "entreg_save");
        });
    };
}

/* After a trim, spawns prefer low slots, which is when the dead cost a spawn the most. */
Step slowest_spawn(uint32_t size) {
    return [size] {
        Crowd crowd(config_for(size));
        crowd.kill_and_tick(size / 10 * 7);
        entreg_pool_trim(crowd.worker, crowd.pool);
        crowd.spawn(crowd.worker, 0);
        crowd.kill_and_tick(size / 8);
        Sample slowest;
        const entreg_section section = entreg_enter(crowd.worker);
        for (uint32_t place = 0; place < std::min(size / 2, 2 * JOB); place++) {
            const Sample sample = timed(1, [&] { crowd.spawn(crowd.worker, place); });
            slowest = sample.ns >= slowest.ns ? sample : slowest;
        }
        entreg_leave(section);
        return slowest;
    };
}

Step attach_workers(uint32_t workers) {
    return [workers] {
        entreg_config config{};
        config.max_workers = workers;
        World world(config_for(JOB), config);
        return timed(1, [&] {
            for (uint32_t worker = 0; worker < workers; worker++) {
                world.add_worker();
            }
        });
    };
}

/* Each pool has the default capacity, and 16 entities. */
Step hash_pools(uint32_t pools) {
    const entreg_pool_config config = config_for(0);
    const auto world = std::make_shared<World>(config);
    entreg_worker *worker = world->add_worker();
    for (uint32_t made = 0; made < pools; made++) {
        if (made != 0) {
            must(entreg_pool_create(world->registry, &config, &world->pool), "entreg_pool_create");
        }
        world->populate(worker, 16);
    }
    must(entreg_tick(worker, FRAME_NS), "entreg_tick");
    return hashes_of(world);
}

/* Each entity is the parent of the next. The time includes publishing them, and the tick. */
Step import_chain(uint32_t size) {
    const Crowd chain(config_for(size, true));
    for (uint32_t at = 1; at < size; at++) {
        must(entreg_set_parent(chain.worker, chain.handles[at], chain.handles[at - 1]),
             "entreg_set_parent");
    }
    chain.tick();
    return [size, snapshot = chain.save(), map = std::vector<entreg_mapping>(size)]() mutable {
        entreg_pool_config config = config_for(size, true);
        config.prefault = true; /* so that page faults do not hide the library's own work */
        World world(config);
        entreg_worker *worker = world.add_worker();
        const Sample sample = timed(1, [&] {
            size_t count;
            must(entreg_import(worker, nullptr, snapshot.data(), snapshot.size(), map.data(), size,
                               &count, nullptr),
                 "entreg_import");
            for (const entreg_mapping &row : map) {
                must(entreg_publish(worker, row.imported), "entreg_publish");
            }
            must(entreg_tick(worker, FRAME_NS), "entreg_tick");
        });
        if (world.stats().alive != size) {
            fail("an import lost entities");
        }
        return sample;
    };
}
