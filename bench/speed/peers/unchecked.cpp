/* The limits that check nothing: raw pointers, and a plain array. */
#include "../library/library.hpp"
#include "loops.hpp"
#include "openers.hpp"

namespace {

Entity *pointer_in(Handle handle) {
    return reinterpret_cast<Entity *>(handle);
}

/** Pointers into one array, with a stack of the free elements. */
class Pointers {
public:
    struct Access : BareAccess {
        std::vector<Entity *> *free;

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (Entity *entity = pointer_in(handle)) {
                use(*entity);
            }
        }

        template <class Use>
        void each(uint32_t, uint32_t, Use) const {
            fail("raw pointers cannot be iterated");
        }

        Handle spawn(const Entity &entity) const {
            Entity *slot = free->back();
            free->pop_back();
            store_entity(*slot, entity);
            return reinterpret_cast<Handle>(slot);
        }

        bool kill(Handle handle) const {
            free->push_back(pointer_in(handle));
            return true;
        }
    };

    explicit Pointers(Setting setting) : cells_(setting.size) {
        for (auto cell = cells_.rbegin(); cell != cells_.rend(); ++cell) {
            free_.push_back(&cell->entity);
        }
    }

    Access attach(uint32_t) { return {{}, &free_}; }

private:
    std::vector<Cell> cells_;
    std::vector<Entity *> free_;
};

struct PackedReads final : Loops<Pointers::Access> {
    using Loops::Loops;

    uint64_t read_batch(Consumer consumer, const Handle *handles, uint32_t count) override {
        void *packed[JOB];
        uint32_t found = 0;
        for (uint32_t at = 0; at < count; at++) {
            packed[found] = pointer_in(handles[at]);
            found += handles[at] != 0;
        }
        for (uint32_t at = 0; at < found; at++) {
            __builtin_prefetch(packed[at]);
        }
        return consume(consumer, packed, found);
    }
};

/** The living and nothing else: the last one fills each gap. A handle is the entity's place,
 *  which is also its x. */
class Array {
public:
    struct Access : BareAccess {
        Array *array;

        /** The whole array, through the loop of the iteration variant. */
        uint64_t pass() const {
            return array->pass_(&array->cells_.front().entity, array->cells_.size());
        }

        template <class Use>
        void visit(Handle handle, Use use) const {
            if (array->positions_[handle] != NOWHERE) {
                use(array->cells_[array->positions_[handle]].entity);
            }
        }

        template <class Use>
        void each(uint32_t part, uint32_t parts, Use use) const {
            Cell *cells = array->cells_.data();
            const size_t count = array->cells_.size();
            const Cell *end = cells + part_start(count, part + 1, parts);
            for (Cell *cell = cells + part_start(count, part, parts); cell != end; cell++) {
                use(cell->entity);
            }
        }

        Handle spawn(const Entity &entity) const {
            array->positions_[entity.x] = static_cast<uint32_t>(array->cells_.size());
            array->cells_.push_back({entity});
            return entity.x;
        }

        bool kill(Handle handle) const {
            const uint32_t gap = array->positions_[handle];
            array->cells_[gap] = array->cells_.back();
            array->positions_[array->cells_[gap].entity.x] = gap;
            array->positions_[handle] = NOWHERE;
            array->cells_.pop_back();
            return true;
        }
    };

    explicit Array(Setting setting)
        : positions_(setting.size, NOWHERE), pass_(bench_library.array_pass(setting.variant)) {
        cells_.reserve(setting.size);
    }

    Access attach(uint32_t) { return {{}, this}; }

private:
    static constexpr uint32_t NOWHERE = UINT32_MAX;
    std::vector<Cell> cells_;
    std::vector<uint32_t> positions_;
    ArrayPass *pass_;
};

struct ArrayPasses final : Loops<Array::Access> {
    using Loops::Loops;

    uint64_t iterate(uint32_t, uint32_t) override { return access_.pass(); }
};

} // namespace

std::unique_ptr<Store> open_raw(Setting setting) {
    return open_map<Pointers>(setting);
}

std::unique_ptr<Store> open_raw_packed(Setting setting) {
    return open_map<Pointers, PackedReads>(setting);
}

std::unique_ptr<Store> open_array(Setting setting) {
    return setting.variant == Variant::PLAIN ? open_map<Array>(setting)
                                             : open_map<Array, ArrayPasses>(setting);
}
