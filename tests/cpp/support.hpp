// What the tests of the C++ header share.
#ifndef ENTREG_CPP_TESTS_SUPPORT_HPP
#define ENTREG_CPP_TESTS_SUPPORT_HPP

// The header must compile beside Qt's keywords, and leave them defined.
#define slots
#define signals public
#define emit
#include <entreg/entreg.hpp>
#ifndef slots
#error "entreg.hpp did not restore the macro `slots`"
#endif

#include "../common/check.h"

#include <cstdio>
#include <cstring>
#include <initializer_list>

struct point {
    int x, y;
};

/// Counts its instances, and cannot be copied or moved.
struct counted {
    explicit counted(int given = 0) : value(given) { instances++; }
    counted(const counted &) = delete;
    ~counted() { instances--; }

    static inline int instances = 0;
    int value;
};

/// Saves a `counted` as its value, and refuses a negative one.
struct archive {
    size_t save(entreg::handle<counted>, const counted &thing, void *bytes, size_t room) const {
        if (room >= sizeof thing.value) {
            std::memcpy(bytes, &thing.value, sizeof thing.value);
        }
        return sizeof thing.value;
    }
    bool check(entreg::handle<counted> id, const void *bytes, size_t size) const {
        return size == sizeof(int) && load(id, bytes, size).value >= 0;
    }
    static counted load(entreg::handle<counted>, const void *bytes, size_t) {
        int value;
        std::memcpy(&value, bytes, sizeof value);
        return counted(value);
    }
};

inline entreg_pool_config with_capacity(uint32_t capacity) {
    entreg_pool_config config{};
    config.capacity = capacity;
    return config;
}

inline entreg_config with_lanes(uint32_t lanes) {
    entreg_config config{};
    config.lanes = lanes;
    return config;
}

inline entreg_config counting_misuse(int &reports, uint32_t max_workers) {
    entreg_config config{};
    config.max_workers = max_workers;
    config.on_misuse = [](const char *, const char *, void *count) {
        ++*static_cast<int *>(count);
    };
    config.context = &reports;
    return config;
}

inline bool mentions(const char *sentence, const char *phrase) {
    return sentence && std::strstr(sentence, phrase);
}

/// Each test must destroy every `counted` that it makes.
inline void run(const char *topic, std::initializer_list<void (*)()> tests) {
    for (const auto test : tests) {
        test();
        CHECK(counted::instances == 0);
    }
    std::printf("c++ %s: %zu passed, 0 failed\n", topic, tests.size());
}

#endif
