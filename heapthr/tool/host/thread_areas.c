/* Takes a running thread's areas from its registers, and remembers them when it ends.
 *
 * In doubt, memory counts as live: that may hide a leak, but never invents one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/thread_areas.h"

#include "engine/host/memory.h"
#include "engine/model/threads.h"
#include "tool/host/guarded_stacks.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_guest.h"
#include "pub_tool_hashtable.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_vki.h"

#define WITNESS_SZB 256

typedef struct Ended {
   struct Ended* next; /* these two make it a VgHashNode */
   UWord stack_end;
   HtThreadAreas areas;
   /* The top of its last frames. If that has changed, the memory has found another use. */
   Addr witness_start;
   SizeT witness_szB;
   UChar witness[WITNESS_SZB];
} Ended;

typedef struct {
   Addr first_sp;
   HtRecordId record;
} Slot;

static VgHashTable* ended_threads;
static Slot* slots; /* by ThreadId */

#define READ_REGISTER(tid, name, variable) \
   VG_(get_shadow_regs_area)               \
   (tid, (UChar*)&(variable), 0, offsetof(VexGuestArchState, name), sizeof(variable))

static Addr thread_pointer_of(ThreadId tid)
{
   Addr pointer = 0;
#if defined(VGA_amd64)
   READ_REGISTER(tid, guest_FS_CONST, pointer);
#elif defined(VGA_arm64)
   READ_REGISTER(tid, guest_TPIDR_EL0, pointer);
#elif defined(VGA_x86)
   const VexGuestX86SegDescr* table;
   UShort selector;
   READ_REGISTER(tid, guest_GDT, table);
   READ_REGISTER(tid, guest_GS, selector);
   if (table) {
      const VexGuestX86SegDescr* entry = &table[selector >> 3];
      pointer = entry->LdtEnt.Bits.BaseLow | entry->LdtEnt.Bits.BaseMid << 16 |
                (Addr)entry->LdtEnt.Bits.BaseHi << 24;
   }
#endif
   return pointer;
}

/* The core takes a stack to begin where its segment does. Only a guard below shows that to be so:
 * without one, it may be an array among other data. */
static Bool starts_with_stack(const NSegment* segment)
{
   const NSegment* below = VG_(am_find_nsegment)(segment->start - 1);
   return segment->kind == SkAnonC && !segment->isCH && below &&
          (below->kind == SkResvn || (below->kind == SkAnonC && !below->hasR && !below->hasW));
}

/* The record of the thread that has this ThreadId, or had it last. */
static HtRecordId record_of(ThreadId tid)
{
   return ht_threads[tid].record ? ht_threads[tid].record->id : slots[tid].record;
}

static HtThreadAreas areas_of(ThreadId tid)
{
   Addr sp = VG_(get_SP)(tid), end = VG_(thread_get_stack_max)(tid) + 1;
   HtThreadAreas areas = {end,           end, slots[tid].first_sp, end, thread_pointer_of(tid),
                          record_of(tid)};
   const NSegment* segment = VG_(am_find_nsegment)(end - 1);
   if (!segment)
      return areas;
   const Addr above_guard = ht_guarded_stack_start(end - 1);
   const Addr start = VG_MAX(segment->start, above_guard);
   /* A thread on a signal's or a coroutine's stack has left its own at an unknown depth. */
   Bool is_on_it = start <= sp && sp < end;
   if (is_on_it)
      areas.dead_start = areas.live_start = VG_MAX(start, sp - VG_STACK_REDZONE_SZB);
   if (start == above_guard || starts_with_stack(segment)) {
      areas.dead_start = start;
      if (!is_on_it)
         areas.live_start = start;
   }
   return areas;
}

void ht_thread_areas_start(ThreadId tid)
{
   slots[tid] = (Slot){VG_(get_SP)(tid), ht_threads[tid].record->id};
}

void ht_thread_areas_end(ThreadId tid)
{
   if (!ht_threads[tid].record || ht_threads[tid].record->id != slots[tid].record ||
       !slots[tid].first_sp)
      return; /* it never ran */
   HtThreadAreas areas = areas_of(tid);
   Addr start = VG_(get_SP)(tid);
   if (start < areas.live_start || start >= areas.stack_end)
      return;
   /* The C library goes on writing to its record of the thread, above the first frame. */
   Addr end = start < areas.first_sp ? VG_MIN(areas.first_sp, areas.stack_end) : areas.stack_end;
   SizeT szB = VG_MIN(end - start, WITNESS_SZB);
   UChar top[WITNESS_SZB];
   if (!ht_memory_read(top, start, szB))
      return;

   Ended* ended = VG_(HT_lookup)(ended_threads, areas.stack_end);
   if (!ended) {
      ended = ht_alloc("ht.leaks.ended", sizeof *ended);
      ended->stack_end = areas.stack_end;
      VG_(HT_add_node)(ended_threads, ended);
   }
   ended->areas = areas;
   /* At exit, the core runs the libraries' clean-up on this stack, and may use its top word. */
   ended->witness_start = start + sizeof(Addr);
   ended->witness_szB = szB > sizeof(Addr) ? szB - sizeof(Addr) : 0;
   VG_(memcpy)(ended->witness, top + sizeof(Addr), ended->witness_szB);
}

/* The next thread after `tid`, which starts at 0, that both the core and the model know. Or 0. */
static ThreadId next_running(ThreadId tid)
{
   Addr lowest, highest;
   while (VG_(thread_stack_next)(&tid, &lowest, &highest))
      if (ht_threads[tid].record)
         return tid;
   return 0;
}

/* In the child, all other threads end unannounced. */
static void before_fork(ThreadId forker)
{
   for (ThreadId tid = next_running(0); tid; tid = next_running(tid))
      ht_thread_areas_end(tid);
}

void ht_thread_areas_init(void)
{
   ended_threads = VG_(HT_construct)("ht.leaks.ended");
   slots = ht_alloc("ht.leaks.slots", VG_N_THREADS * sizeof(Slot));
   VG_(atfork)(before_fork, NULL, NULL);
}

static Bool is_still_there(const Ended* ended)
{
   UChar now[WITNESS_SZB];
   return ended->witness_szB == 0 ||
          (ht_memory_read(now, ended->witness_start, ended->witness_szB) &&
           VG_(memcmp)(ended->witness, now, ended->witness_szB) == 0);
}

void ht_memory_each_thread(void (*visit)(const HtThreadAreas* areas))
{
   for (ThreadId tid = next_running(0); tid; tid = next_running(tid))
      ht_free(VG_(HT_remove)(ended_threads, VG_(thread_get_stack_max)(tid) + 1));
   VG_(HT_ResetIter)(ended_threads);
   for (const Ended* ended; (ended = VG_(HT_Next)(ended_threads));)
      if (is_still_there(ended))
         visit(&ended->areas);
   for (ThreadId tid = next_running(0); tid; tid = next_running(tid)) {
      HtThreadAreas areas = areas_of(tid);
      visit(&areas);
   }
}

static void (*register_visitor)(HtRecordId record, uintptr_t value);

static void visit_register(ThreadId tid, const HChar* name, UWord value)
{
   register_visitor(record_of(tid), value);
}

void ht_memory_each_register(void (*visit)(HtRecordId record, uintptr_t value))
{
   register_visitor = visit;
   VG_(apply_to_GP_regs)(visit_register);
}
