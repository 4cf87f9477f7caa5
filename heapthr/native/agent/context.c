/* Contexts belong to slots, and are emptied when a thread first uses one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/context.h"

#include "engine/control/verbs.h"
#include "engine/track/pushed.h"
#include "native/agent/pages.h"
#include "native/agent/send.h"
#include "native/agent/stacks.h"
#include "native/request_events.h"

#include <string.h>

/* One more than the engine keeps, so that it learns of the excess. */
enum { MOST_FRAMES = HT_MOST_PUSHED_FRAMES + 1, FIRST_ROOM = 128 };

typedef struct {
   uintptr_t key;
   uint32_t function, line, stack;
   uint32_t n_shown; /* of this frame and its callers */
} Frame;

typedef struct {
   Frame* frames;
   uint32_t n, room;
   uint32_t n_sent;   /* the collector has this many of the outermost frames as they are now */
   uint64_t n_excess; /* pushed with no room left, and only counted */
   char label[HT_REQUEST_NAME_szB];
} Context;

static Context contexts[HT_THREAD_SLOTS];

static Context* own(void)
{
   return &contexts[ht_self.slot];
}

bool ht_context_open(void)
{
   if (HT_UNLIKELY(ht_self.unwinding || !ht_self.slot))
      return false;
   ht_self.unwinding = true;
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   if (HT_UNLIKELY(!ht_self.has_context)) {
      *own() = (Context){.frames = own()->frames, .room = own()->room};
      ht_self.has_context = true;
   }
   return true;
}

void ht_context_close(void)
{
   __atomic_signal_fence(__ATOMIC_SEQ_CST);
   ht_self.unwinding = false;
}

char* ht_context_new_label(void)
{
   ht_self.context |= HT_LABEL_UNSENT;
   return own()->label;
}

/*--- Frames ---*/

static __attribute__((noinline)) bool grow(Context* context)
{
   const uint32_t room = context->room ? HT_MIN(2 * context->room, MOST_FRAMES) : FIRST_ROOM;
   Frame* frames = room > context->room ? ht_agent_map(room * sizeof(Frame)) : NULL;
   if (!frames)
      return false;
   if (context->frames) {
      memcpy(frames, context->frames, context->n * sizeof(Frame));
      ht_agent_unmap(context->frames, context->room * sizeof(Frame));
   }
   context->frames = frames;
   context->room = room;
   return true;
}

static Frame* innermost(Context* context)
{
   return context->n ? &context->frames[context->n - 1] : NULL;
}

static void change_from(Context* context, uint32_t depth)
{
   context->n_sent = HT_MIN(context->n_sent, depth);
   ht_self.context |= HT_FRAMES_UNSENT;
}

/* Interpreters say "no line" with a negative one. */
static uint32_t line_from(uintptr_t word)
{
   return (uint32_t)word >> HT_FRAME_LINE_BITS ? 0 : (uint32_t)word;
}

uintptr_t ht_context_enter(uint32_t function, uintptr_t line, uintptr_t key, void* wrapper_frame)
{
   Context* context = own();
   if (HT_UNLIKELY(context->n_excess || (context->n == context->room && !grow(context))))
      return context->n + ++context->n_excess;
   const Frame* caller = innermost(context);
   context->frames[context->n] =
      (Frame){.key = key,
              .function = function,
              .line = line_from(line),
              .stack = function ? ht_stack_number(ht_self.stacks, wrapper_frame, true) : 0,
              .n_shown = (caller ? caller->n_shown : 0) + (function != 0)};
   change_from(context, context->n);
   return ++context->n;
}

bool ht_context_leave(uintptr_t key, uint32_t* function)
{
   Context* context = own();
   const Frame* frame = innermost(context);
   *function = 0;
   if (HT_UNLIKELY(context->n_excess)) {
      context->n_excess--;
      return true;
   }
   if (!frame || frame->key != key)
      return false;
   *function = frame->function;
   change_from(context, --context->n);
   return true;
}

bool ht_context_innermost_has(uintptr_t key)
{
   const Frame* frame = innermost(own());
   return frame && frame->key == key && !own()->n_excess;
}

bool ht_context_set_line(uintptr_t key, uintptr_t line)
{
   Context* context = own();
   if (!ht_context_innermost_has(key))
      return context->n_excess > 0;
   if (innermost(context)->line != line_from(line)) {
      innermost(context)->line = line_from(line);
      change_from(context, context->n - 1);
   }
   return true;
}

void ht_context_leave_all(void)
{
   own()->n_excess = own()->n = 0;
   change_from(own(), 0);
}

/*--- Sending ---*/

static void send_frame(HtShared* shared, uint32_t depth, const Frame* frame)
{
   ht_send_cell(shared, ht_cell(HT_EVENT_FRAME, ht_self.slot,
                                (uint64_t)frame->line << HT_FRAME_DEPTH_BITS | depth, frame->stack,
                                frame->function));
}

/* If frames were only popped, a hidden one takes their place. */
static void send_frames(HtShared* shared, Context* context)
{
   if (context->n_sent == context->n)
      send_frame(shared, context->n, &(Frame){0});
   for (; context->n_sent < context->n; context->n_sent++)
      send_frame(shared, context->n_sent, &context->frames[context->n_sent]);
}

/* A sampled recording drops what doesn't fit the ring, so there the changes wait for room. */
bool ht_context_send(void)
{
   HtShared* shared = ht_session();
   Context* context = own();
   const uint8_t flags = ht_self.context;
   if (!shared || !(flags & (HT_LABEL_UNSENT | HT_FRAMES_UNSENT)) ||
       (ht_settings.sample_szB && !ht_send_has_spare_room(shared)))
      return flags & HT_IN_SCRIPT;
   if (flags & HT_LABEL_UNSENT)
      ht_send(HT_EVENT_REQUEST, HT_VERB_LABEL, 0, context->label, strlen(context->label));
   if (flags & HT_FRAMES_UNSENT)
      send_frames(shared, context);
   ht_self.context = context->n && innermost(context)->n_shown ? HT_IN_SCRIPT : 0;
   return ht_self.context;
}
