/* entreg as a competitor, through its C interface, as its guide advises: a section a job, and batch
 * reads a job at a time. */
#ifndef BENCH_STORE_HPP
#define BENCH_STORE_HPP

#include "../peers/loops.hpp"
#include "world.hpp"

#include <sched.h>

/** What a spawn that gives WAITING asks for. Returns the new section. */
[[gnu::noinline, gnu::cold]] inline entreg_section make_room(entreg_status status,
                                                             entreg_section section) {
    if (status != ENTREG_WAITING) {
        must(status, "entreg_spawn");
    }
    entreg_leave(section);
    entreg_tick(section.worker, 0);
    sched_yield();
    return entreg_enter(section.worker);
}

struct PoolAccess : BareAccess {
    entreg_pool *pool;
    entreg_worker *worker;
    entreg_section section;
    Setting setting;
    uint32_t thread;

    void enter(bool) { section = entreg_enter(worker); }
    void leave() const { entreg_leave(section); }
    void collect() const { entreg_collect(worker, SIZE_MAX); }
    void tick() const {
        const entreg_status status = entreg_tick(worker, FRAME_NS);
        must(status == ENTREG_BUSY ? ENTREG_OK : status, "entreg_tick"); /* beside make_room */
    }
    void detach() const { entreg_detach(worker); }

    uint64_t read_journal() const {
        entreg_journal journal;
        must(entreg_pool_get_journal(pool, &journal), "entreg_pool_get_journal");
        return sum_of(journal.born, journal.born_count) - sum_of(journal.died, journal.died_count);
    }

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
             (status = spawn_entity(worker, pool, entity, &handle)) != ENTREG_OK;) {
            section = make_room(status, section);
        }
        return handle;
    }

    bool kill(Handle handle) const { return entreg_kill(worker, handle) == ENTREG_OK; }
};

class PoolMap {
public:
    using Access = PoolAccess;

    PoolMap(Setting setting, const entreg_pool_config &pool_config, const entreg_config &config)
        : world_(pool_config, config), setting_(setting) {}

    Access attach(uint32_t thread) const {
        entreg_worker *worker;
        must(entreg_attach(world_.registry, nullptr, &worker), "entreg_attach");
        return {{}, world_.pool, worker, {}, setting_, thread};
    }

private:
    World world_;
    Setting setting_;
};

struct BatchReads : Loops<PoolAccess> {
    using Loops::Loops;

    uint64_t read_batch(Consumer consumer, const Handle *handles, uint32_t count) override {
        void *payloads[JOB];
        const size_t found =
            entreg_resolve_many(access_.section, access_.pool, handles, count, payloads, nullptr);
        return consume(consumer, payloads, found);
    }
};

template <class Jobs = BatchReads>
std::unique_ptr<Store> open_with(Setting setting, const entreg_pool_config &pool_config,
                                 const entreg_config &config = {}) {
    return open_map<PoolMap, Jobs>(setting, pool_config, config);
}

#endif
