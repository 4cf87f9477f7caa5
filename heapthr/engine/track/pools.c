/* Each request is checked, and becomes changes to model/pieces. Where two annotations contradict
 * each other, the later one holds, since the usual fault is a free that wasn't annotated.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/pools.h"

#include "engine/base/format.h"
#include "engine/host/process.h"
#include "engine/model/notes.h"
#include "engine/model/pieces.h"
#include "engine/track/blocks.h"
#include "engine/track/mappings.h"
#include "engine/track/misuse.h"

typedef struct {
   HtRange anchor; /* the address by which the program names it */
   HtPool pieces;
   bool auto_free;
} Mempool;

static HtRanges mempools;
static HtPool malloclike = {.nests = true};

/* The request in hand. */
static HtSlot caller;
static const char* request_name;

static void warn(const char* format, ...) HT_PRINTF(1, 2);
static void warn(const char* format, ...)
{
   static HtMisuse misuse = {.plural = "wrong annotations"};
   char text[300];
   const HtStack stack = ht_track_stack(caller);
   if (ht_misuse_count(&misuse, stack)) {
      va_list arguments;
      va_start(arguments, format);
      char* explanation = ht_vformat(format, arguments);
      va_end(arguments);
      ht_message("Wrong annotation VALGRIND_%s in thread %u\n", request_name,
                 ht_threads[caller].record->number);
      ht_misuse_print(&misuse, stack, explanation);
      ht_free(explanation);
   }
   ht_format_into(
      text, sizeof text,
      "%'llu pool %s wrong, so the figures of pools may be too. The warnings in "
      "%s show where.",
      (unsigned long long)misuse.count, misuse.count == 1 ? "annotation was" : "annotations were",
      ht_process()->recorder == HT_VALGRIND ? "Valgrind's log" : "the recorder's messages");
   ht_note_set("wrong-annotation", text);
}

/*--- Pieces ---*/

static void end_piece(HtSlot slot, HtPiece* piece, void (*end)(HtThread*, HtPiece*))
{
   const HtBlock block = ht_piece_block(piece);
   ht_blocks_observe(slot, HT_FROM_POOL, &block, piece->birth, NULL);
   end(&ht_threads[slot], piece);
}

void ht_pools_memory_gone(HtSlot slot, uintptr_t start, size_t szB)
{
   for (HtPiece* piece; (piece = ht_piece_first_in(start, start + szB));)
      end_piece(slot, piece, ht_piece_loosen);
}

/* How much of the range is the program's own memory, and none of the heap's. */
static size_t mapped_part(uintptr_t start, size_t szB)
{
   size_t mapped_szB = 0;
   while (mapped_szB < szB) {
      HtRegion region;
      if (!ht_memory_region_at(start + mapped_szB, &region) || region.is_heap)
         return mapped_szB;
      mapped_szB = region.end - start;
   }
   return szB;
}

/* Finds the memory that a place lies in, and cuts the place down to it. */
static void fit(HtPlace* place)
{
   HtBlock chunk;
   size_t room_szB;
   if (ht_heap_find_around(place->start, &chunk)) {
      place->chunk.start = chunk.address;
      place->chunk.szB = chunk.szB;
      place->chunk.site = chunk.site;
      room_szB = chunk.address + chunk.szB - place->start;
   } else {
      room_szB = mapped_part(place->start, place->szB);
      ht_mappings_note_piece(place->start);
   }
   if (room_szB == 0)
      warn("The piece at %#zx is in no live block and no mapping. It is not counted.",
           (uintptr_t)place->start);
   else if (room_szB < place->szB)
      warn("The piece of %zu bytes at %#zx runs past the end of its %s. It counts as %zu bytes.",
           (size_t)place->szB, (uintptr_t)place->start, place->chunk.start ? "block" : "mapping",
           room_szB);
   place->szB = HT_MIN(place->szB, room_szB);
}

static bool is_auto_free(const HtPool* pool)
{
   return pool != &malloclike &&
          ((const Mempool*)((const char*)pool - offsetof(Mempool, pieces)))->auto_free;
}

static HtPlace place_for(const HtPool* pool, const HtPiece* old, uintptr_t start, size_t szB)
{
   HtPlace place = {.start = start, .szB = szB, .site = HT_UNCOUNTED};
   if (szB > 0)
      fit(&place);
   if (szB > 0 && place.szB == 0)
      return place;
   place.site = old && old->site == HT_FILTERED
                   ? HT_FILTERED
                   : ht_site_of_block(caller, ht_track_stack, place.szB);
   /* A piece that isn't counted is made loose, and so leaves its bytes with the chunk. That of an
    * auto-free pool is not, since it must know what lies inside it. */
   if (!ht_is_counted(place.site) && !is_auto_free(pool))
      place.szB = 0;
   return place;
}

