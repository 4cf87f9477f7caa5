/* Each request is checked, and becomes changes to model/pieces. Where two annotations contradict
 * each other, the later one holds, since the usual fault is a free that wasn't annotated.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/pools.h"

#include "engine/track/blocks.h"
#include "engine/track/mappings.h"
#include "engine/track/misuse.h"
#include "engine/model/notes.h"
#include "engine/model/pieces.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_clreq.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"

typedef struct {
   HtRange anchor; /* the address by which the program names it */
   HtPool pieces;
   Bool auto_free;
} Mempool;

static HtRanges mempools;
static HtPool malloclike = {.nests = true};

/* The request in hand. */
static ThreadId caller;
static const HChar* request_name;

static void warn(const HChar* format, ...) PRINTF_CHECK(1, 2);
static void warn(const HChar* format, ...)
{
   static HtMisuse misuse = {.plural = "wrong annotations"};
   HChar text[300];
   const HtStack stack = ht_stack_of_thread(caller);
   if (ht_misuse_count(&misuse, stack)) {
      va_list arguments;
      va_start(arguments, format);
      VG_(vsnprintf)(text, sizeof text, format, arguments);
      va_end(arguments);
      VG_(umsg)("Wrong annotation VALGRIND_%s in thread %u\n", request_name,
                ht_threads[caller].row->number);
      ht_misuse_print(&misuse, stack, text);
   }
   VG_(snprintf)(text, sizeof text,
                 "%'llu pool %s wrong, so the figures of pools may be too. The warnings in "
                 "Valgrind's log show "
                 "where.",
                 misuse.count, misuse.count == 1 ? "annotation was" : "annotations were");
   ht_note_set("wrong-annotation", text);
}

/*--- Pieces ---*/

static HtBlock block_of(const HtPiece* piece)
{
   return (HtBlock){piece->range.start, piece->range.szB, piece->site};
}

static void end_piece(ThreadId tid, HtPiece* piece, void (*end)(HtThread*, HtPiece*))
{
   const HtBlock block = block_of(piece);
   ht_blocks_observe(tid, HT_FROM_POOL, &block, piece->birth_us, NULL);
   end(&ht_threads[tid], piece);
}

void ht_pools_memory_gone(ThreadId tid, Addr start, SizeT szB)
{
   for (HtPiece* piece; (piece = ht_piece_first_in(start, start + szB));)
      end_piece(tid, piece, ht_piece_loosen);
}

/* How much of the range is the program's own memory, and none of the heap's. */
static SizeT mapped_part(Addr start, SizeT szB)
{
   SizeT mapped_szB = 0;
   while (mapped_szB < szB) {
      const NSegment* segment = VG_(am_find_nsegment)(start + mapped_szB);
      if (!segment || !(segment->kind & (SkAnonC | SkFileC | SkShmC)) || segment->isCH)
         return mapped_szB;
      mapped_szB = segment->end - start + 1;
   }
   return szB;
}

/* Finds the memory that a place lies in, and cuts the place down to it. */
static void fit(HtPlace* place)
{
   HtBlock chunk;
   SizeT room_szB;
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
      warn("The piece at %#lx is in no live block and no mapping. It is not counted.",
           (Addr)place->start);
   else if (room_szB < place->szB)
      warn("The piece of %lu bytes at %#lx runs past the end of its %s. It counts as %lu bytes.",
           (SizeT)place->szB, (Addr)place->start, place->chunk.start ? "block" : "mapping",
           room_szB);
   place->szB = VG_MIN(place->szB, room_szB);
}

static Bool is_auto_free(const HtPool* pool)
{
   return pool != &malloclike &&
          container_of(CONST_CAST(HtPool*, pool), Mempool, pieces)->auto_free;
}

static HtPlace place_for(const HtPool* pool, const HtPiece* old, Addr start, SizeT szB)
{
   HtPlace place = {.start = start, .szB = szB, .site = HT_UNCOUNTED};
   if (szB > 0)
      fit(&place);
   if (szB > 0 && place.szB == 0)
      return place;
   place.site = old && old->site == HT_FILTERED
                   ? HT_FILTERED
                   : ht_site_of_block(caller, ht_stack_of_allocation, place.szB);
   /* What isn't counted leaves its bytes with the chunk, unless it must know what lies inside it.
    */
   if (!ht_is_counted(place.site) && !is_auto_free(pool))
      place.szB = 0;
   return place;
}

