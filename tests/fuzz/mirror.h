/* A mirror of a scene's pools, into which the fuzzer also restores. */
#ifndef ENTREG_FUZZ_MIRROR_H
#define ENTREG_FUZZ_MIRROR_H

#include "scene.h"

/** If a mirror accepts the input, this makes handles leave it and come back, and returns its next
 *  snapshot, in which some slots await a tick. Otherwise the result has no bytes. */
struct snapshot pass_through_mirror(const struct scene *like, struct snapshot input);

#endif
