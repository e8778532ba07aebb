/* Fuzzes restores, imports and entreg_snapshot_pools past the checksum: each input's length and
 * checksum are put right before the library sees it. */
#include "common/random.h"
#include "consistency.h"
#include "input.h"
#include "mirror.h"
#include "snapshot/format.h"

#include <string.h>

enum { LENGTH_OFFSET = 12, HEADER_BYTES = LENGTH_OFFSET + 8 };

static void encode_u64(uint8_t *bytes, uint64_t value) {
    encode_u32(bytes, (uint32_t)value);
    encode_u32(bytes + 4, (uint32_t)(value >> 32));
}

static struct snapshot sealed_copy(const uint8_t *bytes, size_t size) {
    const struct snapshot copy = {malloc(size), size};
    CHECK(copy.bytes);
    memcpy(copy.bytes, bytes, size);
    if (size >= HEADER_BYTES + CHECKSUM_BYTES) {
        encode_u64(copy.bytes + LENGTH_OFFSET, size);
        size -= CHECKSUM_BYTES;
        encode_u64(copy.bytes + size, er_checksum(copy.bytes, size));
    }
    return copy;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/** Most of libFuzzer's own changes shift the rest of a snapshot, which is then refused at once.
 *  These keep it in step: they nudge a word, or put another of its words in that one's place.
 *  Another changes the layout or the call. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    enum { WORD = sizeof(uint32_t), FIRST = CHOICE_BYTES + HEADER_BYTES };
    uint64_t random = seed;
    const uint32_t kind = random_below(&random, 9);
    if (kind >= 7 || size < FIRST + WORD) {
        return LLVMFuzzerMutate(data, size, room);
    }
    if (kind == 6) {
        encode_u32(data, decode_u32(data) ^ UINT32_C(1) << random_below(&random, 21));
        return size;
    }
    const uint32_t places = (uint32_t)(size - FIRST - WORD + 1);
    uint8_t *word = data + FIRST + random_below(&random, places);
    const uint32_t old = decode_u32(word);
    const uint32_t values[] = {old + 1,
                               old - 1,
                               old ^ UINT32_C(1) << random_below(&random, 32),
                               random_below(&random, 202),
                               decode_u32(word - WORD),
                               decode_u32(data + FIRST + random_below(&random, places))};
    encode_u32(word, values[kind]);
    return size;
}

struct trial {
    struct scene scene, untouched;
    struct snapshot before, input;
    entreg_pool *chosen[MOST_POOLS];
    entreg_snapshot_options options;
    uint32_t refused_tag;
    entreg_saved_pool saved[ENTREG_MAX_TAG];
    size_t saved_count;
    bool is_listed; /* entreg_snapshot_pools accepted the input */
};

static bool is_chosen(const struct trial *trial, const entreg_pool *pool) {
    return !trial->options.pools || trial->chosen[0] == pool || trial->chosen[1] == pool;
}

static void list_pools(struct trial *trial) {
    const char *problem;
    const entreg_status status =
        entreg_snapshot_pools(trial->input.bytes, trial->input.size, trial->saved, ENTREG_MAX_TAG,
                              &trial->saved_count, &problem);
    trial->is_listed = status == ENTREG_OK;
    CHECK(trial->is_listed ? !problem
                           : status == ENTREG_INVALID && problem && trial->saved_count == 0);
    for (size_t at = 0; at < trial->saved_count; at++) {
        CHECK(trial->saved[at].tag > (at != 0 ? trial->saved[at - 1].tag : 0));
        CHECK(memchr(trial->saved[at].name, 0, sizeof trial->saved[at].name));
    }
}

static uint32_t alive_in_snapshot(const struct trial *trial, uint32_t tag) {
    for (size_t at = 0; at < trial->saved_count; at++) {
        if (trial->saved[at].tag == tag) {
            return trial->saved[at].alive;
        }
    }
    return 0;
}

