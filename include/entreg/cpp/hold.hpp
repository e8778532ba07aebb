// Holds on single entities.
#ifndef ENTREG_CPP_HOLD_HPP
#define ENTREG_CPP_HOLD_HPP

#include "pool.hpp"

#include <utility>

namespace entreg {

/// Keeps one payload intact outside any section, for as long as the object lives. It may end on any
/// thread, and after the worker that took it.
template <class T>
class [[nodiscard]] hold {
public:
    [[nodiscard]] hold(const section &reading, const pool<T> &from, handle<T> id) noexcept
        : owner_(entreg_registry_of_(reading.raw().worker)), id_(id),
          status_(entreg_hold(reading.raw(), from.raw(), id.raw(), &payload_)) {
        entreg_keep_registry_(payload_ ? owner_ : nullptr);
    }
    hold(hold &&other) noexcept
        : owner_(other.owner_), id_(other.id_), payload_(std::exchange(other.payload_, nullptr)),
          status_(std::exchange(other.status_, ENTREG_INVALID)) {}
    hold &operator=(hold other) noexcept {
        std::swap(owner_, other.owner_);
        std::swap(id_, other.id_);
        std::swap(payload_, other.payload_);
        status_ = other.status_;
        return *this;
    }
    ~hold() {
        if (payload_) {
            detail_::with_spare_worker(
                owner_, [this](worker &spare) { entreg_drop(spare.raw(), id_.raw()); });
            entreg_release_registry_(owner_, false);
        }
    }

    /// Drops the hold now, and makes the status INVALID. With a worker that is not attached to the
    /// hold's registry, the hold remains.
    void drop(worker &dropper) noexcept {
        if (payload_ && entreg_registry_of_(dropper.raw()) == owner_ &&
            entreg_drop(dropper.raw(), id_.raw()) == ENTREG_OK) {
            payload_ = nullptr;
            status_ = ENTREG_INVALID;
            entreg_release_registry_(owner_, false);
        }
    }

    handle<T> id() const noexcept { return id_; }
    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return payload_ != nullptr; }
    T &operator*() const noexcept { return detail_::object_at<T>(payload_); }
    T *operator->() const noexcept { return detail_::pointer_at<T>(payload_); }

private:
    entreg_registry *owner_;
    handle<T> id_;
    void *payload_ = nullptr;
    entreg_status status_;
};

} // namespace entreg

#endif
