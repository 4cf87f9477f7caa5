/* The four layouts that Memcheck's manual lists under --leak-check-heuristics.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/heuristics.h"

#include "tool/host/memory.h"

#include "pub_tool_aspacemgr.h"

#define WORD_SZB sizeof(UWord)
#define VTABLE_ENTRIES_TRIED 21
#define FUNCTIONS_OF_A_VTABLE 2

/* "stdstring": libstdc++'s old string has its length, capacity and count before the text. */
static Bool is_counted_string(const UWord* header, SizeT rest_szB)
{
   return header[1] == rest_szB - 1 && header[0] <= header[1];
}

/* "length64": the size of the rest comes first, as SQLite has it. */
static Bool has_length_first(const ULong* header, SizeT rest_szB)
{
   return *header == rest_szB;
}

/* "newarray": new[] puts the number of elements first, if they have a destructor. */
static Bool has_count_first(const UWord* header, SizeT rest_szB)
{
   return *header > 0 && rest_szB % *header == 0;
}

static const NSegment* file_segment_at(Addr address)
{
   const NSegment* segment = VG_(am_find_nsegment)(address);
   return segment && segment->kind == SkFileC ? segment : NULL;
}

/* Whether the word at `address` points to a table of functions, some of which may be null. */
static Bool points_to_vtable(Addr address)
{
   if (address % WORD_SZB || !ht_memory_is_readable(address, WORD_SZB))
      return False;
   const Addr* table = *(const Addr* const*)address;
   if ((Addr)table % WORD_SZB || !file_segment_at((Addr)table))
      return False;
   UInt functions = 0;
   for (UInt i = 0; i < VTABLE_ENTRIES_TRIED && functions < FUNCTIONS_OF_A_VTABLE; i++) {
      if (!ht_memory_is_readable((Addr)&table[i], WORD_SZB))
         return False;
      if (!table[i])
         continue;
      const NSegment* code = file_segment_at(table[i]);
      if (!code || !code->hasX)
         return False;
      functions++;
   }
   return functions == FUNCTIONS_OF_A_VTABLE;
}

Bool ht_is_inner_handle(const HtBlock* block, Addr pointer)
{
   SizeT offset = pointer - block->address, rest_szB = block->szB - offset;
   const void* header = (const void*)block->address;
   if (offset <= 3 * WORD_SZB && block->address % WORD_SZB == 0 &&
       ht_memory_is_readable(block->address, offset) &&
       ((offset == 3 * WORD_SZB && is_counted_string(header, rest_szB)) ||
        (offset == sizeof(ULong) && has_length_first(header, rest_szB)) ||
        (offset == WORD_SZB && has_count_first(header, rest_szB))))
      return True;
   /* "multipleinheritance": a pointer to a later base class, which has a vtable of its own. */
   return rest_szB >= WORD_SZB && points_to_vtable(pointer) && points_to_vtable(block->address);
}
