/* A forest of sets of ranges: each piece has the set of those right inside it.
 *
 * A change first takes bytes from sites and then gives bytes to sites, so that it can't make a peak
 * that the program never had.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/pieces.h"

#include "engine/model/accounting.h"

enum { PIECES_PER_BATCH = 1024 };

/* Holds the outermost pieces and chunks. */
static HtPiece world = {.range = {.szB = SIZE_MAX}, .site = HT_UNCOUNTED};
static HtPiece* spare; /* records, listed by `older` */
static uint64_t chunks_szB, peak_outside_chunks;

static HtPiece* new_record(HtPool* pool)
{
   if (!spare) {
      spare = ht_alloc("ht.pieces", PIECES_PER_BATCH * sizeof *spare);
      for (int i = 1; i < PIECES_PER_BATCH; i++)
         spare[i - 1].older = &spare[i];
   }
   HtPiece* piece = spare;
   spare = piece->older;
   *piece = (HtPiece){.pool = pool};
   return piece;
}

static void drop_record(HtPiece* piece)
{
   piece->older = spare;
   spare = piece;
}

/*--- A pool's pieces by address. Few pools are asked for that, so the others don't pay for it.
 * ---*/

typedef struct HtPoolEntry {
   HtRange start; /* its size is 0 */
   HtPiece* piece;
} Entry;

static void drop_entry(HtPiece* piece)
{
   if (!piece->entry)
      return;
   ht_ranges_remove(&piece->pool->by_start, &piece->entry->start);
   ht_free(piece->entry);
   piece->entry = NULL;
}

static void update_entry(HtPiece* piece)
{
   if (!piece->pool->is_ordered)
      return;
   drop_entry(piece);
   piece->entry = ht_alloc("ht.pieces.order", sizeof(Entry));
   *piece->entry = (Entry){{.start = piece->range.start}, piece};
   ht_ranges_add(&piece->pool->by_start, &piece->entry->start);
}

HtPiece* ht_pool_first_from(HtPool* pool, uintptr_t address)
{
   if (!pool->is_ordered) {
      pool->is_ordered = true;
      for (HtPiece* piece = pool->newest; piece; piece = piece->older)
         update_entry(piece);
   }
   const Entry* entry = (Entry*)ht_ranges_from(&pool->by_start, address);
   return entry ? entry->piece : NULL;
}

/*--- Places ---*/

static HtPiece* first_inside(HtPiece* outer, uintptr_t start, uintptr_t end)
{
   return (HtPiece*)ht_ranges_first_in(&outer->inner, start, end);
}

static uintptr_t end_of(const HtPiece* piece)
{
   return ht_range_end(&piece->range);
}

static bool lies_within(const HtPiece* piece, uintptr_t start, uintptr_t end)
{
   return start <= piece->range.start && end_of(piece) <= end;
}

static bool may_hold(const HtPiece* piece, const HtPool* pool, const HtPlace* place)
{
   return piece->range.start <= place->start && place->start + place->szB <= end_of(piece) &&
          (piece->pool != pool || (pool->nests && place->szB < piece->range.szB));
}

static HtPiece* holder_of(const HtPool* pool, const HtPlace* place, const HtPiece* moving)
{
   for (HtPiece *outer = &world, *next;; outer = next) {
      next = first_inside(outer, place->start, place->start + 1);
      if (!next || next == moving || !may_hold(next, pool, place))
         return outer;
   }
}

/* The piece right inside `outer` that has bytes on both sides of `edge`, or NULL. */
static HtPiece* astride(HtPiece* outer, uintptr_t edge)
{
   HtPiece* piece = first_inside(outer, edge, edge + 1);
   return piece && piece->range.start < edge ? piece : NULL;
}

static bool is_outside_of(const HtPiece* outer, const HtPiece* piece)
{
   while (piece && piece != outer)
      piece = piece->outer;
   return piece != NULL;
}

HtPiece* ht_piece_in_the_way(const HtPool* pool, const HtPlace* place, const HtPiece* moving)
{
   const uintptr_t start = place->start, end = start + place->szB;
   if (place->szB == 0)
      return NULL;
   HtPiece* outer = holder_of(pool, place, moving);
   HT_EACH_RANGE_IN(range, &outer->inner, start, end)
   {
      HtPiece* piece = (HtPiece*)range;
      if (piece == moving) {
         HtPiece* cut = astride(piece, start);
         if (cut || (cut = astride(piece, end)))
            return cut;
      } else if (piece->pool == pool || !lies_within(piece, start, end) ||
                 is_outside_of(piece, moving)) {
         return piece;
      }
   }
   return NULL;
}

