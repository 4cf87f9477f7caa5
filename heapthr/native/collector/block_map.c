/* The map is laid out like the heap, so blocks that are used together have neighbouring entries,
 * and it grows by one small piece at a time.
 *
 * A table of regions leads to a Page for each 4 KiB of addresses. A page's leaf has an entry for
 * each granule, and the granule is as coarse as the page's blocks allow, with at most one starting
 * in each. So a look-up never searches. glibc's blocks are at least 32 bytes apart, which bounds
 * the leaves at a quarter of the heap.
 *
 * Under --sample no region is ever made, and the blocks are in sample_map.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/block_map.h"

#include "engine/model/containers.h"
#include "engine/model/settings.h"
#include "native/collector/sample_map.h"

#include <string.h>
#include <sys/mman.h>

enum { ADDRESS_BITS = 48, REGION_BITS = 26, PAGE_BITS = 12, FINEST_BITS = 3 };
enum { PAGE_szB = 1 << PAGE_BITS, PAGES_PER_REGION = 1 << (REGION_BITS - PAGE_BITS) };

/* A block of this size or more has a Large, and its entry's `site` is the number of that. */
enum { LARGE_szB = (1 << 19) - 1 };

typedef struct {
   uint32_t place : PAGE_BITS + 1; /* its offset in the page, plus PAGE_szB; 0 if unused */
   uint32_t szB : 19;
   HtSiteId site;
} Entry;

typedef struct {
   Entry* leaf; /* its entries, then under --lifetimes a birth time for each; or NULL */
   uint16_t n_blocks, granule_bits;
   uint32_t first_number; /* of its first entry, during a leak search */
} Page;

typedef struct {
   HtBlock block;      /* its address is 0 while unused */
   uint32_t next_free; /* a number plus 1, or 0 */
} Large;

static Page** regions;
static HT_VECTOR(uintptr_t) used_regions;
static HT_VECTOR(Large) larges;
static uint32_t first_free_large;
static bool has_births;

void ht_block_map_init(bool keeps_births)
{
   has_births = keeps_births;
   regions = ht_alloc_sparse(sizeof *regions << (ADDRESS_BITS - REGION_BITS));
}

/*--- Leaves ---*/

static void* free_leaves[PAGE_BITS + 1]; /* by granule; zeroed but for the link */

static size_t entries_in(unsigned granule_bits)
{
   return (size_t)PAGE_szB >> granule_bits;
}

/* Huge pages save misses of the TLB, but would be a waste for a small program. */
static void* cut_from_arena(size_t szB)
{
   enum { FIRST_szB = 1 << 20, LATER_szB = 64 << 20 };
   static char* next;
   static size_t left_szB;
   if (left_szB < szB) {
      left_szB = next ? LATER_szB : FIRST_szB;
      next = ht_alloc_sparse(left_szB);
      if (left_szB == LATER_szB)
         madvise(next, left_szB, MADV_HUGEPAGE);
   }
   left_szB -= szB;
   next += szB;
   return next - szB;
}

static Entry* take_leaf(unsigned granule_bits)
{
   void** leaf = free_leaves[granule_bits];
   if (!leaf)
      return cut_from_arena(entries_in(granule_bits) * sizeof(Entry) << has_births);
   free_leaves[granule_bits] = *leaf;
   *leaf = NULL;
   return (Entry*)leaf;
}

static void give_leaf_back(Page page)
{
   *(void**)page.leaf = free_leaves[page.granule_bits];
   free_leaves[page.granule_bits] = page.leaf;
}

static Entry* entry_in(Page page, uintptr_t address)
{
   return page.leaf + (address % PAGE_szB >> page.granule_bits);
}

static uint64_t* birth_of(Page page, Entry* entry)
{
   return (uint64_t*)(entry + entries_in(page.granule_bits));
}

static __attribute__((noinline)) void refine(Page* page, unsigned granule_bits)
{
   const Page finer = {take_leaf(granule_bits), page->n_blocks, granule_bits, 0};
   Entry* const end = page->leaf + entries_in(page->granule_bits);
   for (Entry* old = page->leaf; old < end; old++) {
      if (!old->place)
         continue;
      Entry* new = entry_in(finer, old->place);
      *new = *old;
      *old = (Entry){0};
      if (has_births)
         *birth_of(finer, new) = *birth_of(*page, old);
   }
   give_leaf_back(*page);
   *page = finer;
}

/*--- Finding ---*/

static uint32_t place_of(uintptr_t address)
{
   return address % PAGE_szB + PAGE_szB;
}

/* NULL if its region has never had a block. */
static inline Page* page_of(uintptr_t address)
{
   Page* pages = address >> ADDRESS_BITS ? NULL : regions[address >> REGION_BITS];
   return pages ? &pages[(address >> PAGE_BITS) % PAGES_PER_REGION] : NULL;
}

