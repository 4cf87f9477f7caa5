/* A block of every class, by every way that a search must know. Each case is a function that calls
 * the allocator itself, so that a report names it. */
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <initializer_list>

#define CASE extern "C" __attribute__((noinline, noclone))

struct Node {
   Node* next;
   char text[24];
};

/* The compiler must not drop a store that nothing reads. */
static void use(const volatile void* pointer)
{
   __asm__ volatile("" : : "r"(pointer) : "memory");
}

#define NODE(successor)                         \
   ({                                           \
      Node* later = (successor);                \
      Node* node = (Node*)malloc(sizeof(Node)); \
      node->next = later;                       \
      node;                                     \
   })
#define LIST(length)                   \
   ({                                  \
      Node* head = NULL;               \
      for (int i = 0; i < length; i++) \
         head = NODE(head);            \
      head;                            \
   })

void* volatile kept[20];

CASE void lost_block()
{
   use(malloc(100));
}
CASE void lost_empty_block()
{
   use(malloc(0));
}
CASE void lost_large_block()
{
   use(malloc(3000000));
}
CASE void lost_list()
{
   use(LIST(1000));
}
CASE void kept_empty_block()
{
   kept[0] = malloc(0);
}
CASE void kept_list()
{
   kept[1] = LIST(1000);
}

CASE void lost_cycle()
{
   Node* first = NODE(NULL);
   first->next = NODE(NODE(first));
   use(first);
}

CASE void lost_pointing_to_itself()
{
   Node* node = NODE(NULL);
   node->next = node;
   use(node);
}

CASE void lost_through_its_middle()
{
   use(NODE((Node*)(NODE(NULL)->text + 5)));
}
CASE void list_held_by_its_middle()
{
   kept[2] = LIST(10)->text + 5;
}
CASE void large_held_by_its_middle()
{
   kept[3] = (char*)malloc(5000000) + 3333333;
}

CASE void held_by_middle_and_start()
{
   Node* list = LIST(3);
   kept[4] = list->text + 5;
   kept[5] = NODE(NODE(list));
}

CASE void lost_after_a_kept_end()
{
   char* blocks[2];
   for (char*& block : blocks)
      use(block = (char*)malloc(208));
   kept[6] = blocks[0];
   kept[7] = blocks[0] + 208;
}

CASE void lost_from_a_freed_block()
{
   Node* holder = NODE(NODE(NULL));
   use(holder);
   free(holder);
}

CASE void lost_from_a_reused_block()
{
   for (size_t size : {500, 500000}) {
      void** holder = (void**)malloc(size);
      holder[10] = malloc(77);
      use(holder);
      free(holder);
      kept[size == 500 ? 8 : 9] = malloc(size);
   }
}

CASE void lost_beyond_a_shrunk_block()
{
   void** holder = (void**)malloc(20 * sizeof(void*));
   holder[19] = malloc(55);
   use(holder);
   kept[10] = realloc(holder, 19 * sizeof(void*));
}

struct Destructible {
   ~Destructible()
   {
      use(this);
   }
   int value;
};
struct Left {
   virtual ~Left()
   {
   }
};
struct Right {
   virtual ~Right()
   {
   }
};
struct Both : Left, Right {
};

CASE void new_array()
{
   kept[11] = new Destructible[7];
}
CASE void second_base_class()
{
   kept[12] = static_cast<Right*>(new Both);
}

CASE void old_string()
{
   size_t* header = (size_t*)malloc(3 * sizeof(size_t) + 40 + 1);
   header[0] = 30;
   header[1] = 40;
   use(header);
   kept[13] = header + 3;
}

CASE void length_first()
{
   uint64_t* header = (uint64_t*)malloc(8 + 123);
   *header = 123;
   use(header);
   kept[14] = header + 1;
}

CASE void wrong_length_first()
{
   uint64_t* header = (uint64_t*)malloc(8 + 123);
   *header = 122;
   use(header);
   kept[15] = header + 1;
}

