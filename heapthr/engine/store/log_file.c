/* A child has a file of its own, named as its profile is, and made once it has something to say. A
 * pipe or a terminal is shared instead, under a lock. A traced exec inherits the descriptor, so the
 * reader of a pipe sees no end between two programs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/log_file.h"

#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "engine/store/descriptors.h"
#include "engine/store/files.h"
#include "engine/store/names.h"
#include "tool/hooks/blocking_syscalls.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"

#define OPTION "--log-allocs"

enum { FLUSH_szB = 64 * 1024, FILE_MODE = 0644 };
enum { WRITE_LOCK = 1, UNLOCK = 2 }; /* F_WRLCK and F_UNLCK */

/* All but the buffer passes through a traced exec, as the option's value: FD,SHARED,PATTERN. */
enum { NOT_MADE_YET = -1, ENDED = -2 };
static Int fd = ENDED;
static Bool is_shared;
static const HChar* settled_pattern;
static HT_VECTOR(HChar) buffer;

static HChar* passed_option;

/* Returns 0, or an errno. */
static Int make_file(void)
{
   HChar* path = ht_names_expand(settled_pattern);
   is_shared = ht_file_is_stream(path);
   const Int result =
      ht_open(VKI_AT_FDCWD, path,
              VKI_O_WRONLY | VKI_O_APPEND | (is_shared ? 0 : VKI_O_CREAT | VKI_O_TRUNC), FILE_MODE);
   ht_free(path);
   fd = result < 0 ? NOT_MADE_YET : result;
   return result < 0 ? -result : 0;
}

static void close_at_exec(Bool closes)
{
   if (fd >= 0)
      ht_syscall(__NR_fcntl, fd, VKI_F_SETFD, closes ? VKI_FD_CLOEXEC : 0);
}

static Bool inherit(const HChar* value)
{
   HChar* rest;
   const Int inherited = (Int)VG_(strtoll10)(value, &rest);
   if (!VG_STREQN(4, rest, ",0,/") && !VG_STREQN(4, rest, ",1,/"))
      return False;
   fd = ht_hide_descriptor(inherited);
   is_shared = rest[1] == '1';
   settled_pattern = rest + 3;
   close_at_exec(True);
   return True;
}

static void refuse(const HChar* pattern, const HChar* why)
{
   VG_(fmsg_bad_option)(ht_format(OPTION "=%s", pattern), "%s\n", why);
   VG_(exit)(1);
}

void ht_log_file_open(const HChar* pattern, Bool after_exec)
{
   if (after_exec && inherit(pattern))
      return;
   settled_pattern = ht_names_settle(OPTION, pattern);
   HChar* path = ht_names_expand(settled_pattern);
   if (VG_STREQ(path, ht_name()) && !ht_file_is_stream(path))
      refuse(pattern, "That is the profile's name. Give the log another.");
   const Int error = make_file();
   if (error)
      refuse(pattern, ht_format("Can't write %s: %s.\nvalgrind: Name a file that you can write to.",
                                path, ht_error_text(error)));
   ht_free(path);
}

Bool ht_log_file_is_open(void)
{
   return fd != ENDED;
}

Int ht_log_file_add(const HChar* bytes, SizeT szB)
{
   while (buffer.room - buffer.n < szB)
      buffer.at = ht_vector_grow(buffer.at, &buffer.room, 1);
   VG_(memcpy)(buffer.at + buffer.n, bytes, szB);
   buffer.n += szB;
   return 0;
}

void ht_log_file_end_line(void)
{
   if (buffer.n >= FLUSH_szB)
      ht_log_file_flush();
}

/* The kernel keeps only short writes to a pipe in one piece. */
static void set_lock(Short type)
{
   struct vki_flock whole_file = {.l_type = type};
   if (is_shared)
      ht_syscall(__NR_fcntl, fd, VKI_F_SETLKW, &whole_file);
}

static Int send_buffer(HtDrain drain)
{
   return drain(buffer.at, buffer.n);
}

static Int append_buffer(void)
{
   const Off64T old_szB = is_shared ? -1 : VG_(lseek)(fd, 0, VKI_SEEK_END);
   set_lock(WRITE_LOCK);
   const Int error = ht_file_append(fd, send_buffer);
   set_lock(UNLOCK);
   /* A full disk may have taken half a line. */
   if (error && old_szB >= 0 && old_szB == (Word)old_szB)
      ht_syscall(__NR_ftruncate, fd, old_szB);
   return error;
}

static void give_up(Int error)
{
   HChar* text =
      error == VKI_EPIPE
         ? ht_format(
              "The log of allocations ends early, since its reader left. The profile is complete.")
         : ht_format("The log of allocations ends early: %s. The profile is complete. Give " OPTION
                     " another place, or raise --log-min-size.",
                     ht_error_text(error));
   VG_(umsg)("heapthr: %s\n", text);
   ht_note_set("log-cut", text);
   ht_free(text);
   ht_close(&fd);
   fd = ENDED;
}

void ht_log_file_flush(void)
{
   if (buffer.n > 0 && fd != ENDED) {
      Int error = fd == NOT_MADE_YET ? make_file() : 0;
      if (error || (error = append_buffer()))
         give_up(error);
   }
   buffer.n = 0;
}

void ht_log_file_before_syscall(UInt number)
{
   if (buffer.n > 0 && ht_call_may_wait(number))
      ht_log_file_flush();
}

void ht_log_file_after_fork(void)
{
   buffer.n = 0;
   if (settled_pattern && !is_shared) {
      ht_close(&fd);
      fd = NOT_MADE_YET;
      ht_note_set("log-cut", NULL);
   }
}

void ht_log_file_before_exec(Bool traced)
{
   ht_log_file_flush();
   if (!traced || !settled_pattern)
      return;
   close_at_exec(False);
   passed_option = ht_format(OPTION "=%d,%d,%s", fd, is_shared, settled_pattern);
   VG_(addToXA)(VG_(args_for_valgrind), &passed_option);
}

void ht_log_file_after_failed_exec(void)
{
   if (!passed_option)
      return;
   close_at_exec(True);
   VG_(dropTailXA)(VG_(args_for_valgrind), 1);
   ht_free(passed_option);
   passed_option = NULL;
}
