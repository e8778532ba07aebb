// Typed callbacks. A pool<T> can be made with a hooks object: any object that has some of these
// public member functions. They are the callbacks of entreg_pool_config, and keep their rules.
//
//     void finalize(worker &self, handle<T> id, T &payload);  // runs before T's destructor
//     void on_claim(worker &self, handle<T> id, T &payload, uint64_t claim);
//     size_t save(handle<T> id, const T &payload, void *bytes, size_t room);
//     bool check(handle<T> id, const void *bytes, size_t size);
//     T load(handle<T> id, const void *bytes, size_t size);  // the T is constructed in its slot
//     T copy(handle<T> id, const T &payload);  // replaces the copy constructor in worker::copy
//     bool check_upgrade(uint32_t saved_version, handle<T> id, const void *bytes, size_t size);
//     T upgrade(uint32_t saved_version, handle<T> id, const void *bytes, size_t size);
//
// The last two go together. They replace check and load for a snapshot of another `version`.
//
// An exception that leaves a hook ends the program. With overloads, one object can serve pools of
// several types. A hook with the wrong parameters does not compile, unless it is overloaded or a
// template: then it is taken to be for another pool. A `copy` of another signature is ignored.
#ifndef ENTREG_CPP_HOOKS_HPP
#define ENTREG_CPP_HOOKS_HPP

#include "payload.hpp"
#include "worker.hpp"

#include <memory>
#include <type_traits>
#include <utility>

namespace entreg::detail_ {

// Defines has_NAME<Hooks, Arguments...>(0): whether Hooks has a single member of that name, or an
// overload that takes the arguments. Calls of hooks are parenthesized because some engines define
// a macro named check.
#define ENTREG_DETECT_HOOK_(name)                                                                  \
    template <class Hooks, class... Arguments>                                                     \
    constexpr auto has_##name(int)->decltype(void(&Hooks::name), true) {                           \
        return true;                                                                               \
    }                                                                                              \
    template <class Hooks, class... Arguments>                                                     \
    constexpr auto has_##name(long)->decltype(void((std::declval<Hooks &>().name)(                 \
                                                  std::declval<Arguments>()...)),                  \
                                              true) {                                              \
        return true;                                                                               \
    }                                                                                              \
    template <class Hooks, class... Arguments>                                                     \
    constexpr bool has_##name(...) {                                                               \
        return false;                                                                              \
    }
ENTREG_DETECT_HOOK_(finalize)
ENTREG_DETECT_HOOK_(on_claim)
ENTREG_DETECT_HOOK_(save)
ENTREG_DETECT_HOOK_(check)
ENTREG_DETECT_HOOK_(load)
ENTREG_DETECT_HOOK_(check_upgrade)
ENTREG_DETECT_HOOK_(upgrade)
#undef ENTREG_DETECT_HOOK_

/// The name is a common one, so only a member with the hook's parameters and result counts.
template <class Hooks, class T>
auto has_copy(int) -> std::is_same<
    decltype((std::declval<Hooks &>().copy)(handle<T>(), std::declval<const T &>())), T>;
template <class Hooks, class T>
std::false_type has_copy(...);

/// Makes T's destructor the finalizer. Returns a problem, or null.
template <class T>
const char *set_callbacks([[maybe_unused]] entreg_pool_config &config) noexcept {
    if constexpr (!std::is_trivially_destructible_v<T>) {
        if (config.finalize) {
            return "finalize must be NULL, since the payload's destructor is the finalizer";
        }
        config.finalize = [](entreg_worker *, entreg_handle, void *payload, void *) noexcept {
            detail_::destruct<T>(payload);
        };
        config.only_destructs_ = true;
    }
    return nullptr;
}

/// Points the callbacks at T's destructor and at the members of `hooks`. Returns a problem, or
/// null.
template <class T, class Hooks>
const char *set_callbacks(entreg_pool_config &config, Hooks &hooks) noexcept {
    using id = handle<T>;
    constexpr bool finalizes = has_finalize<Hooks, worker &, id, T &>(0);
    constexpr bool takes_claims = has_on_claim<Hooks, worker &, id, T &, uint64_t>(0);
    constexpr bool saves = has_save<Hooks, id, const T &, void *, size_t>(0);
    constexpr bool checks = has_check<Hooks, id, const void *, size_t>(0);
    constexpr bool loads = has_load<Hooks, id, const void *, size_t>(0);
    constexpr bool upgrades = has_upgrade<Hooks, uint32_t, id, const void *, size_t>(0);
    constexpr bool copies = decltype(has_copy<Hooks, T>(0))::value;
    static_assert(upgrades == has_check_upgrade<Hooks, uint32_t, id, const void *, size_t>(0),
                  "upgrade and check_upgrade go together, so that unknown versions are refused");
    static_assert(finalizes || takes_claims || saves || checks || loads || upgrades || copies,
                  "the hooks object has no public hook for this type of payload");

    if (config.finalize || config.on_claim || config.save || config.check || config.load ||
        config.upgrade || config.copy || config.context) {
        return "the callbacks and the context must be NULL, since the pool has a hooks object";
    }
    config.context = const_cast<void *>(static_cast<const void *>(std::addressof(hooks)));

    if constexpr (finalizes) {
        config.finalize = [](entreg_worker *caller, entreg_handle bits, void *payload,
                             void *context) noexcept {
            worker self = worker::wrap(caller);
            (static_cast<Hooks *>(context)->finalize)(self, id(bits),
                                                      detail_::object_at<T>(payload));
            detail_::destruct<T>(payload);
        };
    } else {
        detail_::set_callbacks<T>(config);
    }
    if constexpr (takes_claims) {
        config.on_claim = [](entreg_worker *caller, entreg_handle bits, void *payload,
                             uint64_t claim, void *context) noexcept {
            worker self = worker::wrap(caller);
            (static_cast<Hooks *>(context)->on_claim)(self, id(bits),
                                                      detail_::object_at<T>(payload), claim);
        };
    }
    if constexpr (saves) {
        config.save = [](entreg_handle bits, const void *payload, void *bytes, size_t room,
                         void *context) noexcept -> size_t {
            return (static_cast<Hooks *>(context)->save)(id(bits), detail_::object_at<T>(payload),
                                                         bytes, room);
        };
    }
    if constexpr (checks) {
        config.check = [](entreg_handle bits, const void *bytes, size_t size,
                          void *context) noexcept -> bool {
            return (static_cast<Hooks *>(context)->check)(id(bits), bytes, size);
        };
    }
    if constexpr (loads) {
        config.load = [](entreg_handle bits, void *payload, const void *bytes, size_t size,
                         void *context) noexcept {
            ::new (payload) T((static_cast<Hooks *>(context)->load)(id(bits), bytes, size));
        };
    }
    if constexpr (copies) {
        config.copy = [](entreg_handle bits, void *to, const void *from, void *context) noexcept {
            ::new (to)
                T((static_cast<Hooks *>(context)->copy)(id(bits), detail_::object_at<T>(from)));
        };
    }
    if constexpr (upgrades) {
        config.upgrade = [](uint32_t version, entreg_handle bits, void *payload, const void *bytes,
                            size_t size, void *context) noexcept -> bool {
            Hooks &object = *static_cast<Hooks *>(context);
            if (!payload) {
                return object.check_upgrade(version, id(bits), bytes, size);
            }
            ::new (payload) T(object.upgrade(version, id(bits), bytes, size));
            return true;
        };
    }
    return nullptr;
}

} // namespace entreg::detail_

#endif
