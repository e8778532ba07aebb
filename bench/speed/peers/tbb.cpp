/* oneTBB's concurrent_hash_map, with its default hash and allocator, and its buckets made at the
 * start. A short-lived const_accessor keeps an entity from being erased while it is used. */
#if __has_include(<tbb/concurrent_hash_map.h>)
#include "loops.hpp"
#include "openers.hpp"

#include <tbb/concurrent_hash_map.h>

namespace {

class HashMap {
    /* As in entreg, races on the fields are the caller's to prevent: updates take no write lock. */
    struct Value {
        mutable Entity entity;
    };
    using Table = tbb::concurrent_hash_map<Handle, Value>;

public:
    struct Access : BareAccess {
        Table *table;
        Handle next_key;

        template <class Use>
        void visit(Handle handle, Use use) const {
            Table::const_accessor found;
            if (table->find(found, handle)) {
                use(found->second.entity);
            }
        }

        template <class Use>
        void each(uint32_t, uint32_t, Use use) const {
            for (const auto &item : *table) {
                use(item.second.entity);
            }
        }

        Handle spawn(const Entity &entity) {
            table->insert({next_key, {entity}});
            return next_key++;
        }

        bool kill(Handle handle) const { return table->erase(handle); }
    };

    explicit HashMap(Setting setting) : table_(size_t{2} * setting.size) {}

    Access attach(uint32_t thread) { return {{}, &table_, first_key(thread)}; }

private:
    Table table_;
};

} // namespace

std::unique_ptr<Store> open_tbb(Setting setting) {
    return open_map<HashMap>(setting);
}
#endif
