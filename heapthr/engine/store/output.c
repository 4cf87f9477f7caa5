/* Decides whether and where each write goes, and tells the user when it went wrong.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/output.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/base/progress.h"
#include "engine/formats/callgrind.h"
#include "engine/formats/records.h"
#include "engine/frames/tree.h"
#include "engine/model/sites.h"
#include "engine/model/snapshots.h"
#include "engine/model/timeline.h"
#include "engine/store/checkpoints.h"
#include "engine/store/fallback.h"
#include "engine/store/names.h"
#include "engine/store/socket.h"

/* A shell or an interpreter allocates a little between fork and exec, and under --sample that may
 * draw a sample or three. */
enum { CHORES_BEFORE_EXEC_szB = 64 * 1024 };

static HtLastWrite last_write;
static int stream_fd = -1; /* for a target that is no regular file */

/* What a forked child must not take over. */
static struct Process {
   char* path;  /* of the last good write */
   char* error; /* of the last write */
   char* told;  /* the last complaint, which is not repeated */
   bool has_own_file;
   char* held_path; /* the file that is kept open across a change of user */
   int held_fd;
   bool forked, was_asked, is_spawning;
   uint64_t allocated_at_fork;
   uint32_t named_at_fork; /* snapshots */
   char* exec_path;        /* what the exec in progress has written under its own name */
   char* lineage_option;
} process = {.held_fd = -1};

static struct {
   HtWriteReason reason;
   int signal;
   uint64_t start_us; /* by the stopwatch */
} current;

static void replace_string(char** old, char* new)
{
   ht_free(*old);
   *old = new;
}

static int write_content(HtDrain drain)
{
   ht_sink_open(drain);
   ht_callgrind_write(ht_clo.separate_threads, current.reason);
   if (!ht_sink_has_failed())
      ht_records_write(current.reason, current.signal);
   return ht_sink_close();
}

static void refuse(const char* option, const char* value, const char* why)
{
   ht_refuse(ht_format("%s=%s", option, value), why);
}

void ht_output_init(void)
{
   ht_progress_init();
   ht_fallback_init();
   ht_names_init(ht_clo.out_file, ht_clo.lineage);
   if (ht_clo.out_socket) {
      if (!ht_socket_init(ht_clo.out_socket))
         refuse(
            "--out-socket", ht_clo.out_socket,
            "Give the receiver's numeric address and port, as in 127.0.0.1:7155 or [::1]:7155.");
      return;
   }

   int error = 0;
   if (ht_file_is_stream(ht_name())) {
      /* The reader of a pipe may have left when the exec closed it. */
      const int flags = O_WRONLY | O_APPEND;
      stream_fd = ht_open(AT_FDCWD, ht_name(), flags | (ht_clo.lineage ? O_NONBLOCK : 0), 0);
      error = stream_fd < 0 ? -stream_fd : -ht_call(__NR_fcntl, stream_fd, F_SETFL, flags);
      if (error && ht_clo.lineage)
         ht_names_use_default();
   } else {
      error = ht_file_prepare(ht_name());
   }
   /* After an exec the run is under way, and the fallback will serve. */
   if (error && !ht_clo.lineage)
      refuse("--heapthr-out-file", ht_clo.out_file,
             ht_format("Can't write %s: %s.\nName a file in a folder that you can write to.",
                       ht_name(), ht_error_text(error)));
}

/* `spare` is where the profile went instead, or NULL. */
static void complain(const char* spare, bool is_last)
{
   char* complaint =
      spare ? ht_format("%s. The profile goes to %s instead.", process.error, spare)
      : is_last && process.path
         ? ht_format("%s. The last good profile is older: %s.", process.error, process.path)
      : is_last ? ht_format("%s. No other place took the profile either.", process.error)
                : ht_format("%s. The next write tries again.", process.error);
   ht_make_printable(complaint);
   if (!process.told || !ht_streq(complaint, process.told))
      ht_message("heapthr: %s\n", complaint);
   replace_string(&process.told, complaint);
}

/* Returns why it failed, or NULL. The caller frees that. */
static char* write_to_proper_place(const char* path)
{
   if (ht_clo.out_socket) {
      const char* why = ht_socket_send(write_content);
      return why ? ht_format("can't send the profile to %s: %s", ht_clo.out_socket, why) : NULL;
   }
   const int error = stream_fd >= 0 ? ht_file_append(stream_fd, write_content)
                                    : ht_file_replace(path, write_content);
   return error ? ht_format("can't write %s: %s", path, ht_error_text(error)) : NULL;
}

/* The new user can't rename, so the old file is overwritten, while a whole copy stands by. */
static bool overwrite_held_file(const char* path, const char* copy)
{
   HtFileStatus status;
   return process.held_fd >= 0 && ht_streq(path, process.held_path) &&
          ht_fstat(process.held_fd, &status) == 0 && status.nlink > 0 &&
          ht_file_overwrite(process.held_fd, copy) == 0;
}

static bool store(const char* path)
{
   const bool is_last = current.reason != HT_WRITE_REQUEST && current.reason != HT_WRITE_CHECKPOINT;
   replace_string(&process.error, write_to_proper_place(path));
   /* Whoever uses a socket has no disk to spare, so then only the last write falls back to a
    * file. */
   const char* spare = process.error && (is_last || !ht_clo.out_socket)
                          ? ht_fallback_write(path, write_content)
                          : NULL;
   if (spare && overwrite_held_file(path, spare))
      replace_string(&process.error, NULL);
   ht_progress_end();

   if (process.error) {
      complain(spare, is_last);
      if (spare)
         replace_string(&process.path, ht_copy_string(spare));
      return spare != NULL;
   }
   ht_fallback_withdraw(path);
   replace_string(&process.told, NULL);
   replace_string(&process.path, ht_clo.out_socket ? ht_format("receiver %s", ht_clo.out_socket)
                                                   : ht_copy_string(path));
   process.has_own_file |= !ht_clo.out_socket && stream_fd < 0 && ht_streq(path, ht_name());
   return true;
}

