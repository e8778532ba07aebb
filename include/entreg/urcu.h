/* The liburcu reclaimer, in the library entreg-urcu. */
#ifndef ENTREG_URCU_H
#define ENTREG_URCU_H

#include "entreg.h"

ENTREG_BEGIN_

/** Grace periods from liburcu's memb flavor, for programs that already use it: their own
 *  read-side sections then keep payloads from being recycled too.
 *
 *  A worker is attached, used and detached on one thread. entreg_attach registers that thread
 *  with liburcu unless the program already has, and the last detach undoes only its own
 *  registration. So a program that registers does it before the first attach, and unregisters
 *  after the last detach. liburcu takes locks, starts a thread, needs its fork handlers, and
 *  answers after about 10 ms, so pools need room for that many deaths.
 *
 *  ThreadSanitizer cannot see the program's own read-side sections, and the destroys and
 *  entreg_restore do not wait for them: end those that use payloads first. entreg_destroy may
 *  wait for one grace period, and so is BUSY on a thread that is inside any read-side section. */
ENTREG_API const entreg_reclaimer *entreg_reclaimer_urcu(void);

ENTREG_END_
#endif
