/* Linked with another allocator. `plain` uses the standard entries alone. `bypass` also uses the
 * allocator's own, and hands blocks from each kind to the other.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "scenario.h"

#include <malloc.h>
#include <new>
#if defined(JEMALLOC)
#include <jemalloc/jemalloc.h>
#elif defined(MIMALLOC)
#include <mimalloc.h>
#elif defined(TCMALLOC)
#include <gperftools/tcmalloc.h>
#endif

static void* volatile kept;

__attribute__((noinline)) static void plain()
{
   /* Without -fpie, this makes a stub in the program the address of malloc for everyone. */
   void* (*volatile allocate)(size_t) = malloc;
   kept = allocate(1000);
#ifdef TCMALLOC
   kept = tc_malloc_skip_new_handler(200);
#else
   kept = new char[200];
#endif
   kept = realloc(calloc(1, 10), 30);
   long* volatile number = new long();
   delete number;
   free(kept);
}

#if defined(JEMALLOC) || defined(MIMALLOC)
static char* own_block(size_t size)
{
#ifdef JEMALLOC
   return strcpy(static_cast<char*>(mallocx(size, 0)), "kept");
#else
   return strcpy(static_cast<char*>(mi_zalloc(size)), "kept");
#endif
}

__attribute__((noinline)) static void bypass()
{
   free(own_block(100));
   char* block = own_block(100);
   CHECK(malloc_usable_size(block) >= 100);
   block = static_cast<char*>(realloc(block, 100000));
   CHECK(strcmp(block, "kept") == 0);
   free(block);
   kept = own_block(50000000);

   block = strcpy(static_cast<char*>(malloc(10)), "ours");
#ifdef JEMALLOC
   CHECK(sallocx(block, 0) >= 10 && xallocx(block, 20, 0, 0) >= 10);
   block = static_cast<char*>(rallocx(block, 20, 0));
   block = static_cast<char*>(rallocx(block, 9000, MALLOCX_ZERO | MALLOCX_ALIGN(4096)));
   CHECK(strcmp(block, "ours") == 0 && block[8999] == 0 && size_t(block) % 4096 == 0);
   sdallocx(block, 9000, MALLOCX_ALIGN(4096));
   dallocx(malloc(10), 0);
   dallocx(own_block(10), 0);
#else
   block = static_cast<char*>(reallocarray(block, 10, 100));
   block = static_cast<char*>(mi_realloc(block, 9000));
   block = static_cast<char*>(mi_recalloc(block, 100, 100));
   CHECK(strcmp(block, "ours") == 0 && block[9999] == 0);
   mi_free(block);
   block = strcpy(static_cast<char*>(mi_malloc(10)), "ours");
   block = static_cast<char*>(mi_heap_realloc_aligned(mi_heap_get_default(), block, 99, 4096));
   CHECK(strcmp(block, "ours") == 0 && size_t(block) % 4096 == 0);
   mi_free(block);
#endif
}
#endif

#ifdef MIMALLOC
/* The entries that copy a string, or take the address of a pointer. */
__attribute__((noinline)) static void rare_entries()
{
   static const unsigned short wide[] = {'a', 'b', 0};
   char buffer[4096], *text = nullptr;
   void* block = nullptr;
   CHECK(mi_realpath("/dev/../dev", nullptr) && mi_realpath("/dev", buffer));
   mi_free(mi_heap_realpath(mi_heap_get_default(), "/dev/null", nullptr));
   CHECK(mi_wcsdup(wide));
   CHECK(mi_dupenv_s(&text, nullptr, "NO_SUCH_VARIABLE") == 0 && !text);
   CHECK(mi_dupenv_s(&text, nullptr, "SETTING") == 0 && text);
   CHECK(mi_reallocarr(&block, 10, 10) == 0 && mi_reallocarr(&block, 100, 10) == 0);
   CHECK(mi_reallocarr(&block, SIZE_MAX / 16, 10) != 0);
}
#endif

static void* hoard[100];

static void give_hoard_back()
{
   for (void* block : hoard)
      free(block);
   std::set_new_handler(nullptr);
   puts("handler");
}

/* Untouched blocks fill the address space. */
__attribute__((noinline)) static void no_room()
{
   const size_t size = size_t(2) << 30;
   for (void*& block : hoard)
      block = malloc(size);
   CHECK(!hoard[99] && !operator new(size, std::nothrow));
   std::set_new_handler(give_hoard_back);
   kept = operator new(size);
   try {
      kept = operator new(size << 20);
   } catch (const std::bad_alloc&) {
      puts("thrown");
   }
}

int main(int argc, char** argv)
{
   SCENARIO(plain);
   SCENARIO(no_room);
#if defined(JEMALLOC) || defined(MIMALLOC)
   SCENARIO(bypass);
#endif
#ifdef MIMALLOC
   SCENARIO(rare_entries);
#endif
   return 2;
}
