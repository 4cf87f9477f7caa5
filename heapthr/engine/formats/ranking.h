/* The order in which threads deserve a part of the file or a line of the summary.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_RANKING_H
#define HT_FORMATS_RANKING_H

#include "engine/model/threads.h"

/* The id of every thread record, highest own peak first. The caller gives the array to ht_free. */
uint32_t* ht_records_by_peak(void);

#endif
