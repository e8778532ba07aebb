/* EnTT's registry, with one component. Identifiers have 64 bits, since the default ones end at a
 * million entities. The component's storage is looked up once, and not in every call. */
#if __has_include(<entt/entity/registry.hpp>)
#include "loops.hpp"
#include "openers.hpp"

#include <entt/entity/registry.hpp>

namespace {

class Components {
    enum class Id : Handle {};
    using Registry = entt::basic_registry<Id>;

public:
    struct Access : BareAccess {
        Registry *registry;
        Registry::storage_for_type<Cell> *storage;

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (storage->contains(Id{handle})) {
                use(storage->get(Id{handle}).entity);
            }
        }

        template <class Use>
        void each(uint32_t, uint32_t, Use use) const {
            for (Cell &cell : *storage) {
                use(cell.entity);
            }
        }

        Handle spawn(const Entity &entity) const {
            const Id id = registry->create();
            storage->emplace(id, Cell{entity});
            return static_cast<Handle>(id);
        }

        bool kill(Handle handle) const {
            if (!registry->valid(Id{handle})) {
                return false;
            }
            registry->destroy(Id{handle});
            return true;
        }
    };

    explicit Components(Setting setting) { registry_.storage<Cell>().reserve(setting.size); }

    Access attach(uint32_t) { return {{}, &registry_, &registry_.storage<Cell>()}; }

private:
    Registry registry_;
};

} // namespace

std::unique_ptr<Store> open_entt(Setting setting) {
    return open_map<Components>(setting);
}
#endif
