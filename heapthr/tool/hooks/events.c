/* Passing the core's events on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/events.h"

#include "tool/host/clock.h"
#include "tool/compat.h"
#include "tool/hooks/remote.h"
#include "tool/hooks/requests.h"
#include "tool/instrument/triggers.h"
#include "tool/heap/heap.h"
#include "tool/hooks/allocator.h"
#include "engine/track/backlog.h"
#include "tool/instrument/bypasses.h"
#include "tool/instrument/entries.h"
#include "engine/track/interpreters.h"
#include "tool/hooks/freeres.h"
#include "engine/track/mappings.h"
#include "tool/hooks/operator_bindings.h"
#include "engine/track/pools.h"
#include "tool/hooks/process.h"
#include "tool/instrument/shortcut.h"
#include "tool/hooks/threads.h"
#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/snapshots.h"
#include "engine/store/checkpoints.h"
#include "engine/store/log_file.h"
#include "engine/frames/objects.h"
#include "tool/host/stacks.h"

#include "pub_tool_threadstate.h"

IRSB* ht_events_instrument(VgCallbackClosure* closure, IRSB* block, const VexGuestLayout* layout,
                           const VexGuestExtents* extents, const VexArchInfo* host,
                           IRType guest_word, IRType host_word)
{
   ht_bypasses_notice(extents);
   /* A trigger may name the allocator itself, and its snapshot would lack the backlog. */
   block = ht_triggers_exist() ? ht_triggers_instrument(block, layout)
                               : ht_entries_instrument(closure, block, layout);
   block = ht_shortcut_instrument(block, layout);
   ht_leaks_instrument(block, layout);
   return block;
}

/* A tool has no timer. This is the nearest thing: it comes after each time slice, which is about a
 * millisecond, and after each system call. So an allocation needn't read the clock. */
static void thread_resumes(ThreadId tid, ULong blocks_run)
{
   ht_clock_now_us();
   ht_snapshots_tick();
   ht_checkpoints_tick();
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
   ht_log_file_before_syscall(number);
   ht_checkpoints_before_syscall(tid, number, arguments);
}

static void after_syscall(ThreadId tid, UInt number, UWord* arguments, UInt n_arguments,
                          SysRes result)
{
   ht_checkpoints_after_syscall(tid);
   ht_allocator_after_syscall(number, arguments);
   ht_threads_after_syscall(tid, number, arguments, result);
   ht_process_after_syscall(number);
   ht_freeres_after_syscall(tid);
   ht_objects_notice();
   ht_mappings_after_syscall(tid, number, arguments, result);
   ht_remote_after_syscall(tid, number, arguments, result);
}

static void range_unmapped(Addr start, SizeT szB)
{
   ht_heap_note_altered(start, szB);
   ht_stacks_forget_range(start, szB);
   ht_originals_forget_range(start, szB);
   ht_pools_memory_gone(VG_(get_running_tid)(), start, szB);
}

static void break_lowered(Addr start, SizeT szB)
{
   ht_pools_memory_gone(VG_(get_running_tid)(), start, szB);
}

/* A new mapping may replace an old one, with no event for that. */
static void range_mapped(Addr start, SizeT szB, Bool readable, Bool writable, Bool executable,
                         ULong debug_info)
{
   range_unmapped(start, szB);
}

static Bool client_request(ThreadId tid, UWord* arguments, UWord* result)
{
   ht_backlog_settle(); /* at a breakpoint, gdb's commands come from inside translated code */
   if (ht_pools_request(tid, arguments, result)) {
      ht_allocator_expect_pieces();
      return True;
   }
   if (ht_interpreter_request(tid, arguments, result))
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
      ht_account_check();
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
   VG_(track_die_mem_brk)(break_lowered);
   VG_(needs_syscall_wrapper)(before_syscall, after_syscall);
   VG_(needs_client_requests)(client_request);
   VG_(needs_sanity_checks)(cheap_sanity_check, expensive_sanity_check);
}
