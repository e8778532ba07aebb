#ifndef ENTREG_ZONES_H
#define ENTREG_ZONES_H

#include "zone_table.h"

/** The tick's part: carries out the requests, and unlists the dead, in slot order. */
void er_zones_advance(entreg_worker *worker, entreg_pool *pool);

#endif
