/* libelf keeps two descriptors of a section's content, the raw one and the converted one. libdw
 * reads one or the other, by its version, so both are changed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/inflate.h"

#if defined(HT_HAVE_LIBDEFLATE)

#include <gelf.h>
#include <libdeflate.h>
#include <stdlib.h>

/* No deflate stream expands by more. */
enum { HIGHEST_RATIO = 1032 };

static void* inflated(const char* stream, size_t stream_szB, size_t szB)
{
   struct libdeflate_decompressor* inflater = libdeflate_alloc_decompressor();
   void* content = inflater && szB / HIGHEST_RATIO <= stream_szB ? malloc(szB) : NULL;
   if (content && libdeflate_zlib_decompress(inflater, stream, stream_szB, content, szB, NULL) !=
                     LIBDEFLATE_SUCCESS) {
      free(content);
      content = NULL;
   }
   libdeflate_free_decompressor(inflater);
   return content;
}

void* ht_inflate_section(Elf* elf, Elf_Scn* section)
{
   GElf_Shdr header;
   GElf_Chdr packing;
   if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packing) ||
       packing.ch_type != ELFCOMPRESS_ZLIB)
      return NULL;
   const size_t packing_szB = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
   Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
   void* content =
      raw && converted && raw->d_size > packing_szB
         ? inflated((char*)raw->d_buf + packing_szB, raw->d_size - packing_szB, packing.ch_size)
         : NULL;
   if (!content)
      return NULL;
   raw->d_buf = converted->d_buf = content;
   raw->d_size = converted->d_size = header.sh_size = packing.ch_size;
   raw->d_type = converted->d_type = ELF_T_BYTE;
   header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
   gelf_update_shdr(section, &header);
   return content;
}

#else

void* ht_inflate_section(Elf* elf, Elf_Scn* section)
{
   return NULL;
}

#endif
