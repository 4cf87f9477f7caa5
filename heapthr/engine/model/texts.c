/* The table of texts.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/model/texts.h"

#include "engine/model/containers.h"

static HT_VECTOR(char*) strings; /* text 1 is element 0 */
static HtIndex by_content;

uint32_t ht_hash_string(const char* string)
{
   uint64_t hash = 0;
   while (*string)
      hash = (hash ^ (unsigned char)*string++) * 0x100000001B3u;
   return ht_hash(hash, 0);
}

static HtText find(const char* string, uint32_t hash)
{
   for (HtProbe probe = ht_index_probe(&by_content, hash); ht_index_next(&probe);)
      if (ht_streq(ht_text(probe.number), string))
         return probe.number;
   return 0;
}

char* ht_copy_string(const char* string)
{
   const size_t szB = ht_strlen(string) + 1;
   char* copy = ht_alloc("ht.text", szB);
   ht_memmove(copy, string, szB);
   return copy;
}

HtText ht_text_find(const char* string)
{
   return find(string, ht_hash_string(string));
}

HtText ht_text_of(const char* string)
{
   if (!string)
      return 0;
   uint32_t hash = ht_hash_string(string);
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
