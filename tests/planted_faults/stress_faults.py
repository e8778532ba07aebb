"""Mistakes that the stress programs must catch. fault.py describes the format.

The weak-memory checker cannot see into Concurrency Kit or liburcu, so these faults are what tests
the checks on their adapters. Most are left to a program's own oracle, without a sanitizer.
"""

import platform

from fault import Check, Fault


def stress(program: str, reclaimer: str = "c11", build: str = "release") -> Check:
    path = f"build/stress/{build}/{program}"
    # A catch ends the run at once. The programs with the narrowest races get the most time.
    seconds = 30 if program in ("life", "journal", "trim") and build == "release" else 8
    options = f"--reclaimer {reclaimer} --seconds {seconds}"
    return Check(path, (f"TSAN_OPTIONS=halt_on_error=1 {path} {options} >/dev/null",), 120)


# A leak of 16 bytes in each attach must show in fewer operations than this.
SOAK = Check("build/stress/release/soak",
             ("build/stress/release/soak --operations 50000000 >/dev/null",), 300)

LATE_USE = Check("build-late-use", ("sh stress/late_use.sh build/stress c11 >/dev/null",), 120)

CK_FAULTS = [
    Fault(stress("grace", "ck"), "a worker's record is not registered", "src/reclaimer_ck.c",
          "ck_epoch_register(&ck->domain, &reader->record, NULL);",
          "reader->record.global = &ck->domain;"),
    Fault(stress("grace", "ck"), "a sentinel covers the marks that came after it",
          "src/reclaimer_ck.c",
          "callback_pass(sentinel...;",
          "callback_cover(sentinel->marks, sentinel->number); callback_pass(sentinel...;"),
    Fault(stress("grace", "ck"), "a mark passes after one epoch", "src/reclaimer_ck.c",
          "ck_epoch_value(&ck->domain) - 2", "ck_epoch_value(&ck->domain) - 1"),
    Fault(stress("grace", "ck"), "a mark rides on an earlier epoch's sentinel",
          "src/reclaimer_ck.c",
          "ck_epoch_value(&ck->domain) % CK_EPOCH_LENGTH", "0"),
    Fault(stress("grace", "ck"), "a poll's result is taken for a grace period",
          "src/reclaimer_ck.c",
          "ck_epoch_poll(&ck->poller);",
          "if (ck_epoch_poll(&ck->poller)) sync_store(&ck->marks.passed, ck->covered, RELEASE);"),
    Fault(stress("life", "ck", "tsan"), "queueing and polling overlap", "src/reclaimer_ck.c",
          "&& flag_try_acquire(&ck->marks.queueing)) {", ") {"),
    Fault(stress("life", "ck", "tsan"), "ThreadSanitizer is not told of a leave",
          "src/reclaimer_ck.c",
          "tsan_release(&ck->readers[worker].tsan_token);", ""),
]

URCU_FAULTS = [
    Fault(stress("grace", "urcu"), "a thread is not registered", "src/reclaimer_urcu.c",
          "this_thread.workers++ == 0 && !urcu_memb_reader.registered",
          "this_thread.workers++ == 0 && false"),
    Fault(stress("grace", "urcu"), "a sentinel covers the marks that came after it",
          "src/reclaimer_urcu.c",
          "callback_pass(&rcu->marks, 0);",
          "callback_cover(&rcu->marks, 0); callback_pass(&rcu->marks, 0);"),
    Fault(stress("lanes", "urcu"), "a callback outlives its registry", "src/reclaimer_urcu.c",
          "while (!flag_try_acquire(&rcu->marks.queueing)) {", "while (!rcu) {"),
    Fault(stress("grace", "urcu", "tsan"), "ThreadSanitizer is not told of a leave",
          "src/reclaimer_urcu.c",
          "tsan_release(&rcu->tsan_tokens[worker]);", "(void)rcu, (void)worker;"),
]

