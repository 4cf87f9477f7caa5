/* Reports of frees and reallocs of what is no live block. The call itself is ignored.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_TRACK_BAD_FREES_H
#define HT_ENGINE_TRACK_BAD_FREES_H

#include "pub_tool_basics.h"

/* Prints one report for each stack, up to a limit, and keeps a note with the count. */
void ht_report_bad_free(ThreadId tid, const HChar* call, Addr address);

#endif