/* Makes a new piece, or resizes `piece`. */
static void put(HtPool* pool, HtPiece* piece, uintptr_t start, size_t szB)
{
   const HtPlace place = place_for(pool, piece, start, szB);
   bool warned = false;
   for (HtPiece* other; (other = ht_piece_in_the_way(pool, &place, piece)); warned = true) {
      if (!warned)
         warn("The piece of %zu bytes at %#zx overlaps a live one of %zu bytes at %#zx, which now "
              "counts as freed.",
              szB, start, (size_t)other->range.szB, (uintptr_t)other->range.start);
      end_piece(caller, other, ht_piece_loosen);
   }
   const HtBlock new = {place.start, place.szB, place.site};
   if (piece) {
      const HtBlock old = ht_piece_block(piece);
      piece->birth = ht_blocks_observe(caller, HT_FROM_POOL, &old, piece->birth, &new);
      ht_piece_resize(&ht_threads[caller], piece, &place);
   } else {
      const uint64_t birth = ht_blocks_observe(caller, HT_FROM_POOL, NULL, 0, &new);
      ht_piece_allocate(&ht_threads[caller], pool, &place)->birth = birth;
   }
}

static HtPiece* piece_named(HtPool* pool, uintptr_t start)
{
   HtPiece* piece = ht_piece_of_pool(pool, start);
   if (!piece)
      warn("No live piece %sstarts at %#zx. The request is ignored.",
           pool == &malloclike ? "" : "of this pool ", start);
   return piece;
}

static void free_malloclike_inside(HtPiece* holder)
{
   uintptr_t from = 0;
   for (HtPiece* outer = holder; outer != holder->outer;) {
      HtPiece* piece = (HtPiece*)ht_ranges_first_in(&outer->inner, from, UINTPTR_MAX);
      if (!piece) {
         from = ht_range_end(&outer->range);
         outer = outer->outer;
      } else if (piece->pool == &malloclike) {
         end_piece(caller, piece, ht_piece_free);
      } else {
         outer = piece;
      }
   }
}

static void free_piece(HtPool* pool, uintptr_t start)
{
   HtPiece* piece = piece_named(pool, start);
   if (!piece)
      return;
   if (is_auto_free(pool) && piece->inner.root)
      free_malloclike_inside(piece);
   end_piece(caller, piece, ht_piece_free);
}

static void resize_in_place(uintptr_t start, size_t old_szB, size_t szB)
{
   HtPiece* piece = piece_named(&malloclike, start);
   if (!piece)
      return;
   if (szB == 0)
      warn("The new size is 0. The request is ignored.");
   else if (ht_is_counted(piece->site) && piece->range.szB != old_szB)
      warn("The piece at %#zx has %zu bytes, not %zu. The request is ignored.", start,
           (size_t)piece->range.szB, old_szB);
   else if (szB != old_szB)
      put(&malloclike, piece, start, szB);
}

static void change(HtPool* pool, uintptr_t old_start, uintptr_t start, size_t szB)
{
   HtPiece* piece = piece_named(pool, old_start);
   if (piece && (start != old_start || szB != piece->range.szB))
      put(pool, piece, start, szB);
}

/* The pool's piece that has bytes on both sides of `edge`, or NULL. */
static HtPiece* piece_astride(const HtPool* pool, uintptr_t edge)
{
   HtPiece* piece = ht_piece_around(edge);
   while (piece && (piece->pool != pool || piece->range.start == edge))
      piece = piece->outer;
   return piece;
}

static void trim(HtPool* pool, uintptr_t start, size_t szB)
{
   const uintptr_t end = start + HT_MIN(szB, UINTPTR_MAX - start);
   for (HtPiece* piece; (piece = ht_pool_first_from(pool, szB ? end : 0));)
      end_piece(caller, piece, ht_piece_free);
   for (HtPiece* piece; (piece = piece_astride(pool, start) ?: piece_astride(pool, end));) {
      const uintptr_t kept_start = HT_MAX(start, piece->range.start);
      put(pool, piece, kept_start, HT_MIN(end, ht_range_end(&piece->range)) - kept_start);
   }
   for (HtPiece* piece; (piece = ht_pool_first_from(pool, 0)) && piece->range.start < start;)
      end_piece(caller, piece, ht_piece_free);
}

/*--- Pools ---*/

static Mempool* mempool_at(uintptr_t anchor)
{
   return (Mempool*)ht_ranges_at(&mempools, anchor);
}

static void destroy(Mempool* mempool)
{
   while (mempool->pieces.newest)
      end_piece(caller, mempool->pieces.newest, ht_piece_free);
   ht_ranges_remove(&mempools, &mempool->anchor);
   ht_free(mempool);
}

static void set_anchor(Mempool* mempool, uintptr_t anchor)
{
   Mempool* other = mempool_at(anchor);
   if (other) {
      warn("There is a pool at %#zx already, which now counts as destroyed.", anchor);
      destroy(other);
   }
   mempool->anchor.start = anchor;
   ht_ranges_add(&mempools, &mempool->anchor);
}

