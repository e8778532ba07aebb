// Passes over a pool's entities, for range-for and for C++20's ranges.
#ifndef ENTREG_CPP_PASS_HPP
#define ENTREG_CPP_PASS_HPP

#include "handle.hpp"
#include "payload.hpp"
#include "ranges.hpp"

namespace entreg {

/// What a pass gives for each entity: `for (auto [id, ship] : ships.all(reading))`.
template <class T>
struct entity {
    handle<T> id;
    T &payload;
};

namespace detail_ {

template <class T>
struct entity_cursor {
    // It is implicit, so that a pass can be made from what the C calls return.
    entity_cursor(const entreg_iter &start) noexcept : iter(start) {}

    // A pass stays in registers only if this is inlined, which clang would not always choose.
    ENTREG_ALWAYS_INLINE_ bool next() noexcept { return entreg_next(&iter); }
    entity<T> get() const noexcept {
        return {handle<T>(iter.handle), detail_::object_at<T>(iter.payload)};
    }

    entreg_iter iter;
};

} // namespace detail_

/// A pass over a range of slots or a zone, which lasts as long as its section. It is an input range
/// of entity<T>, and its own iterator type. Each begin() starts at the first entity again.
template <class T>
using pass = detail_::cursor_range<detail_::entity_cursor<T>>;

} // namespace entreg

#endif
