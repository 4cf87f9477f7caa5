/* A recorded stack starts at the allocator's caller, since recording the allocator too would cost
 * every run. The caller's call instruction names it instead.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/memcheck_stacks.h"

#include "engine/leaks/callees.h"
#include "engine/model/containers.h"

#if __SIZEOF_SIZE_T__ == 8
#define SIZE "m"
#else
#define SIZE "j"
#endif

/* clang-format off */
#define FORMS_OF_NEW(stem) \
   {stem, NULL}, {stem "RKSt9nothrow_t", NULL}, \
   {stem "St11align_val_t", NULL}, {stem "St11align_val_tRKSt9nothrow_t", NULL}

static const HtMemcheckAllocator allocators[] = {
   {"malloc", NULL}, {"calloc", NULL}, {"realloc", "malloc"}, {"reallocarray", "realloc"},
   /* Up to glibc 2.37, the first two are one function. */
   {"memalign", "aligned_alloc"}, {"aligned_alloc", "memalign"},
   {"posix_memalign", "memalign"}, {"valloc", "memalign"}, {"pvalloc", "memalign"},
   FORMS_OF_NEW("_Znw" SIZE), FORMS_OF_NEW("_Zna" SIZE),
};
/* clang-format on */

/* The frames at one address. */
typedef struct {
   uintptr_t ip;
   HtEpoch epoch;
   uint32_t first, n;             /* in `named` */
   bool is_allocator;             /* its real function is one */
   HtMemcheckAllocators may_call; /* n is 0 until this is asked */
} Place;

static HT_VECTOR(Place) places;
static HtIndex by_address;
static HT_VECTOR(HtMemcheckFrame) named;

static HtStackFrames in_hand;
static uint32_t next_ip;
static HT_VECTOR(HtMemcheckFrame) frames;

static const HtMemcheckAllocator* allocator_named(const char* symbol)
{
   const size_t length = symbol ? ht_strcspn(symbol, "@") : 0;
   for (const HtMemcheckAllocator* known = allocators; known < allocators + HT_COUNT_OF(allocators);
        known++)
      if (ht_strlen(known->name) == length && ht_starts_with(symbol, known->name))
         return known;
   return NULL;
}

/* Under Valgrind, clone3 fails, and glibc starts its threads with clone. */
static HtText symbol_at(HtEpoch epoch, uintptr_t ip)
{
   const char* symbol = ht_symbols_symbol_at(epoch, ip);
   const bool is_clone3 = symbol && (ht_streq(symbol, "clone3") || ht_streq(symbol, "__clone3"));
   return ht_text_of(is_clone3 ? "clone" : symbol);
}

static Place name_place(HtEpoch epoch, uintptr_t ip)
{
   const HtText object = ht_text_of(ht_symbols_locate(epoch, ip).object.path);
   const HtText symbol = symbol_at(epoch, ip);
   const HtLevels levels = ht_symbols_levels_at(epoch, ip);
   for (uint32_t i = 0; i < levels.n; i++) {
      const HtLevel* level = &levels.at[i];
      *ht_push(named) = (HtMemcheckFrame){i + 1 < levels.n ? ht_text_of(level->function) : symbol,
                                          object, ht_text_of(level->file), level->line};
   }
   return (Place){ip, epoch, (uint32_t)named.n - levels.n, levels.n,
                  .is_allocator = allocator_named(ht_text(symbol)) != NULL};
}

static Place* place_at(uint32_t depth)
{
   const uintptr_t ip = in_hand.ips[depth];
   const uint32_t hash = ht_hash(ip, in_hand.epoch);
   for (HtProbe probe = ht_index_probe(&by_address, hash); ht_index_next(&probe);)
      if (places.at[probe.number].ip == ip && places.at[probe.number].epoch == in_hand.epoch)
         return &places.at[probe.number];
   ht_index_add(&by_address, hash, (uint32_t)places.n);
   *ht_push(places) = name_place(in_hand.epoch, ip);
   return &places.at[places.n - 1];
}

/* NULL if the code is unloaded, or calls something else, which went on by a jump. */
static const HtMemcheckAllocator* allocator_called_at(const Place* place)
{
   const HtEpoch now = ht_symbols_epoch();
   const HtText object = ht_text_of(ht_symbols_locate(now, place->ip).object.path);
   if (object != named.at[place->first].object)
      return NULL;
   const uintptr_t callee = ht_callee_before(place->ip + 1);
   return callee ? allocator_named(ht_symbols_symbol_at(now, callee)) : NULL;
}

HtMemcheckAllocators ht_memcheck_stack_open(HtStack stack)
{
   const HtMemcheckAllocators any = {allocators, HT_COUNT_OF(allocators)};
   in_hand = ht_stack_frames(stack);
   frames.n = 0;
   /* Memcheck replaces an operator new, so it sees none of the calls that the operator makes. */
   for (next_ip = 0; next_ip < in_hand.n_ips; next_ip++) {
      Place* place = place_at(next_ip);
      if (place->is_allocator)
         continue;
      if (place->may_call.n == 0) {
         const HtMemcheckAllocator* called = allocator_called_at(place);
         place->may_call = called ? (HtMemcheckAllocators){called, 1} : any;
      }
      return place->may_call;
   }
   return any;
}

const HtMemcheckFrame* ht_memcheck_frame(uint32_t depth)
{
   while (depth >= frames.n && next_ip < in_hand.n_ips) {
      const Place* place = place_at(next_ip++);
      for (uint32_t i = 0; i < place->n; i++)
         *ht_push(frames) = named.at[place->first + i];
   }
   return depth < frames.n ? &frames.at[depth] : NULL;
}

bool ht_memcheck_stack_lacks_start_up(void)
{
   if (in_hand.cut || in_hand.n_ips == 0)
      return false;
   const Place* last = place_at(in_hand.n_ips - 1);
   return named.at[last->first + last->n - 1].function != ht_text_of("clone");
}
