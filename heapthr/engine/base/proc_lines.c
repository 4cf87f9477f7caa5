/* The kernel makes these files as they are read, so they have no size to ask for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/base/proc_lines.h"

#include "engine/base/descriptors.h"
#include "engine/base/linux.h"
#include "engine/host/process.h"

bool ht_proc_each_line(const char* name, void (*visit)(const char* line))
{
   static char bytes[4096], line[PATH_MAX + 128];
   size_t length = 0, n_lines = 0;
   long n = -1;
   int fd = ht_process_open(name);
   while (fd >= 0 && (n = ht_call(__NR_read, fd, bytes, sizeof bytes)) > 0) {
      for (long i = 0; i < n; i++) {
         if (bytes[i] == '\n') {
            line[length] = '\0';
            visit(line);
            length = 0;
            n_lines++;
         } else if (length < sizeof line - 1) {
            line[length++] = bytes[i];
         }
      }
   }
   ht_close(&fd);
   return n == 0 && n_lines > 0;
}

uint64_t ht_proc_take_number(const char** at, uint32_t base)
{
   static const char digits[] = "0123456789abcdef";
   uint64_t number = 0;
   for (const char* digit; **at && (digit = ht_strchr(digits, **at)); (*at)++)
      number = number * base + (uint64_t)(digit - digits);
   *at += **at != '\0';
   return number;
}

void ht_proc_take_size(const char* line, const char* key, uint64_t* szB)
{
   if (line[0] != key[0] || !ht_starts_with(line, key))
      return;
   line += ht_strlen(key);
   line += ht_strspn(line, " \t");
   *szB = ht_proc_take_number(&line, 10) << 10;
}
