/* Each frame keeps the script stack that ends in it, for as long as neither it nor a caller
 * changes. So an allocation looks up only the frames that are new since the last one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/pushed.h"

#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "engine/model/threads.h"

#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"

enum { MOST_FRAMES = 1 << 18 };

typedef struct {
   UWord key;
   HtScriptFunction function;
   UInt line;
   HtStack host;
   UInt n_shown;        /* of this frame and its callers */
   HtScriptStack stack; /* valid in the first `n_settled` frames */
} Frame;

typedef struct {
   HT_VECTOR(Frame) frames;
   SizeT n_settled;
   ULong n_excess; /* pushed past the limit, and only counted */
   Bool changed;   /* since the tag was set */
} Pushed;

static Pushed* threads; /* by ThreadId; NULL until the first push */

static Frame* innermost(ThreadId tid)
{
   return threads && threads[tid].frames.n > 0 ? &threads[tid].frames.at[threads[tid].frames.n - 1]
                                               : NULL;
}

static void change_from(Pushed* pushed, SizeT first_changed)
{
   pushed->n_settled = VG_MIN(pushed->n_settled, first_changed);
   pushed->changed = True;
}

UWord ht_pushed_enter(ThreadId tid, HtScriptFunction function, UInt line, UWord key)
{
   if (HT_UNLIKELY(!threads))
      threads = ht_alloc("ht.stacks.pushed", VG_N_THREADS * sizeof *threads);
   Pushed* pushed = &threads[tid];
   if (HT_UNLIKELY(pushed->frames.n == MOST_FRAMES)) {
      if (pushed->n_excess++ == 0)
         ht_note_set("script-depth",
                     "A thread had over 262,144 script frames at once, and stacks lack the deeper "
                     "ones. Check that each HEAPTHR_PUSH_FRAME has its HEAPTHR_POP_FRAME.");
      return MOST_FRAMES;
   }
   const Frame* caller = innermost(tid);
   const Frame frame = {.key = key,
                        .function = function,
                        .line = line,
                        .host = function ? ht_stack_of_host(tid) : 0,
                        .n_shown = (caller ? caller->n_shown : 0) + (function != 0)};
   *ht_push(pushed->frames) = frame;
   pushed->changed = True;
   return pushed->frames.n;
}

Bool ht_pushed_leave(ThreadId tid, UWord key)
{
   const Frame* frame = innermost(tid);
   if (!frame)
      return False;
   Pushed* pushed = &threads[tid];
   if (HT_UNLIKELY(pushed->n_excess > 0))
      pushed->n_excess--;
   else if (frame->key == key)
      change_from(pushed, --pushed->frames.n);
   else
      return False;
   return True;
}

Bool ht_pushed_set_line(ThreadId tid, UWord key, UInt line)
{
   Frame* frame = innermost(tid);
   if (!frame)
      return False;
   Pushed* pushed = &threads[tid];
   if (HT_UNLIKELY(pushed->n_excess > 0))
      return True;
   if (frame->key == key && frame->line != line) {
      frame->line = line;
      change_from(pushed, pushed->frames.n - 1);
   }
   return frame->key == key;
}

HtScriptFunction ht_pushed_innermost(ThreadId tid)
{
   const Frame* frame = innermost(tid);
   return frame && threads[tid].n_excess == 0 ? frame->function : 0;
}

Bool ht_pushed_innermost_has(ThreadId tid, UWord key)
{
   const Frame* frame = innermost(tid);
   return frame && threads[tid].n_excess == 0 && frame->key == key;
}

void ht_pushed_clear(ThreadId tid)
{
   if (!threads)
      return;
   ht_free(threads[tid].frames.at);
   threads[tid] = (Pushed){.changed = True};
}

static HtScriptStack with_frame(HtScriptStack caller, const Frame* frame)
{
   if (!frame->function)
      return caller;
   return ht_script_stack_of((HtScriptCall){caller, frame->function, frame->line, frame->host});
}

static HtScriptStack whole_stack(Pushed* pushed)
{
   Frame* frames = pushed->frames.at;
   HtScriptStack stack = pushed->n_settled ? frames[pushed->n_settled - 1].stack : HT_SCRIPT_EMPTY;
   for (; pushed->n_settled < pushed->frames.n; pushed->n_settled++)
      stack = frames[pushed->n_settled].stack = with_frame(stack, &frames[pushed->n_settled]);
   return stack;
}

/* As with native frames, the innermost are kept. Recursion then gives few different stacks. */
static HtScriptStack cut_stack(const Pushed* pushed, UInt n_left_out)
{
   const Frame *end = pushed->frames.at + pushed->frames.n, *frame = end;
   while (frame[-1].n_shown > n_left_out)
      frame--;
   HtScriptStack stack = HT_SCRIPT_CUT;
   for (; frame < end; frame++)
      stack = with_frame(stack, frame);
   return stack;
}

Bool ht_pushed_settle(ThreadId tid)
{
   if (threads && threads[tid].changed) {
      const Frame* frame = innermost(tid);
      const UInt n_shown = frame ? frame->n_shown : 0, limit = VG_(clo_backtrace_size);
      const HtScriptStack stack =
         n_shown > limit ? cut_stack(&threads[tid], n_shown - limit) : whole_stack(&threads[tid]);
      ht_threads[tid].tag = ht_tag_of((HtTagParts){.script_stack = stack});
      threads[tid].changed = False;
   }
   return ht_threads[tid].tag != 0;
}

/* The two share their outer frames. The first that differs is one function at two places: the last
 * that is left of those that made the push. */
static UInt inside_whole(HtStackFrames stack, HtStackFrames host)
{
   UInt n = stack.n_ips, n_host = host.n_ips;
   while (n > 0 && n_host > 0 && stack.ips[n - 1] == host.ips[n_host - 1])
      n--, n_host--;
   return n > 0 && n_host > 0 ? n - 1 : n;
}

/* With no outer end to count from, we look for the place from which the stack repeats the host. */
static UInt inside_cut(HtStackFrames stack, HtStackFrames host)
{
   for (UInt n = 0; n < stack.n_ips; n++) {
      UInt i = 0;
      while (n + i < stack.n_ips && i < host.n_ips && stack.ips[n + i] == host.ips[i])
         i++;
      if (n + i == stack.n_ips)
         return n;
   }
   return stack.n_ips;
}

UInt ht_frames_inside(HtStackFrames stack, HtStack host)
{
   const HtStackFrames frames = ht_stack_frames(host);
   return stack.cut || frames.cut ? inside_cut(stack, frames) : inside_whole(stack, frames);
}
