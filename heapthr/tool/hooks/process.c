/* Fork, exec and exit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/process.h"

#include "engine/leaks/errors.h"
#include "engine/store/output.h"
#include "engine/track/search.h"
#include "engine/track/track.h"
#include "tool/compat.h"
#include "tool/hooks/idle.h"
#include "tool/hooks/remote.h"
#include "tool/hooks/title.h"
#include "tool/host/clock.h"
#include "tool/host/filters.h"
#include "tool/host/objects.h"
#include "tool/host/stacks.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

/* The core tells fini nothing about a signal, so an end without an exit call is one. */
static Bool called_exit;
static Bool in_exec;
static HtWords passed_options; /* to the next program, by the exec in progress */
static Bool in_vfork;

enum { MAY_EXECUTE = 1 }; /* X_OK */

/* The parent dates the fork, since its children may get to run in any order. */
static void before_fork(ThreadId tid)
{
   ht_clock_tell();
   ht_track_before_fork();
}

static void in_forked_child(ThreadId tid)
{
   ht_track_in_child(tid, VG_(gettid)(), in_vfork);
   ht_clock_tell();
   ht_idle_after_fork();
   ht_remote_forked();
}

void ht_process_init(void)
{
   ht_title_init();
   VG_(atfork)(before_fork, NULL, in_forked_child);
}

/* exec runs no fini, and may fail, so the profile is written beforehand. */
static void before_exec(Word folder, const HChar* path, const HChar** arguments,
                        Bool path_may_be_empty)
{
   /* execvp tries each folder of the path in turn. The kernel also checks the pointer for us. */
   const long access = ht_call(__NR_faccessat, folder, path, MAY_EXECUTE);
   if (access < 0 && access != -HT_FORBIDDEN &&
       !(path_may_be_empty && access == -VKI_ENOENT && !path[0])) {
      ht_output_child_is_spawning();
      return;
   }
   if (!VG_(am_is_valid_for_client)((Addr)arguments, sizeof *arguments, VKI_PROT_READ) ||
       !arguments[0])
      arguments = NULL;
   in_exec = True;
   ht_clock_tell();
   passed_options = ht_track_before_exec(VG_(should_we_trace_this_child)(path, arguments));
   for (size_t i = 0; i < passed_options.n; i++)
      VG_(addToXA)(VG_(args_for_valgrind), &passed_options.at[i]);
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
   if (number == SETUID || number == SETREUID || number == SETRESUID) {
      ht_clock_tell();
      ht_track_before_user_change((UInt)arguments[number == SETUID ? 0 : 1]);
   }
}

void ht_process_before_syscall(UInt number, const UWord* arguments)
{
   /* The core forks before any other thread can run. */
   in_vfork = is_vfork(number, arguments);
   ht_title_notice();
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
      VG_(dropTailXA)(VG_(args_for_valgrind), passed_options.n);
      ht_track_exec_failed();
   }
}

void ht_process_finish(Int exit_status)
{
   ht_objects_notice();
   ht_title_notice();
   ht_clock_tell();
   ht_track_search_at_end();
   ht_clock_tell();
   ht_track_finish(called_exit ? HT_WRITE_EXIT : HT_WRITE_SIGNAL, 0);
   ht_stacks_print_check();
   /* The core would apply --error-exitcode only to errors that it keeps itself. */
   const int failure = called_exit ? ht_leak_errors_exit_status() : 0;
   if (failure != 0)
      VG_(exit)(failure);
}
