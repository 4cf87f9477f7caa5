/* port.h, on Valgrind's core.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "port.h"

#include "pub_tool_basics.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_mallocfree.h"

void ht_assert_failed(const char* condition, const char* file, int line)
{
   VG_(assert_fail)(False, condition, file, line, "heapthr", "%s", "");
}

void* ht_alloc(const char* what, size_t szB)
{
   return VG_(calloc)(what, 1, szB);
}

void* ht_realloc(const char* what, void* old, size_t szB)
{
   return VG_(realloc)(what, old, szB);
}

void ht_free(void* memory)
{
   VG_(free)(memory);
}
