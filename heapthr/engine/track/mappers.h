/* The mapper is the code that asks the kernel for memory. The stack of the call tells which it is.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TRACK_MAPPERS_H
#define HT_TRACK_MAPPERS_H

#include "engine/host/symbols.h"
#include "engine/model/texts.h"

typedef enum {
   HT_MAPPER_OTHER,
   HT_MAPPER_LINKER, /* the dynamic linker */
   HT_MAPPER_LIBC    /* or any code of a static program, whose libc can't be told apart */
} HtMapper;

/* These two are for the event of a mapping. The stack starts at the caller of mmap, sbrk or
 * their kin, just as a block's starts at the caller of malloc. */
HtStack ht_stack_of_mapper(HtSlot slot);
HtMapper ht_mapper_of(HtSlot slot);

/* The file name, without folder or version, of the stack's first object other than libc. Or 0. */
HtText ht_library_of(HtStack stack);

#endif
