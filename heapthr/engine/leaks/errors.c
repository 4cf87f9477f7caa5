/* The loss records are summed from the sites' gauges, which leave out what is suppressed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/errors.h"

#include "engine/base/format.h"
#include "engine/leaks/leaks.h"
#include "engine/leaks/suppressions.h"
#include "engine/model/counters.h"
#include "engine/model/settings.h"
#include "engine/model/sites.h"

enum { MOST_SHOWN = 20 };

typedef struct {
   HtStack stack;
   HtLeakClass class;
   uint64_t blocks, bytes;
} Loss;

typedef HT_VECTOR(Loss) Losses;

static uint64_t n_errors;

static Loss loss_of(HtSiteId site, HtLeakClass class)
{
   static const HtCounter gauges[HT_N_LEAK_CLASSES][2] = {
      [HT_DEFINITELY_LOST] = {HT_LOST_BLOCKS, HT_LOST_BYTES},
      [HT_INDIRECTLY_LOST] = {HT_INDIRECTLY_LOST_BLOCKS, HT_INDIRECTLY_LOST_BYTES},
      [HT_POSSIBLY_LOST] = {HT_POSSIBLY_LOST_BLOCKS, HT_POSSIBLY_LOST_BYTES},
      [HT_REACHABLE] = {HT_REACHABLE_BLOCKS, HT_REACHABLE_BYTES},
   };
   const HtCounts counts = ht_site_counts(site);
   Loss loss = {ht_site(site)->stack, class, counts.of[gauges[class][0]],
                counts.of[gauges[class][1]]};
   if (class == HT_DEFINITELY_LOST) {
      loss.blocks -= counts.of[HT_INDIRECTLY_LOST_BLOCKS];
      loss.bytes -= counts.of[HT_INDIRECTLY_LOST_BYTES];
   }
   return loss;
}

static void add_losses(Losses* losses, HtLeakClass class)
{
   /* By stack: one more than its record's number. */
   uint32_t* places = ht_alloc("ht.leaks.losses", ht_stack_count() * sizeof *places);
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const Loss loss = loss_of(site, class);
      if (loss.blocks == 0)
         continue;
      if (places[loss.stack] == 0) {
         *ht_push(*losses) = loss;
         places[loss.stack] = (uint32_t)losses->n;
      } else {
         losses->at[places[loss.stack] - 1].blocks += loss.blocks;
         losses->at[places[loss.stack] - 1].bytes += loss.bytes;
      }
   }
   ht_free(places);
}

static int largest_first(const void* left, const void* right)
{
   const Loss *a = left, *b = right;
   if (a->bytes != b->bytes)
      return a->bytes > b->bytes ? -1 : 1;
   return a->stack != b->stack ? (a->stack < b->stack ? -1 : 1) : (int)a->class - (int)b->class;
}

static void show(const Loss* loss)
{
   ht_message("%'llu bytes in %'llu blocks are %s\n", (unsigned long long)loss->bytes,
              (unsigned long long)loss->blocks, ht_leak_class_name(loss->class));
   ht_stack_show(loss->stack);
   ht_message("\n");
   if (ht_clo.gen_suppressions)
      ht_suppressions_show_new(loss->stack, loss->class);
}

void ht_leak_errors_judge(void)
{
   const uint32_t errors = ht_clo.error_exitcode ? ht_clo.error_leak_classes : 0;
   Losses losses = {0};
   for (HtLeakClass class = 0; class < HT_N_LEAK_CLASSES; class ++)
      if ((errors | ht_clo.shown_leak_classes) >> class & 1)
         add_losses(&losses, class);
   if (losses.n > 0)
      ht_sort(losses.at, losses.n, sizeof *losses.at, largest_first);

   /* Errors come first, so that no larger record hides the cause of a failure. */
   size_t n_shown = 0;
   for (int wanted = 1; wanted >= 0; wanted--) {
      for (const Loss* loss = losses.at; loss < losses.at + losses.n; loss++) {
         if ((int)(errors >> loss->class & 1) != wanted)
            continue;
         n_errors += (uint64_t)wanted;
         if (n_shown < MOST_SHOWN || ht_clo.gen_suppressions) {
            show(loss);
            n_shown++;
         }
      }
   }
   if (n_shown < losses.n)
      ht_message("%'zu more loss records are in the profile: see heapthr_print.\n\n",
                 losses.n - n_shown);
   ht_free(losses.at);
   if (ht_clo.show_error_list || ht_clo.verbosity > 1)
      ht_suppressions_show_used();
}

int ht_leak_errors_exit_status(void)
{
   if (!ht_clo.error_exitcode)
      return 0;
   if (n_errors > 0)
      ht_message("heapthr: %'llu leak error%s, so the exit status is %u (--error-exitcode).\n",
                 (unsigned long long)n_errors, n_errors == 1 ? "" : "s", ht_clo.error_exitcode);
   else if (ht_clo.leaks_are_errors && !ht_leaks_searched_at_end())
      ht_message("heapthr: no leak search was made, so the exit status is %u (--error-exitcode).\n",
                 ht_clo.error_exitcode);
   else
      return 0;
   return (int)ht_clo.error_exitcode;
}
