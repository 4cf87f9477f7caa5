/* A profile is written to a file with no name, so that a kill leaves nothing behind. It then gets a
 * hidden name, and at once the real one. Where that can't be done, it has the hidden name from the
 * start.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/files.h"

#include "engine/store/descriptors.h"
#include "engine/frames/frames.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"

enum {
   FOLLOW_LINK = 0x400, /* AT_SYMLINK_FOLLOW */
   MAY_WRITE = 2,       /* W_OK */
   LIMIT_ON_FILE_SIZE = 1,
   KEEP_SIZE = 1, /* FALLOC_FL_KEEP_SIZE */
   MOST_LINKS = 40,
   FILE_MODE = 0644
};

/* A name in a folder: `prefix` and then the name, relative to `fd`. */
typedef struct {
   Int fd;
   HChar* prefix; /* ends with a slash */
   HChar* path;
} Place;

static Int held_fd = -1;
static HChar* held_prefix;

static struct {
   Int fd;
   ULong room_szB;
} target;

static HChar* prefix_of(const HChar* path)
{
   HChar* prefix = ht_copy_string(path);
   prefix[ht_last_component(path) - path] = '\0';
   return prefix;
}

/* Follows the links in a path's last component, as far as /proc. The caller frees the result. */
static HChar* resolve(const HChar* start)
{
   HChar* path = ht_copy_string(start);
   for (UInt i = 0;
        i < MOST_LINKS && !VG_STREQN(6, path, "/proc/") && !VG_STREQN(8, path, "/dev/fd/"); i++) {
      HChar link[VKI_PATH_MAX];
      const SSizeT length = VG_(readlink)(path, link, sizeof link - 1);
      if (length <= 0)
         break;
      link[length] = '\0';
      HChar* prefix = prefix_of(path);
      ht_free(path);
      path = ht_format("%s%s", link[0] == '/' ? "" : prefix, link);
      ht_free(prefix);
   }
   return path;
}

static Place place_of(const HChar* given)
{
   HChar* path = resolve(given);
   HChar* prefix = prefix_of(path);
   struct vg_stat status;
   if (held_fd < 0 || !VG_STREQ(prefix, held_prefix) || !sr_isError(VG_(stat)(prefix, &status)))
      return (Place){VKI_AT_FDCWD, prefix, path};
   const Place held = {held_fd, ht_copy_string("./"), ht_copy_string(ht_last_component(path))};
   ht_free(prefix);
   ht_free(path);
   return held;
}

static void release(Place place)
{
   ht_free(place.prefix);
   ht_free(place.path);
}

/* A write to a closed pipe leaves a SIGPIPE pending, which is not the program's. */
static void withdraw_sigpipe(void)
{
   const vki_sigset_t set = {.sig = {1ul << (VKI_SIGPIPE - 1)}};
   const struct vki_timespec at_once = {0};
   ht_syscall(__NR_rt_sigtimedwait, &set, NULL, &at_once, sizeof set);
}

static Int drain_to_target(const HChar* bytes, SizeT szB)
{
   if (szB > target.room_szB)
      return VKI_EFBIG;
   target.room_szB -= szB;
   while (szB > 0) {
      const Word written = ht_call(__NR_write, target.fd, bytes, szB);
      if (written == -VKI_EPIPE)
         withdraw_sigpipe();
      if (written <= 0)
         return written < 0 ? -written : VKI_EIO;
      bytes += written;
      szB -= written;
   }
   return 0;
}

/* To pass the limit on a file's size would raise SIGXFSZ. */
static ULong size_limit(void)
{
   struct vki_rlimit limit;
   if (VG_(getrlimit)(LIMIT_ON_FILE_SIZE, &limit) != 0 || limit.rlim_cur == ~0ul)
      return ~0ull;
   return limit.rlim_cur;
}

Int ht_file_append(Int fd, HtContent content)
{
   struct vg_stat status;
   target.fd = fd;
   target.room_szB = ~0ull;
   if (VG_(fstat)(fd, &status) == 0 && VKI_S_ISREG(status.mode))
      target.room_szB = size_limit() - VG_MIN(size_limit(), (ULong)status.size);
   return content(drain_to_target);
}

