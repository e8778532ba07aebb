/* The entry points that -fsanitize=thread makes a compiler call. With one thread, each atomic
 * operation can be done with plain ones. */
#include "access_hook.h"

#include <stdint.h>

void __tsan_init(void) {}

void __tsan_func_entry(void *caller) {
    (void)caller;
}

void __tsan_func_exit(void) {}

void __tsan_read_range(const void *address, size_t bytes) {
    on_step((struct step){address, (uint32_t)bytes, false, false});
}

void __tsan_write_range(const void *address, size_t bytes) {
    on_step((struct step){address, (uint32_t)bytes, true, false});
}

#define PLAIN_ACCESSES(prefix, bytes)                                                              \
    void prefix##read##bytes(const void *address) {                                                \
        __tsan_read_range(address, bytes);                                                         \
    }                                                                                              \
    void prefix##write##bytes(const void *address) {                                               \
        __tsan_write_range(address, bytes);                                                        \
    }
#define ACCESSES_OF(bytes) PLAIN_ACCESSES(__tsan_, bytes) PLAIN_ACCESSES(__tsan_unaligned_, bytes)

ACCESSES_OF(1)
ACCESSES_OF(2)
ACCESSES_OF(4)
ACCESSES_OF(8)
ACCESSES_OF(16)

/* Payloads are filled by these two; the linker's --wrap brings the calls here. */

void *__real_memcpy(void *to, const void *from, size_t bytes);
void *__real_memset(void *to, int value, size_t bytes);

void *__wrap_memcpy(void *to, const void *from, size_t bytes) {
    __tsan_write_range(to, bytes);
    return __real_memcpy(to, from, bytes);
}

void *__wrap_memset(void *to, int value, size_t bytes) {
    __tsan_write_range(to, bytes);
    return __real_memset(to, value, bytes);
}

static void atomic_step(const void *word, uint32_t bytes, bool writes, int order) {
    (void)order;
    on_step((struct step){word, bytes, writes, true});
}

/* `result` is the word's new value, in terms of `old` and `value`. */
#define UPDATE(bits, name, result)                                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *word, uint##bits##_t value,        \
                                                int order) {                                       \
        atomic_step(word, sizeof *word, true, order);                                              \
        const uint##bits##_t old = *word;                                                          \
        *word = (result);                                                                          \
        return old;                                                                                \
    }

/* clang calls the first form of compare-and-swap, and gcc the second. */
#define ATOMICS_OF(bits)                                                                           \
    UPDATE(bits, exchange, value)                                                                  \
    UPDATE(bits, fetch_add, old + value)                                                           \
    UPDATE(bits, fetch_or, old | value)                                                            \
    UPDATE(bits, fetch_and, (old & value))                                                         \
    uint##bits##_t __tsan_atomic##bits##_load(const uint##bits##_t *word, int order) {             \
        atomic_step(word, sizeof *word, false, order);                                             \
        return *word;                                                                              \
    }                                                                                              \
    void __tsan_atomic##bits##_store(uint##bits##_t *word, uint##bits##_t value, int order) {      \
        __tsan_atomic##bits##_exchange(word, value, order);                                        \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        uint##bits##_t *word, uint##bits##_t expected, uint##bits##_t desired, int order,          \
        int failure_order) {                                                                       \
        (void)failure_order;                                                                       \
        atomic_step(word, sizeof *word, true, order);                                              \
        const uint##bits##_t old = *word;                                                          \
        *word = old == expected ? desired : old;                                                   \
        return old;                                                                                \
    }                                                                                              \
    int __tsan_atomic##bits##_compare_exchange_strong(                                             \
        uint##bits##_t *word, uint##bits##_t *expected, uint##bits##_t desired, int order,         \
        int failure_order) {                                                                       \
        const uint##bits##_t wanted = *expected;                                                   \
        *expected = __tsan_atomic##bits##_compare_exchange_val(word, wanted, desired, order,       \
                                                               failure_order);                     \
        return *expected == wanted;                                                                \
    }

ATOMICS_OF(32)
ATOMICS_OF(64)

void __tsan_atomic_thread_fence(int order) {
    (void)order;
    on_step((struct step){NULL, 0, false, true});
}

void __tsan_atomic_signal_fence(int order) {
    (void)order;
}
