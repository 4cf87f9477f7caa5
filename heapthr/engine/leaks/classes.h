/* The classes of a leak search, and sets of them, which Memcheck's options call leak kinds.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_LEAKS_CLASSES_H
#define HT_LEAKS_CLASSES_H

#include "engine/host/port.h"

typedef enum {
   HT_DEFINITELY_LOST,
   HT_INDIRECTLY_LOST,
   HT_POSSIBLY_LOST,
   HT_REACHABLE,
   HT_N_LEAK_CLASSES
} HtLeakClass;

/* A set has the bit 1 << class for each member. */
enum { HT_ALL_LEAK_CLASSES = (1 << HT_N_LEAK_CLASSES) - 1 };

/* The name in messages, such as "definitely lost". */
const char* ht_leak_class_name(HtLeakClass class);
/* The word in options and suppressions, such as "definite". */
const char* ht_leak_class_word(HtLeakClass class);

#define HT_LEAK_KINDS_SYNTAX "all, none, or a list of definite,indirect,possible,reachable"
bool ht_leak_classes_read(const char* text, uint32_t* set);

#endif
