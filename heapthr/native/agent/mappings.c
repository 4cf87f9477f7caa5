/* The wrappers of mmap and its kin. libc and the loader don't come through them, and the mappings
 * of another allocator are left out here, so what remains is mapped outside malloc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/record.h"
#include "native/agent/search.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool is_recorded(const void* caller)
{
   return !ht_self.muted && !ht_is_allocator_code(caller) && ht_session();
}

/* Under pushed frames the stack begins in the wrapper, so that a hidden interpreter's call stays.
 */
static __attribute__((noinline)) void send_mapping(HtMappingCall call, const HtMapping* mapping,
                                                   void* frame)
{
   if (ht_self.context)
      frame = HT_FRAME;
   const uint32_t stack = call == HT_UNMAP ? 0 : ht_stack_at(frame);
   ht_send(HT_EVENT_MAPPING, stack, call, mapping, sizeof *mapping);
}

static bool gives_access(int protection)
{
   return (protection & (PROT_READ | PROT_WRITE | PROT_EXEC)) != 0;
}

/* /dev/zero, or a memfd. */
static bool is_memory_file(int fd)
{
   struct stat file;
   if (ht_system(SYS_fstat, fd, &file) < 0)
      return false;
   if (S_ISCHR(file.st_mode))
      return file.st_rdev == makedev(1, 5);
   return file.st_nlink == 0 && ht_system(SYS_fcntl, fd, F_GET_SEALS) >= 0;
}

HT_INLINE void* after_map(void* start, size_t szB, int protection, int flags, int fd)
{
   if (start != MAP_FAILED && ht_is_allocator_code(HT_CALLER))
      ht_search_set_no_root(start, szB, true);
   if (start == MAP_FAILED || !is_recorded(HT_CALLER))
      return start;
   const HtMapping mapping = {.start = (uintptr_t)start,
                              .szB = szB,
                              .is_memory = (flags & MAP_ANONYMOUS) || is_memory_file(fd),
                              .is_accessible = gives_access(protection),
                              .is_stack = (flags & (MAP_STACK | MAP_GROWSDOWN)) != 0};
   if (mapping.is_memory || (flags & MAP_FIXED))
      send_mapping(HT_MAP, &mapping, HT_FRAME);
   return start;
}

HT_WRAPPER(void*, mmap, (void* at, size_t szB, int protection, int flags, int fd, off_t offset))
{
   return after_map(HT_REAL(mmap)(at, szB, protection, flags, fd, offset), szB, protection, flags,
                    fd);
}

HT_WRAPPER(void*, mmap64, (void* at, size_t szB, int protection, int flags, int fd, off_t offset))
{
   return after_map(HT_REAL(mmap64)(at, szB, protection, flags, fd, offset), szB, protection, flags,
                    fd);
}

/* Like a free, an unmapping is sent before the call. So arguments that the kernel would refuse must
 * be recognised here. */
HT_WRAPPER(int, munmap, (void* start, size_t szB))
{
   ht_wrappers_resolve();
   const uintptr_t address = (uintptr_t)start;
   if (ht_is_allocator_code(HT_CALLER))
      ht_search_set_no_root(start, szB, false);
   if (address % (uintptr_t)getpagesize() == 0 && address <= HT_VALUE_MASK &&
       szB <= HT_VALUE_MASK - address && is_recorded(HT_CALLER))
      send_mapping(HT_UNMAP, &(HtMapping){.start = address, .szB = szB}, HT_FRAME);
   return real_munmap(start, szB);
}

HT_WRAPPER(void*, mremap, (void* old, size_t old_szB, size_t szB, int flags, void* at))
{
   void* start = HT_REAL(mremap)(old, old_szB, szB, flags, at);
   const HtMapping mapping = {
      .start = (uintptr_t)start, .szB = szB, .old_start = (uintptr_t)old, .old_szB = old_szB};
   if (start != MAP_FAILED && is_recorded(HT_CALLER))
      send_mapping(HT_REMAP, &mapping, HT_FRAME);
   return start;
}

/* With SHM_REMAP, it replaces what was mapped there. */
HT_WRAPPER(void*, shmat, (int id, const void* at, int flags))
{
   void* start = HT_REAL(shmat)(id, at, flags);
   struct shmid_ds segment;
   if (start != MAP_FAILED && (flags & SHM_REMAP) && is_recorded(HT_CALLER) &&
       ht_system(SYS_shmctl, id, IPC_STAT, &segment) == 0)
      send_mapping(HT_UNMAP, &(HtMapping){.start = (uintptr_t)start, .szB = segment.shm_segsz},
                   HT_FRAME);
   return start;
}

HT_INLINE int after_protect(int result, void* start, size_t szB, int protection)
{
   const HtMapping mapping = {
      .start = (uintptr_t)start, .szB = szB, .is_accessible = gives_access(protection)};
   if (result == 0 && is_recorded(HT_CALLER))
      send_mapping(HT_PROTECT, &mapping, HT_FRAME);
   return result;
}

HT_WRAPPER(int, mprotect, (void* start, size_t szB, int protection))
{
   return after_protect(HT_REAL(mprotect)(start, szB, protection), start, szB, protection);
}

HT_WRAPPER(int, pkey_mprotect, (void* start, size_t szB, int protection, int key))
{
   return after_protect(HT_REAL(pkey_mprotect)(start, szB, protection, key), start, szB,
                        protection);
}

HT_WRAPPER(void*, sbrk, (intptr_t change))
{
   char* old = HT_REAL(sbrk)(change);
   const HtMapping mapping = {.start = (uintptr_t)old + (uintptr_t)change,
                              .old_start = (uintptr_t)old};
   if (old != MAP_FAILED && change != 0 && is_recorded(HT_CALLER))
      send_mapping(HT_SET_BREAK, &mapping, HT_FRAME);
   return old;
}

HT_WRAPPER(int, brk, (void* end))
{
   const HtMapping mapping = {.start = (uintptr_t)end,
                              .old_start = (uintptr_t)ht_system(SYS_brk, 0)};
   const int result = HT_REAL(brk)(end);
   if (result == 0 && is_recorded(HT_CALLER))
      send_mapping(HT_SET_BREAK, &mapping, HT_FRAME);
   return result;
}
