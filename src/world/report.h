/* What the calls that write sentences share. */
#ifndef ENTREG_REPORT_H
#define ENTREG_REPORT_H

#include "base/platform.h"

enum { ESCAPED_NAME_BYTES = 4 * ENTREG_MAX_NAME + 1 };

/** Escapes quotes, backslashes and control bytes, so that a name can stand between quotes. */
void er_escape_name(const char *name, char escaped[ESCAPED_NAME_BYTES]);

#endif
