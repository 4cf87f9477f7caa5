/* Requests where the native recorder differs from the tool: in its way in, and in keeping a
 * thread's label and frames inside the program.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include "heapthr.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

ALLOCATOR(take)

static void plain(void)
{
   char swapped[5] = "";
   swab("abcd", swapped, 4);
   CHECK(strcmp(swapped, "badc") == 0);
   errno = EDOM;
   HEAPTHR_STOP;
   take(1);
   HEAPTHR_START;
   HEAPTHR_LABEL("kept");
   take(100);
   HEAPTHR_SNAPSHOT("taken");
   CHECK(errno == EDOM);
   CHECK(HEAPTHR_THREAD_LIVE_BYTES == 100);
}

/* Nothing is allocated between the requests and the fork. */
static void forks(void)
{
   HEAPTHR_LABEL("before");
   HEAPTHR_PUSH_FRAME("outer", "toy", 1);
   const pid_t child = fork();
   HEAPTHR_PUSH_FRAME(child ? "parent" : "child", "toy", 2);
   take(child ? 100 : 200);
   if (child)
      waitpid(child, NULL, 0);
}

static volatile sig_atomic_t n_signals;

static void in_handler(int signal)
{
   HEAPTHR_PUSH_FRAME("handler", "toy", signal);
   HEAPTHR_POP_FRAME;
   n_signals++;
}

static void signals(void)
{
   signal(SIGALRM, in_handler);
   HEAPTHR_PUSH_FRAME("outer", "toy", 1);
   setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
   while (n_signals < 300) {
      HEAPTHR_PUSH_FRAME("inner", "toy", 2);
      free(take(10));
      HEAPTHR_POP_FRAME;
   }
   signal(SIGALRM, SIG_IGN);
   take(100);
}

/* Each line of input is a label. */
static void serves(void)
{
   setvbuf(stdout, NULL, _IOLBF, 0);
   puts("ready");
   for (char word[32]; scanf("%31s", word) == 1; puts("served")) {
      if (strcmp(word, "unchanged") != 0)
         HEAPTHR_LABEL(word);
      take(100);
      HEAPTHR_SNAPSHOT(word);
   }
   puts("done");
}

/* Blocks this large are all sampled, and the small ones between them hardly ever. */
static void sampled(void)
{
   for (int i = 0; i < 100000; i++) {
      HEAPTHR_LABEL(i % 2 ? "odd" : "even");
      HEAPTHR_PUSH_FRAME(i % 2 ? "odd" : "even", "toy", 1);
      free(take(1));
      if (i < 3)
         take(64 << 20);
      HEAPTHR_POP_FRAME;
   }
}

int main(int argc, char** argv)
{
   SCENARIO(plain);
   SCENARIO(forks);
   SCENARIO(signals);
   SCENARIO(serves);
   SCENARIO(sampled);
   return 2;
}
