/* The words are Memcheck's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/classes.h"

static const struct {
   const char *word, *name;
} classes[HT_N_LEAK_CLASSES] = {
   [HT_DEFINITELY_LOST] = {"definite", "definitely lost"},
   [HT_INDIRECTLY_LOST] = {"indirect", "indirectly lost"},
   [HT_POSSIBLY_LOST] = {"possible", "possibly lost"},
   [HT_REACHABLE] = {"reachable", "still reachable"},
};

const char* ht_leak_class_name(HtLeakClass class)
{
   return classes[class].name;
}

const char* ht_leak_class_word(HtLeakClass class)
{
   return classes[class].word;
}

/* 0 if the word names no class. */
static uint32_t bit_of(const char* word, size_t length)
{
   for (uint32_t i = 0; i < HT_N_LEAK_CLASSES; i++)
      if (ht_strlen(classes[i].word) == length && ht_starts_with(word, classes[i].word))
         return 1u << i;
   return 0;
}

bool ht_leak_classes_read(const char* text, uint32_t* set)
{
   static const char separators[] = ", \t";
   *set = ht_streq(text, "all") ? HT_ALL_LEAK_CLASSES : 0;
   if (*set || ht_streq(text, "none"))
      return true;
   while (*(text += ht_strspn(text, separators))) {
      const size_t length = ht_strcspn(text, separators);
      const uint32_t bit = bit_of(text, length);
      if (!bit)
         return false;
      *set |= bit;
      text += length;
   }
   return *set != 0;
}
