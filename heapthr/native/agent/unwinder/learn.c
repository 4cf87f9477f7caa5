/* The agent reads no symbols, so a role here depends on the object alone, and on whether the call
 * frame information gives the frame a caller. The collector finds the rest by name.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/unwinder/learn.h"

#include "native/agent/pages.h"
#include "native/agent/send.h"
#include "native/agent/unwinder/bounds.h"
#include "native/agent/unwinder/library.h"
#include "native/agent/unwinder/objects.h"
#include "native/agent/unwinder/tables.h"
#include "native/stack_events.h"
#include "unwind/code.h"
#include "unwind/walk.h"

#include <ucontext.h>

enum { MOST_INTERPRETERS = 16 };

static const struct link_map *agent, *interpreters[MOST_INTERPRETERS];
static uint32_t n_interpreters;
static HtSentMain hidden_main;   /* if the program itself is an interpreter */
static uintptr_t context_return; /* where a coroutine's first function returns to */
static bool knows_generated_code;

#if defined(__x86_64__)

static void never_runs(void)
{
}

/* makecontext fakes a return to the first byte of a function that has no public name. */
static uintptr_t find_context_return(void)
{
   static uintptr_t stack[16];
   static ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
   makecontext(&context, never_runs, 0);
   return *(const uintptr_t*)context.uc_mcontext.gregs[REG_RSP];
}

/* Only the step through the kernel's signal frame, which saves the interrupted code's registers.
 * That code may be on another stack. */
bool ht_walk_unsure_step(HtOrigin* origin, HtRegisters* registers)
{
   const greg_t* saved = ((const ucontext_t*)registers->sp)->uc_mcontext.gregs;
   if (!ht_is_signal_return(registers->ip) ||
       !ht_origin_can_read(origin, (uintptr_t)&saved[REG_RIP]) ||
       !ht_origin_can_read(origin, (uintptr_t)&saved[REG_RBP]))
      return false;
   /* The interrupted instruction hasn't run, so it takes the place of a call. */
   *registers = (HtRegisters){saved[REG_RIP] + 1, saved[REG_RSP], saved[REG_RBP]};
   /* An epilogue may have popped a saved register, which then lies in the red zone. */
   const uintptr_t lowest = registers->sp - 128;
   if (lowest < origin->registers.sp || registers->sp > origin->last_word) {
      if (!ht_is_readable(lowest, sizeof lowest))
         return false;
      *origin = ht_origin_at(&(HtOwnStack){0}, (HtRegisters){.sp = lowest});
   }
   return true;
}

#else

static uintptr_t find_context_return(void)
{
   return 0;
}

#endif

void ht_learn_start(void)
{
   agent = ht_link_map_at((uintptr_t)ht_learn_start);
   if (!context_return)
      context_return = find_context_return();
}

static bool is_interpreter(const struct link_map* map)
{
   for (size_t i = 0; i < MOST_INTERPRETERS; i++)
      if (__atomic_load_n(&interpreters[i], __ATOMIC_RELAXED) == map)
         return true;
   return false;
}

/* The collector's answer, or 0. */
static uint64_t ask_about(HtCallKind kind, uint64_t address)
{
   uint64_t word = 0;
   char digits[2 * sizeof word];
   const ssize_t n = ht_send_call(kind, &address, sizeof address, digits, sizeof digits);
   for (ssize_t i = 0; i < n && digits[i]; i++)
      word = word << 4 | (uint64_t)(digits[i] < 'a' ? digits[i] - '0' : digits[i] - 'a' + 10);
   return word;
}

static void find_main(uintptr_t address)
{
   HtLoaded loaded;
   if (ht_loaded_at(address, &loaded) && ht_object_kind(loaded.map->l_name) == HT_IN_PROGRAM) {
      ht_objects_use(&loaded);
      __atomic_store_n(&hidden_main.word, ask_about(HT_CALL_MAIN, address), __ATOMIC_RELAXED);
   }
}

