/* A site is judged by its first frame outside the language's runtime: that strdup has a name tells
 * nobody who holds the memory.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/unnamed.h"

#include "engine/model/accounting.h"
#include "engine/model/counters.h"
#include "engine/model/notes.h"
#include "engine/store/descriptors.h"
#include "engine/frames/tree.h"

enum { LEAST_PERCENT = 10, MOST_OBJECTS = 3 };

/* The object that leaves this site without a name, or HT_NONE. */
static uint32_t object_to_blame(uint32_t site)
{
   for (uint32_t node = ht_site_node(site); node != HT_NONE; node = ht_node(node).caller) {
      const HtFrame* frame = ht_frame(ht_node(node).frame);
      if (frame->kind != HT_FRAME_INLINED && !ht_frame_is_in_runtime(frame))
         return frame->function ? HT_NONE : frame->object;
   }
   return HT_NONE;
}

/* Names the objects with the most bytes, and clears those. The caller frees the result. */
static HChar* list_heaviest(uint64_t* bytes)
{
   HChar* list = ht_copy_string("");
   for (UInt n = 0; n < MOST_OBJECTS; n++) {
      uint32_t heaviest = 0;
      for (uint32_t object = 1; object < ht_object_count(); object++)
         if (bytes[object] > bytes[heaviest])
            heaviest = object;
      if (n > 0 && bytes[heaviest] <= ht_peak_bytes() / 100)
         break;
      bytes[heaviest] = 0;
      HChar* longer = ht_format("%s%s%s", list, n ? ", " : "", ht_text(ht_object(heaviest)->path));
      ht_free(list);
      list = longer;
   }
   return list;
}

void ht_unnamed_refresh_note(void)
{
   uint64_t* bytes = ht_alloc("ht.unnamed", (ht_object_count() + 1) * sizeof *bytes);

   uint64_t total = 0;
   for (uint32_t site = 0; site < ht_site_count(); site++) {
      const uint32_t object = object_to_blame(site);
      if (object != HT_NONE) {
         const uint64_t held = ht_site_counts(site).of[HT_PEAK_BYTES];
         bytes[object] += held;
         total += held;
      }
   }

   const UInt percent = total ? (UInt)((total * 100 + ht_peak_bytes() / 2) / ht_peak_bytes()) : 0;
   HChar* text = NULL;
   if (percent >= LEAST_PERCENT) {
      HChar* list = list_heaviest(bytes);
      text = ht_format("Code with no symbols allocated %u%% of the peak, in %s. Install its debug "
                       "package (-dbgsym or -debuginfo), or build it with -g and don't strip it. "
                       "With its debug files in DIR, heapthr_print --debug-dir=DIR names this "
                       "profile's frames.",
                       percent, list);
      ht_free(list);
   }
   ht_note_set("unnamed", text);
   ht_free(text);
   ht_free(bytes);
}