/* Any pool's pieces may hold those of others, so the metapool flag only has to be there. */
static void create(uintptr_t anchor, uintptr_t flags)
{
   Mempool* mempool = ht_alloc("ht.mempool", sizeof *mempool);
   mempool->auto_free = (flags & HT_POOL_AUTO_FREE) != 0;
   if (mempool->auto_free && !(flags & HT_POOL_METAPOOL))
      warn("VALGRIND_MEMPOOL_AUTO_FREE needs VALGRIND_MEMPOOL_METAPOOL, which is taken as given.");
   set_anchor(mempool, anchor);
}

static void count_ages(const HtPool* pool)
{
   for (const HtPiece* piece = pool->newest; piece; piece = piece->older) {
      const HtBlock own = {piece->range.start, piece->range.szB - piece->inner.szB, piece->site};
      ht_blocks_count_age(HT_FROM_POOL, &own, piece->birth);
   }
}

void ht_pools_count_ages(void)
{
   count_ages(&malloclike);
   for (HtRange* anchor = ht_ranges_from(&mempools, 0); anchor;
        anchor = anchor->start == UINTPTR_MAX ? NULL : ht_ranges_from(&mempools, anchor->start + 1))
      count_ages(&((Mempool*)anchor)->pieces);
}

/*--- Requests ---*/

static const char* const names[HT_N_ANNOTATIONS] = {
   [HT_MALLOCLIKE_BLOCK] = "MALLOCLIKE_BLOCK", [HT_RESIZEINPLACE_BLOCK] = "RESIZEINPLACE_BLOCK",
   [HT_FREELIKE_BLOCK] = "FREELIKE_BLOCK",     [HT_CREATE_MEMPOOL] = "CREATE_MEMPOOL",
   [HT_DESTROY_MEMPOOL] = "DESTROY_MEMPOOL",   [HT_MOVE_MEMPOOL] = "MOVE_MEMPOOL",
   [HT_MEMPOOL_EXISTS] = "MEMPOOL_EXISTS",     [HT_MEMPOOL_ALLOC] = "MEMPOOL_ALLOC",
   [HT_MEMPOOL_FREE] = "MEMPOOL_FREE",         [HT_MEMPOOL_CHANGE] = "MEMPOOL_CHANGE",
   [HT_MEMPOOL_TRIM] = "MEMPOOL_TRIM",
};

static void run_on_block(HtAnnotation kind, const uintptr_t* arguments)
{
   if (!arguments[0] || ht_clo.pages_as_heap)
      return;
   if (kind == HT_MALLOCLIKE_BLOCK)
      put(&malloclike, NULL, arguments[0], arguments[1]);
   else if (kind == HT_FREELIKE_BLOCK)
      free_piece(&malloclike, arguments[0]);
   else
      resize_in_place(arguments[0], arguments[1], arguments[2]);
}

static void run_on_mempool(HtAnnotation kind, const uintptr_t* arguments)
{
   Mempool* mempool = mempool_at(arguments[0]);
   if (!mempool) {
      warn("There is no pool at %#zx. The request is ignored.", arguments[0]);
   } else if (kind == HT_DESTROY_MEMPOOL) {
      destroy(mempool);
   } else if (kind == HT_MOVE_MEMPOOL) {
      ht_ranges_remove(&mempools, &mempool->anchor);
      set_anchor(mempool, arguments[1]);
   } else if (ht_clo.pages_as_heap) {
      /* The pages are the blocks, whatever is cut from them. */
   } else if (kind == HT_MEMPOOL_ALLOC) {
      if (arguments[1])
         put(&mempool->pieces, NULL, arguments[1], arguments[2]);
   } else if (kind == HT_MEMPOOL_FREE) {
      free_piece(&mempool->pieces, arguments[1]);
   } else if (kind == HT_MEMPOOL_CHANGE) {
      change(&mempool->pieces, arguments[1], arguments[2], arguments[3]);
   } else {
      trim(&mempool->pieces, arguments[1], arguments[2]);
   }
}

bool ht_pools_annotate(HtSlot slot, HtAnnotation kind, const uintptr_t* arguments)
{
   request_name = names[kind];
   caller = slot;
   ht_blocks_are_watched = true;
   switch (kind) {
   case HT_MALLOCLIKE_BLOCK:
   case HT_RESIZEINPLACE_BLOCK:
   case HT_FREELIKE_BLOCK:
      run_on_block(kind, arguments);
      break;
   case HT_CREATE_MEMPOOL:
      create(arguments[0], arguments[3]);
      break;
   case HT_MEMPOOL_EXISTS:
      return mempool_at(arguments[0]) != NULL;
   default:
      run_on_mempool(kind, arguments);
   }
   return false;
}
