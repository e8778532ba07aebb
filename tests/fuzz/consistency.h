/* What must hold in a scene, whatever input the loader has accepted. */
#ifndef ENTREG_FUZZ_CONSISTENCY_H
#define ENTREG_FUZZ_CONSISTENCY_H

#include "scene.h"

void require_saves_as(const struct scene *scene, struct snapshot expected);

/** entreg_validate finds nothing, and the passes agree with the statistics. */
void check_valid(const struct scene *scene);

/** The scene can be saved, restored and played in, and then every slot can be accounted for. */
void check_plays_on(struct scene *scene);

#endif
