// How a pool gets T's copy constructor. Nothing here is for callers.
//
// A copy constructor can be declared and yet fail to compile, as that of a vector of unique_ptr
// does, and no trait can tell. So only pool<T>::like instantiates it.
#ifndef ENTREG_CPP_COPY_CONSTRUCTOR_HPP
#define ENTREG_CPP_COPY_CONSTRUCTOR_HPP

#include "payload.hpp"
#include "process_key.hpp"

#include <type_traits>

namespace entreg::detail_ {

template <class T>
struct ENTREG_HIDDEN_ copy_constructor {
    /// Null if T has no copy constructor, or a trivial one. The library copies the second kind as
    /// bytes, and refuses it if a destructor could then free something twice.
    static entreg_copy_constructor_ instantiate() noexcept {
        if constexpr (!copies_as_bytes<T> && std::is_copy_constructible_v<T>) {
            static_cast<void>(recorded);
            return call;
        } else {
            return nullptr;
        }
    }

    /// What instantiate returns, if this program or shared library has a call of it anywhere, and
    /// otherwise null. With it, reloaded code renews a copy constructor without instantiating one.
    static inline entreg_copy_constructor_ instantiated = nullptr;

private:
    // NOLINTNEXTLINE(bugprone-exception-escape): it must end the program, and not unwind through C
    static void call(void *to, const void *from) noexcept {
        ::new (to) T(detail_::object_at<T>(from));
    }

    static const bool recorded;
};

template <class T>
const bool copy_constructor<T>::recorded = (instantiated = call) != nullptr;

} // namespace entreg::detail_

#endif
