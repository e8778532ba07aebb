/* A save that outlives two patches. The first adds a field to monsters and a pool of chests. The
 * second widens a field and a column, adds a column, and drops the pool of decals. The last build
 * loads the saves of both earlier ones, and every handle keeps its answer. */
#include <entreg/entreg.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Handles contain the tag, so a tag is never changed or reused. */
enum { MONSTERS = 1, DECALS = 2, CHESTS = 3 };
enum { GOLD, ANGER }; /* the monsters' columns */
enum { STARTING_ARMOUR = 5, SNAPSHOT_ROOM = 4096 };

typedef struct monster_v0 {
    entreg_handle target;
    uint16_t health;
} monster_v0;

typedef struct monster_v1 {
    entreg_handle target;
    uint16_t armour, health;
} monster_v1;

typedef struct monster_v2 {
    entreg_handle target;
    uint32_t armour, health_tenths;
} monster_v2;

typedef struct game {
    entreg_registry *registry;
    entreg_worker *worker;
    entreg_pool *monsters, *decals, *chests;
} game;

typedef struct snapshot {
    size_t size;
    char bytes[SNAPSHOT_ROOM];
} snapshot;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* An upgrade hook is first called with no payload, to ask whether it accepts the bytes. Those are
 * not aligned, so it copies them. */

static bool upgrade_to_v1(uint32_t version, entreg_handle handle, void *payload, const void *bytes,
                          size_t size, void *context) {
    (void)handle, (void)context;
    monster_v0 old;
    if (version != 0 || size != sizeof old) {
        return false;
    }
    memcpy(&old, bytes, size);
    if (payload) {
        *(monster_v1 *)payload = (monster_v1){old.target, STARTING_ARMOUR, old.health};
    }
    return true;
}

/** A player can skip a patch, so this passes older versions through the hook before it. */
static bool upgrade_to_v2(uint32_t version, entreg_handle handle, void *payload, const void *bytes,
                          size_t size, void *context) {
    monster_v1 old;
    if (version == 1 && size == sizeof old) {
        memcpy(&old, bytes, size);
    } else if (!upgrade_to_v1(version, handle, &old, bytes, size, context)) {
        return false;
    }
    if (payload) {
        *(monster_v2 *)payload = (monster_v2){old.target, old.armour, old.health * 10U};
    }
    return true;
}

/** A column's hook is called in the same way. Gold was a byte, and is now counted in hundredths. */
static bool upgrade_gold(uint32_t version, entreg_handle handle, void *element, const void *bytes,
                         size_t size, void *context) {
    (void)handle, (void)context;
    if (version != 0 || size != sizeof(uint8_t)) {
        return false;
    }
    if (element) {
        *(uint32_t *)element = *(const uint8_t *)bytes * 100U;
    }
    return true;
}

static entreg_pool *add_pool(game world, const char *name, uint32_t tag,
                             entreg_pool_config config) {
    config.name = name;
    config.tag = tag;
    config.capacity = 64;
    entreg_pool *pool = NULL;
    expect(entreg_pool_create(world.registry, &config, &pool) == ENTREG_OK, "create a pool");
    return pool;
}

static game start(uint32_t patch) {
    static const entreg_column old_gold = {.name = "gold", .size = sizeof(uint8_t)};
    static const entreg_column columns[] = {
        [GOLD] = {.name = "gold", .size = sizeof(uint32_t), .version = 1, .upgrade = upgrade_gold},
        [ANGER] = {.name = "anger", .size = sizeof(uint8_t)}};
    entreg_pool_config monsters[] = {
        {.payload_size = sizeof(monster_v0)},
        {.payload_size = sizeof(monster_v1), .version = 1, .upgrade = upgrade_to_v1},
        {.payload_size = sizeof(monster_v2), .version = 2, .upgrade = upgrade_to_v2}};
    monsters[patch].columns = patch < 2 ? &old_gold : columns;
    monsters[patch].column_count = patch < 2 ? 1 : 2;
    game world = {0};
    expect(entreg_create(NULL, &world.registry) == ENTREG_OK &&
               entreg_attach(world.registry, "game", &world.worker) == ENTREG_OK,
           "set up");
    world.monsters = add_pool(world, "monsters", MONSTERS, monsters[patch]);
    world.decals = patch < 2 ? add_pool(world, "decals", DECALS, (entreg_pool_config){0}) : NULL;
    world.chests = patch > 0 ? add_pool(world, "chests", CHESTS, (entreg_pool_config){0}) : NULL;
    return world;
}

