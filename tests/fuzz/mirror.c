#include "mirror.h"

static void open_mirror(struct scene *mirror, const struct scene *like) {
    *mirror = (struct scene){.pool_count = like->pool_count};
    CHECK_OK(entreg_create(&like->config, &mirror->registry));
    CHECK_OK(entreg_attach(mirror->registry, NULL, &mirror->worker));
    for (uint32_t i = 0; i < like->pool_count; i++) {
        entreg_pool_config config = like->ledgers[i].config;
        config.mirror = true;
        config.finalize = NULL;
        config.on_claim = NULL;
        config.context = &mirror->ledgers[i];
        mirror->ledgers[i].config = config;
        CHECK_OK(entreg_pool_create(mirror->registry, &config, &mirror->ledgers[i].pool));
    }
}

static void come_and_go(const struct scene *mirror, const entreg_pool_config *config) {
    for (uint32_t index = 0; index < 16; index++) {
        const entreg_handle handle = UINT64_C(1) << 36 | index << 10 | config->tag;
        const entreg_status status = entreg_reserve_exact(mirror->worker, handle, NULL);
        CHECK(status == ENTREG_OK || status == ENTREG_BUSY || status == ENTREG_WAITING);
        if (status == ENTREG_OK) {
            CHECK_OK((index % 2 ? entreg_cancel : entreg_publish)(mirror->worker, handle));
        }
    }
}

struct snapshot pass_through_mirror(const struct scene *like, struct snapshot input) {
    static struct scene mirror;
    open_mirror(&mirror, like);
    const entreg_snapshot_options options = {.allow_changes = true};
    struct snapshot output = {0};
    if (entreg_restore_with(mirror.worker, &options, input.bytes, input.size, NULL) == ENTREG_OK) {
        CHECK(!entreg_validate(mirror.registry));
        for (uint32_t i = 0; i < mirror.pool_count; i++) {
            come_and_go(&mirror, &mirror.ledgers[i].config);
        }
        output = scene_save(&mirror);
        CHECK_OK(entreg_restore(mirror.worker, output.bytes, output.size, NULL));
        CHECK_OK(entreg_tick(mirror.worker, 1));
    }
    CHECK(!entreg_validate(mirror.registry));
    CHECK_OK(entreg_detach(mirror.worker));
    CHECK_OK(entreg_destroy(mirror.registry));
    return output;
}
