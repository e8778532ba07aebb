// How a C++ object lives in a slot. Nothing here is for callers.
#ifndef ENTREG_CPP_PAYLOAD_HPP
#define ENTREG_CPP_PAYLOAD_HPP

#include "../entreg.h"

#include <new>
#include <type_traits>
#include <utility>

namespace entreg::detail_ {

/// Whether the compiler may assume that part of a T never changes: a const or reference member, or
/// a vtable pointer. That is false of a slot, which is reused. An incomplete T cannot be read.
template <class T, size_t = sizeof(T)>
constexpr bool needs_launder(int) noexcept {
    return !std::is_trivially_copy_assignable_v<std::remove_cv_t<std::remove_all_extents_t<T>>>;
}
template <class T>
constexpr bool needs_launder(...) noexcept {
    return false;
}

/// The object that is now at this address, which may be null. Other types are spared the launder,
/// because it keeps gcc from vectorizing a loop.
template <class T>
T *current(T *place) noexcept {
    if constexpr (detail_::needs_launder<T>(0)) {
        return place ? std::launder(place) : nullptr;
    } else {
        return place;
    }
}

template <class T>
T *pointer_at(void *payload) noexcept {
    return detail_::current(static_cast<T *>(payload));
}
/// This has no test for null, from which gcc would infer a null access and warn of it.
template <class T>
T &object_at(void *payload) noexcept {
    T *const place = static_cast<T *>(payload);
    if constexpr (detail_::needs_launder<T>(0)) {
        return *std::launder(place);
    } else {
        return *place;
    }
}
template <class T>
const T &object_at(const void *payload) noexcept {
    return detail_::object_at<const T>(const_cast<void *>(payload));
}

/// Its copy constructor is deleted unless T's is trivial, whatever T's destructor does.
template <class T>
union byte_copy {
    ~byte_copy() {} // NOLINT(modernize-use-equals-default): that would delete it
    T value;
};

/// Whether a copy of a T's bytes is a copy of the T. Besides the trivially copyable types, that is
/// so if only the assignment or the destructor is not trivial, as with std::pair. The library
/// itself refuses to copy a payload that has a destructor, unless its pool is self_contained.
template <class T>
inline constexpr bool copies_as_bytes =
    std::disjunction_v<std::is_trivially_copyable<T>, std::is_trivially_move_constructible<T>,
                       std::is_copy_constructible<byte_copy<T>>>;

/// Never calls T's own operator new. An aggregate takes its members as the arguments.
template <class T, class... Arguments>
void construct(void *payload, Arguments &&...arguments) {
    if constexpr (std::is_constructible_v<T, Arguments...>) {
        ::new (payload) T(std::forward<Arguments>(arguments)...);
    } else {
        ::new (payload) T{std::forward<Arguments>(arguments)...};
    }
}

template <class T>
void destruct([[maybe_unused]] void *payload) noexcept {
    if constexpr (!std::is_trivially_destructible_v<T>) {
        detail_::object_at<T>(payload).~T();
    }
}

/// When this rises, every reservation of `pool` that did not wait for the tick has been cancelled.
/// `pool` may be null.
inline uint64_t last_cancel_all(const entreg_pool *pool) noexcept {
    return pool ? ENTREG_PEEK_(&entreg_table_of_(pool)->last_cancel_all) : 0;
}

/// Whether the address lies among the payloads of `pool`, which may be null.
inline bool lies_in(const entreg_pool *pool, const void *payload) noexcept {
    if (!pool) {
        return false;
    }
    const entreg_table_ &table = *entreg_table_of_(pool);
    return reinterpret_cast<uintptr_t>(payload) - reinterpret_cast<uintptr_t>(table.payloads) <
           table.capacity * table.stride;
}

} // namespace entreg::detail_

#endif
