/* heapthr --attach: this process becomes the collector of one that is already running.
 *
 *    inspect.h      what the process is, and whether the agent can go in
 *    seccomp.h      whether its filters allow what the agent does
 *    safe_place.h   finds a thread to borrow, by hold.h and walk.h
 *    inject.h       has that thread load the agent, by routine.h and stubs.h
 *
 * Tracing ends there. The agent patches the program's calls (agent/patches.h), and removes the
 * patches when it finds that the collector has finished or died.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ATTACH_ATTACH_H
#define HT_ATTACH_ATTACH_H

/* Takes the pid and the duration from ht_arguments. `agent` is the path of the agent's file. */
__attribute__((noreturn)) void ht_attach(const char* agent);

#endif
