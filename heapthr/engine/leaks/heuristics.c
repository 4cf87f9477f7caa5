/* The four layouts that Memcheck's manual lists under --leak-check-heuristics.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/heuristics.h"

#include "engine/host/memory.h"

#define WORD_SZB sizeof(uintptr_t)
#define VTABLE_ENTRIES_TRIED 21
#define FUNCTIONS_OF_A_VTABLE 2

/* "stdstring": libstdc++'s old string has its length, capacity and count before the text. */
static bool is_counted_string(const uintptr_t* header, size_t rest_szB)
{
   return header[1] == rest_szB - 1 && header[0] <= header[1];
}

/* "length64": the size of the rest comes first, as SQLite has it. */
static bool has_length_first(const uint64_t* header, size_t rest_szB)
{
   return *header == rest_szB;
}

/* "newarray": new[] puts the number of elements first, if they have a destructor. */
static bool has_count_first(const uintptr_t* header, size_t rest_szB)
{
   return *header > 0 && rest_szB % *header == 0;
}

static bool is_in_file(uintptr_t address, bool as_code)
{
   HtRegion region;
   return ht_memory_region_at(address, &region) && region.is_file &&
          (region.executable || !as_code);
}

/* Whether the word at `address` points to a table of functions, some of which may be null. */
static bool points_to_vtable(uintptr_t address)
{
   uintptr_t table, entry;
   if (address % WORD_SZB || !ht_memory_read(&table, address, WORD_SZB) || table % WORD_SZB ||
       !is_in_file(table, false))
      return false;
   uint32_t functions = 0;
   for (uint32_t i = 0; i < VTABLE_ENTRIES_TRIED && functions < FUNCTIONS_OF_A_VTABLE; i++) {
      if (!ht_memory_read(&entry, table + i * WORD_SZB, WORD_SZB) ||
          (entry && !is_in_file(entry, true)))
         return false;
      functions += entry != 0;
   }
   return functions == FUNCTIONS_OF_A_VTABLE;
}

bool ht_is_inner_handle(const HtBlock* block, uintptr_t pointer)
{
   size_t offset = pointer - block->address, rest_szB = block->szB - offset;
   union {
      uintptr_t words[3];
      uint64_t length;
   } header;
   if (offset <= 3 * WORD_SZB && block->address % WORD_SZB == 0 &&
       ht_memory_read(&header, block->address, offset) &&
       ((offset == 3 * WORD_SZB && is_counted_string(header.words, rest_szB)) ||
        (offset == sizeof(unsigned long long) && has_length_first(&header.length, rest_szB)) ||
        (offset == WORD_SZB && has_count_first(header.words, rest_szB))))
      return true;
   /* "multipleinheritance": a pointer to a later base class, which has a vtable of its own. */
   return rest_szB >= WORD_SZB && points_to_vtable(pointer) && points_to_vtable(block->address);
}
