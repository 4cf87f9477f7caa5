/* Reading an executable's headers, with system calls alone.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/common/obstacles.h"

#include "native/shared.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

enum { LINE_szB = 256, DEEPEST_SCRIPT = 5 }; /* as in the kernel */

static bool read_at(int fd, void* to, size_t szB, uint64_t offset)
{
   return ht_system(SYS_pread64, fd, to, szB, offset) == (long)szB;
}

static void read_text(int fd, char text[LINE_szB], uint64_t offset)
{
   const long length = ht_system(SYS_pread64, fd, text, LINE_szB - 1, offset);
   text[length > 0 ? length : 0] = '\0';
}

/* Opening a device or a pipe could have an effect, and the kernel runs neither. */
static int open_file(int folder, const char* path)
{
   struct stat file;
   if (ht_system(SYS_newfstatat, folder, path, &file, AT_EMPTY_PATH) < 0 || !S_ISREG(file.st_mode))
      return -1;
   if (!path[0])
      return (int)ht_system(SYS_fcntl, folder, F_DUPFD_CLOEXEC, 0);
   const long fd = ht_system(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
   return (int)(fd >= 0 ? fd : ht_system(SYS_openat, folder, path, O_PATH | O_CLOEXEC));
}

int ht_open_executable(int folder, const char* path)
{
   char line[LINE_szB];
   int fd = open_file(folder, path);
   for (int depth = 0; fd >= 0 && depth < DEEPEST_SCRIPT; depth++) {
      read_text(fd, line, 0);
      if (strncmp(line, "#!", 2) != 0)
         break;
      char* interpreter = line + 2 + strspn(line + 2, " \t");
      interpreter[strcspn(interpreter, " \t\n")] = '\0';
      ht_system(SYS_close, fd);
      fd = open_file(AT_FDCWD, interpreter);
   }
   return fd;
}

/* The loader then ignores LD_PRELOAD. */
static bool gains_rights(int fd)
{
   struct stat file;
   struct statfs disk;
   uid_t user, new_user, saved_user;
   gid_t group, new_group, saved_group;
   if (ht_system(SYS_fstat, fd, &file) < 0 ||
       ht_system(SYS_getresuid, &user, &new_user, &saved_user) < 0 ||
       ht_system(SYS_getresgid, &group, &new_group, &saved_group) < 0)
      return false;
   const bool heeds_bits = ht_system(SYS_prctl, PR_GET_NO_NEW_PRIVS) != 1 &&
                           !(ht_system(SYS_fstatfs, fd, &disk) == 0 && (disk.f_flags & ST_NOSUID));
   if (heeds_bits && (file.st_mode & S_ISUID))
      new_user = file.st_uid;
   if (heeds_bits && (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP))
      new_group = file.st_gid;
   return new_user != user || new_group != group ||
          (heeds_bits && user != 0 && ht_system(SYS_fgetxattr, fd, "security.capability") > 0);
}

/*--- Headers ---*/

typedef struct {
   int fd;
   Elf64_Ehdr header;
} File;

/* The first segment of this type, and for PT_LOAD the one at `address`; or one of zeros. */
static Elf64_Phdr segment_of(const File* file, uint32_t type, uint64_t address)
{
   Elf64_Phdr segment;
   for (size_t i = 0; i < file->header.e_phnum; i++)
      if (read_at(file->fd, &segment, sizeof segment, file->header.e_phoff + i * sizeof segment) &&
          segment.p_type == type &&
          (type != PT_LOAD || address - segment.p_vaddr < segment.p_filesz))
         return segment;
   return (Elf64_Phdr){0};
}

/* The value of the dynamic section's first entry with this tag, or 0. */
static uint64_t dynamic_value(const File* file, Elf64_Sxword tag)
{
   const Elf64_Phdr dynamic = segment_of(file, PT_DYNAMIC, 0);
   Elf64_Dyn entries[16];
   for (uint64_t at = 0; at < dynamic.p_filesz; at += sizeof entries) {
      const long szB =
         ht_system(SYS_pread64, file->fd, entries, sizeof entries, dynamic.p_offset + at);
      for (long i = 0; i < 16; i++) {
         if ((i + 1) * (long)sizeof *entries > szB || entries[i].d_tag == DT_NULL)
            return 0;
         if (entries[i].d_tag == tag)
            return entries[i].d_un.d_val;
      }
   }
   return 0;
}

/* These runtimes must be a program's first library, and fail behind a preloaded one. */
static bool needs_sanitizer(const File* file)
{
   char name[LINE_szB];
   const uint64_t names = dynamic_value(file, DT_STRTAB);
   const Elf64_Phdr segment = segment_of(file, PT_LOAD, names);
   read_text(file->fd, name,
             names - segment.p_vaddr + segment.p_offset + dynamic_value(file, DT_NEEDED));
   return strstr(name, "libasan.so") || strstr(name, "libtsan.so") ||
          strstr(name, "libclang_rt.asan") || strstr(name, "libclang_rt.tsan");
}

static HtObstacle obstacle_in_headers(int fd)
{
   File file = {.fd = fd};
   char loader[LINE_szB];
   if (!read_at(fd, &file.header, sizeof(Elf32_Ehdr), 0) ||
       memcmp(file.header.e_ident, ELFMAG, SELFMAG) != 0)
      return HT_NO_OBSTACLE;
   if (file.header.e_ident[EI_CLASS] != ELFCLASS64)
      return HT_IS_32_BIT;
   if (!read_at(fd, &file.header, sizeof file.header, 0))
      return HT_NO_OBSTACLE;
   const Elf64_Phdr interpreter = segment_of(&file, PT_INTERP, 0);
   /* The loader, run as a program, has no loader either, but it has a name as a library. */
   if (interpreter.p_type != PT_INTERP)
      return dynamic_value(&file, DT_SONAME) ? HT_NO_OBSTACLE : HT_IS_STATIC;
   read_text(fd, loader, interpreter.p_offset);
   return strstr(loader, "ld-musl") ? HT_USES_MUSL
          : needs_sanitizer(&file)  ? HT_HAS_SANITIZER
                                    : HT_NO_OBSTACLE;
}

HtObstacle ht_obstacle_in(int folder, const char* path)
{
   const int fd = ht_open_executable(folder, path);
   if (fd < 0)
      return HT_NO_OBSTACLE;
   const HtObstacle obstacle = obstacle_in_headers(fd)
                                  ?: gains_rights(fd) ? HT_GAINS_RIGHTS
                                                      : HT_NO_OBSTACLE;
   ht_system(SYS_close, fd);
   return obstacle;
}
