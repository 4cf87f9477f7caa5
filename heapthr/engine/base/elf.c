/* Nothing that is read is trusted: a program can map any file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/elf.h"

#include "engine/base/elf_notes.h"
#include "engine/base/format.h"
#include "engine/host/memory.h"

#include <elf.h>

#if UINTPTR_MAX > UINT32_MAX
typedef Elf64_Ehdr FileHeader;
typedef Elf64_Phdr SegmentHeader;
#else
typedef Elf32_Ehdr FileHeader;
typedef Elf32_Phdr SegmentHeader;
#endif

/* false past the last one. */
static bool read_segment(uintptr_t header, size_t index, SegmentHeader* segment)
{
   FileHeader file;
   return ht_memory_read(&file, header, sizeof file) &&
          ht_memcmp(file.e_ident, ELFMAG, SELFMAG) == 0 && index < file.e_phnum &&
          ht_memory_read(segment, header + (uintptr_t)file.e_phoff + index * sizeof *segment,
                         sizeof *segment);
}

/* A linker puts the build ID among the first few notes. */
static bool build_id_among(uintptr_t notes, size_t szB, size_t alignment, char* digits)
{
   static uint64_t copy[512];
   szB = HT_MIN(szB, sizeof copy);
   if (!ht_memory_read(copy, notes, szB))
      return false;
   const HtBuildId id = ht_build_id_among((const uint8_t*)copy, szB, alignment);
   if (id.szB == 0 || id.szB > HT_LONGEST_BUILD_ID_szB)
      return false;
   for (size_t i = 0; i < id.szB; i++)
      ht_format_into(digits + 2 * i, 3, "%02x", id.bytes[i]);
   return true;
}

bool ht_elf_build_id(uintptr_t header, uintptr_t bias, char digits[HT_BUILD_ID_DIGITS_szB])
{
   SegmentHeader segment;
   for (size_t i = 0; read_segment(header, i, &segment); i++)
      if (segment.p_type == PT_NOTE &&
          build_id_among(segment.p_vaddr + bias, segment.p_filesz, segment.p_align, digits))
         return true;
   return false;
}

size_t ht_elf_tls_szB(uintptr_t header)
{
   SegmentHeader segment;
   for (size_t i = 0; read_segment(header, i, &segment); i++)
      if (segment.p_type == PT_TLS)
         return segment.p_memsz + segment.p_align;
   return 0;
}