PROTOCOL_FAULTS = [
    Fault(stress("life"), "a take keeps the slots that another worker got first",
          "src/taken.c",
          "mask.bits & ~sync_or(...);", "sync_or(...), mask.bits;"),
    Fault(stress("life"), "a flush does not free the cached slots", "src/slot_alloc.c",
          "er_alloc_free(pool, cache->mask);", "(void)pool;"),
    Fault(stress("life"), "a cancelled request makes the tick publish the slot's next reservation",
          "src/requests.c",
          "state == SLOT_PENDING", "is_reserved(state)"),
    Fault(stress("life"), "a kill compares and then swaps, in two steps", "src/kill.h",
          "sync_cas(word_at(pool, index), live_word, word, ACQ_REL)",
          "peek_word(pool, index) == live_word &&"
          "sync_swap(word_at(pool, index), word, ACQ_REL)"),
    Fault(stress("life", build="tsan"), "a slot is freed with no release", "src/taken.h",
          "mask.bits, SEQ_CST);", "mask.bits, RELAXED);"),
    Fault(stress("links"), "only a drain recycles, so the race does no real work", "src/tick.c",
          "er_collect(worker, budget, false)...if (status == ENTREG_OK && may_collect(worker)) {",
          "0 * budget...if (false) {"),
    Fault(stress("links"), "a follower erases a newer target", "src/links.c",
          "sync_cas(link_word(link), target, ENTREG_NULL, RELAXED);",
          "sync_store(link_word(link), ENTREG_NULL, RELAXED);"),
    Fault(stress("holds"), "a collector defers a slot whose last hold has just gone",
          "src/holds.c",
          "sync_cas(&pool->holds.counts[index], holds, holds | HOLD_DEFERRED, RELEASE)",
          "sync_or(&pool->holds.counts[index], HOLD_DEFERRED, RELEASE) || true"),
    Fault(stress("zones"), "the tick erases a newer request to move", "src/zones.c",
          "sync_cas(&slot->request, request, 0, RELEASE);",
          "sync_store(&slot->request, 0, RELEASE);"),
    Fault(stress("zones"), "a member that moves stays in its old zone too", "src/zones.c",
          "if (slot->zone != 0) {", "if (false) {"),
    Fault(stress("lanes"), "the last claim on a kill wins", "src/claims.c",
          "sync_raise(&pool->claims.open.lowest[index], ~claim);",
          "sync_store(&pool->claims.open.lowest[index], ~claim, RELAXED);"),
]

SLOT_FAULTS = [
    Fault(stress("ready"), "the short path of a kill is not counted", "src/kill.c",
          "add_events(&cache->counters, false, EVENT_KILL, 1);", ""),
    Fault(stress("ready"), "a pool whose free slots are cached is called full", "src/spawn.c",
          "er_count_slots(pool).room < count", "er_count_slots(pool).free < count"),
    Fault(LATE_USE, "ThreadSanitizer does not see the ordinary library fill a slot",
          "src/slot_table.h",
          "size <= SMALL_PAYLOAD && !must_tell_sanitizer()", "size <= SMALL_PAYLOAD"),
    Fault(stress("passes"), "a summary is not checked again once its bits are set", "src/summary.c",
          "holds(pool, segment) ? checking : valid | checking", "checking"),
    Fault(stress("activity"), "a tick does not look again at a pool that it found idle",
          "src/activity.c", "if (has_work(pool)) {", "if (false) {"),
]

FEATURE_FAULTS = [
    Fault(stress("passes"), "a spawn does not zero the columns", "src/feature_calls.h",
          "er_columns_zero(pool, index);", "(void)index;"),
    Fault(stress("journal"), "a death is listed before its birth", "src/journal.c",
          "if (!is_listed(pool, index)) {", "if (false) {"),
    Fault(stress("journal"), "a drain or min_free recycles the listed dead", "src/feature_calls.h",
          "return pool->journal.died.count;", "return 0 * pool->journal.died.count;"),
    Fault(stress("parents"), "a request for a parent reaches the slot's next entity",
          "src/feature_calls.h", "parents_on_recycle(&pool->parents, index);", ""),
    Fault(stress("parents"), "a cancelled parent keeps its children", "src/publish.c",
          "features_on_cancel(pool, index);", ""),
    Fault(stress("trim"), "a trim discards slots that it has not borrowed", "src/trim.c",
          "if (!try_borrow(pool, slots)) {...give_back(pool, slots);", "if (false) {..."),
    Fault(stress("trim"), "a trim that loses a race keeps the slots that it got", "src/trim.c",
          "give_back(pool, (struct slot_range){slots.first, done});", "(void)done;"),
    Fault(stress("pool_holds"), "a collector looks at only one pool hold", "src/pool_holds.h",
          "in_use = pool_holds_in_use(holds);", "in_use = pool_holds_in_use(holds) & 1;"),
    Fault(stress("imports"), "an import that fails keeps its slots in earlier pools",
          "src/import.c", "while (row != map->rows) {", "while (false) {"),
    Fault(stress("imports"), "a cancelled import is not finalized", "src/publish.c",
          "& FILLED_BY_HOOK) && pool->config.finalize;", "& FILLED_BY_HOOK) && false;"),
    Fault(stress("together"), "a trim discards tables that the tick still needs", "src/trim.c",
          "|| tick_is_done_with(pool, slots)", "|| true"),
]

SOAK_FAULTS = [
    Fault(SOAK, "each attach leaks memory", "src/worker.c",
          "*out = er_worker_open(registry, id, name);",
          "void *malloc(size_t); void *volatile leak = malloc(16); (void)leak;"
          "*out = er_worker_open(registry, id, name);"),
    Fault(SOAK, "a trim counts pages and gives none back", "src/trim.c",
          "return er_discard_pages(begin, bytes);", "return true;"),
]

FAULTS = [
    *(CK_FAULTS if platform.machine() == "x86_64" else []),
    *URCU_FAULTS, *PROTOCOL_FAULTS, *SLOT_FAULTS, *FEATURE_FAULTS, *SOAK_FAULTS,
]
