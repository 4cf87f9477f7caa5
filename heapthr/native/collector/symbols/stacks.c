/* The table of stacks. The roles of unwind/roles.h are applied once more to each stack that the
 * agent sends, now that functions have names, and equal results get one number.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols.h"

#include "engine/base/format.h"
#include "native/collector/symbols/loads.h"
#include "native/collector/symbols/program_files.h"
#include "native/stack_events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum {
   IPS_PER_CHUNK = 1 << 16,
   CACHE_BITS = 14,
   /* The agent's stack numbers may arrive out of order, but not by more than there are threads. */
   MOST_NUMBERS_AHEAD = 2 * HT_THREAD_SLOTS,
   MAX_MISMATCHES_SHOWN = 5,
};

typedef struct {
   const uintptr_t* ips;
   uint64_t objects; /* a hash of where its addresses lie */
   HtEpoch epoch;
   uint16_t n_ips;
   bool cut;
} Stack;

typedef struct {
   uintptr_t ip;
   uint64_t version; /* of the loads */
   uint64_t place;   /* a hash of its object and offset */
   HtRole role;
} Judged;

struct HtStackNumbers ht_stack_numbers;
static HT_VECTOR(Stack) stacks; /* stack N is at N - 1 */
static HtIndex by_content;
static uint32_t max_ips;
static bool shows_below_main;
static uint64_t n_received, n_mismatches;

static HtRole role_at(HtObjectOffset where)
{
   if (!where.object) {
      HtKernelRegion mapping;
      const HtMappingAnswer answer = ht_program_mapping_at(where.offset, &mapping);
      /* The agent could read it, so what isn't mapped by now may well have been code. */
      return answer == HT_MAPPED && !mapping.executable ? HT_ROLE_BEYOND : HT_ROLE_PLAIN;
   }
   const HtObjectKind kind = ht_kind_of_object(where.object);
   const HtAddressSpan* function =
      ht_role_needs_function(kind) ? ht_object_symbol_at(where.object, HT_FUNCTIONS, where.offset)
                                   : NULL;
   return ht_role_of(kind, function ? function->name : NULL, shows_below_main);
}

static uint64_t place_of(HtObjectOffset where)
{
   return (uint64_t)(uintptr_t)where.object * (2 * where.offset + 1);
}

static const Judged* judged(uintptr_t ip)
{
   static Judged cache[1 << CACHE_BITS];
   Judged* entry = &cache[ht_hash(ip, 0) >> (32 - CACHE_BITS)];
   if (entry->ip != ip || entry->version != ht_loads_version()) {
      const HtObjectOffset where = ht_loads_find_new(ip);
      *entry = (Judged){ip, ht_loads_version(), place_of(where), role_at(where)};
   }
   return entry;
}

static const uintptr_t* lasting_copy(const uintptr_t* ips, size_t n_ips)
{
   static uintptr_t* chunk;
   static size_t n_left;
   if (n_ips > n_left) {
      chunk = ht_alloc("ht.symbols.ips", IPS_PER_CHUNK * sizeof *chunk);
      n_left = IPS_PER_CHUNK;
   }
   const uintptr_t* copy = memcpy(chunk, ips, n_ips * sizeof *ips);
   chunk += n_ips;
   n_left -= n_ips;
   return copy;
}

static HtStack number_of(Stack stack)
{
   if (stack.n_ips == 0)
      return 0;
   uint64_t sum = stack.objects;
   for (size_t i = 0; i < stack.n_ips; i++)
      sum = sum * 0x9E3779B97F4A7C15u + stack.ips[i];
   const uint32_t hash = ht_hash(sum, stack.cut);
   for (HtProbe probe = ht_index_probe(&by_content, hash); ht_index_next(&probe);) {
      const Stack* known = &stacks.at[probe.number];
      if (known->objects == stack.objects && known->n_ips == stack.n_ips &&
          known->cut == stack.cut &&
          memcmp(known->ips, stack.ips, stack.n_ips * sizeof *stack.ips) == 0)
         return probe.number + 1;
   }
   stack.ips = lasting_copy(stack.ips, stack.n_ips);
   ht_index_add(&by_content, hash, (uint32_t)stacks.n);
   *ht_push(stacks) = stack;
   return (HtStack)stacks.n;
}

static HtStack shaped(const void* payload, size_t n_sent, bool goes_on)
{
   uintptr_t ips[HT_MOST_SENT_IPS];
   HtTrace trace = {.ips = ips, .max_ips = max_ips};
   uint64_t objects = 0;
   bool is_open = true;
   for (size_t i = 0; i < n_sent && is_open; i++) {
      uintptr_t ip;
      memcpy(&ip, (const char*)payload + i * sizeof ip, sizeof ip);
      const Judged* entry = judged(ip);
      const uint32_t n_before = trace.n_ips;
      is_open = ht_trace_add(&trace, ip, entry->role);
      objects += trace.n_ips > n_before ? entry->place : 0;
   }
   return number_of((Stack){ips, objects, ht_symbols_epoch(), (uint16_t)trace.n_ips,
                            trace.cut || (is_open && goes_on)});
}

