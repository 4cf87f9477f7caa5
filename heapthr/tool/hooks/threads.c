/* Following threads from clone to exit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/threads.h"

#include "engine/model/notes.h"
#include "engine/model/threads.h"
#include "engine/store/output.h"
#include "engine/track/pushed.h"
#include "engine/track/track.h"
#include "tool/compat.h"
#include "tool/hooks/idle.h"
#include "tool/host/clock.h"
#include "tool/host/filters.h"
#include "tool/host/thread_areas.h"
#include "tool/instrument/triggers.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

typedef struct {
   Bool is_leaving; /* by its own exit call, not with the whole process */
   /* From its call of pthread_create, for the clone that follows. A bare clone has no start. */
   Addr next_start;
   HtStack creating_stack;
   ThreadId newborn; /* of the clone call that this thread is in */
} Slot;

static Slot* slots; /* by ThreadId */

UWord ht_threads_announce(ThreadId tid, Addr start_function)
{
   slots[tid].next_start = start_function;
   /* glibc's clone has no unwind information at its system call. */
   slots[tid].creating_stack = ht_track_stack(tid);
   return 0;
}

static void before_create(ThreadId creator, ThreadId tid)
{
   /* The first thread has the tool's name in the kernel. */
   char name[HT_KERNEL_NAME_szB] = "";
   ht_process_thread_name(VG_(gettid)(), name);
   HtThreadStart start = {.creator = creator, .inherited_name = name};
   if (creator != VG_INVALID_THREADID) {
      Slot* parent = &slots[creator];
      start.creation_stack = parent->next_start ? parent->creating_stack : ht_track_stack(creator);
      start.start_function = parent->next_start;
      parent->next_start = 0;
      parent->newborn = tid;
   }
   slots[tid] = (Slot){0};
   ht_thread_filters_inherit(creator, tid);
   ht_clock_tell();
   ht_track_thread_start(tid, &start);
   ht_triggers_thread_started(tid);
}

static void before_first_instruction(ThreadId tid)
{
   ht_track_thread_lwp(tid, (UInt)VG_(gettid)());
   ht_thread_areas_start(tid);
}

static void before_exit(ThreadId tid)
{
   if (!ht_threads[tid].lwp) { /* its clone failed */
      ht_track_thread_cancel(tid);
      return;
   }
   ht_track_thread_read_name(tid);
   ht_thread_areas_end(tid);
   /* A thread that the process takes with it was running at the end. So is the last one, which
    * goes on to free the libraries' buffers. */
   if (slots[tid].is_leaving && VG_(count_living_threads)() > 1) {
      ht_clock_tell();
      ht_triggers_thread_ended(tid);
      ht_track_thread_end(tid);
      ht_idle_thread_ended(tid);
   }
}

static Bool has_free_slot(void)
{
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++)
      if (!VG_(is_valid_tid)(tid))
         return True;
   return False;
}

/* The core is about to panic, which runs no fini. If a thread ends just in time, the run goes on.
 */
static void write_before_panic(void)
{
   HChar note[200];
   VG_(snprintf)(
      note, sizeof note,
      "The run was cut short, since Valgrind ends a program that has %u threads at once. Raise "
      "--max-threads.",
      VG_N_THREADS);
   ht_note_set("max-threads", note);
   ht_clock_tell();
   if (ht_track_write(HT_WRITE_EXIT, 0))
      VG_(umsg)("heapthr: too many threads for --max-threads. The profile so far is in %s\n",
                ht_output_path());
   ht_note_set("max-threads", NULL);
}

void ht_threads_before_syscall(ThreadId tid, UInt number, const UWord* arguments)
{
   if (number == __NR_exit)
      slots[tid].is_leaving = True;
   else if (number == __NR_clone &&
            (arguments[0] & (VKI_CLONE_VM | VKI_CLONE_VFORK)) == VKI_CLONE_VM && !has_free_slot())
      write_before_panic();
}

/* pthread_setname_np opens this file to name another thread. */
static void notice_naming(const HChar* path)
{
   static const HChar prefix[] = "/proc/self/task/";
   HChar* rest;
   if (VG_(strncmp)(path, prefix, sizeof prefix - 1) != 0)
      return;
   Long lwp = VG_(strtoll10)(path + sizeof prefix - 1, &rest);
   for (ThreadId tid = 1; tid < VG_N_THREADS && VG_STREQ(rest, "/comm"); tid++)
      if (ht_threads[tid].record && ht_threads[tid].lwp == lwp)
         ht_track_thread_named(tid, NULL);
}

void ht_threads_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   const ThreadId newborn = slots[tid].newborn;
   slots[tid].newborn = VG_INVALID_THREADID;
   if (sr_isError(result))
      return;
   if (newborn != VG_INVALID_THREADID) {
      /* Before it first runs, a thread may be named, be written, or end with the process. */
      ht_track_thread_lwp(newborn, (UInt)sr_Res(result));
   } else if (number == __NR_prctl && arguments[0] == VKI_PR_SET_NAME) {
      ht_track_thread_named(tid, NULL);
      ht_track_thread_read_name(tid);
   } else if (number == __NR_openat && (arguments[2] & (VKI_O_WRONLY | VKI_O_RDWR))) {
      notice_naming((const HChar*)arguments[1]);
   }
}

void ht_threads_register(void)
{
   ht_thread_areas_init();
   slots = ht_alloc("ht.slots", VG_N_THREADS * sizeof *slots);

   VG_(track_pre_thread_ll_create)(before_create);
   VG_(track_pre_thread_first_insn)(before_first_instruction);
   VG_(track_pre_thread_ll_exit)(before_exit);
}
