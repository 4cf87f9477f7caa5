/* A tool contains the core that it was linked with, but takes the launcher, the core's preload,
 * the suppressions and vgdb from whichever Valgrind is installed now. That Valgrind's version is
 * read from its smallest tool, which stands in the same folder as ours.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "tool/hooks/installation.h"

#include "pub_tool_basics.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_vki.h"

#if defined(VGA_amd64)
#define PLATFORM "amd64-linux"
#elif defined(VGA_x86)
#define PLATFORM "x86-linux"
#elif defined(VGA_arm64)
#define PLATFORM "arm64-linux"
#else
#error "heapthr is for amd64, x86 and arm64"
#endif

#define REBUILD "Rebuild and reinstall heapthr: ./configure && make && make install"

/* Every core holds these words, followed by its version and a space. */
static const HChar greeting[] = "Welcome to Valgrind version ";

enum { VERSION_szB = 32 };

#define refuse(format, ...) (VG_(printf)("heapthr: " format "\n", __VA_ARGS__), VG_(exit)(1))

/* The path of one of this platform's files, valid until the next call. */
static const HChar* installed(const HChar* name, const HChar* suffix)
{
   static HChar path[VKI_PATH_MAX];
   VG_(snprintf)(path, sizeof path, "%s/%s-%s%s", VG_(libdir), name, PLATFORM, suffix);
   return path;
}

static Bool is_readable(const HChar* path)
{
   Int fd = VG_(fd_open)(path, VKI_O_RDONLY, 0);
   if (fd >= 0)
      VG_(close)(fd);
   return fd >= 0;
}

/* Leaves the file just after the greeting, if it has one. */
static Bool skip_greeting(Int fd)
{
   HChar chunk[16384];
   SizeT matched = 0;
   for (Int szB; (szB = VG_(read)(fd, chunk, sizeof chunk)) > 0;) {
      for (Int i = 0; i < szB; i++) {
         /* The greeting's first letter occurs in it once, so a mismatch can only start it anew. */
         matched = chunk[i] == greeting[matched] ? matched + 1 : chunk[i] == greeting[0];
         if (matched == sizeof greeting - 1)
            return VG_(lseek)(fd, i + 1 - szB, VKI_SEEK_CUR) >= 0;
      }
   }
   return False;
}

/* False if it can't be told, as where a distribution packs each tool apart. */
static Bool read_installed_version(HChar version[VERSION_szB])
{
   Int fd = VG_(fd_open)(installed("none", ""), VKI_O_RDONLY, 0);
   if (fd < 0)
      return False;
   Bool found = skip_greeting(fd) && VG_(read)(fd, version, VERSION_szB) == VERSION_szB;
   VG_(close)(fd);
   if (found) {
      version[VERSION_szB - 1] = '\0';
      version[VG_(strcspn)(version, " ")] = '\0';
   }
   return found;
}

void ht_installation_check(void)
{
   HChar version[VERSION_szB];
   if (read_installed_version(version) && VG_(strcmp)(version, HT_VALGRIND_VERSION) != 0)
      refuse("built for Valgrind %s, but the installed Valgrind is now %s.\n" REBUILD,
             HT_VALGRIND_VERSION, version);

   const HChar* preload = installed("vgpreload_core", ".so");
   if (!is_readable(preload))
      refuse("can't read %s: Valgrind has moved or changed since heapthr was built.\n" REBUILD,
             preload);

   preload = installed("vgpreload_heapthr", ".so");
   if (!is_readable(preload))
      refuse("can't read %s, without which no allocation is seen.\n"
             "Reinstall heapthr: make install",
             preload);

   if (VG_(strpbrk)(VG_(libdir), " :") != NULL)
      refuse("can't preload from '%s', since LD_PRELOAD can't hold a space or a colon.\n"
             "Run heapthr, which works around that, in place of valgrind --tool=heapthr.",
             VG_(libdir));
}
