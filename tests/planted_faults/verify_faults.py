"""Mistakes of logic that `make verify` must catch. fault.py describes the format."""

from fault import Check, Fault


def verify(*labels: str) -> Check:
    """Runs the scenarios with these labels first, as the likeliest to fail, and then all."""
    path = "build/verify/verify"
    searches = [*(f"2 {label}" for label in sorted(labels)), "2", "3"]
    commands = (f"{path} --brief --depth {search}" for search in searches)
    return Check(path, tuple(commands), 900, labels)


FAULTS = [
    # ---- Births and handles ----
    Fault(verify("publish"), "the tick publishes without a compare-and-swap", "src/world/reserve.c",
          "sync_cas32(word_at(table_of(pool), index), word, word_generation(word), RELAXED)",
          "(atomic_exchange(word_at(table_of(pool), index), word_generation(word)), true)"),
    Fault(verify("publish"), "the extent does not cover a taken slot", "src/slots/taken.c",
          "sync_raise(&table->taken.extent,", "(void)(&table->taken.extent,"),

    # ---- Deaths ----
    Fault(verify("kill"), "a kill tests and then stores", "src/world/kill.c",
          "generation == 0 || !sync_cas32(word_at(table, index), make_word(state, generation),"
          "..., ACQ_REL))",
          "peek_word(table, index) != make_word(state, generation) ||"
          " (atomic_exchange(word_at(table, index), ...), false))"),
    Fault(verify("counters"), "a drain reads the kills before the frees", "src/slots/counters.c",
          "const uint64_t recycled =...; return...!= recycled;",
          "const uint64_t kills = total_of(slots, EVENT_KILL); return kills >...;"),

    # ---- Grace periods ----
    Fault(verify("grace"), "enter has an exchange in place of its fence",
          "src/epoch/reclaimer_c11.c",
          "sync_store(&epochs->pins[worker].epoch, to_optional(epoch),...sync_fence(SEQ_CST);",
          "sync_swap(&epochs->pins[worker].epoch, to_optional(epoch), SEQ_CST);"),
    Fault(verify("grace"), "a mark passes one epoch early", "src/epoch/reclaimer_c11.c",
          "passed = from_optional(pin);", "passed = from_optional(pin) + 1;"),
    Fault(verify("grace"), "a nested enter pins again", "src/world/worker.h",
          "worker->depth++ == 0", "++worker->depth"),
    Fault(verify("grace"), "a mark is taken before the log is read", "src/slots/dead.c",
          "const log_cursor end = log_published(...take_mark(reclamation);",
          "const uint64_t early = take_mark(reclamation);"
          " const log_cursor end = log_published(...early;"),
    Fault(verify("callback-pass"), "a sentinel covers a mark taken after it",
          "src/epoch/reclaimer_callback.h",
          "&marks->passed, mark,", "&marks->passed, mark + 1,"),
    Fault(verify("mark"), "a scan reads the epoch after the pins", "src/epoch/reclaimer_c11.c",
          "passed = sync_load(&epochs->current, ACQUIRE);...return passed;",
          "passed = UINT64_MAX;..."
          " return passed != UINT64_MAX ? passed : sync_load(&epochs->current, ACQUIRE);"),
    Fault(verify("detach"), "an attached worker is not in the bitmap", "src/world/worker.c",
          "bitmap_add(registry->attached_ids, id, RELAXED);", ""),

    # ---- Logs ----
    Fault(verify("log"), "an entry is published before it is written", "src/slots/log.h",
          "sync_store32((atomic32 *)log->tail.at++, entry, RELAXED);",
          "atomic32 *to = (atomic32 *)log->tail.at++;"
          " sync_store(published_of(log), cursor_minus(log->block_end_cursor,"
          " (uint32_t)(log->block_end - log->tail.at)), RELEASE);"
          " sync_store32(to, entry, RELAXED);"),
    Fault(verify("log"), "a full block waits for the flush", "src/world/kill.c",
          "log_publish(log);", ""),
    Fault(verify("ready"), "a take moves the cursor without a compare-and-swap", "src/slots/log.c",
          "sync_cas(&log->taken, from, out->end, ACQ_REL)",
          "1 | sync_swap(&log->taken, out->end, ACQ_REL)"),
    Fault(verify("ready"), "a take reads its entries after it has won", "src/slots/log.c",
          "for (uint32_t at = 0; at < count; at++) {...}...return count;",
          "for (uint32_t at = 0; at < count; at++) {...}..."
          " for (uint32_t at = 0; at < count; at++) { out->entries[at] = run_entry(run, at); }"
          " return count;"),
    Fault(verify("ready"), "a give-back ignores later takers", "src/slots/log.c",
          "sync_cas(&log->taken, end,", "1 | sync_swap(&log->taken,"),
    Fault(verify("ready"), "a run with a hole is given back", "src/slots/dead.c",
          "run->end = 0;", ""),
    Fault(verify("ready"), "a slot is ready before it is finalized", "src/world/recycle.c",
          "const enum recycled outcome =",
          "dead_log_free_to(dead, cursor_plus(run.start, at + 1)); const enum recycled outcome ="),
    Fault(verify("ready"), "nobody steals from a worker's log", "src/slots/cache.c",
          "if (fill_from_log(slots, cache, number,",
          "if (number >= slots->workers && fill_from_log(slots, cache, number,"),
    Fault(verify("ready"), "a collector does not see that a slot is spent", "src/world/kill.c",
          "count_unusable(&pool->slots.dead, true);", ""),
    Fault(verify("block"), "a taker that loses frees the block too", "src/slots/log.c",
          "if (sync_cas(&log->taken, from, out->end, ACQ_REL)) {...return count;",
          "const bool won = sync_cas(&log->taken, from, out->end, ACQ_REL); {..."
          " if (won) { return count; }"),
    Fault(verify("block"), "the stack of spare blocks does not count its changes",
          "src/slots/log.c", "(top | BLOCK_MASK) + 1 + block", "0 * top + block"),

    # ---- Requests ----
    Fault(verify("requests"), "kill_at_tick sets the bit before the word", "src/world/kill.c",
          "if (!pool || generation == 0 ||...requests_add(&pool->at_tick, table_of(pool), index);",
          "if (pool) { requests_add(&pool->at_tick, table_of(pool), index); }"
          " if (!pool || generation == 0 ||..."),
    Fault(verify("requests"), "the tick kills whatever lives under a bit", "src/world/tick_steps.c",
          "word_state(word) == SLOT_DYING", "word_is_live(word)"),
    Fault(verify("requests"), "a taker reads a word and then clears it", "src/slots/requests.c",
          "taker->bits[level] = sync_swap(...;",
          "taker->bits[level] = sync_load(&taker->set->level[level][number], ACQUIRE);"
          " sync_swap(...;"),
    Fault(verify("requests"), "an add sets the upper levels before its own bit",
          "src/slots/requests.h",
          "sync_or(&set->level[0][slots.group], slots.bits, SEQ_CST);...activate_table(",
          "...sync_or(&set->level[0][slots.group], slots.bits, SEQ_CST); activate_table("),
    Fault(verify("requests"), "an add stops at the first upper bit that is set",
          "src/slots/requests.h", "if (level > top) {",
          "if (level > top ||"
          " bitmap_has(set->level[level], slots.group >> 6 * (level - 1), SEQ_CST)) {"),

    # ---- Free slots ----
    Fault(verify("free"), "a take keeps bits that another took first", "src/slots/taken.c",
          "mask.bits & ~sync_or(", "mask.bits | 0 * sync_or("),
    Fault(verify("free"), "a search trusts the hints, and does not read the bitmap",
          "src/slots/alloc.c",
          "(segment = skip_full(&alloc->table->taken, segment, end)) < end;", "false;"),
    Fault(verify("counters"), "frees are read before allocations", "src/slots/counters.c",
          "add_up(slots, 0, EVENT_SPAWN + 1, sums);...EVENTS, sums);",
          "...EVENTS, sums); add_up(slots, 0, EVENT_SPAWN + 1, sums);"),
    Fault(verify("chosen"), "a chosen handle's generation is tested only before the take",
          "src/world/reserve.c", "owned the slot. */ if (", "*/ if (false && "),
    Fault(verify("pool"), "a tag is tested and then taken", "src/slots/tags.c",
          "!(sync_or(&tags->used[config->tag / 64], bit, RELAXED) & bit)",
          "!(sync_load(&tags->used[config->tag / 64], RELAXED) & bit) &&"
          " (sync_or(&tags->used[config->tag / 64], bit, RELAXED), true)"),

    # ---- Links ----
    Fault(verify("link"), "a follower clears with a plain store", "src/world/links.c",
          "sync_cas(link_word(link), target, ENTREG_NULL,",
          "sync_store(link_word(link), ENTREG_NULL,"),
    Fault(verify("link"), "a link to a reserved entity is cleared", "src/world/links.c",
          "state == ENTREG_STATE_DEAD", "state <= ENTREG_STATE_DEAD"),

    # ---- Holds ----
    Fault(verify("defer"), "a collector defers without a compare-and-swap", "src/features/holds.c",
          "sync_cas(&holds->counts[index], old, old | HOLD_DEFERRED, RELEASE)",
          "1 | sync_or(&holds->counts[index], HOLD_DEFERRED, RELEASE)"),
    Fault(verify("drop"), "a drop ignores the generation", "src/features/holds.c",
          "if (!is_held_as(old, handle))", "if (old == 0)"),

    # ---- Zones ----
    Fault(verify("zones"), "a mover opens no section", "src/world/zone_calls.c",
          "open_section(worker); const bool requested...close_section(worker);",
          "const bool requested..."),
    Fault(verify("zones"), "the tick moves members outside a section", "src/world/tick_steps.c",
          "open_section(worker); er_zones_apply...close_section(worker);", "er_zones_apply..."),
    Fault(verify("zones"), "the tick clears a newer request", "src/features/zones.c",
          "sync_cas(&slot->request, request, 0,", "sync_store(&slot->request, 0,"),
    Fault(verify("zones"), "a zone's pass takes any live word", "include/entreg/inline_read.h",
          "entreg_word_matches_(entreg_word_(iter->pool_, index), iter->handle)",
          "entreg_word_(iter->pool_, index) < ENTREG_WORD_DEAD_"),
    Fault(verify("zones"), "publishing into a zone keeps the saved zone", "src/world/zone_calls.c",
          "if (reserved_word(pool, handle) & HAS_REQUESTS)", "if (false)"),
    Fault(verify("owner"), "zone_of reads the owner before the request", "src/features/zones.c",
          "const uint64_t wanted = wanted_zone(zones, index);...RELAXED);",
          "...ACQUIRE); const uint64_t wanted = wanted_zone(zones, index);"),

    # ---- Deterministic mode ----
    Fault(verify("lanes"), "a claim is compared and then stored", "src/features/claims.c",
          "sync_raise(..., ~claim);",
          "atomic64 *lowest = ...;"
          " if (sync_load(lowest, RELAXED) < ~claim) { sync_store(lowest, ~claim, RELAXED); }"),
    Fault(verify("lanes"), "a move is compared and then stored", "src/features/zones.h",
          "!sync_cas(request, old,", "0 * sync_swap(request,"),
    Fault(verify("flush"), "a tick does not wait for a killer's section", "src/world/tick.c",
          "er_anyone_unflushed(registry, worker)", "false"),

    # ---- The inline paths ----
    Fault(verify("short"), "a short spawn publishes before it fills the payload",
          "src/world/spawn.c",
          "fill_slot(pool, entreg_handle_index(birth.handle), init); return...;",
          "...; fill_slot(pool, entreg_handle_index(birth.handle), init); return ENTREG_OK;"),
    Fault(verify("short"), "a short kill that loses goes on", "include/entreg/inline_entity.h",
          "return ENTREG_STALE;", ""),

    # ---- Summaries ----
    Fault(verify("summary"), "a segment is not read again once it is marked", "src/base/summary.c",
          "holds(subject, segment) ? checking", "true ? checking"),

    # ---- Active logs and pools ----
    Fault(verify("active"), "a tick does not look at a log again", "src/world/activity.c",
          "if (cache_has_work(pool, number))", "if (false)"),
    Fault(verify("active"), "a tick does not look at a pool again", "src/world/activity.c",
          "if (er_has_work(pool))", "if (false)"),
    Fault(verify("active"), "a give-back does not activate its log", "src/slots/cache.c",
          "activate_cache(slots, cache->last_source);", ""),

    # ---- The journal ----
    Fault(verify("journal"), "a birth is recorded before it is published", "src/world/spawn.c",
          "sync_store32(word_at(...note_birth(worker, pool, index);",
          "note_birth(worker, pool, index); sync_store32(word_at(..."),
    Fault(verify("journal"), "a death does not bring its birth along", "src/features/journal.c",
          "UNLIKELY(!is_listed(journal->listed, index))", "false"),
    Fault(verify("journal"), "a late record lists a birth again", "src/features/journal.c",
          "!is_listed(listed, index) &&", ""),

    # ---- Requests for reserved entities ----
    Fault(verify("announce"), "a cancel ignores a request that is under way", "src/world/reserve.c",
          "er_hand_to_requester(pool->registry, handle)", "false"),
    Fault(verify("announce"), "a requester that gets the slot looks for no other",
          "src/world/early_requests.c", "handle, true);", "handle, false);"),
    Fault(verify("announce"), "the tick gives up publishing when a requester sets its flag",
          "src/world/reserve.c", "!= 0); return; }", "!= 0); } return;"),

    # ---- Parents ----
    Fault(verify("parent"), "the tick reads a request and then clears it",
          "src/features/parents_tick.c", "sync_swap(request, 0, ACQUIRE);",
          "sync_load(request, ACQUIRE); sync_store(request, 0, RELAXED);"),
    Fault(verify("parent"), "a requester opens no section", "src/world/parent_calls.c",
          "open_section(worker);...close_section(worker);", "..."),
    Fault(verify("parent"), "the tick applies requests outside a section", "src/world/tick_steps.c",
          "open_section(worker); er_parents_apply...close_section(worker);", "er_parents_apply..."),
    Fault(verify("parent"), "the tick kills whatever lives in an orphan's slot",
          "src/features/parents_tick.c",
          "make_handle(parents->table->tag, index, parents->nodes[index].generation)",
          "handle_at(parents->table, index)"),

    # ---- Columns and groups ----
    Fault(verify("columns"), "a column is zeroed after the spawn too", "src/world/spawn.c",
          "note_birth(worker, pool, index);",
          "note_birth(worker, pool, index); columns_zero(&pool->columns, index);"),
    Fault(verify("columns"), "a group reads its words relaxed", "src/slots/groups.c",
          "read_word(", "peek_word("),

    # ---- Trims ----
    Fault(verify("trim"), "a trim keeps slots that a spawn took first", "src/slots/trim.c",
          "got.bits != wanted.bits", "false"),
    Fault(verify("trim"), "a trim that gets only some slots keeps them", "src/slots/trim.c",
          "er_alloc_free(&slots->alloc, got);", ""),
    Fault(verify("trim"), "a trim ignores the deaths that await a tick", "src/slots/trim.c",
          "requests_in(array->unseen, mask.group)", "0"),
    Fault(verify("trim"), "a trim ignores a running tick", "src/slots/trim.c",
          "sync_load(ticking, ACQUIRE) == 0", "ticking"),
    Fault(verify("trim"), "a trim overlaps a deterministic tick", "src/world/trim_call.c",
          "sync_cas(&registry->trims, 0,", "1 | sync_or(&registry->trims,"),
    Fault(verify("trim"), "parent_of reads a node that is not in use",
          "src/features/parents_nodes.h", "parents && node_is_in_use(parents, index) &&",
          "parents &&"),
    Fault(verify("trim"), "a stale drop reads the count of a ready slot", "src/world/recycle.c",
          "set_state(table, index, SLOT_FREE, word_generation(word)); } return SLOT_IS_REUSABLE;",
          "} return SLOT_IS_REUSABLE;"),

    # ---- Mirrors ----
    Fault(verify("await"), "a request does not make its parent's slot await a tick",
          "src/features/parents.c", "er_await_next_tick(home, entreg_handle_index(parent));", ""),
    Fault(verify("await"), "a slot awaits a tick that has already begun", "src/slots/mirror.c",
          "begun + 1",
          "sync_load(&table->directory->mirror_ticks.ended, RELAXED) + 1 + 0 * begun"),
    Fault(verify("stay"), "a tick kills the dying of a mirror outside a section",
          "src/world/tick_steps.c", "needs_section = pool->config.mirror", "needs_section = false"),

    # ---- Pool holds ----
    Fault(verify("pool-hold"), "a pool hold is filled outside a section", "src/world/hold_calls.c",
          "open_section(worker);...close_section(worker);", "..."),
    Fault(verify("pool-hold"), "a collector defers to a pool hold that is gone",
          "src/features/pool_holds.h", "sync_cas(word, bits,", "1 | sync_or(word,"),
    Fault(verify("pool-hold"), "a pool drop reads a word and then clears it",
          "src/features/pool_holds.c", "sync_swap(word, 0, ACQ_REL)",
          "({ uint64_t all = sync_load(word, ACQUIRE); sync_store(word, 0, RELEASE); all; })"),
    Fault(verify("pool-hold"), "two pool holds share a record", "src/features/pool_holds.c",
          "ACQUIRE) & bit_at(number)", "ACQUIRE) & 0"),
    Fault(verify("pool-hold"), "two drops of one pool hold both succeed", "src/world/hold_calls.c",
          "sync_swap(&hold->is_out, 0, RELAXED) == 0",
          "!flag_is_set(&hold->is_out) || (sync_store(&hold->is_out, 0, RELAXED), false)"),
]
