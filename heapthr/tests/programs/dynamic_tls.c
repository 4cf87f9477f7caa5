/* A thread that still runs at exit has used a loaded library's thread-local variable. Valgrind's
 * default suppressions cover the block that holds it. Build the library with -DLIBRARY. */
#ifdef LIBRARY

static __thread char storage[5000];

char* use(void)
{
   return storage;
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static sem_t used;

static void* work(void* use)
{
   ((char* (*)(void))use)();
   sem_post(&used);
   pause();
   return NULL;
}

int main(int argc, char** argv)
{
   pthread_t thread;
   sem_init(&used, 0, 0);
   pthread_create(&thread, NULL, work, dlsym(dlopen(argv[argc - 1], RTLD_NOW), "use"));
   sem_wait(&used);
}

#endif
