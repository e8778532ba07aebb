// Reservations: an entity that has a handle, and that no one else sees yet.
#ifndef ENTREG_CPP_RESERVATION_HPP
#define ENTREG_CPP_RESERVATION_HPP

#include "payload.hpp"
#include "worker.hpp"

#include <type_traits>
#include <utility>

namespace entreg {

/// Owns a reserved slot, from pool::reserve, and must end before its pool. Construct the T with
/// emplace, and then publish it. The destructor cancels an entity that was not published. It may
/// run on any thread, and after the worker that reserved the slot has ended.
template <class T>
class [[nodiscard]] reserved_slot {
public:
    reserved_slot() noexcept = default;
    reserved_slot(reserved_slot &&other) noexcept
        : owner_(other.owner_), last_cancel_all_(other.last_cancel_all_),
          id_(std::exchange(other.id_, {})), payload_(other.payload_),
          status_(std::exchange(other.status_, ENTREG_INVALID)),
          stage_(std::exchange(other.stage_, stage::none)) {}
    reserved_slot &operator=(reserved_slot other) noexcept {
        std::swap(owner_, other.owner_);
        std::swap(last_cancel_all_, other.last_cancel_all_);
        std::swap(id_, other.id_);
        std::swap(payload_, other.payload_);
        std::swap(stage_, other.stage_);
        status_ = other.status_;
        return *this;
    }
    ~reserved_slot() {
        if (*this) {
            detail_::with_spare_worker(owner_, [this](worker &spare) { cancel(spare); });
        }
    }

    /// The entity's handle, also after it is published. It is null if no slot was reserved.
    handle<T> id() const noexcept { return id_; }
    /// The status of the call that reserved the slot, or INVALID if there was none or this object
    /// has been moved from.
    entreg_status status() const noexcept { return status_; }
    /// Whether this object owns a slot.
    explicit operator bool() const noexcept {
        return stage_ == stage::reserved || stage_ == stage::constructed;
    }

    /// Constructs the T, and returns it. Returns null, and constructs nothing, if there is no slot
    /// or the slot already has its T. If pool::cancel_all or a C call then cancels the slot, a
    /// later collect destroys the T.
    template <class... Arguments>
    T *emplace(Arguments &&...arguments) & {
        if (stage_ != stage::reserved || !is_reserved()) {
            return nullptr;
        }
        construct(std::forward<Arguments>(arguments)...);
        set_constructed(true);
        return detail_::pointer_at<T>(payload_);
    }
    // The end of the expression would cancel the slot, and leave the result dangling.
    template <class... Arguments>
    T *emplace(Arguments &&...) && = delete;

    // These two ask for the parent and the zone that the entity gets once it is published. They
    // work before emplace and after publish_at_tick, and are INVALID after a publish or a cancel.

    [[nodiscard]] entreg_status set_parent(worker &setter, any_handle parent) noexcept {
        return stage_ != stage::none ? setter.set_parent(own_id(), parent) : ENTREG_INVALID;
    }
    [[nodiscard]] entreg_status move(worker &mover, uint64_t zone) noexcept {
        return stage_ != stage::none ? mover.move(own_id(), zone) : ENTREG_INVALID;
    }

    // The three ways to publish give INVALID until the T is constructed. If one fails, the slot
    // stays reserved.

    [[nodiscard]] entreg_status publish(worker &publisher) noexcept {
        return has_object() ? reach(stage::none, entreg_publish(publisher.raw(), own_id().raw()))
                            : ENTREG_INVALID;
    }
    [[nodiscard]] entreg_status publish_into(worker &publisher, uint64_t zone) noexcept {
        return has_object()
                   ? reach(stage::none, entreg_publish_into(publisher.raw(), own_id().raw(), zone))
                   : ENTREG_INVALID;
    }
    /// Hands the slot to the next tick, so that the destructor leaves it alone.
    [[nodiscard]] entreg_status publish_at_tick(worker &publisher) noexcept {
        if (!has_object()) {
            return ENTREG_INVALID;
        }
        set_constructed(false); // Whoever cancels a scheduled entity releases its payload.
        const entreg_status outcome = entreg_publish_at_tick(publisher.raw(), own_id().raw());
        if (outcome != ENTREG_OK) {
            set_constructed(true);
        }
        return reach(stage::scheduled, outcome);
    }

    /// Destroys the T, if there is one, and frees the slot. After publish_at_tick this is INVALID
    /// for a T that has a destructor, because a tick could publish the T while that runs. It is
    /// STALE if a C call has already published or cancelled the entity.
    entreg_status cancel(worker &canceller) noexcept {
        if (stage_ == stage::none ||
            (stage_ == stage::scheduled && !std::is_trivially_destructible_v<T>)) {
            return ENTREG_INVALID;
        }
        if (!is_reserved()) {
            stage_ = stage::none;
            return ENTREG_STALE;
        }
        if (canceller && entreg_registry_of_(canceller.raw()) != owner_) {
            return ENTREG_INVALID;
        }
        if (stage_ == stage::constructed) {
            set_constructed(false);
            detail_::destruct<T>(payload_);
            stage_ = stage::reserved;
        }
        return reach(stage::none, entreg_cancel(canceller.raw(), own_id().raw()));
    }

private:
    friend class pool<T>;

    enum class stage { none, reserved, constructed, scheduled };

    reserved_slot(entreg_registry *owner, const entreg_pool *home, entreg_status outcome,
                  entreg_handle bits, void *payload) noexcept
        : owner_(owner), last_cancel_all_(detail_::last_cancel_all(home)),
          id_(outcome == ENTREG_OK ? bits : ENTREG_NULL), payload_(payload), status_(outcome),
          stage_(outcome == ENTREG_OK ? stage::reserved : stage::none) {}

    // These two are for a pool that publishes the slot at once, so that no other call can cancel
    // it.

    entreg_status publish_at_once(worker &publisher) noexcept {
        return reach(stage::none, entreg_publish(publisher.raw(), id_.raw()));
    }
    template <class... Arguments>
    void construct(Arguments &&...arguments) {
        if (stage_ == stage::reserved) {
            detail_::construct<T>(payload_, std::forward<Arguments>(arguments)...);
            stage_ = stage::constructed;
        }
    }

    void set_constructed([[maybe_unused]] bool constructed) const noexcept {
        if constexpr (!std::is_trivially_destructible_v<T>) {
            if (stage_ == stage::constructed) {
                entreg_set_constructed_(owner_, own_id().raw(), constructed);
            }
        }
    }
    /// Null once a cancel_all has taken the slot, since a mirror or a replay can reserve the same
    /// handle again.
    handle<T> own_id() const noexcept {
        const bool lost = *this && detail_::last_cancel_all(entreg_pool_of(owner_, id_.raw())) !=
                                       last_cancel_all_;
        return lost ? handle<T>() : id_;
    }
    bool is_reserved() const noexcept {
        return entreg_state_of(owner_, own_id().raw()) == ENTREG_STATE_RESERVED;
    }
    bool has_object() const noexcept {
        return stage_ == stage::constructed || stage_ == stage::scheduled;
    }
    /// Moves on to `next` if the call succeeded.
    entreg_status reach(stage next, entreg_status outcome) noexcept {
        stage_ = outcome == ENTREG_OK ? next : stage_;
        return outcome;
    }

    entreg_registry *owner_ = nullptr;
    uint64_t last_cancel_all_ = 0;
    handle<T> id_;
    void *payload_ = nullptr;
    entreg_status status_ = ENTREG_INVALID;
    stage stage_ = stage::none;
};

} // namespace entreg

#endif
