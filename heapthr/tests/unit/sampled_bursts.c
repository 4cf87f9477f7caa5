/* A heap grows by half a MiB at a time, while the clock stands still. Prints at which steps the
 * rule of growth asks for a checkpoint.
 *
 *    sampled_bursts SAMPLE_BYTES STEPS
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/settings.h"
#include "engine/store/checkpoints.h"
#include "engine/store/output.h"

#include <stdio.h>
#include <stdlib.h>

const HtLastWrite* ht_output_last_write(void)
{
   static const HtLastWrite last = {0};
   return &last;
}

int main(int argc, char** argv)
{
   ht_assert(argc == 3);
   ht_clo.checkpoints = true;
   ht_clo.sample_szB = (unsigned)atoi(argv[1]);
   for (int step = 1; step <= atoi(argv[2]); step++) {
      ht_timeline.live_bytes += 512 << 10;
      if (ht_checkpoint_is_due_by_growth()) {
         printf("%d\n", step);
         ht_checkpoints_count_from_now(1000);
      }
   }
   return 0;
}
