/* Nothing that is read is trusted: a program can map any file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/elf.h"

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

static bool build_id_among(uintptr_t notes, size_t szB, uint64_t alignment, char* digits)
{
   const uint64_t mask = alignment - 1;
   Elf32_Nhdr note;
   for (uint64_t at = 0;
        at + sizeof note <= szB && ht_memory_read(&note, notes + at, sizeof note);) {
      const uint64_t content = (at + sizeof note + note.n_namesz + mask) & ~mask;
      char name[sizeof "GNU"];
      uint8_t id[HT_LONGEST_BUILD_ID_szB];
      if (content + note.n_descsz > szB)
         break;
      if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof name && note.n_descsz > 0 &&
          note.n_descsz <= sizeof id &&
          ht_memory_read(name, notes + at + sizeof note, sizeof name) &&
          ht_memcmp(name, "GNU", sizeof name) == 0 &&
          ht_memory_read(id, notes + content, note.n_descsz)) {
         for (uint32_t i = 0; i < note.n_descsz; i++)
            ht_format_into(digits + 2 * i, 3, "%02x", id[i]);
         return true;
      }
      at = (content + note.n_descsz + mask) & ~mask;
   }
   return false;
}

bool ht_elf_build_id(uintptr_t header, uintptr_t bias, char digits[HT_BUILD_ID_DIGITS_szB])
{
   SegmentHeader segment;
   for (size_t i = 0; read_segment(header, i, &segment); i++)
      if (segment.p_type == PT_NOTE && build_id_among(segment.p_vaddr + bias, segment.p_filesz,
                                                      segment.p_align == 8 ? 8 : 4, digits))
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
