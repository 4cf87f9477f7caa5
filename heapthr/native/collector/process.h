/* The profiled process, as seen from outside. It provides engine/host/process.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_PROCESS_H
#define HT_COLLECTOR_PROCESS_H

#include "engine/host/process.h"

/* What ht_process gives. Whoever starts the collector fills in the command and the options. */
extern HtProcess ht_native_process;

/* Handles that stay true to a process after its pid has gone to another. Each is -1 if missing. */
typedef struct {
   int pid, parent_pid;
   int pidfd;  /* readable once it has ended */
   int folder; /* in /proc */
   int lock;   /* see ht_handles_watch_memory */
   /* Its number in /proc. That differs from `pid` if /proc is of an outer pid namespace. */
   int proc_pid;
} HtHandles;

HtHandles ht_handles_open(int pid, int parent_pid);
void ht_handles_close(HtHandles* handles);

/* Whether /proc is of an outer pid namespace. ptrace's numbers then name other processes there. */
static inline bool ht_handles_proc_is_foreign(const HtHandles* handles)
{
   return handles->proc_pid > 0 && handles->proc_pid != handles->pid;
}

/* Locks the open file behind `memfd`, which the process maps. The lock lasts until the process has
 * lost the mapping and all have closed the descriptor, which tells of an exec with no rights over
 * the process. The caller closes `memfd`. */
void ht_handles_watch_memory(HtHandles* handles, int memfd);
bool ht_handles_memory_is_gone(const HtHandles* handles);

/* Starts the clock, and makes this the process that the collector records. */
void ht_process_start(HtHandles handles);
/* In a forked collector. */
void ht_process_replace(HtHandles handles);
const HtHandles* ht_process_handles(void);

/* The words of one of its files in /proc, such as "cmdline". They are never freed. */
HtWords ht_process_read_words(const HtHandles* handles, const char* name);

/* Tells the engine if the program has written over its arguments. */
void ht_process_notice_title(void);

bool ht_process_has_ended(void);
/* Whether it has ended, or the kernel is taking it down. */
bool ht_process_is_ending(void);
/* As waitpid would give it, or -1 if that can't be known. */
int ht_process_wait_status(void);

/* Whether its standard error is known to be another file than ours, or closed. */
bool ht_process_has_dropped_stderr(void);

#endif
