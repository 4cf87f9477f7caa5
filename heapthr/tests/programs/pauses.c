/* Loads the libraries that its arguments name. Then it waits and allocates by turns. For each line
 * of input it prints the longest turn since the last line, in microseconds. */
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
   for (long longest_us = 0;;) {
      char line[100];
      const long start_us = now_us();
      const int is_asked = poll(&(struct pollfd){0, POLLIN, 0}, 1, 1);
      free(malloc(100));
      const long turn_us = now_us() - start_us;
      longest_us = turn_us > longest_us ? turn_us : longest_us;
      if (!is_asked)
         continue;
      if (!fgets(line, sizeof line, stdin))
         break;
      printf("%ld\n", longest_us);
      longest_us = 0;
   }
   puts("done");
   return 0;
}
