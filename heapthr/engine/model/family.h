/* What a report needs to place this process among the others of its run. track/family.c finds it
 * out, and forks.h has the rest.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_FAMILY_H
#define HT_MODEL_FAMILY_H

#include "engine/model/sites.h"
#include "engine/model/texts.h"

/* Pages of a site that other processes may map too: a range of the file that the kernel keeps
 * behind every shared mapping, even an anonymous one. */
typedef struct {
   HtSiteId site;
   uint64_t device, inode, offset, szB;
} HtSharedPages;

extern struct HtFamily {
   uint64_t run;        /* when the run's first process started, in microseconds of Unix time */
   uint32_t parent_pid; /* at this process's start; getppid changes when that parent ends */
   HtText title;        /* as of this write; 0 unless the program has set one */
   HT_VECTOR(HtSharedPages) shared;
} ht_family;

#endif
