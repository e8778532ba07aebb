/* Files that are replaced whole or not at all. Both calls return NULL, or what went wrong. */
#ifndef BATTLE_FILE_H
#define BATTLE_FILE_H

#include <stddef.h>

/** Writes a new file beside `path`, flushes it to the disk, and only then renames it. */
const char *file_replace(const char *path, const void *bytes, size_t size);

/** Tries what file_replace needs, and changes nothing. */
const char *file_check_replaceable(const char *path);

#endif
