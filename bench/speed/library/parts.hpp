/* What the files of this folder give to each other, and to the table in library.cpp. */
#ifndef BENCH_PARTS_HPP
#define BENCH_PARTS_HPP

#include "library.hpp"

Opener open_entreg, open_entreg_c11, open_entreg_urcu, open_entreg_huge, open_entreg_held,
    open_entreg_many, open_entreg_single, open_entreg_typed, open_entreg_cpp, open_entreg_typed_cpp,
    open_with_features;

std::unique_ptr<Zones> open_entreg_zones(uint32_t size);
std::vector<Contestant> rollback_steps(uint32_t size);

Step idle_ticks(uint32_t capacity, uint32_t population);
StepMaker list_children, hash_newly_dead, save_newly_dead, slowest_spawn, attach_workers,
    hash_pools, import_chain;

#endif
