/* A library for hazards.c. With TLS_SIZE, it needs that much static thread-local storage.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include <stdlib.h>

#ifdef TLS_SIZE
__thread char library_storage[TLS_SIZE] __attribute__((tls_model("initial-exec")));
#else
static char library_storage[1];
#endif

void* library_take(size_t size)
{
   void* volatile block = malloc(size);
   library_storage[0]++;
   return block;
}

void library_free(void* block)
{
   free(block);
   library_storage[0]++;
}

void* library_resize(void* block, size_t size)
{
   void* volatile resized = realloc(block, size);
   return resized;
}
