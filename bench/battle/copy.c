#include "copy.h"

#include "fail.h"

struct copy copy_create(const struct world *world) {
    struct copy copy;
    must(entreg_create_like(world->registry, &copy.registry), "create a copy of the registry");
    must(entreg_attach(copy.registry, "main", &copy.worker), "attach a worker");
    return copy;
}

void copy_destroy(struct copy copy) {
    must(entreg_detach(copy.worker), "detach a worker");
    must(entreg_destroy(copy.registry), "destroy a copy of the registry");
}

void must_copy(entreg_worker *to, const entreg_snapshot_options *options,
               const entreg_registry *from) {
    const char *problem;
    if (entreg_copy(to, options, from, &problem) != ENTREG_OK) {
        fail("copy the world", problem);
    }
}
