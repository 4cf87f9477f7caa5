/* Valgrind 3.19 doesn't know that io_uring_enter can wait. It keeps its lock and blocks signals, so
 * no other thread runs, and nothing but SIGKILL ends a wait for what one of them would do.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/hangs.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/model/notes.h"
#include "engine/store/checkpoints.h"
#include "engine/track/track.h"
#include "tool/host/clock.h"

enum { IO_URING_ENTER = 426, GET_EVENTS = 1 };

static const HChar warning[] =
   "The program waits in io_uring_enter. Some versions of Valgrind, such as 3.19, run no other "
   "thread and take no signal meanwhile, so the program may hang until SIGKILL. If it does, use "
   "heapthr --native.";

/* An io_uring's descriptor is ready for input while it has a completion. */
static Bool waits_on_ring(UInt number, const UWord* args)
{
   const UInt n_wanted = (UInt)args[2];
   return number == IO_URING_ENTER && (args[3] & GET_EVENTS) && n_wanted > 0 &&
          (n_wanted > 1 || !ht_await_input((Int)args[0], 0));
}

/* The first such wait writes a checkpoint and warns. Each later one counts as the whole program
 * going idle, whatever its other threads do. */
void ht_hangs_before_syscall(UInt number, const UWord* args)
{
   static Bool warned;
   if (number != IO_URING_ENTER || (warned && !ht_checkpoint_is_due_in_doubt()) ||
       !waits_on_ring(number, args))
      return;
   ht_note_set("io-uring", warning);
   ht_clock_tell();
   ht_track_checkpoint();
   ht_note_set("io-uring", NULL);
   if (!warned)
      ht_message("heapthr: %s\n", warning);
   warned = True;
}