static void stop(game world) {
    expect(entreg_detach(world.worker) == ENTREG_OK && entreg_destroy(world.registry) == ENTREG_OK,
           "shut down");
}

static entreg_handle spawn(game world, entreg_pool *pool, const void *init) {
    entreg_handle handle = ENTREG_NULL;
    expect(entreg_spawn(world.worker, pool, init, &handle) == ENTREG_OK, "spawn");
    return handle;
}

static void save(game world, snapshot *file) {
    expect(entreg_save(world.worker, file->bytes, SNAPSHOT_ROOM, &file->size, NULL) == ENTREG_OK,
           "save");
}

static game load(uint32_t patch, const snapshot *file) {
    const game world = start(patch);
    const entreg_snapshot_options options = {.allow_changes = true};
    const char *problem = NULL;
    const entreg_status status =
        entreg_restore_with(world.worker, &options, file->bytes, file->size, &problem);
    expect(status == ENTREG_OK, problem);
    return world;
}

static void check_troll(game world, entreg_handle troll, entreg_handle rat) {
    const entreg_section section = entreg_enter(world.worker);
    const monster_v2 *self = entreg_resolve(section, world.monsters, troll);
    expect(self && self->health_tenths == 700 && self->armour == STARTING_ARMOUR &&
               self->target == rat,
           "the troll is upgraded, and has its old handle");
    const uint32_t *gold = entreg_column_data(world.monsters, GOLD);
    expect(gold[entreg_handle_index(troll)] == 25000, "the widened column keeps its value");
    const uint8_t *anger = entreg_column_data(world.monsters, ANGER);
    expect(anger[entreg_handle_index(troll)] == 0, "the new column is zeroed");
    entreg_leave(section);

    const entreg_handle heir = spawn(world, world.monsters, NULL);
    expect(entreg_handle_index(heir) == entreg_handle_index(rat), "the rat's slot is reused");
    expect(!entreg_is_alive(world.monsters, rat), "the rat's handle stays stale");
}

int main(void) {
    static snapshot first, second;

    game world = start(0);
    const entreg_handle rat = spawn(world, world.monsters, &(monster_v0){.health = 3});
    const entreg_handle troll = spawn(world, world.monsters, &(monster_v0){rat, 70});
    ((uint8_t *)entreg_column_data(world.monsters, GOLD))[entreg_handle_index(troll)] = 250;
    spawn(world, world.decals, NULL);
    expect(entreg_kill(world.worker, rat) == ENTREG_OK &&
               entreg_drain(world.worker, NULL) == ENTREG_OK,
           "recycle the rat");
    save(world, &first);
    stop(world);

    world = load(1, &first);
    const entreg_handle chest = spawn(world, world.chests, NULL);
    save(world, &second);
    stop(world);

    world = load(2, &second);
    check_troll(world, troll, rat);
    expect(entreg_is_alive(world.chests, chest), "the chest is there");
    stop(world);

    world = load(2, &first); /* This player skipped the first patch. */
    check_troll(world, troll, rat);
    stop(world);

    /* The first build cannot know the later layouts. It refuses them, and says which pool. */
    world = start(0);
    uint32_t tag = 0;
    const entreg_snapshot_options options = {.allow_changes = true, .refused_tag = &tag};
    expect(entreg_restore_with(world.worker, &options, second.bytes, second.size, NULL) ==
                   ENTREG_INVALID &&
               tag == MONSTERS,
           "a newer save is refused");
    stop(world);

    puts("Loaded a save through two patches: the troll is upgraded, and the rat is still dead.");
    return 0;
}
