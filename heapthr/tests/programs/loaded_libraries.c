/* Loads libraries in odd ways, and has each keep a block of SIZE bytes.
 *
 *    memfd LIBRARY...        each from a memfd, all by one descriptor number
 *    deleted LIBRARY...      each by its descriptor, after its file was deleted
 *    vanishing LIBRARY...    each by its name, and deleted before it first allocates
 *    as-nobody LIBRARY       by its name; root then becomes nobody
 *    in-turn N LIBRARY...    each N times over, unloading it each time
 *    overwritten LIBRARY...  each copied over one file, and unloaded
 */
#define _GNU_SOURCE
#include <stdlib.h>

#ifdef FUNCTION

void* volatile held;

__attribute__((noinline)) void FUNCTION(void)
{
   held = malloc(SIZE);
}

void entry(void)
{
   FUNCTION();
   held = NULL;
}

#else

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static __attribute__((noinline)) void* run(void* library)
{
   assert(library);
   ((void (*)(void))dlsym(library, "entry"))();
   return library;
}

static int copy(const char* path, int to)
{
   const int from = open(path, O_RDONLY);
   while (sendfile(to, from, NULL, 1 << 20) > 0)
      ;
   close(from);
   return to;
}

/* The loader takes two equal paths for one library, so each gets one more slash. */
static void* load_descriptor(int fd, int n_slashes)
{
   char path[64];
   snprintf(path, sizeof path, "%.*sproc/self/fd/%d", n_slashes, "////////", fd);
   void* library = dlopen(path, RTLD_NOW);
   close(fd);
   return library;
}

int main(int argc, char** argv)
{
   const char* way = argv[1];
   const int in_turn = strcmp(way, "in-turn") == 0;
   for (int i = 2 + in_turn; i < argc; i++) {
      void* library;
      if (strcmp(way, "memfd") == 0) {
         library = load_descriptor(copy(argv[i], memfd_create("plugin", 0)), i - 1);
      } else if (strcmp(way, "deleted") == 0) {
         const int fd = open(argv[i], O_RDONLY);
         unlink(argv[i]);
         library = load_descriptor(fd, i - 1);
      } else if (strcmp(way, "vanishing") == 0) {
         library = dlopen(argv[i], RTLD_NOW);
         unlink(argv[i]);
      } else if (strcmp(way, "as-nobody") == 0) {
         library = dlopen(argv[i], RTLD_NOW);
         if (setgid(65534) || setuid(65534))
            return 1;
      } else {
         if (!in_turn)
            close(copy(argv[i], creat("one.so", 0700)));
         for (int n = in_turn ? atoi(argv[2]) : 1; n > 0; n--)
            dlclose(run(dlopen(in_turn ? argv[i] : "./one.so", RTLD_NOW)));
         continue;
      }
      run(library);
   }
}

#endif
