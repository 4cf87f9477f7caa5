/* engine/host/port.h, on libc: for the collector and the unit tests.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/host/port.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void ht_assert_failed(const char* condition, const char* file, int line)
{
   fprintf(stderr, "%s:%d: assertion failed: %s\n", file, line, condition);
   abort();
}

static void* or_give_up(void* memory)
{
   if (memory)
      return memory;
   fputs("heapthr: The collector is out of memory, so the recording ends. Raise ulimit -v, or use "
         "--sample.\n",
         stderr);
   _exit(1);
}

void* ht_alloc(const char* what, size_t szB)
{
   (void)what;
   return or_give_up(calloc(1, szB ? szB : 1));
}

void* ht_realloc(const char* what, void* old, size_t szB)
{
   (void)what;
   return or_give_up(realloc(old, szB ? szB : 1));
}

void ht_free(void* memory)
{
   free(memory);
}

void* ht_alloc_sparse(size_t szB)
{
   void* memory =
      mmap(NULL, szB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   return memory != MAP_FAILED ? memory : ht_alloc("ht.sparse", szB);
}

size_t ht_page_szB(void)
{
   return (size_t)getpagesize();
}

size_t ht_strlen(const char* string)
{
   return strlen(string);
}

int ht_strcmp(const char* a, const char* b)
{
   return strcmp(a, b);
}

int ht_strncmp(const char* a, const char* b, size_t most)
{
   return strncmp(a, b, most);
}

int ht_strcasecmp(const char* a, const char* b)
{
   return strcasecmp(a, b);
}

char* ht_strchr(const char* string, char wanted)
{
   return strchr(string, wanted);
}

char* ht_strrchr(const char* string, char wanted)
{
   return strrchr(string, wanted);
}

char* ht_strstr(const char* string, const char* wanted)
{
   return strstr(string, wanted);
}

size_t ht_strspn(const char* string, const char* accepted)
{
   return strspn(string, accepted);
}

size_t ht_strcspn(const char* string, const char* rejected)
{
   return strcspn(string, rejected);
}

void ht_memmove(void* to, const void* from, size_t szB)
{
   if (szB > 0)
      memmove(to, from, szB);
}

void ht_memset(void* to, int byte, size_t szB)
{
   if (szB > 0)
      memset(to, byte, szB);
}

int ht_memcmp(const void* a, const void* b, size_t szB)
{
   return memcmp(a, b, szB);
}

int64_t ht_strtoll(const char* string, char** end)
{
   return strtoll(string, end, 10);
}

void ht_sort(void* elements, size_t count, size_t szB, int (*compare)(const void*, const void*))
{
   if (count > 0)
      qsort(elements, count, szB, compare);
}

/* fnmatch would give brackets a meaning, and C++ names are full of them. */
bool ht_glob_matches(const char* pattern, const char* string)
{
   const char *after_star = NULL, *retry = NULL;
   while (*string) {
      if (*pattern == '*') {
         after_star = ++pattern;
         retry = string;
      } else if (*pattern == '?' || *pattern == *string) {
         pattern++;
         string++;
      } else if (after_star) {
         pattern = after_star;
         string = ++retry;
      } else {
         return false;
      }
   }
   return pattern[strspn(pattern, "*")] == '\0';
}

void ht_show(const char* text)
{
   fputs(text, stderr);
}

void ht_show_bare(const char* text)
{
   ht_show(text);
}

void ht_refuse(const char* option, const char* why)
{
   if (option)
      fprintf(stderr, "heapthr: Bad option: %s\n", option);
   fprintf(stderr, "heapthr: %s\n", why);
   exit(1);
}

long ht_raw_syscall(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                    uintptr_t f)
{
   const long result = syscall(number, a, b, c, d, e, f);
   return result == -1 ? -errno : result;
}

static int take_status(int result, const struct stat* found, HtFileStatus* status)
{
   /* Cleared for the compiler's sake, which can't know that errno isn't 0. */
   *status = (HtFileStatus){0};
   if (result != 0)
      return -errno;
   *status = (HtFileStatus){found->st_size, found->st_rdev, found->st_nlink, found->st_mtime,
                            found->st_mode, found->st_uid,  found->st_dev,   found->st_ino};
   return 0;
}

int ht_stat(const char* path, HtFileStatus* status)
{
   struct stat found;
   return take_status(stat(path, &found), &found, status);
}

int ht_fstat(int fd, HtFileStatus* status)
{
   struct stat found;
   return take_status(fstat(fd, &found), &found, status);
}

int ht_hide_descriptor(long fd)
{
   return (int)fd;
}

const char* ht_error_text(int error)
{
   return strerror(error);
}

void ht_discard(uintptr_t start, size_t szB)
{
   if (madvise((void*)start, szB, MADV_DONTNEED) != 0)
      memset((void*)start, 0, szB);
}
