/* Scripts in Lua 5.4, and recovery from their errors.
 *
 * Handles are Lua integers. Bit 63 of a handle is 0, so each is positive and works as a table key.
 * Lua raises errors with longjmp, which skips a binding's leave and loses its reservation. The host
 * then leaves its own section, cancels what was reserved, and rolls the frame back.
 *
 * Build it with the flags from `pkg-config --cflags --libs lua5.4`. */
#include <entreg/entreg.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct ship {
    lua_Integer hull;
} ship;

static entreg_worker *worker;
static entreg_pool *ships;

static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "failed: %s\n", what);
        exit(1);
    }
}

/* ---- The bindings. None of them cleans up before an error ---- */

static entreg_handle check_handle(lua_State *lua, int argument) {
    return (entreg_handle)luaL_checkinteger(lua, argument);
}

/** launch(design) calls design(handle) for the new ship's hull, and returns the handle. */
static int launch(lua_State *lua) {
    const entreg_section section = entreg_enter(worker);
    entreg_handle handle;
    void *payload;
    const entreg_status status = entreg_reserve(worker, ships, &handle, &payload);
    if (status != ENTREG_OK) {
        return luaL_error(lua, "launch: %s", entreg_status_text(status));
    }
    lua_pushvalue(lua, 1);
    lua_pushinteger(lua, (lua_Integer)handle);
    lua_call(lua, 1, 1);
    ((ship *)payload)->hull = luaL_checkinteger(lua, -1);
    require(entreg_publish(worker, handle) == ENTREG_OK, "publish");
    entreg_leave(section);
    lua_pushinteger(lua, (lua_Integer)handle);
    return 1;
}

/** hull(handle) is nil for any integer that is not a living ship. */
static int hull(lua_State *lua) {
    const entreg_section section = entreg_enter(worker);
    const ship *found = entreg_resolve(section, ships, check_handle(lua, 1));
    found ? lua_pushinteger(lua, found->hull) : lua_pushnil(lua);
    entreg_leave(section);
    return 1;
}

static int sink(lua_State *lua) {
    lua_pushboolean(lua, entreg_kill(worker, check_handle(lua, 1)) == ENTREG_OK);
    return 1;
}

/* ---- The host ---- */

/** Its leave closes every section that an error skipped, even if the script caught that error. */
static bool run(lua_State *lua, const char *script) {
    const entreg_section section = entreg_enter(worker);
    const bool failed = luaL_dostring(lua, script);
    entreg_leave(section);
    if (failed) {
        printf("script error: %s\n", lua_tostring(lua, -1));
    }
    lua_settop(lua, 0);
    return !failed;
}

int main(void) {
    entreg_registry *registry;
    const entreg_pool_config config = {
        .name = "ships", .capacity = 64, .payload_size = sizeof(ship)};
    require(entreg_create(NULL, &registry) == ENTREG_OK &&
                entreg_pool_create(registry, &config, &ships) == ENTREG_OK &&
                entreg_attach(registry, "scripts", &worker) == ENTREG_OK,
            "set up");
    lua_State *lua = luaL_newstate();
    require(lua != NULL, "start Lua");
    luaL_openlibs(lua);
    lua_register(lua, "launch", launch);
    lua_register(lua, "hull", hull);
    lua_register(lua, "sink", sink);

    require(run(lua, "flagship = launch(function() return 100 end)\n"
                     "assert(math.type(flagship) == 'integer' and hull(flagship) == 100)\n"
                     "assert(hull(0) == nil and hull(-1) == nil)"),
            "a handle is an integer");
    static char saved[4096];
    size_t size;
    const char *problem;
    require(entreg_save(worker, saved, sizeof saved, &size, &problem) == ENTREG_OK, "save");

    /* This script changes the world, and then fails in a section with a reservation open. */
    require(!run(lua, "sink(flagship)\n"
                      "launch(function(handle) lost = handle; return designs.frigate end)"),
            "the script fails");
    entreg_stats stats;
    require(entreg_get_stats(registry, &stats) == ENTREG_OK && stats.sections == 0,
            "no section stays open");
    require(entreg_restore(worker, saved, size, &problem) == ENTREG_BUSY &&
                strstr(problem, "\"ships\""),
            "the lost reservation is in the way");
    printf("restore refused: %s\n", problem);

    const size_t cancelled = entreg_pool_cancel_all(worker, ships);
    require(cancelled == 1, "cancel the lost reservation");
    require(entreg_restore(worker, saved, size, &problem) == ENTREG_OK, "roll back");
    require(run(lua, "assert(hull(flagship) == 100 and hull(lost) == nil)\n"
                     "assert(launch(function() return 40 end) ~= lost)"),
            "the flagship is back, and the lost handle stays stale");
    printf("cancelled %zu reservation and rolled back\n", cancelled);

    lua_close(lua);
    require(entreg_detach(worker) == ENTREG_OK && entreg_destroy(registry) == ENTREG_OK, "close");
    return 0;
}
