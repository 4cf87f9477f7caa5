/* A placement is an object at a range of addresses. An object gets one when a stack first has an
 * address in it. The placement outlives the unloading, until something else turns up there; only
 * that starts an epoch. So a library that is loaded again and again at one address costs nothing
 * more.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/loads.h"

#include "native/collector/symbols/elf_file.h"
#include "native/collector/symbols/program_files.h"
#include "native/stack_events.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LOADS = 1 << 16 };

typedef struct {
   uint64_t handle, bias;
   uint64_t start;      /* of its placement, or 0 */
   HtElfObject* object; /* NULL if its file couldn't be opened, and no stack has had it */
} Load;

typedef struct {
   uint64_t start, end, bias;
   HtElfObject* object;
   HtEpoch first_epoch, end_epoch;
   bool is_unloaded;
} Placement;

static HT_VECTOR(Load) loads;
static HT_VECTOR(Placement) placements; /* by address, and none overlaps another */
static HT_VECTOR(Placement) displaced;  /* by `end_epoch` */
static HtEpoch epoch_now;
static uint64_t version = 1;

/* The index of the first placement that ends above the address. */
static size_t placement_from(uint64_t address)
{
   size_t low = 0;
   for (size_t high = placements.n; low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (placements.at[middle].end <= address)
         low = middle + 1;
      else
         high = middle;
   }
   return low;
}

static Placement* placement_at(uint64_t address)
{
   const size_t i = placement_from(address);
   return i < placements.n && placements.at[i].start <= address ? &placements.at[i] : NULL;
}

static void displace(uint64_t start, uint64_t end)
{
   const size_t first = placement_from(start);
   size_t i = first;
   for (; i < placements.n && placements.at[i].start < end; i++) {
      placements.at[i].end_epoch = epoch_now + 1;
      *ht_push(displaced) = placements.at[i];
   }
   if (i == first)
      return;
   memmove(&placements.at[first], &placements.at[i], (placements.n - i) * sizeof *placements.at);
   placements.n -= i - first;
   epoch_now++;
   version++;
}

/* Whether an address that belonged to no object has been met in this epoch. */
static bool has_met_generated_code;

static void place(Placement placement)
{
   version++;
   Placement* old = placement_at(placement.start);
   if (old && old->object == placement.object && old->bias == placement.bias) {
      old->is_unloaded = false;
      return;
   }
   displace(placement.start, placement.end);
   epoch_now += has_met_generated_code;
   has_met_generated_code = false;
   placement.first_epoch = epoch_now;
   const size_t i = placement_from(placement.start);
   (void)ht_push(placements);
   memmove(&placements.at[i + 1], &placements.at[i], (placements.n - 1 - i) * sizeof placement);
   placements.at[i] = placement;
}

static HtObjectOffset offset_in(const Placement* placement, uint64_t address)
{
   return placement ? (HtObjectOffset){placement->object, (uintptr_t)(address - placement->bias)}
                    : (HtObjectOffset){NULL, address};
}

HtObjectOffset ht_loads_find_new(uint64_t address)
{
   const Placement* placement = placement_at(address);
   if (placement && !placement->is_unloaded)
      return offset_in(placement, address);
   if (placement)
      displace(address, address + 1);
   has_met_generated_code = true;
   return offset_in(NULL, address);
}

HtObjectOffset ht_loads_find(HtEpoch epoch, uint64_t address)
{
   const Placement* placement = placement_at(address);
   if (placement && placement->first_epoch <= epoch)
      return offset_in(placement, address);
   /* Each epoch's end displaces few placements, so those of this one are not far. */
   size_t low = 0;
   for (size_t high = displaced.n; low < high;) {
      const size_t middle = low + (high - low) / 2;
      if (displaced.at[middle].end_epoch <= epoch)
         low = middle + 1;
      else
         high = middle;
   }
   for (; low < displaced.n; low++) {
      placement = &displaced.at[low];
      if (placement->start <= address && address < placement->end)
         return offset_in(placement->first_epoch <= epoch ? placement : NULL, address);
   }
   return offset_in(NULL, address);
}

