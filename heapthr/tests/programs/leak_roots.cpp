/* Blocks kept by each kind of root, and two searches on demand with a leak between them. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heapthr.h"

#define CASE extern "C" __attribute__((noinline, noclone))

struct Entry {
   Entry* volatile next;
   void* volatile image;
};

namespace app
{
Entry* volatile image_cache;
}
static int initialised_to;
static void* volatile initialised[] = {&initialised_to, NULL};
static void* volatile far_in_bss[100000];
static void* volatile first_owner;
static void* volatile second_owner;
static __thread void* volatile thread_local_pointer;
static pthread_key_t key;
static sem_t ready;

CASE void* load_image()
{
   return calloc(1000, 1);
}

CASE void insert()
{
   Entry* entry = (Entry*)malloc(sizeof(Entry));
   entry->next = app::image_cache;
   entry->image = load_image();
   app::image_cache = entry;
}

CASE void in_data()
{
   initialised[1] = malloc(11);
}
CASE void in_bss()
{
   far_in_bss[99999] = malloc(12);
}
CASE void in_two_globals()
{
   first_owner = second_owner = malloc(13);
}
CASE void in_tls()
{
   thread_local_pointer = malloc(14);
}
CASE void in_key()
{
   pthread_setspecific(key, malloc(15));
}

CASE void in_mapping()
{
   void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   *(void* volatile*)page = malloc(16);
}

CASE void* on_stack(void*)
{
   pthread_setname_np(pthread_self(), "loader");
   void* volatile local = malloc(17);
   for (volatile int i = 0; i < 50; i++)
      insert();
   Entry* volatile cursor = app::image_cache->next;
   in_tls();
   in_key();
   sem_post(&ready);
   while (local && cursor)
      pause();
   return NULL;
}

CASE void to_be_lost()
{
   far_in_bss[0] = malloc(18);
}

static void* do_nothing(void*)
{
   return NULL;
}

/* Where an ended thread's stack was, there is now data. */
CASE void where_a_stack_was()
{
   size_t size = 1 << 18;
   int flags = MAP_PRIVATE | MAP_ANONYMOUS;
   char* guard = (char*)mmap(NULL, 4096 + size, PROT_NONE, flags, -1, 0);
   mprotect(guard + 4096, size, PROT_READ | PROT_WRITE);
   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, guard + 4096, size);
   pthread_create(&thread, &attributes, do_nothing, NULL);
   pthread_join(thread, NULL);
   mmap(guard + 4096, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0);
   *(void* volatile*)(guard + 4096) = malloc(19);
}

int main()
{
   pthread_t thread;
   sem_init(&ready, 0, 0);
   pthread_key_create(&key, NULL);
   pthread_create(&thread, NULL, on_stack, NULL);
   sem_wait(&ready);
   in_data();
   in_bss();
   in_two_globals();
   in_tls();
   in_key();
   in_mapping();
   where_a_stack_was();
   to_be_lost();
   HEAPTHR_LEAK_CHECK_NAMED("before");
   far_in_bss[0] = NULL;
   HEAPTHR_LEAK_CHECK_NAMED("after");
   return 0;
}
