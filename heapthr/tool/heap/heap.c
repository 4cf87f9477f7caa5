/* Blocks, on spans. A small block is a slot in a slab, a span cut into slots of one size class. A
 * large block has a span to itself.
 *
 * A slab's records are an array in the tool's memory, eight bytes for each slot, and its free list
 * runs through them. So the heap never reads the program's bytes to learn anything, and neither an
 * allocation nor a free reads or writes the block.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/heap/heap.h"

#include "tool/heap/bytes.h"
#include "tool/heap/spans.h"

/* Classes go up in steps of 16 bytes to 1 KiB, then in eight steps for each doubling. They end
 * below the size at which glibc gives a block its own mapping. */
#define STEP_SZB HT_BYTES_UNIT
#define STEPPED_SZB 1024
#define STEPPED_CLASSES (STEPPED_SZB / STEP_SZB)
#define CLASS_BITS 3
#define SMALL_SZB (120 * 1024)
#define CLASSES (STEPPED_CLASSES + 7 * (1 << CLASS_BITS) - 1)
#define LEAST_SLOTS 8
_Static_assert(SMALL_SZB <= HT_HINTED_SZB / LEAST_SLOTS, "the hint must find every slab");

/* Dividing by multiplying is exact while offset * slot_szB is below 2 to this power. */
#define RECIPROCAL_BITS 40
#define PAGE_SZB 4096

#define FREE UINT32_MAX
#define NO_SLOT UINT32_MAX

struct HtHeapSlot {
   uint32_t szB; /* as requested, or FREE */
   union {
      HtSiteId site;
      uint32_t next_free; /* or NO_SLOT */
   };
};

typedef struct {
   HtSpan* open;    /* the slabs that have room; first the one with the latest free */
   HtSpan* emptied; /* the only slab that may be empty, kept so that a loop needs no new one */
} SizeClass;

/* Where a live block's record is. */
typedef struct {
   HtSpan* span;
   uint32_t index; /* of its slot; 0 for a large block */
} Place;

static HtHeapOptions options;
static SizeClass classes[CLASSES];
static bool any_altered; /* spares the usual free a look at its slab's `altered` */

void ht_heap_init(HtHeapOptions chosen)
{
   options = chosen;
   if (options.alignment < STEP_SZB)
      options.alignment = STEP_SZB;
}

/*--- Sizes ---*/

/* The offset of the last byte that a block needs, which makes its room a multiple of `alignment`.
 * A class that fits such a room is a multiple of `alignment` too. */
static inline size_t last_offset(size_t szB, size_t alignment)
{
   return (szB - (szB && !options.clear_reused)) | (alignment - 1);
}

static inline unsigned class_for(size_t last)
{
   if (HT_LIKELY(last < STEPPED_SZB))
      return last / STEP_SZB;
   return STEPPED_CLASSES + ht_log_bin(last, CLASS_BITS) - ht_log_bin(STEPPED_SZB, CLASS_BITS);
}

static uint32_t slot_szB_of(unsigned size_class)
{
   if (size_class < STEPPED_CLASSES)
      return (size_class + 1) * STEP_SZB;
   unsigned steps = 1 << CLASS_BITS, beyond = size_class - STEPPED_CLASSES;
   return (STEPPED_SZB / steps << beyond / steps) * (steps + beyond % steps + 1);
}

/*--- Slabs ---*/

static __attribute__((noinline)) HtSpan* add_slab(unsigned size_class)
{
   uint32_t slot_szB = slot_szB_of(size_class);
   HtSpan* slab = ht_span_take(LEAST_SLOTS * slot_szB, 0);
   if (!slab)
      return NULL;
   slab->size_class = size_class;
   slab->slot_szB = slot_szB;
   slab->reciprocal = ((uint64_t)1 << RECIPROCAL_BITS) / slot_szB + 1;
   slab->capacity = slab->szB / slot_szB;
   slab->first_free = NO_SLOT;
   slab->slots = ht_realloc("ht.heap.slots", NULL, slab->capacity * sizeof(HtHeapSlot));
   if (options.keep_births)
      slab->births = ht_alloc("ht.heap.births", slab->capacity * sizeof(uint64_t));
   ht_span_link(&classes[size_class].open, slab);
   return slab;
}