static void check_pool_untouched(const struct trial *trial, uint32_t number) {
    const struct ledger *now = &trial->scene.ledgers[number];
    const struct ledger *then = &trial->untouched.ledgers[number];
    CHECK(now->finalized == then->finalized && now->loaded == 0);
    CHECK(memcmp(now->generation, then->generation, sizeof now->generation) == 0);
}

static void check_refused(struct trial *trial, entreg_status status, const char *problem) {
    struct scene *scene = &trial->scene;
    CHECK(problem);
    scene_read_ledgers(scene);
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        check_pool_untouched(trial, i);
    }
    /* An ordinary import that runs short has taken slots and returned them, which can raise the
     * extent. */
    if (status == ENTREG_INVALID || scene->layout & DETERMINISTIC) {
        require_saves_as(scene, trial->before);
    }
    check_valid(scene);
    scene_play(scene, 2, 1);
    check_valid(scene);
}

/** What a snapshot's header counts: not the dying, but those that wait to be published. */
static uint32_t count_living(const struct ledger *ledger) {
    uint32_t count = stats_of(ledger).reserved;
    for (uint32_t index = 0; index < ledger->config.capacity; index++) {
        count += entreg_is_alive(ledger->pool, latest_handle(ledger, index));
    }
    return count;
}

/** Whatever families and requests an input has left, a save of chosen entities must hold each
 *  living entity once if it lists them all. */
static void check_saves_entities(const struct scene *scene) {
    static entreg_handle handles[MOST_POOLS * MOST_SLOTS];
    static uint8_t bytes[1 << 20];
    entreg_snapshot_options options = {.entities = handles};
    size_t alive = 0;
    for (const struct ledger *ledger = scene->ledgers; ledger < scene->ledgers + scene->pool_count;
         ledger++) {
        for (uint32_t index = 0; index < entreg_pool_extent(ledger->pool); index++) {
            handles[options.entity_count] = latest_handle(ledger, index);
            alive += entreg_is_alive(ledger->pool, handles[options.entity_count++]);
        }
    }
    size_t size;
    size_t count;
    CHECK_OK(entreg_save_with(scene->worker, &options, bytes, sizeof bytes, &size, NULL));
    CHECK(entreg_import(scene->worker, NULL, bytes, size, NULL, 0, &count, NULL) ==
          (alive != 0 ? ENTREG_FULL : ENTREG_OK));
    CHECK(count == alive);
}

static void try_restore(struct trial *trial) {
    struct scene *scene = &trial->scene;
    uint32_t alive[MOST_POOLS] = {0};
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        const struct ledger *ledger = &scene->ledgers[i];
        alive[i] = is_chosen(trial, ledger->pool) ? alive_in_snapshot(trial, ledger->config.tag)
                                                  : count_living(ledger);
    }
    const char *problem;
    const entreg_status status = entreg_restore_with(
        scene->worker, &trial->options, trial->input.bytes, trial->input.size, &problem);
    if (status != ENTREG_OK) {
        CHECK(status == ENTREG_INVALID);
        check_refused(trial, status, problem);
        return;
    }
    CHECK(!problem && trial->refused_tag == 0 && trial->is_listed);
    scene_read_ledgers(scene);
    for (uint32_t i = 0; i < scene->pool_count; i++) {
        /* In a pool without on_claim, the claimed become dying. */
        const uint32_t living = count_living(&scene->ledgers[i]);
        CHECK(living == alive[i] || (living < alive[i] && trial->options.allow_changes &&
                                     !scene->ledgers[i].config.on_claim));
        if (!is_chosen(trial, scene->ledgers[i].pool)) {
            check_pool_untouched(trial, i);
        }
    }
    check_saves_entities(scene);
    check_plays_on(scene);
}

