/* The tables of the resident set.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_RESIDENT_RECORDS_H
#define HT_FORMATS_RESIDENT_RECORDS_H

void ht_resident_records_write(void);

#endif
