/* The programs and libraries that were loaded, each as it was then: its file may since have been
 * deleted or replaced. Objects count from 0. One that is loaded twice is one object.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_ENGINE_FRAMES_OBJECTS_H
#define HT_ENGINE_FRAMES_OBJECTS_H

#include "engine/model/retention.h"

#include "pub_tool_basics.h"

typedef struct {
   HtText path;
   HtText build_id;  /* in hexadecimal, or 0 */
   uint64_t mtime_s; /* 0 if unknown */
   Bool is_runtime;  /* the C or C++ library, or the loader */
} HtObject;

/* Records what was loaded since the last call. Call it after each system call: it is one test when
 * nothing was. */
void ht_objects_notice(void);

typedef struct {
   uint32_t object; /* or HT_NONE */
   Addr offset;     /* as the object's own symbols count; without an object, the address */
} HtOffset;

HtOffset ht_offset_of(DiEpoch epoch, Addr ip);
/* The latest object with this path. */
uint32_t ht_object_at_path(HtText path);

uint32_t ht_object_count(void);
const HtObject* ht_object(uint32_t object);

#endif
