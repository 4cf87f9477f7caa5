/* Labels, by which a program says on whose behalf a thread allocates, such as a request's kind. A
 * label is part of a site's tag, so the blocks of each have figures of their own.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_LABELS_H
#define HT_MODEL_LABELS_H

#include "engine/model/threads.h"

/* Each label multiplies the sites, so all those past this number share one, with a note. */
#define HT_MOST_LABELS 1000

/* The label with this text; 0 for NULL or an empty one. It hashes the text, so a recorder that
 * numbers its labels should ask once for each. */
HtText ht_label_of(const char* text);

/* Sets the label of the thread's next blocks. 0 clears it. */
void ht_thread_set_label(HtThread* thread, HtText label);

#endif
