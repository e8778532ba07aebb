// Importing a snapshot's entities into a running world, and cloning a family.
#ifndef ENTREG_CPP_IMPORT_HPP
#define ENTREG_CPP_IMPORT_HPP

#include "pool.hpp"

#include <utility>

namespace entreg {

/// Owns the entities of an entreg_import while they are reserved. Mend their handles, and then
/// publish them:
///
///     entreg::pending_import level(self, bytes, size, map, room);
///     for (auto [id, ship] : level.entities(ships)) {
///         ship.leader = level.remap(ship.leader);
///     }
///     const entreg_status status = level.publish(self);
///
/// The destructor cancels those that were not published. It may run on any thread, and after the
/// worker that imported them has ended. A cancel runs no destructor itself: a later collect
/// finalizes each payload that a hook made, and one that was copied as bytes owns nothing.
class [[nodiscard]] pending_import {
public:
    /// Has no entities until an import is assigned to it.
    pending_import() noexcept = default;
    /// `rows` gets the map, and must outlive this object. With too little room the status is FULL
    /// and count() is not 0, so pass null and 0 to ask for the room.
    pending_import(worker &importer, const void *buffer, size_t size, entreg_mapping *rows,
                   size_t room, const snapshot_options &options = {}) noexcept
        : owner_(entreg_registry_of_(importer.raw())), rows_(rows) {
        const entreg_snapshot_options given =
            options.raw(&outcome_.refused_tag, &outcome_.refused_column);
        outcome_.status = entreg_import(importer.raw(), &given, buffer, size, rows, room,
                                        &outcome_.size, &outcome_.problem);
        owner_ = *this ? owner_ : nullptr;
        for (const entreg_mapping &row : map()) {
            const uint64_t last = detail_::last_cancel_all(entreg_pool_of(owner_, row.imported));
            last_cancel_all_ = last > last_cancel_all_ ? last : last_cancel_all_;
        }
    }
    pending_import(pending_import &&other) noexcept
        : owner_(std::exchange(other.owner_, nullptr)), rows_(other.rows_),
          last_cancel_all_(other.last_cancel_all_),
          outcome_(std::exchange(other.outcome_, no_import())) {}
    pending_import &operator=(pending_import other) noexcept {
        std::swap(owner_, other.owner_);
        std::swap(rows_, other.rows_);
        std::swap(last_cancel_all_, other.last_cancel_all_);
        std::swap(outcome_, other.outcome_);
        return *this;
    }
    ~pending_import() {
        detail_::with_spare_worker(owner_, [this](worker &spare) { cancel(spare); });
    }

    entreg_status status() const noexcept { return outcome_.status; }
    /// Why the import failed, in static storage, or null.
    const char *problem() const noexcept { return outcome_.problem; }
    uint32_t refused_tag() const noexcept { return outcome_.refused_tag; }
    const char *refused_column() const noexcept { return outcome_.refused_column; }
    explicit operator bool() const noexcept { return outcome_.status == ENTREG_OK; }

    /// The number of rows that the map has, or needs.
    size_t count() const noexcept { return outcome_.size; }
    /// The rows, sorted by saved handle. There are none if the import failed.
    array_view<entreg_mapping> map() const noexcept { return {rows_, *this ? count() : 0}; }
    /// The new handle of a saved one, or the null handle if that entity was not imported.
    template <class T>
    [[nodiscard]] handle<T> remap(handle<T> saved) const noexcept {
        return handle<T>(entreg_remap(rows_, map().size(), saved.raw()));
    }
    /// An input range of the entities that went into `target` and are still reserved.
    template <class T>
    auto entities(const pool<T> &target) const &noexcept {
        const entreg_mapping *first = is_lost(target.raw()) ? map().end() : map().begin();
        return detail_::cursor_range(cursor<T>{target.raw(), first, map().end(), {}, {}});
    }
    // A temporary would cancel its entities before a loop reached them.
    template <class T>
    void entities(const pool<T> &) const && = delete;

    // These three act on every entity that is still reserved. They give INVALID if the import
    // failed.

    [[nodiscard]] entreg_status publish(worker &publisher) noexcept {
        return finish(publisher, entreg_publish);
    }
    /// The destructor then leaves the entities alone, but cancel() works until that tick.
    [[nodiscard]] entreg_status publish_at_tick(worker &publisher) noexcept {
        return finish(publisher, entreg_publish_at_tick);
    }
    entreg_status cancel(worker &canceller) noexcept { return finish(canceller, entreg_cancel); }