static __attribute__((noinline)) void keep_emptied(SizeClass* class, HtSpan* slab)
{
   HtSpan* earlier = class->emptied;
   class->emptied = slab;
   if (!earlier || earlier->live)
      return;
   ht_span_unlink(&class->open, earlier);
   ht_free(earlier->slots);
   if (earlier->births)
      ht_free(earlier->births);
   ht_span_give_back(earlier);
}

static inline uint32_t index_at(const HtSpan* slab, uint32_t offset)
{
   return offset * slab->reciprocal >> RECIPROCAL_BITS;
}

/* The program gives these bytes up, perhaps with a guard page still among them. Pages that they
 * share with other bytes stay as they are. */
static inline void restore_pages(const HtSpan* span, uintptr_t address, size_t szB)
{
   if (HT_UNLIKELY(any_altered) && span->altered) {
      const uintptr_t first = ht_page_up(address), end = ht_page_down(address + szB);
      if (first < end)
         ht_renew(first, end - first);
   }
}

static inline uintptr_t allocate_small(unsigned size_class, size_t szB, bool zeroed, HtSiteId site)
{
   SizeClass* class = &classes[size_class];
   HtSpan* slab = class->open;
   if (HT_UNLIKELY(!slab) && !(slab = add_slab(size_class)))
      return 0;
   const bool is_new = slab->first_free == NO_SLOT;
   const uint32_t index = is_new ? slab->live : slab->first_free;
   const uintptr_t address = slab->start + index * slab->slot_szB;
   /* First, so that a fault leaves no half-made block. */
   if (zeroed && (!is_new || !slab->was_clean || slab->slot_szB < PAGE_SZB))
      ht_bytes_clear(address, slab->slot_szB);
   if (is_new)
      slab->carved_szB += slab->slot_szB;
   else
      slab->first_free = slab->slots[index].next_free;
   slab->slots[index] = (HtHeapSlot){.szB = szB, .site = site};
   if (++slab->live == slab->capacity)
      ht_span_unlink(&class->open, slab);
   return address;
}

static inline void free_small(HtSpan* slab, uint32_t index)
{
   SizeClass* class = &classes[slab->size_class];
   slab->slots[index] = (HtHeapSlot){.szB = FREE, .next_free = slab->first_free};
   slab->first_free = index;
   restore_pages(slab, slab->start + index * slab->slot_szB, slab->slot_szB);
   /* The class's next block will be this one, and the program's first store to it would hold up
    * the many stores that translated code makes. */
   __builtin_prefetch((void*)(slab->start + index * slab->slot_szB), 1);
   if (class->open != slab) {
      if (slab->live != slab->capacity)
         ht_span_unlink(&class->open, slab);
      ht_span_link(&class->open, slab);
   }
   if (--slab->live == 0 && class->emptied != slab)
      keep_emptied(class, slab);
}

/*--- Large blocks ---*/

static size_t large_room(size_t szB)
{
   return szB == SIZE_MAX ? szB : last_offset(szB, 1) + 1;
}

static __attribute__((noinline)) uintptr_t
allocate_large(size_t szB, size_t room_szB, size_t alignment, bool zeroed, HtSiteId site)
{
   HtSpan* span = ht_span_take(room_szB, alignment);
   if (!span)
      return 0;
   if (zeroed && !span->was_clean)
      ht_bytes_clear(span->start, options.clear_reused ? span->szB : szB);
   span->block_szB = szB;
   span->site = site;
   return span->start;
}

/*--- From an address to its block ---*/

static inline HtBlock block_at(Place place)
{
   const HtSpan* span = place.span;
   if (!span->slots)
      return (HtBlock){span->start, span->block_szB, span->site};
   HtHeapSlot slot = span->slots[place.index];
   return (HtBlock){span->start + place.index * span->slot_szB, slot.szB, slot.site};
}

