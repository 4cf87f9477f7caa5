/* The profiled process is the tool's own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/host/process.h"

#include "engine/base/descriptors.h"
#include "engine/host/process.h"
#include "tool/compat.h"
#include "tool/hooks/operator_bindings.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_threadstate.h"

static void read_pid(ThreadId unused);

static HtProcess process = {.recorder = HT_VALGRIND, .valgrind_version = HT_VALGRIND_VERSION};

/* `first` may be NULL. */
static HtWords words_of(const HChar* first, XArray* rest)
{
   const char** words = ht_alloc("ht.words", (VG_(sizeXA)(rest) + 1) * sizeof *words);
   size_t n = 0;
   if (first)
      words[n++] = first;
   for (Word i = 0; i < VG_(sizeXA)(rest); i++)
      words[n++] = *(const HChar**)VG_(indexXA)(rest, i);
   return (HtWords){words, n};
}

void ht_process_describe(void)
{
   struct vki_timespec now;
   process.start_monotonic_us = ht_stopwatch_us();
   ht_call(__NR_clock_gettime, VKI_CLOCK_REALTIME, &now);
   process.start_unix_us = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
   process.command = words_of(VG_(args_the_exename), VG_(args_for_client));
   process.options = words_of(NULL, VG_(args_for_valgrind));
   process.folder = VG_(get_startup_wd)();
   process.slot_limit = VG_N_THREADS;
   VG_(atfork)(NULL, NULL, read_pid);
}

const HtProcess* ht_process(void)
{
   return &process;
}

/*--- Pids. Those of two namespaces may be equal, so a forked child goes by its parent's numbering.
 * ---*/

enum { OPEN_PATH_ONLY = 010000000 };

static int first_proc = -1; /* our namespace's /proc, once there may be another */
static int pid;             /* in that namespace, or 0 if unknown */

static int pid_in(int proc)
{
   char digits[16] = "";
   return proc < 0 || ht_call(__NR_readlinkat, proc, "self", digits, sizeof digits - 1) < 0
             ? 0
             : (int)ht_strtoll(digits, NULL);
}

static void read_pid(ThreadId unused)
{
   pid = pid_in(first_proc);
}

void ht_process_keep_numbering(void)
{
   if (first_proc < 0)
      first_proc = ht_open(VKI_AT_FDCWD, "/proc", OPEN_PATH_ONLY, 0);
}

int ht_process_pid(void)
{
   return pid ?: VG_(getpid)();
}

int ht_process_parent_pid(void)
{
   return (int)HT_MAX(ht_call(__NR_getppid), 0);
}

/*--- The rest ---*/

const char* ht_process_getenv(const char* name)
{
   return VG_(getenv)(name);
}

int ht_process_open(const char* name)
{
   /* /proc/self has no memory once the main thread has ended. */
   HChar path[64];
   VG_(snprintf)(path, sizeof path, "/proc/thread-self/%s", name);
   return ht_open(VKI_AT_FDCWD, path, VKI_O_RDONLY, 0);
}

bool ht_process_thread_name(uint32_t lwp, char name[HT_KERNEL_NAME_szB])
{
   if (lwp == (UInt)VG_(gettid)()) {
      name[0] = '\0';
      return ht_call(__NR_prctl, VKI_PR_GET_NAME, name) == 0;
   }
   HChar path[48];
   VG_(snprintf)(path, sizeof path, "/proc/self/task/%u/comm", lwp);
   Int fd = ht_open(VKI_AT_FDCWD, path, VKI_O_RDONLY, 0);
   if (fd < 0)
      return False;
   Int length = ht_call(__NR_read, fd, name, HT_KERNEL_NAME_szB);
   ht_close(&fd);
   if (length > 0)
      name[length - 1] = '\0'; /* the line's end */
   return length > 0;
}

bool ht_process_allocator_is_seen(void)
{
   return ht_operators_are_bound();
}
