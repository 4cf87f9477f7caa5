/* The core starts a new epoch whenever it loads an object. The build ID is then read from the
 * object's own mapping, which needs neither its file nor a descriptor.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "tool/host/objects.h"

#include "engine/base/descriptors.h"
#include "engine/base/elf.h"
#include "engine/frames/objects.h"
#include "tool/compat.h"
#include "tool/host/reloads.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_options.h"

/* One loading of an object. The core reuses the memory of a DebugInfo that it has discarded. */
typedef struct {
   const DebugInfo* info;
   Addr text;
   PtrdiffT bias;
   HtObjectId object;
   Bool is_discarded;
} Load;

static HT_VECTOR(Load) loads;
static HtIndex loads_by_info;

/* Where the start of the file is mapped that `segment` maps a later part of, or 0. */
static Addr header_before(const NSegment* segment)
{
   const ULong inode = segment->ino;
   while (segment && (segment->kind != SkFileC || segment->ino == inode)) {
      if (segment->kind == SkFileC && segment->offset == 0 && segment->hasR)
         return segment->start;
      segment = segment->start ? VG_(am_find_nsegment)(segment->start - 1) : NULL;
   }
   return 0;
}

/* The file's digest. Where there is no `path` to read, each loading is a version of its own. */
static uint64_t version_of(const HChar* path)
{
   static uint64_t n_unread;
   int fd = path ? ht_open(VKI_AT_FDCWD, path, VKI_O_RDONLY, 0) : -1;
   const uint64_t digest = fd >= 0 ? ht_file_digest(fd) : 0;
   ht_close(&fd);
   return digest ?: ++n_unread;
}

/* The next call overwrites the build ID. */
static HtObjectFile examine(const DebugInfo* info)
{
   const HChar* path = VG_(DebugInfo_get_filename)(info);
   HtObjectFile object = {.path = path};
   const Addr text = VG_(DebugInfo_get_text_avma)(info);
   const NSegment* segment = VG_(am_find_nsegment)(text);
   if (!segment || segment->kind != SkFileC ||
       VG_(find_DebugInfo)(VG_(current_DiEpoch)(), text) != info)
      return object;

   HtFileStatus status;
   if (ht_stat(path, &status) == 0 && status.inode == segment->ino)
      object.mtime_s = status.mtime_s;
   static char digits[HT_BUILD_ID_DIGITS_szB];
   if (ht_elf_build_id(header_before(segment), VG_(DebugInfo_get_text_bias)(info), digits))
      object.build_id = digits;
   /* A library that is loaded only once isn't read. */
   if (!object.build_id && ht_object_is_known(object))
      object.version = version_of(object.mtime_s ? path : NULL);
   return object;
}

static Load load_of(const DebugInfo* info)
{
   const Load load = {info, VG_(DebugInfo_get_text_avma)(info), VG_(DebugInfo_get_text_bias)(info),
                      ht_object_of(examine(info)), False};
   ht_reloads_loaded(load.object, load.text, VG_(DebugInfo_get_text_size)(info));
   return load;
}

static HtObjectId object_of(const DebugInfo* info)
{
   const Addr text = VG_(DebugInfo_get_text_avma)(info);
   const uint32_t hash = ht_hash((Addr)info, text);
   for (HtProbe probe = ht_index_probe(&loads_by_info, hash); ht_index_next(&probe);) {
      Load* load = &loads.at[probe.number];
      if (load->info != info || load->text != text)
         continue;
      if (load->is_discarded)
         *load = load_of(info);
      return load->object;
   }
   const Load load = load_of(info);
   ht_index_add(&loads_by_info, hash, (uint32_t)loads.n);
   *ht_push(loads) = load;
   return load.object;
}

void ht_objects_unmapping(Addr start, SizeT szB)
{
   if (!ht_reloads_unmapping(start, szB))
      return;
   for (Load* load = loads.at; load < loads.at + loads.n; load++)
      if (!load->is_discarded && load->text - start < szB)
         load->is_discarded = VG_(find_DebugInfo)(VG_(current_DiEpoch)(), load->text) == load->info;
}

void ht_objects_notice(void)
{
   static UInt noticed_epoch;
   ht_reloads_after_syscall();
   if (HT_LIKELY(VG_(current_DiEpoch)().n == noticed_epoch))
      return;
   noticed_epoch = VG_(current_DiEpoch)().n;

   /* Examining an object may reorder the core's list. */
   static HT_VECTOR(const DebugInfo*) infos;
   infos.n = 0;
   for (const DebugInfo* info = VG_(next_DebugInfo)(NULL); info; info = VG_(next_DebugInfo)(info))
      if (VG_(DebugInfo_get_text_size)(info) > 0)
         *ht_push(infos) = info;
   for (size_t i = 0; i < infos.n; i++) {
      const NSegment* segment = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(infos.at[i]));
      if (segment && segment->kind == SkFileC)
         object_of(infos.at[i]);
   }
}

static HtLocation location_in(HtObjectId id, Addr offset)
{
   const HtObject* object = ht_object(id);
   return (HtLocation){
      {ht_text(object->path), ht_text(object->build_id), object->mtime_s, object->version}, offset};
}

/* The core knows an object by its .text alone, but code can lie in other sections. */
static HtLocation location_by_mapping(Addr ip)
{
   const NSegment* segment = VG_(am_find_nsegment)(ip);
   for (size_t i = loads.n; segment && segment->kind == SkFileC && i-- > 0;)
      if (loads.at[i].text >= segment->start && loads.at[i].text <= segment->end)
         return location_in(loads.at[i].object, ip - loads.at[i].bias);
   return (HtLocation){.offset = ip};
}

HtLocation ht_symbols_locate(HtEpoch epoch, uintptr_t ip)
{
   const DebugInfo* info = VG_(find_DebugInfo)(ht_naming_epoch(epoch, ip), ip);
   if (!info)
      return epoch == ht_symbols_epoch() ? location_by_mapping(ip) : (HtLocation){.offset = ip};
   return location_in(object_of(info), ip - VG_(DebugInfo_get_text_bias)(info));
}

void ht_symbols_each_object(void (*visit)(const char* path, uintptr_t load_bias,
                                          uintptr_t bss_start, size_t bss_szB))
{
   for (const DebugInfo* info = VG_(next_DebugInfo)(NULL); info; info = VG_(next_DebugInfo)(info)) {
      const HChar* path = VG_(DebugInfo_get_filename)(info);
      const NSegment* text = VG_(am_find_nsegment)(VG_(DebugInfo_get_text_avma)(info));
      const HChar* mapped = text && text->kind == SkFileC ? VG_(am_get_filename)(text) : NULL;
      if (mapped && VG_STREQ(mapped, path)) /* or it was unloaded, or is the tool */
         visit(path, VG_(DebugInfo_get_text_bias)(info), VG_(DebugInfo_get_bss_avma)(info),
               VG_(DebugInfo_get_bss_size)(info));
   }
}
