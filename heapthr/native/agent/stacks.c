/* Three ways to a stack, tried in order of cost: a memo, a walk by rules, libgcc's unwinder. The
 * first two exist on amd64 only.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/stacks.h"

#include "native/agent/pages.h"
#include "native/agent/send.h"
#include "native/agent/unwinder/bounds.h"
#include "native/agent/unwinder/learn.h"
#include "native/agent/unwinder/library.h"
#include "native/agent/unwinder/numbers.h"
#include "native/agent/unwinder/objects.h"
#include "native/agent/unwinder/tables.h"
#include "native/stack_events.h"
#include "unwind/walk.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#else
static const char __libc_single_threaded = false;
#endif

enum { N_SPARES = 64 };

/* All that is too large for a small stack. */
typedef struct {
   HtOwnStack own_stack;
#if defined(__x86_64__)
   HtGuesses guesses;
   HtEvidence evidence;
#endif
   uintptr_t ips[HT_MOST_SENT_IPS], library_ips[HT_MOST_SENT_IPS];
} Workspace;

/* For signal handlers that have interrupted the unwinder. */
static struct {
   Workspace* workspace;
   bool taken;
} spares[N_SPARES];

struct HtLoaderCode ht_loader_code;
static uint32_t max_ips;
static bool checking;
static HtUnwindCounts counts; /* only while checking */

static void count(uint64_t* counter)
{
   if (checking)
      __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED);
}

static HtTrace empty_trace(uintptr_t* ips, bool in_script)
{
   return (HtTrace){.ips = ips, .max_ips = max_ips, .in_script = in_script};
}

static uint32_t number_of(const HtTrace* trace)
{
   bool seen;
   return ht_number_of(trace, &seen);
}

#if defined(__x86_64__)

static inline HtRegisters caller_of(const uintptr_t* frame)
{
   return (HtRegisters){.ip = frame[1] - 1, .sp = (uintptr_t)&frame[2], .bp = frame[0]};
}

static inline HtOrigin origin_of(Workspace* workspace, const void* frame)
{
   return ht_origin_at(&workspace->own_stack, caller_of(frame));
}

uint32_t ht_stack_guess(void* thread_memory, const void* wrapper_frame)
{
   Workspace* workspace = thread_memory;
   const HtRegisters caller = caller_of(wrapper_frame);
   if (HT_UNLIKELY(!workspace || !ht_own_stack_is_known_at(&workspace->own_stack, caller.sp) ||
                   !ht_tables_hold()))
      return HT_UNSURE;
   const HtOrigin origin = ht_origin_on_own_stack(&workspace->own_stack, caller);
   return ht_memos_guess(&workspace->guesses, &origin);
}

static __attribute__((noinline)) uint32_t walk(Workspace* workspace, const void* frame,
                                               bool in_script)
{
   const uint32_t version = ht_tables_version();
   HtOrigin origin = origin_of(workspace, frame);
   HtTrace trace = empty_trace(workspace->ips, in_script);
   if (ht_walk_by_rules(&origin, &trace, &workspace->evidence) == HT_WALK_UNSURE) {
      count(&counts.n_by_library);
      HtTrace other = empty_trace(workspace->library_ips, in_script);
      ht_walk_by_library(frame, &other);
      /* The library knows no frame pointers, so it may not have come as far. */
      return number_of(other.n_ips >= trace.n_ips ? &other : &trace);
   }
   count(&counts.n_walked);
   bool seen;
   const uint32_t number = ht_number_of(&trace, &seen);
   /* Many stacks are seen only once: they would push out the memos that pay. */
   if (seen && workspace->evidence.complete && ht_tables_try_lock(version)) {
      ht_memos_add(&origin, in_script, &workspace->evidence, number);
      ht_tables_unlock();
   } else if (number != 0 && ht_tables_hold() && ht_tables_version() == version) {
      ht_memos_set_latest(&workspace->guesses, &origin, in_script, &workspace->evidence, number);
   }
   return number;
}

/* May be HT_UNSURE. */
static inline uint32_t remembered(Workspace* workspace, const void* frame, bool in_script)
{
   HtOrigin origin = origin_of(workspace, frame);
   return HT_LIKELY(ht_tables_hold()) ? ht_memos_find(&workspace->guesses, &origin, in_script)
                                      : HT_UNSURE;
}

/* Where the library stops short, the walk by rules is the measure, if it starts with the frames
 * that the library found. The collector compares the two numbers, since only it knows whether they
 * are one stack. */
