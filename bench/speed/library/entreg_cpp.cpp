/* entreg through its C++ header, used as store.hpp uses the C calls. */
#include "../peers/loops.hpp"
#include "parts.hpp"
#include "passes.hpp"
#include "world.hpp"

#include <entreg/entreg.hpp>

#include <optional>
#include <thread>

namespace {

using Id = entreg::handle<Entity>;

struct alignas(128) Scopes {
    std::optional<entreg::worker> worker;
    std::optional<entreg::section> section;

    [[gnu::noinline, gnu::cold]] void make_room(entreg_status status) {
        if (status != ENTREG_WAITING) {
            must(status, "entreg::pool::spawn");
        }
        section.reset();
        worker->tick(0);
        std::this_thread::yield();
        section.emplace(*worker);
    }
};

class TypedPool {
public:
    struct Access : BareAccess {
        entreg::pool<Entity> pool;
        Scopes *scopes;
        /** NULL but in an iteration variant. */
        const CppPasses *passes;

        void enter(bool) const { scopes->section.emplace(*scopes->worker); }
        void leave() const { scopes->section.reset(); }
        void collect() const { entreg_collect(scopes->worker->raw(), SIZE_MAX); }
        void tick() const { scopes->worker->tick(FRAME_NS); }
        void detach() const { scopes->worker.reset(); }

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (Entity *entity = pool.resolve(*scopes->section, Id(handle))) {
                use(*entity);
            }
        }

        template <class Use>
        void each(uint32_t part, uint32_t parts, Use use) const {
            const uint32_t extent = pool.extent();
            for (const auto found : pool.slots(*scopes->section, part_start(extent, part, parts),
                                               part_start(extent, part + 1, parts))) {
                use(found.payload);
            }
        }

        Handle spawn(const Entity &entity) const {
            for (;;) {
                const auto spawned = pool.spawn(*scopes->worker, entity);
                if (spawned) {
                    return spawned.id.raw();
                }
                scopes->make_room(spawned.status);
            }
        }

        bool kill(Handle handle) const { return scopes->worker->kill(Id(handle)); }
    };

    explicit TypedPool(Setting setting)
        : pool_(registry_, pool_for(setting)), scopes_(setting.threads),
          passes_(cpp_passes_for(setting.variant)) {
        must(pool_.status(), "entreg::pool");
    }

    Access attach(uint32_t thread) {
        must(scopes_[thread].worker.emplace(registry_).status(), "entreg::worker");
        return {{}, pool_, &scopes_[thread], passes_};
    }

private:
    entreg::registry registry_;
    entreg::pool<Entity> pool_;
    std::vector<Scopes> scopes_;
    const CppPasses *passes_;
};

struct CompiledPasses final : Loops<TypedPool::Access> {
    using Loops::Loops;

    uint64_t iterate(uint32_t, uint32_t) override {
        return access_.passes->sum_marks(*access_.scopes->section, access_.pool);
    }
};

struct Reader {
    decltype(std::declval<entreg::pool<Entity> &>().view(std::declval<entreg::section &>())) view;

    template <class Use>
    void visit(Handle handle, Use use) const {
        if (Entity *entity = view.resolve(Id(handle))) {
            use(*entity);
        }
    }
};

struct TypedReads final : Loops<TypedPool::Access> {
    using Loops::Loops;

    uint64_t read(const Handle *handles, uint32_t count) override {
        return sum_over(Reader{access_.pool.view(*access_.scopes->section)}, handles, count,
                        [](const Entity &entity) { return entity.mark; });
    }
};

} // namespace

std::unique_ptr<Store> open_entreg_cpp(Setting setting) {
    return setting.variant == Variant::PLAIN ? open_map<TypedPool>(setting)
                                             : open_map<TypedPool, CompiledPasses>(setting);
}

std::unique_ptr<Store> open_entreg_typed_cpp(Setting setting) {
    return open_map<TypedPool, TypedReads>(setting);
}
