/* The shortcuts, and the test of whether a program can take them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/shortcuts.h"

#include "native/agent/record.h"
#include "native/common/dynamic.h"

static void* (*libc_malloc)(size_t szB);
static void (*libc_free)(void* block);

/* The real `new` gives an empty block a byte, and calls the new-handler if there is no memory. */
#define NEW(name)                                                                                  \
   static void* (*real_##name)(size_t szB);                                                        \
   static void* shortcut_##name(size_t szB)                                                        \
   {                                                                                               \
      void* block = HT_LIKELY(szB && ht_is_allocation_passed_over(szB)) ? libc_malloc(szB) : NULL; \
      return HT_LIKELY(block) ? block : real_##name(szB);                                          \
   }                                                                                               \
   HT_WRAPPER_ROW("ht_shortcuts", name, shortcut_##name)

/* A form without a size ignores the second argument. */
#define DELETE(name)                                    \
   static void (*real_##name)(void* block, size_t szB); \
   static void shortcut_##name(void* block, size_t szB) \
   {                                                    \
      if (HT_LIKELY(ht_samples_lack(block)))            \
         libc_free(block);                              \
      else                                              \
         real_##name(block, szB);                       \
   }                                                    \
   HT_WRAPPER_ROW("ht_shortcuts", name, shortcut_##name)

NEW(_Znwm);
NEW(_Znam);
DELETE(_ZdlPv);
DELETE(_ZdlPvm);
DELETE(_ZdaPv);
DELETE(_ZdaPvm);

/* The loader's list is in the order of its look-ups. */
static const struct link_map* first_to_define(const char* name)
{
   const struct link_map* map = _r_debug.r_map;
   for (; map; map = map->l_next) {
      const HtDynamic dynamic = ht_dynamic_read_own(map->l_addr, (uintptr_t)map->l_ld);
      if (ht_dynamic_address(&dynamic, name))
         break;
   }
   return map;
}

static bool is_wrapped(const char* name)
{
   const struct link_map* map = first_to_define(name);
   return map && map->l_ld == _DYNAMIC;
}

static bool is_cxx_library(const struct link_map* map)
{
   static const char* const names[] = {"libstdc++.so.6", "libc++.so.1", "libc++abi.so.1"};
   const HtDynamic dynamic = ht_dynamic_read_own(map->l_addr, (uintptr_t)map->l_ld);
   for (size_t i = 0; i < HT_COUNT_OF(names); i++)
      if (ht_dynamic_string_is(&dynamic, dynamic.soname, names[i]))
         return true;
   return false;
}

const void* ht_shortcuts_prepare(void)
{
   if (!ht_allocator_is_libc || !is_wrapped("malloc") || !is_wrapped("free"))
      return NULL;
   const struct link_map* library = first_to_define("_Znwm");
   if (!library || !is_cxx_library(library))
      return NULL;
   for (const HtWrapper* each = __start_ht_shortcuts; each != __stop_ht_shortcuts; each++)
      if (first_to_define(each->name) != library)
         return NULL;
   libc_malloc = ht_real_function("malloc");
   libc_free = ht_real_function("free");
   return library->l_ld;
}