static void** map_page(int flags)
{
   return (void**)mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
}

CASE void in_a_mapping()
{
   *map_page(MAP_PRIVATE) = malloc(61);
}
CASE void in_a_shared_mapping()
{
   *map_page(MAP_SHARED) = malloc(62);
}

CASE void lost_in_a_read_only_mapping()
{
   void** page = map_page(MAP_PRIVATE);
   *page = malloc(63);
   mprotect(page, 4096, PROT_READ);
}

CASE void past_a_guard_page()
{
   void** block = (void**)aligned_alloc(4096, 3 * 4096);
   block[2 * 4096 / sizeof(void*)] = malloc(64);
   mprotect((char*)block + 4096, 4096, PROT_NONE);
   kept[16] = block;
}

static __thread void* volatile thread_local_pointer;
static pthread_key_t key;
static sem_t ready;

CASE void in_tls_of_main()
{
   thread_local_pointer = malloc(71);
}
CASE void in_tls_of_running()
{
   thread_local_pointer = malloc(72);
}
CASE void in_tls_of_ended()
{
   thread_local_pointer = malloc(73);
}
CASE void in_key_of_running()
{
   pthread_setspecific(key, malloc(74));
}
CASE void in_key_of_ended()
{
   pthread_setspecific(key, malloc(75));
}

#define IN_A_DEEP_FRAME(size) \
   void* volatile frame[200]; \
   frame[0] = malloc(size);   \
   use(frame)

CASE void in_dead_frame_of_main()
{
   IN_A_DEEP_FRAME(81);
}
CASE void in_dead_frame_of_running()
{
   IN_A_DEEP_FRAME(82);
}
CASE void in_dead_frame_of_ended()
{
   IN_A_DEEP_FRAME(83);
}

CASE void* on_stack_of_running(void*)
{
   void* volatile local = malloc(91);
   in_tls_of_running();
   in_key_of_running();
   in_dead_frame_of_running();
   sem_post(&ready);
   while (local)
      pause();
   return NULL;
}

CASE void* on_stack_of_ended(void*)
{
   void* volatile local = malloc(92);
   use(local);
   in_tls_of_ended();
   in_key_of_ended();
   in_dead_frame_of_ended();
   return NULL;
}

CASE void on_stack_at_exit()
{
   void* volatile local = malloc(93);
   use(local);
   exit(0);
}

CASE void run_threads()
{
   pthread_t thread;
   sem_init(&ready, 0, 0);
   pthread_key_create(&key, NULL);
   pthread_create(&thread, NULL, on_stack_of_running, NULL);
   sem_wait(&ready);
   pthread_create(&thread, NULL, on_stack_of_ended, NULL);
   pthread_join(thread, NULL);
}

/* With an argument it ends by exit, and without one by returning. */
int main(int argc, char**)
{
   void* volatile lost_in_main = malloc(94);
   use(lost_in_main);
   for (auto run : {lost_block,
                    lost_empty_block,
                    lost_large_block,
                    lost_list,
                    kept_empty_block,
                    kept_list,
                    lost_cycle,
                    lost_pointing_to_itself,
                    lost_through_its_middle,
                    list_held_by_its_middle,
                    large_held_by_its_middle,
                    held_by_middle_and_start,
                    lost_after_a_kept_end,
                    lost_from_a_freed_block,
                    lost_from_a_reused_block,
                    lost_beyond_a_shrunk_block,
                    new_array,
                    second_base_class,
                    old_string,
                    length_first,
                    wrong_length_first,
                    in_a_mapping,
                    in_a_shared_mapping,
                    lost_in_a_read_only_mapping,
                    past_a_guard_page,
                    in_tls_of_main,
                    run_threads,
                    in_dead_frame_of_main})
      run();
   if (argc > 1)
      on_stack_at_exit();
   return 0;
}
