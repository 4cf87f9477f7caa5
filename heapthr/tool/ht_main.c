/* heapthr: a heap profiler that says which thread holds the memory, from which call stack, and
 * since when.
 *
 * The engine (engine/) charges each block to a site, which is a thread and a stack, and keeps exact
 * counts, peaks, a timeline and snapshots for the sites. It writes them as one file that is both a
 * callgrind profile and JSON records. This folder records for it under Valgrind: heap/ serves the
 * program's allocator calls, hooks/ and instrument/ report the core's events, and host/ answers the
 * engine's questions. docs/architecture.md has the whole picture.
 *
 * This file registers the tool.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/settings.h"
#include "engine/track/track.h"
#include "tool/hooks/allocator.h"
#include "tool/hooks/events.h"
#include "tool/hooks/idle.h"
#include "tool/hooks/installation.h"
#include "tool/hooks/mapping_calls.h"
#include "tool/hooks/options.h"
#include "tool/hooks/process.h"
#include "tool/hooks/threads.h"
#include "tool/host/process.h"
#include "tool/host/stacks.h"

static void ht_post_clo_init(void)
{
   ht_tool_options_settle();
   ht_process_describe();
   ht_track_start();
   ht_stacks_init(ht_clo.check_unwind);
   ht_threads_register();
   ht_allocator_init();
   ht_mapping_calls_init();
   ht_idle_init();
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
   ht_tool_options_register();
   ht_allocator_register();
   ht_events_register();
}

VG_DETERMINE_INTERFACE_VERSION(ht_pre_clo_init)
