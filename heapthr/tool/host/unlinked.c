/* The mapping is shown to the core once more, under the descriptor's path in /proc. The core tells
 * objects apart by their paths, and descriptors are used again, so an object that it has read gets
 * its own path back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/host/unlinked.h"

#include "engine/host/port.h"
#include "tool/compat.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"

#if defined(VGA_x86)
#define MMAP_CALL __NR_mmap2
#else
#define MMAP_CALL __NR_mmap
#endif

enum { DESCRIPTOR_ARGUMENT = 4, LONGEST_PATH = 512, N_SPELLINGS = 128 };

/* Spells the descriptor's path in /proc. Leading slashes make it long enough to be overwritten with
 * `path`, and their number tells files apart meanwhile. */
static void spell_stand_in(HChar* stand_in, const HChar* path, ULong inode, Int fd)
{
   const SizeT n_slashes = VG_(strlen)(path) + inode % N_SPELLINGS;
   VG_(memset)(stand_in, '/', n_slashes);
   VG_(sprintf)(stand_in + n_slashes, "proc/self/fd/%d", fd);
}

/* A newer core would read the lines only later, and then by the path that leads nowhere. */
static void finish_object(const HChar* stand_in, const HChar* path)
{
   for (const DebugInfo* info = VG_(next_DebugInfo)(NULL); info; info = VG_(next_DebugInfo)(info)) {
      if (!VG_STREQ(VG_(DebugInfo_get_filename)(info), stand_in))
         continue;
      if (VG_(di_load_di))
         VG_(di_load_di)((DebugInfo*)(Addr)info);
      VG_(strcpy)((HChar*)(Addr)VG_(DebugInfo_get_filename)(info), path);
   }
}

/* Any allocation by the core may move a segment in its array, so it is found anew each time. */
static void set_name(Addr start, Int name)
{
   ((NSegment*)(Addr)VG_(am_find_nsegment)(start))->fnIdx = name;
}

void ht_unlinked_after_syscall(UInt number, const UWord* arguments, SysRes result)
{
   if (HT_LIKELY(number != MMAP_CALL) || sr_isError(result) || !(arguments[3] & VKI_MAP_PRIVATE))
      return;
   const Addr start = sr_Res(result);
   const NSegment* segment = VG_(am_find_nsegment)(start);
   const HChar* path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
   if (!path || !ht_glob_matches("* (deleted)", path) || VG_(strlen)(path) > LONGEST_PATH)
      return;

   static HChar stand_in[LONGEST_PATH + N_SPELLINGS + sizeof "proc/self/fd/-2147483648"];
   const Int fd = (Int)arguments[DESCRIPTOR_ARGUMENT], own_name = segment->fnIdx;
   spell_stand_in(stand_in, path, segment->ino, fd);
   const Int name = ML_(am_allocate_segname)(stand_in);
   if (name < 0)
      return;
   ML_(am_inc_refcount)(name);
   set_name(start, name);
   if (VG_(di_notify_mmap)(start, False, fd) != 0)
      finish_object(stand_in, path);
   set_name(start, own_name);
   ML_(am_dec_refcount)(name);
}
