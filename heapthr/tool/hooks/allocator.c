/* malloc, new and their kin. This is the hot path.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/allocator.h"

#include "engine/track/backlog.h"
#include "engine/track/blocks.h"
#include "engine/track/track.h"
#include "tool/compat.h"
#include "tool/heap/heap.h"
#include "tool/hooks/operator_bindings.h"
#include "tool/hooks/threads.h"
#include "tool/host/clock.h"
#include "tool/instrument/shortcut.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

static __attribute__((noinline)) Addr allocate(ThreadId tid, SizeT szB, SizeT alignment,
                                               Bool zeroed)
{
   HtSiteId site = ht_track_site(tid, szB);
   Addr address = ht_heap_allocate(szB, alignment, zeroed, site);
   if (HT_UNLIKELY(!address))
      return 0;
   ht_clock_tell_if_exact();
   ht_track_allocation(tid, &(HtBlock){address, szB, site});
   return address;
}

static UWord not_a_block(ThreadId tid, const HChar* call, Addr address, Addr original)
{
   if (ht_may_be_foreign(address, original))
      return HT_DECLINED;
   ht_track_bad_free(tid, call, address);
   return 0;
}

/* The preload's entries call these. tool/preload/calls.h says what each returns. */

static UWord call_allocate(ThreadId tid, SizeT szB, SizeT alignment)
{
   return allocate(tid, szB, alignment, False);
}

static UWord call_calloc(ThreadId tid, SizeT count, SizeT element_szB)
{
   SizeT szB;
   return __builtin_mul_overflow(count, element_szB, &szB) ? 0 : allocate(tid, szB, 0, True);
}

static __attribute__((noinline)) UWord call_free(ThreadId tid, Addr address, Addr original)
{
   HtBlock block;
   const uint64_t birth =
      HT_UNLIKELY(ht_clo.lifetimes) && ht_heap_find(address, &block) ? ht_track_birth(address) : 0;
   if (HT_UNLIKELY(!ht_heap_free(address, &block)))
      return not_a_block(tid, "free", address, original);
   ht_clock_tell_if_exact();
   ht_track_free(tid, &block, birth);
   return 0;
}

static UWord call_realloc(ThreadId tid, Addr address, SizeT szB, Addr original)
{
   HtBlock old;
   if (!address)
      return allocate(tid, szB, 0, False);
   if (HT_UNLIKELY(!ht_heap_find(address, &old)))
      return not_a_block(tid, "realloc", address, original);
   if (szB == 0)
      return call_free(tid, address, original);

   const HtSiteId site = ht_track_site_of_resize(tid, &old, szB);
   const uint64_t birth = ht_track_birth(address);
   const Addr moved = ht_heap_resize(&old, szB, site);
   if (HT_UNLIKELY(!moved))
      return 0;
   ht_clock_tell_if_exact();
   ht_track_resize(tid, &old, birth, &(HtBlock){moved, szB, site});
   return moved;
}

static UWord call_usable_size(ThreadId tid, Addr address, Addr original)
{
   HtBlock block;
   /* The requested size, as in Valgrind's other tools: a program that used more would hold bytes
    * that no figure shows. */
   if (ht_heap_find(address, &block))
      return block.szB;
   return ht_may_be_foreign(address, original) ? HT_DECLINED : 0;
}

static UWord call_new(ThreadId tid, SizeT szB, SizeT alignment, Addr original)
{
   Bool odd_alignment = (alignment & (alignment - 1)) != 0;
   if (!ht_serves_operator(original) || odd_alignment)
      return HT_DECLINED;
   /* On failure the C++ library's operator tries our malloc. An allocator's would use its own heap.
    */
   return allocate(tid, szB, alignment, False) ?: ht_is_in_cxx_library(original) ? HT_DECLINED : 0;
}

static UWord call_delete(ThreadId tid, Addr address, Addr original)
{
   if (!ht_serves_operator(original))
      return HT_DECLINED;
   return address ? call_free(tid, address, original) : 0;
}

/* The translated code calls these, in place of the preload's entries. */

static __attribute__((noinline, flatten)) UWord enter_allocate(SizeT szB, Bool zeroed)
{
   const ThreadId tid = VG_(get_running_tid)();
   HtThread* thread = &ht_threads[tid];
   Addr address;
   if (HT_LIKELY(ht_backlog_takes_allocation(thread))) {
      const HtStack stack = ht_track_stack(tid);
      address = ht_heap_allocate(szB, 0, zeroed, ht_backlog_next_site());
      if (HT_LIKELY(address))
         ht_backlog_allocated(thread, stack, address, szB);
   } else {
      ht_backlog_settle();
      address = allocate(tid, szB, 0, zeroed);
   }
   return address ?: HT_DECLINED;
}

UWord ht_enter_malloc(SizeT szB, UWord unused, Addr original)
{
   return enter_allocate(szB, False);
}

UWord ht_enter_calloc(SizeT count, SizeT element_szB, Addr original)
{
   SizeT szB;
   return __builtin_mul_overflow(count, element_szB, &szB) ? HT_DECLINED
                                                           : enter_allocate(szB, True);
}

