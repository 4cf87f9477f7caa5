/* A toy interpreter, and some that misuse the requests for frames.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "heapthr.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME __attribute__((noinline))

void* volatile kept;

FRAME static void builtin(size_t size)
{
   kept = malloc(size);
}

FRAME static void enter(const char* function, int line)
{
   char name[32]; /* the tool must copy it */
   strcpy(name, function);
   HEAPTHR_PUSH_FRAME(name, "toy.script", line);
   memset(name, 0, sizeof name);
}

FRAME static void evaluate_inner(void)
{
   HEAPTHR_PUSH_FRAME("inner", "toy.script", 20);
   builtin(1001);
   HEAPTHR_POP_FRAME;
}

FRAME static void evaluate_outer(void)
{
   enter("outer", 10);
   HEAPTHR_SET_LINE(11);
   evaluate_inner();
   HEAPTHR_SET_LINE(12);
   builtin(1002);
   HEAPTHR_SET_TYPE(kept, "Toy");
   HEAPTHR_POP_FRAME;
   builtin(1003);
}

static void* leave_a_frame_behind(void* size)
{
   builtin((size_t)size);
   enter("left behind", 1);
   builtin(1);
   return NULL;
}

static void misuse(void)
{
   HEAPTHR_POP_FRAME;
   HEAPTHR_SET_LINE(1);
   HEAPTHR_HIDE_INTERPRETER(8);
   HEAPTHR_PUSH_FRAME((char*)8, (char*)-1, -1);
   builtin(1006);
   HEAPTHR_POP_FRAME;

   enter("base", 1);
   for (int i = 0; i < 300000; i++) {
      char name[32];
      sprintf(name, "f%d", i);
      enter(name, 2);
   }
   builtin(1007);
   for (int i = 0; i < 300000; i++)
      HEAPTHR_POP_FRAME;
   builtin(1008);
   HEAPTHR_POP_FRAME;
}

int main(void)
{
   evaluate_outer();
   for (size_t size = 1004; size <= 1005; size++) {
      pthread_t thread;
      pthread_create(&thread, NULL, leave_a_frame_behind, (void*)size);
      pthread_join(thread, NULL);
   }
   HEAPTHR_HIDE_INTERPRETER(evaluate_outer);
   enter("hiding", 30);
   builtin(1009);
   HEAPTHR_POP_FRAME;
   builtin(1010);
   misuse();
   return 0;
}
