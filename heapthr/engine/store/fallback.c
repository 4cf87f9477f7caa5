/* Others can write to these places too. mkdir fails on whatever they may have put in the way, and
 * nobody else can put anything into the folder that it makes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/fallback.h"

#include "tool/host/clock.h"
#include "engine/store/descriptors.h"
#include "engine/frames/frames.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcproc.h"

enum { MOST_TRIES = 20, REMOVE_FOLDER = 0x200 /* AT_REMOVEDIR */ };

static const HChar* places[] = {NULL, "/tmp", "/var/tmp", "/dev/shm"};
static HChar *folder, *file; /* of the last write, or NULL */

void ht_fallback_init(void)
{
   const HChar* chosen = VG_(getenv)("TMPDIR");
   if (chosen && chosen[0] == '/' && !VG_STREQ(chosen, "/tmp"))
      places[0] = ht_copy_string(chosen);
}

static HChar* make_folder_in(const HChar* place)
{
   UInt seed = (UInt)(ht_clock_start_monotonic_us() ^ ht_clock_start_unix_us() << 7);
   for (UInt i = 0; i < MOST_TRIES; i++) {
      HChar* path = ht_format("%s/heapthr-%d-%06x", place, VG_(getpid)(), VG_(random)(&seed) >> 8);
      const Word result = ht_call(__NR_mkdirat, VKI_AT_FDCWD, path, 0700);
      if (result == 0)
         return path;
      ht_free(path);
      if (result != -VKI_EEXIST)
         break;
   }
   return NULL;
}

/* Only an empty one goes. */
static void remove_folder(const HChar* path)
{
   ht_syscall(__NR_unlinkat, VKI_AT_FDCWD, path, REMOVE_FOLDER);
}

/* The folder may have been cleared away, and its name taken by someone else. */
static Bool is_still_ours(void)
{
   struct vg_stat status;
   HChar link;
   return folder && VG_(readlink)(folder, &link, 1) < 0 &&
          !sr_isError(VG_(stat)(folder, &status)) && status.uid == (UInt)VG_(geteuid)() &&
          (status.mode & 077) == 0;
}

static Bool write_into(const HChar* where, const HChar* path, HtContent content)
{
   HChar* written = ht_format("%s/%s", where, ht_last_component(path));
   if (ht_file_replace(written, content) != 0) {
      ht_free(written);
      return False;
   }
   ht_free(file);
   file = written;
   return True;
}

const HChar* ht_fallback_write(const HChar* path, HtContent content)
{
   if (is_still_ours() && write_into(folder, path, content))
      return file;
   for (UInt i = 0; i < HT_COUNT_OF(places); i++) {
      HChar* made = places[i] ? make_folder_in(places[i]) : NULL;
      if (!made)
         continue;
      if (write_into(made, path, content)) {
         ht_free(folder);
         folder = made;
         return file;
      }
      remove_folder(made);
      ht_free(made);
   }
   return NULL;
}

void ht_fallback_withdraw(const HChar* path)
{
   if (!file || !VG_STREQ(ht_last_component(file), ht_last_component(path)))
      return;
   if (is_still_ours()) {
      ht_file_remove(file);
      remove_folder(folder);
   }
   ht_fallback_forget();
}

void ht_fallback_forget(void)
{
   ht_free(folder);
   ht_free(file);
   folder = file = NULL;
}
