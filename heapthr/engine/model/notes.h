/* What the reader of a profile must know, such as that a figure is partial. The exit summary prints
 * the notes, and the file carries them to every report.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_MODEL_NOTES_H
#define HT_MODEL_NOTES_H

#include "engine/model/texts.h"

typedef struct {
   HtText kind; /* one word */
   char* text;  /* whole sentences, which name the cause and the way out */
} HtNote;

/* Replaces the note of this kind with a copy of `text`. NULL withdraws it. */
void ht_note_set(const char* kind, const char* text);
/* The same for a text from ht_format, which it frees. */
void ht_note_take(const char* kind, char* text);

uint32_t ht_note_count(void);
const HtNote* ht_note(uint32_t number);

#endif