__attribute__((flatten)) UWord ht_enter_free(Addr address, UWord unused, Addr original)
{
   const ThreadId tid = VG_(get_running_tid)();
   HtBlock block;
   if (!address)
      return 0;
   if (HT_UNLIKELY(!ht_backlog_takes_free()))
      return ht_heap_find(address, &block) ? call_free(tid, address, original) : HT_DECLINED;
   if (HT_UNLIKELY(!ht_heap_free(address, &block)))
      return HT_DECLINED;
   ht_backlog_freed(&ht_threads[tid], &block);
   return 0;
}

/* Until the preload has told how the operators are bound, there can be no verdict on one. */
static Bool is_served_now(Addr operator)
{
   return ht_operators_are_bound() && ht_serves_operator(operator);
}

UWord ht_enter_new(SizeT szB, UWord unused, Addr original)
{
   return is_served_now(original) ? enter_allocate(szB, False) : HT_DECLINED;
}

UWord ht_enter_delete(Addr address, UWord unused, Addr original)
{
   return is_served_now(original) ? ht_enter_free(address, 0, original) : HT_DECLINED;
}

/* The stock entries, where we have none of our own, call these. */

static void* stock_malloc(ThreadId tid, SizeT szB)
{
   return (void*)allocate(tid, szB, 0, False);
}

static void* stock_new_aligned(ThreadId tid, SizeT szB, SizeT alignment HT_ORIG_ALIGN_PARAMETER)
{
   return (void*)allocate(tid, szB, alignment, False);
}

static void* stock_memalign(ThreadId tid, SizeT alignment HT_ORIG_ALIGN_PARAMETER, SizeT szB)
{
   return (void*)allocate(tid, szB, alignment, False);
}

static void* stock_calloc(ThreadId tid, SizeT count, SizeT element_szB)
{
   return (void*)call_calloc(tid, count, element_szB);
}

static void stock_free(ThreadId tid, void* block)
{
   call_free(tid, (Addr)block, 0);
}

static void stock_delete_aligned(ThreadId tid, void* block, SizeT alignment)
{
   call_free(tid, (Addr)block, 0);
}

static void* stock_realloc(ThreadId tid, void* block, SizeT szB)
{
   return (void*)call_realloc(tid, (Addr)block, szB, 0);
}

static SizeT stock_usable_size(ThreadId tid, void* block)
{
   return call_usable_size(tid, (Addr)block, 0);
}

void ht_allocator_register(void)
{
   VG_(needs_malloc_replacement)(stock_malloc, stock_malloc, stock_new_aligned, stock_malloc,
                                 stock_new_aligned, stock_memalign, stock_calloc, stock_free,
                                 stock_free, stock_delete_aligned, stock_free, stock_delete_aligned,
                                 stock_realloc, stock_usable_size, 0);
   /* Or the libraries' own buffers would look like leaks. */
   VG_(needs_libc_freeres)();
   VG_(needs_cxx_freeres)();
}

static HtCalls tool_calls;

static void* quick(void* function, int n_arguments)
{
   ht_shortcut_allow(function, n_arguments);
   return function;
}

void ht_allocator_init(void)
{

   ht_heap_init((HtHeapOptions){.alignment = VG_(clo_alignment),
                                .clear_reused = ht_clo.leak_check,
                                .keep_births = ht_clo.lifetimes});
   ht_shortcut_allow(stock_malloc, 1);
   ht_shortcut_allow(stock_free, 1);
   tool_calls = (HtCalls){
      .free = quick(call_free, 2),
      .new_ = quick(call_new, 3),
      .delete_ = quick(call_delete, 2),
      .realloc = quick(call_realloc, 3),
      .calloc = quick(call_calloc, 2),
      .usable_size = quick(call_usable_size, 2),
      .allocate = quick(call_allocate, 2),
      .create_thread = ht_threads_announce,
   };
}

void ht_allocator_connect(HtCalls* calls, const HtBindings* bindings)
{
   *calls = tool_calls;
   ht_operators_bind(bindings);
}

/* Other advice, also what a later kernel may add, stays with the pages. */
static Bool acts_only_once(UWord advice)
{
   enum { WILL_NEED = 3, DONT_NEED = 4, FREE = 8, REMOVE = 9, COLD = 20, COLLAPSE = 25 };
   return advice == WILL_NEED || advice == DONT_NEED || advice == FREE || advice == REMOVE ||
          (advice >= COLD && advice <= COLLAPSE);
}

/* Whether the call leaves a mark on the pages that its first two arguments name. */
static Bool alters_pages(UInt number, const UWord* arguments)
{
   return number == __NR_mprotect || number == __NR_pkey_mprotect || number == __NR_mlock ||
          number == __NR_mlock2 || number == __NR_mbind ||
          (number == __NR_madvise && !acts_only_once(arguments[2]));
}

void ht_allocator_after_syscall(UInt number, const UWord* arguments)
{
   /* Also after a failure, since the call may have done a part of its work. */
   if (alters_pages(number, arguments))
      ht_heap_note_altered(arguments[0], arguments[1]);
}
