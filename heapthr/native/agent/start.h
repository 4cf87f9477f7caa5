/* The start of an agent that was preloaded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_START_H
#define HT_AGENT_START_H

/* Begins the first session, if the environment asks for one. Other libraries' constructors allocate
 * before ours runs, so this may be called from inside malloc. */
void ht_start_from_environment(void);

#endif
