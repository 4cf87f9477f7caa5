/* A library that attached.c loads late. It allocates in its constructor, and when called. */
#include <stdlib.h>

static void* volatile kept[2];

#ifdef STATIC_TLS
static __thread volatile char own[16] __attribute__((tls_model("initial-exec")));

char plugin_own(void)
{
   return own[0];
}
#endif

static __attribute__((constructor)) void plugin_start(void)
{
   kept[0] = malloc(777);
}

static __attribute__((destructor)) void plugin_end(void)
{
   free(kept[0]);
}

void plugin_call(void)
{
   kept[1] = calloc(1, 888);
}
