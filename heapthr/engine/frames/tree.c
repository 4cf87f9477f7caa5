/* A stack is entered from its outermost frame inward. Stacks that were first seen one after another
 * mostly share their outer frames, so the way down of the last one is kept.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/tree.h"

#include "engine/base/progress.h"
#include "engine/model/settings.h"
#include "engine/model/kernel_stacks.h"
#include "engine/model/sites.h"
#include "engine/model/threads.h"

/* A real frame of the last stack, and the node of the innermost frame at its address. */
typedef struct {
   uintptr_t ip;
   HtNodeId node;
} Step;

static HT_VECTOR(HtNode) nodes;
static HtIndex by_call;
static HT_VECTOR(HtNodeId) site_nodes, creation_nodes;

static struct {
   HT_VECTOR(Step) steps; /* outermost first */
   HtEpoch epoch;
   bool cut;
} last;

static HtNodeId callee_of(HtNodeId caller, HtFrameId frame)
{
   const uint32_t hash = ht_hash(caller, frame);
   for (HtProbe probe = ht_index_probe(&by_call, hash); ht_index_next(&probe);)
      if (nodes.at[probe.number].caller == caller && nodes.at[probe.number].frame == frame)
         return probe.number;
   ht_index_add(&by_call, hash, (uint32_t)nodes.n);
   *ht_push(nodes) = (HtNode){caller, frame};
   return (uint32_t)nodes.n - 1;
}

static HtNodeId descend(HtNodeId node, HtFrameRun run, uint32_t n_left_out)
{
   for (uint32_t level = run.n; level > n_left_out; level--)
      node = callee_of(node, run.first + level - 1);
   return node;
}

/* The node of the frames outside ips[innermost]. */
static HtNodeId node_of_callers(HtStackFrames stack, uint32_t innermost)
{
   if (last.epoch != stack.epoch || last.cut != stack.cut)
      last.steps.n = 0;
   last.epoch = stack.epoch;
   last.cut = stack.cut;

   HtNodeId node = stack.cut ? callee_of(HT_NONE, ht_frame_of_mark(HT_MARK_CUT)) : HT_NONE;
   for (uint32_t depth = 0, i = stack.n_ips - 1; i > innermost; depth++, i--) {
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

/* `host` is the stack that pushed a script frame. The two stacks share their outer frames. The
 * first that differs is one function at two places: the innermost frame of `host` that is still
 * running. */
static uint32_t inside_whole(HtStackFrames stack, HtStackFrames host)
{
   uint32_t n = stack.n_ips, n_host = host.n_ips;
   while (n > 0 && n_host > 0 && stack.ips[n - 1] == host.ips[n_host - 1])
      n--, n_host--;
   return n > 0 && n_host > 0 ? n - 1 : n;
}

/* A cut stack has no outer end to count from, so look for the place from which it repeats
 * `host`. */
static uint32_t inside_cut(HtStackFrames stack, HtStackFrames host)
{
   for (uint32_t n = 0; n < stack.n_ips; n++) {
      uint32_t i = 0;
      while (n + i < stack.n_ips && i < host.n_ips && stack.ips[n + i] == host.ips[i])
         i++;
      if (n + i == stack.n_ips)
         return n;
   }
   return stack.n_ips;
}

/* Where a script's call that was pushed from `host` belongs in a later stack of its thread: how
 * many of that stack's frames lie inside it. */
static uint32_t frames_inside(HtStackFrames stack, HtStack host)
{
   const HtStackFrames frames = ht_stack_frames(host);
   return stack.cut || frames.cut ? inside_cut(stack, frames) : inside_whole(stack, frames);
}

/* A script's frames go among the native ones, each inside the frame that pushed it. */
static HtNodeId node_with_script(HtStackFrames stack, HtScriptStack script)
{
   static HT_VECTOR(HtFrameId) path; /* of frames, innermost first */
   path.n = 0;
   for (uint32_t i = 0;; script = ht_script_call(script).caller) {
      /* A cut script's outer frames are gone, so the native ones out there have no place. */
      if (script == HT_SCRIPT_CUT && path.n > 0)
         break;
      const bool is_call = script >= HT_SCRIPT_FIRST_CALL;
      const uint32_t end =
         is_call ? frames_inside(stack, ht_script_call(script).host) : stack.n_ips;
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
   HtNodeId node = HT_NONE;
   while (path.n > 0)
      node = callee_of(node, path.at[--path.n]);
   return node;
}

static HtNodeId node_in_program(HtStack number, HtTag tag)
{
   const HtStackFrames stack = ht_stack_frames(number);
   if (ht_tag_parts(tag).script_stack != HT_SCRIPT_EMPTY)
      return node_with_script(stack, ht_tag_parts(tag).script_stack);
   for (uint32_t i = 0; i < stack.n_ips; i++) {
      const HtFrameRun run = ht_frames_at(stack.epoch, stack.ips[i]);
      if (run.n_left_out < run.n)
         return descend(node_of_callers(stack, i), run, run.n_left_out);
   }
   return HT_NONE;
}

static HtNodeId node_in_kernel(HtNodeId outside, HtKernelStack stack)
{
   if (stack == 0)
      return outside;
   const HtKernelCall call = ht_kernel_call(stack);
   return callee_of(node_in_kernel(outside, call.caller), ht_frame_of_kernel(call.function));
}

HtNodeId ht_node_of(HtStack stack, HtTag tag)
{
   const HtTagParts parts = ht_tag_parts(tag);
   return node_in_kernel(parts.lacks_block ? callee_of(HT_NONE, ht_frame_of_mark(HT_MARK_NO_BLOCK))
                                           : node_in_program(stack, tag),
                         parts.kernel_stack);
}

static void place_next_site(void)
{
   const HtSite* site = ht_site((HtSiteId)site_nodes.n);
   const HtNodeId node = ht_node_of(site->stack, site->tag);
   *ht_push(site_nodes) = node;
}

bool ht_tree_work_ahead(void)
{
   enum { BATCH = 256 };
   const size_t n_waiting = ht_site_count() - site_nodes.n;
   /* A sampled site stands for so many bytes that even one is worth naming. */
   if (n_waiting < (ht_clo.sample_szB ? 1 : BATCH))
      return false;
   for (size_t i = 0; i < HT_MIN(n_waiting, (size_t)BATCH); i++)
      place_next_site();
   return true;
}

void ht_tree_update(void)
{
   const uint32_t n_old = (uint32_t)site_nodes.n;
   for (HtSiteId site = n_old; site < ht_site_count(); site++) {
      place_next_site();
      if (site % 256 == 0)
         ht_progress("naming frames", site - n_old, ht_site_count() - n_old);
   }
   /* The last record may have been cancelled, and its place taken by another. */
   if (creation_nodes.n > 0)
      creation_nodes.n--;
   for (HtRecordId record = (uint32_t)creation_nodes.n; record < ht_record_count(); record++)
      *ht_push(creation_nodes) =
         ht_node_of(ht_record(record)->creation_stack, ht_record(record)->creation_tag);
   ht_frames_end_lookups();
}

HtNodeId ht_site_node(HtSiteId site)
{
   return site_nodes.at[site];
}

HtNodeId ht_creation_node(HtRecordId record)
{
   return creation_nodes.at[record];
}

uint32_t ht_node_count(void)
{
   return (uint32_t)nodes.n;
}

HtNode ht_node(HtNodeId node)
{
   return nodes.at[node];
}