/** Ends the reservations of an import in each of the three ways. */
static void end_reservations(struct trial *trial, struct ledger *ledger, const entreg_mapping *map,
                             size_t count) {
    entreg_worker *worker = trial->scene.worker;
    const entreg_pool_stats before = stats_of(ledger);
    uint32_t rows = 0;
    uint32_t cancelled = 0;
    for (size_t at = 0; at < count; at++) {
        const entreg_handle handle = map[at].imported;
        if (entreg_handle_tag(handle) != ledger->config.tag) {
            continue;
        }
        CHECK(is_chosen(trial, ledger->pool) && entreg_reserved_payload(ledger->pool, handle));
        note_issue(ledger, handle);
        if (++rows % 4 == 0) {
            CHECK_OK(entreg_cancel(worker, handle));
            cancelled++;
        } else if (rows % 4 == 1) {
            CHECK_OK(entreg_publish_at_tick(worker, handle));
        } else {
            CHECK_OK(entreg_publish(worker, handle));
        }
    }
    CHECK(before.reserved == rows && (ledger->loaded == 0 || ledger->loaded == rows));
    const bool awaits_finalizer = ledger->loaded != 0 && ledger->config.finalize;
    CHECK(stats_of(ledger).waiting == before.waiting + (awaits_finalizer ? cancelled : 0));
}

static void try_import(struct trial *trial) {
    struct scene *scene = &trial->scene;
    const char *problem;
    size_t count;
    entreg_mapping *map = NULL;
    entreg_status status = entreg_import(scene->worker, &trial->options, trial->input.bytes,
                                         trial->input.size, NULL, 0, &count, &problem);
    if (count != 0) {
        CHECK(status == ENTREG_FULL && count <= trial->input.size / sizeof(uint32_t));
        map = malloc(count * sizeof *map);
        CHECK(map);
        status = entreg_import(scene->worker, &trial->options, trial->input.bytes,
                               trial->input.size, map, count, &count, &problem);
    }
    if (status == ENTREG_OK) {
        CHECK(!problem && trial->refused_tag == 0 && trial->is_listed && (map || count == 0));
        for (size_t at = 0; at < count; at++) {
            CHECK(at == 0 || map[at].saved > map[at - 1].saved);
            CHECK(entreg_remap(map, count, map[at].saved) == map[at].imported);
        }
        CHECK(!entreg_validate(scene->registry));
        for (uint32_t i = 0; i < scene->pool_count; i++) {
            end_reservations(trial, &scene->ledgers[i], map, count);
        }
        CHECK_OK(entreg_tick(scene->worker, 1));
        check_saves_entities(scene);
        check_plays_on(scene);
    } else {
        CHECK(count == 0 &&
              (status == ENTREG_INVALID || status == ENTREG_FULL || status == ENTREG_WAITING));
        check_refused(trial, status, problem);
    }
    free(map);
}

static void set_options(struct trial *trial, uint32_t choice) {
    entreg_snapshot_options *options = &trial->options;
    *options = (entreg_snapshot_options){.allow_changes = (choice & ALLOW_CHANGES) != 0,
                                         .refused_tag = &trial->refused_tag};
    trial->chosen[0] = trial->chosen[1] = NULL;
    for (uint32_t i = 0; i < trial->scene.pool_count; i++) {
        if (choice & (i == 0 ? CHOOSE_FIRST_POOL : CHOOSE_SECOND_POOL)) {
            trial->chosen[options->pool_count++] = trial->scene.ledgers[i].pool;
            options->pools = trial->chosen;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct trial trial;
    if (size <= CHOICE_BYTES) {
        return 0;
    }
    const uint32_t choice = decode_u32(data);
    scene_open(&trial.scene, choice & LAYOUT_MASK);
    scene_play(&trial.scene, 1, 2);
    if (choice & IMPORT) {
        CHECK_OK(entreg_tick(trial.scene.worker, 1)); /* It refills the lanes. */
    }
    set_options(&trial, choice);
    trial.before = scene_save(&trial.scene);
    trial.untouched = trial.scene;
    trial.input = sealed_copy(data + CHOICE_BYTES, size - CHOICE_BYTES);

    list_pools(&trial);
    if (trial.is_listed && (choice & MIRROR)) {
        free(pass_through_mirror(&trial.scene, trial.input).bytes);
    }
    if (choice & IMPORT) {
        try_import(&trial);
    } else {
        try_restore(&trial);
    }
    free(trial.input.bytes);
    free(trial.before.bytes);
    scene_close(&trial.scene);
    return 0;
}
