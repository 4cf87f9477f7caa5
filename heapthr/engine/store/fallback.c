/* Others can write to these places too. mkdir fails on whatever they may have put in the way, and
 * nobody else can put anything into the folder that it makes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/fallback.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/frames/frames.h"
#include "engine/host/process.h"

enum { MOST_TRIES = 20 };

static const char* places[] = {NULL, "/tmp", "/var/tmp", "/dev/shm"};
static char *folder, *file; /* of the last write, or NULL */

void ht_fallback_init(void)
{
   const char* chosen = ht_process_getenv("TMPDIR");
   if (chosen && chosen[0] == '/' && !ht_streq(chosen, "/tmp"))
      places[0] = ht_copy_string(chosen);
}

static char* make_folder_in(const char* place)
{
   const uint64_t seed = ht_process()->start_monotonic_us ^ ht_process()->start_unix_us << 7;
   for (uint32_t i = 0; i < MOST_TRIES; i++) {
      char* path = ht_format("%s/heapthr-%d-%06x", place, ht_process_pid(), ht_hash(seed, i) >> 8);
      const long result = ht_call(__NR_mkdirat, AT_FDCWD, path, 0700);
      if (result == 0)
         return path;
      ht_free(path);
      if (result != -EEXIST)
         break;
   }
   return NULL;
}

/* This removes the folder only if it is empty. */
static void remove_folder(const char* path)
{
   ht_call(__NR_unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
}

/* The folder may have been cleared away, and its name taken by someone else. */
static bool is_still_ours(void)
{
   HtFileStatus status;
   char link;
   return folder && ht_call(__NR_readlinkat, AT_FDCWD, folder, &link, 1) < 0 &&
          ht_stat(folder, &status) == 0 && status.uid == ht_effective_user() &&
          (status.mode & 077) == 0;
}

static bool write_into(const char* where, const char* path, HtContent content)
{
   char* written = ht_format("%s/%s", where, ht_last_component(path));
   if (ht_file_replace(written, content) != 0) {
      ht_free(written);
      return false;
   }
   ht_free(file);
   file = written;
   return true;
}

const char* ht_fallback_write(const char* path, HtContent content)
{
   if (is_still_ours() && write_into(folder, path, content))
      return file;
   for (uint32_t i = 0; i < HT_COUNT_OF(places); i++) {
      char* made = places[i] ? make_folder_in(places[i]) : NULL;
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

void ht_fallback_withdraw(const char* path)
{
   if (!file || !ht_streq(ht_last_component(file), ht_last_component(path)))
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
