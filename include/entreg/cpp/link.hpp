// Links: handles that several workers read and write at once.
#ifndef ENTREG_CPP_LINK_HPP
#define ENTREG_CPP_LINK_HPP

#include "worker.hpp"

namespace entreg {

/// An atomic handle<T>, for a shared payload. A pool or a family follows it. Copying a link is not
/// atomic, so copy or assign only one that no other worker can reach.
template <class T>
class link_to {
public:
    constexpr link_to() noexcept = default;
    constexpr explicit link_to(handle<T> target) noexcept : raw_{target.raw()} {}

    entreg_link *raw() noexcept { return &raw_; }

    /// The handle in the link, living or not.
    handle<T> get() const noexcept { return handle<T>(entreg_link_get(&raw_)); }
    void set(handle<T> target) noexcept { entreg_link_set(&raw_, target.raw()); }
    /// Points the link at `target` if it holds `expected`, and says whether it did.
    [[nodiscard]] bool replace(handle<T> expected, handle<T> target) noexcept {
        return entreg_link_replace(&raw_, expected.raw(), target.raw());
    }
    /// Kills the target and clears the link. Returns the target if this call was the one that
    /// killed it, and otherwise the null handle.
    handle<T> kill(worker &killer) noexcept {
        entreg_handle killed;
        entreg_link_kill(killer.raw(), &raw_, &killed);
        return handle<T>(killed);
    }

private:
    entreg_link raw_{};
};

} // namespace entreg

#endif
