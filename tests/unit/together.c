/* Random games with random sets of features. After each tick, the journal, the families, the
 * columns and the pool holds must agree with the test's own record. */
#include "features.h"

#include "common/random.h"

#include <stdlib.h>

enum { SLOTS = 1200, FRAMES = 24, ZONES = 3 };

/** What the test knows of one slot. */
struct record {
    entreg_handle mirrored; /* by the journal alone */
    entreg_handle child, parent;
    entreg_handle held;
};

struct game {
    struct world world;
    struct mapping block;
    entreg_pool_config config;
    entreg_pool_hold *hold;
    bool trims;
    struct state {
        uint64_t random, digest;
        struct record records[SLOTS];
    } state;
};

static uint32_t roll(struct game *game, uint32_t bound) {
    return random_below(&game->state.random, bound);
}

static struct record *record_of(struct game *game, entreg_handle handle) {
    return &game->state.records[entreg_handle_index(handle)];
}

/** The payload, and the element of the column if there is one, hold the entity's handle. */
static void assert_intact(const struct game *game, entreg_handle handle, const void *payload) {
    const entreg_handle *column = entreg_column_data(game->world.pool, 0);
    ASSERT_EQ(payload ? *(const entreg_handle *)payload : 0, handle);
    ASSERT_EQ(column ? column[entreg_handle_index(handle)] : handle, handle);
}

static void open_game(struct game *game, uint64_t seed, uint32_t lanes, bool columns) {
    static const entreg_column column = {.name = "self", .size = sizeof(entreg_handle)};
    *game = (struct game){.state.random = seed, .trims = true};
    entreg_pool_config *config = &game->config;
    *config = (entreg_pool_config){
        .capacity = SLOTS, .payload_size = 256, .columns = &column, .column_count = columns};
    config->journal = roll(game, 4) != 0;
    config->parents = roll(game, 2);
    config->max_loaded_zones = roll(game, 2);
    config->reuse_delay_ns = (uint64_t)roll(game, 2) * 3;
    config->min_free = roll(game, 2) * SLOTS;
    config->generation_bits = roll(game, 2) * 3;
    config->holds = lanes == 0 && roll(game, 2);
    config->max_pool_holds = lanes == 0 && roll(game, 2);
    config->lane_quota = lanes * 100;
    config->on_claim = lanes != 0 ? claim_nothing : NULL;
    game->world = open_mapped_world_with(
        &game->block, (entreg_config){.lanes = lanes, .lag_ticks = lanes, .discard = scribble},
        *config);
}

static void spawn_one(struct game *game) {
    entreg_worker *worker = game->world.worker;
    entreg_handle handle;
    void *payload;
    if (entreg_reserve(worker, game->world.pool, &handle, &payload) != ENTREG_OK) {
        return;
    }
    entreg_handle *column = entreg_column_data(game->world.pool, 0);
    ASSERT_EQ(*(entreg_handle *)payload | (column ? column[entreg_handle_index(handle)] : 0), 0);
    *(entreg_handle *)payload = handle;
    if (column) {
        column[entreg_handle_index(handle)] = handle;
    }
    const uint32_t way = roll(game, 8);
    ASSERT_OK((way == 0   ? entreg_cancel
               : way == 1 ? entreg_publish_at_tick
                          : entreg_publish)(worker, handle));
    game->state.digest = random_mix(game->state.digest + handle);
}

/** `asked` has the slots for which this frame has requested a parent. */
static void act(struct game *game, entreg_section section, entreg_handle asked[SLOTS]) {
    entreg_worker *worker = section.worker;
    entreg_pool *pool = game->world.pool;
    const uint32_t index = roll(game, SLOTS);
    const entreg_handle handle = entreg_handle_at(pool, index);
    const entreg_handle other = entreg_handle_at(pool, roll(game, SLOTS));
    switch (roll(game, 10)) {
    case 0:
        entreg_kill(worker, handle);
        break;
    case 1:
        entreg_kill_at_tick(worker, handle);
        entreg_claim_kill(worker, other, 1);
        break;
    case 2:
        entreg_move(worker, handle, index % ZONES);
        break;
    case 3:
    case 4:
        if (asked[index] != handle && entreg_set_parent(worker, handle, other) == ENTREG_OK) {
            asked[index] = record_of(game, handle)->child = handle;
            record_of(game, handle)->parent = other;
        }
        break;
    case 5:
        if (entreg_hold(section, pool, handle, NULL) == ENTREG_OK) {
            ASSERT_OK(entreg_drop(worker, handle));
        }
        break;
    default:
        spawn_one(game);
    }
}

static void toggle_pool_hold(struct game *game) {
    if (game->hold) {
        ASSERT_OK(entreg_drop_pool(game->world.worker, game->hold));
        game->hold = NULL;
    } else if (game->config.max_pool_holds != 0) {
        ASSERT_OK(entreg_hold_pool(game->world.worker, game->world.pool, &game->hold));
    }
    for (uint32_t index = 0; index < SLOTS; index++) {
        game->state.records[index].held =
            game->hold ? entreg_handle_at(game->world.pool, index) : 0;
    }
}

