/* Host interface 2 of 5: the profiled process. It need not be the one that the engine runs in.
 *
 * Strings and lists stay valid for the whole run, unless a comment says otherwise.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_HOST_PROCESS_H
#define HT_HOST_PROCESS_H

#include "engine/host/port.h"

/* Bits, so that an option can belong to both. */
typedef enum { HT_VALGRIND = 1, HT_NATIVE = 2 } HtRecorder;

/* The recorder's number for a running thread, from 1 up. Once a thread has ended, its slot may
 * serve another. Keep slots low, since the engine loops up to the highest that it has seen. */
typedef uint32_t HtSlot;
enum { HT_NO_SLOT = 0 };

typedef struct {
   const char* const* at;
   size_t n;
} HtWords;

/* What is fixed before ht_track_start. A forked child keeps all of it. */
typedef struct {
   HtRecorder recorder;
   const char* valgrind_version; /* NULL without Valgrind */
   bool attached;                /* the program ran before the recording began */
   HtWords command;              /* the program as it was named, then its arguments */
   HtWords options;              /* the recorder's own, as they were given */
   const char* folder;           /* that relative file names start from; NULL if unknown */
   /* The moment that the engine's time counts from, by both of the system's clocks. */
   uint64_t start_unix_us, start_monotonic_us;
   /* Every slot is below this. Tables by slot are sparse, so a million costs nothing. */
   HtSlot slot_limit;
} HtProcess;

const HtProcess* ht_process(void);

/* After a fork, these are the child's. They must still answer once the program has ended. */
int ht_process_pid(void);
int ht_process_parent_pid(void);

/* A variable of the program's environment, or NULL. */
const char* ht_process_getenv(const char* name);

/* Opens one of the program's files in /proc, such as "pagemap", to read. Negative on failure. */
int ht_process_open(const char* name);

enum { HT_KERNEL_NAME_szB = 16 };

/* The name that the kernel now has for a thread. False if it can't be told. */
bool ht_process_thread_name(uint32_t lwp, char name[HT_KERNEL_NAME_szB]);

/* Whether the recorder got to see the program's allocator. It can't in a static program. */
bool ht_process_allocator_is_seen(void);

#endif
