/* The vector form of entreg_resolve_many, called directly: the portable loop would hide one that
 * did nothing. */
#include "common/random.h"
#include "harness.h"
#include "world/read_batch.h"
#include "world/world.h"

/* An optimised x86-64 build with no sanitizer must use it if the processor can. */
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__) &&              \
    !defined(ENTREG_NO_SIMD)

enum { SLOTS = 300, HANDLES = 2003 };

static size_t run_form(const struct world *world, const entreg_handle *handles) {
    static void *payloads[HANDLES];
    static uint32_t positions[HANDLES];
    const entreg_section section = entreg_enter(world->worker);
    struct batch_read call = {table_of(world->pool), handles, HANDLES, payloads, positions, 0, 0};
    er_resolve_avx512(&call);
    size_t found = 0;
    for (size_t at = 0; at < call.done; at++) {
        const void *payload = entreg_resolve(section, world->pool, handles[at]);
        if (payload) {
            ASSERT_EQ((uintptr_t)payloads[found], (uintptr_t)payload);
            ASSERT_EQ(positions[found++], at);
        }
    }
    ASSERT_EQ(call.found, found);
    entreg_leave(section);
    return call.done;
}

Test(batch, the_vector_form_is_chosen_only_if_the_processor_has_it) {
    const struct world world = open_world((entreg_pool_config){.capacity = 1});
    ASSERT_EQ(world.registry->has_avx512, __builtin_cpu_supports("avx512vl") != 0);
    close_world(&world);
}

Test(batch, the_vector_form_equals_resolve) {
    if (!__builtin_cpu_supports("avx512vl")) {
        cr_skip_test("needs a processor with AVX-512");
    }
    const struct world world =
        open_world((entreg_pool_config){.capacity = SLOTS, .payload_size = 40});
    entreg_handle spawned[SLOTS];
    ASSERT_OK(entreg_spawn_many(world.worker, world.pool, NULL, SLOTS, spawned));
    for (size_t at = 0; at < SLOTS; at += 5) {
        ASSERT_OK(entreg_kill(world.worker, spawned[at]));
        ASSERT_OK(entreg_kill_at_tick(world.worker, spawned[at + 1]));
    }
    static entreg_handle handles[HANDLES];
    uint64_t random = 1;
    for (size_t at = 1; at < HANDLES; at++) {
        const uint64_t damage =
            random_below(&random, 3) == 0 ? bit_at(random_below(&random, 64)) : 0;
        handles[at] = spawned[random_below(&random, SLOTS)] ^ damage;
    }
    ASSERT_EQ(run_form(&world, handles), HANDLES - HANDLES % 8);
    close_world(&world);
}

#else

Test(batch, the_vector_form_equals_resolve) {
    cr_skip_test("needs an optimised x86-64 build with SIMD and no sanitizer");
}

#endif