void ht_output_begin(void)
{
   current.start_us = ht_stopwatch_us();
   ht_progress_begin();
}

/* Checkpoints count from the end of a write, or from a moment that stands for one. */
static void count_from_now(uint64_t cost_us)
{
   last_write.end_us = ht_timeline.now_us + cost_us;
   ht_checkpoints_count_from_now(cost_us);
}

static bool write_as(const char* path, HtWriteReason reason, int signal)
{
   current.reason = reason;
   current.signal = signal;

   const bool stored = store(path);
   last_write.cost_us = ht_stopwatch_us() - current.start_us;
   last_write.n_sites = ht_site_count();
   last_write.failed = !stored;
   count_from_now(last_write.cost_us);
   return stored;
}

/* All bytes allocated so far, plus those that are mapped now. */
static uint64_t allocated_bytes(void)
{
   uint64_t sum = 0;
   for (HtSiteId site = 0; site < ht_site_count(); site++)
      sum += ht_site(site)->allocated_bytes + ht_site_counts(site).of[HT_MAPPED_BYTES];
   return sum;
}

bool ht_output_is_bare_child(void)
{
   return process.forked && !process.was_asked && ht_snapshots_named() == process.named_at_fork &&
          allocated_bytes() <
             process.allocated_at_fork + CHORES_BEFORE_EXEC_szB + 3 * ht_clo.sample_szB;
}

static void remove_own_file(void)
{
   if (process.has_own_file)
      ht_file_remove(ht_name());
   ht_fallback_withdraw(ht_name());
   process.has_own_file = false;
}

bool ht_output_accepts(HtWriteReason reason)
{
   if (reason == HT_WRITE_REQUEST)
      process.was_asked = true;
   /* One profile after another down a pipe would be no profile. */
   if ((reason == HT_WRITE_CHECKPOINT && stream_fd >= 0) ||
       (process.is_spawning && ht_output_is_bare_child())) {
      count_from_now(0);
      return false;
   }
   return true;
}

bool ht_output_write(HtWriteReason reason, int signal)
{
   const bool stored = write_as(ht_name(), reason, signal);
   if (stored && reason == HT_WRITE_REQUEST) {
      char* written = ht_copy_string(ht_name());
      ht_names_advance();
      process.has_own_file &= ht_streq(written, ht_name());
      ht_free(written);
   }
   return stored;
}

void ht_output_after_fork(void)
{
   ht_close(&process.held_fd);
   char* const strings[] = {process.path, process.error, process.told, process.held_path};
   for (uint32_t i = 0; i < HT_COUNT_OF(strings); i++)
      ht_free(strings[i]);
   process = (struct Process){.held_fd = -1,
                              .forked = true,
                              .allocated_at_fork = allocated_bytes(),
                              .named_at_fork = ht_snapshots_named()};
   ht_fallback_forget();
   count_from_now(0);

   /* Two writers would mix their profiles. A device such as /dev/null can be shared. */
   HtFileStatus status;
   if (stream_fd >= 0 && ht_fstat(stream_fd, &status) == 0 && S_ISCHR(status.mode))
      return;
   if (stream_fd >= 0)
      ht_names_use_default();
   ht_close(&stream_fd);
   ht_names_after_fork();
}

void ht_output_child_is_spawning(void)
{
   process.is_spawning = true;
}

const char* ht_output_before_exec(bool traced)
{
   const bool writes = !ht_output_is_bare_child();
   if (!writes) {
      remove_own_file();
      process.is_spawning = true;
   } else if (!traced) {
      write_as(ht_name(), HT_WRITE_EXEC, 0);
   } else if (stream_fd < 0) {
      process.exec_path = ht_name_before_exec();
      if (write_as(process.exec_path, HT_WRITE_EXEC, 0))
         remove_own_file();
   }

   if (traced) {
      char* lineage = ht_names_lineage(writes);
      process.lineage_option = ht_format(HT_LINEAGE_OPTION "=%s", lineage);
      ht_free(lineage);
   }
   return process.lineage_option;
}

void ht_output_after_failed_exec(void)
{
   if (process.exec_path && !ht_clo.out_socket &&
       ht_file_rename(process.exec_path, ht_name()) == 0) {
      process.has_own_file = true;
      replace_string(&process.path, ht_copy_string(ht_name()));
   }
   replace_string(&process.exec_path, NULL);
   replace_string(&process.lineage_option, NULL);
}

bool ht_output_is_at_risk_as(uint32_t user)
{
   return ht_effective_user() == 0 && user != 0 && user != (uint32_t)-1 && !ht_clo.out_socket &&
          stream_fd < 0 && process.held_fd < 0 && !ht_output_is_bare_child();
}

void ht_output_hold_file(void)
{
   if (process.has_own_file || (write_as(ht_name(), HT_WRITE_CHECKPOINT, 0) && !process.error)) {
      process.held_fd = ht_open(AT_FDCWD, ht_name(), O_WRONLY | O_NOFOLLOW, 0);
      replace_string(&process.held_path, ht_copy_string(ht_name()));
   }
}

const char* ht_output_path(void)
{
   return process.path;
}

const char* ht_output_error(void)
{
   return process.error;
}

const HtLastWrite* ht_output_last_write(void)
{
   return &last_write;
}
