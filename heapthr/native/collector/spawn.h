/* Starting a collector that is nobody's child.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SPAWN_H
#define HT_COLLECTOR_SPAWN_H

#include "native/collector/process.h"

/* Returns once the collector is ready for the agent to begin in `memfd`. False if it has refused to
 * start, and has said why. `executable` is the program's file. */
bool ht_spawn_collector(HtHandles program, int memfd, const char* executable);

#endif
