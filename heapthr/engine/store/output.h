/* Writes the profile: to its file, to a receiver, or failing those to the fallback place.
 *
 * A write changes no figure, and can be repeated at any time. It reports its own errors.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_STORE_OUTPUT_H
#define HT_STORE_OUTPUT_H

#include "engine/formats/records.h"

/* Ends the run for a bad pattern, an unwritable path or a bad address. */
void ht_output_init(void);

/* A write has three steps, which engine/track/run.c takes. The first asks whether a profile is
 * wanted for this reason. After the second, which starts to time the write, the caller brings the
 * notes and the tree of stacks up to date. The third returns whether a profile was stored. */
bool ht_output_accepts(HtWriteReason reason);
void ht_output_begin(void);
bool ht_output_write(HtWriteReason reason, int signal);

/* Call this in a forked child. */
void ht_output_after_fork(void);
/* Call this in a child that is only there to start another program, as after vfork. While it is
 * bare, it leaves no profile, even if it never gets to its exec. */
void ht_output_child_is_spawning(void);
/* Whether this is a bare child: a forked one whose profile would be little more than its
 * parent's. */
bool ht_output_is_bare_child(void);

/* The third step of a write before an exec; a bare child skips the second, and writes nothing.
 * Returns the option that a traced program needs to name its files, or NULL. */
const char* ht_output_before_exec(bool traced);
void ht_output_after_failed_exec(void);

/* Whether the file may be out of reach once we are this effective user. If so, call
 * ht_output_hold_file as the third step of a write: it makes sure that there is a file, and keeps
 * it open. */
bool ht_output_is_at_risk_as(uint32_t user);
void ht_output_hold_file(void);

/* Where the last good write went, or NULL. For a receiver, its address. */
const char* ht_output_path(void);
/* Why the last write missed its proper place, or NULL. It may still have reached the fallback. */
const char* ht_output_error(void);

/* What the last write took, and when it ended, stored or not. */
typedef struct {
   uint64_t end_us, cost_us;
   uint32_t n_sites;
   bool failed;
} HtLastWrite;

/* Before the first write, it tells of the process's start. */
const HtLastWrite* ht_output_last_write(void);

#endif
