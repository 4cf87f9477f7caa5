/* Reading strings a page at a time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/program_strings.h"

#include "native/agent/unwinder/bounds.h"

#include <string.h>

enum { TRUSTED_PAGES = 1 << 14 };

static uintptr_t trusted[TRUSTED_PAGES]; /* the last address of each */

static bool can_read(uintptr_t address, bool is_frequent)
{
   uintptr_t* entry = &trusted[address / HT_PROBED_PAGE_szB % TRUSTED_PAGES];
   const uintptr_t last = address | (HT_PROBED_PAGE_szB - 1);
   if (is_frequent && __atomic_load_n(entry, __ATOMIC_RELAXED) == last)
      return true;
   if (!ht_is_readable(address, 1))
      return false;
   if (is_frequent)
      __atomic_store_n(entry, last, __ATOMIC_RELAXED);
   return true;
}

ssize_t ht_copy_program_string(char* to, uintptr_t from, size_t room, bool is_frequent)
{
   size_t length = 0;
   bool goes_on = from != 0;
   while (goes_on && length < room - 1 && can_read(from + length, is_frequent)) {
      const char* part = (const char*)from + length;
      const size_t most =
         HT_MIN(room - 1 - length, HT_PROBED_PAGE_szB - (from + length) % HT_PROBED_PAGE_szB);
      /* For a memcpy with this bound, gcc would emit `rep movs`, which is slow to start. */
      const char* end = memccpy(to + length, part, '\0', most);
      length = end ? (size_t)(end - 1 - to) : length + most;
      goes_on = !end;
   }
   to[length] = '\0';
   return goes_on && length == 0 ? -1 : (ssize_t)length;
}
