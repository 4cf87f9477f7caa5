/* Three ways to a stack, tried in order of cost: a memo, a walk by rules, the core's unwinder. The
 * first two exist on amd64 only, and give what the third would. docs/unwinding.md tells why.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/stacks.h"

#include "tool/host/code.h"
#include "tool/host/core_walk.h"
#include "tool/host/numbers.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"

enum { MAX_MISMATCHES_SHOWN = 5 };

static Bool checking;
static uintptr_t* ips; /* for the trace in hand */
static ULong n_remembered, n_walked, n_by_core, n_mismatches;

/* The bounds of a thread's own stack are kept only while it runs translated code, since the program
 * can change no mapping in that time. */
static Bool translated_code_runs;
static Addr kept_start, kept_szB;

static HtTrace empty_trace(Bool in_script)
{
   return (HtTrace){.ips = ips, .max_ips = VG_(clo_backtrace_size), .in_script = in_script};
}

static HtStack number_of(const HtTrace* trace)
{
   return ht_number_stack((const Addr*)trace->ips, trace->n_ips, trace->cut);
}

static HtStack stack_by_core(ThreadId tid, Bool in_script)
{
   HtTrace trace = empty_trace(in_script);
   ht_walk_by_core(tid, &trace);
   return number_of(&trace);
}

#if defined(VGA_amd64)

/* Coroutines that share a mapping differ in depth. Past this one they count as equal. */
enum { FOREIGN_DEPTH_szB = 128 << 10 };

static HtGuesses guesses; /* one thread runs at a time */

static inline Bool find_origin(ThreadId tid, HtOrigin* origin)
{
   HtCoreRegisters registers;
   VG_(get_UnwindStartRegs)(&registers, tid);
   const Addr sp = registers.sp;
   Addr end = kept_start + kept_szB - 1, depth = end - sp;
   if (HT_UNLIKELY(sp - kept_start >= kept_szB)) {
      HtStackBounds bounds;
      if (!ht_stack_bounds(tid, sp, &bounds))
         return False;
      end = bounds.end;
      depth = bounds.is_own ? end - sp : VG_MIN(end - sp, FOREIGN_DEPTH_szB);
      kept_start = bounds.start;
      kept_szB = translated_code_runs && bounds.is_own ? end + 1 - bounds.start : 0;
   }
   /* Like the core, we keep off the very last word. */
   *origin = (HtOrigin){{registers.ip, sp, registers.bp}, end + 1 - 2 * sizeof(Addr), depth};
   return True;
}

/* The core gives a single frame unless there are over 256 bytes from red zone to last word, which a
 * coroutine's first function may not have. A walk's answer is then the only one. */
static Bool is_too_shallow_for_core(const HtOrigin* origin)
{
   return origin->depth < 256 - VG_STACK_REDZONE_SZB + sizeof(Addr);
}

static Bool core_can_check(ThreadId tid)
{
   HtOrigin origin;
   return !find_origin(tid, &origin) || !is_too_shallow_for_core(&origin);
}

static __attribute__((noinline)) HtStack stack_by_rules(HtOrigin* origin, Bool in_script)
{
   static HtEvidence evidence;
   HtTrace trace = empty_trace(in_script);
   if (ht_walk_by_rules(origin, &trace, &evidence) != HT_WALK_DONE)
      return is_too_shallow_for_core(origin) ? number_of(&trace) : HT_UNSURE;
   const HtStack first_new = ht_stack_count();
   const HtStack stack = number_of(&trace);
   /* Many stacks are seen only once: they would push out the memos that pay. */
   if (stack < first_new)
      ht_memos_add(origin, in_script, &evidence, stack);
   else
      ht_memos_set_latest(&guesses, origin, in_script, &evidence, stack);
   n_walked++;
   return stack;
}

/* May be HT_UNSURE. */
static inline __attribute__((always_inline)) HtStack quick_stack(ThreadId tid, Bool in_script)
{
   HtOrigin origin;
   if (!find_origin(tid, &origin) ||
       (VG_(clo_merge_recursive_frames) > 0 && !is_too_shallow_for_core(&origin)))
      return HT_UNSURE;
   const HtStack stack = ht_memos_find(&guesses, &origin, in_script);
   if (HT_UNLIKELY(stack == HT_UNSURE))
      return stack_by_rules(&origin, in_script);
   n_remembered++;
   return stack;
}

#else

static Bool core_can_check(ThreadId tid)
{
   return True;
}

static HtStack quick_stack(ThreadId tid, Bool in_script)
{
   return HT_UNSURE;
}

#endif

static void show(const HChar* title, HtStack stack)
{
   const HtStackFrames frames = ht_stack_frames(stack);
   VG_(umsg)(" %s stack %u%s:\n", title, stack, frames.cut ? ", cut" : "");
   for (UInt i = 0; i < frames.n_ips; i++)
      VG_(umsg)("   %s\n", VG_(describe_IP)((DiEpoch){frames.epoch}, frames.ips[i], NULL));
}

/* Compares numbers, not addresses, so that a stack of an unloaded library's epoch is caught too. */
static __attribute__((noinline)) HtStack checked(ThreadId tid, Bool in_script, HtStack quick)
{
   const HtStack stack = core_can_check(tid) ? stack_by_core(tid, in_script) : quick;
   if (stack != quick && ++n_mismatches <= MAX_MISMATCHES_SHOWN) {
      VG_(umsg)("heapthr: the unwinders differ; the profile takes the core's stack\n");
      show("the quick unwinder found", quick);
      show("the core found", stack);
   }
   return stack;
}

void ht_stacks_init(Bool check)
{
   checking = check;
   ips = ht_alloc("ht.stacks.trace", VG_(clo_backtrace_size)* sizeof *ips);
   ht_code_init();
}

static inline __attribute__((always_inline)) HtStack find(ThreadId tid, Bool in_script, Bool check)
{
   const HtStack stack = quick_stack(tid, in_script);
   if (HT_UNLIKELY(stack == HT_UNSURE)) {
      n_by_core++;
      return stack_by_core(tid, in_script);
   }
   return HT_UNLIKELY(check) ? checked(tid, in_script, stack) : stack;
}

static __attribute__((noinline)) HtStack find_by_slow_path(ThreadId tid, Bool in_script)
{
   return find(tid, in_script, checking);
}

void ht_stacks_code_runs(Bool runs)
{
   translated_code_runs = runs;
   kept_start = kept_szB = 0;
}

HtStack ht_stack_of_event(HtSlot tid, bool in_script)
{
   return HT_UNLIKELY(in_script || checking) ? find_by_slow_path(tid, in_script)
                                             : find(tid, False, False);
}

static void forget_memos(void)
{
#if defined(VGA_amd64)
   ht_memos_forget();
#endif
}

void ht_stacks_hide_interpreter(Addr address)
{
   const NSegment* segment = VG_(am_find_nsegment)(address);
   if (segment && ht_code_add_interpreter(VG_(am_get_filename)(segment)))
      forget_memos();
}

void ht_stacks_forget_range(Addr start, SizeT szB)
{
   if (ht_code_forget_range(start, szB))
      forget_memos();
}

void ht_stacks_print_check(void)
{
   if (!checking)
      return;
   VG_(umsg)("unwind check: %llu stacks, %llu mismatches\n", n_remembered + n_walked + n_by_core,
             n_mismatches);
   VG_(umsg)("unwind paths: %llu remembered, %llu walked, %llu by the core\n", n_remembered,
             n_walked, n_by_core);
}
