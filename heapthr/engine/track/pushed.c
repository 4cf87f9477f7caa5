/* Each frame keeps the script stack that ends in it, for as long as neither it nor a caller
 * changes. So an allocation looks up only the frames that are new since the last one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/pushed.h"

#include "engine/host/process.h"
#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/model/threads.h"

typedef struct {
   uintptr_t key;
   HtScriptFunction function;
   uint32_t line;
   HtStack host;
   uint32_t n_shown;    /* of this frame and its callers */
   HtScriptStack stack; /* valid in the first `n_settled` frames */
} Frame;

typedef struct {
   HT_VECTOR(Frame) frames;
   size_t n_settled;
   uint64_t n_excess; /* pushed past the limit, and only counted */
   bool changed;      /* since the tag was set */
} Pushed;

static Pushed* threads; /* by HtSlot; NULL until the first push */

bool ht_any_frame_was_pushed;

static Frame* innermost(HtSlot slot)
{
   return threads && threads[slot].frames.n > 0
             ? &threads[slot].frames.at[threads[slot].frames.n - 1]
             : NULL;
}

static void change_from(Pushed* pushed, size_t first_changed)
{
   pushed->n_settled = HT_MIN(pushed->n_settled, first_changed);
   pushed->changed = true;
}

uintptr_t ht_pushed_enter(HtSlot slot, HtScriptFunction function, uint32_t line, uintptr_t key)
{
   if (HT_UNLIKELY(!threads)) {
      threads = ht_alloc_sparse(ht_process()->slot_limit * sizeof *threads);
      ht_any_frame_was_pushed = true;
   }
   Pushed* pushed = &threads[slot];
   if (HT_UNLIKELY(pushed->frames.n == HT_MOST_PUSHED_FRAMES)) {
      if (pushed->n_excess++ == 0)
         ht_note_set("script-depth",
                     "A thread had over 262,144 script frames at once, and stacks lack the deeper "
                     "ones. Check that each HEAPTHR_PUSH_FRAME has its HEAPTHR_POP_FRAME.");
      return HT_MOST_PUSHED_FRAMES;
   }
   const Frame* caller = innermost(slot);
   const Frame frame = {.key = key,
                        .function = function,
                        .line = line,
                        .host = function ? ht_stack_of_event(slot, true) : 0,
                        .n_shown = (caller ? caller->n_shown : 0) + (function != 0)};
   *ht_push(pushed->frames) = frame;
   pushed->changed = true;
   return pushed->frames.n;
}

bool ht_pushed_leave(HtSlot slot, uintptr_t key)
{
   const Frame* frame = innermost(slot);
   if (!frame)
      return false;
   Pushed* pushed = &threads[slot];
   if (HT_UNLIKELY(pushed->n_excess > 0))
      pushed->n_excess--;
   else if (frame->key == key)
      change_from(pushed, --pushed->frames.n);
   else
      return false;
   return true;
}

void ht_pushed_pop(HtSlot slot)
{
   static bool noted;
   if (ht_pushed_leave(slot, 0) || noted)
      return;
   ht_note_set("stray-pop", "A thread called HEAPTHR_POP_FRAME with no frame of its own to pop, "
                            "so its stacks may lack frames. Pop each frame once, in the thread "
                            "that pushed it.");
   noted = true;
}

bool ht_pushed_set_line(HtSlot slot, uintptr_t key, uint32_t line)
{
   Frame* frame = innermost(slot);
   if (!frame)
      return false;
   Pushed* pushed = &threads[slot];
   if (HT_UNLIKELY(pushed->n_excess > 0))
      return true;
   if (frame->key == key && frame->line != line) {
      frame->line = line;
      change_from(pushed, pushed->frames.n - 1);
   }
   return frame->key == key;
}

HtScriptFunction ht_pushed_innermost(HtSlot slot)
{
   const Frame* frame = innermost(slot);
   return frame && threads[slot].n_excess == 0 ? frame->function : 0;
}

bool ht_pushed_innermost_has(HtSlot slot, uintptr_t key)
{
   const Frame* frame = innermost(slot);
   return frame && threads[slot].n_excess == 0 && frame->key == key;
}

void ht_pushed_keep(HtSlot slot, size_t n)
{
   if (!threads || n > threads[slot].frames.n)
      return;
   threads[slot].frames.n = n;
   threads[slot].n_excess = 0;
   change_from(&threads[slot], n);
}

void ht_pushed_clear(HtSlot slot)
{
   if (!threads)
      return;
   ht_free(threads[slot].frames.at);
   threads[slot] = (Pushed){.changed = true};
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
static HtScriptStack cut_stack(const Pushed* pushed, uint32_t n_left_out)
{
   const Frame *end = pushed->frames.at + pushed->frames.n, *frame = end;
   while (frame[-1].n_shown > n_left_out)
      frame--;
   HtScriptStack stack = HT_SCRIPT_CUT;
   for (; frame < end; frame++)
      stack = with_frame(stack, frame);
   return stack;
}

bool ht_pushed_settle(HtSlot slot)
{
   if (threads && threads[slot].changed) {
      const Frame* frame = innermost(slot);
      const uint32_t n_shown = frame ? frame->n_shown : 0, limit = ht_clo.num_callers;
      const HtScriptStack stack =
         n_shown > limit ? cut_stack(&threads[slot], n_shown - limit) : whole_stack(&threads[slot]);
      ht_threads[slot].tag = ht_tag_of(
         (HtTagParts){.script_stack = stack, .label = ht_tag_parts(ht_threads[slot].tag).label});
      threads[slot].changed = false;
   }
   return ht_tag_parts(ht_threads[slot].tag).script_stack != HT_SCRIPT_EMPTY;
}
