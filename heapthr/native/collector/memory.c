/* engine/host/memory.h, for a program in another process. The native recorder has no leak search,
 * so it has no regions or threads to show.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/host/memory.h"

#include "engine/host/process.h"

#include <sys/uio.h>

bool ht_memory_read(void* to, uintptr_t from, size_t szB)
{
   return process_vm_readv(ht_process_pid(), &(struct iovec){to, szB}, 1,
                           &(struct iovec){(void*)from, szB}, 1, 0) == (ssize_t)szB;
}

bool ht_memory_region_at(uintptr_t address, HtRegion* region)
{
   return false;
}

void ht_memory_each_region(void (*visit)(const HtRegion* region))
{
}

bool ht_memory_residence(uintptr_t first_page, size_t n_pages, uint8_t* present)
{
   return false;
}

void ht_memory_open(void)
{
}

void ht_memory_close(void)
{
}

void ht_memory_visit(uintptr_t start, uintptr_t end, HtWordsVisitor* visit)
{
}

bool ht_memory_may_miss_swapped(void)
{
   return false;
}

void ht_memory_each_thread(void (*visit)(const HtThreadAreas* areas))
{
}

void ht_memory_each_register(void (*visit)(HtRecordId record, uintptr_t value))
{
}
