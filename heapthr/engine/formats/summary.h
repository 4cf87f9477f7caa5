/* The figures and notes that a recorder shows when the program ends.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_FORMATS_SUMMARY_H
#define HT_FORMATS_SUMMARY_H

/* Call after the last write. `path` is where the profile went, or NULL if it wasn't stored. Under
 * -q it prints errors alone. */
void ht_summary_print(const char* path);

#endif
