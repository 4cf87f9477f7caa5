/* The options of Massif, Memcheck and Valgrind's core that heapthr doesn't have, and what to use in
 * their place.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CONTROL_FOREIGN_OPTIONS_H
#define HT_CONTROL_FOREIGN_OPTIONS_H

#include "engine/host/port.h"

/* Returns false if the word is no such option. One that asks for what heapthr does anyway is
 * accepted. Otherwise an option of the core gets a warning, and one of Massif or Memcheck ends the
 * recorder. */
bool ht_foreign_option_read(const char* word);

/* Queues a warning that an option has no effect. Both strings must last until it is shown. */
void ht_option_warn(const char* word, const char* advice);
/* Shows each queued warning once, even under -q, and only in the run's first program. */
void ht_option_warnings_show(void);

#endif
