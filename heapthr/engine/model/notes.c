/* The list of notes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/notes.h"

#include "engine/model/containers.h"

static HT_VECTOR(HtNote) notes;

static void withdraw(HtText kind)
{
   size_t kept = 0;
   for (size_t i = 0; i < notes.n; i++) {
      if (notes.at[i].kind == kind)
         ht_free(notes.at[i].text);
      else
         notes.at[kept++] = notes.at[i];
   }
   notes.n = kept;
}

void ht_note_set(const char* kind, const char* text)
{
   withdraw(ht_text_of(kind));
   if (text)
      *ht_push(notes) = (HtNote){ht_text_of(kind), ht_copy_string(text)};
}

void ht_note_take(const char* kind, char* text)
{
   ht_note_set(kind, text);
   ht_free(text);
}

uint32_t ht_note_count(void)
{
   return (uint32_t)notes.n;
}

const HtNote* ht_note(uint32_t number)
{
   return &notes.at[number];
}
