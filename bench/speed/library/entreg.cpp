/* The competitors that use entreg's C interface. */
#include "common/reclaimers.h"
#include "parts.hpp"
#include "passes.hpp"
#include "store.hpp"

namespace {

struct CompiledPasses final : BatchReads {
    using BatchReads::BatchReads;

    uint64_t iterate(uint32_t, uint32_t) override {
        return c_passes_for(access_.setting.variant)->sum_marks(access_.section, access_.pool);
    }
};

struct TypedReads final : Loops<PoolAccess> {
    using Loops::Loops;

    struct Reader {
        entreg_view view;

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (Entity *entity = ENTREG_RESOLVE_AS(Entity, view, handle)) {
                use(*entity);
            }
        }
    };

    uint64_t read(const Handle *handles, uint32_t count) override {
        return read_batch(Consumer::LIGHT, handles, count);
    }

    uint64_t read_batch(Consumer consumer, const Handle *handles, uint32_t count) override {
        return with_consumer(consumer, [&](auto value) {
            return sum_over(Reader{entreg_view_of(access_.section, access_.pool)}, handles, count,
                            value);
        });
    }
};

struct BatchChanges final : BatchReads {
    using BatchReads::BatchReads;

    const std::vector<Entity> newcomers = std::vector<Entity>(JOB, NEWCOMER);

    /** A place that is picked twice in one job is replaced, and counted, once. */
    uint32_t churn(Handle *living, Range range, uint32_t count, uint64_t &random) override {
        uint32_t places[JOB], won[JOB];
        Handle handles[JOB] = {};
        uint64_t state = random;
        for (uint32_t at = 0; at < count; at++) {
            places[at] = pick_place(state, range);
            handles[at] = living[places[at]];
        }
        random = state;
        const size_t kills = entreg_kill_many(access_.worker, handles, count, won);
        for (entreg_status status;
             (status = entreg_spawn_many(access_.worker, access_.pool, newcomers.data(), kills,
                                         handles)) != ENTREG_OK;) {
            access_.section = make_room(status, access_.section);
        }
        for (size_t at = 0; at < kills; at++) {
            living[places[won[at]]] = handles[at];
        }
        return static_cast<uint32_t>(kills);
    }
};

entreg_config reclaimed_by(const char *name) {
    entreg_config config{};
    config.reclaimer = reclaimer_named(name);
    return config;
}

} // namespace

std::unique_ptr<Store> open_entreg(Setting setting) {
    if (setting.features != 0) {
        return open_with_features(setting);
    }
    if (cpp_passes_for(setting.variant)) {
        return open_entreg_cpp(setting);
    }
    return c_passes_for(setting.variant) ? open_with<CompiledPasses>(setting, pool_for(setting))
                                         : open_with(setting, pool_for(setting));
}

std::unique_ptr<Store> open_entreg_c11(Setting setting) {
    return open_with(setting, pool_for(setting), reclaimed_by("c11"));
}

std::unique_ptr<Store> open_entreg_urcu(Setting setting) {
    /* The pool has room for the deaths of a few of liburcu's 10 ms rounds. */
    return open_with(setting, pool_for(setting, 1 << 21), reclaimed_by("urcu"));
}

std::unique_ptr<Store> open_entreg_huge(Setting setting) {
    entreg_pool_config pool_config = pool_for(setting);
    pool_config.huge_pages = true;
    return open_with(setting, pool_config);
}

std::unique_ptr<Store> open_entreg_held(Setting setting) {
    setting.features |= POOL_HOLD;
    return open_with_features(setting);
}

std::unique_ptr<Store> open_entreg_many(Setting setting) {
    return open_with<BatchChanges>(setting, pool_for(setting));
}

std::unique_ptr<Store> open_entreg_single(Setting setting) {
    return open_with<Loops<PoolAccess>>(setting, pool_for(setting));
}

std::unique_ptr<Store> open_entreg_typed(Setting setting) {
    return open_with<TypedReads>(setting, pool_for(setting));
}