static bool is_in_main(const struct link_map* map, uintptr_t ip)
{
   const HtSentMain place = {__atomic_load_n(&hidden_main.word, __ATOMIC_RELAXED)};
   return ht_object_kind(map->l_name) == HT_IN_PROGRAM &&
          ip - map->l_addr - place.start < place.szB;
}

void ht_learn_interpreter(uintptr_t address)
{
   const struct link_map* map = ht_link_map_at(address);
   if (!map || is_interpreter(map))
      return;
   find_main(address);
   const uint32_t slot = __atomic_fetch_add(&n_interpreters, 1, __ATOMIC_RELAXED);
   __atomic_store_n(&interpreters[slot % MOST_INTERPRETERS], map, __ATOMIC_RELAXED);
   ht_tables_expire(false);
}

/* Only the collector can tell whether the memory is executable. */
static HtCode generated_code_at(uintptr_t ip)
{
   if (!ht_is_readable(ip, 1))
      return (HtCode){.role = HT_ROLE_BEYOND, .stray = true};
   __atomic_store_n(&knows_generated_code, true, __ATOMIC_RELAXED);
   return (HtCode){.rule = ht_frame_pointer_rule(), .role = HT_ROLE_PLAIN};
}

/* Where the object's file has no rule either, the frame pointer is all that is left. So it is
 * under --sample, which doesn't wait for an answer. */
static HtRule rule_from_collector(uint64_t ip)
{
#if defined(__x86_64__)
   const HtSentRule sent = {ht_settings.sample_szB ? 0 : ask_about(HT_CALL_RULE, ip)};
   if (sent.rule.kind != HT_CFA_UNSURE)
      return sent.rule;
#endif
   return ht_frame_pointer_rule();
}

static HtCode learn(uintptr_t ip)
{
   HtLoaded loaded;
   if (!ht_loaded_at(ip, &loaded))
      return generated_code_at(ip);
   const HtObjectUse use = ht_objects_use(&loaded);
   /* The object may lie where generated code was. */
   if (use == HT_OBJECT_NEW && __atomic_exchange_n(&knows_generated_code, false, __ATOMIC_RELAXED))
      ht_tables_expire(false);

   HtCode code = {.role = HT_ROLE_BEYOND, .stray = use == HT_OBJECT_UNWATCHED};
   if (!ht_loaded_has_code_at(&loaded, ip) || ip + 1 == context_return)
      return code;
   const HtObjectKind kind =
      loaded.map == agent ? HT_IN_HEAPTHR : ht_object_kind(loaded.map->l_name);
   const HtDescription description = ht_library_rule_at(ip, &code.rule);
   if (description == HT_FRAME_UNDESCRIBED) {
      /* The loader's entry calls every constructor, and is its only undescribed code. */
      if (kind == HT_IN_LOADER)
         return code;
      code.rule = rule_from_collector(ip);
   }
   code.role = loaded.map == agent ? HT_ROLE_WRAPPER : ht_role_of(kind, NULL, true);
   if (description == HT_FRAME_OUTERMOST)
      code.role = kind == HT_IN_LOADER ? HT_ROLE_BEYOND : HT_ROLE_LAST;
   else if (code.role == HT_ROLE_PLAIN && is_interpreter(loaded.map) && !is_in_main(loaded.map, ip))
      code.role = HT_ROLE_INTERPRETER;
   return code;
}

static __attribute__((noinline)) HtCode learn_and_add(uintptr_t ip)
{
   const uint32_t version = ht_tables_version();
   const HtCode code = learn(ip);
   if (!code.stray && ht_tables_try_lock(version)) {
      ht_code_add(ip, code);
      ht_tables_unlock();
   }
   return code;
}

HtCode ht_code_at(uintptr_t ip)
{
   if (HT_UNLIKELY(!ht_tables_hold()))
      return learn_and_add(ip);
   const HtCode code = ht_code_find(ip);
   return HT_UNLIKELY(code.stray) ? learn_and_add(ip) : code;
}

void* ht_code_memory(size_t szB)
{
   return ht_agent_map(szB);
}
