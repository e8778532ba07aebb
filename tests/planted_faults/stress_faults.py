"""Mistakes that the stress programs or the lock-freedom check must catch. See fault.py.

The weak-memory checker cannot see into Concurrency Kit or liburcu, so these faults are what tests
the checks on their adapters. Most are left to a program's own oracle, without a sanitizer.
"""

import platform

from fault import Check, Fault


def stress(program: str, reclaimer: str = "c11", build: str = "release") -> Check:
    path = f"build/stress/{build}/{program}"
    # A catch ends the run at once. The programs with the narrowest races get the most time.
    seconds = 30 if program in ("life", "log", "trim") and build == "release" else 8
    options = f"--reclaimer {reclaimer} --seconds {seconds}"
    return Check(path, (f"TSAN_OPTIONS=halt_on_error=1 {path} {options} >/dev/null",), 120)


# A leak of 16 bytes in each attach must show in fewer operations than this.
SOAK = Check("build/stress/release/soak",
             ("build/stress/release/soak --operations 50000000 >/dev/null",), 300)

LATE_USE = Check("build-late-use", ("sh stress/late_use.sh build/stress c11 >/dev/null",), 120)

LOCK_FREE = Check("build/hooked/lock_free", ("build/hooked/lock_free",), 600)

CK_FAULTS = [
    Fault(stress("grace", "ck"), "a worker's record is not registered", "src/epoch/reclaimer_ck.c",
          "ck_epoch_register(&ck->domain, &reader->record, NULL);",
          "reader->record.global = &ck->domain;"),
    Fault(stress("grace", "ck"), "a sentinel covers the marks that came after it",
          "src/epoch/reclaimer_ck.c",
          "callback_pass(sentinel...;",
          "callback_cover(sentinel->marks, sentinel->number); callback_pass(sentinel...;"),
    Fault(stress("grace", "ck"), "a mark passes after one epoch", "src/epoch/reclaimer_ck.c",
          "ck_epoch_value(&ck->domain) - 2", "ck_epoch_value(&ck->domain) - 1"),
    Fault(stress("grace", "ck"), "a mark rides on an earlier epoch's sentinel",
          "src/epoch/reclaimer_ck.c",
          "ck_epoch_value(&ck->domain) % CK_EPOCH_LENGTH", "0"),
    Fault(stress("grace", "ck"), "a poll's result is taken for a grace period",
          "src/epoch/reclaimer_ck.c",
          "ck_epoch_poll(&ck->poller);",
          "if (ck_epoch_poll(&ck->poller)) sync_store(&ck->marks.passed, ck->covered, RELEASE);"),
    Fault(stress("life", "ck", "tsan"), "queueing and polling overlap", "src/epoch/reclaimer_ck.c",
          "&& flag_try_acquire(&ck->marks.queueing)) {", ") {"),
    Fault(stress("life", "ck", "tsan"), "ThreadSanitizer is not told of a leave",
          "src/epoch/reclaimer_ck.c",
          "tsan_release(&ck->readers[worker].tsan_token);", ""),
]

URCU_FAULTS = [
    Fault(stress("grace", "urcu"), "a thread is not registered", "src/epoch/reclaimer_urcu.c",
          "this_thread.workers++ == 0 && !urcu_memb_reader.registered",
          "this_thread.workers++ == 0 && false"),
    Fault(stress("grace", "urcu"), "a sentinel covers the marks that came after it",
          "src/epoch/reclaimer_urcu.c",
          "callback_pass(&rcu->marks, 0);",
          "callback_cover(&rcu->marks, 0); callback_pass(&rcu->marks, 0);"),
    Fault(stress("lanes", "urcu"), "a callback outlives its registry", "src/epoch/reclaimer_urcu.c",
          "while (!flag_try_acquire(&rcu->marks.queueing)) {", "while (!rcu) {"),
    Fault(stress("grace", "urcu", "tsan"), "ThreadSanitizer is not told of a leave",
          "src/epoch/reclaimer_urcu.c",
          "tsan_release(&rcu->tsan_tokens[worker]);", "(void)rcu, (void)worker;"),
]

