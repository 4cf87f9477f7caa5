/* A part's sites are visited in the tree's depth-first order. The way down to the current site is
 * kept as a path. A step sums the sites below it, and charges its caller when it leaves the path,
 * so the work grows with the number of nodes, whatever the stacks' depth.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/callgraph.h"

#include "engine/base/progress.h"
#include "engine/model/counters.h"
#include "engine/model/sites.h"
#include "engine/model/threads.h"

/* The limit on a file's calls, which the parts share by their numbers of sites. KCachegrind takes
 * seconds to load this many. */
enum { MOST_CALLS = 400000, CALLS_FOR_ANY_PART = 5000 };

typedef struct {
   uint32_t part, record, position, site;
} Visit;

typedef struct {
   HtNodeId node; /* HT_NONE for a step that is no node of the tree */
   uint32_t function, line;
   uint32_t name;
   uint64_t sums[HT_N_COUNTERS];
} Step;

static HtCallGraph graph;

/* What lasts for one write. */
static struct Work {
   HtCounter counters[HT_N_COUNTERS];
   uint32_t n_counters;
   HT_VECTOR(Visit) visits;
   size_t next_visit;
   float* weights;    /* by node; made when a part first needs folding */
   uint32_t* repeats; /* by name: how often it is on the path */
   HT_VECTOR(Step) path;
   HT_VECTOR(uint32_t) way_up;
   HtIndex functions, costs;
   uint32_t n_calls; /* that folding could remove */
} work;

static bool is_empty(HtSiteId site)
{
   if (ht_site(site)->allocs > 0)
      return false;
   const HtCounts counts = ht_site_counts(site);
   for (uint32_t i = 0; i < work.n_counters; i++)
      if (counts.of[work.counters[i]] != 0)
         return false;
   return true;
}

/* Each node's place in depth-first order. The caller frees the array. */
static uint32_t* depth_first_positions(void)
{
   /* An element is first the size of its node's subtree, and then the end of what is left of it. */
   uint32_t* at = ht_alloc("ht.positions", (ht_node_count() + 1) * sizeof *at);
   for (HtNodeId node = ht_node_count(); node-- > 0;) {
      at[node]++;
      if (ht_node(node).caller != HT_NONE)
         at[ht_node(node).caller] += at[node];
   }
   uint32_t top = ht_node_count();
   for (HtNodeId node = 0; node < ht_node_count(); node++) {
      uint32_t* end = ht_node(node).caller == HT_NONE ? &top : &at[ht_node(node).caller];
      const uint32_t size = at[node];
      at[node] = *end;
      *end -= size;
   }
   return at;
}

static int compare_visits(const void* left, const void* right)
{
   const Visit *a = left, *b = right;
   if (a->part != b->part)
      return a->part < b->part ? -1 : 1;
   if (a->record != b->record)
      return a->record < b->record ? -1 : 1;
   return a->position < b->position ? -1 : a->position > b->position;
}

void ht_callgraph_begin(const uint32_t* part_of_record)
{
   for (HtCounter counter = 0; counter < HT_N_COUNTERS; counter++)
      if (ht_feature_is_on(ht_counters[counter].feature))
         work.counters[work.n_counters++] = counter;

   uint32_t* positions = depth_first_positions();
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const HtRecordId record = ht_site(site)->record, node = ht_site_node(site);
      if (!is_empty(site))
         *ht_push(work.visits) =
            (Visit){part_of_record[record], record, node == HT_NONE ? 0 : positions[node], site};
   }
   ht_free(positions);
   ht_sort(work.visits.at, work.visits.n, sizeof(Visit), compare_visits);

   ht_frame_of_mark(HT_MARK_FOLDED); /* its name needs a place in `repeats` */
   work.repeats = ht_alloc("ht.repeats", (ht_text_count() + ht_frame_count()) * sizeof(uint32_t));
}

static size_t end_of_part(size_t visit)
{
   const uint32_t part = work.visits.at[visit].part;
   while (visit < work.visits.n && work.visits.at[visit].part == part)
      visit++;
   return visit;
}

/* A site's weight is its largest share of any of its part's counters. A node's is the sum over the
 * sites at and below it. */
