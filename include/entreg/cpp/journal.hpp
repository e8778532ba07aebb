// A pool's births and deaths, with typed handles.
#ifndef ENTREG_CPP_JOURNAL_HPP
#define ENTREG_CPP_JOURNAL_HPP

#include "handle.hpp"
#include "ranges.hpp"

namespace entreg {

/// The journal of the last tick, from pool::journal. The lists last until the next tick begins.
/// They are empty, and the status is INVALID, if the pool has no journal.
template <class T>
struct [[nodiscard]] pool_journal {
    array_view<handle<T>> born, died;
    /// While this is set, ignore the lists and rebuild from a pass over the pool.
    bool restored;
    entreg_status status;

    explicit operator bool() const noexcept { return status == ENTREG_OK; }
};

} // namespace entreg

#endif
