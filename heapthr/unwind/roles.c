/* Roles come from an address's mapping and symbol.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unwind/roles.h"

#include "engine/model/containers.h"
#include "engine/model/texts.h"
#include "engine/frames/libraries.h"

#include "pub_tool_debuginfo.h"
#include "pub_tool_libcbase.h"

enum { MAX_NAME = 63 }; /* longer than any name that has a role */

static HT_VECTOR(HtText) interpreters; /* their paths */

static void copy_without_version(HChar function[MAX_NAME + 1], const HChar* symbol)
{
   const SizeT length = VG_MIN(VG_(strcspn)(symbol, "@"), MAX_NAME);
   VG_(memcpy)(function, symbol, length);
   function[length] = '\0';
}

static Bool starts_a_thread(const HChar* function)
{
   static const HChar* const names[] = {"clone", "__clone", "clone3", "__clone3"};
   for (UInt i = 0; i < HT_COUNT_OF(names); i++)
      if (VG_(strcmp)(function, names[i]) == 0)
         return True;
   return False;
}

/* makecontext fakes a return to this function's first byte, so `ip` lies in its neighbour. */
static Bool starts_a_context(DiEpoch epoch, Addr ip)
{
   const HChar* function;
   return VG_(get_fnname_if_entry)(epoch, ip + 1, &function) &&
          VG_(strcmp)(function, "__start_context") == 0;
}

/* The dynamic linker's entry calls every library's constructors. It has no function symbol, but on
 * amd64 it is the only code there without call frame information. */
static Bool starts_the_linker(const HChar* object, Addr ip)
{
#if defined(VGA_amd64)
   return ht_library_kind(object) == HT_DYNAMIC_LINKER && !VG_(has_CF_info)(ip);
#else
   return False;
#endif
}

static HtRole role_by_place(Addr ip, const HChar* path)
{
   const HChar* object = ht_last_component(path ?: "");
   if (ht_library_kind(object) == HT_OWN_LIBRARY)
      return HT_ROLE_PRELOAD;
   if (starts_the_linker(object, ip))
      return HT_ROLE_BEYOND;
   const Bool in_libc = ht_library_kind(object) == HT_C_LIBRARY;
   /* A search for a symbol visits every library, and no other library starts a program. */
   if (!in_libc && VG_(strstr)(object, ".so"))
      return HT_ROLE_PLAIN;

   const DiEpoch epoch = VG_(current_DiEpoch)();
   if (in_libc && starts_a_context(epoch, ip))
      return HT_ROLE_BEYOND;
   const HChar* symbol;
   if (!VG_(get_fnname)(epoch, ip, &symbol))
      return in_libc ? HT_ROLE_NAMELESS : HT_ROLE_PLAIN;
   HChar function[MAX_NAME + 1];
   copy_without_version(function, symbol);
   if (!VG_(clo_show_below_main)) {
      const Vg_FnNameKind kind = VG_(get_fnname_kind)(function);
      if (kind == Vg_FnNameMain)
         return HT_ROLE_MAIN;
      if (kind == Vg_FnNameBelowMain || VG_(strcmp)(function, "(below main)") == 0)
         return HT_ROLE_BEYOND;
   }
   const Bool last = in_libc ? starts_a_thread(function) : VG_(strcmp)(function, "_start") == 0;
   return last ? HT_ROLE_LAST : in_libc ? HT_ROLE_LIBC : HT_ROLE_PLAIN;
}

static Bool is_interpreter(const HChar* path)
{
   for (SizeT i = 0; i < interpreters.n; i++)
      if (VG_STREQ(path, ht_text(interpreters.at[i])))
         return True;
   return False;
}

HtRole ht_role_of(Addr ip, const HChar* path)
{
   const HtRole role = role_by_place(ip, path);
   return role == HT_ROLE_PLAIN && is_interpreter(path) ? HT_ROLE_INTERPRETER : role;
}

Bool ht_role_add_interpreter(const HChar* path)
{
   if (!path || is_interpreter(path))
      return False;
   *ht_push(interpreters) = ht_text_of(path);
   return True;
}
