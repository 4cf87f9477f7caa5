/* Before a filter takes effect, the profile is written and the user is told what follows. From then
 * on tool/host/port.c leaves out each call that the filter would punish. The core's own calls are
 * beyond our reach.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/sandboxes.h"

#include "engine/base/format.h"
#include "engine/model/notes.h"
#include "engine/store/output.h"
#include "engine/track/track.h"
#include "tool/compat.h"
#include "tool/hooks/remote.h"
#include "tool/host/clock.h"
#include "tool/host/filters.h"
#include "tool/host/process.h"

enum { NEW_PID_NAMESPACE = 0x20000000, FOR_ALL_THREADS = 1 }; /* CLONE_NEWPID, and TSYNC */

#if defined(VGA_arm64)
#define CORE_UNLINK __NR_unlinkat
#else
#define CORE_UNLINK __NR_unlink
#endif

typedef struct {
   const HChar* name;
   long number;
   uintptr_t arguments[6];
} Call;

#define CALL(name, ...)   \
   {                      \
#name, __NR_##name, \
      {                   \
         __VA_ARGS__      \
      }                   \
   }

static const Call calls_of_core[] = {CALL(rt_sigprocmask, VKI_SIG_SETMASK),
                                     CALL(rt_sigtimedwait, 0), CALL(gettid, 0), CALL(getpid, 0)};

static const Call calls_of_write[] = {
   CALL(openat, (uintptr_t)VKI_AT_FDCWD, 1, VKI_O_CREAT | VKI_O_EXCL | VKI_O_WRONLY),
   CALL(write, 1000), CALL(renameat, (uintptr_t)VKI_AT_FDCWD)};

static const HChar* first_forbidden(const HtFilter* filter, const Call* calls, SizeT n)
{
   for (SizeT i = 0; i < n; i++)
      if (!ht_seccomp_allows(filter, calls[i].number, calls[i].arguments))
         return calls[i].name;
   return NULL;
}

static Bool is_readable(const void* start, SizeT szB)
{
   return VG_(am_is_valid_for_client)((Addr)start, szB, VKI_PROT_READ);
}

/* The filter that this call installs, or NULL. Strict mode allows next to nothing, so an empty
 * filter stands for it. */
static const HtFilter* filter_of(UInt number, const UWord* args)
{
   static const HtFilter strict = {0, NULL};
   const HtInstalls installs =
      ht_seccomp_installs(number, (uintptr_t[]){args[0], args[1], args[2]});
   const HtFilter* filter = (const HtFilter*)args[2];
   if (installs != HT_INSTALLS_FILTER)
      return installs == HT_INSTALLS_STRICT_MODE ? &strict : NULL;
   return is_readable(filter, sizeof *filter) && filter->n > 0 &&
                is_readable(filter->steps, filter->n * sizeof *filter->steps)
             ? filter
             : NULL;
}

/* A program may install many filters. Only one that makes things worse is news. */
static void before_filter(const HtFilter* filter)
{
   static enum Harm { UNTOLD, NONE, NO_WRITES, FATAL } told;
   const HChar* of_core = first_forbidden(filter, calls_of_core, HT_COUNT_OF(calls_of_core));
   const HChar* of_write = first_forbidden(filter, calls_of_write, HT_COUNT_OF(calls_of_write));
   const enum Harm harm = of_core ? FATAL : of_write ? NO_WRITES : NONE;
   if (harm > told) {
      char* follows =
         of_core    ? ht_format("It forbids %s, which Valgrind itself needs, so the run will most "
                                   "likely end here. Use heapthr --native.",
                                of_core)
         : of_write ? ht_format("It forbids %s, so the threads under it can't write a later "
                                "profile. With heapthr --native, another process writes.",
                                of_write)
                    : ht_copy_string("heapthr goes on, without the system calls that it forbids.");
      char* text = ht_format("The program installs a seccomp filter. %s", follows);
      ht_note_set("seccomp", harm > NONE ? text : NULL);
      ht_message("heapthr: %s\n", text);
      ht_free(text);
      ht_free(follows);
   }
   if (harm > NONE || told == UNTOLD) {
      ht_clock_tell();
      ht_track_checkpoint();
   }
   told = HT_MAX(told, harm);
   if (!ht_seccomp_allows(filter, CORE_UNLINK, (uintptr_t[6]){0}))
      ht_remote_stop();
}

void ht_sandboxes_before_syscall(UInt number, const UWord* args)
{
   const HtFilter* filter = filter_of(number, args);
   if (filter)
      before_filter(filter);
   else if (number == __NR_setns ||
            ((number == __NR_clone || number == __NR_unshare) && (args[0] & NEW_PID_NAMESPACE)))
      ht_process_keep_numbering();
}

void ht_sandboxes_after_syscall(ThreadId tid, UInt number, const UWord* args, SysRes result)
{
   const HtFilter* filter = sr_isError(result) ? NULL : filter_of(number, args);
   if (filter)
      ht_thread_filters_add(tid, filter, number != __NR_prctl && (args[1] & FOR_ALL_THREADS));
}
