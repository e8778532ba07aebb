/* Living beside a program that uses liburcu itself. */
#include "harness.h"

#include <urcu/urcu-memb.h>

static struct ledger ledger;

static struct world open_urcu_world(void) {
    if (!on_urcu()) {
        cr_skip_test("is about liburcu");
    }
    return open_world(with_ledger(&ledger, (entreg_pool_config){.capacity = 1}));
}

/** Leaves one death whose callback is queued with liburcu. */
static void start_a_grace_period(const struct world *world) {
    ASSERT_OK(entreg_kill(world->worker, spawn_value(world->worker, world->pool, 1)));
    tick(world, 0);
}

/* liburcu aborts if a thread registers twice, or unregisters without having registered. */

Test(liburcu, the_last_detach_undoes_the_librarys_own_registration) {
    for (uint32_t round = 0; round < 2; round++) {
        const struct world first = open_urcu_world();
        const struct world second = open_urcu_world();
        close_world(&first);

        const entreg_section section = entreg_enter(second.worker);
        start_a_grace_period(&second);
        tempt_recycling(&second);
        ASSERT_EQ(ledger.count, round);
        entreg_leave(section);
        close_world(&second);
        urcu_memb_register_thread();
        urcu_memb_unregister_thread();
    }
    ASSERT_EQ(ledger.count, 2);
}

Test(liburcu, a_hosts_registration_outlasts_the_workers) {
    urcu_memb_register_thread();
    const struct world world = open_urcu_world();
    start_a_grace_period(&world);
    await_recycling(&world, world.pool, 0);
    close_world(&world);
    ASSERT_EQ(ledger.count, 1);
    urcu_memb_unregister_thread();
}

static struct {
    struct world world;
    entreg_handle handle;
    _Atomic uint32_t step;
    uint64_t value_seen;
    size_t finalized_too_soon;
} host;

static bool is_finalized(void *worker) {
    entreg_collect(worker, SIZE_MAX);
    return ledger.count != 0;
}

static void read_as_the_host(const struct thread *thread) {
    if (thread->number == 0) {
        urcu_memb_read_lock();
        const entreg_section section = entreg_enter(thread->worker);
        const uint64_t *payload = entreg_resolve(section, host.world.pool, host.handle);
        entreg_leave(section);
        host.step = 1;
        await_step(&host.step, 2);
        host.value_seen = payload ? *payload : 0;
        urcu_memb_read_unlock();
        return;
    }
    await_step(&host.step, 1);
    entreg_kill(thread->worker, host.handle);
    tempt_recycling(&(struct world){.worker = thread->worker});
    host.finalized_too_soon = ledger.count;
    host.step = 2;
    await("recycling", is_finalized, thread->worker);
}

Test(liburcu, a_hosts_read_side_section_protects_payloads) {
    host.world = open_urcu_world();
    host.handle = spawn_value(host.world.worker, host.world.pool, 21);
    run_threads(host.world.registry, 2, read_as_the_host, NULL);
    ASSERT_EQ(host.finalized_too_soon, 0);
    ASSERT_EQ(host.value_seen, 21);
    close_world(&host.world);
}

Test(liburcu, a_pending_callback_does_not_outlive_its_registry) {
    for (uint32_t round = 1; round <= 3; round++) {
        const struct world world = open_urcu_world();
        start_a_grace_period(&world);
        close_world(&world);
        urcu_memb_barrier(); /* one that was left would now write to unmapped memory */
        ASSERT_EQ(ledger.count, round);
    }
}

Test(liburcu, a_destroy_inside_a_read_side_section_is_busy) {
    const struct world outer = open_urcu_world();
    const struct world world = open_urcu_world();
    const entreg_section section = entreg_enter(outer.worker);
    start_a_grace_period(&world);
    ASSERT_OK(entreg_detach(world.worker));
    ASSERT_STATUS(entreg_destroy(world.registry), ENTREG_BUSY);
    ASSERT_EQ(ledger.count, 0);
    entreg_leave(section);
    ASSERT_OK(entreg_destroy(world.registry));
    close_world(&outer);
}

static struct {
    struct rcu_head head;
    entreg_registry *registry;
    _Atomic uint32_t may_start, done;
    uint32_t refusals;
    entreg_status status;
} doomed;

static void destroy_in_callback(struct rcu_head *head) {
    await_step(&doomed.may_start, 1);
    doomed.status = entreg_destroy(doomed.registry);
    if (doomed.status == ENTREG_BUSY) {
        doomed.refusals++;
        urcu_memb_call_rcu(head, destroy_in_callback);
    } else {
        doomed.done++;
    }
}

Test(liburcu, a_destroy_in_a_callback_is_busy_only_while_the_registrys_own_callback_is_queued) {
    for (uint32_t deaths = 0; deaths <= 1; deaths++) {
        const struct world world = open_urcu_world();
        doomed.registry = world.registry;
        doomed.may_start = 0;
        urcu_memb_call_rcu(&doomed.head, destroy_in_callback);
        if (deaths != 0) {
            start_a_grace_period(&world);
        }
        ASSERT_OK(entreg_detach(world.worker));
        doomed.may_start = 1;
        await_step(&doomed.done, deaths + 1);
        ASSERT_OK(doomed.status);
        ASSERT_EQ(doomed.refusals, deaths);
        ASSERT_EQ(ledger.count, deaths);
    }
}
