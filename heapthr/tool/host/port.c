/* port.h, on Valgrind's core.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/host/port.h"

#include "engine/base/format.h"
#include "tool/compat.h"
#include "tool/host/filters.h"

#include "pub_tool_basics.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"
#include "pub_tool_seqmatch.h"

#define ADVICE_DONT_NEED 4 /* MADV_DONTNEED, which the vki headers lack */

void ht_assert_failed(const char* condition, const char* file, int line)
{
   VG_(assert_fail)(False, condition, file, line, "heapthr", "%s", "");
}

void* ht_alloc(const char* what, size_t szB)
{
   return VG_(calloc)(what, 1, szB ?: 1); /* the core's calloc asserts on 0 */
}

void* ht_realloc(const char* what, void* old, size_t szB)
{
   return VG_(realloc)(what, old, szB);
}

void ht_free(void* memory)
{
   VG_(free)(memory);
}

void* ht_alloc_sparse(size_t szB)
{
   void* memory = ht_shadow_alloc(szB);
   return memory ? memory : ht_alloc("ht.sparse", szB);
}

size_t ht_page_szB(void)
{
   return VKI_PAGE_SIZE;
}

size_t ht_strlen(const char* string)
{
   return VG_(strlen)(string);
}

int ht_strcmp(const char* a, const char* b)
{
   return VG_(strcmp)(a, b);
}

int ht_strncmp(const char* a, const char* b, size_t most)
{
   return VG_(strncmp)(a, b, most);
}

int ht_strcasecmp(const char* a, const char* b)
{
   return VG_(strcasecmp)(a, b);
}

char* ht_strchr(const char* string, char wanted)
{
   return VG_(strchr)(string, wanted);
}

char* ht_strrchr(const char* string, char wanted)
{
   return VG_(strrchr)(string, wanted);
}

char* ht_strstr(const char* string, const char* wanted)
{
   return VG_(strstr)(string, wanted);
}

size_t ht_strspn(const char* string, const char* accepted)
{
   return VG_(strspn)(string, accepted);
}

size_t ht_strcspn(const char* string, const char* rejected)
{
   return VG_(strcspn)(string, rejected);
}

void ht_memmove(void* to, const void* from, size_t szB)
{
   VG_(memmove)(to, from, szB);
}

void ht_memset(void* to, int byte, size_t szB)
{
   VG_(memset)(to, byte, szB);
}

int ht_memcmp(const void* a, const void* b, size_t szB)
{
   return VG_(memcmp)(a, b, szB);
}

int64_t ht_strtoll(const char* string, char** end)
{
   return VG_(strtoll10)(string, end);
}

void ht_sort(void* elements, size_t count, size_t szB, int (*compare)(const void*, const void*))
{
   VG_(ssort)(elements, count, szB, compare);
}

bool ht_glob_matches(const char* pattern, const char* string)
{
   return VG_(string_match)(pattern, string);
}

static bool may_show(void)
{
   return ht_thread_filters_allow(__NR_write, (uintptr_t[6]){VG_(fd_hard_limit), 1, 1});
}

void ht_show(const char* text)
{
   if (may_show())
      VG_(umsg)("%s", text);
}

void ht_show_bare(const char* text)
{
   if (may_show())
      VG_(printf)("%s", text);
}

void ht_refuse(const char* option, const char* why)
{
   /* The core marks only the first line as its own. */
   char* lines = NULL;
   for (const char* end; (end = ht_strchr(why, '\n')); why = end + 1)
      ht_append(&lines, "%.*s\nvalgrind: ", (int)(end - why), why);
   ht_append(&lines, "%s", why);
   if (option)
      VG_(fmsg_bad_option)(option, "%s\n", lines);
   else
      VG_(fmsg)("heapthr: %s\n", lines);
   VG_(exit)(1);
}

long ht_raw_syscall(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                    uintptr_t f)
{
   if (!ht_thread_filters_allow(number, (uintptr_t[]){a, b, c, d, e, f}))
      return -HT_FORBIDDEN;
   const SysRes result = ht_syscall(number, a, b, c, d, e, f);
   return sr_isError(result) ? -(long)sr_Err(result) : (long)sr_Res(result);
}

/* Uses the same system call as glibc, which a seccomp filter is the most likely to allow. */
static int status_at(int folder, const char* path, int flags, HtFileStatus* status)
{
#if defined(VGA_x86)
   struct vki_stat64 found;
   const int error = ht_call(__NR_fstatat64, folder, path, &found, flags);
#else
   struct vki_stat found;
   const int error = ht_call(__NR_newfstatat, folder, path, &found, flags);
#endif
   if (!error)
      *status = (HtFileStatus){found.st_size, found.st_rdev, found.st_nlink, found.st_mtime,
                               found.st_mode, found.st_uid,  found.st_dev,   found.st_ino};
   return error;
}

int ht_stat(const char* path, HtFileStatus* status)
{
   return status_at(VKI_AT_FDCWD, path, 0, status);
}

int ht_fstat(int fd, HtFileStatus* status)
{
   enum { EMPTY_PATH = 0x1000 }; /* AT_EMPTY_PATH */
   return fd < 0 ? -VKI_EBADF : status_at(fd, "", EMPTY_PATH, status);
}

/* The core's own function for this ends the run when no descriptor is left. */
int ht_hide_descriptor(long fd)
{
   if (fd < 0 || fd >= VG_(fd_hard_limit))
      return fd;
   const long hidden = ht_call(__NR_fcntl, fd, VKI_F_DUPFD_CLOEXEC, VG_(fd_hard_limit));
   if (hidden < 0)
      return fd;
   ht_call(__NR_close, fd);
   return hidden;
}

const char* ht_error_text(int error)
{
   /* The vki headers lack most of these numbers, which are the same on x86 and arm64. */
   static const char* const unknown_to_the_core[] = {
      [36] = "File name too long",
      [VKI_ELOOP] = "Too many symbolic links",
      [101] = "Network is unreachable",
      [104] = "Connection reset by peer",
      [110] = "Timed out",
      [111] = "Connection refused",
      [113] = "No route to host",
      [122] = "Disk quota exceeded",
   };
   if ((UInt)error < HT_COUNT_OF(unknown_to_the_core) && unknown_to_the_core[error])
      return unknown_to_the_core[error];
   if (error == HT_FORBIDDEN)
      return "The program's seccomp filter forbids it";
   if (error <= VKI_ERANGE)
      return VG_(strerror)(error);
   static HChar number[24];
   VG_(sprintf)(number, "Error %d", error);
   return number;
}

void ht_discard(uintptr_t start, size_t szB)
{
   /* The kernel refuses pages that the program has locked. */
   if (ht_call(__NR_madvise, start, szB, ADVICE_DONT_NEED) < 0)
      VG_(memset)((void*)start, 0, szB);
}
