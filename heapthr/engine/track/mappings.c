/* Follows the system calls themselves, since the core's events leave out their flags, and tell of a
 * mremap in steps that hold both sizes. What is set aside has no record, so no later call can make
 * it count.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/mappings.h"

#include "engine/track/blocks.h"
#include "engine/track/mappers.h"
#include "engine/track/mapped_note.h"
#include "engine/model/counters.h"
#include "engine/model/ranges.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

/* The vki headers lack these. */
#define MAP_AS_STACK 0x20000
#define MAP_GROWING_DOWN 0x100

enum {
   /* What libc may keep above a thread's first frame: its record, and thread-local storage. */
   MOST_ABOVE_STACK_szB = 1 << 20,
   /* Of a run that was not mapped as a stack, no more is taken for one. */
   LARGEST_PLAIN_STACK_szB = 16 << 20
};

/* A run of pages that one call mapped, opened or closed, or what is left of it. */
typedef struct {
   HtRange range;
   uint64_t birth_us;
   uint32_t site; /* if it is open */
   Bool open;
   Bool as_stack; /* by its flags */
} Run;

static HtRanges runs;
static Addr break_end; /* in whole pages; 0 until the first brk call tells */

/*--- Runs ---*/

static HtBlock pages_of(const Run* run)
{
   return (HtBlock){run->range.start, run->range.szB, run->site};
}

static HtLot lot_of(const Run* run)
{
   return (HtLot){run->range.szB / VKI_PAGE_SIZE, VKI_PAGE_SIZE, 0};
}

static void open_run(ThreadId tid, Run* run)
{
   run->open = True;
   run->site = ht_site_of_block(tid, ht_stack_of_mapper,
                                ht_clo.pages_as_heap ? VKI_PAGE_SIZE : run->range.szB);
   if (ht_clo.pages_as_heap) {
      const HtBlock pages = pages_of(run);
      run->birth_us = ht_blocks_observe(tid, HT_FROM_PAGES, NULL, 0, &pages);
      ht_account_allocate_lot(&ht_threads[tid], run->site, pages.address, lot_of(run));
   } else {
      ht_unseen_add(run->site, (int64_t)run->range.szB);
   }
}

static void close_run(ThreadId tid, Run* run)
{
   run->open = False;
   if (ht_clo.pages_as_heap) {
      const HtBlock pages = pages_of(run);
      ht_blocks_observe(tid, HT_FROM_PAGES, &pages, run->birth_us, NULL);
      ht_account_free_lot(&ht_threads[tid], run->site, pages.address, lot_of(run));
   } else {
      ht_unseen_add(run->site, -(int64_t)run->range.szB);
   }
}

static Run* first_run_in(Addr start, Addr end)
{
   return (Run*)ht_ranges_first_in(&runs, start, end);
}

static Run* new_run(Run like, Addr start, Addr end)
{
   Run* run = ht_alloc("ht.mappings", sizeof *run);
   *run = like;
   run->range = (HtRange){.start = start, .szB = end - start};
   ht_ranges_add(&runs, &run->range);
   return run;
}

/* Makes runs of their own of the parts that lie outside [start, end). */
static void narrow(Run* run, Addr start, Addr end)
{
   const Addr old_start = run->range.start, old_end = ht_range_end(&run->range);
   ht_ranges_remove(&runs, &run->range);
   if (old_start < start)
      new_run(*run, old_start, start);
   if (end < old_end)
      new_run(*run, end, old_end);
   run->range.start = VG_MAX(old_start, start);
   run->range.szB = VG_MIN(old_end, end) - run->range.start;
   ht_ranges_add(&runs, &run->range);
}

static void forget(ThreadId tid, Addr start, SizeT szB)
{
   const Addr end = start + VG_PGROUNDUP(szB);
   for (Run* run; (run = first_run_in(start, end));) {
      narrow(run, start, end);
      if (run->open)
         close_run(tid, run);
      ht_ranges_remove(&runs, &run->range);
      ht_free(run);
   }
}

static void add(ThreadId tid, Addr start, SizeT szB, Bool open, Bool as_stack)
{
   Run* run = new_run((Run){.as_stack = as_stack}, start, start + VG_PGROUNDUP(szB));
   if (open)
      open_run(tid, run);
}

/*--- System calls ---*/

static Bool gives_access(UWord protection)
{
   return (protection & (VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC)) != 0;
}

/* These files are nothing but memory. */
static Bool maps_memory_file(Addr start)
{
   const NSegment* segment = VG_(am_find_nsegment)(start);
   const HChar* path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
   return path && (VG_STREQ(path, "/dev/zero") || VG_STREQN(7, path, "/memfd:"));
}

static void after_mmap(ThreadId tid, Addr start, const UWord* arguments)
{
   const SizeT szB = arguments[1];
   const UWord flags = arguments[3];
   forget(tid, start, szB);
   if (!(flags & VKI_MAP_ANONYMOUS) && !maps_memory_file(start))
      return;
   /* A stack that others map may be a coroutine's, and counts until a thread starts on it. */
   const HtMapper mapper = ht_mapper_of(tid);
   const Bool as_stack = (flags & (MAP_AS_STACK | MAP_GROWING_DOWN)) != 0;
   if (mapper != HT_MAPPER_LINKER && !(mapper == HT_MAPPER_LIBC && as_stack))
      add(tid, start, szB, gives_access(arguments[2]), as_stack);
}

