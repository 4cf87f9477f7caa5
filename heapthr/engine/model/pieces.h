/* Pieces and pools. A pool is an allocator of the program's own, which it describes by annotations,
 * and a piece is a block that a pool hands out.
 *
 * Pieces nest by address. A chunk, which is a block of malloc that holds pieces, is part of that
 * nesting for as long as it holds any. A piece or chunk keeps live at its site only the bytes that
 * no inner piece has taken over. So every byte is live once, and no call makes a false peak on its
 * way.
 *
 * A loose piece is outside that nesting, and is only known by its pool and start. It is empty, or
 * isn't counted, or its memory was freed or unmapped before its pool freed it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_PIECES_H
#define HT_MODEL_PIECES_H

#include "engine/host/blocks.h"
#include "engine/model/ranges.h"
#include "engine/model/threads.h"

typedef struct HtPiece HtPiece;

/* Empty when zeroed. */
typedef struct {
   HtPiece* newest; /* of all its pieces, in a list */
   HtRanges loose;
   HtRanges by_start; /* all its pieces again, from the first ht_pool_first_from on */
   bool is_ordered;   /* `by_start` is kept */
   bool nests;        /* one of its pieces may hold a smaller one */
} HtPool;

/* Other modules may set `birth` (see survivors.h), and only read the rest. */
struct HtPiece {
   HtRange range;  /* its size is 0 if it is loose */
   HtRanges inner; /* the pieces right inside it; `inner.szB` is what they have taken over */
   HtPiece* outer;
   HtPool* pool; /* NULL for a chunk */
   HtPiece *newer, *older;
   struct HtPoolEntry* entry; /* in its pool's `by_start`, or NULL */
   uint64_t birth;
   HtSiteId site;
   uint32_t number; /* see ht_pieces_number */
};

static inline HtBlock ht_piece_block(const HtPiece* piece)
{
   return (HtBlock){piece->range.start, piece->range.szB, piece->site};
}

/* Where a piece is to go. */
typedef struct {
   uintptr_t start;
   size_t szB; /* 0 makes it loose */
   HtSiteId site;
   struct {
      uintptr_t start; /* 0 if it lies in no block of malloc */
      size_t szB;
      HtSiteId site;
   } chunk;
} HtPlace;

/* A piece that conflicts with one of `pool` at `place`: it overlaps the place, and neither may hold
 * the other. NULL if there is none. `moving` is the piece that is to go there, or NULL for a new
 * one. End every such piece before ht_piece_allocate or ht_piece_resize. */
HtPiece* ht_piece_in_the_way(const HtPool* pool, const HtPlace* place, const HtPiece* moving);
HtPiece* ht_piece_allocate(HtThread* thread, HtPool* pool, const HtPlace* place);
/* A free and an allocation in one step. */
void ht_piece_resize(HtThread* thread, HtPiece* piece, const HtPlace* place);

/* Frees a piece. The pieces inside it live on. */
void ht_piece_free(HtThread* freer, HtPiece* piece);
/* Counts its free, and leaves it loose and not counted, for its pool to free or move later. */
void ht_piece_loosen(HtThread* freer, HtPiece* piece);

/* The pool's innermost piece that starts here, or else a loose one, or NULL. */
HtPiece* ht_piece_of_pool(HtPool* pool, uintptr_t start);
/* The pool's piece, loose or not, with the lowest start at or above `address`; or NULL. */
HtPiece* ht_pool_first_from(HtPool* pool, uintptr_t address);
/* The lowest outermost piece, chunks aside, with a byte in [start, end); or NULL. */
HtPiece* ht_piece_first_in(uintptr_t start, uintptr_t end);

/* The chunk that starts here, or NULL. */
HtPiece* ht_chunk_at(uintptr_t start);
/* Accounts for a realloc that left the chunk in place, and all its pieces within it. */
void ht_chunk_resize(HtThread* thread, HtPiece* chunk, size_t szB, HtSiteId site);

/* The innermost piece or chunk that starts here, or NULL. */
HtPiece* ht_piece_at(uintptr_t start);
/* As ht_account_retag. For a chunk, the caller then gives the heap's record the new `site`. */
void ht_piece_retag(HtPiece* piece, HtTag tag);

/* The most bytes that pieces outside any chunk have held at once. */
uint64_t ht_pieces_peak_outside_chunks(void);

/* The functions below skip loose pieces, and treat a chunk as a piece. */

/* The innermost piece that holds this byte, or NULL. */
HtPiece* ht_piece_around(uintptr_t address);
/* In order of address, and outer before inner. `visit` may look pieces up, but changes none. */
void ht_pieces_each(void (*visit)(HtPiece* piece, void* context), void* context);
/* Gives each piece a `number` below the result, to index side arrays until a piece changes. */
size_t ht_pieces_number(void);

#endif
