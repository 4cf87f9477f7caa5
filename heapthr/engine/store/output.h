/* Writes the profile: to its file, to a receiver, or failing those to the fallback place.
 *
 * A write changes no figure, and can be repeated at any time. It reports its own errors.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_STORE_OUTPUT_H
#define HT_ENGINE_STORE_OUTPUT_H

#include "pub_tool_basics.h"

typedef enum { HT_PARTS_AUTO, HT_PARTS_YES, HT_PARTS_NO } HtParts;

typedef enum {
   HT_WRITE_EXIT,
   HT_WRITE_SIGNAL,
   HT_WRITE_EXEC,
   HT_WRITE_REQUEST,
   HT_WRITE_CHECKPOINT
} HtWriteReason;

/* The option by which a program tells its traced successor how to name files. Not for users. */
#define HT_LINEAGE_OPTION "--exec-lineage"

typedef struct {
   const HChar* file_pattern;
   const HChar* socket; /* or NULL */
   HtParts parts;
   void (*prepare)(void); /* called before each write, to refresh thread names, gauges and notes */
   const HChar* lineage;  /* the value of HT_LINEAGE_OPTION, or NULL */
} HtOutputOptions;

/* Ends the run for a bad pattern, an unwritable path or a bad address. */
void ht_output_init(HtOutputOptions options);

/* Calls `prepare`, for whoever shows figures without a write. */
void ht_output_prepare(void);

/* `signal` counts for HT_WRITE_SIGNAL alone. Returns whether a profile was stored. */
Bool ht_output_write(HtWriteReason reason, Int signal);

/* In the child. */
void ht_output_after_fork(void);
/* In the child of a vfork, which leaves no profile even if it never gets to its exec. */
void ht_output_child_is_spawning(void);
/* Writes the profile, unless this is a forked child that has done next to nothing. */
void ht_output_before_exec(Bool traced);
void ht_output_after_failed_exec(void);
/* Before setuid and its kin, with the effective user asked for: keeps the file within reach. */
void ht_output_before_user_change(UInt user);

/* Where the last good write went, or NULL. For a receiver, its address. */
const HChar* ht_output_path(void);
/* Why the last write missed its proper place, or NULL. It may still have reached the fallback. */
const HChar* ht_output_error(void);

/* What the last write took, and when it ended and with how many live bytes, stored or not. */
typedef struct {
   ULong end_us, cost_us, live_bytes;
   UInt n_sites;
   Bool failed;
} HtLastWrite;

/* Before the first write, it tells of the process's start. */
const HtLastWrite* ht_output_last_write(void);

#endif