static void weigh_nodes(void)
{
   work.weights = ht_alloc("ht.weights", (ht_node_count() + 1) * sizeof *work.weights);
   for (size_t first = 0, end; first < work.visits.n; first = end) {
      end = end_of_part(first);
      HtCounts total = {0};
      for (size_t i = first; i < end; i++) {
         const HtCounts counts = ht_site_counts(work.visits.at[i].site);
         ht_counts_add(&total, &counts);
      }
      for (size_t i = first; i < end; i++) {
         const HtSiteId site = work.visits.at[i].site;
         const HtCounts counts = ht_site_counts(site);
         float weight = 0;
         for (HtCounter counter = 0; counter < HT_N_COUNTERS; counter++)
            if (counts.of[counter] != 0)
               weight = HT_MAX(weight, (float)counts.of[counter] / (float)total.of[counter]);
         if (ht_site_node(site) != HT_NONE)
            work.weights[ht_site_node(site)] += weight;
      }
   }
   for (HtNodeId node = ht_node_count(); node-- > 0;)
      if (ht_node(node).caller != HT_NONE)
         work.weights[ht_node(node).caller] += work.weights[node];
}

/* A frame with no function is known by its address alone. */
static uint32_t name_of(HtFrameId frame)
{
   return ht_frame(frame)->function ? ht_frame(frame)->function : ht_text_count() + frame;
}

static uint32_t add_function(HtFunction function)
{
   function.first_cost = HT_NONE;
   *ht_push(graph.functions) = function;
   return (uint32_t)graph.functions.n - 1;
}

static uint32_t function_of(uint32_t number, uint32_t name, uint32_t repeat)
{
   const HtFrame* frame = ht_frame(number);
   const uint32_t hash =
      ht_hash((uint64_t)name << 32 | repeat, (uint64_t)frame->file << 32 | frame->object);
   for (HtProbe probe = ht_index_probe(&work.functions, hash); ht_index_next(&probe);) {
      const HtFunction* function = &graph.functions.at[probe.number];
      const HtFrame* other = ht_frame(function->frame);
      if (function->repeat == repeat && name_of(function->frame) == name &&
          other->file == frame->file && other->object == frame->object)
         return probe.number;
   }
   ht_index_add(&work.functions, hash, (uint32_t)graph.functions.n);
   return add_function((HtFunction){.frame = number, .repeat = repeat});
}

/* Returns whether the cost is a new one. */
static bool charge(const Step* step, uint32_t callee, const uint64_t* values)
{
   const uint32_t hash = ht_hash((uint64_t)step->function << 32 | step->line, callee);
   for (HtProbe probe = ht_index_probe(&work.costs, hash); ht_index_next(&probe);) {
      const HtCost* cost = &graph.costs.at[probe.number];
      if (cost->caller == step->function && cost->line == step->line && cost->callee == callee) {
         for (uint32_t i = 0; i < work.n_counters; i++)
            graph.values.at[(size_t)probe.number * work.n_counters + i] += values[i];
         return false;
      }
   }
   const uint32_t number = (uint32_t)graph.costs.n;
   HtFunction* caller = &graph.functions.at[step->function];
   ht_index_add(&work.costs, hash, number);
   *ht_push(graph.costs) = (HtCost){step->function, step->line, callee, caller->first_cost};
   caller->first_cost = number;
   for (uint32_t i = 0; i < work.n_counters; i++)
      *ht_push(graph.values) = values[i];
   return true;
}

static Step* last_step(void)
{
   return &work.path.at[work.path.n - 1];
}

static void add_step(HtNodeId node, uint32_t function, uint32_t line, uint32_t name)
{
   Step* step = ht_push(work.path);
   step->node = node;
   step->function = function;
   step->line = line;
   step->name = name;
   for (uint32_t i = 0; i < work.n_counters; i++)
      step->sums[i] = 0;
}

static void enter(HtNodeId node, HtFrameId frame)
{
   const uint32_t name = name_of(frame);
   add_step(node, function_of(frame, name, ++work.repeats[name]), ht_frame(frame)->line, name);
}

