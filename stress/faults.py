"""Shows that the stress programs bite: each fault here must make the program named for it fail.

The model checker cannot see into Concurrency Kit or liburcu, so this is what guards their
adapters. Most faults are left to a program's own oracle, with no sanitizer to help it.
"""

import platform
import sys

import planter
from planter import Check, Fault, replace


def stress(program: str, reclaimer: str = "c11", build: str = "release") -> Check:
    path = f"build/stress/{build}/{program}"
    # A catch ends the run at once. Life has the narrowest races, so it gets the longest.
    seconds = 30 if (program, build) == ("life", "release") else 8
    options = f"--reclaimer {reclaimer} --seconds {seconds}"
    return Check((path,), (f"TSAN_OPTIONS=halt_on_error=1 {path} {options} >/dev/null",), 120)


def ck_faults() -> list[Fault]:
    path = "src/reclaimer_ck.c"
    grace = stress("grace", "ck")
    return [
        replace(
            "every mark has passed",
            path,
            "if (kit_has_passed(kit, mark, workers)) {",
            "if (true) {",
            grace,
        ),
        replace(
            "entering and leaving do nothing",
            path,
            "ck_epoch_begin(&kit->readers[worker].record, NULL);"
            "...ck_epoch_end(&kit->readers[worker].record, NULL);",
            "(void)kit, (void)worker;...",
            grace,
        ),
        replace(
            "a worker's record is not registered",
            path,
            "ck_epoch_register(&kit->domain, &reader->record, NULL);",
            "reader->record.global = &kit->domain;",
            grace,
        ),
        replace(
            "a sentinel covers the marks that came after it",
            path,
            "relay_pass(sentinel->relay, sentinel->covers);",
            "relay_pass(sentinel->relay, relay_newest(sentinel->relay));",
            grace,
        ),
        replace(
            "a mark rides on an earlier epoch's sentinel",
            path,
            "ck_epoch_value(&kit->domain) % CK_EPOCH_LENGTH",
            "0",
            grace,
        ),
        replace(
            "a poll's result is taken for a grace period",
            path,
            "ck_epoch_poll(&kit->poller);",
            "if (ck_epoch_poll(&kit->poller)) relay_pass(&kit->relay, kit->covered);",
            grace,
        ),
        replace(
            "queueing and polling overlap",
            path,
            "if (take_turn(&kit->relay.turn)) {",
            "if (true) {",
            stress("life", "ck", "tsan"),
        ),
        replace(
            "ThreadSanitizer is not told of a leave",
            path,
            "tsan_release(&kit->readers[worker].tsan_token);",
            "",
            stress("life", "ck", "tsan"),
        ),
    ]


def urcu_faults() -> list[Fault]:
    path = "src/reclaimer_urcu.c"
    grace = stress("grace", "urcu")
    return [
        replace("every mark has passed", path, "return false;", "return true;", grace),
        replace(
            "entering and leaving do nothing",
            path,
            "urcu_memb_read_lock();...urcu_memb_read_unlock();",
            "...",
            grace,
        ),
        replace(
            "a thread is not registered",
            path,
            "this_thread.workers++ == 0 && !urcu_memb_reader.registered",
            "this_thread.workers++ == 0 && false",
            grace,
        ),
        replace(
            "a sentinel covers the marks that came after it",
            path,
            "relay_pass(&rcu->relay, rcu->covers);",
            "relay_pass(&rcu->relay, relay_newest(&rcu->relay));",
            grace,
        ),
        replace(
            "a callback outlives its registry",
            path,
            "while (!take_turn(&rcu->relay.turn)) {",
            "while (!rcu) {",
            stress("lanes", "urcu"),
        ),
        replace(
            "ThreadSanitizer is not told of a leave",
            path,
            "tsan_release(&rcu->tsan_tokens[worker]);",
            "(void)rcu, (void)worker;",
            stress("grace", "urcu", "tsan"),
        ),
    ]


