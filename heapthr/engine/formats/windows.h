/* The tables from which a report gets a window's own peak and its survivors.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_WINDOWS_H
#define HT_FORMATS_WINDOWS_H

void ht_window_tables_write(void);

#endif
