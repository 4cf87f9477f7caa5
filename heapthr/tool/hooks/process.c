/* Fork, exec and exit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/process.h"

#include "tool/host/clock.h"
#include "tool/compat.h"
#include "tool/hooks/remote.h"
#include "tool/instrument/triggers.h"
#include "tool/hooks/allocator.h"
#include "tool/hooks/caveats.h"
#include "engine/track/mappings.h"
#include "engine/control/options.h"
#include "engine/track/pools.h"
#include "engine/track/resident.h"
#include "tool/hooks/threads.h"
#include "engine/track/mapped_note.h"
#include "engine/leaks/leaks.h"
#include "engine/model/accounting.h"
#include "engine/model/snapshots.h"
#include "engine/store/checkpoints.h"
#include "engine/formats/log.h"
#include "engine/store/log_file.h"
#include "engine/formats/summary.h"
#include "tool/host/stacks.h"

#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

/* The core tells fini nothing about a signal, so an end without an exit call is one. */
static Bool called_exit;
static Bool in_exec;
static Bool in_vfork;

enum { MAY_EXECUTE = 1 }; /* X_OK */

static void count_ages(void)
{
   ht_tally_clear(&ht_ages);
   ht_allocator_count_ages();
   ht_pools_count_ages();
   ht_mappings_count_ages();
}

static void prepare_write(void)
{
   if (ht_clo.lifetimes)
      count_ages();
   ht_threads_refresh_names();
   ht_log_file_flush();
   ht_resident_measure();
   ht_unseen_refresh_note();
   ht_caveats_refresh();
}

static void before_fork(ThreadId tid)
{
   /* The child can't read the names of the threads that it loses. */
   ht_threads_refresh_names();
   ht_log_file_flush();
}

static void in_forked_child(ThreadId tid)
{
   ht_clock_now_us();
   ht_threads_after_fork(tid);
   ht_snapshot_take_fork();
   ht_output_after_fork();
   if (in_vfork)
      ht_output_child_is_spawning();
   ht_log_after_fork();
   ht_checkpoints_after_fork();
   ht_remote_forked();
}

void ht_process_init(void)
{
   ht_output_init((HtOutputOptions){.file_pattern = ht_clo.out_file,
                                    .socket = ht_clo.out_socket,
                                    .lineage = ht_clo.lineage,
                                    .parts = ht_clo.separate_threads,
                                    .prepare = prepare_write});
   ht_log_init(ht_clo.log_allocs, ht_clo.log_min_szB, ht_clo.lineage != NULL);
   ht_checkpoints_init(ht_clo.checkpoints);
   VG_(atfork)(before_fork, NULL, in_forked_child);
}

/* exec runs no fini, and may fail, so the profile is written beforehand. */
static void before_exec(Word folder, const HChar* path, const HChar** arguments,
                        Bool path_may_be_empty)
{
   /* execvp tries each folder of the path in turn. The kernel also checks the pointer for us. */
   SysRes access = ht_syscall(__NR_faccessat, folder, path, MAY_EXECUTE);
   if (sr_isError(access) && !(path_may_be_empty && sr_Err(access) == VKI_ENOENT && !path[0])) {
      ht_output_child_is_spawning();
      return;
   }
   if (!VG_(am_is_valid_for_client)((Addr)arguments, sizeof *arguments, VKI_PROT_READ) ||
       !arguments[0])
      arguments = NULL;
   in_exec = True;
   const Bool traced = VG_(should_we_trace_this_child)(path, arguments);
   ht_log_file_before_exec(traced);
   ht_output_before_exec(traced);
}

static Bool is_vfork(UInt number, const UWord* arguments)
{
#ifdef __NR_vfork
   if (number == __NR_vfork)
      return True;
#endif
   return number == __NR_clone && (arguments[0] & VKI_CLONE_VFORK);
}

static void notice_user_change(UInt number, const UWord* arguments)
{
#if defined(VGA_x86)
   enum { SETUID = __NR_setuid32, SETREUID = __NR_setreuid32, SETRESUID = __NR_setresuid32 };
#else
   enum { SETUID = __NR_setuid, SETREUID = __NR_setreuid, SETRESUID = __NR_setresuid };
#endif
   if (number == SETUID)
      ht_output_before_user_change((UInt)arguments[0]);
   else if (number == SETREUID || number == SETRESUID)
      ht_output_before_user_change((UInt)arguments[1]);
}

void ht_process_before_syscall(UInt number, const UWord* arguments)
{
   /* The core forks before any other thread can run. */
   in_vfork = is_vfork(number, arguments);
   notice_user_change(number, arguments);
   if (number == __NR_exit_group || (number == __NR_exit && VG_(count_living_threads)() == 1))
      called_exit = True;
   else if (number == __NR_execve)
      before_exec(VKI_AT_FDCWD, (const HChar*)arguments[0], (const HChar**)arguments[1], False);
   else if (number == __NR_execveat)
      before_exec((Word)arguments[0], (const HChar*)arguments[1], (const HChar**)arguments[2],
                  True);
}

void ht_process_after_syscall(UInt number)
{
   if (in_exec && (number == __NR_execve || number == __NR_execveat)) {
      in_exec = False;
      ht_output_after_failed_exec();
      ht_log_file_after_failed_exec();
   }
}

void ht_process_finish(Int exit_status)
{
   ht_log_file_flush();
   ht_triggers_note_unmatched();
   if (ht_clo.leak_check)
      ht_leaks_search(NULL);
   ht_output_write(called_exit ? HT_WRITE_EXIT : HT_WRITE_SIGNAL, 0);
   ht_summary_print();
   ht_stacks_print_check();
}
