/* Concurrency Kit after 0.7 runs each callback one epoch later than 0.7 does. This stands in for
 * it. */
#ifndef ENTREG_UNIT_LATE_CK_H
#define ENTREG_UNIT_LATE_CK_H

#include "harness.h"

/** Makes ck_epoch_poll that much later for the rest of the test, which must have one thread and one
 *  registry at a time. It skips the test on any other reclaimer. */
void use_late_ck(void);

#endif
