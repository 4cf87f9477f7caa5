/* Valgrind's table of segments says what may be read, and the kernel's page map what was ever
 * touched. An untouched page holds zeros or a file's bytes, and so no pointer to a block. Only a
 * shared mapping can have touched pages that the page map lacks: after a fork, or once they have
 * been written back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/memory.h"

#include "tool/compat.h"
#include "engine/model/containers.h"
#include "engine/host/port.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcsetjmp.h"
#include "pub_tool_libcsignal.h"
#include "pub_tool_hashtable.h"
#include "pub_tool_signals.h"

/* Less anonymous memory than this is read unasked: that is quicker, and makes no page real. */
#define WORTH_ASKING_SZB (64 * 1024)
/* Of shared mappings, what the kernel has in memory is read. Small files are read whole, up to a
 * total, since their pages may have been written back. */
#define SMALL_FILE_SZB (1024 * 1024)
#define SMALL_FILES_SZB (16 * SMALL_FILE_SZB)
#define PAGES_AT_ONCE 4096

#define PAGE_IS_PRESENT (1ULL << 63)
#define PAGE_IS_SWAPPED (1ULL << 62)
#define PAGE_IS_GUARD (1ULL << 58)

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
   const Int file = VG_(fd_open)("/proc/thread-self/maps", VKI_O_RDONLY, 0);
   if (file < 0)
      return;
   for (Int szB; (szB = VG_(read)(file, text, sizeof text)) > 0;)
      for (Int i = 0; i < szB; i++)
         if (text[i] == '\n') {
            line[length] = '\0';
            note_if_shared(line);
            length = 0;
         } else if (length < sizeof line - 1) {
            line[length++] = text[i];
         }
   VG_(close)(file);
}

void ht_memory_open(void)
{
   find_shared();
   /* /proc/self has no memory once the main thread has ended. */
   page_map = VG_(fd_open)("/proc/thread-self/pagemap", VKI_O_RDONLY, 0);
   plain_start = plain_end = 0;
   went_by_residence = False;
}

void ht_memory_close(void)
{
   if (page_map >= 0)
      VG_(close)(page_map);
   page_map = -1;
}

static Bool has_nothing_in_swap(void)
{
   HChar status[4096] = "";
   Int file = VG_(fd_open)("/proc/thread-self/status", VKI_O_RDONLY, 0);
   if (file < 0)
      return False;
   VG_(read)(file, status, sizeof status - 1);
   VG_(close)(file);
   const HChar* line = VG_(strstr)(status, "\nVmSwap:");
   return line && VG_(strtoll10)(line + sizeof "\nVmSwap:" - 1, NULL) == 0;
}

Bool ht_memory_may_miss_swapped(void)
{
   return went_by_residence && !has_nothing_in_swap();
}

/*--- What can be read ---*/

static VG_MINIMAL_JMP_BUF(after_fault);

static void catch_fault(Int signal, Addr address)
{
   vki_sigset_t blocked;
   VG_(sigprocmask)(VKI_SIG_SETMASK, NULL, &blocked);
   VG_(sigdelset)(&blocked, signal);
   VG_(sigprocmask)(VKI_SIG_SETMASK, &blocked, NULL);
   VG_MINIMAL_LONGJMP(after_fault);
}

/* A mapping can reach past its file's end, where a read raises SIGBUS. */
static __attribute__((noinline)) Bool survives_read(Addr address)
{
   fault_catcher_t earlier = VG_(set_fault_catcher)(catch_fault);
   volatile Bool survived = False;
   if (VG_MINIMAL_SETJMP(after_fault) == 0) {
      (void)*(const volatile UChar*)address;
      survived = True;
   }
   VG_(set_fault_catcher)(earlier);
   return survived;
}

/* Reading a device can hang, or act on it. */
static Bool is_device(const NSegment* segment)
{
   if (segment->kind != SkFileC || !(VKI_S_ISCHR(segment->mode) || VKI_S_ISBLK(segment->mode)))
      return False;
   const HChar* path = VG_(am_get_filename)(segment);
   return !path || !VG_STREQ(path, "/dev/zero");
}

static Bool may_read(const NSegment* segment)
{
   if (!segment || !segment->hasR || !(segment->kind & (SkAnonC | SkFileC | SkShmC)))
      return False;
   if (segment->kind == SkAnonC) {
      plain_start = segment->start;
      plain_end = segment->end + 1;
   }
   return !is_device(segment);
}

static Bool is_plain(Addr start, Addr end)
{
   return plain_start <= start && start <= end && end <= plain_end;
}

Bool ht_memory_is_readable(Addr start, SizeT szB)
{
   if (is_plain(start, start + szB))
      return True;
   for (Addr page = VG_PGROUNDDN(start); page < start + szB; page += VKI_PAGE_SIZE)
      if (!may_read(VG_(am_find_nsegment)(page)) || !survives_read(page))
         return False;
   return start + szB >= start;
}

/*--- What was touched ---*/

static Bool ask_page_map(Addr first_page, SizeT count, UChar* touched)
{
   static ULong entries[PAGES_AT_ONCE];
   Int szB = count * sizeof(ULong);
   Off64T offset = (Off64T)(first_page / VKI_PAGE_SIZE) * sizeof(ULong);
   if (page_map < 0 || VG_(lseek)(page_map, offset, VKI_SEEK_SET) != offset ||
       VG_(read)(page_map, entries, szB) != szB)
      return False;
   for (SizeT i = 0; i < count; i++)
      touched[i] =
         (entries[i] & (PAGE_IS_PRESENT | PAGE_IS_SWAPPED)) && !(entries[i] & PAGE_IS_GUARD);
   return True;
}

/* Sets the lowest bit of a byte for each page that the program may have written. */
static void find_touched(Addr first_page, SizeT count, UChar* touched)
{
   if (ask_page_map(first_page, count, touched))
      return;
   if (sr_isError(ht_syscall(__NR_mincore, first_page, count * VKI_PAGE_SIZE, touched)))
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
      if (!range->whole && sr_isError(ht_syscall(__NR_mincore, start, end - start, in_memory)))
         continue;
      for (SizeT i = 0; i < (end - start) / VKI_PAGE_SIZE; i++)
         touched[(start - first_page) / VKI_PAGE_SIZE + i] |= range->whole || in_memory[i] & 1;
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
         if (touched[i] & 1 && survives_read(start))
            visit((const Addr*)start, (const Addr*)VG_MIN(page, end));
      }
   }
}

void ht_memory_visit(Addr start, Addr end, HtWordsVisitor* visit)
{
   start = VG_ROUNDUP(start, sizeof(Addr));
   end = VG_ROUNDDN(end, sizeof(Addr));
   if (HT_LIKELY(end - start < WORTH_ASKING_SZB && is_plain(start, end))) {
      visit((const Addr*)start, (const Addr*)end);
      return;
   }
   while (start < end) {
      const NSegment* segment = VG_(am_find_nsegment)(start);
      Addr last = segment ? segment->end : start | (VKI_PAGE_SIZE - 1);
      Addr stop = VG_MIN(last, end - 1) + 1;
      if (may_read(segment)) {
         if (segment->kind == SkAnonC && stop - start < WORTH_ASKING_SZB)
            visit((const Addr*)start, (const Addr*)stop);
         else
            visit_touched(start, stop, visit);
      }
      start = stop;
   }
}
