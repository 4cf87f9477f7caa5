/* Decides whether and where each write goes, and tells the user when it went wrong.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/output.h"

#include "tool/host/clock.h"
#include "engine/model/sites.h"
#include "engine/model/snapshots.h"
#include "engine/model/timeline.h"
#include "engine/formats/callgrind.h"
#include "engine/store/descriptors.h"
#include "engine/store/fallback.h"
#include "engine/store/names.h"
#include "engine/store/progress.h"
#include "engine/formats/records.h"
#include "engine/store/socket.h"
#include "engine/frames/tree.h"
#include "engine/frames/unnamed.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"

/* A shell or an interpreter allocates a little between fork and exec. */
enum { CHORES_BEFORE_EXEC_szB = 64 * 1024 };

static HtOutputOptions options;
static HtLastWrite last_write;
static Int stream_fd = -1; /* for a target that is no regular file */

/* What a forked child must not take over. */
static struct Process {
   HChar* path;  /* of the last good write */
   HChar* error; /* of the last write */
   HChar* told;  /* the last complaint, which is not repeated */
   Bool has_own_file;
   HChar* held_path; /* the file that is kept open across a change of user */
   Int held_fd;
   Bool forked, was_asked, is_spawning;
   uint64_t allocated_at_fork;
   uint32_t named_at_fork; /* snapshots */
   HChar* exec_path;       /* what the exec in progress has written under its own name */
   Bool passes_lineage;
} process = {.held_fd = -1};

static struct {
   HtWriteReason reason;
   Int signal;
} current;

static void replace_string(HChar** old, HChar* new)
{
   ht_free(*old);
   *old = new;
}

static Int write_content(HtDrain drain)
{
   ht_sink_open(drain);
   ht_callgrind_write(options.parts, current.reason);
   if (!ht_sink_has_failed())
      ht_records_write(current.reason, current.signal);
   return ht_sink_close();
}

static void refuse(const HChar* option, const HChar* value, const HChar* why)
{
   VG_(fmsg_bad_option)(ht_format("%s=%s", option, value), "%s\n", why);
   VG_(exit)(1);
}

void ht_output_init(HtOutputOptions given)
{
   options = given;
   ht_progress_init();
   ht_fallback_init();
   ht_names_init(options.file_pattern, options.lineage);
   if (options.socket) {
      if (!ht_socket_init(options.socket))
         refuse(
            "--out-socket", options.socket,
            "Give the receiver's numeric address and port, as in 127.0.0.1:7155 or [::1]:7155.");
      return;
   }

   Int error = 0;
   if (ht_file_is_stream(ht_name())) {
      /* The reader of a pipe may have left when the exec closed it. */
      const Int flags = VKI_O_WRONLY | VKI_O_APPEND;
      stream_fd =
         ht_open(VKI_AT_FDCWD, ht_name(), flags | (options.lineage ? VKI_O_NONBLOCK : 0), 0);
      error = stream_fd < 0 ? -stream_fd : -ht_call(__NR_fcntl, stream_fd, VKI_F_SETFL, flags);
      if (error && options.lineage)
         ht_names_use_default();
   } else {
      error = ht_file_prepare(ht_name());
   }
   /* After an exec the run is under way, and the fallback will serve. */
   if (error && !options.lineage)
      refuse(
         "--heapthr-out-file", options.file_pattern,
         ht_format("Can't write %s: %s.\nvalgrind: Name a file in a folder that you can write to.",
                   ht_name(), ht_error_text(error)));
}

/* `spare` is where the profile went instead, or NULL. */
static void complain(const HChar* spare, Bool is_last)
{
   HChar* complaint =
      spare ? ht_format("%s. The profile goes to %s instead.", process.error, spare)
      : is_last && process.path
         ? ht_format("%s. The last good profile is older: %s.", process.error, process.path)
      : is_last ? ht_format("%s. No other place took the profile either.", process.error)
                : ht_format("%s. The next write tries again.", process.error);
   ht_make_printable(complaint);
   if (!process.told || !VG_STREQ(complaint, process.told))
      VG_(umsg)("heapthr: %s\n", complaint);
   replace_string(&process.told, complaint);
}

/* Returns why it failed, or NULL. The caller frees that. */
static HChar* write_to_proper_place(const HChar* path)
{
   if (options.socket) {
      const HChar* why = ht_socket_send(write_content);
      return why ? ht_format("can't send the profile to %s: %s", options.socket, why) : NULL;
   }
   const Int error = stream_fd >= 0 ? ht_file_append(stream_fd, write_content)
                                    : ht_file_replace(path, write_content);
   return error ? ht_format("can't write %s: %s", path, ht_error_text(error)) : NULL;
}

/* The new user can't rename, so the old file is overwritten, while a whole copy stands by. */
static Bool overwrite_held_file(const HChar* path, const HChar* copy)
{
   struct vg_stat status;
   return process.held_fd >= 0 && VG_STREQ(path, process.held_path) &&
          VG_(fstat)(process.held_fd, &status) == 0 && status.nlink > 0 &&
          ht_file_overwrite(process.held_fd, copy) == 0;
}

static Bool store(const HChar* path)
{
   const Bool is_last = current.reason != HT_WRITE_REQUEST && current.reason != HT_WRITE_CHECKPOINT;
   replace_string(&process.error, write_to_proper_place(path));
   /* Whoever uses a socket has no disk to spare, except for the last chance. */
   const HChar* spare =
      process.error && (is_last || !options.socket) ? ht_fallback_write(path, write_content) : NULL;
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
   replace_string(&process.path,
                  options.socket ? ht_format("receiver %s", options.socket) : ht_copy_string(path));
   process.has_own_file |= !options.socket && stream_fd < 0 && VG_STREQ(path, ht_name());
   return True;
}

