/* Valgrind's table of segments says what may be read, and the kernel's page map what was ever
 * touched. An untouched page holds zeros or a file's bytes, and so no pointer to a block. Only a
 * shared mapping can have touched pages that the page map lacks: after a fork, or once they have
 * been written back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/host/memory.h"

#include "engine/base/page_map.h"
#include "engine/host/process.h"
#include "engine/model/containers.h"
#include "tool/compat.h"
#include "tool/heap/heap.h"
#include "tool/host/client_memory.h"

#include "pub_tool_aspacehl.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"

/* Less anonymous memory than this is read unasked: that is quicker, and makes no page real. */
#define WORTH_ASKING_SZB (64 * 1024)
/* Of shared mappings, what the kernel has in memory is read. Small files are read whole, up to a
 * total, since their pages may have been written back. */
#define SMALL_FILE_SZB (1024 * 1024)
#define SMALL_FILES_SZB (16 * SMALL_FILE_SZB)
#define PAGES_AT_ONCE 4096

static Int page_map = -1;
static Bool went_by_residence;
/* The readable anonymous segment last seen. Nearly every block lies in it. */
static Addr plain_start, plain_end;

typedef struct {
   Addr start, end;
   Bool whole;
} Range;

static HT_VECTOR(Range) shared; /* and writable */
static SizeT whole_szB;

static Bool is_on_disk(const HChar* line)
{
   const HChar* path = VG_(strchr)(line, '/');
   return path && !VG_STREQN(5, path, "/dev/") && !VG_STREQN(7, path, "/memfd:") &&
          !VG_STREQN(5, path, "/SYSV");
}

/* A line starts as `7f01a000-7f01c000 rw-s`. */
static void note_if_shared(const HChar* line)
{
   HChar* rest;
   const Addr start = VG_(strtoull16)(line, &rest), end = VG_(strtoull16)(rest + 1, &rest);
   if (rest[2] != 'w' || rest[4] != 's')
      return;
   const Bool whole =
      end - start <= SMALL_FILE_SZB && whole_szB < SMALL_FILES_SZB && is_on_disk(rest);
   whole_szB += whole ? end - start : 0;
   *ht_push(shared) = (Range){start, end, whole};
}

static void find_shared(void)
{
   HChar text[4096], line[128];
   SizeT length = 0;
   shared.n = whole_szB = 0;
   const Int file = ht_process_open("maps");
   if (file < 0)
      return;
   for (Int szB; (szB = ht_call(__NR_read, file, text, sizeof text)) > 0;)
      for (Int i = 0; i < szB; i++)
         if (text[i] == '\n') {
            line[length] = '\0';
            note_if_shared(line);
            length = 0;
         } else if (length < sizeof line - 1) {
            line[length++] = text[i];
         }
   ht_call(__NR_close, file);
}

/* The program never runs while the tool does. */
const char* ht_memory_hold(void)
{
   return NULL;
}

void ht_memory_open(void)
{
   ht_client_restore_fault_handler();
   find_shared();
   page_map = ht_process_open("pagemap");
   plain_start = plain_end = 0;
   went_by_residence = False;
}

void ht_memory_close(void)
{
   if (page_map >= 0)
      ht_call(__NR_close, page_map);
   page_map = -1;
}

static Bool has_nothing_in_swap(void)
{
   HChar status[4096] = "";
   Int file = ht_process_open("status");
   if (file < 0)
      return False;
   ht_call(__NR_read, file, status, sizeof status - 1);
   ht_call(__NR_close, file);
   const HChar* line = VG_(strstr)(status, "\nVmSwap:");
   return line && VG_(strtoll10)(line + sizeof "\nVmSwap:" - 1, NULL) == 0;
}

bool ht_memory_may_miss_swapped(void)
{
   return went_by_residence && !has_nothing_in_swap();
}

/*--- What can be read ---*/

static Bool may_read(const NSegment* segment)
{
   if (!segment || !segment->hasR || !(segment->kind & (SkAnonC | SkFileC | SkShmC)))
      return False;
   if (segment->kind == SkAnonC) {
      plain_start = segment->start;
      plain_end = segment->end + 1;
   }
   return !ht_is_device(segment);
}

static Bool is_plain(Addr start, Addr end)
{
   return plain_start <= start && start <= end && end <= plain_end;
}

/*--- What was touched ---*/

static Bool ask_page_map(Addr first_page, SizeT count, UChar* touched)
{
   static uint64_t entries[PAGES_AT_ONCE];
   if (ht_page_map_read(page_map, first_page, count, entries) != count)
      return False;
   for (SizeT i = 0; i < count; i++)
      touched[i] = ht_page_was_touched(entries[i]);
   return True;
}

