/* A preload for heapthr. Before the first pread, which reads the target's memory, it prints a line
 * and waits for the end of its input. */
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pread(int fd, void* to, size_t size, off_t offset)
{
   static bool has_waited;
   char byte;
   if (!has_waited && (write(1, "ready\n", 6) != 6 || read(0, &byte, 1) != 0))
      abort();
   has_waited = true;
   return syscall(SYS_pread64, fd, to, size, offset);
}