static void put_into(HtPiece* outer, HtPiece* piece)
{
   piece->outer = outer;
   ht_ranges_add(&outer->inner, &piece->range);
}

static void move_pieces(HtPiece* from, HtPiece* to, uintptr_t start, uintptr_t end)
{
   for (HtPiece* piece; (piece = first_inside(from, start, end));) {
      ht_ranges_remove(&from->inner, &piece->range);
      put_into(to, piece);
   }
}

static void enter_chunk(const HtPlace* place)
{
   if (!place->chunk.start || ht_chunk_at(place->chunk.start))
      return;
   HtPiece* chunk = new_record(NULL);
   chunk->range = (HtRange){.start = place->chunk.start, .szB = place->chunk.szB};
   chunk->site = place->chunk.site;
   chunks_szB += chunk->range.szB;
   put_into(&world, chunk);
}

static void leave_chunk_if_empty(HtPiece* chunk)
{
   if (chunk == &world || chunk->pool || chunk->inner.root)
      return;
   chunks_szB -= chunk->range.szB;
   ht_ranges_remove(&world.inner, &chunk->range);
   drop_record(chunk);
}

/*--- Changes ---*/

static HtBlockRun run_of(const HtPiece* piece)
{
   return (HtBlockRun){1, piece->range.szB, piece->inner.szB};
}

/* Bytes that an outer piece is yet to get back. */
typedef struct {
   HtPiece* outer;
   size_t szB;
} Debt;

/* Counts the free, and takes the piece out. It keeps the inner pieces in [start, end). */
static Debt lift(HtThread* freer, HtPiece* piece, uintptr_t start, uintptr_t end)
{
   HtPiece* outer = piece->outer;
   ht_account_free_run(freer, piece->site, piece->range.start, run_of(piece));
   if (!outer) {
      ht_ranges_remove(&piece->pool->loose, &piece->range);
      return (Debt){&world, 0};
   }
   const size_t taken_szB = outer->inner.szB;
   ht_ranges_remove(&outer->inner, &piece->range);
   move_pieces(piece, outer, 0, start);
   move_pieces(piece, outer, end, UINTPTR_MAX);
   piece->outer = NULL;
   return (Debt){outer, taken_szB - outer->inner.szB};
}

static void settle(Debt debt)
{
   ht_account_adjust(debt.outer->site, (int64_t)debt.szB);
   leave_chunk_if_empty(debt.outer);
}

/* Takes `szB` live bytes from `outer`'s site, and returns what is left of the debt. If that site is
 * the one that is owed bytes, the two cancel first, since it may not have enough to give. */
static Debt take(const HtPiece* outer, size_t szB, Debt debt)
{
   if (outer->site == debt.outer->site) {
      const size_t offset_szB = szB < debt.szB ? szB : debt.szB;
      szB -= offset_szB;
      debt.szB -= offset_szB;
   }
   ht_account_adjust(outer->site, -(int64_t)szB);
   return debt;
}

static void set_down(HtThread* thread, HtPiece* piece, const HtPlace* place, Debt debt)
{
   piece->range = (HtRange){.start = place->start, .szB = place->szB};
   piece->site = place->site;
   update_entry(piece);
   if (place->szB == 0) {
      ht_ranges_add(&piece->pool->loose, &piece->range);
   } else {
      enter_chunk(place);
      HtPiece* outer = holder_of(piece->pool, place, NULL);
      const size_t taken_szB = outer->inner.szB;
      move_pieces(outer, piece, place->start, end_of(piece));
      put_into(outer, piece);
      debt = take(outer, outer->inner.szB - taken_szB, debt);
   }
   settle(debt);
   ht_account_allocate_run(thread, piece->site, place->start, run_of(piece));
   if (world.inner.szB - chunks_szB > peak_outside_chunks)
      peak_outside_chunks = world.inner.szB - chunks_szB;
}