static void add_stack(uint32_t number, bool goes_on, const void* payload, size_t szB)
{
   if (number == 0 || number > ++n_received + MOST_NUMBERS_AHEAD)
      return;
   while (ht_stack_numbers.n <= number)
      *ht_push(ht_stack_numbers) = 0;
   ht_stack_numbers.at[number] = shaped(payload, szB / sizeof(uintptr_t), goes_on);
}

HtStackFrames ht_stack_frames(HtStack number)
{
   if (number == 0)
      return (HtStackFrames){.epoch = ht_symbols_epoch()};
   const Stack* stack = &stacks.at[number - 1];
   return (HtStackFrames){stack->ips, stack->n_ips, stack->epoch, stack->cut};
}

uint32_t ht_stack_count(void)
{
   return (uint32_t)stacks.n + 1;
}

HtStack ht_stack_without_innermost(HtStack number, uint32_t n_dropped)
{
   if (number == 0)
      return 0;
   Stack stack = stacks.at[number - 1];
   for (; n_dropped > 0 && stack.n_ips > 0; n_dropped--, stack.n_ips--)
      stack.objects -= place_of(ht_loads_find(stack.epoch, *stack.ips++));
   return number_of(stack);
}

static HT_PRINTF(1, 2) void show(const char* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   char* text;
   if (vasprintf(&text, format, arguments) >= 0) {
      ht_show(text);
      free(text);
   }
   va_end(arguments);
}

void ht_stack_show(HtStack stack)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   for (uint32_t i = 0; i < frames.n_ips; i++) {
      const char* object = ht_symbols_locate(frames.epoch, frames.ips[i]).object.path;
      const HtLevels levels = ht_symbols_levels_at(frames.epoch, frames.ips[i]);
      for (const HtLevel* level = levels.at; level < levels.at + levels.n; level++) {
         show("   %s 0x%" PRIXPTR ": %s", i == 0 && level == levels.at ? "at" : "by", frames.ips[i],
              level->function ? level->function : "???");
         if (level->file)
            show(" (%s:%u)", basename(level->file), level->line);
         else if (object)
            show(" (in %s)", object);
         show("\n");
      }
   }
}

static void compare(HtStack quick, HtStack by_library)
{
   if (quick == by_library || ++n_mismatches > MAX_MISMATCHES_SHOWN)
      return;
   show("heapthr: the unwinders differ; the profile takes the library's stack\n");
   show(" the quick unwinder found stack %u:\n", quick);
   ht_stack_show(quick);
   show(" the library found stack %u:\n", by_library);
   ht_stack_show(by_library);
}

static void show_counts(const void* payload)
{
   HtUnwindCounts counts;
   memcpy(&counts, payload, sizeof counts);
   show("unwind check: %" PRIu64 " stacks, %" PRIu64 " mismatches\n",
        counts.n_remembered + counts.n_walked + counts.n_by_library, n_mismatches);
   show("unwind paths: %" PRIu64 " remembered, %" PRIu64 " walked, %" PRIu64 " by the library\n",
        counts.n_remembered, counts.n_walked, counts.n_by_library);
}

void ht_symbols_event(HtEventKind kind, uint32_t number, uint64_t value, const void* payload,
                      size_t szB)
{
   if (kind == HT_EVENT_STACK)
      add_stack(number, value != 0, payload, szB);
   else if (kind == HT_EVENT_OBJECT)
      ht_loads_add(value, payload, szB);
   else if (kind == HT_EVENT_OBJECT_GONE)
      ht_loads_remove(value);
   else if (kind == HT_EVENT_UNWIND_CHECK && szB == sizeof(HtUnwindCounts))
      show_counts(payload);
   else if (kind == HT_EVENT_UNWIND_CHECK)
      compare(ht_symbols_stack(number), ht_symbols_stack((uint32_t)value));
}

char* ht_symbols_main_reply(const void* payload, size_t szB)
{
   uint64_t address = 0;
   memcpy(&address, payload, HT_MIN(szB, sizeof address));
   HtElfObject* object = shows_below_main ? NULL : ht_loads_find_new(address).object;
   const HtAddressSpan* span = object ? ht_object_function_named(object, "main") : NULL;
   if (!span)
      return NULL;
   const HtSentMain sent = {.start = (uint32_t)span->start,
                            .szB = (uint32_t)(span->end - span->start)};
   return ht_format("%llx", (unsigned long long)sent.word);
}

void ht_symbols_start(pid_t pid, uint32_t num_callers, bool show_below_main)
{
   max_ips = HT_MIN(num_callers, HT_MOST_SENT_IPS);
   shows_below_main = show_below_main;
   ht_program_files_start(pid);
   /* Each loaded object keeps a descriptor or two. */
   struct rlimit limit;
   if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
      setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void ht_symbols_forked(pid_t pid)
{
   ht_program_files_start(pid);
}
