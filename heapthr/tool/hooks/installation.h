/* Checks that the Valgrind around the tool is one that it can work in.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TOOL_HOOKS_INSTALLATION_H
#define HT_TOOL_HOOKS_INSTALLATION_H

/* Ends the run, with the cause and the way out, if Valgrind has changed version since the tool was
 * built, or if the program would start without our preload and so show no allocation. Call it
 * before options are read: a newer Valgrind's options mean nothing to the core that we contain. */
void ht_installation_check(void);

#endif
