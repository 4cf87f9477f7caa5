/* A site is judged by its first frame outside the language's runtime: that strdup has a name tells
 * nobody who holds the memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/unnamed.h"

#include "engine/base/format.h"
#include "engine/frames/tree.h"
#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"

enum { MOST_OBJECTS = 3 };

/* The object that leaves this site without a name, or HT_NONE. */
static HtObjectId object_to_blame(HtSiteId site)
{
   for (HtNodeId node = ht_site_node(site); node != HT_NONE; node = ht_node(node).caller) {
      const HtFrame* frame = ht_frame(ht_node(node).frame);
      if (frame->kind != HT_FRAME_INLINED && !ht_frame_is_in_runtime(frame))
         return frame->function ? HT_NONE : frame->object;
   }
   return HT_NONE;
}

/* Names the objects with the most bytes, and clears those. The caller frees the result. */
static char* list_heaviest(uint64_t* bytes)
{
   char* list = ht_copy_string("");
   for (uint32_t n = 0; n < MOST_OBJECTS; n++) {
      uint32_t heaviest = 0;
      for (HtObjectId object = 1; object < ht_object_count(); object++)
         if (bytes[object] > bytes[heaviest])
            heaviest = object;
      if (n > 0 && bytes[heaviest] <= ht_peak_bytes() / 100)
         break;
      bytes[heaviest] = 0;
      char* longer = ht_format("%s%s%s", list, n ? ", " : "", ht_text(ht_object(heaviest)->path));
      ht_free(list);
      list = longer;
   }
   return list;
}

void ht_unnamed_refresh_note(void)
{
   uint64_t* bytes = ht_alloc("ht.unnamed", (ht_object_count() + 1) * sizeof *bytes);

   uint64_t total = 0;
   for (HtSiteId site = 0; site < ht_site_count(); site++) {
      const HtObjectId object = object_to_blame(site);
      if (object != HT_NONE) {
         const uint64_t held = ht_site_counts(site).of[HT_PEAK_BYTES];
         bytes[object] += held;
         total += held;
      }
   }

   const uint32_t percent =
      total ? (uint32_t)((total * 100 + ht_peak_bytes() / 2) / ht_peak_bytes()) : 0;
   char* text = NULL;
   if (percent >= HT_UNNAMED_NOTE_PERCENT) {
      char* list = list_heaviest(bytes);
      text = ht_format("Code with no symbols allocated %u%% of the peak, in %s. Install its debug "
                       "package (-dbgsym or -debuginfo), or build it with -g and don't strip it. "
                       "With its debug files in DIR, heapthr_print --debug-dir=DIR names this "
                       "profile's frames.",
                       percent, list);
      ht_free(list);
   }
   ht_note_take("unnamed", text);
   ht_free(bytes);
}