    // These two act on one entity, which must be of this import. `id` is its new handle.

    [[nodiscard]] entreg_status publish(worker &publisher, any_handle id) const noexcept {
        return entreg_publish(publisher.raw(), own(publisher, id.raw()));
    }
    entreg_status cancel(worker &canceller, any_handle id) const noexcept {
        return entreg_cancel(canceller.raw(), own(canceller, id.raw()));
    }

private:
    template <class Rows>
    friend pending_import clone(worker &, any_handle, Rows &);

    explicit pending_import(snapshot_result refusal) noexcept : outcome_(refusal) {}

    template <class T>
    struct cursor {
        const entreg_pool *target;
        const entreg_mapping *row, *end;
        handle<T> id;
        void *payload;

        bool next() noexcept {
            for (payload = nullptr; !payload && row != end; row++) {
                id = handle<T>(row->imported);
                payload = entreg_reserved_payload(target, row->imported);
            }
            return payload != nullptr;
        }
        entity<T> get() const noexcept { return {id, detail_::object_at<T>(payload)}; }
    };

    static snapshot_result no_import() noexcept {
        return {ENTREG_INVALID, 0, "nothing has been imported", 0, nullptr};
    }

    /// Whether a cancel_all has taken the entities in this pool. A replay can then issue their
    /// handles again.
    bool is_lost(const entreg_pool *target) const noexcept {
        return detail_::last_cancel_all(target) > last_cancel_all_;
    }
    /// The handle, or null if its entity is lost.
    entreg_handle own(worker &caller, entreg_handle id) const noexcept {
        return is_lost(entreg_pool_of(entreg_registry_of_(caller.raw()), id)) ? ENTREG_NULL : id;
    }

    /// STALE means that an entity has been published or cancelled already.
    entreg_status finish(worker &caller,
                         entreg_status (*call)(entreg_worker *, entreg_handle)) noexcept {
        bool any_lost = false;
        for (const entreg_mapping &row : map()) {
            const entreg_handle id = own(caller, row.imported);
            any_lost |= id == ENTREG_NULL;
            const entreg_status outcome = call(caller.raw(), id);
            if (outcome != ENTREG_OK && outcome != ENTREG_STALE) {
                return outcome;
            }
        }
        owner_ = nullptr;
        last_cancel_all_ = any_lost ? last_cancel_all_ : UINT64_MAX; // It spares the scheduled.
        return *this ? ENTREG_OK : ENTREG_INVALID;
    }

    entreg_registry *owner_ = nullptr; // null once the destructor has nothing to cancel
    const entreg_mapping *rows_ = nullptr;
    uint64_t last_cancel_all_ = 0;          // the latest in any of its pools, when it was made
    snapshot_result outcome_ = no_import(); // its size is the count
};

/// Saves an entity and its descendants, and imports them into the same registry:
///
///     std::vector<entreg_mapping> memory;
///     entreg::pending_import twin = entreg::clone(self, ship, memory);
///     if (twin.publish(self) == ENTREG_OK) { follow(twin.remap(ship)); }
///
/// `memory` is a vector of entreg_mapping, or any container with its data(), size() and resize().
/// It gets the snapshot and the map, and grows if it must. Leave it alone while the result lasts,
/// and then use it again. The status is STALE if `root` does not resolve or is dying.
template <class Rows>
pending_import clone(worker &cloner, any_handle root, Rows &memory) {
    constexpr size_t row_size = sizeof(entreg_mapping);
    const snapshot_options options = snapshot_options().with_entities(&root, 1);
    snapshot_result saved{};
    while ((saved = cloner.save(memory.data(), memory.size() * row_size, options)).status ==
           ENTREG_FULL) {
        memory.resize(saved.size / row_size + 1);
    }
    if (!saved) {
        return pending_import(saved);
    }
    const size_t used = (saved.size + row_size - 1) / row_size;
    for (;;) {
        const size_t room = memory.size() - used;
        pending_import result(cloner, memory.data(), saved.size, memory.data() + used, room);
        if (result && result.count() == 0) {
            return pending_import(
                {ENTREG_STALE, 0, "the entity to clone is not alive", 0, nullptr});
        }
        if (result.count() <= room) {
            return result;
        }
        memory.resize(used + result.count());
    }
}

} // namespace entreg

#endif
