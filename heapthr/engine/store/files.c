/* A profile is written to a file with no name, so that a kill leaves nothing behind. It then gets a
 * hidden name, and at once the real one. Where that can't be done, it has the hidden name from the
 * start.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/files.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/frames/frames.h"
#include "engine/host/process.h"

enum {
   MAY_WRITE = 2, /* W_OK */
   MOST_LINKS = 40,
   FILE_MODE = 0644
};

/* A name in a folder: `prefix` and then the name, relative to `fd`. */
typedef struct {
   int fd;
   char* prefix; /* ends with a slash */
   char* path;
} Place;

/* The profile's folder, as ht_file_prepare found it. */
static struct {
   int fd;
   char *prefix, *given, *resolved;
   HtFileStatus root;
} held = {.fd = -1};

static struct {
   int fd;
   uint64_t room_szB;
} target;

static char* prefix_of(const char* path)
{
   char* prefix = ht_copy_string(path);
   prefix[ht_last_component(path) - path] = '\0';
   return prefix;
}

/* Follows the links in a path's last component, as far as /proc. The caller frees the result. */
static char* resolve(const char* start)
{
   char* path = ht_copy_string(start);
   for (uint32_t i = 0;
        i < MOST_LINKS && !ht_starts_with(path, "/proc/") && !ht_starts_with(path, "/dev/fd/");
        i++) {
      char link[PATH_MAX];
      const long length = ht_call(__NR_readlinkat, AT_FDCWD, path, link, sizeof link - 1);
      if (length <= 0)
         break;
      link[length] = '\0';
      char* prefix = prefix_of(path);
      ht_free(path);
      path = ht_format("%s%s", link[0] == '/' ? "" : prefix, link);
      ht_free(prefix);
   }
   return path;
}

static bool root_has_changed(void)
{
   HtFileStatus root;
   return held.fd >= 0 && ht_stat("/", &root) == 0 &&
          (root.inode != held.root.inode || root.device != held.root.device);
}

/* A folder that was removed or renamed, and then made anew, is meant by its name. One that another
 * file system now covers, as a private /tmp does, is not. */
static bool name_leads_to_folder(void)
{
   HtFileStatus named, open;
   return ht_stat(held.prefix, &named) == 0 &&
          (ht_fstat(held.fd, &open) != 0 || open.nlink == 0 || open.device == named.device);
}

static Place place_of(const char* given)
{
   const bool is_jailed = root_has_changed();
   char* path = !is_jailed ? resolve(given)
                           : ht_copy_string(ht_streq(given, held.given) ? held.resolved : given);
   char* prefix = prefix_of(path);
   if (held.fd < 0 || !ht_streq(prefix, held.prefix) || (!is_jailed && name_leads_to_folder()))
      return (Place){AT_FDCWD, prefix, path};
   const Place place = {held.fd, ht_copy_string("./"), ht_copy_string(ht_last_component(path))};
   ht_free(prefix);
   ht_free(path);
   return place;
}

static void release(Place place)
{
   ht_free(place.prefix);
   ht_free(place.path);
}

/* A write to a closed pipe leaves a SIGPIPE pending, which is not the program's. */
static void withdraw_sigpipe(void)
{
   const uint64_t set = 1 << (SIGPIPE - 1);
   const long at_once[2] = {0, 0};
   ht_call(__NR_rt_sigtimedwait, &set, NULL, at_once, sizeof set);
}

static int drain_to_target(const char* bytes, size_t szB)
{
   if (szB > target.room_szB)
      return EFBIG;
   target.room_szB -= szB;
   while (szB > 0) {
      const long written = ht_call(__NR_write, target.fd, bytes, szB);
      if (written == -EPIPE)
         withdraw_sigpipe();
      if (written <= 0)
         return written < 0 ? -written : EIO;
      bytes += written;
      szB -= written;
   }
   return 0;
}

/* To pass the limit on a file's size would raise SIGXFSZ. */
static uint64_t size_limit(void)
{
   uint64_t soft_and_hard[2] = {UINT64_MAX, UINT64_MAX};
   ht_call(__NR_prlimit64, 0, RLIMIT_FSIZE, NULL, soft_and_hard);
   return soft_and_hard[0];
}

int ht_file_append(int fd, HtContent content)
{
   HtFileStatus status;
   target.fd = fd;
   target.room_szB = ~0ull;
   if (ht_fstat(fd, &status) == 0 && S_ISREG(status.mode))
      target.room_szB = size_limit() - HT_MIN(size_limit(), status.size);
   return content(drain_to_target);
}