static void after_mprotect(ThreadId tid, Addr start, SizeT szB, Bool open)
{
   const Addr end = start + VG_PGROUNDUP(szB);
   HT_EACH_RANGE_IN(range, &runs, start, end)
   {
      Run* run = (Run*)range;
      if (run->open != open) {
         narrow(run, start, end);
         (open ? open_run : close_run)(tid, run);
      }
   }
}

/* As with realloc, all of the result belongs to the caller. The old pages have one protection. */
static void after_mremap(ThreadId tid, Addr old_start, SizeT old_szB, Addr start, SizeT szB)
{
   const Run* old = first_run_in(old_start, old_start + old_szB);
   const Bool followed = old != NULL, open = old && old->open;
   forget(tid, old_start, old_szB);
   forget(tid, start, szB);
   if (followed)
      add(tid, start, szB, open, False);
}

static void after_brk(ThreadId tid, Addr new_break)
{
   const Addr end = VG_PGROUNDUP(new_break);
   if (break_end && end > break_end) {
      forget(tid, break_end, end - break_end);
      add(tid, break_end, end - break_end, True, False);
   } else if (end < break_end) {
      forget(tid, end, break_end - end);
   }
   break_end = end;
}

/* The kernel is only told where a stack starts. If that is at the top of a run, the run is it,
 * unless it is so large that data may lie below. */
static void after_thread_start(ThreadId tid, Addr sp)
{
   const Run* run = first_run_in(sp - 1, sp);
   if (!run || !run->open ||
       ht_range_end(&run->range) - sp > VG_MIN(MOST_ABOVE_STACK_szB, run->range.szB / 4))
      return;
   const SizeT szB =
      run->as_stack ? run->range.szB : VG_MIN(run->range.szB, LARGEST_PLAIN_STACK_szB);
   if (szB == run->range.szB)
      ht_unseen_excuse(run->site, HT_HOLDS_STACKS);
   forget(tid, ht_range_end(&run->range) - szB, szB);
}

void ht_mappings_after_syscall(ThreadId tid, UInt number, const UWord* arguments, SysRes result)
{
   if (sr_isError(result))
      return;
   switch (number) {
#if defined(VGA_x86)
   case __NR_mmap: /* the old call, with its arguments in memory */
      after_mmap(tid, sr_Res(result), (const UWord*)arguments[0]);
      break;
   case __NR_mmap2:
#else
   case __NR_mmap:
#endif
      after_mmap(tid, sr_Res(result), arguments);
      break;
   case __NR_munmap:
      forget(tid, arguments[0], arguments[1]);
      break;
   case __NR_mprotect:
   case __NR_pkey_mprotect:
      after_mprotect(tid, arguments[0], arguments[1], gives_access(arguments[2]));
      break;
   case __NR_mremap:
      after_mremap(tid, arguments[0], arguments[1], sr_Res(result), arguments[2]);
      break;
   case __NR_brk:
      after_brk(tid, sr_Res(result));
      break;
   case __NR_clone:
      if ((arguments[0] & VKI_CLONE_THREAD) && sr_Res(result) != 0)
         after_thread_start(tid, arguments[1]);
      break;
   }
}

/*--- For others ---*/

/* The core has put the preload into the program's environment before any tool could object. It does
 * so again for each traced child. */
static void cut_preload(void)
{
   HChar* list = VG_(getenv)(VG_(LD_PRELOAD_var_name));
   HChar* entry = list ? VG_(strstr)(list, "/vgpreload_heapthr-") : NULL;
   if (!entry)
      return;
   const HChar* rest = entry + VG_(strcspn)(entry, ":");
   while (entry > list && *entry != ':')
      entry--;
   const SizeT cut_szB = rest - entry, rest_szB = VG_(strlen)(rest);
   VG_(memmove)(entry, rest, rest_szB);
   VG_(memset)(entry + rest_szB, 0, cut_szB);
}

void ht_mappings_init(void)
{
   if (ht_clo.pages_as_heap) {
      ht_feature_turn_on(HT_PAGES_AS_HEAP);
      cut_preload();
   }
}

void ht_mappings_note_piece(Addr address)
{
   const Run* run = first_run_in(address, address + 1);
   if (run && run->open)
      ht_unseen_excuse(run->site, HT_HOLDS_PIECES);
}

void ht_mappings_each(void (*visit)(const HtBlock* pages))
{
   HT_EACH_RANGE_IN(range, &runs, 0, UINTPTR_MAX)
   {
      const HtBlock pages = pages_of((Run*)range);
      if (((Run*)range)->open && ht_is_counted(pages.site))
         visit(&pages);
   }
}

void ht_mappings_count_ages(void)
{
   if (!ht_clo.pages_as_heap)
      return;
   HT_EACH_RANGE_IN(range, &runs, 0, UINTPTR_MAX)
   {
      const Run* run = (Run*)range;
      const HtBlock pages = pages_of(run);
      if (run->open)
         ht_blocks_count_age(HT_FROM_PAGES, &pages, run->birth_us);
   }
}
