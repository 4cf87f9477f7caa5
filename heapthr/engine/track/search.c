/* A search needs memory and time in proportion to the heap, just when both may have run out.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/search.h"

#include "engine/leaks/leaks.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/track/track.h"

void ht_track_search_at_end(void)
{
   if (!ht_clo.leak_check)
      return;
   ht_note_set("search-failed",
               "The program ran to its end, but the leak search did not: it was killed, or ran out "
               "of memory. All other figures are final. Allow the run more time or memory.");
   ht_track_write(HT_WRITE_CHECKPOINT, 0);
   ht_note_set("search-failed", NULL);
   ht_leaks_search(NULL);
}
