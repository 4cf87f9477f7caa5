/* The second half of the file, as docs/file-format.md gives it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_FORMATS_RECORDS_H
#define HT_FORMATS_RECORDS_H

#include "engine/host/port.h"

typedef enum {
   HT_WRITE_EXIT,
   HT_WRITE_SIGNAL,
   HT_WRITE_EXEC,
   HT_WRITE_REQUEST,
   HT_WRITE_CHECKPOINT
} HtWriteReason;

/* Writes to the open sink. The tree of stacks must be up to date. */
void ht_records_write(HtWriteReason reason, int signal);

#endif
