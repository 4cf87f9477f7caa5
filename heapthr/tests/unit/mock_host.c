/* The least that a host must give the engine, beside the port.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "mock_host.h"

#include "engine/host/memory.h"

#include <stdlib.h>

/*--- The process ---*/

HtProcess mock_process = {.recorder = HT_NATIVE,
                          .command = {(const char* const[]){"/opt/mock", "--serve"}, 2},
                          .start_unix_us = 1700000000000000,
                          .slot_limit = 1 << 20};

const HtProcess* ht_process(void)
{
   return &mock_process;
}

int ht_process_pid(void)
{
   return 4242;
}

int ht_process_parent_pid(void)
{
   return 1;
}

const char* ht_process_getenv(const char* name)
{
   return getenv(name);
}

int ht_process_open(const char* name)
{
   return -1;
}

bool ht_process_thread_name(uint32_t lwp, char name[HT_KERNEL_NAME_szB])
{
   return false;
}

bool ht_process_allocator_is_seen(void)
{
   return true;
}

/*--- Symbols ---*/

#define BIAS 0x1000
#define ROOT_ADDRESS 0x20000

/* Each function has 0x100 bytes. */
static const char* const functions[] = {
   NULL, "main", "load", "char* (anonymous namespace)::Cache::get[abi:cxx11]<char>(int)", "worker"};

static const uintptr_t stacks[MOCK_N_STACKS][3] = {
   [MOCK_IN_MAIN] = {0x1110},
   [MOCK_IN_LOAD] = {0x1210, 0x1120},
   [MOCK_IN_CACHE_GET] = {0x1310, 0x1220, 0x1120},
   [MOCK_IN_WORKER] = {0x1410, 0x1130},
};

HtStack mock_stack;

HtStackFrames ht_stack_frames(HtStack stack)
{
   HtStackFrames frames = {.ips = stacks[stack]};
   while (frames.n_ips < HT_COUNT_OF(stacks[stack]) && frames.ips[frames.n_ips])
      frames.n_ips++;
   return frames;
}

uint32_t ht_stack_count(void)
{
   return MOCK_N_STACKS;
}

HtStack ht_stack_without_innermost(HtStack stack, uint32_t n_dropped)
{
   ht_assert(n_dropped == 0); /* the program has no wrapper of mmap */
   return stack;
}

HtStack ht_stack_of_event(HtSlot slot, bool in_script)
{
   return mock_stack;
}

void ht_stack_show(HtStack stack)
{
   ht_show("   (its stack)\n");
}

HtEpoch ht_symbols_epoch(void)
{
   return 0;
}

HtLocation ht_symbols_locate(HtEpoch epoch, uintptr_t ip)
{
   return (HtLocation){{.path = "/opt/mock", .build_id = "c0ffee"}, ip - BIAS};
}

const char* ht_symbols_function_at(HtEpoch epoch, uintptr_t ip)
{
   return functions[(ip - BIAS) / 0x100];
}

const char* ht_symbols_symbol_at(HtEpoch epoch, uintptr_t ip)
{
   return ht_symbols_function_at(epoch, ip);
}

HtLevels ht_symbols_levels_at(HtEpoch epoch, uintptr_t ip)
{
   static HtLevel level;
   level = (HtLevel){ht_symbols_function_at(epoch, ip), "/src/mock.cpp", ip % 0x100};
   return (HtLevels){&level, 1};
}

int ht_symbols_open_perf_map(void)
{
   return -1;
}

uintptr_t ht_symbols_variable_start(uintptr_t address)
{
   return address == ROOT_ADDRESS ? address : 0;
}

const char* ht_symbols_variable_name(uintptr_t address)
{
   return "root";
}

void ht_symbols_each_object(void (*visit)(const char* path, uintptr_t load_bias,
                                          uintptr_t bss_start, size_t bss_szB))
{
   visit("/opt/mock", BIAS, ROOT_ADDRESS, sizeof(uintptr_t));
}

/*--- Blocks ---*/

static HtBlock blocks[16];
static uint64_t births[HT_COUNT_OF(blocks)];

/* Address 0 finds a free place. */
static size_t place_of(uintptr_t address)
{
   size_t place = 0;
   while (place < HT_COUNT_OF(blocks) && blocks[place].address != address)
      place++;
   ht_assert(place < HT_COUNT_OF(blocks));
   return place;
}

void mock_add_block(HtBlock block)
{
   blocks[place_of(0)] = block;
}

HtBlock mock_remove_block(uintptr_t address)
{
   HtBlock* entry = &blocks[place_of(address)];
   const HtBlock block = *entry;
   *entry = (HtBlock){0};
   return block;
}

bool ht_heap_find_numbered(uintptr_t address, HtBlock* block, size_t* number)
{
   for (*number = 0; *number < HT_COUNT_OF(blocks); ++*number) {
      *block = blocks[*number];
      if (address - block->address < block->szB)
         return true;
   }
   return false;
}

bool ht_heap_find_around(uintptr_t address, HtBlock* block)
{
   size_t number;
   return ht_heap_find_numbered(address, block, &number);
}

bool ht_heap_find(uintptr_t address, HtBlock* block)
{
   return ht_heap_find_around(address, block) && block->address == address;
}

bool ht_heap_owns(uintptr_t address)
{
   return address >= MOCK_HEAP_START;
}

void ht_heap_set_site(uintptr_t address, HtSiteId site)
{
   blocks[place_of(address)].site = site;
}

uint64_t* ht_heap_birth(uintptr_t address)
{
   return &births[place_of(address)];
}

void ht_heap_each(void (*visit)(const HtBlock* block, void* context), void* context)
{
   for (size_t i = 0; i < HT_COUNT_OF(blocks); i++)
      if (blocks[i].address)
         visit(&blocks[i], context);
}

size_t ht_heap_number_blocks(void)
{
   return HT_COUNT_OF(blocks);
}

/*--- Memory ---*/

uintptr_t mock_root;

static const HtRegion data = {.start = ROOT_ADDRESS,
                              .end = ROOT_ADDRESS + sizeof(uintptr_t),
                              .readable = true,
                              .writable = true};

bool ht_memory_read(void* to, uintptr_t from, size_t szB)
{
   return false;
}

bool ht_memory_region_at(uintptr_t address, HtRegion* region)
{
   *region = data;
   return address >= data.start && address < data.end;
}

void ht_memory_each_region(void (*visit)(const HtRegion* region))
{
   visit(&data);
}

bool ht_memory_residence(uintptr_t first_page, size_t n_pages, uint8_t* present)
{
   return false;
}

const char* ht_memory_hold(void)
{
   return NULL;
}

void ht_memory_open(void)
{
}

void ht_memory_close(void)
{
}

void ht_memory_visit(uintptr_t start, uintptr_t end, HtWordsVisitor* visit)
{
   if (start <= ROOT_ADDRESS && ROOT_ADDRESS < end)
      visit(&mock_root, 1, ROOT_ADDRESS);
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
