/* What the calls that write sentences share. */
#ifndef ENTREG_REPORT_H
#define ENTREG_REPORT_H

#include "base/platform.h"

enum { ESCAPED_NAME_BYTES = 4 * ENTREG_MAX_NAME + 1 };

/** Escapes quotes, backslashes and control bytes, so that a name can stand between quotes. */
void er_escape_name(const char *name, char escaped[ESCAPED_NAME_BYTES]);

/** Writes the sentence with which snapshot calls refuse this pool's reservations. A new pool does
 *  so once, because saves and copies may only read it. */
void er_write_reserved_problem(entreg_pool *pool);

#endif
