// Holds on a whole pool.
#ifndef ENTREG_CPP_POOL_HOLD_HPP
#define ENTREG_CPP_POOL_HOLD_HPP

#include "pool.hpp"

#include <utility>

namespace entreg {

/// Keeps intact, outside any section and for as long as the object lives, the payloads and columns
/// of all the entities that the pool has now. It is an input range of them, in slot order, whether
/// they have died since or not. Any number of threads may read it at once, with no worker.
/// It may end on any thread, and after the worker that took it.
template <class T>
class [[nodiscard]] pool_hold {
public:
    /// Holds nothing until a hold is assigned to it.
    pool_hold() noexcept = default;
    [[nodiscard]] pool_hold(worker &holder, const pool<T> &from) noexcept
        : owner_(entreg_registry_of_(holder.raw())),
          status_(entreg_hold_pool(holder.raw(), from.raw(), &raw_)) {
        entreg_keep_registry_(raw_ ? owner_ : nullptr);
    }
    pool_hold(pool_hold &&other) noexcept
        : owner_(other.owner_), raw_(std::exchange(other.raw_, nullptr)),
          status_(std::exchange(other.status_, ENTREG_INVALID)) {}
    pool_hold &operator=(pool_hold other) noexcept {
        std::swap(owner_, other.owner_);
        std::swap(raw_, other.raw_);
        status_ = other.status_;
        return *this;
    }
    ~pool_hold() {
        if (raw_) {
            detail_::with_spare_worker(
                owner_, [this](worker &spare) { entreg_drop_pool(spare.raw(), raw_); });
            entreg_release_registry_(owner_, false);
        }
    }

    /// Drops the hold now, and makes the status INVALID. The call gives INVALID if nothing is held.
    /// If it fails, the hold remains.
    entreg_status drop(worker &dropper) noexcept {
        const entreg_status outcome = raw_ ? entreg_drop_pool(dropper.raw(), raw_) : ENTREG_INVALID;
        if (outcome == ENTREG_OK) {
            raw_ = nullptr;
            status_ = ENTREG_INVALID;
            entreg_release_registry_(owner_, false);
        }
        return outcome;
    }

    const entreg_pool_hold *raw() const noexcept { return raw_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return raw_ != nullptr; }

    /// The payload of a held entity, alive or dead, and null for any other handle.
    [[nodiscard]] T *resolve(handle<T> id) const &noexcept {
        return detail_::pointer_at<T>(entreg_held(raw_, id.raw()));
    }
    T *resolve(handle<T>) const && = delete;

    auto begin() const noexcept { return detail_::cursor_range(cursor{raw_, ENTREG_NULL}).begin(); }
    detail_::cursor_end end() const noexcept { return {}; }

private:
    struct cursor {
        const entreg_pool_hold *source;
        entreg_handle id;

        bool next() noexcept {
            id = entreg_next_held(source, id);
            return id != ENTREG_NULL;
        }
        entity<T> get() const noexcept {
            return {handle<T>(id), detail_::object_at<T>(entreg_held(source, id))};
        }
    };

    entreg_registry *owner_ = nullptr;
    entreg_pool_hold *raw_ = nullptr;
    entreg_status status_ = ENTREG_INVALID;
};

} // namespace entreg

#endif