/* The live block whose slot or span holds `address`. `span` may be any description. */
static inline bool place_in(HtSpan* span, uintptr_t address, Place* place)
{
   uintptr_t offset = address - span->start;
   if (HT_LIKELY(offset < span->carved_szB)) {
      *place = (Place){span, index_at(span, offset)};
      return span->slots[place->index].szB != FREE;
   }
   *place = (Place){span, 0};
   return span->state == HT_SPAN_TAKEN && !span->slots && offset < span->szB;
}

static inline bool find_start(uintptr_t address, Place* place, HtBlock* block)
{
   HtSpan* span = ht_span_hint(address);
   if (HT_UNLIKELY(!span || !place_in(span, address, place)))
      return false;
   HtBlock found = block_at(*place);
   if (HT_UNLIKELY(found.address != address))
      return false;
   *block = found;
   return true;
}

static Place place_of_live(uintptr_t address)
{
   Place place;
   HtBlock block;
   bool is_live = find_start(address, &place, &block);
   ht_assert(is_live);
   return place;
}

bool ht_heap_find(uintptr_t address, HtBlock* block)
{
   Place place;
   return find_start(address, &place, block);
}

bool ht_heap_find_numbered(uintptr_t address, HtBlock* block, size_t* number)
{
   Place place;
   HtSpan* span = ht_span_around(address);
   if (!span || !place_in(span, address, &place))
      return false;
   HtBlock found = block_at(place);
   if (address != found.address && address - found.address >= found.szB)
      return false;
   *block = found;
   *number = span->first_number + place.index;
   return true;
}

bool ht_heap_find_around(uintptr_t address, HtBlock* block)
{
   size_t number;
   return ht_heap_find_numbered(address, block, &number);
}

bool ht_heap_owns(uintptr_t address)
{
   return ht_span_around(address) != NULL;
}

void ht_heap_note_altered(uintptr_t start, size_t szB)
{
   for (HtSpan* span = ht_span_around(start); span;
        span = ht_span_around(span->start + span->szB)) {
      span->altered = span->state == HT_SPAN_TAKEN;
      any_altered = true;
      if (span->start + span->szB - start >= szB)
         break;
   }
}

/*--- What the program asks for ---*/

uintptr_t ht_heap_allocate(size_t szB, size_t alignment, bool zeroed, HtSiteId site)
{
   if (alignment < options.alignment)
      alignment = options.alignment;
   zeroed |= options.clear_reused;
   size_t last = last_offset(szB, alignment);
   if (HT_LIKELY(last < SMALL_SZB))
      return allocate_small(class_for(last), szB, zeroed, site);
   return allocate_large(szB, large_room(szB), alignment, zeroed, site);
}

bool ht_heap_free(uintptr_t address, HtBlock* freed)
{
   Place place;
   if (!find_start(address, &place, freed))
      return false;
   if (HT_LIKELY(place.span->slots))
      free_small(place.span, place.index);
   else
      ht_span_give_back(place.span);
   return true;
}

/* A block stays where it is while it fits and fills a fair part of its room. */
static bool resize_in_place(Place place, size_t szB, HtSiteId site)
{
   HtSpan* span = place.span;
   size_t last = last_offset(szB, options.alignment);
   if (span->slots) {
      if (last >= span->slot_szB || last < span->slot_szB / 2)
         return false;
      span->slots[place.index] = (HtHeapSlot){.szB = szB, .site = site};
      return true;
   }
   if (last < SMALL_SZB / 2 || !ht_span_grow(span, large_room(szB), options.clear_reused))
      return false;
   if (szB < span->szB / 2 || szB + span->szB / 8 < span->block_szB)
      ht_span_shrink(span, large_room(szB));
   span->block_szB = szB;
   span->site = site;
   return true;
}

