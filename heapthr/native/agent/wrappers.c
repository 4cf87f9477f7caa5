/* Finding the real functions.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/wrappers.h"

#include "native/common/dynamic.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef struct {
   uintptr_t start, szB;
} Span;

static Span agent_code, allocator_code;
static bool is_resolved;
bool ht_allocator_is_libc, ht_malloc_is_closed;

static bool holds(Span span, const void* address)
{
   return (uintptr_t)address - span.start < span.szB;
}

/* `data` is a span that starts at an address of code. It becomes that of the whole segment. */
static int widen(struct dl_phdr_info* object, size_t szB, void* data)
{
   Span* span = data;
   for (int i = 0; i < object->dlpi_phnum; i++) {
      const ElfW(Phdr)* header = &object->dlpi_phdr[i];
      const Span segment = {object->dlpi_addr + header->p_vaddr, header->p_memsz};
      if (header->p_type == PT_LOAD && holds(segment, (void*)span->start)) {
         *span = segment;
         return 1;
      }
   }
   return 0;
}

static Span segment_of(const void* code)
{
   Span span = {(uintptr_t)code, 0};
   dl_iterate_phdr(widen, &span);
   return span;
}

static int is_jemalloc(struct dl_phdr_info* object, size_t szB, void* real_malloc)
{
   if (!ht_object_protection_at(object, (uintptr_t)real_malloc))
      return false;
   const HtDynamic dynamic = ht_dynamic_of_object(object);
   return ht_dynamic_address(&dynamic, "malloc_message") != 0;
}

void* ht_real_function(const char* name)
{
   HT_EACH_WRAPPER(each)
   {
      if (strcmp(each->name, name) == 0)
         return *each->real;
   }
   return NULL;
}

void ht_wrappers_adopt(void)
{
   agent_code = segment_of((void*)ht_wrappers_adopt);
   allocator_code = segment_of(ht_real_function("malloc"));
   ht_allocator_is_libc = holds(allocator_code, (void*)dl_iterate_phdr);
   ht_malloc_is_closed =
      ht_allocator_is_libc || dl_iterate_phdr(is_jemalloc, ht_real_function("malloc"));
   if (ht_allocator_is_libc)
      allocator_code = (Span){0};
   HT_STORE(is_resolved, true);
}

/* dlsym may allocate, and so come back here. malloc.c has stand-ins for that time. */
void ht_wrappers_resolve(void)
{
   static __thread bool is_resolving __attribute__((tls_model("initial-exec")));
   if (HT_LOAD(is_resolved) || is_resolving)
      return;
   is_resolving = true;
   ht_self.muted++;
   HT_EACH_WRAPPER(each)
   {
      void* real = dlsym(RTLD_NEXT, each->name);
      if (real)
         *each->real = real;
   }
   /* An older libc lacks some of them, and the program must not find that error. */
   while (dlerror())
      continue;
   ht_wrappers_adopt();
   ht_self.muted--;
   is_resolving = false;
}

bool ht_is_allocator_code(const void* code)
{
   return holds(agent_code, code) || holds(allocator_code, code);
}
