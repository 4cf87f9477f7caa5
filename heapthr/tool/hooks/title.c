/* Compares the start of the program's arguments with a copy.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/title.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/track/family.h"
#include "tool/compat.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"

enum { CLOSE_ON_EXEC = 1 }; /* MFD_CLOEXEC */

static const HChar* area; /* the arguments' text, which the environment's follows */
static SizeT arguments_szB, most_szB, seen_szB;
static HChar seen[HT_TITLE_szB];
static Int file = -1;

static const HChar* end_of(const HChar* word)
{
   return word + VG_(strlen)(word) + 1;
}

/* As in the kernel, a title that has overwritten the arguments' last NUL goes on to the next. */
static void copy_title(void)
{
   seen_szB = VG_MIN(arguments_szB, most_szB);
   while (seen_szB < most_szB && area[seen_szB - 1])
      seen_szB++;
   VG_(memcpy)(seen, area, seen_szB);
}

void ht_title_init(void)
{
   /* The stack holds the count, the arguments, a null, and the environment. */
   HChar** last = VG_(client_envp) - 2;
   HChar** first = last;
   while ((UWord)first[-1] != (UWord)(last - first + 1))
      first--;
   area = *first;
   const HChar* end = end_of(*last);
   arguments_szB = end - area;
   for (HChar** variable = VG_(client_envp); *variable == end; variable++)
      end = end_of(*variable);
   most_szB = VG_MIN((SizeT)(end - area), sizeof seen);
   copy_title();
}

static void publish(const HChar* title)
{
   HChar name[sizeof "heapthr-title:" + HT_TITLE_szB];
   ht_format_into(name, sizeof name, "heapthr-title:%s", title);
   ht_close(&file);
   file = ht_hide_descriptor(ht_call(__NR_memfd_create, name, CLOSE_ON_EXEC));
   if (file < VG_(fd_hard_limit))
      ht_close(&file);
}

void ht_title_notice(void)
{
   if (VG_(am_is_valid_for_client)((Addr)area, most_szB, VKI_PROT_READ) &&
       VG_(memcmp)(seen, area, seen_szB) != 0) {
      copy_title();
      publish(ht_track_title(seen, seen_szB));
   }
}