static inline Entry* entry_of(const Page* page, uintptr_t address)
{
   if (!page || !page->leaf)
      return NULL;
   Entry* entry = entry_in(*page, address);
   return entry->place == place_of(address) ? entry : NULL;
}

static inline HtBlock block_of(Entry entry, uintptr_t in_page)
{
   if (HT_UNLIKELY(entry.szB == LARGE_szB))
      return larges.at[entry.site].block;
   return (HtBlock){in_page / PAGE_szB * PAGE_szB + entry.place % PAGE_szB, entry.szB, entry.site};
}

void ht_block_map_prefetch_page(uintptr_t address)
{
   const Page* page = page_of(address);
   if (page)
      __builtin_prefetch(page, 1);
}

void ht_block_map_prefetch_entry(uintptr_t address)
{
   const Page* page = page_of(address);
   if (page && page->leaf)
      __builtin_prefetch(entry_in(*page, address), 1);
}

bool ht_heap_find(uintptr_t address, HtBlock* block)
{
   const Entry* entry = entry_of(page_of(address), address);
   const HtSample* sample = entry ? NULL : ht_sample_at(address);
   if (entry || sample)
      *block = entry ? block_of(*entry, address) : sample->block;
   return entry || sample;
}

void ht_heap_set_site(uintptr_t address, HtSiteId site)
{
   const Page* page = page_of(address);
   if (HT_UNLIKELY(!page)) {
      ht_sample_at(address)->block.site = site;
      return;
   }
   Entry* entry = entry_in(*page, address);
   *(HT_UNLIKELY(entry->szB == LARGE_szB) ? &larges.at[entry->site].block.site : &entry->site) =
      site;
}

uint64_t* ht_heap_birth(uintptr_t address)
{
   static uint64_t of_no_block;
   const Page* page = page_of(address);
   Entry* entry = entry_of(page, address);
   HtSample* sample = entry ? NULL : ht_sample_at(address);
   return entry ? birth_of(*page, entry) : sample ? &sample->birth : &of_no_block;
}

/*--- Changing ---*/

static __attribute__((noinline)) Page* add_region(uintptr_t address)
{
   regions[address >> REGION_BITS] = ht_alloc_sparse(PAGES_PER_REGION * sizeof(Page));
   *ht_push(used_regions) = address >> REGION_BITS;
   return page_of(address);
}

static __attribute__((noinline)) uint32_t add_large(const HtBlock* block)
{
   uint32_t number = (uint32_t)larges.n;
   if (first_free_large) {
      number = first_free_large - 1;
      first_free_large = larges.at[number].next_free;
   } else {
      (void)ht_push(larges);
   }
   larges.at[number] = (Large){.block = *block};
   return number;
}

static unsigned highest_bit(uint64_t value)
{
   return 63 - (unsigned)__builtin_clzll(value);
}

bool ht_block_map_add(const HtBlock* block, uintptr_t* in_the_way)
{
   const uintptr_t address = block->address;
   Page* page = page_of(address);
   if (HT_UNLIKELY(!page)) {
      *in_the_way = address;
      if (ht_clo.sample_szB)
         return ht_sample_map_add(block);
      page = add_region(address);
   }
   if (HT_UNLIKELY(!page->leaf)) {
      const unsigned granule_bits = HT_MIN(highest_bit(block->szB | 32), PAGE_BITS);
      *page = (Page){take_leaf(granule_bits), 0, granule_bits, 0};
   }
   Entry* entry = entry_in(*page, address);
   if (HT_UNLIKELY(entry->place)) {
      const uint32_t difference = entry->place ^ place_of(address);
      if (difference >> FINEST_BITS == 0) {
         *in_the_way = address ^ difference;
         return false;
      }
      refine(page, highest_bit(difference));
      entry = entry_in(*page, address);
   }
   *entry = HT_LIKELY(block->szB < LARGE_szB)
               ? (Entry){place_of(address), (uint32_t)block->szB, block->site}
               : (Entry){place_of(address), LARGE_szB, add_large(block)};
   page->n_blocks++;
   return true;
}

bool ht_block_map_remove(uintptr_t address, HtBlock* block)
{
   Page* page = page_of(address);
   Entry* entry = entry_of(page, address);
   if (HT_UNLIKELY(!entry))
      return ht_clo.sample_szB && ht_sample_map_remove(address, block);
   *block = block_of(*entry, address);
   if (HT_UNLIKELY(entry->szB == LARGE_szB)) {
      larges.at[entry->site] = (Large){.next_free = first_free_large};
      first_free_large = entry->site + 1;
   }
   *entry = (Entry){0};
   if (--page->n_blocks == 0) {
      give_leaf_back(*page);
      *page = (Page){0};
   }
   return true;
}

