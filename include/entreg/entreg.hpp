// entreg for C++17. Include this header; it brings in the others.
//
// This is a thin layer, and nothing in it throws or allocates, although clone() may grow the
// container that you give it. A member function has the name of its C call without the prefix, and
// the C header gives its full contract. An object that could not be made converts to false, and its
// status() says why. raw() gives what the C calls take.
//
// Only the central types have names of one word. The others have more, so that they are unlikely to
// meet a global name, such as POSIX's link, under `using namespace entreg`.
//
// Nothing in the namespace entreg::detail_ is for callers.
#ifndef ENTREG_ENTREG_HPP
#define ENTREG_ENTREG_HPP

#include "entreg.h"

#include "cpp/column.hpp"      // typed columns, and the pass over groups
#include "cpp/diff.hpp"        // what changed, and why two worlds disagree
#include "cpp/family.hpp"      // several pools, read as the base class that they share
#include "cpp/handle.hpp"      // typed handles, and the handle of any kind
#include "cpp/hold.hpp"        // keeping one payload outside sections
#include "cpp/hooks.hpp"       // a pool's typed callbacks
#include "cpp/import.hpp"      // adding a snapshot's entities to a running world
#include "cpp/journal.hpp"     // births and deaths
#include "cpp/lane.hpp"        // a job's lane in deterministic mode
#include "cpp/link.hpp"        // handles kept in shared payloads
#include "cpp/pass.hpp"        // iteration
#include "cpp/pool.hpp"        // spawn, resolve, zones
#include "cpp/pool_hold.hpp"   // keeping a whole population outside sections
#include "cpp/registry.hpp"    // registries and their statistics
#include "cpp/reservation.hpp" // building an entity before it is published
#include "cpp/section.hpp"     // read sections, parents and children
#include "cpp/snapshot.hpp"    // the options and results of snapshot calls
#include "cpp/view.hpp"        // resolving in a loop
#include "cpp/worker.hpp"      // kill, set a parent, tick, save, restore and copy

#endif
