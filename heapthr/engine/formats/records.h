/* The second half of the file, as docs/file-format.md gives it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FORMATS_RECORDS_H
#define HT_ENGINE_FORMATS_RECORDS_H

#include "engine/store/output.h"

/* Into the open sink. The tree must be up to date. */
void ht_records_write(HtWriteReason reason, Int signal);

#endif
