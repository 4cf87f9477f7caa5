/* Passing the core's events on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/events.h"

#include "engine/frames/patterns.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/store/log_file.h"
#include "engine/store/output.h"
#include "engine/track/backlog.h"
#include "engine/track/pools.h"
#include "engine/track/track.h"
#include "tool/compat.h"
#include "tool/heap/heap.h"
#include "tool/hooks/allocator.h"
#include "tool/hooks/blocking_syscalls.h"
#include "tool/hooks/freeres.h"
#include "tool/hooks/hangs.h"
#include "tool/hooks/idle.h"
#include "tool/hooks/interpreters.h"
#include "tool/hooks/mapping_calls.h"
#include "tool/hooks/operator_bindings.h"
#include "tool/hooks/process.h"
#include "tool/hooks/remote.h"
#include "tool/hooks/requests.h"
#include "tool/hooks/sandboxes.h"
#include "tool/hooks/threads.h"
#include "tool/host/clock.h"
#include "tool/host/objects.h"
#include "tool/host/stacks.h"
#include "tool/host/unlinked.h"
#include "tool/instrument/bypasses.h"
#include "tool/instrument/entries.h"
#include "tool/instrument/red_zone.h"
#include "tool/instrument/shortcut.h"
#include "tool/instrument/triggers.h"

#include "pub_tool_threadstate.h"

IRSB* ht_events_instrument(VgCallbackClosure* closure, IRSB* block, const VexGuestLayout* layout,
                           const VexGuestExtents* extents, const VexArchInfo* host,
                           IRType guest_word, IRType host_word)
{
   ht_bypasses_notice(extents);
   /* A trigger may name the allocator itself, and its snapshot would lack the backlog. */
   block = ht_patterns_exist(HT_ANY_TRIGGER) ? ht_triggers_instrument(block, layout)
                                             : ht_entries_instrument(closure, block, layout);
   block = ht_shortcut_instrument(block, layout);
   ht_red_zone_instrument(block, layout);
   return block;
}

/* A tool has no timer. This is the nearest thing: it comes after each time slice, which is about a
 * millisecond, and after each system call. So an allocation needn't read the clock. */
static void thread_resumes(ThreadId tid, ULong blocks_run)
{
   ht_clock_tell();
   ht_track_tick();
   if (HT_UNLIKELY(ht_output_last_write()->end_us > ht_timeline.now_us))
      ht_clock_tell(); /* a checkpoint took time */
   ht_stacks_code_runs(True);
}

static void thread_pauses(ThreadId tid, ULong blocks_run)
{
   ht_stacks_code_runs(False);
   ht_backlog_settle();
}

static void before_syscall(ThreadId tid, UInt number, UWord* arguments, UInt n_arguments)
{
   ht_threads_before_syscall(tid, number, arguments);
   ht_process_before_syscall(number, arguments);
   ht_freeres_before_syscall(number, arguments);
   ht_remote_before_syscall(tid, number, arguments);
   if (ht_log_file_has_lines() && ht_call_may_wait(number))
      ht_log_file_flush();
   ht_sandboxes_before_syscall(number, arguments);
   ht_hangs_before_syscall(number, arguments);
   ht_idle_before_syscall(tid, number, arguments);
}

static void after_syscall(ThreadId tid, UInt number, UWord* arguments, UInt n_arguments,
                          SysRes result)
{
   ht_sandboxes_after_syscall(tid, number, arguments, result);
   ht_idle_after_syscall(tid, number, arguments, result);
   ht_allocator_after_syscall(number, arguments);
   ht_threads_after_syscall(tid, number, arguments, result);
   ht_process_after_syscall(number);
   ht_freeres_after_syscall(tid);
   ht_unlinked_after_syscall(number, arguments, result);
   ht_objects_notice();
   ht_mapping_calls_after_syscall(tid, number, arguments, result);
   ht_remote_after_syscall(tid, number, arguments, result);
}

static void memory_gone(Addr start, SizeT szB)
{
   ht_clock_tell_if_exact();
   ht_pools_memory_gone(VG_(get_running_tid)(), start, szB);
}

static void range_changed(Addr start, SizeT szB)
{
   ht_heap_note_altered(start, szB);
   ht_stacks_forget_range(start, szB);
   ht_operators_forget_range(start, szB);
   memory_gone(start, szB);
}

/* A new mapping may replace an old one, with no event for that. */
static void range_mapped(Addr start, SizeT szB, Bool readable, Bool writable, Bool executable,
                         ULong debug_info)
{
   range_changed(start, szB);
}

static void range_unmapped(Addr start, SizeT szB)
{
   ht_objects_unmapping(start, szB);
   range_changed(start, szB);
}

static Bool client_request(ThreadId tid, UWord* arguments, UWord* result)
{
   ht_backlog_settle(); /* at a breakpoint, gdb's commands come from inside translated code */
   if (ht_annotation_request(tid, arguments, result) ||
       ht_interpreter_request(tid, arguments, result))
      return True;
   if (arguments[0] != HT_USERREQ_CONNECT)
      return ht_freeres_request(arguments) || ht_control_request(tid, arguments, result);
   ht_allocator_connect((HtCalls*)arguments[1], (const HtBindings*)arguments[2]);
   *result = 0;
   return True;
}

static Bool cheap_sanity_check(void)
{
   return ht_timeline.live_bytes <= ht_peak_bytes();
}

/* The core calls this now and then at any level, but it takes time linear in the heap. */
static Bool expensive_sanity_check(void)
{
   if (VG_(clo_sanity_level) >= 3) {
      ht_heap_check();
      ht_counts_check();
   }
   return True;
}

void ht_events_register(void)
{
   VG_(track_start_client_code)(thread_resumes);
   VG_(track_stop_client_code)(thread_pauses);
   VG_(track_pre_deliver_signal)(ht_remote_before_signal);
   VG_(track_new_mem_mmap)(range_mapped);
   VG_(track_die_mem_munmap)(range_unmapped);
   VG_(track_die_mem_brk)(memory_gone);
   VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
   VG_(needs_client_requests)(client_request);
   VG_(needs_sanity_checks)(cheap_sanity_check, expensive_sanity_check);
}
