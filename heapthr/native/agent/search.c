/* Only the agent can tell whose memory is whose, and where its own frames end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/search.h"

#include "native/agent/send.h"
#include "native/agent/threads.h"
#include "native/agent/wrappers.h"
#include "native/search_events.h"

#include <link.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unwind.h>

/*--- Memory that is no root ---*/

/* Ranges from before the session, to be sent once it has begun. The process has one thread then. */
static HtNoRoot untold[64];
static uint32_t n_untold;

void ht_search_set_no_root(const void* start, size_t szB, bool is_no_root)
{
   const HtNoRoot range = {(uintptr_t)start, szB, is_no_root};
   HtShared* shared = HT_LOAD(ht_gate.shared);
   if (!shared && !HT_LOAD(ht_gate.session) && n_untold < sizeof untold / sizeof *untold)
      untold[n_untold++] = range;
   if (!shared || !ht_settings.may_search)
      return;
   for (uint32_t i = 0, n = __atomic_exchange_n(&n_untold, 0, __ATOMIC_SEQ_CST); i < n; i++)
      ht_send_cell(shared, ht_cell_of_no_root(untold[i]));
   ht_send_cell(shared, ht_cell_of_no_root(range));
}

static int exclude_if_ours(struct dl_phdr_info* object, size_t szB, void* unused)
{
   const ElfW(Phdr)* first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
   bool is_ours = false;
   for (const ElfW(Phdr)* each = first; each < end; each++)
      is_ours |= each->p_type == PT_LOAD &&
                 ht_is_allocator_code((void*)(object->dlpi_addr + each->p_vaddr));
   for (const ElfW(Phdr)* each = first; is_ours && each < end; each++)
      if (each->p_type == PT_LOAD && (each->p_flags & PF_W))
         ht_search_set_no_root((void*)(object->dlpi_addr + each->p_vaddr), each->p_memsz, true);
   return 0;
}

void ht_search_prepare(void)
{
   if (!ht_settings.may_search)
      return;
   dl_iterate_phdr(exclude_if_ours, NULL);
   ht_threads_show_arguments();
}

/*--- The caller ---*/

/* By DWARF's numbers. */
#if defined(__x86_64__)
static const int kept_registers[] = {3, 6, 12, 13, 14, 15};
#else
static const int kept_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29};
#endif

typedef struct {
   HtCaller caller;
   int n_frames_of_exit; /* at most so many are still to be passed */
} Walk;

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context* context, void* data)
{
   Walk* walk = data;
   if (ht_is_allocator_code((void*)_Unwind_GetIP(context)))
      return _URC_NO_REASON;
   walk->caller.sp = _Unwind_GetCFA(context);
   for (size_t i = 0; i < sizeof kept_registers / sizeof *kept_registers; i++)
      walk->caller.registers[i] = _Unwind_GetGR(context, kept_registers[i]);
   if (walk->n_frames_of_exit-- == 0)
      return _URC_END_OF_STACK;
   const uintptr_t function = _Unwind_GetRegionStart(context);
   if (function == (uintptr_t)exit || function == (uintptr_t)quick_exit)
      walk->n_frames_of_exit = 0;
   return _URC_NO_REASON;
}

/* The frames of exit lie where those of main did, and their unset words still hold its pointers. */
void ht_search_enter(bool in_exit_handler)
{
   Walk walk = {.n_frames_of_exit = in_exit_handler ? 2 : 0};
   if (!ht_settings.may_search)
      return;
   _Unwind_Backtrace(visit_frame, &walk);
   ht_send(HT_EVENT_CALLER, 0, 0, &walk.caller, sizeof walk.caller);
}

void ht_search_leave(void)
{
   if (ht_settings.may_search)
      ht_send(HT_EVENT_CALLER, 0, 0, NULL, 0);
}

/*--- Yama ---*/

static bool has_own_tracer;

/* In another pid namespace, the collector's number would be a stranger's. */
void ht_search_admit_collector(HtShared* shared)
{
   const uint32_t collector = HT_LOAD(shared->collector) & FUTEX_TID_MASK;
   if (collector && !HT_LOAD(has_own_tracer) && HT_LOAD(shared->program) == (uint32_t)ht_gate.pid)
      ht_system(SYS_prctl, PR_SET_PTRACER, collector);
}

void ht_search_notice_own_tracer(void)
{
   HT_STORE(has_own_tracer, true);
}
