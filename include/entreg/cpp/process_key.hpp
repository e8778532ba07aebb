// The default process_key of payloads whose bytes may hold addresses. Nothing here is for callers.
//
// This is the only file that reads a clock. It does so when such a pool is made, and the result
// affects nothing but which snapshots the pool accepts.
#ifndef ENTREG_CPP_PROCESS_KEY_HPP
#define ENTREG_CPP_PROCESS_KEY_HPP

#include <chrono>
#include <cstdint>

// For what has a static variable. Otherwise gcc would make that a unique symbol, and dlclose never
// unloads a library that has one.
#if defined(__GNUC__) && !defined(_WIN32)
#define ENTREG_HIDDEN_ __attribute__((visibility("hidden")))
#else
#define ENTREG_HIDDEN_
#endif

namespace entreg::detail_ {

/// A number that is not 0, and that no call at another time or with another address gives. The time
/// tells processes apart where addresses are not randomized.
inline uint64_t fresh_key(const void *address) noexcept {
    return (static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count()) ^
            reinterpret_cast<uintptr_t>(address) * UINT64_C(0x9e3779b97f4a7c15)) |
           UINT64_C(1) << 63;
}

/// A key that is the same throughout one loaded program or shared library, and differs in any
/// other.
ENTREG_HIDDEN_ inline uint64_t process_key() noexcept {
    static const uint64_t key = fresh_key(&key);
    return key;
}

} // namespace entreg::detail_

#endif