def protocol_faults() -> list[Fault]:
    return [
        replace(
            "a nested enter pins again",
            "src/worker.c",
            "if (worker->depth++ == 0) {",
            "if (++worker->depth != 0) {",
            stress("grace"),
        ),
        replace(
            "a claim keeps the slots that another worker got first",
            "src/shards.c",
            "bits &= ~sync_or(&pool->taken[group], bits, ACQUIRE);",
            "sync_or(&pool->taken[group], bits, ACQUIRE);",
            stress("life"),
        ),
        replace(
            "a leave keeps the slots that it claimed",
            "src/worker.c",
            "free_run(pool, local->claimed);",
            "",
            stress("life"),
        ),
        replace(
            "a cancelled request makes the tick publish the slot's next reservation",
            "src/advance.c",
            "state == SLOT_PENDING",
            "is_reserved(state)",
            stress("life"),
        ),
        replace(
            "a kill compares and then swaps, in two steps",
            "src/dead.h",
            "!sync_cas(word_at(pool, index), live_word, word, ACQ_REL)",
            "peek_word(pool, index) != live_word ||"
            "!sync_swap(word_at(pool, index), word, ACQ_REL)",
            stress("life"),
        ),
        replace(
            "a slot is freed with no release",
            "src/shards.c",
            "runs[at].bits, RELEASE);",
            "runs[at].bits, RELAXED);",
            stress("life", build="tsan"),
        ),
        replace(
            "only a drain recycles, so the race does no real work",
            "src/frame.c",
            "collect(worker, budget, false)...if (status == ENTREG_OK && may_recycle(worker)) {",
            "0 * budget...if (false) {",
            stress("links"),
        ),
        replace(
            "a follower erases a newer target",
            "src/links.c",
            "sync_cas(link_word(link), target, ENTREG_NULL, RELAXED);",
            "sync_store(link_word(link), ENTREG_NULL, RELAXED);",
            stress("links"),
        ),
        replace(
            "a link is set with no release",
            "src/links.c",
            "sync_store(link_word(link), target, RELEASE);",
            "sync_store(link_word(link), target, RELAXED);",
            stress("links", build="tsan"),
        ),
        replace(
            "a collector overlooks holds",
            "src/recycle.c",
            "pool->holds && park_if_held(pool, local, index)",
            "false && park_if_held(pool, local, index)",
            stress("holds"),
        ),
        replace(
            "a collector parks a slot whose last hold has just gone",
            "src/recycle.c",
            "sync_cas(&pool->holds[index], holds, holds | HOLD_PARKED, RELEASE)",
            "sync_or(&pool->holds[index], HOLD_PARKED, RELEASE) || true",
            stress("holds"),
        ),
        replace(
            "the tick erases a newer request to move",
            "src/zones.c",
            "sync_cas(&slot->request, request, 0, RELEASE);",
            "sync_store(&slot->request, 0, RELEASE);",
            stress("zones"),
        ),
        replace(
            "a member that moves stays in its old zone too",
            "src/zones.c",
            "if (slot->zone != 0) {",
            "if (false) {",
            stress("zones"),
        ),
        replace(
            "in a lane, the last request to move wins",
            "src/zones.c",
            "if (pool->lanes) {",
            "if (false) {",
            stress("lanes"),
        ),
        replace(
            "the last claim on a kill wins",
            "src/lockstep.c",
            "sync_raise(&pool->claims[index], ~claim);",
            "sync_store(&pool->claims[index], ~claim, RELAXED);",
            stress("lanes"),
        ),
        replace(
            "finalizers run in the order of arrival",
            "src/lockstep.c",
            "if (pool->config.finalize) {",
            "if (false) {",
            stress("lanes"),
        ),
        replace(
            "a deterministic tick does not wait for readers",
            "src/lockstep.c",
            "(due_mark != 0 && !mark_has_passed(registry, due_mark))",
            "(due_mark != 0 && false)",
            stress("lanes"),
        ),
    ]


def find_faults() -> list[Fault]:
    has_ck = platform.machine() == "x86_64"
    return (ck_faults() if has_ck else []) + urcu_faults() + protocol_faults()


if __name__ == "__main__":
    sys.exit(planter.main(find_faults))
