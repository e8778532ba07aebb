/* entreg through its C interface, as its guide advises: a section a job, a collect between
 * sections, and batch reads a job at a time. */
#include "../world.hpp"
#include "loops.hpp"
#include "openers.hpp"

#include <entreg/urcu.h>

#include <thread>

namespace {

/** What a spawn that gives WAITING asks for. Returns the new section. */
[[gnu::noinline]] entreg_section make_room(entreg_status status, entreg_section section) {
    if (status != ENTREG_WAITING) {
        must(status, "entreg_spawn");
    }
    entreg_leave(section);
    entreg_tick(section.worker, 0);
    std::this_thread::yield();
    return entreg_enter(section.worker);
}

struct Access {
    entreg_pool *pool;
    entreg_worker *worker;
    entreg_section section;

    void enter(bool) { section = entreg_enter(worker); }
    void leave() const { entreg_leave(section); }
    void collect() const { entreg_collect(worker, SIZE_MAX); }
    void tick() const {
        const entreg_status status = entreg_tick(worker, FRAME_NS);
        must(status == ENTREG_BUSY ? ENTREG_OK : status, "entreg_tick"); /* beside make_room */
    }
    void detach() const { entreg_detach(worker); }

    template <class Use>
    void visit(Handle handle, Use use) const {
        if (void *payload = entreg_resolve(section, pool, handle)) {
            use(*static_cast<Entity *>(payload));
        }
    }

    template <class Use>
    void each(uint32_t part, uint32_t parts, Use use) const {
        const uint32_t extent = entreg_pool_extent(pool);
        entreg_iter iter = entreg_iterate(section, pool, part_start(extent, part, parts),
                                          part_start(extent, part + 1, parts));
        while (entreg_next(&iter)) {
            use(*static_cast<Entity *>(iter.payload));
        }
    }

    Handle spawn(const Entity &entity) {
        Handle handle;
        for (entreg_status status;
             (status = entreg_spawn(worker, pool, &entity, &handle)) != ENTREG_OK;) {
            section = make_room(status, section);
        }
        return handle;
    }

    bool kill(Handle handle) const { return entreg_kill(worker, handle) == ENTREG_OK; }
};

class Map {
public:
    Map(Setting, const entreg_pool_config &pool_config, const entreg_config &config)
        : world_(pool_config, config), deterministic_(config.lanes != 0) {}

    Access attach(uint32_t thread) const {
        entreg_worker *worker;
        must(entreg_attach(world_.registry, nullptr, &worker), "entreg_attach");
        if (deterministic_) {
            must(entreg_set_lane(worker, thread), "entreg_set_lane");
        }
        return {world_.pool, worker, {}};
    }

private:
    World world_;
    bool deterministic_;
};

struct BatchReads : Loops<Access> {
    using Loops::Loops;

    uint64_t read_batch(const Handle *handles, uint32_t count) override {
        void *payloads[JOB];
        const size_t found =
            entreg_resolve_many(access_.section, access_.pool, handles, count, payloads, nullptr);
        uint64_t sum = 0;
        for (size_t at = 0; at < found; at++) {
            sum += entity_distance(static_cast<const Entity *>(payloads[at]));
        }
        return sum;
    }
};

struct BatchChanges final : BatchReads {
    using BatchReads::BatchReads;

    void spawn(const uint32_t *places, uint32_t count, Handle *out) override {
        Entity inits[JOB];
        std::transform(places, places + count, inits, entity_at);
        for (entreg_status status; (status = entreg_spawn_many(access_.worker, access_.pool, inits,
                                                               count, out)) != ENTREG_OK;) {
            access_.section = make_room(status, access_.section);
        }
    }

    uint32_t kill(const Handle *handles, uint32_t count) override {
        return static_cast<uint32_t>(entreg_kill_many(access_.worker, handles, count, nullptr));
    }

    uint32_t replace(const Handle *victims, const uint32_t *places, uint32_t count,
                     Handle *out) override {
        const uint32_t won = kill(victims, count);
        spawn(places, count, out);
        return won;
    }
};

entreg_config reclaimed_by(const entreg_reclaimer *reclaimer) {
    entreg_config config{};
    config.reclaimer = reclaimer;
    return config;
}

} // namespace

std::unique_ptr<Store> open_entreg(Setting setting) {
    return open_map<Map, BatchReads>(setting, pool_for(setting), entreg_config{});
}

std::unique_ptr<Store> open_entreg_c11(Setting setting) {
    return open_map<Map, BatchReads>(setting, pool_for(setting),
                                     reclaimed_by(entreg_reclaimer_c11()));
}

std::unique_ptr<Store> open_entreg_urcu(Setting setting) {
    /* Room for the deaths of a few of liburcu's 10 ms rounds. */
    return open_map<Map, BatchReads>(setting, pool_for(setting, 1 << 21),
                                     reclaimed_by(entreg_reclaimer_urcu()));
}

std::unique_ptr<Store> open_entreg_huge(Setting setting) {
    entreg_pool_config pool_config = pool_for(setting);
    pool_config.huge_pages = true;
    return open_map<Map, BatchReads>(setting, pool_config, entreg_config{});
}

std::unique_ptr<Store> open_entreg_many(Setting setting) {
    return open_map<Map, BatchChanges>(setting, pool_for(setting), entreg_config{});
}

std::unique_ptr<Store> open_entreg_lanes(Setting setting) {
    entreg_pool_config pool_config = pool_for(setting);
    pool_config.lane_quota = setting.size / setting.threads / FRAME_TURNOVER + JOB;
    entreg_config config{};
    config.lanes = setting.threads;
    return open_map<Map, BatchReads>(setting, pool_config, config);
}
