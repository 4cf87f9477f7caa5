/* A worker holds one block on its stack and has lost another in a dead frame. Then the process ends
 * in the way that the argument names. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heapthr.h"

#define CASE __attribute__((noinline, noclone))

static sem_t ready;
static pthread_t main_thread;
static const char* ending;
void* volatile kept;

CASE static void in_dead_frame(void)
{
   void* volatile frame[200];
   frame[0] = malloc(20);
   (void)frame[0];
}

/* Big enough that a search asks the kernel which of its pages were touched. */
CASE static void behind_a_big_block(void)
{
   void** big = kept = malloc(1000000);
   big[50000] = malloc(30);
}

CASE static void* on_stack(void* unused)
{
   void* volatile local = malloc(10);
   in_dead_frame();
   sem_post(&ready);
   if (strcmp(ending, "main-first") == 0) {
      pthread_join(main_thread, NULL);
      exit(0);
   }
   while (local)
      pause();
   return unused;
}

int main(int argc, char** argv)
{
   pthread_t worker;
   ending = argv[argc - 1];
   main_thread = pthread_self();
   behind_a_big_block();
   sem_init(&ready, 0, 0);
   pthread_create(&worker, NULL, on_stack, NULL);
   sem_wait(&ready);
   if (strcmp(ending, "main-first") == 0)
      pthread_exit(NULL);
   if (strcmp(ending, "signal") == 0)
      raise(SIGTERM);
   if (strcmp(ending, "fork") == 0 && fork() > 0)
      wait(NULL);
   /* After a change of user, a process may not read its own /proc/self/pagemap. */
   if (strcmp(ending, "no-page-map") == 0) {
      uid_t user = geteuid();
      prctl(PR_SET_DUMPABLE, 0);
      if (user == 0 && seteuid(65534) != 0)
         return 1;
      HEAPTHR_LEAK_CHECK;
      return seteuid(user);
   }
   return 0;
}