/* What a block loses as it shrinks must not come back if it grows again. */
static uintptr_t clear_cut_end(uintptr_t address, size_t szB, size_t old_szB)
{
   if (szB < old_szB && (options.clear_reused || any_altered)) {
      const HtSpan* span = place_of_live(address).span;
      const size_t room_szB = span->slots ? span->slot_szB : span->szB;
      const size_t cut_szB = (old_szB < room_szB ? old_szB : room_szB) - szB;
      restore_pages(span, address + szB, cut_szB);
      if (options.clear_reused)
         ht_bytes_clear_exactly(address + szB, cut_szB);
   }
   return address;
}

uintptr_t ht_heap_resize(const HtBlock* block, size_t szB, HtSiteId site)
{
   if (resize_in_place(place_of_live(block->address), szB, site))
      return clear_cut_end(block->address, szB, block->szB);

   /* Room to grow into keeps the copying linear, as the classes do for small blocks. */
   uintptr_t address = 0;
   if (szB > SMALL_SZB && szB > block->szB && szB < SIZE_MAX / 4 && szB / 2 < block->szB)
      address = allocate_large(szB, szB + szB / 2, options.alignment, options.clear_reused, site);
   if (!address)
      address = ht_heap_allocate(szB, 0, false, site);
   if (!address)
      return 0;
   ht_bytes_move(address, block->address, szB < block->szB ? szB : block->szB);
   HtBlock freed;
   ht_heap_free(block->address, &freed);
   return clear_cut_end(address, szB, block->szB);
}

void ht_heap_set_site(uintptr_t address, HtSiteId site)
{
   Place place = place_of_live(address);
   *(place.span->slots ? &place.span->slots[place.index].site : &place.span->site) = site;
}

uint64_t* ht_heap_birth(uintptr_t address)
{
   ht_assert(options.keep_births);
   Place place = place_of_live(address);
   return place.span->slots ? &place.span->births[place.index] : &place.span->birth;
}

/*--- All blocks ---*/

/* How many blocks, live or freed, have a record in a taken span. */
static uint32_t places_in(const HtSpan* span)
{
   return span->slots ? index_at(span, span->carved_szB) : 1;
}

void ht_heap_each(void (*visit)(const HtBlock* block, void* context), void* context)
{
   for (HtSpan* span = ht_span_next_taken(NULL); span; span = ht_span_next_taken(span))
      for (uint32_t index = 0, count = places_in(span); index < count; index++)
         if (!span->slots || span->slots[index].szB != FREE) {
            HtBlock block = block_at((Place){span, index});
            visit(&block, context);
         }
}

size_t ht_heap_number_blocks(void)
{
   size_t count = 0;
   for (HtSpan* span = ht_span_next_taken(NULL); span; span = ht_span_next_taken(span)) {
      span->first_number = count;
      count += places_in(span);
   }
   return count;
}

static void check_slab(const HtSpan* slab)
{
   uint32_t carved = places_in(slab), live = 0, listed = 0;
   ht_assert(slab->slot_szB == slot_szB_of(slab->size_class));
   ht_assert(carved * slab->slot_szB == slab->carved_szB && carved <= slab->capacity);
   for (uint32_t index = 0; index < carved; index++)
      live += slab->slots[index].szB <= slab->slot_szB;
   for (uint32_t index = slab->first_free; index != NO_SLOT; index = slab->slots[index].next_free) {
      listed++;
      ht_assert(index < carved && slab->slots[index].szB == FREE && listed <= carved);
   }
   ht_assert(live == slab->live && live + listed == carved);
   ht_assert(live > 0 || classes[slab->size_class].emptied == slab);
}

void ht_heap_check(void)
{
   ht_spans_check();
   size_t open_slabs = 0;
   for (const HtSpan* span = ht_span_next_taken(NULL); span; span = ht_span_next_taken(span)) {
      if (span->slots)
         check_slab(span);
      else
         ht_assert(span->block_szB <= span->szB);
      open_slabs += span->live < span->capacity;
   }
   for (unsigned size_class = 0; size_class < CLASSES; size_class++)
      for (const HtSpan* slab = classes[size_class].open; slab; slab = slab->next) {
         ht_assert(slab->size_class == size_class && slab->live < slab->capacity);
         open_slabs--;
      }
   ht_assert(open_slabs == 0);
}
