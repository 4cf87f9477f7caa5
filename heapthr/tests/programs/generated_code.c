/* Allocates through two functions that it generates, as a JIT compiler would, on amd64. With an
 * argument it writes their perf map, but only after a first profile has been written. */
#include "heapthr.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void* Generated(size_t size, void* (*allocator)(size_t));

/* push %rbp; mov %rsp,%rbp; call *%rsi; pop %rbp; ret */
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xE5, 0xFF, 0xD6, 0x5D, 0xC3};
void* volatile held;

int main(int argc, __attribute__((unused)) char** argv)
{
   char* page =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
   char *first = memcpy(page + 16, code, sizeof code),
        *second = memcpy(page + 32, code, sizeof code);
   held = ((Generated*)first)(1000000, malloc);
   held = ((Generated*)second)(3000000, malloc);
   if (argc < 2)
      return 0;
   HEAPTHR_WRITE;

   char path[64];
   snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
   puts(path);
   FILE* map = fopen(path, "w");
   fprintf(map, "%lx 40 code that has moved\nno numbers\n\n", (unsigned long)page);
   fprintf(map, "%lx %zx JS:*first /app/a.js:1:2\n", (unsigned long)first, sizeof code);
   fprintf(map, "0x%016lX 0x%zx void Second.run(int)\r\n", (unsigned long)second, sizeof code);
   fprintf(map, "%lx 40 half a li", (unsigned long)page);
   return fclose(map);
}
