/* Following threads from clone to exit.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/threads.h"

#include "tool/host/clock.h"
#include "tool/compat.h"
#include "engine/track/collect.h"
#include "tool/instrument/triggers.h"
#include "engine/control/options.h"
#include "engine/leaks/leaks.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"
#include "engine/store/checkpoints.h"
#include "engine/track/pushed.h"
#include "tool/host/stacks.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

enum { KERNEL_NAME_szB = 16 };

typedef struct {
   /* The kernel gives a new thread its creator's name, and the first one the tool's. While a thread
    * has that name and nobody set it, the thread is unnamed. */
   HChar inherited_name[KERNEL_NAME_szB];
   Bool name_was_set;
   Bool is_leaving; /* by its own exit call, not with the whole process */
   /* From its call of pthread_create, for the clone that follows. A bare clone has no start. */
   Addr next_start;
   HtStack creating_stack;
   ThreadId newborn; /* of the clone call that this thread is in */
} Slot;

static Slot* slots; /* by ThreadId */
static HtText program_name;

static void read_own_name(HChar name[KERNEL_NAME_szB])
{
   name[0] = '\0';
   ht_syscall(__NR_prctl, VKI_PR_GET_NAME, name);
}

static Bool read_name(UInt lwp, HChar name[KERNEL_NAME_szB])
{
   if (lwp == (UInt)VG_(gettid)()) {
      read_own_name(name);
      return True;
   }
   HChar path[48];
   VG_(snprintf)(path, sizeof path, "/proc/self/task/%u/comm", lwp);
   Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
   if (fd < 0)
      return False;
   Int length = VG_(read)(fd, name, KERNEL_NAME_szB);
   VG_(close)(fd);
   if (length > 0)
      name[length - 1] = '\0'; /* the line's end */
   return length > 0;
}

static void refresh_name(ThreadId tid)
{
   HtRow* row = ht_threads[tid].row;
   HChar name[KERNEL_NAME_szB];
   if (row->named_by_request || (row->shared && row->name != program_name) ||
       !read_name(ht_threads[tid].lwp, name))
      return;
   slots[tid].name_was_set |= VG_(strcmp)(name, slots[tid].inherited_name) != 0;
   if (slots[tid].name_was_set)
      row->name = name[0] ? ht_text_of(name) : program_name;
}

void ht_threads_refresh_names(void)
{
   for (ThreadId tid = 1; tid < VG_N_THREADS; tid++)
      if (ht_threads[tid].row && ht_threads[tid].lwp)
         refresh_name(tid);
}

UWord ht_threads_announce(ThreadId tid, Addr start_function)
{
   slots[tid].next_start = start_function;
   /* glibc's clone has no unwind information at its system call. */
   slots[tid].creating_stack = ht_stack_of_allocation(tid);
   return 0;
}

static HtText name_of_function(Addr code)
{
   const HChar* name;
   if (VG_(get_fnname)(VG_(current_DiEpoch)(), code, &name))
      return ht_text_of(name);
   const DebugInfo* object = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), code);
   if (!object)
      return 0;
   HChar place[200];
   VG_(snprintf)(place, sizeof place, "%s+%#lx", VG_(basename)(VG_(DebugInfo_get_filename)(object)),
                 code - (Addr)VG_(DebugInfo_get_text_bias)(object));
   return ht_text_of(place);
}

static void before_create(ThreadId creator, ThreadId tid)
{
   HtThread* thread = &ht_threads[tid];
   ht_clock_now_us();
   if (creator == VG_INVALID_THREADID) {
      ht_thread_start(thread, NULL, 0);
      thread->row->start_us = 0;
      thread->row->start_function = ht_text_of("main");
   } else {
      Slot* parent = &slots[creator];
      ht_thread_start(thread, &ht_threads[creator],
                      parent->next_start ? parent->creating_stack : ht_stack_of_thread(creator));
      if (thread->row->n_threads == 1 && parent->next_start)
         thread->row->start_function = name_of_function(parent->next_start);
      parent->next_start = 0;
      parent->newborn = tid;
   }
   if (thread->row->n_threads == 1)
      thread->row->name = program_name;
   slots[tid] = (Slot){0};
   read_own_name(slots[tid].inherited_name);
   ht_pushed_clear(tid);
   ht_collect_thread_started(tid, creator);
   ht_triggers_thread_started(tid);
}

static void set_lwp(ThreadId tid, UInt lwp)
{
   ht_threads[tid].lwp = lwp;
   if (!ht_threads[tid].row->shared)
      ht_threads[tid].row->lwp = lwp;
}

static void before_first_instruction(ThreadId tid)
{
   set_lwp(tid, (UInt)VG_(gettid)());
   ht_leaks_thread_start(tid);
}

static void before_exit(ThreadId tid)
{
   if (!ht_threads[tid].lwp) { /* its clone failed */
      ht_thread_cancel(&ht_threads[tid]);
      return;
   }
   refresh_name(tid);
   ht_leaks_thread_end(tid);
   /* A thread that the process takes with it was running at the end. So is the last one, which
    * goes on to free the libraries' buffers. */
   if (slots[tid].is_leaving && VG_(count_living_threads)() > 1) {
      ht_clock_now_us();
      ht_triggers_thread_ended(tid);
      ht_thread_end(&ht_threads[tid]);
      ht_checkpoints_thread_ended(tid);
   }
}

void ht_threads_after_fork(ThreadId tid)
{
   for (ThreadId other = 1; other < VG_N_THREADS; other++)
      if (other != tid && ht_threads[other].row)
         ht_thread_end(&ht_threads[other]);
   set_lwp(tid, (UInt)VG_(gettid)());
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
   if (ht_output_write(HT_WRITE_EXIT, 0))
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
      if (ht_threads[tid].row && ht_threads[tid].lwp == lwp)
         slots[tid].name_was_set = True;
}

void ht_threads_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   const ThreadId newborn = slots[tid].newborn;
   slots[tid].newborn = VG_INVALID_THREADID;
   if (sr_isError(result))
      return;
   if (newborn != VG_INVALID_THREADID) {
      /* Before it first runs, a thread may be named, be written, or end with the process. */
      set_lwp(newborn, (UInt)sr_Res(result));
   } else if (number == __NR_prctl && arguments[0] == VKI_PR_SET_NAME) {
      slots[tid].name_was_set = True;
      refresh_name(tid);
   } else if (number == __NR_openat && (arguments[2] & (VKI_O_WRONLY | VKI_O_RDWR))) {
      notice_naming((const HChar*)arguments[1]);
   }
}

void ht_threads_register(void)
{
   ht_threads_init(VG_N_THREADS, ht_clo.max_thread_rows);
   slots = ht_alloc("ht.slots", VG_N_THREADS * sizeof *slots);
   program_name = ht_text_of(VG_(basename)(VG_(args_the_exename)));
   VG_(track_pre_thread_ll_create)(before_create);
   VG_(track_pre_thread_first_insn)(before_first_instruction);
   VG_(track_pre_thread_ll_exit)(before_exit);
}
