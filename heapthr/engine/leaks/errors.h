/* Leaks as errors, for --error-exitcode. As in Memcheck, a loss record is the blocks of one stack
 * and class, and it is an error if its class is among --errors-for-leak-kinds.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_ERRORS_H
#define HT_LEAKS_ERRORS_H

#include "engine/host/port.h"

/* Counts the errors of the latest search, and shows the loss records that the options ask for. The
 * program's memory must still be there. */
void ht_leak_errors_judge(void);

/* Call after the last write. Returns the status that the program must exit with, and says why; or 0
 * if it keeps its own. A search that was asked for and not made fails too. */
int ht_leak_errors_exit_status(void);

#endif
