/* Roles come from an address's mapping and symbol.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "stacks/roles.h"

#include "port.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_options.h"

static Bool starts_with(const HChar* text, const HChar* prefix)
{
   return VG_(strncmp)(text, prefix, VG_(strlen)(prefix)) == 0;
}

static const HChar* object_name(const NSegment* segment)
{
   const HChar* path = VG_(am_get_filename)(segment);
   const HChar* slash = path ? VG_(strrchr)(path, '/') : NULL;
   return slash ? slash + 1 : "";
}

static Bool has_no_caller(const HChar* function)
{
   static const HChar* const names[] = {"_start", "clone", "__clone", "clone3", "__clone3"};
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

HtRole ht_role_of(Addr ip)
{
   const NSegment* segment = VG_(am_find_nsegment)(ip);
   if (!segment || !segment->hasX)
      return HT_ROLE_BEYOND;
   const HChar* object = object_name(segment);
   if (starts_with(object, "vgpreload_heapthr"))
      return HT_ROLE_PRELOAD;

   const DiEpoch epoch = VG_(current_DiEpoch)();
   const Bool in_libc = starts_with(object, "libc.so") || starts_with(object, "libc-") ||
                        starts_with(object, "ld-musl");
   if (in_libc && starts_a_context(epoch, ip))
      return HT_ROLE_BEYOND;
   const HChar* function;
   if (!VG_(get_fnname)(epoch, ip, &function))
      return in_libc ? HT_ROLE_NAMELESS : HT_ROLE_PLAIN;
   if (!VG_(clo_show_below_main)) {
      const Vg_FnNameKind kind = VG_(get_fnname_kind)(function);
      if (kind == Vg_FnNameMain)
         return HT_ROLE_MAIN;
      if (kind == Vg_FnNameBelowMain || VG_(strcmp)(function, "(below main)") == 0)
         return HT_ROLE_BEYOND;
   }
   return in_libc && has_no_caller(function) ? HT_ROLE_LAST : HT_ROLE_PLAIN;
}
