/* Waits for the end of its input. It builds with any libc, and with an allocator of its own. */
#include <unistd.h>

#ifdef OWN_MALLOC
void* malloc(size_t size)
{
   return sbrk((size + 15) / 16 * 16);
}
#endif

int main(void)
{
   char byte;
   return write(1, "ready\n", 6) != 6 || read(0, &byte, 1) != 0 || write(1, "done\n", 5) != 5;
}
