/* Host interface 1 of 5: what a C library would give. The engine calls no library itself, since a
 * Valgrind tool has none. tool/host/port.c provides this on Valgrind's core, and
 * native/collector/port.c on libc.
 *
 * The engine runs in one thread, and its state is global: a process holds one instance of it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_HOST_PORT_H
#define HT_HOST_PORT_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1 /* for the constants that engine/base/linux.h takes from the system */
#endif

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HT_LIKELY(x) __builtin_expect(!!(x), 1)
#define HT_UNLIKELY(x) __builtin_expect(!!(x), 0)
/* For a function that only prefetches: gcc would drop a call of it, as having no effect. */
#define HT_PREFETCHER static inline __attribute__((always_inline)) void
#define HT_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define HT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define HT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HT_MAX(a, b) ((a) > (b) ? (a) : (b))

#define ht_assert(x) (HT_LIKELY(x) ? (void)0 : ht_assert_failed(#x, __FILE__, __LINE__))

__attribute__((noreturn)) void ht_assert_failed(const char* condition, const char* file, int line);

/*--- Memory for the engine's own records, out of the program's reach ---*/

/* Neither call fails. ht_alloc clears the memory; ht_realloc accepts NULL and clears nothing.
 * `what` names the memory in Valgrind's --profile-heap. */
void* ht_alloc(const char* what, size_t szB);
void* ht_realloc(const char* what, void* old, size_t szB);
void ht_free(void* memory);
/* As ht_alloc, for a table that is never freed and costs only the pages that are written. */
void* ht_alloc_sparse(size_t szB);

size_t ht_page_szB(void);
/* A multiple of every platform's page size. */
#define HT_LARGEST_PAGE_SZB ((size_t)64 << 10)

/* Gives the pages' memory back to the system, be they the program's or ours. They stay mapped, and
 * read as zeros. */
void ht_discard(uintptr_t start, size_t szB);

/* Rounds to a page's start. */
static inline uintptr_t ht_page_down(uintptr_t address)
{
   return address & -(uintptr_t)ht_page_szB();
}

static inline uintptr_t ht_page_up(uintptr_t address)
{
   return ht_page_down(address + ht_page_szB() - 1);
}

/*--- Strings: each does what its namesake in libc does ---*/

size_t ht_strlen(const char* string);
int ht_strcmp(const char* a, const char* b);
int ht_strncmp(const char* a, const char* b, size_t most);
int ht_strcasecmp(const char* a, const char* b);
char* ht_strchr(const char* string, char wanted);
char* ht_strrchr(const char* string, char wanted);
char* ht_strstr(const char* string, const char* wanted);
size_t ht_strspn(const char* string, const char* accepted);
size_t ht_strcspn(const char* string, const char* rejected);
void ht_memmove(void* to, const void* from, size_t szB);
void ht_memset(void* to, int byte, size_t szB);
int ht_memcmp(const void* a, const void* b, size_t szB);
/* In base 10. `end` may be NULL. */
int64_t ht_strtoll(const char* string, char** end);
void ht_sort(void* elements, size_t count, size_t szB, int (*compare)(const void*, const void*));

/* Whether all of `string` matches `pattern`, in which only * and ? are special. */
bool ht_glob_matches(const char* pattern, const char* string);

static inline bool ht_streq(const char* a, const char* b)
{
   return ht_strcmp(a, b) == 0;
}

static inline bool ht_starts_with(const char* string, const char* prefix)
{
   return ht_strncmp(string, prefix, ht_strlen(prefix)) == 0;
}

/*--- Messages. engine/base/format.h has the formatter that builds them. ---*/

/* Shows text to the user. It may hold several lines, or part of one. */
void ht_show(const char* text);
/* The same for whole lines that the user will copy, so with no prefix. */
void ht_show_bare(const char* text);
/* Ends the recorder with status 1, at start-up. `option` is the word at fault, or NULL. `why` may
 * have several lines, and has no newline at its end. */
__attribute__((noreturn)) void ht_refuse(const char* option, const char* why);

/*--- System calls, made by the process that the engine runs in ---*/

/* Returns the result, or a negated errno. */
long ht_raw_syscall(long number, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                    uintptr_t f);

#define HT_CALL_PADDED(number, a, b, c, d, e, f, ...)                                     \
   ht_raw_syscall(number, (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), \
                  (uintptr_t)(e), (uintptr_t)(f))
/* With up to six arguments: ht_call(__NR_close, fd). */
#define ht_call(...) HT_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

typedef struct {
   uint64_t size, rdev, nlink, mtime_s;
   uint32_t mode, uid;
   uint64_t device, inode;
} HtFileStatus;

/* Each returns 0, or a negated errno. */
int ht_stat(const char* path, HtFileStatus* status);
int ht_fstat(int fd, HtFileStatus* status);

/* Where the engine shares the program's descriptors, moves a new one to where the program can
 * neither see nor close it. Returns its number. A negated errno passes through. */
int ht_hide_descriptor(long fd);

/* For a positive errno. The next call may overwrite the result. */
const char* ht_error_text(int error);

#endif
