/* The engine's front: all that a recorder reports goes through here, in the order it happened.
 *
 * A recorder first reads its options (engine/control/options.h), then calls ht_track_start. An
 * event belongs to the time last given to ht_track_time. Where the engine needs an event's stack,
 * it asks ht_stack_of_event (engine/host/symbols.h).
 *
 * Four kinds of event have headers of their own: backlog.h (a quicker way for plain blocks),
 * mappings.h, pools.h and pushed.h (script frames). Requests and commands are
 * engine/control/verbs.h. The title, and children that aren't followed, are family.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_TRACK_TRACK_H
#define HT_TRACK_TRACK_H

#include "engine/formats/records.h"
#include "engine/host/blocks.h"
#include "engine/host/symbols.h"

/*--- The run (run.c) ---*/

/* Sets up the model and the output. Ends the recorder if the output can't be written. */
void ht_track_start(void);

/* Sets the model's clock, in microseconds since ht_process()->start_monotonic_us. It never runs
 * back. Under --lifetimes and --log-allocs, call it for every event. */
void ht_track_time(uint64_t now_us);
/* Takes the timed snapshot and writes the checkpoint that are due by the model's clock. Call it
 * about once a millisecond, with the backlog settled. */
void ht_track_tick(void);

/* Returns the name that the snapshot got, or NULL past a limit. */
const char* ht_track_snapshot(const char* name);

/* Brings thread names, gauges and notes up to date, for whoever shows figures without a write. */
void ht_track_refresh(void);
/* Returns whether a profile was stored. `signal` counts for HT_WRITE_SIGNAL alone; 0 if unknown. */
bool ht_track_write(HtWriteReason reason, int signal);
/* Writes a checkpoint now: for a recorder that sees the program go idle while
 * ht_checkpoint_is_due_before_idle(). */
void ht_track_checkpoint(void);

/* Around a fork, in which the engine's process is forked too. In the child, only the thread in the
 * slot `survivor` goes on, as `lwp`. A child that `is_spawning`, as after vfork, leaves no profile
 * unless it allocates much or asks for one. */
void ht_track_before_fork(void);
void ht_track_in_child(HtSlot survivor, uint32_t lwp, bool is_spawning);

/* Writes the profile, since an exec ends this program. If the next one is `traced`, returns the
 * options that its recorder must get after the user's own. They last until ht_track_exec_failed. */
HtWords ht_track_before_exec(bool traced);
void ht_track_exec_failed(void);

/* Before the engine's own process takes this effective user: keeps the file within reach. */
void ht_track_before_user_change(uint32_t user);

/* The last write and the summary. Call ht_track_search_at_end (search.h) first. */
void ht_track_finish(HtWriteReason reason, int signal);

/*--- Threads (threads.c) ---*/

typedef struct {
   HtSlot creator;           /* HT_NO_SLOT for the first thread, or where it is unknown */
   HtStack creation_stack;   /* the creator's */
   uintptr_t start_function; /* its address, or 0 */
   /* The kernel's name for it at birth. While it keeps that name, it counts as unnamed. */
   const char* inherited_name;
} HtThreadStart;

/* `slot` must be free. A thread's start comes before any other event of its slot. */
void ht_track_thread_start(HtSlot slot, const HtThreadStart* start);
/* Reports the thread's LWP. */
void ht_track_thread_lwp(HtSlot slot, uint32_t lwp);
/* The program has set the thread's name in the kernel. With NULL, the engine reads it later. */
void ht_track_thread_named(HtSlot slot, const char* name);
/* Reads the thread's name from the kernel now: call it while an ending thread is still there. */
void ht_track_thread_read_name(HtSlot slot);
/* Reports a thread's end. Don't call it for the threads that still run when the process ends. */
void ht_track_thread_end(HtSlot slot);
/* Undoes the last start, for a thread that never came to run. */
void ht_track_thread_cancel(HtSlot slot);

/*--- Blocks of malloc (allocations.c) ---*/

/* The site for a new block, or for the new size of `old`. */
HtSiteId ht_track_site(HtSlot slot, size_t szB);
HtSiteId ht_track_site_of_resize(HtSlot slot, const HtBlock* old, size_t szB);
/* A live block's birth (see model/survivors.h), or 0 without --lifetimes. Ask before the block
 * leaves the map. */
uint64_t ht_track_birth(uintptr_t address);

/* Call each of these after the change to the map of engine/host/blocks.h. */
void ht_track_allocation(HtSlot slot, const HtBlock* block);
void ht_track_free(HtSlot slot, const HtBlock* block, uint64_t birth);
void ht_track_resize(HtSlot slot, const HtBlock* old, uint64_t birth, const HtBlock* new);

/* Reports a `call`, "free" or "realloc", of what is no live block. (bad_frees.c) */
void ht_track_bad_free(HtSlot slot, const char* call, uintptr_t address);

#endif
