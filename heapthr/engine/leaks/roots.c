/* Segments, objects and threads each claim ranges of addresses, and the surest claim wins. A wrong
 * claim can only misname a root: what is scanned depends on the segments and dead stacks alone.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/roots.h"

#include "tool/compat.h"
#include "tool/heap/heap.h"
#include "tool/host/memory.h"
#include "tool/host/thread_areas.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_libcbase.h"

#include <elf.h>

#if VG_WORDSIZE == 8
typedef Elf64_Ehdr ElfHeader;
typedef Elf64_Phdr ProgramHeader;
#else
typedef Elf32_Ehdr ElfHeader;
typedef Elf32_Phdr ProgramHeader;
#endif

/* Enough for the C library's record of a thread, which holds pthread_setspecific's values. */
#define THREAD_RECORD_SZB (320 * sizeof(Addr))

/* From the least sure to the surest. */
typedef enum { BY_SEGMENT, BY_STACK_BOUNDS, BY_TLS_SIZE, BY_OBJECT, AS_DEAD, BY_FRAMES } Ground;

typedef struct {
   HtRootArea area;
   Ground ground;
} Claim;

/* From one end of a claim to the next. */
typedef struct {
   Addr start;
   const Claim* winner;
   Bool is_in_segment;
} Stretch;

static HT_VECTOR(Claim) claims;
static HT_VECTOR(HtRootArea) areas;
static SizeT tls_szB;
static HtIndex root_index;

/* Neighbouring words mostly have one root. */
static struct {
   const HtRootArea* area;
   Addr symbol;
   UInt root;
} latest;

/*--- Claims ---*/

static void claim(Ground ground, HtRootArea area)
{
   if (area.start < area.end)
      *ht_push(claims) = (Claim){area, ground};
}

/* The thread-local storage that the object which starts in this segment needs, if one does. */
static SizeT tls_szB_of(const NSegment* segment)
{
   const ElfHeader* header = (const ElfHeader*)segment->start;
   if (segment->offset != 0 || !ht_memory_is_readable(segment->start, sizeof *header) ||
       VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG) != 0)
      return 0;
   const ProgramHeader* parts = (const ProgramHeader*)(segment->start + (Addr)header->e_phoff);
   if (!ht_memory_is_readable((Addr)parts, header->e_phnum * sizeof *parts))
      return 0;
   for (UInt i = 0; i < header->e_phnum; i++)
      if (parts[i].p_type == PT_TLS)
         return parts[i].p_memsz + parts[i].p_align;
   return 0;
}

/* Claims each loaded object's .bss, and marks the object's path in `is_object`. */
static void claim_objects(HtMarks* is_object)
{
   for (const DebugInfo* info = VG_(next_DebugInfo)(NULL); info; info = VG_(next_DebugInfo)(info)) {
      const HChar* path = VG_(DebugInfo_get_filename)(info);
      const NSegment* text = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(info));
      const HChar* mapped = text && text->kind == SkFileC ? VG_(am_get_filename)(text) : NULL;
      if (!mapped || !VG_STREQ(mapped, path))
         continue; /* it was unloaded, or is the tool */
      HtText object = ht_text_of(path);
      ht_marks_admit(is_object, object);
      ht_mark(is_object, object);
      Addr bss = VG_(DebugInfo_get_bss_avma)(info);
      claim(BY_OBJECT, (HtRootArea){bss, bss + VG_(DebugInfo_get_bss_size)(info), HT_ROOT_GLOBAL,
                                    object, HT_NONE});
   }
}

static HtText object_of(const NSegment* segment, const HtMarks* is_object)
{
   const HChar* path = segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
   HtText text = path ? ht_text_find(path) : 0;
   return text / 64 < is_object->n && is_object->at[text / 64] >> text % 64 & 1 ? text : 0;
}

static void claim_segments_and_objects(void)
{
   HtMarks is_object = {0};
   claim_objects(&is_object);
   Int count;
   Addr* starts = VG_(get_segment_starts)(SkAnonC | SkFileC | SkShmC, &count);
   tls_szB = 0;
   for (Int i = 0; i < count; i++) {
      /* A copy, since allocating may rearrange the core's table. */
      NSegment segment = *VG_(am_find_nsegment)(starts[i]);
      HtText object = object_of(VG_(am_find_nsegment)(starts[i]), &is_object);
      if (object && !segment.hasW)
         tls_szB += tls_szB_of(&segment);
      /* Pages of the heap that the program once mapped over have lost isCH. */
      if (segment.hasR && segment.hasW && !segment.isCH && !ht_heap_owns(segment.start))
         claim(BY_SEGMENT,
               (HtRootArea){segment.start, segment.end + 1,
                            object ? HT_ROOT_GLOBAL : HT_ROOT_MAPPING, object, HT_NONE});
   }
   ht_free(starts);
   ht_free(is_object.at);
}

