/* /proc/PID/smaps gives each region's resident bytes, and the page map tells which pages those are.
 * Neither touches a page, and neither needs the right to trace the program.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/track/resident_regions.h"

#include "engine/base/descriptors.h"
#include "engine/base/page_map.h"
#include "engine/base/proc_lines.h"
#include "engine/host/library_kinds.h"
#include "engine/host/process.h"
#include "engine/track/mappings.h"
#include "engine/track/resident_size.h"

enum { WINDOW_PAGES = 4096, LARGEST_GUARD_szB = 1 << 20 };

typedef struct {
   uintptr_t start, end;
   HtPart part; /* of all its pages, or HT_N_PARTS if it is private and anonymous */
   bool is_break, is_guard, is_writable_file;
   /* The last two are of pages that another process has too, as after a fork. */
   uint64_t resident_szB, shared_clean_szB, shared_dirty_szB;
} Region;

static HT_VECTOR(Region) regions;
static HT_VECTOR(HtExtent) mappings; /* the program's own */
static size_t next_mapping;
static HtAnonymous anonymous;
static HtDivision* division;

/*--- Regions ---*/

/* The agent asks for its own memory as write-only, to be known by that. */
static HtPart part_of(const char* access, const char* name, bool is_file)
{
   if (ht_library_kind(name) == HT_OWN_LIBRARY || ht_starts_with(name, "/memfd:heapthr") ||
       (!is_file && ht_starts_with(access, "-w-p")))
      return HT_PART_HEAPTHR;
   if (access[3] == 's') {
      const bool is_memory = ht_starts_with(name, "/dev/") || ht_starts_with(name, "/memfd:") ||
                             ht_starts_with(name, "/SYSV") || name[0] != '/';
      return is_memory ? HT_PART_SHARED : HT_PART_FILES;
   }
   if (ht_streq(name, "[stack]"))
      return HT_PART_STACKS;
   if (ht_starts_with(name, "[v"))
      return HT_PART_FILES; /* the kernel's own library */
   const bool is_memory = ht_streq(name, "/dev/zero") || ht_starts_with(name, "/memfd:");
   return is_file && !is_memory ? HT_PART_FILES : HT_N_PARTS;
}

static void add_region(const HtMapsLine* map)
{
   Region region = {.start = map->start, .end = map->end};
   /* A program that is running can change a region between two reads of the file. */
   if (regions.n > 0)
      region.start = HT_MIN(region.end, HT_MAX(region.start, regions.at[regions.n - 1].end));
   const bool is_file = map->inode != 0;
   region.part = part_of(map->access, map->name, is_file);
   region.is_break = ht_streq(map->name, "[heap]");
   region.is_guard = !is_file && ht_starts_with(map->access, "---p") &&
                     region.end - region.start <= LARGEST_GUARD_szB;
   region.is_writable_file = is_file && ht_starts_with(map->access, "rw-p");
   if (division->allocator == HT_GLIBC)
      division->allocator = ht_allocator_in(map->name);
   *ht_push(regions) = region;
}

static void read_line(const char* line)
{
   HtMapsLine map;
   if (ht_proc_parse_maps_line(line, &map)) {
      add_region(&map);
   } else if (regions.n > 0) {
      Region* region = &regions.at[regions.n - 1];
      ht_proc_take_size(line, "Rss:", &region->resident_szB);
      ht_proc_take_size(line, "Shared_Clean:", &region->shared_clean_szB);
      ht_proc_take_size(line, "Shared_Dirty:", &region->shared_dirty_szB);
   }
}

/* glibc puts a guard below each thread's stack, and the loader an object's zeroed globals above its
 * other data. */
static HtPart opening_of(const Region* region)
{
   const Region* below = region - 1;
   if (region == regions.at || below->end != region->start || region->is_break)
      return HT_N_PARTS;
   if (below->is_writable_file && below->part != HT_N_PARTS)
      return below->part == HT_PART_HEAPTHR ? HT_PART_HEAPTHR : HT_PART_GLOBALS;
   return below->is_guard && region->start % HT_GLIBC_HEAP_szB != 0 ? HT_PART_STACKS : HT_N_PARTS;
}

