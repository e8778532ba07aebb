/* What a copy refuses, each time with a sentence and with nothing changed. */
#include "snapshot_helpers.h"

#include <stdlib.h>

enum { FIRST_TAG = 1, SECOND_TAG = 2 };

static struct ledger ledger;

static entreg_pool_config first_config(void) {
    return with_ledger(
        &ledger,
        with_all_features((entreg_pool_config){
            .tag = FIRST_TAG, .capacity = 200, .reuse_delay_ns = 5, .self_contained = true}));
}

/** The pool that differs is the second, so the first would be overwritten by then. */
static struct world open_pair(entreg_config config, entreg_pool_config second, uint32_t frames) {
    const entreg_pool_config first = first_config();
    const struct world world = open_world_with(config, first);
    second.capacity = second.capacity != 0 ? second.capacity : 100;
    add_pool(&world, second);
    play_frames(&world, &first, frames, NULL);
    return world;
}

static void assert_copy_gives(const struct world *to, const entreg_registry *source,
                              entreg_status status, const char *phrase, uint32_t tag) {
    const uint64_t hash = entreg_hash(to->registry);
    const uint64_t contents = entreg_hash_contents(to->pool, 0, UINT32_MAX);
    const size_t finalized = ledger.count;
    const char *problem = NULL;
    uint32_t refused_tag = UINT32_MAX;
    const entreg_snapshot_options options = {.refused_tag = &refused_tag};
    const entreg_status answer = entreg_copy(to->worker, &options, source, &problem);
    assert_sentence(problem, phrase);
    ASSERT_STATUS(answer, status);
    ASSERT_EQ(refused_tag, tag);
    ASSERT_EQ(entreg_hash(to->registry), hash);
    ASSERT_EQ(entreg_hash_contents(to->pool, 0, UINT32_MAX), contents);
    ASSERT_EQ(ledger.count, finalized);
}

/* ---- Shapes ---- */

static void copy_nothing(entreg_handle handle, void *to, const void *from, void *context) {
    (void)handle, (void)to, (void)from, (void)context;
}

/** It is refused both ways, but a copy of the first pool alone works. */
static void assert_mismatch(entreg_pool_config one, entreg_pool_config other, const char *phrase) {
    const struct world worlds[] = {open_pair((entreg_config){.lanes = 1}, one, 2),
                                   open_pair((entreg_config){.lanes = 1}, other, 5)};
    assert_copy_gives(&worlds[0], worlds[1].registry, ENTREG_INVALID, phrase, SECOND_TAG);
    assert_copy_gives(&worlds[1], worlds[0].registry, ENTREG_INVALID, phrase, SECOND_TAG);
    const entreg_snapshot_options options = only_pool(&worlds[0].pool);
    ASSERT_OK(entreg_copy(worlds[0].worker, &options, worlds[1].registry, NULL));
    assert_same_bytes(save_with(&worlds[0], options),
                      save_with(&worlds[1], only_pool(&worlds[1].pool)));
    close_world(&worlds[0]);
    close_world(&worlds[1]);
}

