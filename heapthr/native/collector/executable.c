/* Looking into executables, with libelf.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/executable.h"

#include "engine/base/format.h"
#include "engine/model/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool can_run(const char* path)
{
   struct stat file;
   if (stat(path, &file) != 0)
      return false;
   errno = EACCES;
   return S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

char* ht_executable_find(const char* command)
{
   if (strchr(command, '/'))
      return can_run(command) ? ht_format("%s", command) : NULL;
   int error = ENOENT;
   for (const char* folder = getenv("PATH") ?: "/bin:/usr/bin";; folder++) {
      const int length = (int)strcspn(folder, ":");
      char* path = ht_format("%.*s%s%s", length, folder, length ? "/" : "./", command);
      if (can_run(path))
         return path;
      error = errno == EACCES ? errno : error;
      ht_free(path);
      folder += length;
      if (!*folder)
         break;
   }
   errno = error;
   return NULL;
}

/*--- Opening ---*/

typedef struct {
   int fd;
   Elf* elf; /* NULL if it is no ELF file */
} File;

/* Follows #! lines, as deep as the kernel does. */
static File open_program(const char* path)
{
   char line[256];
   int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
   for (int depth = 0; fd >= 0 && depth < 5; depth++) {
      const ssize_t length = pread(fd, line, sizeof line - 1, 0);
      if (length < 2 || memcmp(line, "#!", 2) != 0)
         break;
      line[length] = '\0';
      char* interpreter = line + 2 + strspn(line + 2, " \t");
      interpreter[strcspn(interpreter, " \t\n")] = '\0';
      close(fd);
      fd = open(interpreter, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
   }
   elf_version(EV_CURRENT);
   Elf* elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
   if (elf && elf_kind(elf) != ELF_K_ELF) {
      elf_end(elf);
      elf = NULL;
   }
   return (File){fd, elf};
}

static void close_program(File file)
{
   elf_end(file.elf);
   if (file.fd >= 0)
      close(file.fd);
}

/*--- Obstacles ---*/

static bool read_loader(File file, char* path, size_t room)
{
   GElf_Phdr header;
   for (int i = 0; gelf_getphdr(file.elf, i, &header); i++) {
      if (header.p_type == PT_INTERP) {
         const ssize_t length = pread(file.fd, path, room - 1, (off_t)header.p_offset);
         path[HT_MAX(length, 0)] = '\0';
         return true;
      }
   }
   return false;
}

/* The loader then ignores LD_PRELOAD. */
static bool gains_rights(int fd)
{
   struct stat file;
   struct statvfs disk;
   if (fstat(fd, &file) != 0 || (fstatvfs(fd, &disk) == 0 && (disk.f_flag & ST_NOSUID)))
      return false;
   return ((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
          ((file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP) && file.st_gid != getgid()) ||
          (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

static const char* obstacle_in(File file, const char* path)
{
   char loader[256];
   if (gelf_getclass(file.elf) != ELFCLASS64)
      return "is a 32-bit program, and the native recorder is for 64-bit ones. Run it without "
             "--native, under Valgrind.";
   if (gains_rights(file.fd))
      return "gains rights when it starts (setuid, setgid or capabilities), so no library can be "
             "preloaded into it. Run heapthr as the user that it becomes, or run a plain copy.";
   /* The loader, run as a program, has no loader of its own either. */
   if (!read_loader(file, loader, sizeof loader))
      return strstr(path, "/ld-linux") || strstr(path, "/ld.so")
                ? NULL
                : "is statically linked, so no library can wrap its malloc. Link it dynamically, "
                  "or run it without --native and with --pages-as-heap=yes.";
   if (strstr(loader, "ld-musl"))
      return "uses musl, and the native recorder needs glibc. Run it without --native, under "
             "Valgrind.";
   return NULL;
}

const char* ht_executable_obstacle(const char* path)
{
   const File file = open_program(path);
   const char* obstacle = file.elf ? obstacle_in(file, path) : NULL;
   close_program(file);
   return obstacle;
}

/*--- Allocators ---*/

/* Rust's jemalloc has a prefix. A program's own malloc that calls libc's is seen through that. */
static const char* own_allocator_in(Elf* elf)
{
   static const char* const entries[] = {"malloc", "je_malloc", "_rjem_malloc", "tc_malloc"};
   const char* found = NULL;
   bool calls_libc = false;
   for (Elf_Scn* section = NULL; (section = elf_nextscn(elf, section));) {
      GElf_Shdr header;
      GElf_Sym symbol;
      if (!gelf_getshdr(section, &header) ||
          (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
         continue;
      Elf_Data* symbols = elf_getdata(section, NULL);
      for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
         const bool is_defined = symbol.st_shndx != SHN_UNDEF;
         const char* name = GELF_ST_TYPE(symbol.st_info) == STT_FUNC
                               ? elf_strptr(elf, header.sh_link, symbol.st_name)
                               : NULL;
         calls_libc |= name && !is_defined && ht_streq(name, "__libc_malloc");
         for (size_t k = 0; name && is_defined && !found && k < HT_COUNT_OF(entries); k++)
            found = ht_streq(name, entries[k]) ? entries[k] : NULL;
      }
   }
   return calls_libc ? NULL : found;
}

void ht_executable_note_allocator(const char* path)
{
   const File file = open_program(path);
   const char* entry = file.elf ? own_allocator_in(file.elf) : NULL;
   close_program(file);
   if (!entry)
      return;
   char* text =
      ht_format("The program has an allocator linked into it (it defines %s), whose blocks "
                "the native recorder can't see. Link the allocator as a shared library, "
                "or start the program under the Valgrind recorder.",
                entry);
   ht_note_set("bypass", text);
   ht_free(text);
}
