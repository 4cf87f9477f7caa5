/* Tells what a seccomp filter would do to a system call, without making the call. It uses nothing
 * of the host, so the native agent can link it too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_SECCOMP_H
#define HT_BASE_SECCOMP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's sock_filter and sock_fprog. */
typedef struct {
   uint16_t code;
   uint8_t if_true, if_false;
   uint32_t constant;
} HtFilterStep;

typedef struct {
   uint16_t n;
   const HtFilterStep* steps;
} HtFilter;

typedef enum {
   HT_FILTER_ALLOWS,
   HT_FILTER_FAILS,   /* the call returns an error */
   HT_FILTER_PUNISHES /* it kills, traps, or hands the call to another process */
} HtFilterAction;

/* What the filter does to this call of our own architecture. A malformed filter punishes all. */
HtFilterAction ht_seccomp_action(const HtFilter* filter, long number, const uintptr_t arguments[6]);

static inline bool ht_seccomp_allows(const HtFilter* filter, long number,
                                     const uintptr_t arguments[6])
{
   return ht_seccomp_action(filter, number, arguments) == HT_FILTER_ALLOWS;
}

typedef enum { HT_INSTALLS_NOTHING, HT_INSTALLS_STRICT_MODE, HT_INSTALLS_FILTER } HtInstalls;

/* What a system call installs if it succeeds. A filter's address is the third argument. */
HtInstalls ht_seccomp_installs(long number, const uintptr_t arguments[3]);

#endif
