/* Finding the build ID among an object's notes. It needs no host, so the agent uses it too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_ELF_NOTES_H
#define HT_BASE_ELF_NOTES_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
   const uint8_t* bytes;
   size_t szB; /* 0 if there is none */
} HtBuildId;

/* The arguments describe a PT_NOTE segment, all of which must be readable. */
static inline HtBuildId ht_build_id_among(const uint8_t* notes, size_t szB, size_t alignment)
{
   const uint64_t mask = alignment == 8 ? 7 : 3;
   for (uint64_t at = 0; at + sizeof(Elf32_Nhdr) <= szB;) {
      const Elf32_Nhdr* note = (const Elf32_Nhdr*)(notes + at);
      const char* owner = (const char*)(note + 1);
      const uint64_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
      if (content + note->n_descsz > szB)
         break;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" && owner[0] == 'G' &&
          owner[1] == 'N' && owner[2] == 'U')
         return (HtBuildId){notes + content, note->n_descsz};
      at = (content + note->n_descsz + mask) & ~mask;
   }
   return (HtBuildId){NULL, 0};
}

#endif
