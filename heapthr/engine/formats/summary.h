/* The figures that the tool itself shows: at exit, and to a monitor.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FORMATS_SUMMARY_H
#define HT_ENGINE_FORMATS_SUMMARY_H

#include "pub_tool_basics.h"

/* Call at exit, after the write. Under -q it prints errors alone. */
void ht_summary_print(void);

/* Such as VG_(umsg) or VG_(gdb_printf). */
typedef UInt (*HtPrinter)(const HChar* format, ...);

/* The `most` threads with the highest own peaks, a line for the others, and the process. Names are
 * those of the last write, or of ht_output_prepare. */
void ht_summary_print_threads(HtPrinter print, UInt most);

#endif
