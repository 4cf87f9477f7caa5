/* The tables that let a report join this profile with those of the run's other processes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_FAMILY_RECORDS_H
#define HT_FORMATS_FAMILY_RECORDS_H

void ht_family_records_write(void);

#endif
