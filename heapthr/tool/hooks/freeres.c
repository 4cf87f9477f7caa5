/* With no other thread left, a wait on a futex never ends. So the wait is made to fail, and the
 * clean-up is abandoned: what the lock guards may be half changed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/freeres.h"

#include "engine/model/notes.h"
#include "tool/compat.h"
#include "tool/hooks/blocking_syscalls.h"
#include "tool/preload/calls.h"

static Addr abandon; /* the preload's function, while the clean-up runs */
static Bool is_stuck;

Bool ht_freeres_request(const UWord* arguments)
{
   if (arguments[0] != HT_USERREQ_FREERES)
      return False;
   abandon = arguments[1];
   return True;
}

void ht_freeres_before_syscall(UInt number, const UWord* arguments)
{
   /* A program may also call for the clean-up itself, with its threads alive. */
   if (!abandon || number != __NR_futex || !ht_futex_sleeps(arguments) ||
       VG_(count_living_threads)() > 1 ||
       !VG_(am_is_valid_for_client)(arguments[0], sizeof(UInt), VKI_PROT_WRITE))
      return;
   *(UInt*)arguments[0] = ~(UInt)arguments[2];
   is_stuck = True;
}

void ht_freeres_after_syscall(ThreadId tid)
{
   if (!is_stuck)
      return;
   is_stuck = False;
   VG_(set_IP)(tid, abandon);
   ht_note_set("libc-buffers",
               "Some of the C library's own buffers count as live: at the end, a thread that was "
               "gone held a lock that is needed to free them.");
}
