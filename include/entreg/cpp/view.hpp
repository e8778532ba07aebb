// The fastest way to resolve many handles one by one.
#ifndef ENTREG_CPP_VIEW_HPP
#define ENTREG_CPP_VIEW_HPP

#include "handle.hpp"
#include "payload.hpp"

namespace entreg {

/// A pool as one section sees it, from pool::view. Keep it in a local variable: the compiler then
/// keeps it in registers, whereas pool::resolve loads the pool's fields again for each handle.
template <class T>
class [[nodiscard]] pool_view {
public:
    /// The same result as pool::resolve.
    [[nodiscard]] T *resolve(handle<T> id) const noexcept {
        entreg_view known = raw_;
        known.stride_ = sizeof(T); // true of every pool<T>, and cheaper as a constant
        return detail_::pointer_at<T>(entreg_view_resolve(&known, id.raw()));
    }

private:
    friend class pool<T>;

    explicit pool_view(const entreg_view &view) noexcept : raw_(view) {
        raw_.capacity_ = view.section_.worker ? view.capacity_ : 0;
    }

    entreg_view raw_;
};

} // namespace entreg

#endif