HtPiece* ht_piece_allocate(HtThread* thread, HtPool* pool, const HtPlace* place)
{
   HtPiece* piece = new_record(pool);
   piece->older = pool->newest;
   if (pool->newest)
      pool->newest->newer = piece;
   pool->newest = piece;
   set_down(thread, piece, place, (Debt){&world, 0});
   return piece;
}

void ht_piece_resize(HtThread* thread, HtPiece* piece, const HtPlace* place)
{
   const uintptr_t start = place->szB ? place->start : 0;
   set_down(thread, piece, place, lift(thread, piece, start, start + place->szB));
}

void ht_piece_free(HtThread* freer, HtPiece* piece)
{
   settle(lift(freer, piece, 0, 0));
   if (piece->older)
      piece->older->newer = piece->newer;
   *(piece->newer ? &piece->newer->older : &piece->pool->newest) = piece->older;
   drop_entry(piece);
   drop_record(piece);
}

void ht_piece_loosen(HtThread* freer, HtPiece* piece)
{
   /* One will do for each address, or an arena that never frees its pieces would pile them up. */
   if (ht_ranges_at(&piece->pool->loose, piece->range.start)) {
      ht_piece_free(freer, piece);
      return;
   }
   settle(lift(freer, piece, 0, 0));
   piece->range.szB = 0;
   piece->site = HT_UNCOUNTED;
   ht_ranges_add(&piece->pool->loose, &piece->range);
}

void ht_chunk_resize(HtThread* thread, HtPiece* chunk, size_t szB, HtSiteId site)
{
   ht_account_free_run(thread, chunk->site, chunk->range.start, run_of(chunk));
   ht_ranges_remove(&world.inner, &chunk->range);
   chunks_szB = chunks_szB - chunk->range.szB + szB;
   chunk->range.szB = szB;
   chunk->site = site;
   put_into(&world, chunk);
   ht_account_allocate_run(thread, site, chunk->range.start, run_of(chunk));
}

void ht_piece_retag(HtPiece* piece, HtTag tag)
{
   piece->site = ht_account_retag_run(piece->site, tag, piece->range.start, run_of(piece));
}

uint64_t ht_pieces_peak_outside_chunks(void)
{
   return peak_outside_chunks;
}

/*--- Lookups ---*/

HtPiece* ht_piece_around(uintptr_t address)
{
   HtPiece* piece = &world;
   for (HtPiece* next; (next = first_inside(piece, address, address + 1));)
      piece = next;
   return piece == &world ? NULL : piece;
}

HtPiece* ht_piece_at(uintptr_t start)
{
   HtPiece* piece = ht_piece_around(start);
   return piece && piece->range.start == start ? piece : NULL;
}

HtPiece* ht_piece_of_pool(HtPool* pool, uintptr_t start)
{
   for (HtPiece* piece = ht_piece_at(start); piece && piece->range.start == start;
        piece = piece->outer)
      if (piece->pool == pool)
         return piece;
   return (HtPiece*)ht_ranges_at(&pool->loose, start);
}

HtPiece* ht_piece_first_in(uintptr_t start, uintptr_t end)
{
   HT_EACH_RANGE_IN(range, &world.inner, start, end)
   {
      HtPiece* piece = (HtPiece*)range;
      if (piece->pool || (piece = first_inside(piece, start, end)))
         return piece;
   }
   return NULL;
}

HtPiece* ht_chunk_at(uintptr_t start)
{
   HtPiece* piece = (HtPiece*)ht_ranges_at(&world.inner, start);
   return piece && !piece->pool ? piece : NULL;
}

/* Nesting can be as deep as the program likes, so this walk doesn't recurse. */
void ht_pieces_each(void (*visit)(HtPiece* piece, void* context), void* context)
{
   uintptr_t from = 0;
   for (HtPiece* outer = &world; outer;) {
      HtPiece* piece = first_inside(outer, from, UINTPTR_MAX);
      if (piece) {
         visit(piece, context);
         outer = piece;
      } else {
         from = end_of(outer);
         outer = outer->outer;
      }
   }
}

static void give_number(HtPiece* piece, void* count)
{
   piece->number = (uint32_t)(*(size_t*)count)++;
}

size_t ht_pieces_number(void)
{
   size_t count = 0;
   ht_pieces_each(give_number, &count);
   return count;
}
