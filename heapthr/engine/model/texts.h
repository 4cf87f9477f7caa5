/* Names of threads, types, snapshots and the like, each stored once and never freed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_TEXTS_H
#define HT_MODEL_TEXTS_H

#include "engine/host/port.h"

/* Equal strings have equal numbers, which count up from 1. 0 is no text. */
typedef uint32_t HtText;

/* 0 for NULL. */
HtText ht_text_of(const char* string);
/* As ht_text_of, but 0 for a string that isn't stored yet. */
HtText ht_text_find(const char* string);
/* NULL for no text. */
const char* ht_text(HtText text);
/* One more than the highest text. */
uint32_t ht_text_count(void);

/* A plain copy, which is not stored as a text. The caller gives it to ht_free. */
char* ht_copy_string(const char* string);

uint32_t ht_hash_string(const char* string);

#endif