/*--- Pages ---*/

static int page_map;

static void add_resident_page(uintptr_t page, size_t page_szB)
{
   if (anonymous.resident.n > 0 && anonymous.resident.at[anonymous.resident.n - 1].end == page)
      anonymous.resident.at[anonymous.resident.n - 1].end += page_szB;
   else
      *ht_push(anonymous.resident) = (HtExtent){page, page + page_szB};
}

/* A page that was only read is present too, as the kernel's one page of zeros, but isn't resident.
 * It isn't exclusive, so no more such pages are taken than the region is said to share. */
static bool take_page(Region* region, uint64_t entry, size_t page_szB)
{
   if (!(entry & HT_PAGE_IS_PRESENT) || region->resident_szB < page_szB)
      return false;
   if (!(entry & HT_PAGE_IS_EXCLUSIVE)) {
      uint64_t* shared_szB =
         region->shared_dirty_szB ? &region->shared_dirty_szB : &region->shared_clean_szB;
      if (*shared_szB < page_szB)
         return false;
      *shared_szB -= page_szB;
   }
   region->resident_szB -= page_szB;
   return true;
}

/* Takes the resident pages of [start, end) off the region's count. */
static void take_pages(Region* region, uintptr_t start, uintptr_t end, bool is_mapping)
{
   static uint64_t entries[WINDOW_PAGES];
   const size_t page_szB = ht_page_szB();
   for (size_t n = 1; n > 0 && start < end && region->resident_szB > 0;) {
      n =
         ht_page_map_read(page_map, start, HT_MIN(WINDOW_PAGES, (end - start) / page_szB), entries);
      for (size_t i = 0; i < n; i++, start += page_szB) {
         if (!take_page(region, entries[i], page_szB))
            continue;
         if (is_mapping)
            division->parts[HT_PART_MAPPINGS] += page_szB;
         else
            add_resident_page(start, page_szB);
      }
   }
}

static void cut_into_stretches(Region* region)
{
   for (uintptr_t start = region->start, end; start < region->end; start = end) {
      while (next_mapping < mappings.n && mappings.at[next_mapping].end <= start)
         next_mapping++;
      const HtExtent mapping = next_mapping < mappings.n ? mappings.at[next_mapping]
                                                         : (HtExtent){UINTPTR_MAX, UINTPTR_MAX};
      const bool is_mapping = mapping.start <= start;
      end = HT_MIN(region->end, is_mapping ? mapping.end : mapping.start);
      take_pages(region, start, end, is_mapping);
      if (!is_mapping)
         *ht_push(anonymous.stretches) = (HtStretch){
            start, end, region->is_break, start == region->start ? opening_of(region) : HT_N_PARTS};
   }
}

static void add_mapping(const HtBlock* pages)
{
   *ht_push(mappings) = (HtExtent){pages->address, pages->address + pages->szB};
}

const HtAnonymous* ht_resident_regions_read(HtDivision* into)
{
   division = into;
   regions.n = mappings.n = next_mapping = anonymous.stretches.n = anonymous.resident.n = 0;
   const char* name = ht_memory_file_name("pagemap");
   if (!name || (page_map = ht_process_open(name)) < 0)
      return NULL;
   const bool is_read = (name = ht_memory_file_name("smaps")) && ht_proc_each_line(name, read_line);
   ht_mappings_each_open(add_mapping);
   for (Region* region = regions.at; is_read && region < regions.at + regions.n; region++) {
      if (region->part == HT_N_PARTS)
         cut_into_stretches(region);
      /* Of an anonymous region, nothing is left unless pages went away while it was read. */
      division->parts[region->part == HT_N_PARTS ? HT_PART_OTHER : region->part] +=
         region->resident_szB;
   }
   ht_close(&page_map);
   /* A program that ended meanwhile has left only a part of its regions. */
   return is_read && ht_memory_file_name("") ? &anonymous : NULL;
}