Test(copy_refusals, each_mismatch_of_a_pool_has_its_sentence) {
    static const entreg_column columns[] = {
        {.name = "a", .size = 4}, {.name = "b", .size = 4}, {.name = "a", .size = 8}};
    const struct {
        entreg_pool_config one, other;
        const char *phrase;
    } cases[] = {
        {{0}, {.capacity = 101}, "capacity"},
        {{0}, {.fixed_slots = 1}, "fixed_slots"},
        {{0}, {.generation_bits = 26}, "generation_bits"},
        {{0}, {.min_free = 1}, "min_free"},
        {{.payload_size = 2}, {.payload_size = 3}, "payload_size"},
        {{.payload_size = 8}, {.payload_size = 8, .payload_align = 64}, "payload_align"},
        {{0}, {.version = 1}, "version"},
        {{0}, {.process_key = 1}, "process_key"},
        {{0}, {.max_loaded_zones = 1}, "max_loaded_zones"},
        {{.max_loaded_zones = 2}, {.max_loaded_zones = 1}, "max_loaded_zones"},
        {{0}, {.journal = true}, "journal"},
        {{0}, {.parents = true}, "parents"},
        {{0}, {.on_claim = claim_nothing}, "on_claim"},
        {{0}, {.copy = copy_nothing}, "copy hook"},
        {{.name = "ships"}, {.name = "shots"}, "another name"},
        {{0}, {.columns = columns, .column_count = 1}, "columns"},
        {{.columns = columns, .column_count = 1},
         {.columns = columns + 1, .column_count = 1},
         "columns"},
        {{.columns = columns, .column_count = 1},
         {.columns = columns + 2, .column_count = 1},
         "columns"},
        {{.payload_size = 8}, with_ledger(&ledger, (entreg_pool_config){0}), "self_contained"},
        {with_decimal_hooks((entreg_pool_config){0}),
         with_ledger(&ledger, with_decimal_hooks((entreg_pool_config){0})), "self_contained"},
        {{0}, {.immovable_ = true}, "type"},
        {{.immovable_ = true}, {.immovable_ = true}, "cannot be copied as bytes"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_mismatch(cases[at].one, cases[at].other, cases[at].phrase);
    }
}

Test(copy_refusals, each_mismatch_of_a_registry_has_its_sentence) {
    const entreg_pool_config plain = {0};
    const struct world world = open_pair((entreg_config){.lanes = 2}, plain, 2);
    const entreg_config configs[] = {{0}, {.lanes = 3}, {.lanes = 2, .lag_ticks = 7}};
    for (size_t at = 0; at < COUNT_OF(configs); at++) {
        const struct world other = open_pair(configs[at], plain, 5);
        assert_copy_gives(&world, other.registry, ENTREG_INVALID, "lanes or lag_ticks", 0);
        assert_copy_gives(&other, world.registry, ENTREG_INVALID, "lanes or lag_ticks", 0);
        close_world(&other);
    }
    const struct world smaller = open_world_with((entreg_config){.lanes = 2}, first_config());
    assert_copy_gives(&smaller, world.registry, ENTREG_INVALID, "the registry lacks", SECOND_TAG);
    assert_copy_gives(&world, smaller.registry, ENTREG_INVALID, "the source lacks", SECOND_TAG);
    cr_assert_null(entreg_pool_like(smaller.registry, pool_with_tag(&world, SECOND_TAG)));
    close_world(&smaller);
    close_world(&world);
}

Test(copy_refusals, bad_arguments_are_invalid) {
    const struct world world = open_pair((entreg_config){0}, (entreg_pool_config){0}, 2);
    const struct world copy = open_world_like(&world);
    assert_copy_gives(&world, NULL, ENTREG_INVALID, "another registry", 0);
    assert_copy_gives(&world, world.registry, ENTREG_INVALID, "another registry", 0);
    const char *problem;
    ASSERT_STATUS(entreg_copy(NULL, NULL, world.registry, &problem), ENTREG_INVALID);
    assert_sentence(problem, "worker is NULL");
    const entreg_snapshot_options options = only_pool(&world.pool);
    ASSERT_STATUS(entreg_copy(copy.worker, &options, world.registry, &problem), ENTREG_INVALID);
    assert_sentence(problem, "pools of the worker's registry");

    entreg_registry *made = world.registry;
    ASSERT_STATUS(entreg_create_like(NULL, &made), ENTREG_INVALID);
    cr_assert_null(made);
    ASSERT_STATUS(entreg_create_like(world.registry, NULL), ENTREG_INVALID);
    cr_assert(!entreg_pool_like(NULL, world.pool) && !entreg_pool_like(world.registry, NULL));
    close_world(&copy);
    close_world(&world);
}

/* ---- Not between frames ---- */

Test(copy_refusals, a_reservation_or_an_unflushed_section_on_either_side_is_busy) {
    for (uint32_t lanes = 0; lanes <= 1; lanes++) {
        const entreg_config config = {.lanes = lanes};
        const struct world busy = open_pair(config, (entreg_pool_config){0}, 2);
        const struct world idle = open_pair(config, (entreg_pool_config){0}, 5);
        entreg_handle handle;
        ASSERT_OK(entreg_reserve(busy.worker, busy.pool, &handle, NULL));
        assert_copy_gives(&idle, busy.registry, ENTREG_BUSY, "reserved", FIRST_TAG);
        assert_copy_gives(&busy, idle.registry, ENTREG_BUSY, "reserved", FIRST_TAG);
        ASSERT_OK(entreg_publish(busy.worker, handle));

        const entreg_section section = entreg_enter(busy.worker);
        ASSERT_OK(entreg_kill(busy.worker, handle));
        assert_copy_gives(&idle, busy.registry, ENTREG_BUSY, "spawned or killed", 0);
        assert_copy_gives(&busy, idle.registry, ENTREG_BUSY, "spawned or killed", 0);
        entreg_leave(section);
        copy_world(&idle, &busy);
        close_world(&busy);
        close_world(&idle);
    }
}

Test(copy_refusals, a_reader_or_a_hold_stops_only_a_copy_into_its_registry) {
    const entreg_pool_config second = {.holds = true, .max_pool_holds = 1};
    const struct world world = open_pair((entreg_config){0}, second, 2);
    const struct world other = open_pair((entreg_config){0}, second, 5);
    entreg_pool *pool = pool_with_tag(&world, SECOND_TAG);
    const entreg_handle handle = spawn(world.worker, pool);

    entreg_section section = entreg_enter(world.worker);
    assert_copy_gives(&world, other.registry, ENTREG_BUSY, "section is open", 0);
    ASSERT_OK(entreg_hold(section, pool, handle, NULL));
    copy_world(&other, &world);
    entreg_leave(section);
    assert_copy_gives(&world, other.registry, ENTREG_BUSY, "hold", SECOND_TAG);
    ASSERT_OK(entreg_drop(world.worker, handle));

    copy_world(&world, &other); /* The hold was not copied. */
    copy_world(&other, &world);
    close_world(&other);
    close_world(&world);
}

static struct {
    struct world world, other;
    entreg_worker *spare;
    uint32_t calls;
} scene;

static void copy_in_finalizer(entreg_worker *worker, entreg_handle handle, void *payload,
                              void *context) {
    (void)handle, (void)payload, (void)context;
    const char *problem;
    ASSERT_STATUS(entreg_copy(worker, NULL, scene.other.registry, &problem), ENTREG_INVALID);
    assert_sentence(problem, "finalizer");
    ASSERT_STATUS(entreg_copy(scene.spare, NULL, scene.other.registry, &problem), ENTREG_BUSY);
    assert_sentence(problem, "a tick is under way");
    assert_copy_gives(&scene.other, scene.world.registry, ENTREG_BUSY, "source is in a tick", 0);
    scene.calls++;
}

static size_t copy_in_save_hook(entreg_handle handle, const void *payload, void *bytes, size_t room,
                                void *context) {
    (void)handle, (void)payload, (void)bytes, (void)room, (void)context;
    const char *problem;
    ASSERT_STATUS(entreg_copy(scene.spare, NULL, scene.other.registry, &problem), ENTREG_BUSY);
    assert_sentence(problem, "a save is under way");
    ASSERT_STATUS(entreg_tick(scene.spare, 1), ENTREG_BUSY);
    copy_world(&scene.other, &scene.world);
    scene.calls++;
    return 0;
}

Test(copy_refusals, a_tick_stops_a_copy_either_way_and_a_save_only_one_into_its_registry) {
    const entreg_config config = {.lanes = 1, .lag_ticks = 1};
    scene.world = open_world_with(config, (entreg_pool_config){.capacity = 8,
                                                               .finalize = copy_in_finalizer,
                                                               .self_contained = true,
                                                               .save = copy_in_save_hook,
                                                               .load = load_nothing});
    scene.other = open_world_with(config, (entreg_pool_config){.capacity = 8});
    scene.spare = add_worker(&scene.world, "spare");
    const entreg_handle handle = spawn(scene.world.worker, scene.world.pool);
    ASSERT_STATUS(entreg_save(scene.world.worker, NULL, 0, &(size_t){0}, NULL), ENTREG_FULL);
    cr_assert(scene.calls == 1 && entreg_is_alive(scene.other.pool, handle));
    ASSERT_OK(entreg_kill(scene.world.worker, handle));
    await_recycling(&scene.world, scene.world.pool, 0);
    ASSERT_EQ(scene.calls, 2);
    ASSERT_OK(entreg_detach(scene.spare));
    close_world(&scene.world);
    close_world(&scene.other);
}

/* ---- No memory ---- */

static struct { uint32_t blocks, allowed; } heap = {0, UINT32_MAX};

static void *allocate(void *context, size_t bytes, size_t alignment) {
    (void)context;
    void *block = NULL;
    if (heap.allowed != 0) {
        ASSERT_EQ(posix_memalign(&block, alignment, bytes), 0);
        heap.allowed--;
        heap.blocks++;
    }
    return block;
}

static void release(void *context, void *block, size_t bytes, size_t alignment) {
    (void)context, (void)bytes, (void)alignment;
    heap.blocks--;
    free(block);
}

static struct world open_rationed_pair(void) {
    const entreg_allocator allocator = {allocate, release, NULL, false};
    return open_pair((entreg_config){.allocator = &allocator}, (entreg_pool_config){0}, 2);
}

Test(copy_refusals, create_like_leaves_nothing_behind_whichever_allocation_fails) {
    const struct world world = open_rationed_pair();
    const uint32_t blocks = heap.blocks;
    entreg_registry *copy;
    cr_assert_geq(blocks, 3);
    for (uint32_t allowed = 0; allowed < blocks; allowed++) {
        heap.allowed = allowed;
        copy = world.registry;
        ASSERT_STATUS(entreg_create_like(world.registry, &copy), ENTREG_NO_MEMORY);
        cr_assert(!copy && heap.blocks == blocks);
    }
    heap.allowed = blocks;
    ASSERT_OK(entreg_create_like(world.registry, &copy));
    ASSERT_OK(entreg_destroy(copy));
    close_world(&world);
    ASSERT_EQ(heap.blocks, 0);
}

Test(copy_refusals, a_copy_needs_memory_only_for_the_generations_of_a_worn_tag) {
    const struct world world = open_rationed_pair();
    const struct world copy = open_world_like(&world);
    heap.allowed = 0;
    copy_world(&copy, &world);

    heap.allowed = UINT32_MAX;
    entreg_pool *worn = add_pool(&world, (entreg_pool_config){.capacity = 3, .generation_bits = 1});
    spawn(world.worker, worn);
    ASSERT_OK(entreg_pool_destroy(worn));
    heap.allowed = 0;
    assert_copy_gives(&copy, world.registry, ENTREG_NO_MEMORY, "no memory", 0);
    heap.allowed = UINT32_MAX;
    copy_world(&copy, &world);
    assert_same_bytes(save_world(&copy), save_world(&world));
    close_world(&copy);
    close_world(&world);
    ASSERT_EQ(heap.blocks, 0);
}
