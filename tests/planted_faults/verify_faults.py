"""Mistakes of logic that `make verify` must catch. fault.py describes the format."""

from fault import Check, Fault


def verify(*labels: str) -> Check:
    """Runs the scenarios with these labels first, as the likeliest to fail, and then all."""
    path = "build/verify/verify"
    commands = (f"{path} --brief --depth 3 {label}" for label in [*sorted(labels), ""])
    return Check(path, tuple(commands), 300, labels)


FAULTS = [
    # ---- Births and handles ----
    Fault(verify("publish"), "the tick publishes without a compare-and-swap", "src/requests.c",
          "sync_cas(word_at(pool, index), word,...RELAXED)",
          "(sync_swap(word_at(pool, index), ...RELAXED), true)"),
    Fault(verify("publish"), "the extent does not cover a taken slot", "src/taken.c",
          "sync_raise(&pool->extent,", "(void)(&pool->extent,"),
    Fault(verify("forged"), "resolve masks the handle as well as the word",
          "include/entreg/inline.h",
          "index) & ~ENTREG_DYING_) != handle",
          "index) & ~ENTREG_DYING_) != (handle & ~ENTREG_DYING_)"),

    # ---- Deaths ----
    Fault(verify("kill"), "a kill tests and then stores", "src/kill.h",
          "sync_cas(word_at(pool, index), live_word, word, ACQ_REL)",
          "(peek_word(pool, index) == live_word &&"
          " (sync_swap(word_at(pool, index), word, ACQ_REL), true))"),
    Fault(verify("counters"), "a drain reads the kills before the frees", "src/counters.c",
          "const uint64_t recycled =...!= recycled;",
          "const uint64_t kills = total_of(pool, EVENT_KILL);"
          " return kills > total_of(pool, EVENT_FREE) + total_of(pool, EVENT_RETIRE);"),

    # ---- Grace periods ----
    Fault(verify("grace"), "enter has an exchange in place of its fence", "src/reclaimer_c11.c",
          "sync_store(&epochs->pins[worker].epoch, to_optional(epoch),...sync_fence(SEQ_CST);",
          "sync_swap(&epochs->pins[worker].epoch, to_optional(epoch), SEQ_CST);"),
    Fault(verify("grace"), "a mark passes one epoch early", "src/reclaimer_c11.c",
          "passed = from_optional(pin);", "passed = from_optional(pin) + 1;"),
    Fault(verify("grace"), "a nested enter pins again", "src/worker.h",
          "worker->depth++ == 0", "++worker->depth"),
    Fault(verify("grace"), "a corpse is still readable after its delay", "src/reuse_delay.c",
          "make_word(SLOT_DEAD,", "make_word(SLOT_CORPSE,"),
    Fault(verify("callback-pass"), "a sentinel covers a mark taken after it",
          "src/reclaimer_callback.h",
          "&marks->passed, mark,", "&marks->passed, mark + 1,"),

    # ---- Requests ----
    Fault(verify("bitset"), "kill_at_tick sets the bit before the word", "src/kill.c",
          "if (!pool || !sync_cas(...er_requests_add(pool, index);",
          "if (pool) { er_requests_add(pool, index); } if (!pool || !sync_cas(..."),
    Fault(verify("bitset"), "the tick kills whatever lives under a bit", "src/requests.c",
          "state == SLOT_DYING", "word_is_live(word, index)"),
    Fault(verify("bitset"), "a cursor reads a word and then clears it", "src/bitset.c",
          "cursor->bits[level] = sync_swap(...;",
          "cursor->bits[level] = sync_load(word, ACQUIRE); sync_swap(...;"),
    Fault(verify("bitset"), "an add sets the upper levels before its own bit", "src/bitset.c",
          "for (uint32_t level = 0; level <= set->top; level++, index /= 64) {",
          "for (uint32_t slot = index, level = set->top + 1; level-- != 0;) {"
          " index = slot >> 6 * level;"),
    Fault(verify("bitset"), "an add stops at the first upper bit that is set", "src/bitset.c",
          "if (level == 0 || !(sync_load(word,...{",
          "if (level != 0 && (sync_load(word, SEQ_CST) & bit_at(index))) { return; } else {"),

    # ---- Free slots ----
    Fault(verify("free"), "a slot is freed before it is finalized", "src/recycle.c",
          "if (pool->config.finalize) { run_finalizer(...}",
          "er_alloc_free(pool, mask_of(index)); run_finalizer(..."
          " release_slot(pool, cache, index, word_generation(word)); return true;"),
    Fault(verify("free"), "a take keeps bits that another took first", "src/taken.c",
          "mask.bits & ~sync_or(", "mask.bits | 0 * sync_or("),
    Fault(verify("free"), "a search trusts the hints, and does not read the bitmap",
          "src/slot_alloc.c",
          "(segment = er_skip_full(pool, segment, end)) < end;", "false;"),
    Fault(verify("free"), "a flush does not free the cached slots", "src/slot_alloc.c",
          "er_alloc_free(pool, cache->mask);", ""),
    Fault(verify("free"), "a cancel does not spend its generation", "src/publish.c",
          "worker), index, generation)) {", "worker), index, generation - 1)) {"),
    Fault(verify("counters"), "frees are read before allocations", "src/counters.c",
          "add_up(pool, 0, EVENT_RETIRE + 1, sums);...EVENTS, sums);",
          "...EVENTS, sums); add_up(pool, 0, EVENT_RETIRE + 1, sums);"),
    Fault(verify("spent"), "a spent slot returns to the bitmap", "src/recycle.h",
          "return !spent;", "return true;"),
    Fault(verify("chosen"), "a chosen handle's generation is tested only before the take",
          "src/spawn.c",
          "generation != 0 && generation < next)...max_u32(generation, next)",
          "false)...generation != 0 ? generation : next"),
    Fault(verify("pool"), "a tag is tested and then taken", "src/tags.c",
          "!(sync_or(&registry->tags.used[config->tag / 64], bit, RELAXED) & bit)",
          "!(sync_load(&registry->tags.used[config->tag / 64], RELAXED) & bit) &&"
          " (sync_or(&registry->tags.used[config->tag / 64], bit, RELAXED), true)"),

    # ---- Links ----
    Fault(verify("link"), "a follower clears with a plain store", "src/links.c",
          "sync_cas(link_word(link), target, ENTREG_NULL,",
          "sync_store(link_word(link), ENTREG_NULL,"),
    Fault(verify("link"), "a link to a reserved entity is cleared", "src/links.c",
          "state == ENTREG_STATE_DEAD", "state <= ENTREG_STATE_DEAD"),

    # ---- Holds ----
    Fault(verify("defer"), "a collector defers without a compare-and-swap", "src/holds.c",
          "sync_cas(&pool->holds.counts[index], holds, holds | HOLD_DEFERRED, RELEASE)",
          "(sync_or(&pool->holds.counts[index], HOLD_DEFERRED, RELEASE), true)"),
    Fault(verify("defer"), "any drop brings a deferred slot back", "src/holds.c",
          "left == 0 &&", ""),
    Fault(verify("drop"), "a drop ignores the generation", "src/holds.c",
          "holds == 0 ||...{", "holds == 0) {"),

    # ---- Zones ----
    Fault(verify("zones"), "a mover opens no section", "src/zones.c",
          "open_section(worker); const bool requested...close_section(worker);",
          "const bool requested..."),
    Fault(verify("zones"), "the tick moves members outside a section", "src/zones.c",
          "open_section(worker); struct bitset_cursor...close_section(worker);",
          "struct bitset_cursor..."),
    Fault(verify("zones"), "the tick clears a newer request", "src/zones.c",
          "sync_cas(&slot->request, request, 0,", "sync_store(&slot->request, 0,"),
    Fault(verify("zones"), "a kill does not tell the zones", "src/feature_calls.h",
          "er_zones_note_change(pool, index); } if", "} if"),
    Fault(verify("zones"), "a zone's pass takes any live word", "include/entreg/inline.h",
          "(entreg_word_(pool, index) & ~ENTREG_DYING_) == member",
          "entreg_handle_index(entreg_word_(pool, index)) == index"),
    Fault(verify("zones"), "publishing into a zone keeps the saved zone", "src/zones.c",
          "if (entreg_reserved_payload(pool, handle))", "if (false)"),
    Fault(verify("owner"), "zone_of reads the owner before the request", "src/zones.c",
          "request = sync_load(&slot->request, ACQUIRE);...RELAXED);",
          "...ACQUIRE); request = sync_load(&slot->request, ACQUIRE);"),

    # ---- Deterministic mode ----
    Fault(verify("lanes"), "a claim is compared and then stored", "src/claims.c",
          "sync_raise(&pool->claims.open.lowest[index], ~claim);",
          "if (sync_load(&pool->claims.open.lowest[index], RELAXED) < ~claim)"
          " { sync_store(&pool->claims.open.lowest[index], ~claim, RELAXED); }"),
    Fault(verify("lanes"), "a move is compared and then stored", "src/zones.c",
          "!sync_cas(request, old,", "0 * sync_swap(request,"),
    Fault(verify("flush"), "a tick does not wait for a killer's section", "src/tick.c",
          "er_anyone_unflushed(worker->registry, worker)", "false"),

    # ---- The short paths ----
    Fault(verify("short"), "a short spawn publishes before it fills the payload", "src/spawn.c",
          "copy_small_payload(", "make_live(pool, index, handle); copy_small_payload("),
    Fault(verify("short"), "a short kill that loses goes on", "src/kill.c",
          "UNLIKELY(!try_end_life(", "UNLIKELY(0 * try_end_life("),

    # ---- Summaries ----
    Fault(verify("summary"), "a segment is not read again once it is marked", "src/summary.c",
          "holds(pool, segment) ? checking", "true ? checking"),
    Fault(verify("summary"), "a take leaves its segment marked empty", "src/taken.c",
          "sync_raise(&pool->extent,...summary_invalidate(", "sync_raise(&pool->extent,...(void)("),
    Fault(verify("summary"), "a free leaves its segment marked full", "src/taken.h",
          "summary_invalidate(&taken->full,", "(void)(&taken->full,"),

    # ---- Active pools ----
    Fault(verify("active"), "a tick does not look at a pool again", "src/activity.c",
          "if (has_work(pool))", "if (false)"),
    Fault(verify("active"), "a request does not activate its pool", "src/requests.c",
          "activate_pool(pool);", ""),
    Fault(verify("active"), "a move is no work", "src/feature_calls.h",
          "er_zones_have_work(pool) ||", ""),

    # ---- The scan of the workers ----
    Fault(verify("mark"), "a scan reads the epoch after the pins", "src/reclaimer_c11.c",
          "passed = sync_load(&epochs->current, ACQUIRE);...return passed;",
          "passed = UINT64_MAX;..."
          " return passed != UINT64_MAX ? passed : sync_load(&epochs->current, ACQUIRE);"),
    Fault(verify("detach"), "an attached worker is not in the bitmap", "src/worker.c",
          "bitmap_add(registry->attached_ids, id, RELAXED);", ""),

    # ---- The journal ----
    Fault(verify("journal"), "a birth is recorded before it is published", "src/spawn.c",
          "make_live(pool, index, handle); features_on_publish(pool, index);",
          "features_on_publish(pool, index); make_live(pool, index, handle);"),
    Fault(verify("journal"), "a death does not bring its birth along", "src/journal.c",
          "if (!is_listed(pool, index))", "if (false)"),
    Fault(verify("journal"), "a late record lists a birth again", "src/journal.c",
          "!is_listed(pool, index) &&", ""),
    Fault(verify("journal"), "the listed dead expire at once", "src/feature_calls.h",
          "pool->journal.died.count;", "0;"),

    # ---- Parents ----
    Fault(verify("parent"), "the tick reads a request and then clears it", "src/parents.c",
          "sync_swap(&node->request, 0, ACQUIRE);",
          "sync_load(&node->request, ACQUIRE); sync_store(&node->request, 0, RELAXED);"),
    Fault(verify("parent"), "a requester opens no section", "src/parents.c",
          "open_section(worker); const entreg_status status...close_section(worker);",
          "const entreg_status status..."),
    Fault(verify("trim"), "parent_of reads a node that is not in use", "src/parents.c",
          "(pool->parents.in_use[index / 64] & bit_at(index)) != 0", "index != NO_SLOT"),
    Fault(verify("trim"), "a stale drop reads the count of its slot", "src/holds.c",
          "handle_in(pool, index, word) != handle || !is_occupied(word_state(word, index))",
          "word_state(word, index) == SLOT_RETIRED"),
    Fault(verify("parent"), "the tick applies requests outside a section", "src/parents.c",
          "open_section(worker); struct bitset_cursor...close_section(worker);",
          "struct bitset_cursor..."),
    Fault(verify("parent"), "a parent's successor passes for the parent", "src/parents_nodes.h",
          "handle_in(pool, index, word) == handle &&", ""),
    Fault(verify("parent"), "the tick kills whatever lives in an orphan's slot", "src/parents.c",
          "&kills, node->self))", "&kills, entreg_handle_at(pool, index)))"),
    Fault(verify("parent"), "the tick spares an orphan that is dying", "src/parents.c",
          "node->self | ENTREG_DYING_", "node->self"),
    Fault(verify("parent"), "the last parent wins in a deterministic registry", "src/parents.c",
          "if (is_deterministic(pool->registry))", "if (false)"),

    # ---- Columns and groups ----
    Fault(verify("columns"), "a column is zeroed after the spawn too", "src/spawn.c",
          "features_on_publish(pool, index);", "features_on_fill(pool, index);"),
    Fault(verify("columns"), "a group reads its words relaxed", "src/groups.c",
          "read_word(", "peek_word("),

    # ---- Trims ----
    Fault(verify("trim"), "a trim keeps slots that a spawn took first", "src/trim.c",
          "got.bits != wanted.bits", "false"),
    Fault(verify("trim"), "a trim that gets only some slots keeps them", "src/trim.c",
          "er_alloc_free(pool, got);", ""),
    Fault(verify("trim"), "a trim ignores the deaths that await a tick", "src/trim.c",
          "features_await_tick(pool, mask.group)", "0"),
    Fault(verify("trim"), "a trim ignores a running tick", "src/trim.c",
          "sync_load(&pool->registry->ticking, ACQUIRE) == 0", "true"),
    Fault(verify("trim"), "a trim overlaps a deterministic tick", "src/trim.c",
          "sync_cas(&registry->trims, 0,", "1 | sync_or(&registry->trims,"),
    Fault(verify("trim"), "a table is left as the discard wrote it", "src/trim.c",
          "memset(begin, 0, bytes);", ""),

    # ---- Pool holds ----
    Fault(verify("pool-hold"), "a pool hold is filled outside a section", "src/pool_holds.c",
          "open_section(worker);...close_section(worker);", "..."),
    Fault(verify("pool-hold"), "a collector defers to a pool hold that is gone", "src/pool_holds.c",
          "sync_cas(word, bits,", "1 | sync_or(word,"),
    Fault(verify("pool-hold"), "a pool drop reads a word and then clears it", "src/pool_holds.c",
          "sync_swap(word, 0, ACQ_REL)",
          "({ uint64_t all = sync_load(word, ACQUIRE); sync_store(word, 0, RELEASE); all; })"),
    Fault(verify("pool-hold"), "two pool holds share a record", "src/pool_holds.c",
          "ACQUIRE) & bit_at(number)", "ACQUIRE) & 0"),
    Fault(verify("pool-hold"), "two drops of one pool hold both succeed", "src/pool_holds.c",
          "sync_swap(&hold->is_out, 0, RELAXED) != 0;",
          "flag_is_set(&hold->is_out); sync_store(&hold->is_out, 0, RELAXED);"),
]