LOG_FAULTS = [
    Fault(stress("log"), "a taker that loses its race keeps its copy", "src/slots/log.c",
          "out->end = cursor_plus(...if (sync_cas(&log->taken, from, out->end, ACQ_REL)) {",
          "out->end = cursor_plus(...if (sync_swap(&log->taken, out->end, ACQ_REL) || true) {"),
    Fault(stress("log"), "slots are given back behind another taker's", "src/slots/log.c",
          "return sync_cas(&log->taken, end, cursor_minus(end, count), SEQ_CST);",
          "return sync_store(&log->taken, cursor_minus(end, count), SEQ_CST), true;"),
    Fault(stress("log"), "nobody steals from a worker's log", "src/slots/cache.c",
          "if (fill_from_log(slots, cache, number, want, only_low)) {",
          "if (number >= slots->workers && fill_from_log(slots, cache, number, want, only_low)) {"),
    Fault(stress("log"), "a held slot leaves no hole", "src/world/recycle.c",
          "if (UNLIKELY(outcome != SLOT_IS_REUSABLE)) {", "if (outcome == SLOT_IS_RELEASED) {"),
    Fault(stress("log"), "a pool whose free slots are cached is called full", "src/world/spawn.c",
          ".room < count", ".free < count"),
    Fault(stress("log"), "the inline kill is not counted", "include/entreg/inline_entity.h",
          "entreg_count_(kills->count);", ""),
    Fault(stress("log", build="tsan"), "the inline spawn publishes with no release",
          "include/entreg/inline_entity.h",
          "ENTREG_STORE32_(entreg_words_of_(pool)", "ENTREG_POKE32_(entreg_words_of_(pool)"),
    Fault(LATE_USE, "ThreadSanitizer does not see the ordinary library fill a slot",
          "src/base/copy.h",
          "size <= SMALL_PAYLOAD && !must_tell_sanitizer()", "size <= SMALL_PAYLOAD"),
]

LOCK_FREEDOM_FAULTS = [
    Fault(LOCK_FREE, "a thief waits for a log's collector", "src/slots/dead.c",
          "for (uint32_t count; (count = er_log_take(",
          "while (want > 1 && flag_is_set(&dead->collecting)) {}"
          "for (uint32_t count; (count = er_log_take("),
    Fault(LOCK_FREE, "a stopped taker does not notice that its block was reused", "src/slots/log.c",
          "out->end = cursor_plus(run.start, count);",
          "out->end = cursor_plus(run.start, count);"
          "if (block_of(from) && block_of(log_taken(log)) != block_of(from)) return count;"),
    Fault(LOCK_FREE, "an import takes a lock", "src/snapshot/import.c",
          "outcome = import(&call, buffer, size, map, room, count);",
          "static atomic64 lock; while (!flag_try_acquire(&lock)) {}"
          "outcome = import(&call, buffer, size, map, room, count); flag_release(&lock);"),
]

