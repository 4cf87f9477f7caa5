/* Judges a process's seccomp filters by running them on the system calls that an attach adds.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_SECCOMP_H
#define HT_ATTACH_SECCOMP_H

#include "native/attach/inspect.h"

/* Returns NULL or a refusal. Reading a filter holds its thread for a moment, and runs nothing in
 * it. `needs_file` says that the agent goes in by a file, not by a memfd. */
const char* ht_seccomp_judge(HtTarget* target, bool needs_file);

#endif
