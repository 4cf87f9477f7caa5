/* The programs and libraries that were loaded, each as it was then: its file may since have been
 * deleted or replaced. One that is loaded twice is one object.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_FRAMES_OBJECTS_H
#define HT_FRAMES_OBJECTS_H

#include "engine/frames/libraries.h"
#include "engine/host/symbols.h"
#include "engine/model/containers.h"
#include "engine/model/texts.h"

/* Objects count from 0. HT_NONE is no object. */
typedef uint32_t HtObjectId;

typedef struct {
   HtText path;
   HtText build_id;  /* in hexadecimal, or 0 */
   uint64_t mtime_s; /* 0 if unknown */
   uint64_t version; /* see HtObjectFile */
   bool is_runtime;  /* by host/library_kinds.h; the file passes it on to the reports */
} HtObject;

/* Stands for the kernel, which counts as part of the runtime. */
#define HT_KERNEL_PATH "[kernel]"

/* Finds or adds an object. A recorder may call it at each load, so that the file lists them all. */
HtObjectId ht_object_of(HtObjectFile file);
/* Whether there is such an object already. */
bool ht_object_is_known(HtObjectFile file);
/* The latest object with this path. */
HtObjectId ht_object_at_path(HtText path);

uint32_t ht_object_count(void);
const HtObject* ht_object(HtObjectId object);

#endif
