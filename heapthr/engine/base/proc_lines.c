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

static const char digits[] = "0123456789abcdef";

/* Reads a number in lower case, and also skips the character after it. */
static uint64_t take_number(const char** at, uint32_t base)
{
   uint64_t number = 0;
   for (const char* digit; **at && (digit = ht_strchr(digits, **at)); (*at)++)
      number = number * base + (uint64_t)(digit - digits);
   *at += **at != '\0';
   return number;
}

/* 7f00-7f80 rw-p 00000000 00:01 1234     /usr/lib/libc.so.6 */
bool ht_proc_parse_maps_line(const char* line, HtMapsLine* parsed)
{
   const char* at = line;
   if (at[ht_strspn(at, digits)] != '-')
      return false;
   parsed->start = (uintptr_t)take_number(&at, 16);
   parsed->end = (uintptr_t)take_number(&at, 16);
   if (!ht_glob_matches("???? *", at))
      return false;
   parsed->access = at;
   at += sizeof "rw-p";
   parsed->offset = take_number(&at, 16);
   parsed->device = take_number(&at, 16) << 32;
   parsed->device |= take_number(&at, 16);
   parsed->inode = take_number(&at, 10);
   parsed->name = at + ht_strspn(at, " ");
   return true;
}

void ht_proc_take_size(const char* line, const char* key, uint64_t* szB)
{
   if (line[0] != key[0] || !ht_starts_with(line, key))
      return;
   line += ht_strlen(key);
   line += ht_strspn(line, " \t");
   *szB = take_number(&line, 10) << 10;
}
