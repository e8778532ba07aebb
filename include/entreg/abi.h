/* Makes a mismatch of headers and library fail at link or load time. Nothing here is for callers.
 *
 * The inline calls compile the library's layouts into a program, and any minor release may change
 * those layouts. So each minor release defines one empty function, which has the release in its
 * name. entreg_create calls that function, and each file that reads a pool inline refers to it. */
#ifndef ENTREG_ABI_H
#define ENTREG_ABI_H

#include "base.h"

#define ENTREG_ABI_ entreg_abi_2_0_

ENTREG_BEGIN_

ENTREG_API void ENTREG_ABI_(void);

/* This adds no instruction to its caller, only a pointer to the caller's file. `retain` keeps that
 * pointer when the linker drops unused sections; older compilers ignore it with a warning. */
#ifdef ENTREG_GNU_C_
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"
static ENTREG_ALWAYS_INLINE_ void entreg_require_abi_(void) {
    static void (*const required)(void) __attribute__((used, retain)) = ENTREG_ABI_;
}
#pragma GCC diagnostic pop
#else
static ENTREG_ALWAYS_INLINE_ void entreg_require_abi_(void) {}
#endif

ENTREG_END_
#endif
