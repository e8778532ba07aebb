/* The features are used as in bench/speed/library/features.cpp, with a lane for each worker. */
#include "world.h"

#include "common/check.h"
#include "common/random.h"

enum { FAMILY = 4, ZONE_MEMBERS = 128, DELAY_FRAMES = 8 };

typedef struct entity {
    uint64_t age, rest[7];
} entity;

struct player {
    entreg_worker *worker;
    entreg_section section;
    enum { ENTERS, REPLACES, LEAVES, COLLECTS } next;
    uint32_t replaced; /* in this job */
    entreg_handle entities[ENTITIES_EACH];
};

static struct {
    entreg_registry *registry;
    entreg_pool *pool;
    unsigned features;
    uint64_t random;
    struct player players[MAX_WORKERS];
} world;

static bool has(enum feature feature) {
    return (world.features & feature) != 0;
}

static void finalize(entreg_worker *worker, entreg_handle handle, void *payload, void *context) {
    (void)worker, (void)handle, (void)context;
    CHECK(((const entity *)payload)->age != 0);
}

void world_create(uint32_t workers, unsigned features, const entreg_allocator *allocator) {
    world.features = features;
    world.random = 1;
    const entreg_config config = {.allocator = allocator,
                                  .reclaimer = entreg_reclaimer_c11(),
                                  .lanes = has(LANES) ? workers : 0};
    const entreg_pool_config pool_config = {
        .capacity = 2 * workers * ENTITIES_EACH,
        .payload_size = sizeof(entity),
        .finalize = has(FINALIZER) ? finalize : NULL,
        .reuse_delay_ns = has(DELAY) ? DELAY_FRAMES : 0,
        .journal = has(JOURNAL),
        .parents = has(PARENTS),
        .max_loaded_zones = has(ZONES) ? workers * ENTITIES_EACH / ZONE_MEMBERS : 0,
        .lane_quota = has(LANES) ? ENTITIES_EACH : 0};
    CHECK_OK(entreg_create(&config, &world.registry));
    CHECK_OK(entreg_pool_create(world.registry, &pool_config, &world.pool));
    for (uint32_t zone = 0; zone < pool_config.max_loaded_zones; zone++) {
        CHECK_OK(entreg_zone_load(world.pool, zone));
    }
}

static void spawn_at(uint32_t number, uint32_t place) {
    static const entity newcomer = {.age = 1};
    struct player *player = &world.players[number];
    entreg_handle *handle = &player->entities[place];
    CHECK_OK(ENTREG_SPAWN_AS(entity, player->worker, world.pool, &newcomer, handle));
    if (has(ZONES)) {
        const uint32_t zone = (number * ENTITIES_EACH + place) / ZONE_MEMBERS;
        CHECK_OK(entreg_move(player->worker, *handle, zone));
    }
    if (has(PARENTS) && place % FAMILY != 0) {
        const entreg_handle ship = player->entities[place - place % FAMILY];
        CHECK_OK(entreg_set_parent(player->worker, *handle, ship));
    }
}

void world_populate(uint32_t number) {
    struct player *player = &world.players[number];
    player->next = ENTERS;
    CHECK_OK(entreg_attach(world.registry, NULL, &player->worker));
    if (has(LANES)) {
        CHECK_OK(entreg_set_lane(player->worker, number));
        CHECK_OK(entreg_set_quota(world.pool, number, JOB_PAIRS + FAMILY));
    }
    const entreg_section section = entreg_enter(player->worker);
    for (uint32_t place = 0; place < ENTITIES_EACH; place++) {
        spawn_at(number, place);
    }
    entreg_leave(section);
}

/** Returns the entities replaced: a ship's three turrets go with it. */
static uint32_t replace_one(uint32_t number) {
    const struct player *player = &world.players[number];
    const uint32_t place = random_below(&world.random, ENTITIES_EACH);
    entity *victim = entreg_resolve(player->section, world.pool, player->entities[place]);
    CHECK(victim);
    victim->age++;
    CHECK_OK(entreg_kill(player->worker, player->entities[place]));
    const uint32_t count = has(PARENTS) && place % FAMILY == 0 ? FAMILY : 1;
    for (uint32_t at = 0; at < count; at++) {
        spawn_at(number, place + at);
    }
    return count;
}

bool world_step(uint32_t number, uint64_t *replaced) {
    struct player *player = &world.players[number];
    switch (player->next) {
    case ENTERS:
        player->section = entreg_enter(player->worker);
        player->replaced = 0;
        player->next = REPLACES;
        break;
    case REPLACES:
        player->replaced += replace_one(number);
        player->next = player->replaced < JOB_PAIRS ? REPLACES : LEAVES;
        break;
    case LEAVES:
        entreg_leave(player->section);
        *replaced += player->replaced;
        player->next = has(EACH_COLLECTS) ? COLLECTS : ENTERS;
        break;
    case COLLECTS:
        entreg_collect(player->worker, has(BUDGET) ? JOB_PAIRS : SIZE_MAX);
        player->next = ENTERS;
        break;
    }
    return player->next != ENTERS;
}

void world_tick(void) {
    CHECK_OK((has(EACH_COLLECTS) ? entreg_advance : entreg_tick)(world.players[0].worker, 1));
}