/* Leaves the content under the hidden name, or nothing there. */
static int write_hidden(Place place, const char* hidden, HtContent content)
{
   ht_call(__NR_unlinkat, place.fd, hidden, 0);
   int fd = ht_open(place.fd, place.prefix, O_TMPFILE | O_WRONLY, FILE_MODE);
   if (fd >= 0) {
      char link[40];
      ht_format_into(link, sizeof link, "/proc/thread-self/fd/%d", fd);
      const bool can_link = ht_call(__NR_faccessat, AT_FDCWD, link, 0) == 0;
      const int error = can_link ? ht_file_append(fd, content) : 0;
      const bool linked =
         can_link && !error &&
         ht_call(__NR_linkat, AT_FDCWD, link, place.fd, hidden, AT_SYMLINK_FOLLOW) == 0;
      ht_close(&fd);
      if (error || linked)
         return error;
   }

   fd = ht_open(place.fd, hidden, O_CREAT | O_EXCL | O_WRONLY, FILE_MODE);
   if (fd < 0)
      return -fd;
   const int error = ht_file_append(fd, content);
   /* A network file system may report a full disk only now. */
   const int late_error = -ht_call(__NR_close, fd);
   if (error || late_error)
      ht_call(__NR_unlinkat, place.fd, hidden, 0);
   return error ? error : late_error;
}

static char* hidden_name(Place place)
{
   /* Two containers may have one pid and one folder. */
   return ht_format("%s.heapthr-%d-%08x.tmp", place.prefix, ht_process_pid(),
                    ht_hash_string(place.path));
}

int ht_file_replace(const char* path, HtContent content)
{
   const Place place = place_of(path);
   char* hidden = hidden_name(place);
   int error = write_hidden(place, hidden, content);
   if (!error)
      error = -ht_call(__NR_renameat, place.fd, hidden, place.fd, place.path);
   if (error)
      ht_call(__NR_unlinkat, place.fd, hidden, 0);
   ht_free(hidden);
   release(place);
   return error;
}

static int no_content(HtDrain drain)
{
   return 0;
}

int ht_file_prepare(const char* path)
{
   const Place place = place_of(path);
   HtFileStatus status;
   int error = -ht_stat(place.path, &status);
   if (!error)
      error =
         S_ISDIR(status.mode) ? EISDIR : -ht_call(__NR_faccessat, place.fd, place.path, MAY_WRITE);
   if (!error || error == ENOENT) {
      char* hidden = hidden_name(place);
      error = write_hidden(place, hidden, no_content);
      ht_call(__NR_unlinkat, place.fd, hidden, 0);
      ht_free(hidden);
   }
   if (!error) {
      held.fd = ht_open(AT_FDCWD, place.prefix, O_PATH, 0);
      held.prefix = ht_copy_string(place.prefix);
      held.given = ht_copy_string(path);
      held.resolved = ht_copy_string(place.path);
      ht_stat("/", &held.root);
   }
   release(place);
   return error;
}

int ht_file_rename(const char* from, const char* to)
{
   const Place old = place_of(from), new = place_of(to);
   const int error = -ht_call(__NR_renameat, old.fd, old.path, new.fd, new.path);
   release(old);
   release(new);
   return error;
}

void ht_file_remove(const char* path)
{
   const Place place = place_of(path);
   ht_call(__NR_unlinkat, place.fd, place.path, 0);
   release(place);
}

bool ht_file_is_stream(const char* given)
{
   HtFileStatus status;
   if (ht_stat(given, &status) < 0 || S_ISDIR(status.mode))
      return false;
   char* path = resolve(given);
   const bool is_descriptor = ht_starts_with(path, "/dev/fd/") ||
                              (ht_starts_with(path, "/proc/") && ht_strstr(path, "/fd/"));
   ht_free(path);
   return is_descriptor || !S_ISREG(status.mode);
}

/* Reserves the space, so that a full disk is found before the old content is touched. */
static int reserve(int fd, uint64_t szB)
{
   if (szB > size_limit())
      return EFBIG;
#if UINTPTR_MAX > UINT32_MAX
   const int error = -ht_call(__NR_fallocate, fd, FALLOC_FL_KEEP_SIZE, 0, szB);
#else
   const int error =
      -ht_call(__NR_fallocate, fd, FALLOC_FL_KEEP_SIZE, 0, 0, (uint32_t)szB, szB >> 32);
#endif
   return error == EOPNOTSUPP ? 0 : error;
}

int ht_file_overwrite(int fd, const char* source)
{
   int from = ht_open(AT_FDCWD, source, O_RDONLY, 0);
   if (from < 0)
      return -from;
   HtFileStatus status;
   int error = ht_fstat(from, &status) == 0 ? reserve(fd, status.size) : EIO;
   ht_call(__NR_lseek, fd, 0, SEEK_SET);
   for (long sent = 1; !error && sent > 0;) {
      sent = ht_call(__NR_sendfile, fd, from, NULL, 1 << 30);
      error = sent < 0 ? -sent : 0;
   }
   if (!error)
      error = -ht_call(__NR_ftruncate, fd, status.size);
   ht_close(&from);
   return error;
}