# The weak-memory checker has the protocols' narrow races. Each of these shows that one more
# program's oracle can fail.
ORACLE_FAULTS = [
    Fault(stress("life"), "a cancelled request makes the tick publish the slot's next reservation",
          "src/world/reserve.c", "index)) == SLOT_PENDING;", "index)) >= SLOT_RESERVED;"),
    Fault(stress("links"), "a follower erases a newer target", "src/world/links.c",
          "sync_cas(link_word(link), target, ENTREG_NULL, RELAXED);",
          "sync_store(link_word(link), ENTREG_NULL, RELAXED);"),
    Fault(stress("links"), "only a drain recycles, so the race does no real work",
          "src/world/collect.c",
          "const size_t count = collect_logs(",
          "if (sync_load(&worker->registry->workers_attached, RELAXED) > 1) return 0;"
          "const size_t count = collect_logs("),
    Fault(stress("holds"), "the first drop ends all holds", "src/features/holds.c",
          "(old & HOLD_COUNT) == 1 ? 0 : old - 1;", "0;"),
    Fault(stress("zones"), "the tick erases a newer request to move", "src/features/zones.c",
          "sync_cas(&slot->request, request, 0, RELEASE);",
          "sync_store(&slot->request, 0, RELEASE);"),
    Fault(stress("lanes"), "the last claim on a kill wins", "src/features/claims.c",
          "sync_raise(&claims->open.lowest[entreg_handle_index(handle)], ~claim);",
          "sync_store(&claims->open.lowest[entreg_handle_index(handle)], ~claim, RELAXED);"),
    Fault(stress("passes"), "a spawn does not zero the columns", "src/world/life.h",
          "columns_zero(&pool->columns, index);", ""),
    Fault(stress("activity"), "a tick does not look again at a pool that it found idle",
          "src/world/activity.c", "if (er_has_work(pool)) {", "if (false) {"),
    Fault(stress("journal"), "a drain or min_free recycles the listed dead",
          "src/world/tick_steps.c",
          "return length - min_u32(pool->journal.died.count, length);", "return length;"),
    Fault(stress("parents"), "a request for a parent reaches the slot's next entity",
          "src/world/recycle.c", "er_parents_on_recycle(&pool->parents, indexes, count);", ""),
    Fault(stress("trim"), "a trim that loses a race keeps the slots that it got",
          "src/slots/trim.c",
          "give_back(slots, (struct slot_range){range.first, done});", "(void)done;"),
    Fault(stress("pool_holds"), "a collector looks at only one pool hold", "src/world/recycle.c",
          "pool_holds_in_use(&pool->pool_holds),", "pool_holds_in_use(&pool->pool_holds) & 1,"),
    Fault(stress("imports"), "an import that fails keeps its slots in earlier pools",
          "src/snapshot/import.c", "while (row != map->rows) {", "while (false) {"),
    Fault(stress("clones"), "a save of chosen entities opens no section", "src/snapshot/save.c",
          "open_section(call->worker);",
          "open_section(call->worker); er_unpin(call->worker);"),
    Fault(stress("together"), "a trim discards tables that the tick still needs",
          "src/slots/trim.c", "|| tick_is_done_with(slots, array, range, ticking)",
          "|| tick_is_done_with(slots, array, range, ticking) || true"),
    Fault(stress("copies", build="tsan"), "a copy reads the source's words without atomics",
          "src/slots/slots_copy.c", "peek_word(from, index)",
          "*(const uint32_t *)word_at(from, index)"),
    Fault(stress("copies"), "a copy takes the slots that are ready for dead",
          "src/slots/slots_copy.c", "free_ready_slots(&to->table, from);",
          "(void)free_ready_slots;"),
    Fault(stress("copies"), "a save keeps other saves out", "src/base/sync.h",
          "(old = sync_load(flag, RELAXED)) != 1;", "(old = sync_load(flag, RELAXED)) == 0;"),
]

SOAK_FAULTS = [
    Fault(SOAK, "each attach leaks memory", "src/world/worker.c",
          "*out = er_worker_open(registry, id, name);",
          "void *malloc(size_t); void *volatile leak = malloc(16); (void)leak;"
          "*out = er_worker_open(registry, id, name);"),
    Fault(SOAK, "a trim counts pages and gives none back", "src/slots/trim.c",
          "er_discard(&slots->table.pages, run, array->contents);", "true;"),
]

FAULTS = [
    *(CK_FAULTS if platform.machine() == "x86_64" else []),
    *URCU_FAULTS, *LOG_FAULTS, *LOCK_FREEDOM_FAULTS, *ORACLE_FAULTS, *SOAK_FAULTS,
]