/* Makes a new piece, or resizes `piece`. */
static void put(HtPool* pool, HtPiece* piece, Addr start, SizeT szB)
{
   const HtPlace place = place_for(pool, piece, start, szB);
   Bool warned = False;
   for (HtPiece* other; (other = ht_piece_in_the_way(pool, &place, piece)); warned = True) {
      if (!warned)
         warn("The piece of %lu bytes at %#lx overlaps a live one of %lu bytes at %#lx, which now "
              "counts as freed.",
              szB, start, (SizeT)other->range.szB, (Addr)other->range.start);
      end_piece(caller, other, ht_piece_loosen);
   }
   const HtBlock new = {place.start, place.szB, place.site};
   if (piece) {
      const HtBlock old = block_of(piece);
      piece->birth_us = ht_blocks_observe(caller, HT_FROM_POOL, &old, piece->birth_us, &new);
      ht_piece_resize(&ht_threads[caller], piece, &place);
   } else {
      const uint64_t birth_us = ht_blocks_observe(caller, HT_FROM_POOL, NULL, 0, &new);
      ht_piece_allocate(&ht_threads[caller], pool, &place)->birth_us = birth_us;
   }
}

static HtPiece* piece_named(HtPool* pool, Addr start)
{
   HtPiece* piece = ht_piece_of_pool(pool, start);
   if (!piece)
      warn("No live piece %sstarts at %#lx. The request is ignored.",
           pool == &malloclike ? "" : "of this pool ", start);
   return piece;
}

