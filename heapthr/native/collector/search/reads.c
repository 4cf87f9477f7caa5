/* The kernel does the copying, so no read can fault. A system call for each block would take most
 * of a search's time, so the pages of small blocks are cached.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/search/reads.h"

#include "engine/host/process.h"
#include "native/collector/search/touched.h"

#include <string.h>
#include <sys/uio.h>

/* A piece never spans two pages. */
enum { PIECE_szB = 4096, N_CACHED = 1 << 15, MOST_PIECES_AT_ONCE = 16 };
enum { WORD_szB = sizeof(uintptr_t) };

/* A tag is a piece's address, plus one of these. */
enum { IS_COPIED = 1, IS_ABSENT = 2 };

static int reader; /* the thread to read through; 0 outside a search */
static uintptr_t* tags;
static char* cached;

static size_t copy(void* to, uintptr_t from, size_t szB)
{
   const ssize_t done = process_vm_readv(reader ?: ht_process_pid(), &(struct iovec){to, szB}, 1,
                                         &(struct iovec){(void*)from, szB}, 1, 0);
   return done < 0 ? 0 : (size_t)done;
}

void ht_reads_open(int lwp)
{
   reader = lwp;
   tags = ht_alloc("ht.search.tags", N_CACHED * sizeof *tags);
   cached = ht_realloc("ht.search.cached", NULL, (size_t)N_CACHED * PIECE_szB);
   ht_touched_open(lwp);
}

void ht_reads_close(void)
{
   ht_touched_close();
   ht_free(cached);
   ht_free(tags);
   reader = 0;
}

/* The copy of the byte at `address`, or NULL if its page is untouched or can't be read. It lasts
 * until the next call. */
static inline const char* cached_at(uintptr_t address)
{
   const uintptr_t piece = address / PIECE_szB * PIECE_szB;
   const size_t place = address / PIECE_szB % N_CACHED;
   char* bytes = cached + place * PIECE_szB;
   if (HT_UNLIKELY(tags[place] != piece + IS_COPIED && tags[place] != piece + IS_ABSENT)) {
      const HtKernelRegion* region = ht_regions_at(piece);
      const bool is_copied = region && region->readable && ht_is_touched(piece) &&
                             copy(bytes, piece, PIECE_szB) == PIECE_szB;
      tags[place] = piece + (is_copied ? IS_COPIED : IS_ABSENT);
   }
   return tags[place] & IS_COPIED ? bytes + address % PIECE_szB : NULL;
}

/* Of what is untouched, only an object's own bytes are worth reading: its header, and vtables. */
static bool read_in_piece(char* to, uintptr_t from, size_t szB)
{
   const char* bytes = cached_at(from);
   if (bytes) {
      memcpy(to, bytes, szB);
      return true;
   }
   const HtKernelRegion* region = ht_regions_at(from);
   return region && region->readable && region->name[0] == '/' && !region->shared &&
          copy(to, from, szB) == szB;
}

bool ht_memory_read(void* to, uintptr_t from, size_t szB)
{
   if (!reader)
      return copy(to, from, szB) == szB;
   for (size_t done = 0, step; done < szB; done += step) {
      step = HT_MIN(szB - done, PIECE_szB - (from + done) % PIECE_szB);
      if (!read_in_piece((char*)to + done, from + done, step))
         return false;
   }
   return true;
}

static uintptr_t words[MOST_PIECES_AT_ONCE * PIECE_szB / WORD_szB];

/* Whole pieces are seldom read twice, and pass the cache by. Returns how far it has come. */
static uintptr_t visit_whole_pieces(uintptr_t start, uintptr_t end, HtWordsVisitor* visit)
{
   const HtKernelRegion* region = ht_maps_from(&ht_regions, start);
   if (!region || region->start > start)
      return region ? region->start : end;
   end = HT_MIN(end, region->end);
   if (!region->readable)
      return end;
   size_t szB = 0;
   while (szB < sizeof words && start + szB < end && ht_is_touched(start + szB))
      szB += PIECE_szB;
   if (szB == 0)
      return region->shared ? start + PIECE_szB : ht_touched_skip(start + PIECE_szB, end);
   const size_t done_szB = copy(words, start, szB);
   visit(words, done_szB / WORD_szB, start);
   return start + (done_szB ?: PIECE_szB);
}

/* The visitor gets its own copy, since its reads may change the cache. */
void ht_memory_visit(uintptr_t start, uintptr_t end, HtWordsVisitor* visit)
{
   start = (start + WORD_szB - 1) / WORD_szB * WORD_szB;
   end = end / WORD_szB * WORD_szB;
   while (start < end) {
      const size_t szB = HT_MIN(end - start, PIECE_szB - start % PIECE_szB);
      if (szB == PIECE_szB) {
         start = visit_whole_pieces(start, end / PIECE_szB * PIECE_szB, visit);
         continue;
      }
      const char* bytes = cached_at(start);
      if (bytes)
         visit(memcpy(words, bytes, szB), szB / WORD_szB, start);
      start += szB;
   }
}
