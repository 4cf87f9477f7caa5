/* Uses memory in the ways that an allocator can get wrong, and prints what each way cost, as
 * "name KiB". It is a correct program with glibc too. */
#define _GNU_SOURCE
#include <assert.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

static void* blocks[1000000];
static size_t page_size;

static long resident_kib(void)
{
   long pages = 0;
   FILE* file = fopen("/proc/self/statm", "r");
   int fields = fscanf(file, "%*d %ld", &pages);
   assert(fields == 1);
   fclose(file);
   return pages * (page_size / KIB);
}

static void free_all(size_t count)
{
   for (size_t i = 0; i < count; i++)
      free(blocks[i]);
}

static void untouched_gibibytes(void)
{
   long before = resident_kib();
   for (int i = 0; i < 64; i++) {
      blocks[i] = i % 2 ? malloc(GIB) : calloc(GIB, 1);
      assert(blocks[i]);
   }
   blocks[64] = realloc(calloc(100, MIB), 300 * MIB);
   printf("untouched %ld\n", resident_kib() - before);
   free_all(65);
}

static void holes(void)
{
   for (int i = 0; i < 100000; i++) {
      blocks[i] = malloc(256 * KIB);
      assert(blocks[i]);
   }
   for (int i = 0; i < 100000; i += 2)
      free(blocks[i]);
   for (int i = 1; i < 100000; i += 2)
      free(blocks[i]);
}

static void fill(size_t count, size_t size)
{
   for (size_t i = 0; i < count; i++)
      *(char*)(blocks[i] = malloc(size)) = 1;
}

static void one_class_after_another(void)
{
   long before = resident_kib();
   fill(1000000, 96);
   printf("small %ld\n", resident_kib() - before);
   free_all(1000000);
   fill(48000, 2000);
   printf("other_class %ld\n", resident_kib() - before);
   free_all(48000);
   printf("all_freed %ld\n", resident_kib() - before);
}

static void* allocate_on_it(void* unused)
{
   free(malloc(100));
   return unused;
}

static void coroutine(void)
{
   allocate_on_it(NULL);
}

static void guarded_stacks(void)
{
   size_t size = 512 * KIB;
   char* stack = memalign(page_size, size);
   int status = mprotect(stack, page_size, PROT_NONE);

   pthread_t thread;
   pthread_attr_t attributes;
   pthread_attr_init(&attributes);
   pthread_attr_setstack(&attributes, stack + page_size, size - page_size);
   status |= pthread_create(&thread, &attributes, allocate_on_it, NULL);
   status |= pthread_join(thread, NULL);

   static ucontext_t outer, inner;
   getcontext(&inner);
   inner.uc_stack = (stack_t){.ss_sp = stack + page_size, .ss_size = size - page_size};
   inner.uc_link = &outer;
   makecontext(&inner, coroutine, 0);
   status |= swapcontext(&outer, &inner);
   assert(status == 0);

   /* The guard is still on. */
   free(stack);
   free(memset(memalign(page_size, size), 1, size));
}

/* What is done to a large block's pages ends with the block. */
static void altered_pages(void)
{
   size_t size = 4 * MIB;
   for (int round = 0; round < 3; round++) {
      char* block = memalign(page_size, size);
      int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
      int status = round == 0   ? madvise(block, size, MADV_DONTFORK)
                   : round == 1 ? madvise(block, size, MADV_WIPEONFORK)
                                : mmap(block, size, PROT_READ | PROT_WRITE, flags, -1, 0) != block;
      free(realloc(memset(block, 1, MIB), 256 * KIB));
      block = calloc(1, size);
      assert(status == 0 && block[0] == 0 && block[512 * KIB] == 0);
      block[0] = block[512 * KIB] = 2;
      if (fork() == 0)
         _exit(block[0]++ != 2 || block[512 * KIB]++ != 2);
      wait(&status);
      assert(status == 0 && block[0] == 2 && block[512 * KIB] == 2);
      free(block);
   }
}

static void generated_code(void)
{
#if defined(__x86_64__) || defined(__i386__)
   for (unsigned char result = 1; result <= 3; result++) {
      unsigned char* code = memalign(page_size, page_size);
      memcpy(code, (unsigned char[]){0xb8, result, 0, 0, 0, 0xc3}, 6); /* mov $result, %eax; ret */
      int status = mprotect(code, page_size, PROT_READ | PROT_EXEC);
      free(memset(memalign(page_size, page_size), 1, page_size));
      assert(status == 0 && ((int (*)(void))code)() == result);
      mprotect(code, page_size, PROT_READ | PROT_WRITE);
      free(code);
   }
#endif
}

static void discarded_pages(void)
{
   for (int i = 0; i < 3; i++)
      blocks[i] = memset(memalign(page_size, page_size), 1, page_size);
   madvise(blocks[1], page_size, MADV_DONTNEED);
   for (int i = 0; i < 3; i++)
      assert(((char*)blocks[i])[0] == (i != 1) && ((char*)blocks[i])[page_size - 1] == (i != 1));
   free_all(3);
}

static void locked_pages(void)
{
   char* block = memset(malloc(20 * MIB), 1, page_size);
   mlock(block, page_size);
   free(block);
   block = calloc(20, MIB);
   assert(block[0] == 0);
   free(block);
}

static void wide_alignment(void)
{
   char* block = memalign(64 * MIB, 10);
   assert(block && (uintptr_t)block % (64 * MIB) == 0);
   free(block);
}

/* Only Valgrind's address space is small enough to fill. */
static void no_room_left(void)
{
   size_t count = 0;
   for (size_t size = GIB; size >= 64 * KIB; size /= 4)
      while ((blocks[count] = malloc(size)))
         count++;
   free_all(count);
   free(memset(malloc(MIB), 1, MIB));
   printf("filled %zu\n", count);
}

int main(int argc, char** argv)
{
   page_size = sysconf(_SC_PAGESIZE);
   memset(blocks, 0, sizeof blocks);
   mallopt(M_MMAP_THRESHOLD, 128 * KIB); /* or glibc raises it, and unmaps less */
   altered_pages();
   guarded_stacks();
   generated_code();
   discarded_pages();
   one_class_after_another();
   locked_pages();
   wide_alignment();
   untouched_gibibytes();
   holes();
   if (argc > 1 && strcmp(argv[1], "fill") == 0)
      no_room_left();
   return 0;
}
