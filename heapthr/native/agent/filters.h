/* Notices the seccomp filters that the program installs through libc, so that the agent makes no
 * system call that one of them would punish.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_FILTERS_H
#define HT_AGENT_FILTERS_H

#include <stdbool.h>
#include <stdint.h>

/* After a system call of the program's that succeeded. */
void ht_agent_filters_notice(long number, const uintptr_t arguments[3]);

/* Whether a program that inherits the filters would be punished for starting a collector, or fail
 * to. */
bool ht_agent_filters_bar_collector(void);

#endif
