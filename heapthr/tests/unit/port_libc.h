/* What a test can see and set of the port on libc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_TESTS_UNIT_PORT_LIBC_H
#define HT_TESTS_UNIT_PORT_LIBC_H

#include "tool/heap/pages.h"

typedef struct {
   size_t mapped_szB;
   size_t mapped_limit_szB; /* ht_map fails beyond it */
   size_t discards;         /* calls of ht_discard */
} HtPortState;

extern HtPortState ht_port;

#endif
