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
}

const HtProcess* ht_process(void)
{
   return &process;
}

int ht_process_pid(void)
{
   return VG_(getpid)();
}

int ht_process_parent_pid(void)
{
   return VG_(getppid)();
}

const char* ht_process_getenv(const char* name)
{
   return VG_(getenv)(name);
}

int ht_process_open(const char* name)
{
   /* /proc/self has no memory once the main thread has ended. */
   HChar path[64];
   VG_(snprintf)(path, sizeof path, "/proc/thread-self/%s", name);
   return VG_(fd_open)(path, VKI_O_RDONLY, 0);
}

bool ht_process_thread_name(uint32_t lwp, char name[HT_KERNEL_NAME_szB])
{
   if (lwp == (UInt)VG_(gettid)()) {
      name[0] = '\0';
      ht_syscall(__NR_prctl, VKI_PR_GET_NAME, name);
      return True;
   }
   HChar path[48];
   VG_(snprintf)(path, sizeof path, "/proc/self/task/%u/comm", lwp);
   Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
   if (fd < 0)
      return False;
   Int length = VG_(read)(fd, name, HT_KERNEL_NAME_szB);
   VG_(close)(fd);
   if (length > 0)
      name[length - 1] = '\0'; /* the line's end */
   return length > 0;
}

bool ht_process_allocator_is_seen(void)
{
   return ht_operators_are_bound();
}
