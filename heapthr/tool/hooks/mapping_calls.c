/* Follows the system calls themselves, since the core's events leave out their flags, and tell of a
 * mremap in steps that hold both sizes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/hooks/mapping_calls.h"

#include "engine/track/mappings.h"
#include "tool/host/clock.h"
#include "tool/host/guarded_stacks.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

/* The vki headers lack these. */
#define MAP_AS_STACK 0x20000
#define MAP_GROWING_DOWN 0x100
#define ADVICE_INSTALL_GUARD 102

static Bool gives_access(UWord protection)
{
   return (protection & (VKI_PROT_READ | VKI_PROT_WRITE | VKI_PROT_EXEC)) != 0;
}

/* These files are nothing but memory. */
static Bool maps_memory_file(Addr start)
{
   const NSegment* segment = VG_(am_find_nsegment)(start);
   const HChar* path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
   return path && (VG_STREQ(path, "/dev/zero") || VG_STREQN(7, path, "/memfd:"));
}

static void after_mmap(ThreadId tid, Addr start, const UWord* arguments)
{
   const UWord flags = arguments[3];
   ht_guarded_stacks_map(tid, start, arguments[1]);
   if ((flags & VKI_MAP_ANONYMOUS) || maps_memory_file(start))
      ht_mappings_map(tid, start, arguments[1], gives_access(arguments[2]),
                      flags & (MAP_AS_STACK | MAP_GROWING_DOWN));
   else
      ht_mappings_unmap(tid, start, arguments[1]);
}

/* With SHM_REMAP, it replaces what was mapped there. The call's arguments don't tell the size. */
static void after_shmat(ThreadId tid, Addr start)
{
   const NSegment* segment = VG_(am_find_nsegment)(start);
   if (segment && segment->kind == SkShmC)
      ht_mappings_unmap(tid, start, segment->end + 1 - start);
}

void ht_mapping_calls_after_syscall(ThreadId tid, UInt number, const UWord* arguments,
                                    SysRes result)
{
   if (sr_isError(result))
      return;
   if (ht_clo.pages_as_heap)
      ht_clock_tell_if_exact();
   switch (number) {
#if defined(VGA_x86)
   case __NR_mmap: /* the old call, with its arguments in memory */
      after_mmap(tid, sr_Res(result), (const UWord*)arguments[0]);
      break;
   case __NR_mmap2:
#else
   case __NR_mmap:
#endif
      after_mmap(tid, sr_Res(result), arguments);
      break;
#if defined(VGA_x86)
   case __NR_ipc:
      if (arguments[0] == VKI_SHMAT)
         after_shmat(tid, *(const Addr*)arguments[3]);
      break;
#else
   case __NR_shmat:
      after_shmat(tid, sr_Res(result));
      break;
#endif
   case __NR_munmap:
      ht_guarded_stacks_unmap(arguments[0], arguments[1]);
      ht_mappings_unmap(tid, arguments[0], arguments[1]);
      break;
   case __NR_mprotect:
   case __NR_pkey_mprotect:
      ht_mappings_protect(tid, arguments[0], arguments[1], gives_access(arguments[2]));
      break;
   case __NR_madvise:
      if (arguments[2] == ADVICE_INSTALL_GUARD)
         ht_guarded_stacks_guard(tid, arguments[0], arguments[1]);
      break;
   case __NR_mremap:
      ht_guarded_stacks_unmap(arguments[0], arguments[1]);
      ht_guarded_stacks_unmap(sr_Res(result), arguments[2]);
      ht_mappings_remap(tid, arguments[0], arguments[1], sr_Res(result), arguments[2]);
      break;
   case __NR_brk:
      ht_mappings_set_break(tid, sr_Res(result));
      break;
   case __NR_clone:
      if ((arguments[0] & VKI_CLONE_THREAD) && sr_Res(result) != 0)
         ht_mappings_thread_stack(tid, arguments[1]);
      break;
   }
}

/* The core has put the preload into the program's environment before any tool could object. It does
 * so again for each traced child. */
static void cut_preload(void)
{
   HChar* list = VG_(getenv)(VG_(LD_PRELOAD_var_name));
   HChar* entry = list ? VG_(strstr)(list, "/vgpreload_heapthr-") : NULL;
   if (!entry)
      return;
   const HChar* rest = entry + VG_(strcspn)(entry, ":");
   while (entry > list && *entry != ':')
      entry--;
   const SizeT cut_szB = rest - entry, rest_szB = VG_(strlen)(rest);
   VG_(memmove)(entry, rest, rest_szB);
   VG_(memset)(entry + rest_szB, 0, cut_szB);
}

void ht_mapping_calls_init(void)
{
   if (ht_clo.pages_as_heap)
      cut_preload();
}