static void free_malloclike_inside(HtPiece* holder)
{
   Addr from = 0;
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

static void free_piece(HtPool* pool, Addr start)
{
   HtPiece* piece = piece_named(pool, start);
   if (!piece)
      return;
   if (is_auto_free(pool) && piece->inner.root)
      free_malloclike_inside(piece);
   end_piece(caller, piece, ht_piece_free);
}

static void resize_in_place(Addr start, SizeT old_szB, SizeT szB)
{
   HtPiece* piece = piece_named(&malloclike, start);
   if (!piece)
      return;
   if (szB == 0)
      warn("The new size is 0. The request is ignored.");
   else if (ht_is_counted(piece->site) && piece->range.szB != old_szB)
      warn("The piece at %#lx has %lu bytes, not %lu. The request is ignored.", start,
           (SizeT)piece->range.szB, old_szB);
   else if (szB != old_szB)
      put(&malloclike, piece, start, szB);
}

static void change(HtPool* pool, Addr old_start, Addr start, SizeT szB)
{
   HtPiece* piece = piece_named(pool, old_start);
   if (piece && (start != old_start || szB != piece->range.szB))
      put(pool, piece, start, szB);
}

/* The pool's piece that has bytes on both sides of `edge`, or NULL. */
static HtPiece* piece_astride(const HtPool* pool, Addr edge)
{
   HtPiece* piece = ht_piece_around(edge);
   while (piece && (piece->pool != pool || piece->range.start == edge))
      piece = piece->outer;
   return piece;
}

static void trim(HtPool* pool, Addr start, SizeT szB)
{
   const Addr end = start + VG_MIN(szB, UINTPTR_MAX - start);
   for (HtPiece *piece = pool->newest, *older; piece; piece = older) {
      older = piece->older;
      const Addr first = piece->range.start, last = first + VG_MAX(piece->range.szB, 1) - 1;
      if (last < start || first >= end || szB == 0)
         end_piece(caller, piece, ht_piece_free);
   }
   for (HtPiece* piece; (piece = piece_astride(pool, start) ?: piece_astride(pool, end));) {
      const Addr kept_start = VG_MAX(start, piece->range.start);
      put(pool, piece, kept_start, VG_MIN(end, ht_range_end(&piece->range)) - kept_start);
   }
}

/*--- Pools ---*/

static Mempool* mempool_at(Addr anchor)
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

static void set_anchor(Mempool* mempool, Addr anchor)
{
   Mempool* other = mempool_at(anchor);
   if (other) {
      warn("There is a pool at %#lx already, which now counts as destroyed.", anchor);
      destroy(other);
   }
   mempool->anchor.start = anchor;
   ht_ranges_add(&mempools, &mempool->anchor);
}

/* Any pool's pieces may hold those of others, so the metapool flag only has to be there. */
static void create(Addr anchor, UWord flags)
{
   Mempool* mempool = ht_alloc("ht.mempool", sizeof *mempool);
   mempool->auto_free = (flags & VALGRIND_MEMPOOL_AUTO_FREE) != 0;
   if (mempool->auto_free && !(flags & VALGRIND_MEMPOOL_METAPOOL))
      warn("VALGRIND_MEMPOOL_AUTO_FREE needs VALGRIND_MEMPOOL_METAPOOL, which is taken as given.");
   set_anchor(mempool, anchor);
}

static void count_ages(const HtPool* pool)
{
   for (const HtPiece* piece = pool->newest; piece; piece = piece->older) {
      const HtBlock own = {piece->range.start, piece->range.szB - piece->inner.szB, piece->site};
      ht_blocks_count_age(HT_FROM_POOL, &own, piece->birth_us);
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

static const HChar* name_of(UWord request)
{
   switch (request) {
   case VG_USERREQ__MALLOCLIKE_BLOCK:
      return "MALLOCLIKE_BLOCK";
   case VG_USERREQ__RESIZEINPLACE_BLOCK:
      return "RESIZEINPLACE_BLOCK";
   case VG_USERREQ__FREELIKE_BLOCK:
      return "FREELIKE_BLOCK";
   case VG_USERREQ__CREATE_MEMPOOL:
      return "CREATE_MEMPOOL";
   case VG_USERREQ__DESTROY_MEMPOOL:
      return "DESTROY_MEMPOOL";
   case VG_USERREQ__MOVE_MEMPOOL:
      return "MOVE_MEMPOOL";
   case VG_USERREQ__MEMPOOL_EXISTS:
      return "MEMPOOL_EXISTS";
   case VG_USERREQ__MEMPOOL_ALLOC:
      return "MEMPOOL_ALLOC";
   case VG_USERREQ__MEMPOOL_FREE:
      return "MEMPOOL_FREE";
   case VG_USERREQ__MEMPOOL_CHANGE:
      return "MEMPOOL_CHANGE";
   case VG_USERREQ__MEMPOOL_TRIM:
      return "MEMPOOL_TRIM";
   default:
      return NULL;
   }
}

static void run_on_block(const UWord* arguments)
{
   if (!arguments[1] || ht_clo.pages_as_heap)
      return;
   if (arguments[0] == VG_USERREQ__MALLOCLIKE_BLOCK)
      put(&malloclike, NULL, arguments[1], arguments[2]);
   else if (arguments[0] == VG_USERREQ__FREELIKE_BLOCK)
      free_piece(&malloclike, arguments[1]);
   else
      resize_in_place(arguments[1], arguments[2], arguments[3]);
}

static void run_on_mempool(const UWord* arguments)
{
   Mempool* mempool = mempool_at(arguments[1]);
   if (!mempool) {
      warn("There is no pool at %#lx. The request is ignored.", arguments[1]);
   } else if (arguments[0] == VG_USERREQ__DESTROY_MEMPOOL) {
      destroy(mempool);
   } else if (arguments[0] == VG_USERREQ__MOVE_MEMPOOL) {
      ht_ranges_remove(&mempools, &mempool->anchor);
      set_anchor(mempool, arguments[2]);
   } else if (ht_clo.pages_as_heap) {
      /* The pages are the blocks, whatever is cut from them. */
   } else if (arguments[0] == VG_USERREQ__MEMPOOL_ALLOC) {
      if (arguments[2])
         put(&mempool->pieces, NULL, arguments[2], arguments[3]);
   } else if (arguments[0] == VG_USERREQ__MEMPOOL_FREE) {
      free_piece(&mempool->pieces, arguments[2]);
   } else if (arguments[0] == VG_USERREQ__MEMPOOL_CHANGE) {
      change(&mempool->pieces, arguments[2], arguments[3], arguments[4]);
   } else {
      trim(&mempool->pieces, arguments[2], arguments[3]);
   }
}

Bool ht_pools_request(ThreadId tid, const UWord* arguments, UWord* result)
{
   request_name = name_of(arguments[0]);
   if (!request_name)
      return False;
   caller = tid;
   *result = 0;
   switch (arguments[0]) {
   case VG_USERREQ__MALLOCLIKE_BLOCK:
   case VG_USERREQ__RESIZEINPLACE_BLOCK:
   case VG_USERREQ__FREELIKE_BLOCK:
      run_on_block(arguments);
      break;
   case VG_USERREQ__CREATE_MEMPOOL:
      create(arguments[1], arguments[4]);
      break;
   case VG_USERREQ__MEMPOOL_EXISTS:
      *result = mempool_at(arguments[1]) != NULL;
      break;
   default:
      run_on_mempool(arguments);
   }
   return True;
}