static uint32_t checked(Workspace* workspace, const void* frame, bool in_script, uint32_t quick)
{
   HtTrace by_library = empty_trace(workspace->library_ips, in_script);
   HtTrace by_rules = empty_trace(workspace->ips, in_script);
   const HtTrace* right = &by_library;
   if (!ht_walk_by_library(frame, &by_library)) {
      HtOrigin origin = origin_of(workspace, frame);
      ht_walk_by_rules(&origin, &by_rules, &workspace->evidence);
      if (by_rules.n_ips >= by_library.n_ips &&
          memcmp(by_rules.ips, by_library.ips, by_library.n_ips * sizeof(uintptr_t)) == 0)
         right = &by_rules;
   }
   const uint32_t number = number_of(right);
   if (number != quick)
      ht_send(HT_EVENT_UNWIND_CHECK, quick, number, NULL, 0);
   return number;
}

#else

uint32_t ht_stack_guess(void* thread_memory, const void* wrapper_frame)
{
   return HT_UNSURE;
}

static uint32_t walk(Workspace* workspace, const void* frame, bool in_script)
{
   count(&counts.n_by_library);
   HtTrace trace = empty_trace(workspace->ips, in_script);
   ht_walk_by_library(frame, &trace);
   return number_of(&trace);
}

static uint32_t remembered(Workspace* workspace, const void* frame, bool in_script)
{
   return HT_UNSURE;
}

static uint32_t checked(Workspace* workspace, const void* frame, bool in_script, uint32_t quick)
{
   return quick;
}

#endif

/* All but the finding of a memo. `number` is its result. */
static __attribute__((noinline)) uint32_t slow_path(Workspace* workspace, const void* frame,
                                                    bool in_script, uint32_t number)
{
   const int saved_errno = errno;
   if (number == HT_UNSURE)
      number = walk(workspace, frame, in_script);
   else
      count(&counts.n_remembered);
   if (checking)
      number = checked(workspace, frame, in_script, number);
   errno = saved_errno;
   return number;
}

static __attribute__((noinline)) uint32_t in_spare_workspace(const void* frame, bool in_script)
{
   for (size_t i = 0; i < N_SPARES; i++) {
      if (__atomic_exchange_n(&spares[i].taken, true, __ATOMIC_ACQUIRE))
         continue;
      const int saved_errno = errno;
      if (!spares[i].workspace)
         spares[i].workspace = ht_agent_map(sizeof(Workspace));
      errno = saved_errno;
      Workspace* workspace = spares[i].workspace;
      const uint32_t number = workspace ? slow_path(workspace, frame, in_script, HT_UNSURE) : 0;
      __atomic_store_n(&spares[i].taken, false, __ATOMIC_RELEASE);
      return number;
   }
   return 0;
}

uint32_t ht_stack_number(void* thread_memory, const void* wrapper_frame, bool in_script)
{
   if (HT_UNLIKELY(!thread_memory))
      return in_spare_workspace(wrapper_frame, in_script);
   /* A check must cover the way that most stacks take without it. */
   uint32_t number = HT_UNLIKELY(checking) && !in_script
                        ? ht_stack_guess(thread_memory, wrapper_frame)
                        : HT_UNSURE;
   if (number == HT_UNSURE)
      number = remembered(thread_memory, wrapper_frame, in_script);
   if (HT_UNLIKELY(number == HT_UNSURE || checking))
      return slow_path(thread_memory, wrapper_frame, in_script, number);
   return number;
}

size_t ht_stacks_thread_size(void)
{
   return sizeof(Workspace);
}

void ht_stacks_thread_begin(void* thread_memory)
{
   ((Workspace*)thread_memory)->own_stack = ht_own_stack();
}

/* A program that was started as an argument of the loader has no AT_BASE. */
static struct HtLoaderCode find_loader(void)
{
   const uintptr_t base = getauxval(AT_BASE);
   HtLoaded loader;
   uint64_t start = 0, end = 0;
   if (ht_loaded_at(base ? base : _r_debug.r_ldbase, &loader))
      ht_loaded_range(&loader, &start, &end);
   return (struct HtLoaderCode){start, end - start};
}

void ht_stacks_start(unsigned num_callers, bool check)
{
   const int saved_errno = errno;
   max_ips = HT_MIN(num_callers + 1, HT_MOST_SENT_IPS);
   checking = check;
   counts = (HtUnwindCounts){0};
   ht_loader_code = find_loader();
   ht_learn_start();
   ht_objects_restart(true);
   ht_numbers_restart();
   ht_tables_expire(true);
   errno = saved_errno;
}

void ht_stacks_after_fork(void)
{
   ht_tables_after_fork();
   /* Another thread may have sent a stack or an object between the fork's event and the fork. */
   if (!__libc_single_threaded) {
      ht_objects_restart(false);
      ht_tables_expire(true);
   }
}

void ht_stacks_finish(void)
{
   if (checking)
      ht_send(HT_EVENT_UNWIND_CHECK, 0, 0, &counts, sizeof counts);
}

void ht_stacks_hide_interpreter(uintptr_t address)
{
   ht_learn_interpreter(address);
}

void ht_stacks_loader_frees(const void* block)
{
   const int saved_errno = errno;
   ht_objects_loader_frees(block);
   errno = saved_errno;
}