static void follow_journal(struct game *game, entreg_section section) {
    const entreg_journal journal = journal_of(game->world.pool);
    for (size_t at = 0; at < journal.born_count; at++) {
        ASSERT_EQ(record_of(game, journal.born[at])->mirrored, ENTREG_NULL);
        record_of(game, journal.born[at])->mirrored = journal.born[at];
    }
    for (size_t at = 0; at < journal.died_count; at++) {
        const entreg_handle handle = journal.died[at];
        ASSERT_EQ(record_of(game, handle)->mirrored, handle);
        record_of(game, handle)->mirrored = ENTREG_NULL;
        assert_intact(game, handle, entreg_corpse(section, game->world.pool, handle));
    }
}

static void audit(struct game *game) {
    const entreg_pool *pool = game->world.pool;
    const entreg_section section = entreg_enter(game->world.worker);
    if (game->config.journal) {
        follow_journal(game, section);
    }
    size_t alive = 0, with_parent = 0, children = 0;
    for (uint32_t index = 0; index < SLOTS; index++) {
        const struct record *record = &game->state.records[index];
        const entreg_handle handle = entreg_handle_at(pool, index);
        ASSERT_EQ(record->mirrored, game->config.journal ? handle : ENTREG_NULL);
        if (record->held != ENTREG_NULL) {
            assert_intact(game, record->held, entreg_held(game->hold, record->held));
        }
        if (handle != ENTREG_NULL) {
            assert_intact(game, handle, entreg_resolve(section, pool, handle));
            const entreg_handle parent = record->child == handle ? record->parent : ENTREG_NULL;
            ASSERT_EQ(entreg_parent_of(section, handle), parent);
            ASSERT_EQ(parent == ENTREG_NULL || entreg_is_alive(pool, parent), true);
            alive++;
            with_parent += parent != ENTREG_NULL;
            children += entreg_children_of(section, handle, NULL, 0);
        }
    }
    entreg_leave(section);
    ASSERT_EQ(children, with_parent);
    ASSERT_EQ(pool_stats(pool).alive, alive);
}

static void trim(const struct game *game) {
    if (game->trims) {
        entreg_pool_trim(game->world.worker, game->world.pool);
    }
}

static void play_frame(struct game *game) {
    entreg_worker *worker = game->world.worker;
    entreg_handle asked[SLOTS] = {0};
    for (uint32_t job = 0; job < 2; job++) {
        entreg_set_lane(worker, job);
        const entreg_section section = entreg_enter(worker);
        for (uint32_t steps = roll(game, 400); steps != 0; steps--) {
            act(game, section, asked);
        }
        entreg_leave(section);
        switch (roll(game, 16)) {
        case 0:
            ASSERT_OK(entreg_pool_clear(worker, game->world.pool));
            break;
        case 1:
            entreg_zone_kill(worker, game->world.pool, roll(game, ZONES));
            break;
        case 2:
            entreg_drain(worker, NULL);
            break;
        case 3:
        case 4:
            toggle_pool_hold(game);
            break;
        default:
            entreg_collect(worker, roll(game, 500));
        }
        if (roll(game, 3) == 0) {
            trim(game);
        }
    }
    tick(&game->world, 1);
    if (roll(game, 3) == 0) {
        trim(game);
    }
    audit(game);
}

/** Returns a digest of the handles and hashes, and leaves no pool hold out. */
static uint64_t play(struct game *game) {
    for (uint32_t frame = 0; frame < FRAMES; frame++) {
        play_frame(game);
        game->state.digest = random_mix(game->state.digest + entreg_hash(game->world.registry));
    }
    if (game->hold) {
        toggle_pool_hold(game);
    }
    return game->state.digest;
}

Test(together, any_set_of_features_agrees_with_the_record) {
    static struct game game;
    for (uint64_t seed = 0; seed < 64; seed++) {
        open_game(&game, seed, 0, seed % 4 != 0);
        play(&game);
        close_world(&game.world);
    }
}

Test(together, trims_change_no_handle_or_hash_of_a_deterministic_game) {
    needs_recycling_within_one_tick();
    static struct game game;
    for (uint64_t seed = 0; seed < 16; seed++) {
        uint64_t digests[2];
        for (size_t trims = 0; trims < 2; trims++) {
            open_game(&game, seed, 2, true);
            game.trims = trims;
            digests[trims] = play(&game);
            close_world(&game.world);
        }
        ASSERT_EQ(digests[0], digests[1]);
    }
}

Test(together, a_restored_game_goes_on_and_if_deterministic_just_as_the_saved_one_did) {
    needs_recycling_within_one_tick();
    static struct game game;
    static struct state saved;
    for (uint64_t seed = 0; seed < 32; seed++) {
        open_game(&game, seed, seed % 2 * 2, seed % 4 < 2);
        play(&game);
        if (!game.world.deterministic) {
            entreg_collect(game.world.worker, SIZE_MAX);
        }
        saved = game.state;
        const uint64_t hash = entreg_hash(game.world.registry);
        const struct snapshot snapshot = save_world(&game.world);
        const uint64_t digest = play(&game);
        restore_world(&game.world, snapshot);
        ASSERT_EQ(entreg_hash(game.world.registry), hash);
        game.state = saved;
        cr_assert(play(&game) == digest || !game.world.deterministic, "seed %u", (unsigned)seed);
        free(snapshot.bytes);
        close_world(&game.world);
    }
}
