/* Pieces are numbered first, and the heap's blocks after them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/blocks.h"

#include "engine/model/pieces.h"

static size_t n_pieces;
/* Every piece lies between these, which spares most words the look-up. */
static uintptr_t pieces_start, pieces_end;

static void take_in(HtPiece* piece, void* context)
{
   if (piece->range.start < pieces_start)
      pieces_start = piece->range.start;
   if (ht_range_end(&piece->range) > pieces_end)
      pieces_end = ht_range_end(&piece->range);
}

size_t ht_leak_blocks_number(void)
{
   pieces_start = UINTPTR_MAX;
   pieces_end = 0;
   ht_pieces_each(take_in, NULL);
   n_pieces = ht_pieces_number();
   return n_pieces + ht_heap_number_blocks();
}

static bool is_block(const HtPiece* piece)
{
   return piece->pool && !piece->inner.root;
}

bool ht_leak_block_around(uintptr_t address, HtBlock* block, size_t* number)
{
   const HtPiece* piece =
      address < pieces_end && address >= pieces_start ? ht_piece_around(address) : NULL;
   if (piece) {
      *block = ht_piece_block(piece);
      *number = piece->number;
      return is_block(piece);
   }
   if (!ht_heap_find_numbered(address, block, number))
      return false;
   *number += n_pieces;
   return true;
}

static void visit_piece(HtPiece* piece, void* context)
{
   HtLeakBlockVisitor* const* visit = context;
   HtBlock block = ht_piece_block(piece);
   if (is_block(piece))
      (*visit)(&block, piece->number);
}

static void visit_heap_block(const HtBlock* block, void* context)
{
   HtLeakBlockVisitor* const* visit = context;
   HtBlock found;
   size_t number;
   if (ht_leak_block_around(block->address, &found, &number) && number >= n_pieces)
      (*visit)(block, number);
}

void ht_leak_blocks_each(HtLeakBlockVisitor* visit)
{
   ht_pieces_each(visit_piece, &visit);
   ht_heap_each(visit_heap_block, &visit);
}
