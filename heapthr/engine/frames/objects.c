/* The core starts a new epoch whenever it loads an object. The build ID is then read from the
 * object's own mapping, which needs neither its file nor a descriptor.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/objects.h"

#include "tool/compat.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"

#include <elf.h>

#if VG_WORDSIZE == 8
typedef Elf64_Ehdr FileHeader;
typedef Elf64_Phdr SegmentHeader;
#else
typedef Elf32_Ehdr FileHeader;
typedef Elf32_Phdr SegmentHeader;
#endif

enum { LONGEST_BUILD_ID_szB = 64 };

/* One loading of an object. Without --keep-debuginfo, the core reuses a DebugInfo's memory. */
typedef struct {
   const DebugInfo* info;
   Addr text;
   PtrdiffT bias;
   uint32_t object;
} Load;

static HT_VECTOR(HtObject) objects;
static HT_VECTOR(Load) loads;
static HtIndex loads_by_info;

static Bool is_readable(Addr start, SizeT szB)
{
   return VG_(am_is_valid_for_client)(start, szB, VKI_PROT_READ);
}

/* The header of the file that `segment` maps a later part of, or NULL. */
static const FileHeader* header_before(const NSegment* segment)
{
   const ULong inode = segment->ino;
   while (segment && (segment->kind != SkFileC || segment->ino == inode)) {
      const FileHeader* header = (const FileHeader*)segment->start;
      if (segment->kind == SkFileC && segment->offset == 0 &&
          is_readable(segment->start, sizeof *header))
         return VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG) == 0 ? header : NULL;
      segment = segment->start ? VG_(am_find_nsegment)(segment->start - 1) : NULL;
   }
   return NULL;
}

static HtText build_id_among(Addr notes, SizeT szB, SizeT alignment)
{
   for (ULong at = 0; at + sizeof(Elf32_Nhdr) <= szB;) {
      const Elf32_Nhdr* note = (const Elf32_Nhdr*)(notes + (Addr)at);
      const ULong mask = alignment - 1;
      const ULong content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
      if (content + note->n_descsz > szB)
         break;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && note->n_descsz > 0 &&
          note->n_descsz <= LONGEST_BUILD_ID_szB && VG_(memcmp)(note + 1, "GNU", 4) == 0) {
         HChar digits[2 * LONGEST_BUILD_ID_szB + 1];
         for (UInt i = 0; i < note->n_descsz; i++)
            VG_(sprintf)(digits + 2 * i, "%02x", ((const UChar*)notes)[content + i]);
         return ht_text_of(digits);
      }
      at = (content + note->n_descsz + mask) & ~mask;
   }
   return 0;
}

static HtText build_id_of(const FileHeader* header, PtrdiffT bias)
{
   const SegmentHeader* segments = (const SegmentHeader*)((Addr)header + header->e_phoff);
   if (!is_readable((Addr)segments, header->e_phnum * sizeof *segments))
      return 0;
   HtText id = 0;
   for (const SegmentHeader* each = segments; each < segments + header->e_phnum && !id; each++)
      if (each->p_type == PT_NOTE && is_readable(each->p_vaddr + bias, each->p_filesz))
         id = build_id_among(each->p_vaddr + bias, each->p_filesz, each->p_align == 8 ? 8 : 4);
   return id;
}

static Bool is_runtime(const HChar* name)
{
   static const HChar* const prefixes[] = {"libc.so", "libc-", "ld-", "libstdc++.", "libc++."};
   for (UInt i = 0; i < HT_COUNT_OF(prefixes); i++)
      if (VG_STREQN(VG_(strlen)(prefixes[i]), name, prefixes[i]))
         return True;
   return False;
}

static HtObject examine(const DebugInfo* info)
{
   const HChar* path = VG_(DebugInfo_get_filename)(info);
   HtObject object = {.path = ht_text_of(path), .is_runtime = is_runtime(VG_(basename)(path))};
   const Addr text = VG_(DebugInfo_get_text_avma)(info);
   const NSegment* segment = VG_(am_find_nsegment)(text);
   if (!segment || segment->kind != SkFileC ||
       VG_(find_DebugInfo)(VG_(current_DiEpoch)(), text) != info)
      return object;

   struct vg_stat status;
   if (!sr_isError(VG_(stat)(path, &status)) && status.ino == segment->ino)
      object.mtime_s = status.mtime;
   const FileHeader* header = header_before(segment);
   if (header)
      object.build_id = build_id_of(header, VG_(DebugInfo_get_text_bias)(info));
   return object;
}

static uint32_t number_of(HtObject object)
{
   for (uint32_t i = 0; i < objects.n; i++)
      if (objects.at[i].path == object.path && objects.at[i].build_id == object.build_id &&
          objects.at[i].mtime_s == object.mtime_s)
         return i;
   *ht_push(objects) = object;
   return (uint32_t)objects.n - 1;
}

static uint32_t object_of(const DebugInfo* info)
{
   const Addr text = VG_(DebugInfo_get_text_avma)(info);
   const uint32_t hash = ht_hash((Addr)info, text);
   for (HtProbe probe = ht_index_probe(&loads_by_info, hash); ht_index_next(&probe);) {
      const Load* load = &loads.at[probe.number];
      if (load->info == info && load->text == text &&
          (VG_(clo_keep_debuginfo) ||
           VG_STREQ(ht_text(objects.at[load->object].path), VG_(DebugInfo_get_filename)(info))))
         return load->object;
   }
   const uint32_t object = number_of(examine(info));
   ht_index_add(&loads_by_info, hash, (uint32_t)loads.n);
   *ht_push(loads) = (Load){info, text, VG_(DebugInfo_get_text_bias)(info), object};
   return object;
}

void ht_objects_notice(void)
{
   static UInt noticed_epoch;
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

/* The core knows an object by its .text alone, but code can lie in other sections. */
static HtOffset offset_by_mapping(Addr ip)
{
   const NSegment* segment = VG_(am_find_nsegment)(ip);
   for (size_t i = loads.n; segment && segment->kind == SkFileC && i-- > 0;)
      if (loads.at[i].text >= segment->start && loads.at[i].text <= segment->end)
         return (HtOffset){loads.at[i].object, ip - loads.at[i].bias};
   return (HtOffset){HT_NONE, ip};
}

HtOffset ht_offset_of(DiEpoch epoch, Addr ip)
{
   const DebugInfo* info = VG_(find_DebugInfo)(epoch, ip);
   if (!info)
      return epoch.n == VG_(current_DiEpoch)().n ? offset_by_mapping(ip) : (HtOffset){HT_NONE, ip};
   return (HtOffset){object_of(info), ip - VG_(DebugInfo_get_text_bias)(info)};
}

uint32_t ht_object_at_path(HtText path)
{
   for (uint32_t i = (uint32_t)objects.n; i-- > 0;)
      if (objects.at[i].path == path)
         return i;
   return number_of((HtObject){.path = path});
}

uint32_t ht_object_count(void)
{
   return (uint32_t)objects.n;
}

const HtObject* ht_object(uint32_t object)
{
   return &objects.at[object];
}
