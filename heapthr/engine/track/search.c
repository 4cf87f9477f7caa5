/* A search needs memory and time in proportion to the heap, just when both may have run out.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/search.h"

#include "engine/base/format.h"
#include "engine/host/memory.h"
#include "engine/leaks/leaks.h"
#include "engine/model/notes.h"
#include "engine/model/settings.h"
#include "engine/track/track.h"

static bool was_tried;

static void note_that_none_was_made(const char* why)
{
   char* text = ht_format("No leak search was made at the end: %s.", why);
   ht_note_take("no-final-search", text);
}

void ht_track_search_was_missed(const char* why)
{
   if (ht_clo.leak_check && !was_tried)
      note_that_none_was_made(why);
}

void ht_track_search_at_end(void)
{
   if (!ht_clo.leak_check)
      return;
   ht_note_set("search-failed",
               "The program ran to its end, but the leak search did not: it was killed, or ran out "
               "of memory. All other figures are final. Allow the run more time or memory.");
   ht_track_write(HT_WRITE_CHECKPOINT, 0);
   ht_note_set("search-failed", NULL);
   const char* obstacle = ht_memory_hold();
   was_tried = true;
   if (obstacle)
      note_that_none_was_made(obstacle);
   else
      ht_leaks_search(NULL);
}