static void leave(void)
{
   const Step* step = &work.path.at[--work.path.n];
   work.repeats[step->name]--;
   if (charge(last_step(), step->function, step->sums) && step->node != HT_NONE)
      work.n_calls++;
   for (uint32_t i = 0; i < work.n_counters; i++)
      last_step()->sums[i] += step->sums[i];
}

/* Makes the path end at `node`, or with HT_NONE at the root. A caller has a lower number than its
 * callee, so the higher of two nodes is never the one that they share. */
static void go_to(HtNodeId node)
{
   work.way_up.n = 0;
   while (last_step()->node != node) {
      if (node == HT_NONE || (work.path.n > 1 && last_step()->node > node)) {
         leave();
      } else {
         *ht_push(work.way_up) = node;
         node = ht_node(node).caller;
      }
   }
   while (work.way_up.n > 0) {
      node = work.way_up.at[--work.way_up.n];
      enter(node, ht_node(node).frame);
   }
}

static void visit_site(HtSiteId site, float least_weight)
{
   const HtNodeId node = ht_site_node(site);
   uint32_t kept = node;
   while (least_weight > 0 && kept != HT_NONE && work.weights[kept] < least_weight)
      kept = ht_node(kept).caller;
   go_to(kept);
   const size_t depth = work.path.n;
   if (kept != node) {
      enter(HT_NONE, ht_frame_of_mark(HT_MARK_FOLDED));
      enter(HT_NONE, ht_node(node).frame);
   }

   const HtCounts counts = ht_site_counts(site);
   uint64_t values[HT_N_COUNTERS];
   for (uint32_t i = 0; i < work.n_counters; i++) {
      values[i] = counts.of[work.counters[i]];
      last_step()->sums[i] += values[i];
   }
   charge(last_step(), HT_NONE, values);
   while (work.path.n > depth)
      leave();
}

static void empty_graph(void)
{
   graph.functions.n = graph.costs.n = graph.values.n = 0;
   ht_free(work.functions.slots);
   ht_free(work.costs.slots);
   work.functions = work.costs = (HtIndex){0};
   work.n_calls = 0;
}

/* Gives up, and returns false, once there are too many calls. */
static bool build(size_t first, size_t end, float least_weight, uint32_t most_calls)
{
   empty_graph();
   for (size_t i = first; i < end && work.n_calls <= most_calls;) {
      const HtRecordId record = work.visits.at[i].record;
      add_step(HT_NONE, add_function((HtFunction){.frame = HT_NONE, .record = record, .repeat = 1}),
               0, 0);
      for (; i < end && work.visits.at[i].record == record && work.n_calls <= most_calls; i++) {
         visit_site(work.visits.at[i].site, least_weight);
         if (i % 1024 == 0)
            ht_progress("call graph", i, work.visits.n);
      }
      go_to(HT_NONE);
      work.path.n = 0;
   }
   return work.n_calls <= most_calls;
}

const HtCallGraph* ht_callgraph_of_part(uint32_t part)
{
   const size_t first = work.next_visit;
   const bool has_sites = first < work.visits.n && work.visits.at[first].part == part;
   const size_t end = work.next_visit = has_sites ? end_of_part(first) : first;
   const uint32_t share = has_sites ? (uint64_t)MOST_CALLS * (end - first) / work.visits.n : 0;

   float least_weight = 0;
   while (!build(first, end, least_weight, HT_MAX(share, CALLS_FOR_ANY_PART))) {
      if (!work.weights)
         weigh_nodes();
      least_weight = least_weight > 0 ? least_weight * 3 : 1.5f / (float)(end - first);
   }
   graph.folded = least_weight > 0;
   return &graph;
}

void ht_callgraph_end(void)
{
   empty_graph();
   void* const arrays[] = {graph.functions.at, graph.costs.at, graph.values.at, work.visits.at,
                           work.weights,       work.repeats,   work.path.at,    work.way_up.at};
   for (uint32_t i = 0; i < HT_COUNT_OF(arrays); i++)
      ht_free(arrays[i]);
   graph = (HtCallGraph){0};
   work = (struct Work){0};
}
