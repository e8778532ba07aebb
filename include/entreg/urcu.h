/* The liburcu reclaimer, which is in the separate library entreg-urcu. */
#ifndef ENTREG_URCU_H
#define ENTREG_URCU_H

#include "entreg.h"

ENTREG_BEGIN_

/** Returns a reclaimer that takes its grace periods from liburcu's memb flavor. It is for programs
 *  that already use liburcu: their own read-side sections then also keep payloads from being
 *  recycled.
 *
 *  Each worker must be attached, used and detached on one thread. entreg_attach registers that
 *  thread with liburcu, unless the program already has. The thread's last detach unregisters it
 *  only if entreg_attach registered it. So a program that registers a thread itself must do so
 *  before the first attach, and unregister it after the last detach.
 *
 *  liburcu takes locks, starts a thread, and needs its fork handlers. It takes about 10 ms to
 *  report a grace period, so a pool needs room for the entities that die in that time.
 *
 *  ThreadSanitizer cannot see the program's own read-side sections. entreg_pool_destroy,
 *  entreg_destroy and entreg_restore do not wait for them, so first end any that use payloads.
 *  entreg_destroy may wait for one grace period, and therefore returns ENTREG_BUSY on a thread that
 *  is inside any read-side section. In a call_rcu callback it returns ENTREG_BUSY if it would have
 *  to wait; queue the callback again. */
ENTREG_API const entreg_reclaimer *entreg_reclaimer_urcu(void);

ENTREG_END_
#endif
