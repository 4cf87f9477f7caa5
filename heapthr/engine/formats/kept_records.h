/* The tables of a profile that say what keeps its blocks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_KEPT_RECORDS_H
#define HT_FORMATS_KEPT_RECORDS_H

/* Writes to the open sink. It may add objects, so call it before their table is written. */
void ht_kept_records_write(void);

#endif
