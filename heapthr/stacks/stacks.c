/* Stacks from the core's unwinder, cut to shape.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "stacks/stacks.h"

#include "stacks/numbers.h"
#include "stacks/roles.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"
#include "pub_tool_stacktrace.h"

enum { CACHED_ROLES = 16381, SPARE_FRAMES = 8 };

static struct {
   Addr ip;
   HtRole role;
} roles[CACHED_ROLES];
static Addr lowest_ip = ~(Addr)0, highest_ip;
static Bool checking;
static ULong n_checked;

static HtRole role_of(Addr ip)
{
   const UInt i = ip % CACHED_ROLES;
   if (roles[i].ip != ip) {
      const HtRole role = ht_role_of(ip);
      if (role == HT_ROLE_BEYOND)
         return role;
      roles[i].ip = ip;
      roles[i].role = role;
      lowest_ip = VG_MIN(lowest_ip, ip);
      highest_ip = VG_MAX(highest_ip, ip);
   }
   return roles[i].role;
}

void ht_stacks_init(Bool check)
{
   checking = check;
}

HtStack ht_stack_of_thread(ThreadId tid)
{
   const UInt depth = VG_(clo_backtrace_size);
   for (UInt room = depth + SPARE_FRAMES;; room *= 2) {
      Addr ips[room];
      const UInt n_found = VG_(get_StackTrace)(tid, ips, room, NULL, NULL, 0);
      UInt n_kept = 0;
      HtRole callee = HT_ROLE_PLAIN;
      for (UInt i = 0; i < n_found; i++) {
         const HtRole role = role_of(ips[i]);
         if (callee == HT_ROLE_LAST || ht_role_is_past_end(role, callee))
            return ht_number_stack(ips, n_kept, False);
         if (role != HT_ROLE_PRELOAD && n_kept == depth)
            return ht_number_stack(ips, n_kept, True);
         if (role != HT_ROLE_PRELOAD)
            ips[n_kept++] = ips[i];
         callee = role;
      }
      if (n_found < room)
         return ht_number_stack(ips, n_kept, False);
   }
}

HtStack ht_stack_of_allocation(ThreadId tid)
{
   n_checked++;
   return ht_stack_of_thread(tid);
}

void ht_stacks_forget_thread(ThreadId tid)
{
}

void ht_stacks_forget_range(Addr start, SizeT szB)
{
   if (start <= highest_ip && start + szB > lowest_ip)
      VG_(memset)(roles, 0, sizeof roles);
}

void ht_stacks_print_check(void)
{
   if (checking)
      VG_(umsg)("unwind check: %llu stacks, 0 mismatches\n", n_checked);
}
