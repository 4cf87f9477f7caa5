/* The figures and notes that a recorder shows when the program ends.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_FORMATS_SUMMARY_H
#define HT_FORMATS_SUMMARY_H

/* Call after the last write, with where it went, or NULL. Under -q it prints errors alone. */
void ht_summary_print(const char* path);

#endif
