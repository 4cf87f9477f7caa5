/* We look for debug files ourselves, where gdb would, since libdwfl would open them with the
 * collector's rights and outside the program's root, and might ask a debuginfod server.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/elf_file.h"

#include "native/collector/symbols/inflate.h"
#include "native/collector/symbols/program_files.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

HtElfFile ht_elf_file(int fd)
{
   HtElfFile file = {.is_open = fd >= 0, .fd = fd};
   if (file.is_open)
      fstat(fd, &file.status);
   return file;
}

void ht_elf_file_end_reading(HtElfFile* file)
{
   elf_end(file->elf);
   file->elf = NULL;
   while (file->inflated.n > 0)
      free(file->inflated.at[--file->inflated.n]);
   ht_free(file->inflated.at);
   file->inflated = (__typeof__(file->inflated)){0};
}

void ht_elf_file_let_go(HtElfFile* file)
{
   if (file->elf)
      elf_cntl(file->elf, ELF_C_FDDONE);
   if (file->is_open)
      close(file->fd);
   file->is_open = false;
}

void ht_elf_file_close(HtElfFile* file)
{
   ht_elf_file_end_reading(file);
   ht_elf_file_let_go(file);
}

Elf* ht_elf_of(HtElfFile* file, bool copy)
{
   if (!file->elf && file->is_open && elf_version(EV_CURRENT) != EV_NONE) {
      file->elf = elf_begin(file->fd, copy ? ELF_C_READ : ELF_C_READ_MMAP_PRIVATE, NULL);
      if (elf_kind(file->elf) != ELF_K_ELF)
         ht_elf_file_close(file);
   }
   return file->elf;
}

static bool is_unused(const char* section)
{
   static const char* const unused[] = {".debug_loc", ".debug_mac", ".debug_pub", ".debug_aranges",
                                        ".debug_names"};
   for (size_t i = 0; i < HT_COUNT_OF(unused); i++)
      if (ht_starts_with(section, unused[i]))
         return true;
   return false;
}

/* libdw decompresses every section that it knows, unless that has no content. */
Dwarf* ht_dwarf_of(HtElfFile* file)
{
   Elf* elf = file->elf;
   size_t names;
   for (Elf_Scn* section = NULL;
        elf_getshdrstrndx(elf, &names) == 0 && (section = elf_nextscn(elf, section));) {
      GElf_Shdr header;
      const char* name =
         gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
      if (!name || header.sh_type != SHT_PROGBITS || !ht_starts_with(name, ".debug_"))
         continue;
      void* content;
      if (is_unused(name)) {
         header.sh_type = SHT_NOBITS;
         gelf_update_shdr(section, &header);
      } else if ((content = ht_inflate_section(elf, section))) {
         *ht_push(file->inflated) = content;
      }
   }
   return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

bool ht_elf_file_has_changed(const HtElfFile* file)
{
   struct stat now;
   return file->is_open && (fstat(file->fd, &now) != 0 || now.st_size != file->status.st_size ||
                            memcmp(&now.st_mtim, &file->status.st_mtim, sizeof now.st_mtim) != 0);
}

char* ht_build_id_text(const void* bytes, size_t szB)
{
   char* text = szB ? ht_alloc("ht.symbols.id", 2 * szB + 1) : NULL;
   for (size_t i = 0; i < szB; i++)
      sprintf(text + 2 * i, "%02x", ((const uint8_t*)bytes)[i]);
   return text;
}

bool ht_elf_has_build_id(Elf* elf, const char* id)
{
   if (!elf)
      return false;
   const void* bytes = NULL;
   const ssize_t szB = dwelf_elf_gnu_build_id(elf, &bytes);
   char* own = ht_build_id_text(bytes, szB > 0 ? (size_t)szB : 0);
   const bool same = own && id ? strcmp(own, id) == 0 : own == id;
   ht_free(own);
   return same;
}

/* What a debug file must have: the build ID, or without one the checksum. */
typedef struct {
   const char* id;
   uint32_t checksum;
   bool copy;
   ino_t not_inode; /* a link may name the object itself */
} Wanted;

static bool has_checksum(int fd, uint32_t checksum)
{
   static uint8_t buffer[1 << 16];
   uLong sum = crc32(0, NULL, 0);
   ssize_t n;
   for (off_t at = 0; (n = pread(fd, buffer, sizeof buffer, at)) > 0; at += n)
      sum = crc32(sum, buffer, (uInt)n);
   return sum == checksum;
}

static HT_PRINTF(3, 4) bool try_path(HtElfFile* file, Wanted wanted, const char* format, ...)
{
   char path[PATH_MAX];
   va_list arguments;
   va_start(arguments, format);
   const int length = vsnprintf(path, sizeof path, format, arguments);
   va_end(arguments);
   *file = ht_elf_file(length < (int)sizeof path ? ht_program_open(path) : -1);
   if (ht_elf_of(file, wanted.copy) && file->status.st_ino != wanted.not_inode &&
       (wanted.id ? ht_elf_has_build_id(file->elf, wanted.id)
                  : has_checksum(file->fd, wanted.checksum)))
      return true;
   ht_elf_file_close(file);
   return false;
}

static bool try_build_id(HtElfFile* file, Wanted wanted)
{
   return wanted.id &&
          try_path(file, wanted, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", wanted.id, wanted.id + 2);
}

static int folder_length(const char* path)
{
   const char* slash = strrchr(path, '/');
   return slash ? (int)(slash - path) : 0;
}

HtElfFile ht_find_debug_file(const HtElfFile* object, const char* path, const char* id, bool copy)
{
   HtElfFile file = {0};
   Wanted wanted = {.id = id, .copy = copy, .not_inode = object->elf ? object->status.st_ino : 0};
   if (try_build_id(&file, wanted) || !object->elf)
      return file;
   const char* link = dwelf_elf_gnu_debuglink(object->elf, &wanted.checksum);
   const int n = folder_length(path);
   if (link && !try_path(&file, wanted, "%.*s/%s", n, path, link) &&
       !try_path(&file, wanted, "%.*s/.debug/%s", n, path, link))
      try_path(&file, wanted, DEBUG_FOLDER "%.*s/%s", n, path, link);
   return file;
}

bool ht_find_shared_debug_file(Dwarf* dwarf, const HtElfFile* holder, bool copy, HtElfFile* file)
{
   const char* link;
   const void* bytes;
   const ssize_t szB = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &bytes);
   if (szB <= 0)
      return true;
   char *id = ht_build_id_text(bytes, (size_t)szB), *path = ht_path_of_descriptor(holder->fd);
   const Wanted wanted = {.id = id, .copy = copy};
   const int n = path && link[0] != '/' ? folder_length(path) : 0;
   const bool found =
      try_build_id(file, wanted) || try_path(file, wanted, "%.*s/%s", n, path ? path : "", link);
   ht_free(id);
   free(path);
   return found;
}
