/* Stacks that pass through a signal frame, or lie outside their thread's own stack.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 16 };

static void* new_stack(void)
{
   return mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

FRAME void on_own_stack(int number)
{
   (void)number;
   take();
}

FRAME void on_other_stack(int number)
{
   (void)number;
   take();
}

FRAME void first_sender(void)
{
   raise(SIGUSR1);
}

FRAME void second_sender(void)
{
   raise(SIGUSR1);
}

static ucontext_t home, contexts[2];

FRAME void ping(void)
{
   for (;;) {
      take();
      swapcontext(&contexts[0], &contexts[1]);
   }
}

FRAME void pong(void)
{
   for (int i = 0; i < ROUNDS; i++) {
      take();
      swapcontext(&contexts[1], i < ROUNDS - 1 ? &contexts[0] : &home);
   }
}

/* In a second thread, these stacks are mapped after the thread's own, and so above it. */
FRAME void* play(void* unused)
{
   void (*const players[])(void) = {ping, pong};
   for (int i = 0; i < 2; i++) {
      getcontext(&contexts[i]);
      contexts[i].uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_SIZE};
      makecontext(&contexts[i], players[i], 0);
   }
   swapcontext(&home, &contexts[0]);
   take();
   return unused;
}

int main(void)
{
   sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_SIZE}, NULL);
   sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_own_stack}, NULL);
   sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_other_stack, .sa_flags = SA_ONSTACK},
             NULL);
   for (int i = 0; i < ROUNDS; i++) {
      first_sender();
      second_sender();
      raise(SIGUSR2);
   }

   play(NULL);
   pthread_t thread;
   pthread_create(&thread, NULL, play, NULL);
   pthread_join(thread, NULL);
   return 0;
}
