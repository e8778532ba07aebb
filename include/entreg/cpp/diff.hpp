// Differences between two states of a world. diff.h says what may overlap them.
//
//     for (const auto change : entreg::pool_diff(shown, ships)) {
//         if (change.born()) {
//             add_sprite(change.id, *change.after);
//         }
//     }
#ifndef ENTREG_CPP_DIFF_HPP
#define ENTREG_CPP_DIFF_HPP

#include "plain_bytes.hpp"
#include "pool.hpp"

namespace entreg {

/// An entreg_change, with the entity's objects. They last until their pools are next changed.
template <class T>
struct entity_change {
    handle<T> id;
    /// `before` is null for a birth, and `after` for a death.
    const T *before, *after;
    uint64_t columns;
    uint32_t what, offset;

    bool born() const noexcept { return what == ENTREG_BORN; }
    bool died() const noexcept { return what == ENTREG_DIED; }
};

namespace detail_ {

template <class T>
struct diff_cursor {
    const entreg_pool *before, *after; // null if the diff was refused
    uint32_t places[2], end, at, count;
    entreg_change changes[ENTREG_DIFF_STEP_];

    bool next() noexcept {
        if (++at >= count) {
            at = 0;
            count = before ? entreg_diff_step_(before, after, places, end, changes) : 0;
        }
        return count != 0;
    }
    entity_change<T> get() const noexcept {
        const entreg_change &change = changes[at];
        return {handle<T>(change.handle),
                change.what != ENTREG_BORN ? object_in(before) : nullptr,
                change.what != ENTREG_DIED ? object_in(after) : nullptr,
                change.columns,
                change.what,
                change.offset};
    }
    const T *object_in(const entreg_pool *source) const noexcept {
        return detail_::pointer_at<T>(entreg_table_of_(source)->payloads +
                                      entreg_handle_index(changes[at].handle) * sizeof(T));
    }
};

} // namespace detail_

/// The changes of entreg_diff, as a range of entity_change<T>. It finds them as it goes, and so
/// needs no buffer. It is empty, and its status is INVALID, if entreg_diff refuses the arguments.
template <class T>
class [[nodiscard]] pool_diff {
public:
    pool_diff(const pool<T> &before, const pool<T> &after, uint32_t first = 0,
              uint32_t end = UINT32_MAX) noexcept
        : before_(before.raw()), after_(after.raw()), first_(first), end_(end) {
        size_t count; // No slots are compared: the range is empty, or else it is refused.
        status_ =
            entreg_diff(before_, after_, first, first < end ? first : end, nullptr, 0, &count);
    }

    auto begin() const noexcept {
        return detail_::cursor_range(
                   detail_::diff_cursor<T>{
                       *this ? before_ : nullptr, after_, {first_, first_}, end_, 0, 0, {}})
            .begin();
    }
    detail_::cursor_end end() const noexcept { return {}; }

    entreg_status status() const noexcept { return status_; }
    explicit operator bool() const noexcept { return status_ == ENTREG_OK; }

private:
    const entreg_pool *before_, *after_;
    uint32_t first_, end_;
    entreg_status status_;
};

/// It does not compile if T is seen to have padding or pointers: see plain_bytes.hpp. The types of
/// the columns are not checked.
template <class T>
uint64_t hash_contents(const pool<T> &source, uint32_t first = 0,
                       uint32_t end = UINT32_MAX) noexcept {
    static_assert(!detail_::has_pointers<T>(),
                  "the type has pointers, which differ between peers: hash its fields yourself");
    static_assert(!detail_::has_padding<T>(),
                  "the type has padding, which may hold anything: fill the gaps with members");
    return entreg_hash_contents(source.raw(), first, end);
}

/// Returns 0 if there is no difference. It writes as snprintf would, and 1024 bytes always suffice.
inline size_t explain_difference(const registry &a, const registry &b, char *buffer,
                                 size_t size) noexcept {
    return entreg_explain_difference(a.raw(), b.raw(), buffer, size);
}

} // namespace entreg

#endif
