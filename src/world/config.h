/* Configurations: the one place where zero becomes a default and limits are checked. */
#ifndef ENTREG_CONFIG_H
#define ENTREG_CONFIG_H

#include "world/world.h"

/** Copies the caller's struct, or zeroes `whole` if that is NULL. An older program's is shorter
 *  than ours. A newer program's is longer, and is accepted if the fields that we do not know are
 *  zero. It returns NULL, or a sentence about what is wrong. */
const char *er_copy_sized(void *whole, size_t whole_size, const void *given, size_t size);

/** Fills a caller's struct, which may be shorter or longer than ours. If `whole` is NULL, the call
 *  has failed, and the struct is zeroed. */
entreg_status er_fill_sized(void *out, size_t size, const void *whole, size_t whole_size);

/* Each reads the user's struct of `size` bytes (or NULL) into `config`, and fills in the defaults.
 * It returns NULL, or a sentence about what is wrong. */

const char *er_read_config(const entreg_config *given, size_t size, entreg_config *config);

/** A tag of 0 stays 0, because creating the pool chooses the default tag. */
const char *er_read_pool_config(const entreg_registry *registry, const entreg_pool_config *given,
                                size_t size, entreg_pool_config *config);

#endif
