/* Labels are stored as texts. The set `is_label` tells which texts are labels.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/labels.h"

#include "engine/model/notes.h"

#define SPELLED_(number) #number
#define SPELLED(number) SPELLED_(number)

static HtMarks is_label;
static uint32_t n_labels;
static HtText shared_label;

static HtText label_past_the_limit(void)
{
   if (!shared_label) {
      shared_label = ht_text_of("(other labels)");
      ht_note_set("many-labels", "The program used over " SPELLED(
                                    HT_MOST_LABELS) " different labels, and the "
                                                    "later ones share `(other labels)`. Label by a "
                                                    "request's kind or tenant, not by "
                                                    "its number.");
   }
   return shared_label;
}

HtText ht_label_of(const char* text)
{
   if (!text || !*text)
      return 0;
   HtText label = ht_text_find(text);
   if (label && ht_is_marked(&is_label, label))
      return label;
   if (n_labels == HT_MOST_LABELS)
      return label_past_the_limit();
   n_labels++;
   label = ht_text_of(text);
   ht_marks_admit(&is_label, label);
   ht_mark(&is_label, label);
   return label;
}

void ht_thread_set_label(HtThread* thread, HtText label)
{
   HtTagParts parts = ht_tag_parts(thread->tag);
   parts.label = label;
   thread->tag = ht_tag_of(parts);
}