/* Leaves the content under the hidden name, or nothing there. */
static Int write_hidden(Place place, const HChar* hidden, HtContent content)
{
   ht_syscall(__NR_unlinkat, place.fd, hidden, 0);
   Int fd = ht_open(place.fd, place.prefix, HT_O_TMPFILE | VKI_O_WRONLY, FILE_MODE);
   if (fd >= 0) {
      HChar link[40];
      VG_(sprintf)(link, "/proc/thread-self/fd/%d", fd);
      const Bool can_link = ht_call(__NR_faccessat, VKI_AT_FDCWD, link, 0) == 0;
      const Int error = can_link ? ht_file_append(fd, content) : 0;
      const Bool linked =
         can_link && !error &&
         ht_call(__NR_linkat, VKI_AT_FDCWD, link, place.fd, hidden, FOLLOW_LINK) == 0;
      ht_close(&fd);
      if (error || linked)
         return error;
   }

   fd = ht_open(place.fd, hidden, VKI_O_CREAT | VKI_O_EXCL | VKI_O_WRONLY, FILE_MODE);
   if (fd < 0)
      return -fd;
   const Int error = ht_file_append(fd, content);
   /* A network file system may report a full disk only now. */
   const Int late_error = -ht_call(__NR_close, fd);
   if (error || late_error)
      ht_syscall(__NR_unlinkat, place.fd, hidden, 0);
   return error ? error : late_error;
}

static HChar* hidden_name(Place place)
{
   /* Two containers may have one pid and one folder. */
   return ht_format("%s.heapthr-%d-%08x.tmp", place.prefix, VG_(getpid)(),
                    VG_(adler32)(1, (const UChar*)place.path, VG_(strlen)(place.path)));
}

Int ht_file_replace(const HChar* path, HtContent content)
{
   const Place place = place_of(path);
   HChar* hidden = hidden_name(place);
   Int error = write_hidden(place, hidden, content);
   if (!error)
      error = -ht_call(__NR_renameat, place.fd, hidden, place.fd, place.path);
   if (error)
      ht_syscall(__NR_unlinkat, place.fd, hidden, 0);
   ht_free(hidden);
   release(place);
   return error;
}

static Int no_content(HtDrain drain)
{
   return 0;
}

Int ht_file_prepare(const HChar* path)
{
   const Place place = place_of(path);
   struct vg_stat status;
   Int error = -ht_result(VG_(stat)(place.path, &status));
   if (!error)
      error = VKI_S_ISDIR(status.mode) ? VKI_EISDIR
                                       : -ht_call(__NR_faccessat, place.fd, place.path, MAY_WRITE);
   if (!error || error == VKI_ENOENT) {
      HChar* hidden = hidden_name(place);
      error = write_hidden(place, hidden, no_content);
      ht_syscall(__NR_unlinkat, place.fd, hidden, 0);
      ht_free(hidden);
   }
   if (!error) {
      held_fd = ht_open(VKI_AT_FDCWD, place.prefix, HT_O_PATH, 0);
      held_prefix = ht_copy_string(place.prefix);
   }
   release(place);
   return error;
}

Int ht_file_rename(const HChar* from, const HChar* to)
{
   const Place old = place_of(from), new = place_of(to);
   const Int error = -ht_call(__NR_renameat, old.fd, old.path, new.fd, new.path);
   release(old);
   release(new);
   return error;
}

void ht_file_remove(const HChar* path)
{
   const Place place = place_of(path);
   ht_syscall(__NR_unlinkat, place.fd, place.path, 0);
   release(place);
}

Bool ht_file_is_stream(const HChar* given)
{
   struct vg_stat status;
   if (sr_isError(VG_(stat)(given, &status)) || VKI_S_ISDIR(status.mode))
      return False;
   HChar* path = resolve(given);
   const Bool is_descriptor =
      VG_STREQN(8, path, "/dev/fd/") || (VG_STREQN(6, path, "/proc/") && VG_(strstr)(path, "/fd/"));
   ht_free(path);
   return is_descriptor || !VKI_S_ISREG(status.mode);
}

/* So that a full disk is found before the old content is touched. */
static Int reserve(Int fd, ULong szB)
{
   if (szB > size_limit())
      return VKI_EFBIG;
#if VG_WORDSIZE == 8
   const Int error = -ht_call(__NR_fallocate, fd, KEEP_SIZE, 0, szB);
#else
   const Int error = -ht_call(__NR_fallocate, fd, KEEP_SIZE, 0, 0, (UInt)szB, szB >> 32);
#endif
   return error == HT_EOPNOTSUPP ? 0 : error;
}

Int ht_file_overwrite(Int fd, const HChar* source)
{
   Int from = ht_open(VKI_AT_FDCWD, source, VKI_O_RDONLY, 0);
   if (from < 0)
      return -from;
   struct vg_stat status;
   Int error = VG_(fstat)(from, &status) == 0 ? reserve(fd, status.size) : VKI_EIO;
   VG_(lseek)(fd, 0, VKI_SEEK_SET);
   for (Word sent = 1; !error && sent > 0;) {
      sent = ht_call(__NR_sendfile, fd, from, NULL, 1 << 30);
      error = sent < 0 ? -sent : 0;
   }
   if (!error)
      error = -ht_call(__NR_ftruncate, fd, status.size);
   ht_close(&from);
   return error;
}
