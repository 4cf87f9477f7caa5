/* The table of texts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/texts.h"

#include "engine/model/containers.h"

static HT_VECTOR(char*) strings; /* text 1 is element 0 */
static HtIndex by_content;

static uint32_t hash_of(const char* string)
{
   uint64_t hash = 0;
   while (*string)
      hash = (hash ^ (unsigned char)*string++) * 0x100000001B3u;
   return ht_hash(hash, 0);
}

static bool equal(const char* a, const char* b)
{
   while (*a && *a == *b)
      a++, b++;
   return *a == *b;
}

static HtText find(const char* string, uint32_t hash)
{
   for (HtProbe probe = ht_index_probe(&by_content, hash); ht_index_next(&probe);)
      if (equal(ht_text(probe.number), string))
         return probe.number;
   return 0;
}

char* ht_copy_string(const char* string)
{
   size_t length = 0;
   while (string[length])
      length++;
   char* copy = ht_alloc("ht.text", length + 1);
   for (size_t i = 0; i < length; i++)
      copy[i] = string[i];
   return copy;
}

HtText ht_text_find(const char* string)
{
   return find(string, hash_of(string));
}

HtText ht_text_of(const char* string)
{
   uint32_t hash = hash_of(string);
   HtText text = find(string, hash);
   if (text)
      return text;

   *ht_push(strings) = ht_copy_string(string);
   ht_index_add(&by_content, hash, (HtText)strings.n);
   return (HtText)strings.n;
}

const char* ht_text(HtText text)
{
   return text ? strings.at[text - 1] : NULL;
}

uint32_t ht_text_count(void)
{
   return (uint32_t)strings.n + 1;
}
