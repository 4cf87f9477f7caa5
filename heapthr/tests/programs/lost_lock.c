/* The process ends while another thread holds the lock of glibc's list of streams: that thread is
 * inside fflush, in a stream's own function, and stays there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <semaphore.h>

ALLOCATOR(keep)

static sem_t is_inside;

static ssize_t write_for_ever(void* cookie, const char* bytes, size_t size)
{
   (void)cookie, (void)bytes;
   sem_post(&is_inside);
   pause();
   return (ssize_t)size;
}

static void* flush(void* stream)
{
   fputc('x', stream);
   fflush(NULL);
   return NULL;
}

int main(void)
{
   keep(1000);
   sem_init(&is_inside, 0, 0);
   start(flush, fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_for_ever}));
   sem_wait(&is_inside);
   _exit(7);
}
