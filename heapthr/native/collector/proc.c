/* The kernel makes each of these files whole in one read.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int ht_lwp_open(int lwp, const char* name, int flags)
{
   char path[128];
   snprintf(path, sizeof path, "/proc/%d/%s", lwp, name);
   return open(path, flags | O_CLOEXEC);
}

size_t ht_read_and_close(int fd, void* to, size_t room_szB)
{
   if (fd < 0)
      return 0;
   const ssize_t szB = read(fd, to, room_szB);
   close(fd);
   return szB < 0 ? 0 : (size_t)szB;
}

bool ht_read_text_and_close(int fd, char* text, size_t room_szB)
{
   const size_t szB = ht_read_and_close(fd, text, room_szB - 1);
   text[szB] = '\0';
   return szB > 0;
}

bool ht_lwp_file(int lwp, const char* name, char* text, size_t room_szB)
{
   return ht_read_text_and_close(ht_lwp_open(lwp, name, O_RDONLY), text, room_szB);
}

/* The second field is the thread's name, in brackets, and may hold any character. */
const char* ht_stat_field(const char* text, int number)
{
   const char* space = strrchr(text, ')');
   for (int field = 2; space && field < number; field++)
      space = strchr(space + 1, ' ');
   return space ? space + 1 : NULL;
}

const char* ht_lwp_status(int lwp, const char* key)
{
   static char text[16384];
   ht_lwp_file(lwp, "status", text, sizeof text);
   char* rest = text;
   for (const char* line; (line = strsep(&rest, "\n"));)
      if (strncmp(line, key, strlen(key)) == 0)
         return line + strlen(key) + strspn(line + strlen(key), " \t");
   return "";
}

HtLwps ht_lwps_of(int pid)
{
   HtLwps lwps = {0};
   DIR* folder = fdopendir(ht_lwp_open(pid, "task", O_RDONLY | O_DIRECTORY));
   if (!folder)
      return lwps;
   for (const struct dirent* entry; (entry = readdir(folder));)
      if (entry->d_name[0] != '.')
         *ht_push(lwps) = atoi(entry->d_name);
   closedir(folder);
   return lwps;
}