uint64_t ht_loads_version(void)
{
   return version;
}

HtEpoch ht_symbols_epoch(void)
{
   return epoch_now;
}

static Load* load_of(uint64_t handle)
{
   for (size_t i = loads.n; i-- > 0;)
      if (loads.at[i].handle == handle)
         return &loads.at[i];
   return NULL;
}

static bool is_loaded(const HtElfObject* object)
{
   for (size_t i = 0; i < loads.n; i++)
      if (loads.at[i].object == object)
         return true;
   return false;
}

void ht_loads_remove(uint64_t handle)
{
   Load* found = load_of(handle);
   if (!found)
      return;
   const Load load = *found;
   *found = loads.at[--loads.n];
   Placement* placement = placement_at(load.start);
   if (placement && placement->object == load.object) {
      placement->is_unloaded = true;
      version++;
   }
   if (load.object && !is_loaded(load.object))
      ht_object_unloaded(load.object);
}

/* The kernel's vdso has a name, but no path. */
static HtElfObject* open_by_name(const HtObjectEvent* event, const char* path)
{
   const int fd = event->is_program ? ht_program_open_link("exe") : -1;
   return ht_object_of_file(fd < 0 && strchr(path, '/') ? ht_program_open(path) : fd);
}

static HtElfObject* confirmed(HtElfObject* object, const char* build_id)
{
   return object && ht_object_confirm(object, build_id) ? object : NULL;
}

/* The file that the loader named is gone, or is another one. Only a privileged collector may follow
 * the links in map_files. */
static HtElfObject* open_by_mapping(const HtObjectEvent* event, const char* path, const char* id)
{
   HtKernelRegion mapping;
   if (ht_program_mapping_at(event->start, &mapping) != HT_MAPPED || mapping.name[0] != '/')
      return ht_object_without_file(path, id);
   char link[64];
   snprintf(link, sizeof link, "map_files/%" PRIxPTR "-%" PRIxPTR, mapping.start, mapping.end);
   HtElfObject* object = confirmed(ht_object_of_file(ht_program_open_link(link)), id);
   if (!object && (id || !mapping.deleted))
      object = confirmed(ht_object_of_file(ht_program_open(mapping.name)), id);
   return object ? object : ht_object_without_file(mapping.name, id);
}

/* Without a build ID, only the kernel can tell that a file was replaced before the recording began,
 * or that the program was started as an argument of the loader. */
static bool needs_kernel(const HtObjectEvent* event, const HtElfObject* object)
{
   return event->build_id_szB == 0 &&
          (event->is_program ? ht_kind_of_object(object) == HT_IN_LOADER : ht_process()->attached);
}

static void use(Load* load, const HtObjectEvent* event, const char* path)
{
   char* id =
      ht_build_id_text(event->build_id, HT_MIN(event->build_id_szB, sizeof event->build_id));
   if (!load->object || needs_kernel(event, load->object) || !confirmed(load->object, id))
      load->object = open_by_mapping(event, path, id);
   ht_free(id);
   load->start = event->start;
   place((Placement){
      .start = event->start, .end = event->end, .bias = event->bias, .object = load->object});
}

void ht_loads_add(uint64_t handle, const void* payload, size_t szB)
{
   const size_t head_szB = offsetof(HtObjectEvent, path);
   if (szB < head_szB)
      return;
   HtObjectEvent event;
   memcpy(&event, payload, head_szB);
   Load* load = load_of(handle);
   if (load && load->bias != event.bias) {
      ht_loads_remove(handle);
      load = NULL;
   }
   if (!load && loads.n == MOST_LOADS)
      return;
   char* path = strndup((const char*)payload + head_szB, szB - head_szB);
   if (!load) {
      load = ht_push(loads);
      *load = (Load){.handle = handle, .bias = event.bias, .object = open_by_name(&event, path)};
   }
   if (event.start < event.end)
      use(load, &event, path);
   free(path);
}

size_t ht_load_count(void)
{
   return loads.n;
}

HtElfObject* ht_loaded_object(size_t i, uint64_t* bias)
{
   *bias = loads.at[i].bias;
   return loads.at[i].object;
}