/*--- Visiting and searching ---*/

static int lowest_first(const void* a, const void* b)
{
   return (*(const uintptr_t*)a > *(const uintptr_t*)b) -
          (*(const uintptr_t*)a < *(const uintptr_t*)b);
}

/* In order of address. */
void ht_heap_each(void (*visit)(const HtBlock* block, void* context), void* context)
{
   for (HtSample* each = ht_sample_from(0); each; each = ht_sample_from(ht_range_end(&each->key)))
      visit(&each->block, context);
   ht_sort(used_regions.at, used_regions.n, sizeof *used_regions.at, lowest_first);
   for (size_t i = 0; i < used_regions.n; i++) {
      for (uintptr_t number = 0; number < PAGES_PER_REGION; number++) {
         const uintptr_t start = used_regions.at[i] << REGION_BITS | number << PAGE_BITS;
         const Page page = *page_of(start);
         for (size_t k = 0; page.leaf && k < entries_in(page.granule_bits); k++) {
            if (page.leaf[k].place) {
               const HtBlock block = block_of(page.leaf[k], start);
               visit(&block, context);
            }
         }
      }
   }
}

static bool holds(const HtBlock* block, uintptr_t address)
{
   return address == block->address || address - block->address < block->szB;
}

/* The entry of the last block that starts at or before `address`, within its page; or NULL. */
static inline const Entry* entry_before(const Page* page, uintptr_t address)
{
   if (!page || !page->leaf)
      return NULL;
   for (const Entry* after = entry_in(*page, address) + 1; after > page->leaf; after--)
      if (after[-1].place && after[-1].place <= place_of(address))
         return after - 1;
   return NULL;
}

static bool find_before(uintptr_t address, HtBlock* block)
{
   const Entry* entry = entry_before(page_of(address), address);
   if (entry)
      *block = block_of(*entry, address);
   return entry != NULL;
}

static bool find_around_sample(uintptr_t address, HtBlock* block)
{
   const HtSample* sample = ht_sample_up_to(address);
   if (sample)
      *block = sample->block;
   return sample && holds(block, address);
}

bool ht_heap_find_around(uintptr_t address, HtBlock* block)
{
   if (ht_clo.sample_szB)
      return find_around_sample(address, block);
   for (uintptr_t at = address; address - at <= LARGE_szB + PAGE_szB && at >= PAGE_szB;
        at = at / PAGE_szB * PAGE_szB - 1)
      if (find_before(at, block))
         return holds(block, address);
   for (size_t i = 0; i < larges.n; i++) {
      *block = larges.at[i].block;
      if (block->address && holds(block, address))
         return true;
   }
   return false;
}

/* Where the allocator keeps its free memory is its own secret. */
bool ht_heap_owns(uintptr_t address)
{
   HtBlock block;
   return ht_heap_find_around(address, &block);
}

/* A block's number is that of its entry. Only for an address in a later page of a block does a
 * look-up search, in this list of the blocks that have one. */
static HT_VECTOR(uintptr_t) crossing;
static size_t n_numbers;
static uintptr_t blocks_end;

static void number_block(const HtBlock* block, void* latest_page)
{
   Page* page = page_of(block->address);
   if (page != *(Page**)latest_page) {
      *(Page**)latest_page = page;
      page->first_number = (uint32_t)n_numbers;
      n_numbers += entries_in(page->granule_bits);
      ht_assert(n_numbers <= UINT32_MAX);
   }
   if (block->address % PAGE_szB + block->szB > PAGE_szB)
      *ht_push(crossing) = block->address;
   blocks_end = HT_MAX(blocks_end, block->address + block->szB);
}

size_t ht_heap_number_blocks(void)
{
   crossing.n = n_numbers = blocks_end = 0;
   ht_heap_each(number_block, &(Page*){NULL});
   return n_numbers;
}

bool ht_heap_find_numbered(uintptr_t address, HtBlock* block, size_t* number)
{
   if (address > blocks_end)
      return false;
   uintptr_t in_page = address;
   const Page* page = page_of(address);
   const Entry* entry = entry_before(page, address);
   if (!entry) {
      if (crossing.n == 0 || address < crossing.at[0])
         return false;
      size_t last = 0;
      for (size_t n = crossing.n; n > 1; n -= n / 2)
         last += crossing.at[last + n / 2] <= address ? n / 2 : 0;
      in_page = crossing.at[last];
      page = page_of(in_page);
      entry = entry_in(*page, in_page);
   }
   *block = block_of(*entry, in_page);
   *number = page->first_number + (size_t)(entry - page->leaf);
   return holds(block, address);
}
