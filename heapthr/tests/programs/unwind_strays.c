/* Allocates while a frame's return address points at each byte, in turn, of the C library's
 * hand-written functions and of a PLT. Their frames lie in registers that no call preserves, or in
 * a context that isn't there. Build with frame pointers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE
#include "unwind.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>

enum { SPAN_szB = 1000 };

void _init(void); /* the PLT follows it */

/* The last of the further arguments lie right above the return address. */
FRAME void spoil(uintptr_t return_address, ...)
{
   volatile uintptr_t* frame = __builtin_frame_address(0);
   const uintptr_t saved = frame[1];
   frame[1] = return_address;
   take();
   frame[1] = saved;
}

/* Whatever is read as a saved register then points at nothing. */
FRAME void sweep(const void* function)
{
   uintptr_t rubbish[64];
   for (int i = 0; i < 64; i++)
      rubbish[i] = 0x1000 + i;
   KEEP(rubbish);
   for (int i = 0; i < SPAN_szB; i++)
      spoil((uintptr_t)function + i, 1L, 2L, 3L, 4L, 5L, 6L, 7L);
}

int main(void)
{
   static const char* const names[] = {"setcontext", "swapcontext", "vfork", "siglongjmp",
                                       "__longjmp_chk"};
   for (int i = 0; i < 5; i++)
      sweep(dlsym(RTLD_DEFAULT, names[i]));

   struct sigaction action;
   signal(SIGUSR1, SIG_IGN);
   sigaction(SIGUSR1, NULL, &action);
   sweep(action.sa_restorer);
   sweep(_init);
   return 0;
}
