/* A stack is entered from its outermost frame inward. Stacks that were first seen one after another
 * mostly share their outer frames, so the way down of the last one is kept.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/tree.h"

#include "engine/model/sites.h"
#include "engine/model/threads.h"
#include "engine/store/progress.h"
#include "engine/track/pushed.h"

/* A real frame of the last stack, and the node of the innermost frame at its address. */
typedef struct {
   Addr ip;
   uint32_t node;
} Step;

static HT_VECTOR(HtNode) nodes;
static HtIndex by_call;
static HT_VECTOR(uint32_t) site_nodes, creation_nodes;

static struct {
   HT_VECTOR(Step) steps; /* outermost first */
   UInt epoch;
   Bool cut;
} last;

static uint32_t callee_of(uint32_t caller, uint32_t frame)
{
   const uint32_t hash = ht_hash(caller, frame);
   for (HtProbe probe = ht_index_probe(&by_call, hash); ht_index_next(&probe);)
      if (nodes.at[probe.number].caller == caller && nodes.at[probe.number].frame == frame)
         return probe.number;
   ht_index_add(&by_call, hash, (uint32_t)nodes.n);
   *ht_push(nodes) = (HtNode){caller, frame};
   return (uint32_t)nodes.n - 1;
}

static uint32_t descend(uint32_t node, HtFrameRun run, uint32_t n_left_out)
{
   for (uint32_t level = run.n; level > n_left_out; level--)
      node = callee_of(node, run.first + level - 1);
   return node;
}

/* The node of the frames outside ips[innermost]. */
static uint32_t node_of_callers(HtStackFrames stack, UInt innermost)
{
   if (last.epoch != stack.epoch.n || last.cut != stack.cut)
      last.steps.n = 0;
   last.epoch = stack.epoch.n;
   last.cut = stack.cut;

   uint32_t node = stack.cut ? callee_of(HT_NONE, ht_frame_of_mark(HT_MARK_CUT)) : HT_NONE;
   for (UInt depth = 0, i = stack.n_ips - 1; i > innermost; depth++, i--) {
      if (depth >= last.steps.n || last.steps.at[depth].ip != stack.ips[i]) {
         const Step step = {stack.ips[i],
                            descend(node, ht_frames_at(stack.epoch, stack.ips[i]), 0)};
         last.steps.n = depth;
         *ht_push(last.steps) = step;
      }
      node = last.steps.at[depth].node;
   }
   return node;
}

/* A script's frames go among the native ones, each inside the frame that pushed it. */
static uint32_t node_with_script(HtStackFrames stack, HtScriptStack script)
{
   static HT_VECTOR(uint32_t) path; /* of frames, innermost first */
   path.n = 0;
   for (UInt i = 0;; script = ht_script_call(script).caller) {
      /* A cut script's outer frames are gone, so the native ones out there have no place. */
      if (script == HT_SCRIPT_CUT && path.n > 0)
         break;
      const Bool is_call = script >= HT_SCRIPT_FIRST_CALL;
      const UInt end = is_call ? ht_frames_inside(stack, ht_script_call(script).host) : stack.n_ips;
      for (; i < end; i++) {
         const HtFrameRun run = ht_frames_at(stack.epoch, stack.ips[i]);
         for (uint32_t level = path.n == 0 ? run.n_left_out : 0; level < run.n; level++)
            *ht_push(path) = run.first + level;
      }
      if (!is_call)
         break;
      const HtScriptCall call = ht_script_call(script);
      *ht_push(path) = ht_frame_of_script(call.function, call.line);
   }
   if (stack.cut || script == HT_SCRIPT_CUT)
      *ht_push(path) = ht_frame_of_mark(HT_MARK_CUT);
   uint32_t node = HT_NONE;
   while (path.n > 0)
      node = callee_of(node, path.at[--path.n]);
   return node;
}

uint32_t ht_node_of(HtStack number, HtTag tag)
{
   const HtStackFrames stack = ht_stack_frames(number);
   if (ht_tag_parts(tag).script_stack != HT_SCRIPT_EMPTY)
      return node_with_script(stack, ht_tag_parts(tag).script_stack);
   for (UInt i = 0; i < stack.n_ips; i++) {
      const HtFrameRun run = ht_frames_at(stack.epoch, stack.ips[i]);
      if (run.n_left_out < run.n)
         return descend(node_of_callers(stack, i), run, run.n_left_out);
   }
   return HT_NONE;
}

void ht_tree_update(void)
{
   ht_objects_notice();
   const uint32_t n_old = (uint32_t)site_nodes.n;
   for (uint32_t site = n_old; site < ht_site_count(); site++) {
      *ht_push(site_nodes) = ht_node_of(ht_site(site)->stack, ht_site(site)->tag);
      if (site % 256 == 0)
         ht_progress("naming frames", site - n_old, ht_site_count() - n_old);
   }
   /* The last row may have been cancelled, and its place taken by another. */
   if (creation_nodes.n > 0)
      creation_nodes.n--;
   for (uint32_t row = (uint32_t)creation_nodes.n; row < ht_row_count(); row++)
      *ht_push(creation_nodes) = ht_node_of(ht_row(row)->creation_stack, ht_row(row)->creation_tag);
   ht_frames_end_lookups();
}

uint32_t ht_site_node(uint32_t site)
{
   return site_nodes.at[site];
}

uint32_t ht_creation_node(uint32_t row)
{
   return creation_nodes.at[row];
}

uint32_t ht_node_count(void)
{
   return (uint32_t)nodes.n;
}

HtNode ht_node(uint32_t node)
{
   return nodes.at[node];
}
