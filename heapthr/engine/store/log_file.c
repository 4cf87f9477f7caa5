/* A child has a file of its own, named as its profile is, and made once it has something to say. A
 * pipe or a terminal is shared instead, under a lock. A traced exec inherits the descriptor, so the
 * reader of a pipe sees no end between two programs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/log_file.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/host/process.h"
#include "engine/model/containers.h"
#include "engine/model/notes.h"
#include "engine/store/files.h"
#include "engine/store/names.h"

#define OPTION "--log-allocs"

enum { FLUSH_szB = 64 * 1024, FILE_MODE = 0644 };
/* All but the buffer passes through a traced exec, as the option's value: FD,SHARED,PATTERN. */
enum { NOT_MADE_YET = -1, ENDED = -2, TO_REOPEN = -3 };
static int fd = ENDED;
static bool is_shared;
static const char* settled_pattern;
static HT_VECTOR(char) buffer;

static char* passed_option;

/* Returns 0, or an errno. */
static int open_file(int flags_of_regular)
{
   char* path = ht_names_expand(settled_pattern);
   is_shared = ht_file_is_stream(path);
   const int result =
      ht_open(AT_FDCWD, path, O_WRONLY | O_APPEND | (is_shared ? 0 : flags_of_regular), FILE_MODE);
   ht_free(path);
   fd = result < 0 ? NOT_MADE_YET : result;
   return result < 0 ? -result : 0;
}

static int make_file(void)
{
   return open_file(O_CREAT | O_TRUNC);
}

static void close_at_exec(bool closes)
{
   if (fd >= 0)
      ht_call(__NR_fcntl, fd, F_SETFD, closes ? FD_CLOEXEC : 0);
}

static bool inherit(const char* value)
{
   char* rest;
   const int inherited = (int)ht_strtoll(value, &rest);
   if (!ht_starts_with(rest, ",0,/") && !ht_starts_with(rest, ",1,/"))
      return false;
   fd = ht_hide_descriptor(inherited);
   is_shared = rest[1] == '1';
   settled_pattern = rest + 3;
   if (fd == TO_REOPEN)
      open_file(O_CREAT);
   close_at_exec(true);
   return true;
}

static void refuse(const char* pattern, const char* why)
{
   ht_refuse(ht_format(OPTION "=%s", pattern), why);
}

void ht_log_file_open(const char* pattern, bool after_exec)
{
   if (after_exec && inherit(pattern))
      return;
   settled_pattern = ht_names_settle(OPTION, pattern);
   char* path = ht_names_expand(settled_pattern);
   if (ht_streq(path, ht_name()) && !ht_file_is_stream(path))
      refuse(pattern, "That is the profile's name. Give the log another.");
   const int error = make_file();
   if (error)
      refuse(pattern, ht_format("Can't write %s: %s.\nName a file that you can write to.", path,
                                ht_error_text(error)));
   ht_free(path);
}

bool ht_log_file_is_open(void)
{
   return fd != ENDED;
}

int ht_log_file_add(const char* bytes, size_t szB)
{
   while (buffer.room - buffer.n < szB)
      buffer.at = ht_vector_grow(buffer.at, &buffer.room, 1);
   ht_memmove(buffer.at + buffer.n, bytes, szB);
   buffer.n += szB;
   return 0;
}

void ht_log_file_end_line(void)
{
   if (buffer.n >= FLUSH_szB)
      ht_log_file_flush();
}

/* The kernel keeps only short writes to a pipe in one piece. */
static void set_lock(short type)
{
   struct flock whole_file = {.l_type = type};
   if (is_shared)
      ht_call(__NR_fcntl, fd, F_SETLKW, &whole_file);
}

static int send_buffer(HtDrain drain)
{
   return drain(buffer.at, buffer.n);
}

static int append_buffer(void)
{
   const long old_szB = is_shared ? -1 : ht_call(__NR_lseek, fd, 0, SEEK_END);
   set_lock(F_WRLCK);
   const int error = ht_file_append(fd, send_buffer);
   set_lock(F_UNLCK);
   /* A full disk may have taken half a line. */
   if (error && old_szB >= 0)
      ht_call(__NR_ftruncate, fd, old_szB);
   return error;
}

static void give_up(int error)
{
   char* text =
      error == EPIPE
         ? ht_format(
              "The log of allocations ends early, since its reader left. The profile is complete.")
         : ht_format("The log of allocations ends early: %s. The profile is complete. Give " OPTION
                     " another place, or raise --log-min-size.",
                     ht_error_text(error));
   ht_message("heapthr: %s\n", text);
   ht_note_take("log-cut", text);
   ht_close(&fd);
   fd = ENDED;
}

void ht_log_file_flush(void)
{
   if (buffer.n > 0 && fd != ENDED) {
      int error = fd == NOT_MADE_YET ? make_file() : 0;
      if (error || (error = append_buffer()))
         give_up(error);
   }
   buffer.n = 0;
}

bool ht_log_file_has_lines(void)
{
   return buffer.n > 0;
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

const char* ht_log_file_before_exec(bool traced)
{
   ht_log_file_flush();
   if (!traced || !settled_pattern)
      return NULL;
   close_at_exec(false);
   /* A collector's descriptors are not the program's, and don't pass through its exec. */
   const bool reopens = fd >= 0 && ht_process()->recorder == HT_NATIVE;
   passed_option =
      ht_format(OPTION "=%d,%d,%s", reopens ? TO_REOPEN : fd, is_shared, settled_pattern);
   return passed_option;
}

/* In another program, /dev/stdout may be a pipe that carries that program's results. */
char* ht_log_file_option_for_spawned(void)
{
   if (!settled_pattern)
      return NULL;
   const bool is_lost = fd == ENDED || (is_shared && (ht_starts_with(settled_pattern, "/dev/") ||
                                                      ht_starts_with(settled_pattern, "/proc/")));
   return ht_format(OPTION "=%d,%d,%s", is_lost ? ENDED : NOT_MADE_YET, is_shared, settled_pattern);
}

void ht_log_file_after_failed_exec(void)
{
   if (!passed_option)
      return;
   close_at_exec(true);

   ht_free(passed_option);
   passed_option = NULL;
}
