/* Drives the heap with seeded random calls, beside a naive reference: a plain array of blocks.
 * Usage: heap_random SEED STEPS. The seed also chooses the heap's options.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/heap/heap.h"

#include <stdlib.h>
#include <string.h>

#define BLOCKS 3000
#define PHASE_STEPS 5000
/* A big block is filled only at its two ends. */
#define FILLED_SZB 3000

typedef struct {
   HtBlock block; /* its address is 0 while there is none */
   uint64_t birth;
   unsigned char fill;
} Reference;

static Reference references[BLOCKS];
static HtHeapOptions options;
static uint64_t random_state;
static size_t usual_szB;

static size_t random_below(size_t limit)
{
   random_state = random_state * 6364136223846793005u + 1442695040888963407u;
   return (random_state >> 33) % limit;
}

static size_t random_size(void)
{
   switch (random_below(16)) {
   case 0:
      return random_below((size_t)2 << random_below(24));
   case 1:
      return ((size_t)1 << random_below(20)) + random_below(3) - 1;
   case 2:
   case 3:
      return random_below(200);
   default:
      return usual_szB;
   }
}

static size_t end_szB(const HtBlock* block)
{
   return block->szB < FILLED_SZB ? block->szB : FILLED_SZB;
}

static void expect_bytes(uintptr_t start, size_t szB, unsigned char fill)
{
   const unsigned char* bytes = (const unsigned char*)start;
   ht_assert(szB == 0 || (bytes[0] == fill && memcmp(bytes, bytes + 1, szB - 1) == 0));
}

static void expect_ends(const HtBlock* block, unsigned char fill)
{
   expect_bytes(block->address, end_szB(block), fill);
   expect_bytes(block->address + block->szB - end_szB(block), end_szB(block), fill);
}

static void expect_same(const HtBlock* found, const HtBlock* wanted)
{
   ht_assert(found->address == wanted->address);
   ht_assert(found->szB == wanted->szB && found->site == wanted->site);
}

static void adopt(Reference* reference, HtBlock block)
{
   ht_assert(block.address && block.address % options.alignment == 0);
   *reference = (Reference){block, random_state, 1 + random_below(255)};
   memset((void*)block.address, reference->fill, end_szB(&block));
   memset((void*)(block.address + block.szB - end_szB(&block)), reference->fill, end_szB(&block));
   if (options.keep_births)
      *ht_heap_birth(block.address) = reference->birth;
}

static void allocate(Reference* reference)
{
   size_t alignment = random_below(12) ? 0 : (size_t)1 << random_below(21);
   bool zeroed = random_below(4) == 0;
   HtBlock block = {0, random_size(), random_state >> 32};
   block.address = ht_heap_allocate(block.szB, alignment, zeroed, block.site);
   ht_assert(block.address && (!alignment || block.address % alignment == 0));
   if (zeroed || options.clear_reused) {
      expect_ends(&block, 0);
      expect_bytes(block.address, block.szB < 300000 ? block.szB : 0, 0);
   }
   adopt(reference, block);
}

static void release(Reference* reference)
{
   HtBlock freed;
   expect_ends(&reference->block, reference->fill);
   ht_assert(!options.keep_births || *ht_heap_birth(reference->block.address) == reference->birth);
   ht_assert(ht_heap_free(reference->block.address, &freed));
   expect_same(&freed, &reference->block);
   ht_assert(!ht_heap_free(reference->block.address, &freed));
   reference->block.address = 0;
}

static void resize(Reference* reference)
{
   HtBlock old = reference->block;
   ht_assert(!ht_heap_resize(&old, SIZE_MAX - random_below(100000), 1));
   size_t szB = random_below(2) ? random_size() : random_below(2 * old.szB + 2) % (32 << 20);
   HtBlock block = {0, szB, random_state >> 32};
   block.address = ht_heap_resize(&old, szB, block.site);
   ht_assert(block.address);
   HtBlock kept = {block.address, old.szB, 0};
   if (szB >= old.szB)
      expect_ends(&kept, reference->fill);
   else
      expect_bytes(block.address, end_szB(&block), reference->fill);
   ht_assert(block.address == old.address || !ht_heap_find(old.address, &kept));
   adopt(reference, block);
}

static void look_up(uintptr_t address)
{
   const HtBlock* wanted = NULL;
   for (const Reference* each = references; each < references + BLOCKS; each++)
      if (each->block.address &&
          (address == each->block.address || address - each->block.address < each->block.szB)) {
         ht_assert(!wanted);
         wanted = &each->block;
      }
   HtBlock found;
   ht_assert(ht_heap_find_around(address, &found) == (wanted != NULL));
   if (wanted) {
      expect_same(&found, wanted);
      ht_assert(ht_heap_owns(address));
   }
   bool is_start = wanted && wanted->address == address;
   ht_assert(ht_heap_find(address, &found) == is_start);
   ht_assert(is_start || !ht_heap_free(address, &found));
}

static void look_near(const HtBlock* block)
{
   HtBlock found;
   look_up(block->address + random_below(block->szB + 1));
   look_up(block->address + block->szB);
   look_up(block->address - 1);
   look_up(block->address ^ (uintptr_t)1 << random_below(8 * sizeof(uintptr_t)));
   if (options.clear_reused && block->szB)
      ht_assert(!ht_heap_find_around(block->address + block->szB, &found));
}

static void tick_off(const HtBlock* block, void* context)
{
   unsigned char* visits = context;
   HtBlock found;
   size_t number;
   ht_assert(ht_heap_find_numbered(block->address, &found, &number));
   expect_same(&found, block);
   visits[number]++;
}

static void compare_all(void)
{
   ht_heap_check();
   size_t count = ht_heap_number_blocks();
   unsigned char* visits = ht_alloc("visits", count);
   ht_heap_each(tick_off, visits);
   for (const Reference* each = references; each < references + BLOCKS; each++) {
      HtBlock found;
      size_t number;
      if (!each->block.address)
         continue;
      ht_assert(ht_heap_find_numbered(each->block.address, &found, &number));
      expect_same(&found, &each->block);
      ht_assert(visits[number] == 1);
      visits[number] = 0;
   }
   expect_bytes((uintptr_t)visits, count, 0);
   ht_free(visits);
}

static void step(bool growing)
{
   Reference* reference = &references[random_below(BLOCKS)];
   size_t choice = random_below(100);
   if (!reference->block.address) {
      if (growing || choice < 5)
         allocate(reference);
   } else if (choice < 2) {
      look_near(&reference->block);
   } else if (choice < 5) {
      reference->block.site = random_state >> 32;
      ht_heap_set_site(reference->block.address, reference->block.site);
   } else if (choice < 20) {
      resize(reference);
   } else if (!growing || choice < 40) {
      release(reference);
   }
}

int main(int argc, char** argv)
{
   ht_assert(argc == 3);
   unsigned seed = atoi(argv[1]), steps = atoi(argv[2]);
   random_state = seed;
   options = (HtHeapOptions){
      .alignment = seed & 4 ? 128 : 16, .clear_reused = seed & 1, .keep_births = seed & 2};
   ht_heap_init(options);
   for (unsigned i = 0; i < steps; i++) {
      if (i % PHASE_STEPS == 0)
         usual_szB = random_below((size_t)64 << random_below(13));
      step(i / PHASE_STEPS % 5 < 2);
      if (i % 1000 == 0)
         compare_all();
   }
   compare_all();
   return 0;
}
