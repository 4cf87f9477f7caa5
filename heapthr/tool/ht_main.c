/* heapthr: a heap profiler that says which thread holds the memory, from which call stack, and
 * since when.
 *
 * The tool serves the program's allocator calls from its own heap (heap/). It charges each block to
 * a site, which is a thread and a stack (stacks/), and keeps exact counts, peaks, a timeline and
 * snapshots for the sites (model/). It writes them as one file that is both a callgrind profile and
 * JSON records (output/). hooks/ turns the core's events into all that, and control/ lets the
 * program or its user step in. docs/architecture.md has the whole picture.
 *
 * This file registers the tool.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/clock.h"
#include "engine/track/collect.h"
#include "tool/hooks/allocator.h"
#include "tool/hooks/events.h"
#include "tool/hooks/installation.h"
#include "engine/track/mappings.h"
#include "engine/control/options.h"
#include "tool/hooks/process.h"
#include "engine/track/resident.h"
#include "tool/hooks/threads.h"
#include "engine/leaks/leaks.h"
#include "engine/model/sites.h"
#include "engine/model/snapshots.h"
#include "tool/host/stacks.h"

static void ht_post_clo_init(void)
{
   ht_options_settle();
   ht_clock_init();
   if (ht_clo.lifetimes)
      ht_feature_turn_on(HT_LIFETIMES);
   ht_sites_init();
   ht_snapshots_init(ht_clo.snapshot_interval_us, ht_resident_measure);
   ht_stacks_init(ht_clo.check_unwind);
   ht_threads_register();
   ht_collect_init(ht_clo.collect_atstart);
   ht_leaks_init(ht_clo.leak_check);
   ht_allocator_init();
   ht_mappings_init();
   ht_resident_init();
   ht_process_init();
}

static void ht_pre_clo_init(void)
{
   ht_installation_check();
   VG_(details_name)("heapthr");
   VG_(details_version)(HT_VERSION);
   VG_(details_description)("a heap profiler by thread");
   VG_(details_copyright_author)("Copyright (C) 2026, and GNU GPL'd, by the heapthr authors.");
   VG_(details_bug_reports_to)("the heapthr maintainers");
   VG_(basic_tool_funcs)(ht_post_clo_init, ht_events_instrument, ht_process_finish);
   ht_options_register();
   ht_allocator_register();
   ht_events_register();
}

VG_DETERMINE_INTERFACE_VERSION(ht_pre_clo_init)
