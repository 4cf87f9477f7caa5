/* The kernel's samples of the program, from perf_event_open, in order of time.
 *
 * Only software events are used, so no hardware counter is needed. They follow the program's
 * threads, and no other process.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_KERNEL_PERF_H
#define HT_KERNEL_PERF_H

#include "native/collector/kernel/chains.h"

/* How much the kernel lets us see. */
typedef enum {
   HT_SEES_NOTHING,
   HT_SEES_USER_FAULTS, /* and their ends, which gives their time */
   HT_SEES_ALL_FAULTS,  /* also those within system calls, but not the kernel's symbols */
   HT_SEES_KERNEL_STACKS
} HtSight;

typedef enum {
   HT_PERF_FAULT,     /* a page fault begins */
   HT_PERF_TICK,      /* stands for HT_TICK_NS of work on memory */
   HT_PERF_FAULT_END, /* this and the next come only where there are no ticks */
   HT_PERF_SWITCH     /* the thread gets or loses a processor */
} HtPerfKind;

enum { HT_TICK_NS = 1000000 };

typedef struct {
   uint64_t time_ns; /* by the monotonic clock */
   /* A fault's address, or a system call's first argument. For a tick in a fault it is 0, unless
    * the tick came before that fault's own sample. */
   uintptr_t address;
   size_t szB; /* a system call's second argument; 0 for the mmap of a file */
   uint32_t lwp;
   HtKernelStack stack; /* a tick's */
   uint8_t kind;        /* an HtPerfKind */
   uint8_t work;        /* a tick's HtKernelWork */
} HtPerfSample;

/* Starts on a process, and forgets any earlier one. With HT_SEES_NOTHING, `error` is an errno. */
HtSight ht_perf_open(int pid, int* error);

/* Fetches what the kernel has sampled so far. */
void ht_perf_fetch(void);
bool ht_perf_has_sample(uint64_t until_ns);
/* Takes the earliest of the fetched samples, unless that is later than `until_ns`. */
bool ht_perf_take(uint64_t until_ns, HtPerfSample* sample);

/* At least how many samples the kernel has dropped. */
uint64_t ht_perf_lost(void);

#endif
