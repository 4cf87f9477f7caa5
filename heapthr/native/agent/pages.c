/* Every call goes through ht_system, which leaves out what the program's seccomp filters forbid.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/pages.h"

#include "native/shared.h"

#include <string.h>
#include <sys/mman.h>

/* Pages that can be written can be read too. Hardly anyone else asks for this protection, so the
 * collector knows the agent's memory by it, and the kernel joins it to no other region. */
void* ht_agent_map(size_t szB)
{
   const long start = ht_system(SYS_mmap, NULL, szB, PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
   return start < 0 ? NULL : (void*)start;
}

void ht_agent_unmap(void* start, size_t szB)
{
   ht_system(SYS_munmap, start, szB);
}

void ht_agent_clear(void* start, size_t szB)
{
   if (ht_system(SYS_madvise, start, szB, MADV_DONTNEED) < 0)
      memset(start, 0, szB);
}
