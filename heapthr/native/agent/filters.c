/* One thread's filter is taken to bind all. At worst the agent then leaves out a call that it could
 * have made. The filters are only ever added to, so they are read with no lock.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/filters.h"

#include "engine/base/seccomp.h"
#include "native/agent/wrappers.h"
#include "native/shared.h"

#include <errno.h>
#include <string.h>

enum { MOST_FILTERS = 256, MOST_STEPS = 32768 }; /* the kernel allows a thread no more steps */

static HtFilterStep steps[MOST_STEPS];
static HtFilter filters[MOST_FILTERS]; /* one counts once its `steps` is set */
static uint32_t n_steps, n_filters;

static uint32_t count(void)
{
   const uint32_t n = HT_LOAD(n_filters);
   return n < MOST_FILTERS ? n : MOST_FILTERS;
}

static bool allow(long number, const uintptr_t arguments[6])
{
   for (uint32_t i = 0; i < count(); i++)
      if (HT_LOAD(filters[i].steps) && !ht_seccomp_allows(&filters[i], number, arguments))
         return false;
   return true;
}

static HtFilterAction worst_action(const long* numbers, size_t n)
{
   HtFilterAction worst = HT_FILTER_ALLOWS;
   for (uint32_t i = 0; i < count(); i++) {
      for (size_t k = 0; k < n && HT_LOAD(filters[i].steps); k++) {
         const HtFilterAction action =
            ht_seccomp_action(&filters[i], numbers[k], (uintptr_t[6]){0});
         worst = action > worst ? action : worst;
      }
   }
   return worst;
}

/* These are the calls that a sandbox is likely to forbid, not all that are made. */
bool ht_agent_filters_bar_collector(void)
{
   static const long needed[] = {SYS_memfd_create, SYS_ftruncate, SYS_madvise,       SYS_clone,
                                 SYS_wait4,        SYS_futex,     SYS_epoll_create1, SYS_eventfd2};
   static const long optional[] = {SYS_pidfd_open, SYS_socket, SYS_bind,   SYS_setsid,
                                   SYS_flock,      SYS_prctl,  SYS_linkat, SYS_getrandom};
   return worst_action(needed, sizeof needed / sizeof *needed) != HT_FILTER_ALLOWS ||
          worst_action(optional, sizeof optional / sizeof *optional) == HT_FILTER_PUNISHES;
}

/* Each thread of a pool may install the same one. */
static bool is_known(const HtFilter* filter)
{
   for (uint32_t i = 0; i < count(); i++)
      if (HT_LOAD(filters[i].steps) && filters[i].n == filter->n &&
          memcmp(filters[i].steps, filter->steps, filter->n * sizeof *steps) == 0)
         return true;
   return false;
}

void ht_agent_filters_notice(long number, const uintptr_t arguments[3])
{
   static const HtFilterStep none[1];
   static const HtFilter strict = {0, none}; /* allows nothing */
   const HtInstalls installs = ht_seccomp_installs(number, arguments);
   const HtFilter* filter = installs == HT_INSTALLS_FILTER ? (void*)arguments[2] : &strict;
   if (installs == HT_INSTALLS_NOTHING || is_known(filter))
      return;
   const uint32_t first = __atomic_fetch_add(&n_steps, filter->n, __ATOMIC_RELAXED);
   const uint32_t place = __atomic_fetch_add(&n_filters, 1, __ATOMIC_RELAXED);
   if (place >= MOST_FILTERS || first > (uint32_t)MOST_STEPS - filter->n)
      return;
   memcpy(&steps[first], filter->steps, filter->n * sizeof *steps);
   filters[place].n = filter->n;
   HT_STORE(filters[place].steps, &steps[first]);
   HT_STORE(ht_system_allows, allow);
}

/* libc has no function for seccomp, so libseccomp goes through syscall. */
#if defined(__x86_64__)

/* The agent itself calls syscall before it can look for the real one. */
static long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
   register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
   __asm__ volatile("syscall"
                    : "+a"(number)
                    : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                    : "rcx", "r11", "memory");
   if ((unsigned long)number < -4095ul)
      return number;
   errno = (int)-number;
   return -1;
}

/* Any other call ends in a jump, so that a clone finds the stack as the program left it. */
HT_WRAPPER_WITH(raw_syscall, long, syscall,
                (long number, long a, long b, long c, long d, long e, long f))
{
   if (number != SYS_seccomp && number != SYS_prctl)
      return real_syscall(number, a, b, c, d, e, f);
   const long result = real_syscall(number, a, b, c, d, e, f);
   if (result >= 0)
      ht_agent_filters_notice(number, (uintptr_t[]){a, b, c});
   return result;
}

#endif
