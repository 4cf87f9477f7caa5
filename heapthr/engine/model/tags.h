/* A tag is the part of a site's key that the thread and the native stack don't give.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_TAGS_H
#define HT_MODEL_TAGS_H

#include "engine/model/texts.h"

/* Equal parts give equal tags. Tag 0 has all parts 0. */
typedef uint32_t HtTag;

typedef struct {
   HtText type;           /* from HEAPTHR_SET_TYPE */
   uint32_t script_stack; /* the frames that an interpreter has pushed */
   HtText label;          /* see labels.h */
   uint32_t kernel_stack; /* in a site of kernel time: see kernel_stacks.h */
   bool lacks_block;      /* the site holds the kernel's work for no known block or mapping */
} HtTagParts;

HtTag ht_tag_of(HtTagParts parts);
HtTagParts ht_tag_parts(HtTag tag);

#endif
