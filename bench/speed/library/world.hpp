/* A registry with one pool of entities, through the C interface. */
#ifndef BENCH_WORLD_HPP
#define BENCH_WORLD_HPP

#include "../peer.hpp"

#include <entreg/entreg.h>

#include <algorithm>

constexpr uint64_t FRAME_NS = 16666667;

[[noreturn, gnu::noinline, gnu::cold]] inline void fail_in(const char *call, entreg_status status) {
    fail(std::string(call) + ": " + entreg_status_text(status));
}

inline void must(entreg_status status, const char *call) {
    if (status != ENTREG_OK) {
        fail_in(call, status);
    }
}

inline entreg_status spawn_entity(entreg_worker *worker, entreg_pool *pool, const Entity &entity,
                                  Handle *out) {
#ifdef ENTREG_SPAWN_AS /* A base commit may be older than the typed spawn. */
    return ENTREG_SPAWN_AS(Entity, worker, pool, &entity, out);
#else
    return entreg_spawn(worker, pool, &entity, out);
#endif
}

inline entreg_pool_config pool_for(Setting setting, uint64_t spare = SPARE_SLOTS) {
    entreg_pool_config config{};
    config.capacity = static_cast<uint32_t>(
        std::min<uint64_t>(capacity_for(setting, spare), ENTREG_MAX_CAPACITY));
    config.payload_size = sizeof(Entity);
    return config;
}

class World {
public:
    entreg_registry *registry = nullptr;
    entreg_pool *pool = nullptr;

    explicit World(const entreg_pool_config &pool_config, const entreg_config &config = {}) {
        must(entreg_create(&config, &registry), "entreg_create");
        must(entreg_pool_create(registry, &pool_config, &pool), "entreg_pool_create");
    }
    World(const World &) = delete;
    World &operator=(const World &) = delete;
    ~World() {
        for (entreg_worker *worker : workers_) {
            entreg_detach(worker);
        }
        entreg_destroy(registry);
    }

    /** A worker that lasts as long as the world. */
    entreg_worker *add_worker() {
        must(entreg_attach(registry, nullptr, &workers_.emplace_back()), "entreg_attach");
        return workers_.back();
    }

    Handle spawn(entreg_worker *worker, uint32_t place) const {
        const Entity entity = entity_at(place);
        Handle handle;
        must(entreg_spawn(worker, pool, &entity, &handle), "entreg_spawn");
        return handle;
    }

    std::vector<Handle> populate(entreg_worker *worker, uint32_t size) const {
        std::vector<Handle> handles(size);
        const entreg_section section = entreg_enter(worker);
        for (uint32_t place = 0; place < size; place++) {
            handles[place] = spawn(worker, place);
        }
        entreg_leave(section);
        return handles;
    }

    entreg_pool_stats stats() const {
        entreg_pool_stats stats;
        must(entreg_pool_get_stats(pool, &stats), "entreg_pool_get_stats");
        return stats;
    }

private:
    std::vector<entreg_worker *> workers_;
};

#endif
