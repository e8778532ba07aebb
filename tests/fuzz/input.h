/* An input of the loader's fuzzer is a 32-bit word, and then a snapshot. The word holds a scene's
 * layout, and these flags for the call. */
#ifndef ENTREG_FUZZ_INPUT_H
#define ENTREG_FUZZ_INPUT_H

enum {
    IMPORT = 1 << 16, /* Without it, the call is a restore. */
    ALLOW_CHANGES = 1 << 17,
    CHOOSE_FIRST_POOL = 1 << 18,
    CHOOSE_SECOND_POOL = 1 << 19,
    MIRROR = 1 << 20 /* A mirror of the scene restores it too. */
};
enum { CHOICE_BYTES = 4, LAYOUT_MASK = 0xffff };

#endif
