/* A path is first resolved with O_PATH, which starts no device and waits for no pipe. The file is
 * then opened through that descriptor, so it can't be swapped in between.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/collector/symbols/program_files.h"

#include "engine/host/symbols.h"
#include "engine/model/containers.h"
#include "native/collector/proc.h"
#include "native/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if __has_include(<linux/openat2.h>)
#include <linux/openat2.h>
#endif

enum { PROC_PATH_szB = 96, MOST_GROUPS = 256 };

typedef struct {
   uid_t uid;
   gid_t gid;
   int n_groups;
   gid_t groups[MOST_GROUPS];
} User;

static pid_t program;
static int inner_pid; /* in the program's own namespace */
/* Libraries that were loaded before a chroot have their debug files out here. */
static int first_root = -1;
static User user = {.uid = (uid_t)-2, .gid = (gid_t)-2}; /* as last seen; at first, nobody */

static void read_status(void)
{
   FILE* status = fdopen(ht_lwp_open(program, "status", O_RDONLY), "r");
   if (!status)
      return;
   char* line = NULL;
   for (size_t room = 0; getline(&line, &room, status) > 0;) {
      sscanf(line, "Uid: %*u %*u %*u %u", &user.uid);
      sscanf(line, "Gid: %*u %*u %*u %u", &user.gid);
      if (strncmp(line, "NSpid:", 6) == 0 && strrchr(line, '\t'))
         inner_pid = atoi(strrchr(line, '\t'));
      if (strncmp(line, "Groups:", 7) != 0)
         continue;
      user.n_groups = 0;
      for (int at = 7, n; user.n_groups < MOST_GROUPS &&
                          sscanf(line + at, "%u%n", &user.groups[user.n_groups], &n) == 1;
           at += n)
         user.n_groups++;
   }
   free(line);
   fclose(status);
}

/* For this thread's access to files only. Returns whose rights we had. */
static User take_rights(const User* next)
{
   User own = {0};
   if (geteuid() != 0)
      return own;
   own.n_groups = HT_MAX(getgroups(MOST_GROUPS, own.groups), 0);
   /* A user namespace may forbid this call; the groups are then the program's as well. libc's
    * setgroups would wait for the watcher to make it too. */
   ht_system(SYS_setgroups, next->n_groups, next->groups);
   own.gid = (gid_t)setfsgid(next->gid);
   own.uid = (uid_t)setfsuid(next->uid);
   return own;
}

static User take_programs_rights(void)
{
   if (geteuid() == 0)
      read_status();
   return take_rights(&user);
}

void ht_program_files_start(pid_t pid)
{
   inner_pid = program = pid;
   if (first_root < 0)
      first_root = ht_lwp_open(program, "root", O_PATH);
   if (first_root < 0)
      first_root = open("/", O_PATH | O_CLOEXEC);
   read_status();
}

/* Closes `place`. The files of /proc, some of which block, have no size. */
static int open_regular(int place)
{
   if (place < 0)
      return -1;
   struct stat status;
   int fd = -1;
   if (fstat(place, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
      char path[PROC_PATH_szB];
      snprintf(path, sizeof path, "/proc/self/fd/%d", place);
      fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
   }
   close(place);
   return fd;
}

/* Before Linux 5.6 an absolute link can lead out of the root, though not beyond the user's rights.
 */
static int resolve(int root, const char* path)
{
#if defined(RESOLVE_IN_ROOT) && defined(SYS_openat2)
   const struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                                .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
   const int place = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
   if (place >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN))
      return place;
#endif
   return openat(root, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
}

int ht_program_open_link(const char* name)
{
   const int place = ht_lwp_open(program, name, O_PATH);
   const User own = take_programs_rights();
   const int fd = open_regular(place);
   take_rights(&own);
   return fd;
}

/* The descriptor that a path names, or -1. */
static int descriptor_in(const char* path)
{
   int fd, end = 0;
   if (sscanf(path, "/proc/%*[^/]/fd/%9d%n", &fd, &end) != 1)
      sscanf(path, "/dev/fd/%9d%n", &fd, &end);
   return end > 0 && path[end] == '\0' ? fd : -1;
}

static char* link_target(const char* link)
{
   char target[PATH_MAX];
   const ssize_t length = readlink(link, target, sizeof target);
   return length > 0 ? strndup(target, (size_t)length) : NULL;
}

char* ht_path_of_descriptor(int fd)
{
   char link[PROC_PATH_szB];
   snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
   return link_target(link);
}

static int open_absolute(const char* path)
{
   const int root = ht_lwp_open(program, "root", O_PATH);
   const User own = take_programs_rights();
   int fd = root < 0 ? -1 : open_regular(resolve(root, path));
   if (fd < 0)
      fd = open_regular(resolve(first_root, path));
   take_rights(&own);
   if (root >= 0)
      close(root);
   return fd;
}

int ht_program_open(const char* path)
{
   char name[PROC_PATH_szB];
   const int descriptor = descriptor_in(path);
   if (descriptor >= 0) {
      snprintf(name, sizeof name, "fd/%d", descriptor);
      return ht_program_open_link(name);
   }
   if (path[0] == '/')
      return open_absolute(path);
   snprintf(name, sizeof name, "/proc/%d/cwd", (int)program);
   char *folder = link_target(name), *whole;
   int fd = -1;
   if (folder && asprintf(&whole, "%s/%s", folder, path) >= 0) {
      fd = open_absolute(whole);
      free(whole);
   }
   free(folder);
   return fd;
}

int ht_symbols_open_perf_map(void)
{
   char path[PROC_PATH_szB];
   snprintf(path, sizeof path, "/tmp/perf-%d.map", inner_pid);
   return open_absolute(path);
}

/*--- Mappings ---*/

enum { TIME_SHARE = 20, FREE_READING_NS = 50000000 };

static HtMaps mappings;

/* False if it is too soon, or the program has gone. The last list then stays. */
static bool reread_mappings(void)
{
   static int64_t paid_until_ns;
   const int64_t start_ns = (int64_t)ht_monotonic_ns();
   if (paid_until_ns - start_ns >= (int64_t)FREE_READING_NS * TIME_SHARE)
      return false;
   const HtMaps fresh = ht_maps_read(program);
   if (fresh.n == 0)
      return false;
   ht_maps_free(&mappings);
   mappings = fresh;
   const int64_t taken_ns = (int64_t)ht_monotonic_ns() - start_ns;
   paid_until_ns = HT_MAX(paid_until_ns, start_ns) + taken_ns * TIME_SHARE;
   return true;
}

HtMappingAnswer ht_program_mapping_at(uint64_t address, HtKernelRegion* mapping)
{
   const HtKernelRegion* found = ht_maps_at(&mappings, address);
   /* Generated code stays where it is, and has many addresses to ask about. */
   if (!found || !found->executable || found->name[0] == '/') {
      if (!reread_mappings())
         return HT_CANT_TELL;
      found = ht_maps_at(&mappings, address);
   }
   if (found)
      *mapping = *found;
   return found ? HT_MAPPED : HT_NOT_MAPPED;
}
