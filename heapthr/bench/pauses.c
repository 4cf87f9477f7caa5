/* Loads the libraries that its arguments name. Then it waits and allocates by turns. At the end of
 * its input it prints the longest turn, in microseconds.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static long now_us(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int main(int argc, char** argv)
{
   prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
   for (int i = 1; i < argc; i++)
      if (!dlopen(argv[i], RTLD_NOW))
         return 1;
   setlinebuf(stdout);
   puts("ready");
   long longest_us = 0;
   for (int is_over = 0; !is_over;) {
      const long start_us = now_us();
      is_over = poll(&(struct pollfd){0, POLLIN, 0}, 1, 1);
      void* volatile block = malloc(100);
      free(block);
      const long turn_us = now_us() - start_us;
      longest_us = turn_us > longest_us ? turn_us : longest_us;
   }
   printf("%ld\n", longest_us);
   return 0;
}
