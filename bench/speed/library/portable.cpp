/* entreg without AVX-512. This file alone is linked with a library built with ENTREG_NO_SIMD. */
#include "store.hpp"

extern "C" Opener *const bench_portable_opener = [](Setting setting) {
    return open_with(setting, pool_for(setting));
};