bool ht_memory_residence(uintptr_t first_page, size_t n_pages, uint8_t* present)
{
   return ht_call(__NR_mincore, first_page, n_pages * VKI_PAGE_SIZE, present) == 0;
}

/* Sets the lowest bit of a byte for each page that the program may have written. */
static void find_touched(Addr first_page, SizeT count, UChar* touched)
{
   if (ask_page_map(first_page, count, touched))
      return;
   if (!ht_memory_residence(first_page, count, touched))
      VG_(memset)(touched, 1, count);
   else
      went_by_residence = True;
}

static void add_shared(Addr first_page, SizeT count, UChar* touched)
{
   static UChar in_memory[PAGES_AT_ONCE];
   for (const Range* range = shared.at; range < shared.at + shared.n; range++) {
      const Addr start = VG_MAX(range->start, first_page);
      const Addr end = VG_MIN(range->end, first_page + count * VKI_PAGE_SIZE);
      if (start >= end)
         continue;
      if (!range->whole && ht_call(__NR_mincore, start, end - start, in_memory) < 0)
         continue;
      for (SizeT i = 0; i < (end - start) / VKI_PAGE_SIZE; i++)
         touched[(start - first_page) / VKI_PAGE_SIZE + i] |= range->whole || in_memory[i] & 1;
   }
}

/* Page by page, so that one that faults hides no other. */
static void visit_copies(Addr start, Addr end, HtWordsVisitor* visit)
{
   static uintptr_t words[HT_LARGEST_PAGE_SZB / sizeof(uintptr_t)];
   while (start < end) {
      const SizeT szB = VG_MIN(end - start, VKI_PAGE_SIZE - start % VKI_PAGE_SIZE);
      if (ht_client_copy(words, (const void*)start, szB))
         visit(words, szB / sizeof *words, start);
      start += szB;
   }
}

static void visit_touched(Addr start, Addr end, HtWordsVisitor* visit)
{
   static UChar touched[PAGES_AT_ONCE];
   while (start < end) {
      Addr page = VG_PGROUNDDN(start);
      SizeT count = VG_MIN((end - page - 1) / VKI_PAGE_SIZE + 1, PAGES_AT_ONCE);
      find_touched(page, count, touched);
      add_shared(page, count, touched);
      for (SizeT i = 0; i < count; i++, start = page) {
         page += VKI_PAGE_SIZE;
         if (touched[i] & 1)
            visit_copies(start, VG_MIN(page, end), visit);
      }
   }
}

void ht_memory_visit(uintptr_t start, uintptr_t end, HtWordsVisitor* visit)
{
   start = VG_ROUNDUP(start, sizeof(Addr));
   end = VG_ROUNDDN(end, sizeof(Addr));
   if (HT_LIKELY(end - start < WORTH_ASKING_SZB && is_plain(start, end))) {
      visit_copies(start, end, visit);
      return;
   }
   while (start < end) {
      const NSegment* segment = VG_(am_find_nsegment)(start);
      Addr last = segment ? segment->end : start | (VKI_PAGE_SIZE - 1);
      Addr stop = VG_MIN(last, end - 1) + 1;
      if (may_read(segment)) {
         if (segment->kind == SkAnonC && stop - start < WORTH_ASKING_SZB)
            visit_copies(start, stop, visit);
         else
            visit_touched(start, stop, visit);
      }
      start = stop;
   }
}

/*--- Regions ---*/

bool ht_memory_region_at(uintptr_t address, HtRegion* region)
{
   const NSegment* segment = VG_(am_find_nsegment)(address);
   if (!segment || !(segment->kind & (SkAnonC | SkFileC | SkShmC)))
      return false;
   const Bool is_file = segment->kind == SkFileC;
   /* Pages of the heap that the program once mapped over have lost isCH. */
   *region = (HtRegion){.start = segment->start,
                        .end = segment->end + 1,
                        .readable = segment->hasR,
                        .writable = segment->hasW,
                        .executable = segment->hasX,
                        .is_heap = segment->isCH || ht_heap_owns(segment->start),
                        .is_file = is_file,
                        .offset = segment->offset,
                        .path = is_file ? VG_(am_get_filename)(segment) : NULL};
   return true;
}

void ht_memory_each_region(void (*visit)(const HtRegion* region))
{
   Int count;
   Addr* starts = VG_(get_segment_starts)(SkAnonC | SkFileC | SkShmC, &count);
   HtRegion region;
   for (Int i = 0; i < count; i++)
      if (ht_memory_region_at(starts[i], &region))
         visit(&region);
   ht_free(starts);
}
