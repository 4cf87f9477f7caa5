/* tcmalloc's and mimalloc's size classes are close to jemalloc's, and are taken to be the same.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/allocators.h"

#include "engine/host/library_kinds.h"

enum { WORD_szB = sizeof(size_t), ALIGNMENT_szB = 16 };

const char* ht_allocator_name(HtAllocator allocator)
{
   static const char* const names[HT_N_ALLOCATORS] = {"glibc", "jemalloc", "tcmalloc", "mimalloc"};
   return names[allocator];
}

HtAllocator ht_allocator_in(const char* path)
{
   const char* name = ht_after_prefix(ht_last_component(path), "lib");
   for (HtAllocator each = HT_GLIBC + 1; name && each < HT_N_ALLOCATORS; each++)
      if (ht_starts_with(name, ht_allocator_name(each)))
         return each;
   return HT_GLIBC;
}

static size_t round_up(size_t szB, size_t step_szB)
{
   return (szB + step_szB - 1) & -step_szB;
}

/* There are four classes to each doubling. */
static size_t size_class(size_t szB)
{
   if (szB <= WORD_szB)
      return WORD_szB;
   const size_t power_below_szB = (size_t)1 << (63 - __builtin_clzll(szB - 1));
   return round_up(szB, HT_MAX(ALIGNMENT_szB, power_below_szB / 4));
}

size_t ht_allocator_padding(HtAllocator allocator, size_t szB)
{
   if (allocator == HT_GLIBC)
      return HT_MAX(4 * WORD_szB, round_up(szB + WORD_szB, ALIGNMENT_szB)) - szB;
   return size_class(szB) - szB;
}

/* jemalloc cuts a small class from slabs, and frees a slab only as a whole. A slab is the fewest
 * pages that the class fills exactly, so just one of its blocks starts on a page: the first. */
static HtExtent slab_of(const HtBlock* block, size_t class_szB)
{
   const size_t page_szB = ht_page_szB(),
                n_blocks = page_szB / HT_MIN(page_szB, class_szB & -class_szB);
   uintptr_t start = block->address;
   for (size_t i = 0; i < n_blocks; i++, start -= class_szB)
      if ((start & (page_szB - 1)) == 0)
         return (HtExtent){start, start + n_blocks * class_szB};
   return (HtExtent){block->address, block->address + class_szB};
}

HtExtent ht_allocator_held_by(HtAllocator allocator, const HtBlock* block)
{
   const size_t szB = block->szB + ht_allocator_padding(allocator, block->szB);
   if (allocator == HT_JEMALLOC && szB < 4 * ht_page_szB())
      return slab_of(block, szB);
   /* A chunk of glibc has a header of two words, and a free one after it has four more of links. */
   if (allocator == HT_GLIBC)
      return (HtExtent){block->address - 2 * WORD_szB, block->address + szB + 4 * WORD_szB};
   return (HtExtent){block->address, block->address + szB};
}

/* Such a block follows its header at the start of a page, unless it is aligned further. */
bool ht_glibc_may_have_mapped(const HtBlock* block)
{
   enum { HALF_OF_THRESHOLD_szB = 64 << 10 };
   return block->szB >= HALF_OF_THRESHOLD_szB ||
          block->address - ht_page_down(block->address) == ALIGNMENT_szB;
}
