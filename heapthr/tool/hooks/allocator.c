/* malloc, new and their kin. This is the hot path.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/allocator.h"

#include "tool/compat.h"
#include "tool/heap/heap.h"
#include "engine/track/backlog.h"
#include "engine/track/bad_frees.h"
#include "engine/track/blocks.h"
#include "tool/hooks/operator_bindings.h"
#include "engine/track/pools.h"
#include "engine/track/resident.h"
#include "tool/instrument/shortcut.h"
#include "tool/hooks/threads.h"
#include "engine/model/pieces.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"

/* Whether an option or a pool wants more of each block than its accounting. While none does, this
 * one test is all that they cost. */
static Bool watched;

static void observe(ThreadId tid, const HtBlock* old, uint64_t birth_us, const HtBlock* new)
{
   birth_us = ht_blocks_observe(tid, HT_FROM_MALLOC, old, birth_us, new);
   if (ht_clo.lifetimes && new)
      *ht_heap_birth(new->address) = birth_us;
   if (ht_clo.resident)
      ht_resident_follow(old, new);
}

static uint64_t birth_of(const HtBlock* block)
{
   return ht_clo.lifetimes ? *ht_heap_birth(block->address) : 0;
}

static __attribute__((noinline)) void before_watched_free(ThreadId tid, Addr address)
{
   HtBlock block;
   if (!ht_heap_find(address, &block))
      return;
   ht_pools_memory_gone(tid, address, block.szB);
   observe(tid, &block, birth_of(&block), NULL);
}

/* Returns whether it has done the accounting too, as it must for a block that holds pieces. */
static __attribute__((noinline)) Bool after_watched_resize(ThreadId tid, HtBlock old,
                                                           uint64_t birth_us, HtBlock new)
{
   const SizeT kept_szB = new.address == old.address ? VG_MIN(old.szB, new.szB) : 0;
   ht_pools_memory_gone(tid, old.address + kept_szB, old.szB - kept_szB);
   observe(tid, &old, birth_us, &new);
   HtPiece* chunk = ht_chunk_at(old.address);
   if (chunk)
      ht_chunk_resize(&ht_threads[tid], chunk, new.szB, new.site);
   return chunk != NULL;
}

static __attribute__((noinline)) Addr allocate(ThreadId tid, SizeT szB, SizeT alignment,
                                               Bool zeroed)
{
   uint32_t site = ht_site_of_block(tid, ht_stack_of_allocation, szB);
   Addr address = ht_heap_allocate(szB, alignment, zeroed, site);
   if (HT_UNLIKELY(!address))
      return 0;
   if (HT_UNLIKELY(watched))
      observe(tid, NULL, 0, &(HtBlock){address, szB, site});
   ht_account_allocate(&ht_threads[tid], site, address, szB);
   return address;
}

static UWord not_a_block(ThreadId tid, const HChar* call, Addr address, Addr original)
{
   if (ht_may_be_foreign(address, original))
      return HT_DECLINED;
   ht_report_bad_free(tid, call, address);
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
   if (HT_UNLIKELY(watched))
      before_watched_free(tid, address);
   if (HT_UNLIKELY(!ht_heap_free(address, &block)))
      return not_a_block(tid, "free", address, original);
   ht_account_free(&ht_threads[tid], block.site, address, block.szB);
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

   /* As in Massif, a block that --ignore-fn has left out stays out. */
   uint32_t site =
      old.site == HT_FILTERED ? HT_FILTERED : ht_site_of_block(tid, ht_stack_of_allocation, szB);
   uint64_t birth_us = HT_UNLIKELY(watched) ? birth_of(&old) : 0;
   Addr moved = ht_heap_resize(&old, szB, site);
   if (HT_UNLIKELY(!moved))
      return 0;
   if (HT_UNLIKELY(watched) &&
       after_watched_resize(tid, old, birth_us, (HtBlock){moved, szB, site}))
      return moved;
   ht_account_free(&ht_threads[tid], old.site, address, old.szB);
   ht_account_allocate(&ht_threads[tid], site, moved, szB);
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
   if (HT_LIKELY(thread->collecting && !watched && !ht_filters.any_ignored)) {
      address = ht_backlog_allocate(thread, ht_stack_of_allocation(tid), szB, zeroed);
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
   if (HT_UNLIKELY(watched))
      return ht_heap_find(address, &block) ? call_free(tid, address, original) : HT_DECLINED;
   return ht_backlog_free(&ht_threads[tid], address) ? 0 : HT_DECLINED;
}

/* Until the preload has told how the operators are bound, there can be no verdict on one. */
static Bool is_served_now(Addr operator)
{
   return ht_originals_are_bound() && ht_serves_operator(operator);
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
   watched = ht_clo.lifetimes || ht_clo.resident || ht_clo.log_allocs;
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
   ht_originals_bind(bindings);
}

void ht_allocator_expect_pieces(void)
{
   watched = True;
}

static void count_age(const HtBlock* block, void* context)
{
   const HtPiece* chunk = ht_chunk_at(block->address);
   const HtBlock own = {block->address, block->szB - (chunk ? chunk->inner.szB : 0), block->site};
   ht_blocks_count_age(HT_FROM_MALLOC, &own, birth_of(block));
}

void ht_allocator_count_ages(void)
{
   ht_heap_each(count_age, NULL);
}

void ht_allocator_after_syscall(UInt number, const UWord* arguments)
{
   enum { ADVICE_DONT_FORK = 10, ADVICE_WIPE_ON_FORK = 18 };
   if (number == __NR_madvise &&
       (arguments[2] == ADVICE_DONT_FORK || arguments[2] == ADVICE_WIPE_ON_FORK))
      ht_heap_note_altered(arguments[0], arguments[1]);
   else if (number == __NR_mprotect)
      ht_heap_note_protected(arguments[0]);
}
