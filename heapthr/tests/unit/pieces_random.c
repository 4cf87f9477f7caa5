/* Random pieces, right and wrong, in a small address space that holds two chunks. After each step,
 * the reference paints every piece over an array of bytes, larger ones first, and each site must
 * hold just the bytes that show its colour. The peaks must be those of the states between steps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/pieces.h"

#include <stdio.h>
#include <stdlib.h>

enum {
   BASE = 4096,
   REGION_szB = 64,
   N_REGIONS = 3,
   N_CHUNKS = 2,
   N_POOLS = 3,
   N_THREADS = 3,
   MOST_PIECES = 400,
   MOST_SITES = 200
};

static HtPool pools[N_POOLS] = {{.nests = true}};
static uint32_t chunk_sites[N_CHUNKS];
static uint64_t peak, thread_peaks[N_THREADS];

static unsigned below(unsigned limit)
{
   return (unsigned)rand() % limit;
}

static uint32_t site_of(const HtThread* thread)
{
   return ht_site_for(thread->record->id, below(4), 0, 1);
}

static size_t list_pieces(HtPiece** list)
{
   size_t count = 0;
   for (int i = 0; i < N_POOLS; i++)
      for (HtPiece* piece = pools[i].newest; piece; piece = piece->older)
         list[count++] = piece;
   return count;
}

static int depth_of(const HtPiece* piece)
{
   return piece ? 1 + depth_of(piece->outer) : 0;
}

/* Of two with the same bytes, either may be the inner one. */
static int larger_first(const void* a, const void* b)
{
   const HtPiece *first = *(HtPiece*const*)a, *second = *(HtPiece*const*)b;
   return first->range.szB != second->range.szB ? (int)second->range.szB - (int)first->range.szB
                                                : depth_of(first) - depth_of(second);
}

static void check_figures(const uint32_t* colours)
{
   uint64_t by_site[MOST_SITES] = {0}, by_thread[N_THREADS] = {0}, total = 0;
   for (int i = 0; i < N_REGIONS * REGION_szB; i++) {
      if (ht_is_counted(colours[i])) {
         by_site[colours[i]]++;
         by_thread[ht_site(colours[i])->record]++;
         total++;
      }
   }
   for (uint32_t site = 0; site < ht_site_count(); site++)
      ht_assert(ht_site_counts(site).of[HT_LIVE_BYTES] == by_site[site]);
   peak = total > peak ? total : peak;
   ht_assert(ht_peak_bytes() == peak && ht_timeline.high == peak);
   for (uint32_t i = 0; i < N_THREADS; i++) {
      thread_peaks[i] = by_thread[i] > thread_peaks[i] ? by_thread[i] : thread_peaks[i];
      ht_assert(ht_record(i)->peak_bytes == thread_peaks[i]);
   }
   ht_counts_check();
}

static void check(void)
{
   HtPiece* pieces[MOST_PIECES];
   HtPiece* painter[N_REGIONS * REGION_szB] = {0};
   uint32_t colours[N_REGIONS * REGION_szB] = {0};
   for (int i = 0; i < N_CHUNKS * REGION_szB; i++)
      colours[i] = chunk_sites[i / REGION_szB];

   const size_t count = list_pieces(pieces);
   size_t n_placed = 0;
   qsort(pieces, count, sizeof *pieces, larger_first);
   for (size_t i = 0; i < count; i++) {
      const size_t start = pieces[i]->range.start - BASE;
      const HtPiece* beneath = painter[start];
      for (size_t at = start; at < start + pieces[i]->range.szB; at++) {
         ht_assert(painter[at] == beneath);
         painter[at] = pieces[i];
         colours[at] = pieces[i]->site;
      }
      n_placed += pieces[i]->range.szB > 0;
      ht_assert(ht_piece_of_pool(pieces[i]->pool, start + BASE)->range.start == start + BASE);
   }
   for (uintptr_t i = 0; i < N_REGIONS * REGION_szB; i++) {
      const HtPiece* found = ht_piece_around(BASE + i);
      ht_assert((found && found->pool ? found : NULL) == painter[i]);
   }
   for (uintptr_t i = 0; i < N_CHUNKS; i++)
      n_placed += ht_chunk_at(BASE + i * REGION_szB) != NULL;
   ht_assert(ht_pieces_number() == n_placed);
   check_figures(colours);
}

/* Half of the time, it is near where `old` is. */
static HtPlace random_place(const HtThread* thread, const HtPiece* old)
{
   const unsigned at =
      old && below(2) ? (unsigned)(old->range.start - BASE) : below(N_REGIONS * REGION_szB / 4) * 4;
   const unsigned region = at / REGION_szB, room_szB = REGION_szB - at % REGION_szB;
   HtPlace place = {BASE + at, below(below(4) ? 3 : 17) * 4, site_of(thread), {0, 0, 0}};
   place.szB = place.szB < room_szB ? place.szB : room_szB;
   if (region < N_CHUNKS) {
      place.chunk.start = BASE + region * REGION_szB;
      place.chunk.szB = REGION_szB;
      place.chunk.site = chunk_sites[region];
   }
   return place;
}

static void put(HtThread* thread, HtPool* pool, HtPiece* piece)
{
   const HtPlace place = random_place(thread, piece);
   for (HtPiece* other; (other = ht_piece_in_the_way(pool, &place, piece)); check())
      ht_piece_loosen(thread, other);
   if (piece)
      ht_piece_resize(thread, piece, &place);
   else
      ht_piece_allocate(thread, pool, &place);
}

static void step(void)
{
   HtPiece* pieces[MOST_PIECES];
   const size_t count = list_pieces(pieces);
   HtThread* thread = &ht_threads[below(N_THREADS)];
   HtPiece* piece = count ? pieces[below((unsigned)count)] : NULL;
   const unsigned region = below(N_CHUNKS);
   HtPiece* chunk = ht_chunk_at(BASE + region * REGION_szB);
   if (below(60) >= count)
      put(thread, &pools[below(N_POOLS)], NULL);
   else if (below(2))
      put(thread, piece->pool, piece);
   else if (chunk && below(20) == 0)
      ht_chunk_resize(thread, chunk, REGION_szB, chunk_sites[region] = site_of(thread));
   else
      ht_piece_free(thread, piece);
}

int main(int argc, char** argv)
{
   srand(argc > 1 ? (unsigned)atoi(argv[1]) : 1);
   ht_sites_init();
   ht_threads_init(N_THREADS, N_THREADS);
   for (int i = 0; i < N_THREADS; i++)
      ht_thread_start(&ht_threads[i], i ? ht_threads : NULL, 0);
   for (uintptr_t i = 0; i < N_CHUNKS; i++) {
      chunk_sites[i] = site_of(&ht_threads[i]);
      ht_account_allocate(&ht_threads[i], chunk_sites[i], BASE + i * REGION_szB, REGION_szB);
   }
   for (int i = 0; i < 1000; i++) {
      check();
      step();
   }
   puts("pieces agree");
   return 0;
}