static void claim_thread(const HtThreadAreas* thread)
{
   HtRootArea stack = {thread->live_start, thread->stack_end, HT_ROOT_STACK, 0, thread->row};
   claim(BY_STACK_BOUNDS, stack);
   stack.end = VG_MIN(stack.end, thread->first_sp);
   claim(BY_FRAMES, stack);
   claim(AS_DEAD, (HtRootArea){.start = thread->dead_start, .end = thread->live_start});

#if defined(VGA_amd64) || defined(VGA_x86)
   SizeT below_szB = tls_szB, above_szB = THREAD_RECORD_SZB;
#else
   SizeT below_szB = THREAD_RECORD_SZB, above_szB = tls_szB;
#endif
   Addr pointer = thread->thread_pointer;
   if (pointer > below_szB)
      claim(BY_TLS_SIZE,
            (HtRootArea){pointer - below_szB, pointer + above_szB, HT_ROOT_TLS, 0, thread->row});
}

/*--- From claims to areas ---*/

static Int by_start(const void* a, const void* b)
{
   Addr first = ((const Stretch*)a)->start, second = ((const Stretch*)b)->start;
   return first < second ? -1 : first > second;
}

static Stretch* first_from(Stretch* stretches, SizeT count, Addr start)
{
   while (count > 0) {
      SizeT half = count / 2;
      Bool is_later = stretches[half].start < start;
      stretches += is_later ? half + 1 : 0;
      count = is_later ? count - half - 1 : half;
   }
   return stretches;
}

static void settle_claims(void)
{
   SizeT count = 2 * claims.n;
   Stretch* stretches = ht_alloc("ht.leaks.stretches", count * sizeof(Stretch));
   for (SizeT i = 0; i < claims.n; i++) {
      stretches[2 * i].start = claims.at[i].area.start;
      stretches[2 * i + 1].start = claims.at[i].area.end;
   }
   VG_(ssort)(stretches, count, sizeof(Stretch), by_start);

   for (const Claim* each = claims.at; each < claims.at + claims.n; each++)
      for (Stretch* stretch = first_from(stretches, count, each->area.start);
           stretch->start < each->area.end; stretch++) {
         stretch->is_in_segment |= each->ground == BY_SEGMENT;
         if (!stretch->winner || each->ground >= stretch->winner->ground)
            stretch->winner = each;
      }

   for (const Stretch* stretch = stretches; stretch + 1 < stretches + count; stretch++)
      if (stretch->is_in_segment && stretch->winner->ground != AS_DEAD) {
         HtRootArea* area = ht_push(areas);
         *area = stretch->winner->area;
         area->start = stretch[0].start;
         area->end = stretch[1].start;
      }
   ht_free(stretches);
}

const HtRootArea* ht_roots_find(SizeT* count)
{
   claims.n = areas.n = 0;
   latest.area = NULL;
   claim_segments_and_objects();
   ht_thread_areas_each(claim_thread);
   settle_claims();
   *count = areas.n;
   return areas.at;
}

/*--- Names ---*/

static UInt row_for(HtRoot root)
{
   UInt hash = ht_hash((ULong)root.kind << 32 | root.name, (ULong)root.object << 32 | root.row);
   for (HtProbe probe = ht_index_probe(&root_index, hash); ht_index_next(&probe);)
      if (VG_(memcmp)(&ht_keepers.roots.at[probe.number], &root, sizeof root) == 0)
         return probe.number;
   ht_index_add(&root_index, hash, ht_keepers.roots.n);
   *ht_push(ht_keepers.roots) = root;
   return ht_keepers.roots.n - 1;
}

UInt ht_root_at(const HtRootArea* area, Addr address)
{
   static const HChar* const kinds[HT_N_ROOT_KINDS] = {
      [HT_ROOT_GLOBAL] = "global",
      [HT_ROOT_TLS] = "tls",
      [HT_ROOT_STACK] = "stack",
      [HT_ROOT_MAPPING] = "mapping",
   };
   const HChar* name;
   PtrdiffT offset;
   Bool is_named = area->kind == HT_ROOT_GLOBAL &&
                   VG_(get_datasym_and_offset)(VG_(current_DiEpoch)(), address, &name, &offset);
   Addr symbol = is_named ? address - offset : 0;
   if (address && latest.area == area && latest.symbol == symbol)
      return latest.root;

   HtRoot root = {.kind = ht_text_of(kinds[area->kind]), .object = area->object, .row = area->row};
   if (is_named) {
      VG_(demangle)(True, False, name, &name);
      root.name = ht_text_of(name);
   }
   latest.area = address ? area : NULL;
   latest.symbol = symbol;
   latest.root = row_for(root);
   return latest.root;
}
