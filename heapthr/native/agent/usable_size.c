/* Only the malloc_usable_size of malloc's own library understands its blocks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/usable_size.h"

#include "native/agent/wrappers.h"

#include <dlfcn.h>

static size_t (*usable_szB_of)(void* block);

void ht_usable_size_prepare(void)
{
   Dl_info of_malloc, of_size;
   void* function = dlsym(RTLD_NEXT, "malloc_usable_size");
   if (dladdr(function, &of_size) && dladdr(ht_real_function("malloc"), &of_malloc) &&
       of_size.dli_fbase == of_malloc.dli_fbase)
      usable_szB_of = (size_t(*)(void*))function;
}

size_t ht_usable_szB(void* block)
{
   return !block ? 0 : usable_szB_of ? usable_szB_of(block) : SIZE_MAX;
}