void ht_output_prepare(void)
{
   options.prepare();
}

/* Checkpoints count from the end of a write, or from a moment that stands for one. */
static void count_from_now(void)
{
   last_write.end_us = ht_timeline.now_us;
   last_write.live_bytes = ht_timeline.live_bytes;
   ht_timeline_restart_low();
}

static Bool write_as(const HChar* path, HtWriteReason reason, Int signal)
{
   const uint64_t start_us = ht_clock_now_us();
   current.reason = reason;
   current.signal = signal;
   ht_progress_begin();
   options.prepare();
   ht_tree_update();
   ht_unnamed_refresh_note();
   const Bool stored = store(path);
   last_write.cost_us = ht_clock_now_us() - start_us;
   last_write.n_sites = ht_site_count();
   last_write.failed = !stored;
   count_from_now();
   return stored;
}

/* With what is mapped now. */
static uint64_t allocated_bytes(void)
{
   uint64_t sum = 0;
   for (uint32_t site = 0; site < ht_site_count(); site++)
      sum += ht_site(site)->allocated_bytes + ht_site_counts(site).of[HT_MAPPED_BYTES];
   return sum;
}

/* Whether this is a forked child whose profile would be little more than its parent's. */
static Bool is_bare_child(void)
{
   return process.forked && !process.was_asked && ht_snapshots_named() == process.named_at_fork &&
          allocated_bytes() < process.allocated_at_fork + CHORES_BEFORE_EXEC_szB;
}

static void remove_own_file(void)
{
   if (process.has_own_file)
      ht_file_remove(ht_name());
   ht_fallback_withdraw(ht_name());
   process.has_own_file = False;
}

Bool ht_output_write(HtWriteReason reason, Int signal)
{
   if (reason == HT_WRITE_REQUEST)
      process.was_asked = True;
   /* One profile after another down a pipe would be no profile. */
   if ((reason == HT_WRITE_CHECKPOINT && stream_fd >= 0) ||
       (process.is_spawning && is_bare_child())) {
      count_from_now();
      return False;
   }

   const Bool stored = write_as(ht_name(), reason, signal);
   if (stored && reason == HT_WRITE_REQUEST) {
      HChar* written = ht_copy_string(ht_name());
      ht_names_advance();
      process.has_own_file &= VG_STREQ(written, ht_name());
      ht_free(written);
   }
   return stored;
}

void ht_output_after_fork(void)
{
   ht_close(&process.held_fd);
   HChar* const strings[] = {process.path, process.error, process.told, process.held_path};
   for (UInt i = 0; i < HT_COUNT_OF(strings); i++)
      ht_free(strings[i]);
   process = (struct Process){.held_fd = -1,
                              .forked = True,
                              .allocated_at_fork = allocated_bytes(),
                              .named_at_fork = ht_snapshots_named()};
   ht_fallback_forget();
   count_from_now();

   /* Two writers would mix their profiles. A device such as /dev/null can be shared. */
   struct vg_stat status;
   if (stream_fd >= 0 && VG_(fstat)(stream_fd, &status) == 0 && VKI_S_ISCHR(status.mode))
      return;
   if (stream_fd >= 0)
      ht_names_use_default();
   ht_close(&stream_fd);
   ht_names_after_fork();
}

void ht_output_child_is_spawning(void)
{
   process.is_spawning = True;
}

void ht_output_before_exec(Bool traced)
{
   const Bool writes = !is_bare_child();
   if (!writes) {
      remove_own_file();
      process.is_spawning = True;
   } else if (!traced) {
      write_as(ht_name(), HT_WRITE_EXEC, 0);
   } else if (stream_fd < 0) {
      process.exec_path = ht_name_before_exec();
      if (write_as(process.exec_path, HT_WRITE_EXEC, 0))
         remove_own_file();
   }

   if (traced) {
      HChar* lineage = ht_names_lineage(writes);
      const HChar* option = ht_format(HT_LINEAGE_OPTION "=%s", lineage);
      ht_free(lineage);
      VG_(addToXA)(VG_(args_for_valgrind), &option);
      process.passes_lineage = True;
   }
}

void ht_output_after_failed_exec(void)
{
   if (process.exec_path && !options.socket && ht_file_rename(process.exec_path, ht_name()) == 0) {
      process.has_own_file = True;
      replace_string(&process.path, ht_copy_string(ht_name()));
   }
   replace_string(&process.exec_path, NULL);
   if (process.passes_lineage) {
      XArray* words = VG_(args_for_valgrind);
      ht_free(*(HChar**)VG_(indexXA)(words, VG_(sizeXA)(words) - 1));
      VG_(dropTailXA)(words, 1);
      process.passes_lineage = False;
   }
}

void ht_output_before_user_change(UInt user)
{
   if (VG_(geteuid)() != 0 || user == 0 || user == (UInt)-1 || options.socket || stream_fd >= 0 ||
       process.held_fd >= 0 || is_bare_child())
      return;
   if (process.has_own_file || (write_as(ht_name(), HT_WRITE_CHECKPOINT, 0) && !process.error)) {
      process.held_fd = ht_open(VKI_AT_FDCWD, ht_name(), VKI_O_WRONLY | HT_O_NOFOLLOW, 0);
      replace_string(&process.held_path, ht_copy_string(ht_name()));
   }
}

const HChar* ht_output_path(void)
{
   return process.path;
}

const HChar* ht_output_error(void)
{
   return process.error;
}

const HtLastWrite* ht_output_last_write(void)
{
   return &last_write;
}
