/* The program's own end. It waits for the last write, so that whoever gets its status finds the
 * profile whole.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_EXIT_H
#define HT_AGENT_EXIT_H

/* Registers the handlers. Call it before main, so that they run after all of the program's. */
void ht_exit_watch(void);

/* Has the profile written, and ends the session. Returns the status that the program is to exit
 * with in place of its own, or 0. */
int ht_exit_now(void);

#endif
